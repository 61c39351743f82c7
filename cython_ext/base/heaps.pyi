from typing import final

@final
class Heaps: ...
