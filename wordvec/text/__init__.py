"""Documents to numbered tokens."""
