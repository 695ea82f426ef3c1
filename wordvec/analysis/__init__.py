"""Using vectors, whoever trained them."""
