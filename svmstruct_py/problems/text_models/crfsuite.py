"""From a model of CRFsuite to a tagger of named features."""

from typing import Any

import numpy as np

from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.model import Model
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.models.crfsuite_model import CrfsuiteModel
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.spaces import Space
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.problems.sequence.encoders import Encoder
from svmstruct_py.problems.sequence.layout import Layout

PROBLEM = SequenceProblem.name


def as_model(found: CrfsuiteModel, settings: dict[str, Any]) -> Model:
    """Our labels are sorted, and a model has one feature at least."""
    problem = SequenceProblem(**settings)
    labels, n_attributes = Labels(found.labels, numeric=False), len(found.attributes)
    if (n_labels := len(labels)) < len(found.labels):
        raise InputError("two of the model's labels differ only in their Unicode form.")
    require_memory(n_labels**2, f"the transitions of {counted(n_labels, 'label')}", "")
    codes, n_features = labels.encode(Coded.of(found.labels)), max(n_attributes, 1)
    renumbered = np.append(np.arange(n_attributes), n_features + codes)
    places = renumbered[found.rows].astype(np.int64) * n_labels + codes[found.columns]
    places, groups = np.unique(places, return_inverse=True)
    values = np.bincount(groups, found.values, len(places)).astype(np.float64)
    names = FeatureNames({name: id_ for id_, name in enumerate(found.attributes or [""], 1)})
    problem.layout, problem.labels, problem.space = Layout("crfsuite"), labels, Space(n_features)
    problem.encoder = Encoder(FeatureIds(np.arange(n_features) + 1), None, 1, names=names)
    problem.scheme, problem.labels_in_inputs = None, []
    problem.size_psi = (n_features + n_labels) * n_labels
    training = {"converted_from": "CRFsuite", "probabilistic": True}
    w = SparseVector(problem.size_psi, places, values)
    return Model(problem, w, Certificate.absent(), training)
