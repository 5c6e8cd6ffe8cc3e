"""No hit looks better than it is, and no query is silently read as another."""

import pytest
from clients import call, connect, fill, found, pkb
from samples import make_message

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio

NOTES = {
    "Boiler.md": "The boiler was serviced in March. Invoice INV-204.",
    "Question.md": "To be, or not to be.",
    "Roof.md": "The roof leaks. Invoice INV-205.",
}
PARAGRAPH = (
    'The plumber called it a "routine annual check" [1] when he came -as agreed- in March, and said that the boiler '
    "was serviced well enough to last through another winter or two."
)


async def searched(vault, query, era="auto"):
    async with connect(vault, era) as client:
        await found(client, query)
        return await call(client, "search", query=query)


def ids(hits):
    return [hit["id"] for hit in hits["results"]]


async def test_a_phrase_that_nothing_has_is_loosened_and_that_is_said(vault, era):
    hits = await searched(fill(vault, NOTES), 'when was the boiler "last checked"', era)
    assert ids(hits) == ["Boiler.md"]
    assert 'Nothing has "last checked"' in hits["notice"] and "words alone" in hits["notice"]
    assert hits["results"][0]["missing"] == ["last", "checked"]


@pytest.mark.parametrize(
    ("query", "expected", "notice"),
    [
        ('"serviced boiler"', [], 'Nothing has "serviced boiler". Without the quotes'),
        ('"the roof" "last checked" boiler', ["Roof.md"], 'Nothing has "last checked", so'),
        ('"the roof" "was serviced"', [], 'Nothing has "the roof" together with "was serviced".'),
        ('"was serviced" invoice path:Roof.md', ["Roof.md"], "Nothing that meets the filters has"),
    ],
)
async def test_the_notice_names_the_phrase_that_is_to_blame(vault, query, expected, notice):
    hits = await searched(fill(vault, NOTES), query)
    assert ids(hits) == expected and notice in hits["notice"]


@pytest.mark.parametrize("mark", ["[sic]", "[1]", "[...]"])
async def test_brackets_that_are_why_nothing_is_found_are_named(vault, mark):
    hits = await searched(fill(vault, NOTES), f"the boiler {mark} was serviced")
    assert ids(hits) == [] and f"{mark} asks for a property" in hits["notice"]


def test_matches_never_loosens(vault):
    with KnowledgeBase.open(fill(vault, NOTES)) as kb:
        assert kb.matches('boiler "last checked"') == kb.matches(PARAGRAPH) == []


async def test_an_item_with_the_phrase_needs_none_of_the_other_words(vault, era):
    hits = await searched(fill(vault, NOTES), '"to be" hamlet', era)
    assert ids(hits) == ["Question.md"] and hits["results"][0]["missing"] == ["hamlet"]


async def test_a_pasted_paragraph_is_an_ordinary_query(vault, era):
    fill(vault, {**NOTES, "Other.md": "A routine annual check of the car."})
    hits = await searched(vault, PARAGRAPH, era)
    assert set(ids(hits)) == {"Boiler.md", "Other.md"} and "read as text" in hits["notice"]
    assert all(hit["missing"][-1] == "…" and len(hit["missing"]) == 11 for hit in hits["results"])
    assert ids(await searched(vault, f"{PARAGRAPH} -car", era)) == ["Boiler.md"]


@pytest.mark.parametrize(
    ("query", "missing"),
    [
        ("boilers servicing", {"Boiler.md": None}),
        ("When is the Boiler invoice due?", {"Boiler.md": ["due"], "Roof.md": ["Boiler", "due"]}),
        ("invoice INV-204", {"Boiler.md": None, "Roof.md": ["INV-204"]}),
        ("boiler unicorn* servic*", {"Boiler.md": ["unicorn*"]}),
        ("boilr", {"Boiler.md": None}),
        ("锅炉维修", {"Chinese.md": ["维修"]}),
        ("path:Roof.md", {"Roof.md": None}),
    ],
)
async def test_a_hit_names_the_words_that_it_lacks(vault, query, missing):
    hits = await searched(fill(vault, {**NOTES, "Chinese.md": "锅炉在地下室。"}), query)
    assert {hit["id"]: hit.get("missing") for hit in hits["results"]} == missing


