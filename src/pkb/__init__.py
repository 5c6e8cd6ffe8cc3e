"""A person's notes, documents and mail: one search, and edits that can be undone.

with pkb.KnowledgeBase.open("~/Notes") as kb:
    for hit in kb.search("boiler service").results:
        print(hit.id, hit.snippet)

Read `knowledge_base.py` first: it declares every operation.
"""

from typing import TYPE_CHECKING, Any

from pkb.errors import ConfigError, Conflict, Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.interpreter import patch_possessive_groups

if TYPE_CHECKING:
    from pkb.knowledge_base import KnowledgeBase

__version__ = "0.2.0"
__all__ = [
    "ConfigError",
    "Conflict",
    "Forbidden",
    "InvalidInput",
    "KnowledgeBase",
    "NotFound",
    "PkbError",
    "Unavailable",
]

patch_possessive_groups()  # Before any module compiles a pattern, in workers too.


def __getattr__(name: str) -> Any:
    # Every worker process imports this package, and none of them needs the facade.
    if name == "KnowledgeBase":
        from pkb.knowledge_base import KnowledgeBase

        return KnowledgeBase
    raise AttributeError(f"module 'pkb' has no attribute {name!r}")
