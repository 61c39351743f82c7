"""What n-slack's working sets keep when latent outputs change."""

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.cython_ext.solvers.block_arrays import LAYOUT

PLACES = 1 << 31


def still_valid(sets: State, changed: Indices) -> State:
    """Return dumped working sets, less each block that spans a `changed` (example, place).

    The span (0, 1) may be that of a whole cut, which involves every place.
    """
    examples, n_members, n_atoms, n_entries = sets["blocks"].T
    blocks = np.repeat(np.arange(len(examples)), n_members)
    first, end = sets["members"][:, :2].T.astype(np.int64)
    end = np.where((first == 0) & (end == 1), PLACES, end)
    keys, offsets = np.sort(changed[:, 0] * PLACES + changed[:, 1]), examples[blocks] * PLACES
    n_changes = np.searchsorted(keys, offsets + end) - np.searchsorted(keys, offsets + first)
    kept = np.bincount(blocks, n_changes, len(examples)) == 0
    counts = {"blocks": 1, "members": n_members, "atoms": n_atoms, "entries": n_entries}
    counts["products"] = n_members**2
    return {name: sets[name][np.repeat(kept, counts[each])] for name, (*_, each) in LAYOUT.items()}
