"""Ranking by words, with no model."""

import random

import pytest
from clients import call, connect, fill, found

from pkb.index.text.analysis import Analyser, identifiers_of, words_of
from pkb.index.text.languages import stem

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("typed", ["insorance", "insuance", "insurrance", "inusrance", "unsurance"])
async def test_a_slip_of_one_letter_still_finds_the_note(vault, typed):
    async with connect(fill(vault, {"A.md": "Renew the insurance.", "B.md": "Renew the passport."})) as client:
        assert await found(client, typed) == ["A.md"]
        assert (await found(client, f"renew {typed}"))[0] == "A.md"
        assert "read as 'insurance'" in (await call(client, "search", query=typed))["notice"]
        assert await found(client, f'"{typed}"') == []


async def test_words_that_exist_short_words_and_numbers_are_not_mended(vault):
    notes = {"A.md": "A horse by the lake, 12345.", "B.md": "A house.", "C.md": "Another house."}
    async with connect(fill(vault, notes)) as client:
        assert await found(client, "horse") == ["A.md"]
        assert await found(client, "cake") == await found(client, "12346") == []


async def test_words_close_together_beat_words_far_apart(vault):
    filler = "and so on " * 20
    notes = {"A.md": f"garden {filler} gate", "B.md": f"garden gate {filler}", "C.md": f"gate {filler} garden"}
    async with connect(fill(vault, notes)) as client:
        assert (await found(client, "garden gate"))[0] == "B.md"


async def test_a_title_leads_whatever_its_question_mark(vault):
    notes = {"A.md": "# Why the roof leaks?\n" + "Other matters. " * 50, "Roof leaks.md": "The roof leaks. Roof leaks!"}
    async with connect(fill(vault, notes)) as client:
        assert (await found(client, "why the roof leaks"))[0] == "A.md"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Die Wartung der Heizung ist im Mai.", "Heizungswartung"),
        ("Pożyczyłem książkę od siostry.", "książki"),
        ("मैंने किताबें खरीदीं।", "किताबों"),
        ("Wir haben eine Reiseversicherung, und die ist nicht teuer, aber sie gilt.", "Reise"),
    ],
)
async def test_other_forms_and_compounds_are_found(vault, text, query):
    async with connect(fill(vault, {"A.md": text, "B.md": "Sonst ist hier nichts, und das bleibt auch so."})) as client:
        assert await found(client, query) == ["A.md"]


async def test_related_needs_no_vectors(vault, era):
    notes = {
        "Lentil soup.md": "Simmer the lentils with cumin and onions.",
        "Dal.md": "The lentils want cumin, onions and ghee.",
        "Tax.md": "The return is due, and with it the payment.",
    }
    async with connect(fill(vault, notes), era) as client:
        await found(client, "")
        assert await found(client, 'related:"Lentil soup"') == ["Dal.md"]


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_joined_name_gives_the_terms_of_its_words_and_itself(language):
    pieces = [*"..--__a7é+#@&", "running", "Katzen", "v2", "x" * 40]
    rng, analyser = random.Random(1), Analyser([language])
    for _ in range(5000):
        name = "".join(rng.choices(pieces, k=rng.randrange(7)))
        words = words_of(name)
        inflected = [word for word in words if stem(word, language) != word]
        analysed = analyser.analyse(name, language)
        assert analysed.stems.split() == [stem(word, language) for word in words], name
        assert sorted(analysed.exact.split()) == sorted(inflected + identifiers_of(name)), name
