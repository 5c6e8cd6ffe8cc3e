"""The functions of Bases. Each is a Python function, whose annotations say which values it takes.

Read `signatures.py` first. To add a function, list it in the `GLOBALS` or `METHODS` of the module for its type. Even a
function such as `_lower` is written out, because `str.lower` has no annotations.
"""

from pkb.bases.functions import dates, files, general, lists, numbers, strings
from pkb.bases.functions.signatures import by_name

GLOBALS = by_name(general.GLOBALS, strings.GLOBALS, numbers.GLOBALS, dates.GLOBALS, files.GLOBALS)
METHODS = by_name(general.METHODS, strings.METHODS, numbers.METHODS, dates.METHODS, files.METHODS, lists.METHODS)
