"""What word2vec.py needs and the assignment does not name, one subject a module."""

__version__ = "0.1.0"
