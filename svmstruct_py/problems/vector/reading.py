"""Which files a problem of feature vectors takes, and how it reads their examples."""

from abc import abstractmethod
from typing import Any, ClassVar, cast

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets.precomputed import refuse_kernel_matrix
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Items
from svmstruct_py.features.kernels.kernel import (
    FUNCTION,
    ITEM_KERNELS,
    PRECOMPUTED,
    TREE,
    check_kernel_options,
)
from svmstruct_py.plugins.problem import X, Y
from svmstruct_py.problems.base import CompiledProblem, require_format
from svmstruct_py.problems.vector.tables import files
from svmstruct_py.problems.vector.tables.recognition import holds_table
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import Schema
from svmstruct_py.problems.vector.tables.scoring import Compared


class VectorReader(CompiledProblem[X, Y]):
    """The part of a VectorProblem that needs no weights."""

    target: ClassVar[Target]  # a problem without one reads no tables
    schema: Schema | None = None  # if the inputs are the rows of a table

    def __init__(self, **settings: Any) -> None:
        kernel = settings.get("kernel")
        is_own = callable(kernel) or (isinstance(kernel, str) and kernel == FUNCTION)
        super().__init__(**settings | ({"kernel": None} if is_own else {}))
        self.kernel_function = kernel if callable(kernel) else None
        if is_own:
            self.settings["kernel"] = self._given["kernel"] = FUNCTION
        check_kernel_options(self.settings, takes_items=hasattr(self, "target"))

    @property
    def compares_items(self) -> bool:
        """Say whether the kernel takes the inputs whole, so that there are no features."""
        return self.settings["kernel"] in ITEM_KERNELS

    def formats(self, *of_vectors: str) -> tuple[str, ...]:
        """Return the formats of the files to classify, the usual one first."""
        own = of_vectors or ("svmlight", "svmhmm")
        return {TREE: ("forests",), FUNCTION: (*own, "forests")}.get(self.settings["kernel"], own)

    @abstractmethod
    def read_vectors(self, source: Source, pool: Pool) -> Examples:
        """Read SVM-light lines."""

    def of_table(self, table: Table, schema: Schema) -> Examples:
        """Return the examples in rows that have their labels, if the problem has a `target`."""
        raise NotImplementedError

    def read(self, source: Source, pool: Pool) -> Examples:
        if hasattr(self, "features"):
            return self.read_validation(source, pool)
        examples: Any = self.read_shard(source, source, pool)
        if isinstance(examples.vectors, Items) and self._given.get("kernel") is None:
            type(self)(**self._given | {"kernel": TREE})  # which refuses what goes with no kernel
            self.settings["kernel"] = TREE
        return cast(Examples, examples)

    def adapted(self, examples: Examples, training: bool) -> Examples:
        if not self.compares_items:
            return examples
        from svmstruct_py.problems.vector.items import with_items, with_serials

        if getattr(examples, "schema", None) and self.settings["kernel"] != FUNCTION:
            text = "{kernel:{}} takes SVM-light lines, or inputs in memory, and this is a table."
            raise UsageError(Message(text, self.settings["kernel"]))
        examples = with_items(examples, self.dataset, self.target is Target.GRADE)
        is_matrix = training and self.settings["kernel"] == PRECOMPUTED
        return with_serials(examples) if is_matrix else examples

    def read_shard(self, source: Source, start: Source, pool: Pool) -> Examples:
        if not hasattr(self, "target"):
            require_format(start, ("svmlight", "svmhmm"), f"{self.name} reads")
            return self.read_vectors(source, pool)
        if not holds_table(start, self.settings):
            examples: Any = self.read_vectors(source, pool)
            if self.settings["kernel"] != PRECOMPUTED:
                line = examples.lines[0] if hasattr(examples, "lines") else None
                refuse_kernel_matrix(source, examples.vectors, line)
            return cast(Examples, examples)
        table, self.schema = files.read_training(source, start, self.settings, self.target)
        return self.of_table(table, self.schema)

    def read_validation(self, source: Source, pool: Pool) -> Examples:
        """The training table's columns and categories stay in force."""
        if self.schema is None:
            return self.read_vectors(source, pool)
        table = files.read_labelled(source, self.schema, self.settings, self.target)
        return self.of_table(table, self.schema)

    def compared(self, gold: Source, predictions: Source) -> Compared | None:
        """Read both files, if `gold` is a table. A model knows that, and else the file tells."""
        if self.schema if hasattr(self, "features") else holds_table(gold, self.settings):
            return Compared.read(gold, predictions, self.schema, self.settings, self.target)
        return None

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        if training and holds_table(source, self.settings):
            return files.row_starts(source, self.settings, self.target is not Target.GRADE)
        if not training and self.schema and not self.repeats_lines(source):
            text = "a table's predictions number its rows, so it is classified without {workers}."
            raise UsageError(Message(text))
        is_grouped = training and self.target is Target.GRADE
        return boundaries.qid_runs() if is_grouped else boundaries.lines()

    def repeats_lines(self, source: Source) -> bool:
        """Say whether the predictions for a table are its own lines, with one more column."""
        return False
