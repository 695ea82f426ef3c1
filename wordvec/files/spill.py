"""Arrays that may be too large for memory."""

import tempfile
from typing import Any

import numpy as np


class SpillFile:
    """An array that grows in a nameless temporary file, which vanishes however the run ends."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.size = np.dtype(dtype), 0
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - `finish` closes it

    def append(self, values: np.ndarray) -> None:
        try:
            self.file.write(np.ascontiguousarray(values, self.dtype).view(np.uint8).data)
            self.file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None
        self.size += len(values)

    def finish(self) -> np.ndarray:
        with self.file:
            if not self.size:
                return np.zeros(0, self.dtype)
            return np.asarray(np.memmap(self.file, self.dtype, "r+", shape=self.size))
