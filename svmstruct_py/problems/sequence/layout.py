"""Which format a tagging file has, and which of its columns are inputs and label."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from svmstruct_py.data_formats.datasets import conllu, tokeniser
from svmstruct_py.data_formats.datasets.sniff import FORMATS
from svmstruct_py.data_formats.datasets.spans import Spans
from svmstruct_py.data_formats.datasets.tokens import Dialect, Style
from svmstruct_py.data_formats.io.source import MAX_LINE_BYTES
from svmstruct_py.data_formats.models import stored

WITH_FEATURES = ("svmhmm", "crfsuite")
READABLE = ("conll", "conllu", "tagged", "taglines", "jsonl", *WITH_FEATURES)
MOST_TITLES = 12


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. Files of features have none. The label may be the attribute `key`.

    `dialect` reads the file in which the layout was found. `silent` columns showed nothing in its
    head, and may turn out to be rivals of the label's. A model keeps neither. It does keep the name
    of the `tokeniser`, if it was learned from raw text.
    """

    format: str
    width: int = 0
    label: int = 0
    inputs: Sequence[int] = ()
    style: Style = field(default_factory=Style)
    key: str = ""
    dialect: Dialect | None = field(default=None, compare=False)
    silent: Sequence[int] = field(default=(), compare=False)
    tokeniser: str = ""

    @classmethod
    def of(cls, dialect: Dialect, inputs: Sequence[int], silent: Sequence[int] = ()) -> "Layout":
        assert dialect.label is not None
        place = dialect.format, dialect.width, dialect.label
        cut_by = tokeniser.NAME * isinstance(dialect, Spans)
        return cls(*place, inputs, dialect.style, dialect.key, dialect, silent, cut_by)

    @classmethod
    def of_texts(cls) -> "Layout":
        return cls("jsonl", 2, 1, [0], Style(["text", "spans"]), tokeniser=tokeniser.NAME)

    @classmethod
    def with_label_last(cls, n_inputs: int) -> "Layout":
        return cls("conll", n_inputs + 1, n_inputs, list(range(n_inputs)))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Layout":
        """A model without a style was trained on plain CoNLL or CoNLL-U."""
        if (format_ := state["layout"]["format"]) not in READABLE:
            raise ValueError("its format is unknown")
        if format_ in WITH_FEATURES:
            return cls(format_)
        own = state["layout"]
        width = stored.whole(own["width"], 2, MAX_LINE_BYTES // 2)
        label, *inputs = (stored.whole(x, 0, width - 1) for x in (own["label"], *own["inputs"]))
        if not inputs or label in inputs:
            raise ValueError("its input columns are missing, or hold the label")
        if (kept := state.get("style")) is None:
            if format_ != "conll" and (format_, width) != ("conllu", len(conllu.NAMES)):
                raise ValueError("its columns have no names")
            return cls(
                format_, width, label, inputs, Style() if format_ == "conll" else conllu.STYLE
            )
        tabs, numbered, ragged = (
            stored.of_type(kept[x], bool) for x in ("tabs", "numbered", "ragged")
        )
        mark, key, *names = stored.writable([kept["mark"], kept["key"], *kept["names"]])
        vertical = stored.of_type(kept.get("vertical", False), bool)
        style = Style(names, tabs, numbered, ragged, mark, vertical)
        if mark not in ("", "/", "_") or (format_ == "conllu" and not style.names):
            raise ValueError("its style of columns is unknown")
        if (cut_by := state.get("tokeniser", "")) not in ("", tokeniser.NAME):
            raise ValueError("its tokeniser is unknown")
        return cls(format_, width, label, inputs, style, key, tokeniser=cut_by)

    def get_state(self) -> dict[str, Any]:
        place = {name: getattr(self, name) for name in ("format", "width", "label", "inputs")}
        state = {"layout": place, "style": asdict(self.style) | {"key": self.key}}
        return state | ({"tokeniser": self.tokeniser} if self.tokeniser else {})

    @property
    def has_features(self) -> bool:
        return self.format in WITH_FEATURES

    @property
    def description(self) -> str:
        """Say what was decided about a file of words."""
        if self.dialect is None:
            return ""
        form = ", ".join([FORMATS[self.format].description, *self.dialect.remarks])
        if self.format in ("tagged", "taglines"):
            return f"Layout: {form}"
        word, *others = self.titles(self.inputs[:MOST_TITLES])
        others += ["..."] * (len(self.inputs) > MOST_TITLES)
        label = ":".join(filter(None, [*self.titles([self.label]), self.key]))
        more = f"; other inputs: {', '.join(others)}" * bool(others)
        return f"Layout: {form}; word: {word}; label: {label}{more}"

    def titles(self, columns: Sequence[int]) -> list[str]:
        """Name columns for a message."""
        names = self.style.names
        return [names[at] if at < len(names) else f"column {at}" for at in columns]
