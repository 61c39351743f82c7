from typing import final

@final
class BlockEditor: ...
