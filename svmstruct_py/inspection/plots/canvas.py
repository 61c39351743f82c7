"""A figure with no display, whose text is never markup, and its way to a file."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

from svmstruct_py.core.errors import UsageError
from svmstruct_py.data_formats.io.output import write_file

log = logging.getLogger(__name__)

Axes = Any
# Each format, with the metadata to leave out so that the same picture has the same bytes.
FORMATS = {"png": ["Software"], "svg": ["Date", "Creator"], "pdf": ["CreationDate"]}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#777777"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#999933")
FONT = "DejaVu Sans"
STYLE = {
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "font.family": [FONT],
    "grid.color": "#e6e6e6",
    "legend.fontsize": 9,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "svmstruct",
    "text.parse_math": False,
}


class Canvas:
    def __init__(self, figure: Any, embeds_fonts: bool) -> None:
        self.figure, self.embeds_fonts = figure, embeds_fonts
        self.fonts = [FONT]
        self.missing: set[str] = set()
        self._drawable: dict[str, bool] = {}

    def panels(self, n: int, width: float = 5.2, height: float = 4.0) -> list[Axes]:
        """Return a row of axes, each of about that size in inches."""
        self.figure.set_size_inches(n * width, height)
        return list(self.figure.subplots(1, n, squeeze=False)[0])

    def text(self, text: str, limit: int = 44) -> str:
        """Return a user's text, with codes for what cannot be drawn and no middle if it is long."""
        if len(text) > limit:
            text = f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
        return "".join(c if self._can_draw(c) else ascii(c)[1:-1] for c in text)

    def _can_draw(self, character: str) -> bool:
        if character.isascii() or not character.isprintable():
            return character.isprintable()
        if character not in self._drawable:
            font = _font_with(character, self.fonts)
            if font and font not in self.fonts:
                self.fonts.append(font)
            if self.embeds_fonts and not font:
                self.missing.add(character)
            self._drawable[character] = character not in self.missing
        return self._drawable[character]


def check(path: str) -> None:
    """Refuse a plot that could not be drawn, before any work is done."""
    _format_of(path)
    # A notebook passes on a backend that may be missing here, which would fail the import.
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    except ImportError:
        raise UsageError("a plot needs matplotlib: pip install 'svmstruct-py[plot]'") from None
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with contextlib.suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


@contextlib.contextmanager
def drawing(path: str) -> Iterator[Canvas]:
    """Give a canvas, and write it to `path` at the end. The user's matplotlibrc takes no part."""
    check(path)
    import warnings

    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    kind, content = _format_of(path), io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # An SVG file keeps its text, which the viewer draws with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(Figure(layout="constrained"), embeds_fonts=kind != "svg")
        yield canvas
        for text in canvas.figure.findobj(Text):
            text.set_fontfamily([*canvas.fonts, "sans-serif"])
        canvas.figure.savefig(content, format=kind, metadata=dict.fromkeys(FORMATS[kind]))
    write_file(path, [content.getvalue()])
    if canvas.missing:
        log.warning(
            "no installed font has %s, so %s shows codes instead. An .svg plot keeps the text.",
            min(canvas.missing),
            path,
        )


def log_axis(axis: Any) -> None:
    """Make an axis logarithmic, with plain numbers: matplotlib's own would be markup."""
    from matplotlib.ticker import LogFormatter, NullLocator

    class Plain(LogFormatter):  # type: ignore[misc,unused-ignore]
        def __call__(self, value: float, position: int | None = None) -> str:
            is_labelled = super().__call__(value, position)
            return number(value) if is_labelled else ""

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter(Plain())
    axis.set_minor_formatter(Plain(labelOnlyBase=False))
    low, high = axis.get_view_interval()
    if high > 100 * low:
        axis.set_minor_locator(NullLocator())


def number(value: float) -> str:
    digits, _, exponent = f"{value:.4g}".partition("e")
    return f"{digits}e{int(exponent)}" if exponent else digits


def _format_of(path: str) -> str:
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in FORMATS:
        raise UsageError(
            f"the name of a plot must end in .png, .svg or .pdf, and {path!r} does not."
        )
    return kind


def _font_with(character: str, preferred: list[str]) -> str | None:
    from matplotlib.font_manager import fontManager, get_font

    upright = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(upright, key=lambda font: (font.name not in preferred, font.name)):
        with contextlib.suppress(OSError, RuntimeError):
            is_placeholder = font.name.replace(" ", "").lstrip(".").startswith("LastResort")
            if not is_placeholder and get_font(font.fname).get_char_index(ord(character)):
                return str(font.name)
    return None
