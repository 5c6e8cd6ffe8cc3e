"""How words and meaning combine, with a model whose opinions are known."""

import pytest
from clients import fill

from pkb import KnowledgeBase
from pkb.errors import NotFound


@pytest.fixture
def base(endpoint, vault):
    def open_with(notes):
        kb = KnowledgeBase.open(fill(vault, notes), watch=False)
        kb.sync()
        return kb

    return open_with


def ids(kb, query, **arguments):
    return [hit.id for hit in kb.search(query, **arguments).results]


def test_filters_phrases_and_exclusions_bind_meaning_too(base):
    crowd = {f"Crowd/{n}.md": "furnace heating" for n in range(400)}
    with base(
        crowd | {"Flat/A.md": "The old boiler is on a wall in the hall. #todo", "Flat/B.md": "A radiator."}
    ) as kb:
        assert sorted(ids(kb, "warmth path:Flat")) == ["Flat/A.md", "Flat/B.md"]
        assert ids(kb, "warmth tag:todo") == ["Flat/A.md"]
        assert ids(kb, "warmth -heating -hall") == ["Flat/B.md"]
        assert ids(kb, 'warmth "old boiler"') == ["Flat/A.md"]

        paged, cursor = [], None
        for _ in range(5):
            page = kb.search("furnace", limit=30, cursor=cursor)
            paged, cursor = paged + [hit.id for hit in page.results], page.next_cursor
        assert paged == ids(kb, "furnace", limit=150)
        assert len(set(paged)) == 150


def test_a_hit_by_meaning_points_at_its_passage(base):
    note = "---\ntags: [home]\n---\n# Chores\n\n## Kitchen\nKnead the dough.\n\n## Outside\n\nWash the car.\n\n"
    with base({"Chores.md": note}) as kb:
        [hit] = kb.search("automobile").results
        assert (hit.section, hit.line) == ("Outside", 11)
        assert hit.snippet.startswith("Wash the car.")
        assert ids(kb, "astronomy") == []


def test_titles_and_identifiers_beat_meaning(base):
    notes = {
        "Spring check.md": "---\naliases: [Heating]\n---\nCar, tyres, doctor, bread and everything else.",
        "Heating heating.md": "heating furnace boiler radiator heating",
        "Paid.md": "We paid INV-204 last week, along with the car, the doctor and many other things.",
        "Boiler invoice.md": "Boiler invoice INV-205, and INV-240.",
    }
    with base(notes) as kb:
        assert ids(kb, "heating")[0] == "Spring check.md"
        assert ids(kb, "INV-204")[0] == "Paid.md"
        assert ids(kb, "boiler INV-204")[0] == "Paid.md"
        assert ids(kb, "what about the boiler invoice INV-204")[0] == "Paid.md"


def test_related_items_share_meaning_or_words(base):
    notes = {"A.md": "boiler quarterly", "B.md": "furnace #old", "C.md": "car quarterly", "D.md": "bread"}
    with base(notes) as kb:
        assert sorted(ids(kb, "related:A.md")) == ["B.md", "C.md"]
        assert ids(kb, "related:A -tag:old") == ids(kb, "related:A automobile") == ["C.md"]
        assert ids(kb, "-related:A") == ["D.md"]
        with pytest.raises(NotFound, match="Nowhere"):
            kb.search("related:Nowhere")


FOREIGN = {
    "Heizung.md": "Die Heizung wird im Mai gewartet, und der Kessel ist nicht mehr neu.",
    "Дом.md": "Кошка спит дома весь день.",
    "Рынок.md": "Овощи покупаем только по субботам.",
    "Boiler.md": "The boiler is serviced in May.",
}


def test_an_english_model_is_kept_away_from_other_languages(base, endpoint):
    with base(FOREIGN) as kb:
        assert not [text for text in endpoint.taken() if "Kessel" in text or "Овощи" in text]
        assert ids(kb, "где спит кошка") == ["Дом.md"]
        assert ids(kb, "wann wird die Heizung gewartet") == ["Heizung.md"]
        assert endpoint.taken() == []
        assert "3 in other languages" in kb.status().meaning


def test_a_multilingual_model_finds_across_languages(base, endpoint):
    endpoint.learn_other_languages()
    with base(FOREIGN) as kb:
        assert ids(kb, "cat") == ["Дом.md"]
