"""Another program keeps the text index from being written, as a virus scanner may. The handle is a real one."""

import pytest
from clients import fill

from pkb import KnowledgeBase
from pkb.errors import Unavailable
from pkb.index.text import damage

pytestmark = pytest.mark.wine


def test_a_search_answers_while_the_text_index_is_held_and_the_remedy_is_named(vault, home, enter, monkeypatch):
    monkeypatch.setattr(damage, "_PAUSES", ())
    KnowledgeBase.open(fill(vault, {"a.md": "grape"}), watch=False).close()
    fill(vault, {"b.md": "grape"})
    [managed] = home.glob("index/*/text-*/.managed.json")

    with managed.open("rb"):
        kb = enter(KnowledgeBase.open(vault, watch=False))
        found = kb.search("grape")
        with pytest.raises(Unavailable, match="virus scanner") as refusal:
            kb.sync()
    assert sorted(hit.id for hit in found.results) == ["a.md", "b.md"]
    assert f"exclude the folder {home / 'index'} " in str(refusal.value)
    assert f"exclude the folder {home / 'index'} " in found.notice

    kb.sync()
    found = kb.search("grape")
    assert (len(found.results), found.notice, found.indexing) == (2, None, None)
