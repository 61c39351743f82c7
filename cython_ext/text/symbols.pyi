from typing import final

@final
class Symbols: ...
