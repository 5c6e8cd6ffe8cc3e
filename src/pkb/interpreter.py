"""Works around a bug in the regular expressions of Python 3.11.0 to 3.11.4, such as Debian 12's.

There, a group with a possessive repeat, `(?:...)*+`, keeps the text that its last attempt had consumed before it
failed (CPython's gh-106052). pkb uses such groups so that no file can make a pattern backtrack without end. With the
bug some of them match too much, and an edit that relies on one can lose text.

The atomic group `(?>(?:...)*)` means the same and works. So on those versions alone, `re`'s compiler is patched to
compile the first form as the second. That takes its private names, but only as they are in 3.11, and it covers every
pattern, where writing each one differently would hold only until someone forgot. Delete this file with 3.11.
"""

import re
from importlib import import_module
from typing import Any


def patch_possessive_groups() -> None:
    # The behaviour is tested, and not the version, since a distribution may have fixed an old one.
    has_bug = re.fullmatch(r"(?:ab?c)*+", "aca") is not None
    if not has_bug:
        return
    compiler = import_module("re._compiler")
    original_compile = compiler._compile

    def as_atomic(operation: Any, argument: Any) -> tuple[Any, Any]:
        if operation is compiler.POSSESSIVE_REPEAT:
            _least, _most, repeated = argument
            if not compiler._simple(repeated):  # The repeat of a single character has no bug.
                return compiler.ATOMIC_GROUP, [(compiler.MAX_REPEAT, argument)]
        return operation, argument

    def patched_compile(code: list[int], steps: Any, flags: int) -> None:
        original_compile(code, [as_atomic(*step) for step in steps], flags)

    vars(compiler)["_compile"] = patched_compile
    re.purge()
