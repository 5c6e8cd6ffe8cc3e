"""Renders untrusted Markdown as HTML that is safe to show. Read `text.py` first: it shows the steps."""
