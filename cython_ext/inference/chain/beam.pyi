from svmstruct_py.cython_ext.inference.chain.decoder import Decoder

class Beam(Decoder):
    def __init__(self, width: int) -> None: ...
