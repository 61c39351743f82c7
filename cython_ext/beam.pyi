from svmstruct_py.cython_ext.decoder import Decoder

class Beam(Decoder):
    def __init__(self, width: int) -> None: ...
