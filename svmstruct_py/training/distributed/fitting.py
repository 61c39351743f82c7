"""Fitting the shards together. Their statistics go up the workers' tree, and come down merged.

The leader merges them all at once, since a part cannot tell which features are rare in the whole.
"""

from collections.abc import Sequence

from svmstruct_py.core.statistics import Gathered, Greatest
from svmstruct_py.training.distributed.shard import Outline, Shard
from svmstruct_py.training.distributed.team import Team


def fit_together(team: Team, shards: Sequence[Shard], merged: list[bytes]) -> list[Outline | None]:
    """The leader returns each shard's outline, or None if that asks for more than another.

    `merged` has the statistics that this worker has seen merged, and gains the others. So a shard
    that is built again catches up from any worker that is left.
    """
    merged[:] = team.total(Greatest((len(merged), merged))).value[1]
    while True:
        for shard in shards:
            shard.advance(merged)
        own = Gathered((shard.number, shard.pending) for shard in shards)
        parts = [pending for _, pending in sorted(team.collect(own))]
        if team.rank:
            parts.clear()
            merged.append(team.spread())
        elif all(isinstance(part, bytes) for part in parts):
            merged.append(team.spread(shards[0].merge(parts)))
        else:
            return [part if isinstance(part, Outline) else None for part in parts]
