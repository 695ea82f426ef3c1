"""The word map and the loss curve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from wordvec.analysis.figures import COLOURS, legend, picture, shortened
from wordvec.analysis.search import nearest
from wordvec.errors import InputError, UsageError
from wordvec.files.streams import AnyPath
from wordvec.limits import refuse_crowded_plot
from wordvec.runs.model import Model, Run
from wordvec.runs.subwords import centred
from wordvec.settings import number
from wordvec.text.tokenizer import stop_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = (
    "mathematics",
    "rose",
    "cherry",
    "toy",
    "fear",
    "approval",
    "insect",
    "steel",
    "invention",
    "music",
)
CURVE_POINTS = 300
CANDIDATES = 1500  # the most frequent words, among which other seeds are sought


def telling_words(model: Model) -> list[str]:
    """Common words that each have a tight group of neighbours, and are far from one another."""
    stop = stop_words("english")
    plain = [w for w in model.real_words[: 3 * CANDIDATES] if w.isalpha() and w.lower() not in stop]
    words = [w for w in plain if len(w) > 2 or not w.isascii()][:CANDIDATES]
    words = words if len(words) >= len(SEEDS) else model.real_words[:CANDIDATES]
    cosines = (vectors := centred(model[words])) @ vectors.T
    tightness = np.sort(cosines)[:, -10:].mean(axis=1) - 0.03 * np.log1p(np.arange(len(words)))
    picked: list[int] = []
    for _ in range(min(len(SEEDS), len(words))):
        merit = tightness - cosines[picked].max(axis=0, initial=0.15)
        merit[picked] = -np.inf
        picked.append(int(merit.argmax()))
    return [words[i] for i in picked]


def word_groups(model: Model, words: Sequence[str], top: int) -> list[list[int]]:
    """For each seed, its row and then its neighbours'. A word is drawn once, in its first group."""
    words = words or (SEEDS if all(word in model for word in SEEDS) else telling_words(model))
    seeds = list(dict.fromkeys(model.row(word) for word in words))
    refuse_crowded_plot(len(seeds) * (1 + number("top", top, int, 0)))
    groups, drawn = [[seed] for seed in seeds], set(seeds)
    for seed, group in zip(seeds, groups, strict=True) if top else ():
        rows = [
            model.rows[word] for word, _ in nearest(model, model.vectors[seed].copy(), top, [seed])
        ]
        group += [row for row in rows if row not in drawn]
        drawn.update(rows)
    return groups


def project(vectors: np.ndarray, projection: str, seed: int) -> tuple[np.ndarray, list[str]]:
    """Points in two dimensions, and the names of the axes."""
    if projection not in ("pca", "tsne"):
        raise UsageError(f"--projection must be pca or tsne, not {projection!r}.")
    if projection == "tsne":
        if len(vectors) < 4:
            raise InputError("t-SNE needs four words or more. Add words, or use --projection pca.")
        from sklearn.manifold import TSNE

        tsne = TSNE(
            perplexity=min(25, (len(vectors) - 1) / 3),
            metric="cosine",
            init="random",
            method="exact",
            random_state=seed % 2**32,
        )
        return tsne.fit_transform(vectors), ["t-SNE 1", "t-SNE 2"]
    # PCA by its definition, as importing scikit-learn's would double the time of the command.
    U, S, _ = np.linalg.svd(vectors - vectors.mean(axis=0, dtype=np.float64), full_matrices=False)
    points = np.pad(U * S, ((0, 0), (0, 2)))[:, :2]
    shares = np.pad(S**2 / max(1e-30, S @ S), (0, 2))
    return points, [
        f"principal component {i + 1} ({shares[i]:.0%} of the variance)" for i in (0, 1)
    ]


