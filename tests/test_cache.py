"""The cache of compiled kernels, and what importing us does to Numba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, script, write

from wordvec.simd import internals, jit


def python(program, *args, **env):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | env
    run = [sys.executable, "-c", program, *args]
    return subprocess.run(run, env=env, capture_output=True, check=True, text=True).stdout


@pytest.fixture
def double(monkeypatch):
    """Compile as a new process would: gives (2 * FACTOR, whether the kernel came from the disk)."""
    monkeypatch.setattr(internals, "cache_folders", lambda: [Path("first"), Path("second")])

    def run(factor):
        jit._compiled.clear()
        kernel = jit.compiled(lambda x: x * factor)
        return kernel(2), bool(kernel.stats.cache_hits)

    return run


def test_a_kernel_is_cached_and_a_changed_constant_gives_another(double):
    assert [double(3), double(3), double(4), double(3)] == [(6, 0), (6, 1), (8, 0), (6, 1)]


@pytest.mark.parametrize("damage", ["emptied", "cut short", "one bit", "another's", "a folder"])
def test_a_damaged_or_unreadable_file_means_a_recompile(double, damage):
    double(4)
    other = next(Path("first").iterdir())
    double(3)
    (path,) = set(Path("first").iterdir()) - {other}
    data = path.read_bytes()
    flipped = data[:900] + bytes([data[900] ^ 1]) + data[901:]
    path.unlink()
    damaged = {
        "emptied": b"",
        "cut short": data[:-9],
        "one bit": flipped,
        "another's": other.read_bytes(),
    }
    write(path, damaged[damage]) if damage in damaged else path.mkdir()
    assert [double(3), double(3)] == [(6, False), (6, True)]


def test_a_failed_write_after_an_edit_never_brings_back_the_old_kernel(double, monkeypatch):
    double(3)

    def full(path, data):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert [double(4), double(4)] == [(8, False)] * 2


def test_old_kernels_make_way(double, monkeypatch):
    monkeypatch.setattr(internals, "KEPT_KERNELS", 2)
    assert [double(n)[0] for n in range(4)] == [0, 2, 4, 6] and len(os.listdir("first")) == 2


def test_importing_leaves_numbas_own_classes_as_they_were():
    program = """
import sys, numba, numba.extending, numba.core.caching
def attributes():
    modules = [module for name, module in sys.modules.items() if name.startswith("numba")]
    classes = {c for module in modules for c in vars(module).values() if isinstance(c, type)}
    return {(c, k): v for c in classes for k, v in vars(c).items() if hasattr(v, "__get__")}
before = attributes()
import word2vec
after = attributes()
known = {c for c, _ in before}
print(len(before), [key for key in after if key[0] in known and after[key] is not before.get(key)])
"""
    count, changed = python(program).split(maxsplit=1)
    assert int(count) > 1000 and changed == "[]\n"


def test_every_kernel_runs_from_the_cache_without_the_compiler(topics):
    """A cached kernel that needed Numba's runtime would end the process."""
    flags = ["", "--share-negatives --loss nce", "--model cbow --loss hierarchical"]
    flags += ["--model glove --phrases --phrase-threshold 0.1"]
    program = f"""
import sys, word2vec
for flags in {flags}:
    try:
        word2vec.main(f"--train --corpus topics.txt --dim 17 {{flags}}".split())
    except SystemExit as done:
        assert not done.code
print("numba.np.polynomial.polynomial_core" in sys.modules)
"""
    python(program)
    assert python(program).endswith("False\n")


def test_dimensions_that_two_processes_compiled_stay_apart_in_a_third(topics):
    program = """
import sys, word2vec
for dim in sys.argv[1:]:
    print(word2vec.trainer(word2vec.loadData("topics.txt"), dim=int(dim)).W1.sum())
"""

    def sums(*dims):
        return python(program, *dims, NUMBA_CACHE_DIR="cache")

    sums("16")  # which compiles all that the dimensions share, so that the next two start alike
    assert sums("33") + sums("64") == sums("33", "64")


def test_an_edit_to_the_llvm_behind_a_kernel_is_never_served_a_stale_one(topics):
    shutil.copytree(ROOT / "wordvec", "copy/wordvec")
    shutil.copy(ROOT / "word2vec.py", "copy")

    def loss():
        script(
            "--train", "--corpus", "topics.txt", "--dim", "1", path="copy/word2vec.py", check=True
        )
        return Path("outputs/nll.csv").read_text()

    before, lanes = loss(), Path("copy/wordvec/simd/lanes.py")
    write(lanes, lanes.read_text(encoding="utf-8").replace("[2 / n for n in", "[2.1 / n for n in"))
    assert loss() != before
