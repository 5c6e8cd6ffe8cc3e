"""Mends a fault of Python 3.11.0 to 3.11.4, with which an edit could lose text. Debian 12 has such a Python."""

import re
from importlib import import_module
from typing import Any


def mend_possessive_groups() -> None:
    """They kept the text of their last, failed round (CPython's gh-106052). An atomic group means the same.

    The behaviour is tried, since a distribution may mend an old version. The private names are those of 3.11.
    """
    if not re.fullmatch(r"(?:ab?c)*+", "aca"):
        return
    compiler = import_module("re._compiler")
    compile_steps = compiler._compile

    def as_atomic(operation: Any, argument: Any) -> tuple[Any, Any]:
        if operation is compiler.POSSESSIVE_REPEAT and not compiler._simple(argument[2]):
            return compiler.ATOMIC_GROUP, [(compiler.MAX_REPEAT, argument)]
        return operation, argument

    def compile_mended(code: list[int], steps: Any, flags: int) -> None:
        compile_steps(code, [as_atomic(*step) for step in steps], flags)

    vars(compiler)["_compile"] = compile_mended
    re.purge()
