"""A few lines in place of the hundreds that Numba has for a student's mistake."""

import ast
import linecache
import re
import traceback
from pathlib import Path
from typing import Any

import numba

MUST_RETURN = "must return an array, with a loss for each of `words`."


def explain(error: Exception, functions: list[Any]) -> str:
    """The line, the cause and the cure of an error in the first function, or in its helpers."""
    name, text = functions[0].__name__, re.sub(r"\x1b\[\d+m", "", str(error))
    frames = [(f.filename, f.lineno or 0) for f in traceback.extract_tb(error.__traceback__)]
    compiling = any(Path(numba.__file__).parent in Path(file).parents for file, _ in frames)
    lines = [line.strip() for line in text.splitlines() if not line.startswith("Failed in ")]
    cause = [line for line in lines[:1] if not line.startswith("No implementation")]
    cause += [line.replace(">>>", "Numba has no") for line in lines if line.startswith(">>>")][:1]
    cause += [line for line in lines[1:] if re.match(r"\w+Error: ", line)][:1]

    # Numba says where it was, from the inside out. Of an unknown name, it says only the name.
    named = re.findall(r'([^\s/\\"]+?)(?:", line | \()(\d+)', text)
    where = [
        f"{Path(file).name}, line {line}: {linecache.getline(code.co_filename, int(line)).strip()}"
        for file, line in [*_uses(text, functions), *named, *reversed(frames)]
        for code in (function.__code__ for function in functions)
        if code.co_filename.endswith(file) and any(int(line) == n for *_, n in code.co_lines())
    ]
    if compiling and not where and re.search(r">>> (len|getitem)\(", text):
        cause = [f"It {MUST_RETURN}"]
    return "\n".join(
        [
            f"{name} {'does not compile' if compiling else 'failed'}.",
            *(f"  {line:.300}" for line in where[:1] + cause),
            f"You may remove the @jit above {name}, to run and debug it as plain Python.",
        ]
    )


def _uses(text: str, functions: list[Any]) -> list[tuple[str, int]]:
    """Where the functions use the name that an error is about."""
    quoted = re.search(r"(?:^|NameError: name |no attribute )'(\w+)'", text, re.M)
    return [
        (function.__code__.co_filename, function.__code__.co_firstlineno + node.lineno - 1)
        for function in functions
        for node in ast.walk(ast.parse(getattr(function, "source", "")))
        if isinstance(node, ast.Name | ast.Attribute)
        if quoted and quoted[1] == (node.id if isinstance(node, ast.Name) else node.attr)
    ]
