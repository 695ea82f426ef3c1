"""A trained model, in memory and on disk."""

from wordvec.runs.default import DefaultModel
from wordvec.runs.model import Model
