"""The functions of Bases. Each is a Python function, whose annotations say which values it takes."""

from pkb.bases.functions import dates, files, general, lists, numbers, strings
from pkb.bases.functions.signatures import by_name

GLOBALS = by_name(general.GLOBALS, strings.GLOBALS, numbers.GLOBALS, dates.GLOBALS, files.GLOBALS)
METHODS = by_name(general.METHODS, strings.METHODS, numbers.METHODS, dates.METHODS, files.METHODS, lists.METHODS)
