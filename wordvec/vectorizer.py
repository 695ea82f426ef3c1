"""A scikit-learn transformer from raw texts to their mean word vectors.

It alone imports word2vec.py, as the workers of `n_jobs=2` must find the trainer by its name.
"""

from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import word2vec
from wordvec.errors import UsageError
from wordvec.files.documents import PythonTexts, as_texts
from wordvec.settings import FIELDS, refuse_unknown

DEFAULTS = {"vectors": None, "weighting": "mean"} | dict.fromkeys(FIELDS) | {"preset": "best"}


class Word2VecVectorizer(TransformerMixin, BaseEstimator):
    """`fit` trains with the given settings, unless `vectors` is a Model or a path.

    The settings are the flags' names, as in `dim=50`. `weighting` is "mean" or "sif".
    """

    def __init__(self, **settings: Any) -> None:
        refuse_unknown(settings.keys() - DEFAULTS.keys())
        for name, value in (DEFAULTS | settings).items():
            setattr(self, name, value)

    def fit(self, X: Any, y: Any = None) -> Self:
        settings = self.get_params()
        vectors, _ = settings.pop("vectors"), settings.pop("weighting")
        if vectors is None:
            with word2vec.default_model.unchanged():
                corpus = word2vec.loadData(PythonTexts(as_texts(X)), **settings)
                self.model_ = word2vec.trainer(corpus)
        elif given := [name for name, value in settings.items() if value != DEFAULTS[name]]:
            raise UsageError(f"{given[0]} is for training, and vectors= is used as it is.")
        else:
            self.model_ = word2vec.as_model(vectors)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.embed(X, self.weighting)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"d{i}" for i in range(self.model_.vectors.shape[1])], object)


# scikit-learn reads an estimator's parameters from this.
Word2VecVectorizer.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=own) for name, own in DEFAULTS.items()),
    ]
)
