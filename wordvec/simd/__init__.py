"""Rows in vector registers: all of the LLVM, and nothing about words."""
