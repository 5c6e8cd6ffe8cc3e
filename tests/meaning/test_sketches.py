"""While a backlog lasts, one vector for its opening stands for a long item."""

import shutil
import subprocess

import pytest
from clients import PKB, fill

from pkb import KnowledgeBase

FILLER = "\n\n".join(
    f"On day {day} of the year the rain fell on the stones of the hill, and so it was." for day in range(60)
)
LONG_NOTES = {f"Diary {n}.md": f"The walk number {n} began.\n\n{FILLER}\n\nThe end of walk {n}." for n in range(12)}
LONG_NOTES["Cellar.md"] = f"The boiler is old.\n\n{FILLER}\n\nThe end of the loaf."


def ids(kb, query):
    return [hit.id for hit in kb.search(query).results]


@pytest.fixture
def sketched(endpoint, vault):
    """A `pkb sync` that was killed when it came to the passages. The sketches fill two batches exactly."""
    notes = {f"Letter {n}.md": f"Dear reader number {n}.\n\n{FILLER}\n\nThe end of it." for n in range(51)}
    endpoint.stalls_at = "The end of"
    with subprocess.Popen([*PKB, "sync", "--folder", fill(vault, LONG_NOTES | notes)]) as sync:
        assert endpoint.stalled.wait(120)
        sync.kill()
    endpoint.stalls_at = None
    return vault


def test_every_long_item_is_found_by_its_opening_before_any_has_its_passages(sketched):
    with KnowledgeBase.open(sketched, watch=False) as kb:
        [hit] = kb.search("furnace").results
        assert (hit.id, hit.snippet[:18]) == ("Cellar.md", "The boiler is old.")
        assert ids(kb, "bread") == []
        assert kb.status().vectors.done == 0
        assert "0 of 64 items have vectors, and 64 more have one for their opening" in kb.status().meaning


def test_an_opening_that_is_about_something_else_does_not_outweigh_the_words(sketched):
    with KnowledgeBase.open(sketched, watch=False) as kb:
        assert ids(kb, "end of the loaf")[0] == "Cellar.md"


def test_the_next_sync_goes_on_with_the_passages(sketched, endpoint):
    sketches = set(endpoint.taken())
    with KnowledgeBase.open(sketched, watch=False) as kb:
        kb.sync()
        assert not sketches & set(endpoint.taken())
        assert (ids(kb, "bread"), kb.status().meaning) == (["Cellar.md"], "On, with toy.")


def test_a_rebuilt_index_needs_no_sketches(endpoint, vault, home):
    with KnowledgeBase.open(fill(vault, LONG_NOTES), watch=False) as kb:
        kb.sync()
        kb.delete("Diary 0.md")
        kb.purge("Diary 0.md")  # It drops the vectors that no item uses.
    endpoint.taken()
    shutil.rmtree(home / "index")
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.sync()
        assert (endpoint.taken(), ids(kb, "bread")) == ([], ["Cellar.md"])


def test_a_sketch_has_the_title_once(endpoint, vault):
    fill(vault, LONG_NOTES | {"Report.md": f"# The old boiler\n\nThe old boiler. It leaks.\n\n{FILLER}"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.sync()
    sketch = min((text for text in endpoint.taken() if "leaks" in text), key=len)
    assert sketch.startswith("The old boiler. It leaks. On day 0")
    assert len(sketch) < 300
