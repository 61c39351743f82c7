from typing import final

@final
class MinCut: ...
