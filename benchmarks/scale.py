"""Time and memory on one copy of a corpus and on ten, and on the same text as one long line."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks import measure
from wordvec.files.documents import open_documents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="sample")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        one, ten, line, run = (
            Path(name, part) for part in ("one.txt", "ten.txt", "line.txt", "ours")
        )
        text = "".join(open_documents(args.corpus).blocks()).encode()
        one.write_bytes(text)
        line.write_bytes(text.replace(b"\n", b" "))
        with open(ten, "wb") as copies:
            for _ in range(10):
                with open(one, "rb") as copy:
                    shutil.copyfileobj(copy, copies)
        measure.warm_up(run)
        measure.header(
            Path(args.corpus).name, "Input", "MB of text", "Read", "Whole, s", "× one copy", "MB"
        )
        first = None
        for label, path, count in (
            ("one copy", one, 50),
            ("ten copies", ten, 500),
            ("one line", line, 50),
        ):
            timing = measure.train(run, "--corpus", path, "--min-count", count)
            first, words = first or timing.whole, timing.output.split("Read ")[1].split(", with")[0]
            measure.row(
                label,
                path.stat().st_size // 10**6,
                words,
                f"{timing.whole:.1f}",
                f"{timing.whole / first:.1f}",
                round(timing.megabytes),
            )


if __name__ == "__main__":
    main()
