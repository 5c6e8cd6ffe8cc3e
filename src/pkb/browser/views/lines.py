"""Converts one line of a note to plain text, for lists that show it outside its note."""

import re

from pkb.index.search.snippets.plain import strip_markdown

_COMMENT = re.compile(r"%%.*?%%")


def visible_words(markdown: str) -> str:
    return strip_markdown(_COMMENT.sub("", markdown))
