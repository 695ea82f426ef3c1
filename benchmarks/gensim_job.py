"""gensim's side of each benchmark, as the script that one of its users would write."""

import json
import sys
import time

from gensim.models import KeyedVectors, Word2Vec


def train(text: str, output: str, options: str) -> None:
    """Its fastest mode. Prints the seconds of training alone."""
    model = Word2Vec(**json.loads(options))
    model.build_vocab(corpus_file=text)
    began = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=model.epochs)
    training = time.perf_counter() - began
    model.wv.save_word2vec_format(output)
    print(training)


def neighbors(vectors: str, word: str) -> None:
    print(KeyedVectors.load_word2vec_format(vectors).most_similar(word))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
