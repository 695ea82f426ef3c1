"""The model that a query uses when it is given none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from wordvec.errors import WrongTypeError
from wordvec.runs.folder import fingerprint
from wordvec.runs.model import Model

T = TypeVar("T")


class DefaultModel:
    """The one last trained or loaded. Else the run in a folder, read again if it changes."""

    def __init__(self, folder: Path, load: Callable[..., Model]) -> None:
        self.folder, self.load = folder, lru_cache(1)(lambda _: load(folder, context=False))
        self.latest: Model | None = None

    def remember(self, model: Model) -> Model:
        self.latest = model
        return model

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """For trainings that only serve another, however they end."""
        latest = self.latest
        try:
            yield
        finally:
            self.latest = latest

    def __call__(self, given: Model | None) -> Model:
        if given is not None and not isinstance(given, Model):
            kind = type(given).__name__
            raise WrongTypeError(f"model= takes what trainer or load_model returns, not a {kind}.")
        model = self.latest if given is None else given
        return self.load(fingerprint(self.folder)) if model is None else model

    def for_step(self, step: Callable[..., T]) -> Callable[..., T]:
        """The same function, with `model=` made optional."""
        return wraps(step)(lambda *args, model=None, **more: step(*args, model=self(model), **more))
