"""Draw the README's chart from the training table in docs/benchmarks.md."""

from pathlib import Path

import numpy as np

from wordvec.analysis.figures import COLOURS, picture

DOCS = Path(__file__).parent.parent / "docs"
PROGRAMS = {"ours": COLOURS[0], "pWord2Vec": "0.45", "gensim": "0.72"}


def whole_seconds() -> dict[str, dict[str, float]]:
    """For each workload on the Wikipedia text, each program's fastest whole command."""
    section = (
        (DOCS / "benchmarks.md")
        .read_text(encoding="utf-8")
        .split("### Wikipedia")[1]
        .split("\n#")[0]
    )
    seconds: dict[str, dict[str, float]] = {}
    for line in section.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if len(cells) > 4 and cells[1] in PROGRAMS:
            seconds.setdefault(cells[0] or [*seconds][-1], {})[cells[1]] = float(
                cells[4].split()[0]
            )
    return seconds


def main() -> None:
    seconds = whole_seconds()
    with picture(DOCS / "img" / "speed.png", "", (8, 3.6)) as figure:
        axes = figure.subplots()
        for i, (program, colour) in enumerate(PROGRAMS.items()):
            own = [times[program] for times in seconds.values()]
            bars = axes.barh(
                np.arange(len(own)) + 0.27 * (i - 1), own, 0.25, color=colour, label=program
            )
            axes.bar_label(bars, fmt="%.3g s", padding=3, size=10)
        axes.set_yticks(range(len(seconds)), list(seconds))
        axes.invert_yaxis()
        axes.set(
            xlabel="seconds for the whole command: 16M words of Wikipedia, 2 cores", xmargin=0.1
        )
        axes.legend()


if __name__ == "__main__":
    main()
