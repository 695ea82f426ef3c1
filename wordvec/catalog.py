"""The table of models, and the table of losses. No other code asks for either by its name.

To add a model, write models/NAME.py and give it a row. models/__init__.py says what the file holds.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelKind:
    predicts: bool = True  # words, chunk by chunk; the others fit co-occurrence counts
    averages_context: bool = False  # so that the context predicts the centre
    defaults: dict[str, Any] = field(default_factory=dict)  # which beat a preset's
    own: tuple[str, ...] = ()  # settings that only the models which list them use
    unused: dict[str, str] = field(default_factory=dict)  # other settings, each with the reason
    adds_context: bool = False  # whether its word vectors are W + W'
    combine_weight: float = 0.5  # of W', under --combine
    copies: float = 2.5  # of its parameters, in memory while it trains
    loss_axes: tuple[str, str] = (
        "iteration (centre words)",
        "negative log-likelihood of {:,.0f} centre words",
    )


@dataclass(frozen=True)
class LossKind:
    unused: dict[str, str] = field(default_factory=dict)
    tree: bool = False  # whether the rows of W' are the inner nodes of a tree over the words
    normalised: bool = False  # whether exp(score) is a probability among all the words
    module: str | None = None  # of models/, if the loss needs a trainer of its own
    max_words: int | None = None


def _because(reason: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), reason)


_COUNTING = _because(
    "--model {model} fits co-occurrence counts, in a way of its own",
    "loss negatives share_negatives word_order min_learning_rate combine sample shrink_window "
    "ensemble validation",
)
MODELS = {
    "skipgram": ModelKind(),
    "cbow": ModelKind(
        averages_context=True,
        defaults={"learning_rate": 0.05},
        unused={"word_order": "CBOW averages the context, which loses the positions"},
        combine_weight=2,  # its W grows far longer than its W'
    ),
    "glove": ModelKind(
        predicts=False,
        defaults={"sample": 0.0, "window": 10, "epochs": 15, "learning_rate": 0.05},
        own=("x_max",),
        unused=_COUNTING,
        adds_context=True,
        copies=4,
        loss_axes=("epoch", "weighted squared error for each entry"),
    ),
    "svd": ModelKind(
        predicts=False,
        defaults={"sample": 0.0},
        unused=_COUNTING
        | _because("--model svd is solved directly, with no descent", "epochs learning_rate"),
        copies=4,
        loss_axes=("rank", "singular value"),
    ),
}

_NO_DRAWS = _because("--loss {loss} draws no negatives", "negatives share_negatives") | {
    "word_order": "each position gets context vectors from negative or nce, not from --loss {loss}"
}
NO_CONTEXT_VECTOR = "this model has no single context vector to add to a word's own"
LOSSES = {
    "negative": LossKind(),
    "hierarchical": LossKind(_NO_DRAWS | {"combine": NO_CONTEXT_VECTOR}, tree=True),
    "nce": LossKind(normalised=True),
    "softmax": LossKind(_NO_DRAWS, normalised=True, module="softmax", max_words=50_000),
}
