"""`--compare`: saved runs side by side, scored on the items that all of them can answer."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvec.analysis import evaluation
from wordvec.analysis.figures import COLOURS, legend, picture
from wordvec.analysis.plots import count_ticks, loss_names, smoothed
from wordvec.analysis.search import nearest
from wordvec.errors import UsageError
from wordvec.files.streams import AnyPath
from wordvec.runs import results
from wordvec.runs.model import Model, spread_words

if TYPE_CHECKING:
    import pandas as pd


@dataclasses.dataclass
class Comparison:
    """In each of the three mappings, a value is a list with an item for each run."""

    names: list[str]
    models: list[Model]
    settings: dict[str, list[str]]  # those that differ
    scores: dict[str, list[evaluation.Score]]
    neighbors: dict[str, list[str]]

    def table(self) -> "pd.DataFrame":
        """The contents of comparison.csv."""
        rows = [["setting", name, *values] for name, values in self.settings.items()]
        for name, scores in self.scores.items():
            rows.append(
                ["score", name, *("" if math.isnan(s.score) else f"{s.score:.4f}" for s in scores)]
            )
            rows.append(["answered", name, *(f"{s.answered} of {s.total}" for s in scores)])
        rows += [["neighbors", word, *lists] for word, lists in self.neighbors.items()]
        return results.table(rows, ["kind", "item", *self.names])

    def save(self, output_dir: AnyPath = "outputs") -> None:
        """Print the comparison, and write comparison.csv and comparison.png."""
        table, folder = self.table(), Path(output_dir)
        print(table[table["kind"] != "neighbors"].to_string(index=False))
        for word, lists in self.neighbors.items():
            print(f"{word}:")
            for name, found in zip(self.names, lists, strict=True):
                print(f"  {name:<{max(map(len, self.names))}}  {found}")
        results.save_table(folder, folder / "comparison.csv", table)
        self.draw(folder / "comparison.png")

    def draw(self, path: Path) -> None:
        curves = [(i, m.run) for i, m in enumerate(self.models) if m.run and len(m.run.losses)]
        kinds = list(dict.fromkeys(loss_names(run) for _, run in curves))  # each needs its own axes
        with picture(path, (6.5 + 5.5 * len(kinds), 5.4), self.names) as figure:
            bars, *panels = figure.subplots(1, 1 + len(kinds), squeeze=False)[0]
            handles, width = [], 0.8 / len(self.models)
            for i in range(len(self.models)):
                own = [scores[i] for scores in self.scores.values()]
                colour = COLOURS[i % len(COLOURS)]
                heights, low, high = np.array([(s.score, s.low, s.high) for s in own]).T
                places = np.arange(len(own)) - 0.4 + width * (i + 0.5)
                handles.append(bars.bar(places, heights, 0.92 * width, color=colour))
                bars.vlines(places, low, high, color="0.15", linewidth=1)
                for x, height, top in zip(places, heights, np.fmax(heights, high), strict=True):
                    if not math.isnan(height):
                        bars.annotate(
                            f"{height:.2f}",
                            (x, top),
                            (0, 3),
                            textcoords="offset points",
                            ha="center",
                            size=9,
                            rotation=90 * (width < 0.19),
                        )
            ticks = [
                f"{name}\n{scores[0].answered:,} of {scores[0].total:,}"
                for name, scores in self.scores.items()
            ]
            bars.set_xticks(range(len(ticks)), ticks)
            bars.set(
                title="On the items that every run can answer",
                ylabel="Spearman's ρ with 95% interval, or accuracy",
                ymargin=0.1,
            )
            for i, run in curves:
                axes = panels[kinds.index(loss_names(run))]
                axes.plot(*smoothed(run.losses).T, color=COLOURS[i % len(COLOURS)])
                axes.set(title="Training", xlabel=loss_names(run)[0], ylabel=loss_names(run)[1])
                count_ticks(axes.xaxis)
                count_ticks(axes.yaxis)
            legend(
                figure, handles, self.names, loc="outside lower center", ncols=min(4, len(handles))
            )


def _described(model: Model) -> dict[str, Any]:
    facts = {"vocabulary": len(model), "dim": model.vectors.shape[1]}
    if model.run is None:
        return facts
    corpus = f"{model.run.corpus['name']} ({model.run.corpus['sha256'][:8]})"
    own = model.run.settings
    context = " ".join(map(str, own.context)) if own.context else f"window {own.window}"
    settings = dataclasses.asdict(own) | {"context": context}
    del settings["threads"], settings["window"]
    return {
        "corpus": corpus,
        **facts,
        **settings,
        "init_from": (model.run.init_from or {}).get("name"),
    }


def compare(
    models: Sequence[Model],
    *,
    words: Sequence[str] | None = None,
    top: int = 5,
    method: str = "cosadd",
) -> Comparison:
    names = [
        model.path.as_posix() if model.path else f"run {i + 1}" for i, model in enumerate(models)
    ]
    if len(set(names)) < max(2, len(names)):
        raise UsageError("--compare takes two runs or more, each once.")
    described = [_described(model) for model in models]
    settings = {
        key: [str(own.get(key, "")) for own in described] for facts in described for key in facts
    }
    scores = {}
    for benchmark in evaluation.read_benchmarks():
        among = np.all([(benchmark.rows(model) >= 0).all(axis=1) for model in models], axis=0)
        scores[benchmark.name] = [
            evaluation.score(model, benchmark, method, among=among)[-1] for model in models
        ]

    def listed(word: str, model: Model) -> str:
        if word not in model and not model.spelled([word]):
            return "(unknown)"
        return ", ".join(near for near, _ in nearest(model, model[word], top, [model.find(word)]))

    words = words or spread_words(
        [w for w in models[0].real_words if all(w in model for model in models[1:])], 6
    )
    differing = {key: values for key, values in settings.items() if len(set(values)) > 1}
    return Comparison(
        names,
        list(models),
        differing,
        scores,
        {word: [listed(word, m) for m in models] for word in words},
    )
