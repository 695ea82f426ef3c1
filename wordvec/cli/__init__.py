"""Flags in, printed results out."""
