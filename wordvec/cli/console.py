"""The command's output, which goes on working when nobody is left to read it."""

import errno
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from wordvec.errors import log

NO_READER = (errno.EPIPE, errno.EINVAL, errno.EBADF)  # a closed pipe is EINVAL on Windows


class Stream:
    """Drops what cannot be delivered, so that `| head` costs no run and no result file."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        if isinstance(stream, io.TextIOWrapper):  # Windows would redirect in a code page, with no ρ
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
            self.stream.flush()
        except OSError as error:
            if error.errno not in NO_READER:
                raise
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
        return len(text)


class Messages(logging.Handler):
    """Results go to stdout. Progress, warnings and errors go to stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        result = record.name == log.name and record.levelno == logging.INFO
        print(record.getMessage(), file=sys.stdout if result else sys.stderr)


@contextmanager
def console() -> Iterator[None]:
    """Show the log. A stream that was closed from the start is None."""
    with ExitStack() as stack:
        out, err = (Stream(stream or io.StringIO()) for stream in (sys.stdout, sys.stderr))
        stack.enter_context(redirect_stdout(out))  # type: ignore[type-var]
        stack.enter_context(redirect_stderr(err))  # type: ignore[type-var]
        log.addHandler(messages := Messages())
        stack.callback(log.removeHandler, messages)
        log.setLevel(logging.INFO)
        stack.callback(log.setLevel, logging.NOTSET)
        yield
