"""Finds, rewrites and checks what refers to a file, heading, tag or property. Read `rewriter.py` first."""
