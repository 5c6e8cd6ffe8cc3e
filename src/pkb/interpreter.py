"""What pkb needs of Python beyond its version number."""

import platform
import re

from pkb.errors import Unavailable


def check_interpreter() -> None:
    """Before 3.11.5, a possessive group kept the text of its last, failed round (CPython's gh-106052).

    The behaviour is tried, since a distribution may mend an old version. Nor can `requires-python` say it, because
    tools take a plain "3.11" for 3.11.0 and would refuse that too.
    """
    if re.fullmatch(r"(?:ab?c)*+", "aca"):
        raise Unavailable(
            f"Python {platform.python_version()} has a fault in its regular expressions, with which an edit could "
            "lose text. Install pkb with Python 3.11.5 or newer: `uv tool install --python 3.13 .` in its folder."
        )
