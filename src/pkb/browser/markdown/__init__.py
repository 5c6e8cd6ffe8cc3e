"""Untrusted Markdown as HTML that is safe to show. `text.py` is the entrance, and shows the steps."""
