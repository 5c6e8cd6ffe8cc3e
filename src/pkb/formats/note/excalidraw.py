"""Tells the user's text from the plugin's data in an Excalidraw note, which ends in the drawing as JSON."""

import re

from pkb.formats.note.frontmatter import Frontmatter
from pkb.formats.note.markdown import Span

_DRAWING = re.compile(r"`{3,9}(?:compressed-)?json\s")
_BOILERPLATE = re.compile(
    r"""
    (?<![^\r\n])
    (?: %%
      | ==⚠[^\r\n]*+    # the advice to switch to the drawing's view
      | \#\#?[ ](?:Excalidraw[ ]Data|Text[ ]Elements|Element[ ]Links|Embedded[ ][Ff]iles|Drawing)
    )
    (?![^\r\n])""",
    re.VERBOSE,
)
"""A whole line that the plugin writes into every note."""


def is_drawing(path: str, frontmatter: Frontmatter) -> bool:
    return path.lower().endswith(".excalidraw.md") or "excalidraw-plugin" in frontmatter.properties


def machine_data(text: str, code: list[Span]) -> list[Span]:
    """Returns the spans of the drawing and the boilerplate.

    The drawing is the last JSON block: others are the user's.
    """
    drawing = [span for span in code if _DRAWING.match(text, span[0])][-1:]
    return sorted([*drawing, *(line.span() for line in _BOILERPLATE.finditer(text))])


def users_comments(text: str, comments: list[Span]) -> list[Span]:
    """Returns the comments without the plugin's own, which holds the drawing and, with one setting, its text too."""
    return [span for span in comments if not _DRAWING.search(text, *span)]
