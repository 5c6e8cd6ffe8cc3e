"""Bytes to text and structure, with no I/O."""
