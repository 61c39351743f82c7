from typing import final

@final
class Relaxation: ...
