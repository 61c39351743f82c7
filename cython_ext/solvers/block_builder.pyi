from typing import final

@final
class BlockBuilder: ...