async def test_another_word_with_the_same_stem_is_not_the_word_but_an_inflection_is(vault, era):
    others = {
        "wedding": "On Wed, 18 Nov we met.\nWed 25 Nov too.",
        "billing": "Ask Bill about it.",
        "animation": "The animal sleeps.",
        "import": "That is important.",
    }
    inflections = {
        "guarantee": "It is guaranteed.",
        "run": "We were running.",
        "stopping": "- [ ] Stop the pump.",
        "tried": "She tries.",
        "boilers": "See the Boiler Room.",
        "marking": "Ask Mark to mark it.",
    }
    fill(vault, {f"{number}.md": text for number, text in enumerate([*others.values(), *inflections.values()])})
    fill(vault, {"Position.md": "It is positive."})
    async with connect(vault, era) as client:
        for word in [*others, *inflections, "positions"]:
            await found(client, word)
            [hit] = (await call(client, "search", query=word))["results"]
            assert hit.get("missing") == ([word] if word in others else None), word


async def test_one_answer_is_not_padded_and_the_strangers_are_on_the_next_page(vault, era):
    strangers = {f"Day {n}.md": f"The code of conduct, part {n}." for n in range(12)}
    fill(vault, {**strangers, "Shed.md": "The padlock of the shed has the code 4711."})
    query = "What is the code of the shed padlock?"
    async with connect(vault, era) as client:
        assert len(await found(client, "code")) == 10
        first = await call(client, "search", query=query)
        second = await call(client, "search", query=query, cursor=first["next_cursor"])
    assert [hit.get("missing") for hit in first["results"]] == [None, ["shed", "padlock"], ["shed", "padlock"]]
    assert sorted(ids(first) + ids(second)) == sorted([*strangers, "Shed.md"]) and "next_cursor" not in second


def message(number, sender, text="See you."):
    date = f"{number + 1} Mar 2026 10:00:00 +0000"
    return make_message(text, sender=sender, subject=f"Lunch {number}", message_id=f"<{number}@x>", date=date)


@pytest.mark.parametrize("name", ["Carl Worth", "carl worth", "Worth, Carl", "Who is Carl Worth?"])
async def test_a_name_finds_that_persons_note_and_then_their_latest_mail(vault, era, name):
    pages = {f"Pages/Net worth {n}.md": "What is it worth? Carl asked what it is worth." for n in range(15)}
    mail = {f"Mail/{n}.eml": message(n, "Carl Worth <cw@example.org>") for n in range(3)}
    other = {"Mail/9.eml": message(9, "Ann Lee <ann@example.org>", "Carl Worth said that Carl Worth would come.")}
    fill(vault, {**pages, **mail, **other, "People/Carl Worth.md": "Likes tea."})
    titles = [hit["title"] for hit in (await searched(vault, name, era))["results"]]
    assert titles[:4] == ["Carl Worth", "Lunch 2", "Lunch 1", "Lunch 0"]


async def test_a_name_beside_a_subject_prefers_what_that_person_wrote(vault):
    mail = {f"{n}.eml": message(n, "Bob <bob@example.org>", "Ann Lee wrote:\n> The budget is set.") for n in range(3)}
    fill(
        vault,
        {**mail, "9.eml": message(9, "Ann Lee <al@example.org>", "The budget is set for all of the coming year.")},
    )
    assert (await searched(vault, "Ann Lee budget"))["results"][0]["title"] == "Lunch 9"


async def test_a_common_word_is_not_taken_for_a_name(vault):
    bills = {f"Gas bill {n}.md": "The bill is paid." for n in range(10)}
    fill(vault, {**bills, "a.eml": message(0, "Bill Gray <gray@example.org>")})
    assert [hit["kind"] for hit in (await searched(vault, "bill"))["results"][:5]] == ["note"] * 5


def test_the_command_line_shows_further_passages_and_what_is_missing(vault):
    fill(vault, {"Parts.md": "| Name | Price |\n|---|---|\n| Gasket | 4 |\n\n## Later\n\nThe gasket broke."})
    lines = pkb("search", "gasket price list", "--folder", vault).stdout.splitlines()
    assert lines[1:] == ["    Name | Price", "    Gasket | 4", "    line 7: The gasket broke.", "    Missing: list"]


async def test_the_name_of_a_property_is_not_missing_and_alone_leads_to_its_filter(vault):
    properties = "phone: 123\ndue_date: soon\nanimal: cat\nhome:\n  street: High\n"
    fill(vault, {"a.md": f"---\n{properties}---\nZebedee", "b.md": "Zebedee"})
    async with connect(vault) as client:
        await found(client, "Zebedee")
        for word in ("phone", "Phones", "pho*", "due_date", "due", "street", "animation"):
            hits = await call(client, "search", query=f"Zebedee {word}")
            missing = {hit["id"]: hit.get("missing") for hit in hits["results"]}
            assert missing == {"a.md": [word] if word == "animation" else None, "b.md": [word]}
            assert "notice" not in hits
        assert "[phone]" in (await call(client, "search", query="phone"))["notice"]
        assert await found(client, "[phone]") == ["a.md"]
