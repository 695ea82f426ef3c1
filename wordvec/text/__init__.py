"""Documents to numbered tokens."""

from wordvec.text.corpus import Corpus, is_unknown, unknown_class
from wordvec.text.reading import Reading, by_count
from wordvec.text.tokenizer import UNK, is_stop_word
