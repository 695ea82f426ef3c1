"""What all pictures share: one style, labels drawn as typed, and fonts that have their letters."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordvec.errors import WrongTypeError, log
from wordvec.files.streams import AnyPath
from wordvec.runs.folder import save_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_LABEL = 40
DEFAULT_FONT = "DejaVu Sans"
LIKELY_FONTS = ("cjk", "pingfang", "hiragino", "msyh", "simhei", "wqy", "unicode", "noto")
# Dark enough to be read as text on white.
COLOURS = (
    "#1f5fa8",
    "#d95f02",
    "#1b7f3b",
    "#c81e2b",
    "#7b3fb0",
    "#7a4a2b",
    "#d1359b",
    "#4d4d4d",
    "#8a8000",
    "#008b9c",
)


def installed_fonts() -> list[str]:
    from matplotlib import font_manager

    def unlikely(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return (
            not any(part in name for part in LIKELY_FONTS),
            "bold" in name or "serif" in name,
            name,
        )

    return sorted(font_manager.findSystemFonts(), key=unlikely)  # afresh: its own list is cached


def font_families(labels: Iterable[str]) -> list[str]:
    """The default font, and installed ones for the letters that it lacks."""
    from matplotlib import font_manager, ft2font

    def lacking(path: str, letters: set[str]) -> set[str]:
        font = ft2font.FT2Font(path)
        return {letter for letter in letters if not font.get_char_index(ord(letter))}

    families = [DEFAULT_FONT]
    missing = lacking(
        font_manager.findfont(DEFAULT_FONT), {c for c in "".join(labels) if c.isprintable()}
    )
    for path in installed_fonts() if missing else []:
        with suppress(OSError, RuntimeError):  # a font that matplotlib cannot draw with
            if (still := lacking(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families.append(ft2font.FT2Font(path).family_name)
                if not (missing := still):
                    break
    if missing:
        log.warning(
            "No installed font has %s, so they are drawn as boxes. Install a font that does, "
            "and plot "
            "again: for Chinese, Japanese or Korean, Noto Sans CJK (apt install fonts-noto-cjk).",
            " ".join(sorted(missing)[:8]),
        )
    return families


@contextmanager
def picture(
    path: AnyPath | None,
    name: str,
    size: tuple[float, float],
    labels: Iterable[str] = (),
    layout: Any = "constrained",
    ax: Any = None,
) -> Iterator["Figure"]:
    """A figure that is saved to `path` when the block ends. It needs no screen.

    With no path it is outputs/NAME. Given `ax`, it is that one's, and only a path saves it.
    """
    import matplotlib.style
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    style = {
        "text.parse_math": False,
        "font.family": font_families(labels),
        "font.size": 11,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if ax is None:
            figure = Figure(size, dpi=100, layout=layout)
            FigureCanvasAgg(figure)
            path = path or Path("outputs", name)
        elif isinstance(ax, Axes):
            figure = ax.figure.figure  # which differs in a subfigure
        else:
            raise WrongTypeError(f"ax= takes one matplotlib Axes, not a {type(ax).__name__}.")
        yield figure
        if path:
            save_result(Path(path).parent, Path(path), figure.savefig)


def shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[:LONGEST_LABEL] + "…"


def legend(owner: Any, handles: list[Any], labels: list[str], **place: Any) -> None:
    """A legend that shows every label, where matplotlib would hide one that starts with `_`."""
    made = owner.legend(handles, ["x"] * len(labels), **place)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(label)
