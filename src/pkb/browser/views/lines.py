"""One line of a note, outside its note."""

import re

from pkb.index.search.plain import plain

_COMMENT = re.compile(r"%%.*?%%")


def visible_words(markdown: str) -> str:
    return plain(_COMMENT.sub("", markdown))
