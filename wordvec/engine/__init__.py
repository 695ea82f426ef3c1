"""Training examples, applied in parallel."""
