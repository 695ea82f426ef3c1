"""One file for each model. wordvec/catalog.py lists them."""