def plot_words(
    words: Sequence[str] = (),
    path: AnyPath | None = None,
    *,
    top: int = 9,
    projection: str = "pca",
    seed: int = 1,
    ax: Any = None,
    model: Model,
) -> "Figure":
    """Draw each word and its `top` neighbours, with a colour for each group."""
    import textalloc
    from matplotlib import colormaps, patheffects

    words = [words] if isinstance(words, str) else list(words)
    groups = word_groups(model := model.with_unseen(words), words, top)
    rows = [row for group in groups for row in group]
    points, axes_names = project(model.vectors[rows], projection, seed)
    x, y = points.T
    spans = np.ptp(points, axis=0).clip(1e-3)
    labels = [shortened(model.words[row]) for row in rows]
    palette: list[Any] = (
        [*COLOURS]
        if len(groups) <= len(COLOURS)
        else [*colormaps["turbo"](np.linspace(0, 1, len(groups)))[:, :3] * 0.8]
    )
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    colours = [palette[group if top else 0] for group in group_of]
    is_seed = np.diff(group_of, prepend=-1) > 0
    bold = is_seed * bool(top and max("".join(labels)) < "\u0500")  # CJK fonts may have no bold
    scale = max(0.7, (len(rows) / 100) ** 0.5)
    with picture(path, "words.png", (15 * scale, 10.5 * scale), labels, None, ax) as figure:
        axes = ax or figure.add_axes(
            (0.065 / scale, 0.06 / scale, 1 - (0.2 if top else 0.09) / scale, 1 - 0.11 / scale)
        )
        handles = []
        for group in range(len(groups)):
            own, colour = group_of == group, palette[group if top else 0]
            axes.scatter(x[own & ~is_seed], y[own & ~is_seed], s=22, color=colour, zorder=3)
            handles.append(
                axes.scatter(
                    x[own & is_seed], y[own & is_seed], s=170, color=colour, marker="*", zorder=4
                )
            )
        low, high = points.min(axis=0) - 0.12 * spans, points.max(axis=0) + 0.12 * spans
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set(
            xlabel=axes_names[0],
            ylabel=axes_names[1],
            title=f"Seed words and their {top} nearest neighbours" if top else "Word vectors",
        )
        if top:
            kinds = [
                axes.scatter([], [], s=size, color="black", marker=marker)
                for size, marker in ((170, "*"), (22, "o"))
            ]
            names = [label for label, first in zip(labels, is_seed, strict=True) if first]
            legend(
                axes,
                handles + kinds,
                [*names, "seed word", "neighbour"],
                loc="upper left",
                bbox_to_anchor=(1, 1),
                ncols=1 + len(groups) // 60,
            )
        # Seeds choose their places first, and then the words in the thickest crowds.
        crowd = (np.linalg.norm((points[:, None] - points) / spans, axis=2) < 0.08).sum(axis=1)
        order = np.lexsort((-crowd, ~is_seed))
        textalloc.allocate(
            axes,
            x[order],
            y[order],
            [labels[i] for i in order],
            x_scatter=x,
            y_scatter=y,
            scatter_sizes=cast(Any, np.where(is_seed, 7, 3)),  # in pixels
            path_effects=[patheffects.withStroke(linewidth=3, foreground="white")],  # over lines
            textsize=[12 if is_seed[i] else 10 for i in order],
            fontweight=["bold" if bold[i] else "normal" for i in order],
            textcolor=[colours[i] for i in order],
            linecolor=[colours[i] for i in order],
            linewidth=0.4,
            margin=0.003 / scale,
            min_distance=0.006 / scale,
            max_distance=0.3,
            nbr_candidates=2000,
            xlims=(low[0] + 0.02 * spans[0], high[0]),  # clear of the axes' lines
            ylims=(low[1] + 0.02 * spans[1], high[1]),
        )
    return figure


def loss_names(run: Run) -> tuple[str, str]:
    """What the two columns of a run's nll.csv are."""
    across, up = run.settings.model_kind.loss_axes
    return across, up.format(run.losses[0, 0])


def smoothed(losses: np.ndarray, points: int = CURVE_POINTS) -> np.ndarray:
    """A curve of so many points, each the mean of a stretch."""
    return np.array(
        [part.mean(axis=0) for part in np.array_split(losses, min(len(losses), points))]
    )


def count_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda x, _: f"{x / 1e6:g}M" if abs(x) >= 1e6 else f"{x:,.10g}")


def plot_loss(path: AnyPath | None = None, *, ax: Any = None, model: Model) -> "Figure":
    """Draw nll.csv against iteration, with the epochs marked, and any held-out loss."""
    if model.run is None or not len(model.run.losses):
        raise InputError("These vectors have no loss curve: it takes a saved run with its nll.csv.")
    run, losses = model.run, model.run.losses
    with picture(path, "nll.png", (9, 4.8), ax=ax) as figure:
        axes = ax or figure.subplots()
        if len(losses) > CURVE_POINTS:
            axes.plot(
                *losses.T, color=COLOURS[0], alpha=0.25, linewidth=0.6, label="each row of nll.csv"
            )
            axes.plot(
                *smoothed(losses).T,
                color=COLOURS[0],
                label=f"mean of about {len(losses) / CURVE_POINTS:.0f} rows",
            )
        else:
            axes.plot(
                *losses.T,
                color=COLOURS[0],
                marker="o" if len(losses) < 50 else "",
                label="training",
            )
        if run.validation:
            held_out = np.array(run.validation)[:, 1] * losses[0, 0]
            axes.plot(run.epoch_ends, held_out, "o-", color=COLOURS[1], label="held out")
        if len(axes.lines) > 1:
            axes.legend(loc="upper right", frameon=True, edgecolor="white", framealpha=1)
        if run.settings.model_kind.predicts:
            step = -(-len(run.epoch_ends) // 20)
            ends = run.epoch_ends[step - 1 :: step]
            for end in ends:
                axes.axvline(end, color="0.8", linewidth=0.8, zorder=0)
            above = axes.secondary_xaxis("top")
            above.set_xticks(ends, [str(step * (i + 1)) for i in range(len(ends))])
            above.set_xlabel("end of epoch")
        axes.set(xlabel=loss_names(run)[0], ylabel=loss_names(run)[1], xlim=(0, None))
        count_ticks(axes.xaxis)
        count_ticks(axes.yaxis)
    return figure
