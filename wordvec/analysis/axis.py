"""`--axis`: where words lie between two poles, such as `he,him` and `she,her`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.analysis import search, trust
from wordvec.analysis.figures import COLOURS, picture, shortened
from wordvec.errors import InputError
from wordvec.files.streams import AnyPath
from wordvec.limits import refuse_crowded_plot
from wordvec.runs import results
from wordvec.runs.model import Model
from wordvec.runs.subwords import unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Pole = str | Sequence[str]


def words_of(pole: Pole, model: Model) -> list[str]:
    if not isinstance(pole, str):
        return list(pole)
    return [pole] if pole in model else [w.strip() for w in pole.split(",") if w.strip()] or [pole]


def axis(
    first: Pole, second: Pole, words: Sequence[str] = (), *, top: int = 10, model: Model
) -> "pd.DataFrame":
    """Each word's cosine with the line from the first pole to the second, from lowest to highest.

    With no words, the `top` at each end. A run with repeats adds the 95% interval.
    """
    poles = [words_of(pole, model) for pole in (first, second)]

    def direction(own: Model) -> np.ndarray:
        start, end = (unit(own[pole]).mean(axis=0) for pole in poles)
        return unit(end - start)

    if not all(poles) or not (line := direction(model)).any():
        raise InputError("An axis needs two different poles, as in: he,him she,her")
    if not len(words := [words] if isinstance(words, str) else list(words)):
        skip = [model.find(word) for word in poles[0] + poles[1]]
        words = [w for end in (-line, line) for w, _ in search.nearest(model, end, top, skip)]
    words = list(dict.fromkeys(map(model.name_of, words)))
    table = results.table({"word": words, "position": unit(model[words]) @ line})
    if model.repeats:
        lines = trust.in_repeats(model, lambda repeat: (repeat, direction(repeat)))
        table[["low", "high"]] = [
            trust.interval(place, [own[word] @ way for own, way in lines if word in own])
            for word, place in zip(words, table["position"], strict=True)
        ]
    table.attrs["poles"] = [", ".join(pole) for pole in poles]
    return table.sort_values("position", kind="stable", ignore_index=True)


def plot_axis(table: "pd.DataFrame", path: AnyPath | None = None, *, ax: Any = None) -> "Figure":
    """Draw what `axis` gave."""
    refuse_crowded_plot(len(table))
    labels, poles = [*map(shortened, table["word"])], [*map(shortened, table.attrs["poles"])]
    size = 8, 1.4 + 0.28 * len(table)
    with picture(path, "axis.png", size, labels + poles, ax=ax) as figure:
        axes, rows = ax or figure.subplots(), np.arange(len(table))
        colours = np.where(table["position"] < 0, *COLOURS[:2]).tolist()
        axes.axvline(0, color="0.3", linewidth=0.8)
        note, faces = "", colours
        if "low" in table:
            axes.hlines(rows, table["low"], table["high"], colors=colours, linewidth=1.6)
            faces = np.where(table["low"].isna(), "white", colours).tolist()
            note = ", with its 95% interval" + " (hollow: too rare for one)" * ("white" in faces)
        axes.scatter(table["position"], rows, facecolor=faces, edgecolor=colours, zorder=3)
        reach = 1.08 * np.nanmax(abs(table.drop(columns="word").to_numpy(float))) or 1
        axes.set_yticks(rows, labels)
        axes.grid(axis="y", color="0.92")
        axes.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
        axes.set_xlabel(f"cosine with the axis{note}")
        axes.set_title(f"← {poles[0]}", loc="left", color=COLOURS[0])
        axes.set_title(f"{poles[1]} →", loc="right", color=COLOURS[1])
    return figure
