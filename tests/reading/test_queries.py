"""The query language, and the words that it must find."""

import os
import time

import pytest
from clients import call, connect, fill, found, refusal
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb import InvalidInput, KnowledgeBase

pytestmark = pytest.mark.anyio

LIBRARY = {
    "Home/Boiler.md": "---\ntags: [house/heating]\ndate: 2026-03-02\ncost: 95\nby: '[[Tomas]]'\n"
    "status: In progress\n---\nThe annual boiler service is in April.\n- [ ] Clear the cupboard\n",
    "Home/Roof.md": "---\nTags: house, Urgent\ndate: 2026-03-01\ncost: 8400\ndue: 2026-05-10\nstatus: done\n---\n"
    "The roof leaks. Service the gutters before the annual meeting.\n- [x] Get a quote\n",
    "Homework/Maths.md": "---\ndate: 2025-01-05\n---\nRunning totals and a draft proof. #school `#code`\n",
    "Archive/Home/Old.md": "---\ndate: 2020-01-05\n---\n"
    "Drafts of the lease, see https://example.com/doc#frag foo:bar\n",
}
BOILER, ROOF, MATHS, OLD = LIBRARY


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("when is the boiler service", [BOILER, ROOF]),
        ('"boiler service"', [BOILER]),
        ('"service boiler"', []),
        ('"annual meeting" boiler', [ROOF]),
        ("service -roof", [BOILER]),
        ('service -"annual boiler"', [ROOF]),
        ("-draft", [BOILER, ROOF]),
        ("runni*", [MATHS]),
        ("gutt*", [ROOF]),
        ("service -gutt*", [BOILER]),
        ("tag:house", [BOILER, ROOF]),
        ("tag:#House/Heating", [BOILER]),
        ("tag:urgent", [ROOF]),
        ("tag:school", [MATHS]),
        ("tag:code", []),
        ("tag:frag", []),
        ("tag:hous", []),
        ("tag:house -tag:urgent", [BOILER]),
        ("path:home", [BOILER, ROOF]),
        ("path:Archive/Home/", [OLD]),
        ("path:work", [MATHS]),
        ("kind:note", [BOILER, ROOF, MATHS, OLD]),
        ("kind:message", []),
        ("source:vault roof", [ROOF]),
        ("task:todo", [BOILER]),
        ("task:done", [ROOF]),
        ("after:2026-03-02", [BOILER]),
        ("before:2026-03-02 after:2025", [ROOF, MATHS]),
        ("[cost]", [BOILER, ROOF]),
        ("-[cost]", [MATHS, OLD]),
        ("[cost:95]", [BOILER]),
        ("[cost:>100]", [ROOF]),
        ("[cost:<100]", [BOILER]),
        ("[due:<2026-06-01]", [ROOF]),
        ("[Status:in progress]", [BOILER]),
        ("[by:Tomas]", [BOILER]),
        ("[by:[[Tomas]]]", [BOILER]),
        ("", [BOILER, ROOF, MATHS, OLD]),
        ('"lease', [OLD]),
        ("foo:bar", [OLD]),
        ("https://example.com/doc#frag", [OLD]),
        ("[[Tomas]]", [BOILER]),
        ("zebra", []),
        ("?!", []),
    ],
)
async def test_a_query_gives_exactly_these(vault, query, expected):
    async with connect(fill(vault, LIBRARY)) as client:
        assert await found(client, query) == expected


@pytest.mark.parametrize("query", ["kind:recipe", "task:maybe", "after:soon", "before:2026-02-30", "source:elsewhere"])
async def test_a_wrong_filter_value_is_named(vault, era, query):
    async with connect(vault, era) as client:
        assert query in await refusal(client, "search", query=f"boiler {query}")


@pytest.mark.parametrize(
    ("token", "neighbour"),
    [
        ("INV-204", "INV-205 has 204 lines. INV INV 204 204"),
        ("max_size", "max size, the max size"),
        ("v1.2.3", "v1.3.2 v1.3.2"),
        ("C++", "C C C and C#"),
        ("C#", "C C C and C++"),
        ("alice@example.com", "alice alice@example.org bob@example.com"),
        ("cook's", "cook cooks cooking"),
    ],
)
async def test_the_exact_token_ranks_first(vault, token, neighbour):
    filler = "Several other words make this the longer note of the two. " * 3
    fill(vault, {"exact.md": f"{filler} See ({token}).", "near.md": neighbour, "other.md": "unrelated"})
    async with connect(vault) as client:
        assert (await found(client, token))[0] == "exact.md"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("明天去图书馆", "图书"),
        ("明天去图书馆", "馆"),
        ("明天去图书馆", '"图书馆"'),
        ("東京でラーメンを食べた", "ラーメン"),
        ("서울에서 회의가 있다", "서울"),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด"),
        ("यह मेरी किताब है", "किताब"),
        ("Café Zürich", "cafe zurich"),
        ("Cafe\u0301 Zu\u0308rich", "Zürich"),
        ("Die Straße", "STRASSE"),
        ("Мы читали книги", "книга"),
        ("ذهبت إلى المَكْتَبَةِ", "مكتبة"),
        ("Η οδός είναι στενή", "ΟΔΟΣ"),
        ("İstanbul", "istanbul"),
        ("the ﬁnal ＡＢＣ", "final"),
        ("watered the 🌵 today", "🌵"),
        ("to be or not to be", "to be or not to be"),
    ],
)
async def test_words_are_found_in_any_script(vault, text, query):
    padding = "Nothing much. " * 40
    async with connect(fill(vault, {"a.md": f"{padding}\n\n{text}", "b.md": "कुछ और 别的"})) as client:
        assert await found(client, query) == ["a.md"]
        [hit] = (await call(client, "search", query=query))["results"]
    assert hit["line"] == 3
    assert text in hit["snippet"]


async def test_a_hit_points_at_its_best_passage(vault, era):
    note = "# Flat\n\nThe boiler is old.\n\n## Kitchen\n\n### Notes\n\n" + "Filler text here.\n" * 30
    note += "\n## Heating\n\n### Notes\n\nThe boiler service costs 95.\n"
    async with connect(fill(vault, {"Flat.md": note}), era) as client:
        [hit] = (await call(client, "search", query="boiler service cost"))["results"]
        section = await call(client, "fetch", id=hit["id"], section=hit["section"])
    assert (hit["section"], hit["snippet"]) == ("Heating#Notes", "The boiler service costs 95.")
    assert note.splitlines()[hit["line"] - 1] == "The boiler service costs 95."
    assert section["text"] == "### Notes\n\nThe boiler service costs 95.\n"


async def test_filters_apply_before_the_limit_and_pages_cover_everything_once(vault):
    fill(vault, {f"many/{n}.md": "apple " * (n % 7 + 2) for n in range(1000)} | {"few/one.md": "apple and much else"})
    async with connect(vault) as client:
        assert await found(client, "apple path:few") == ["few/one.md"]
        for query in ("apple", ""):
            ids, cursor = [], None
            while True:
                page = await call(client, "search", query=query, limit=90, cursor=cursor)
                ids += [hit["id"] for hit in page["results"]]
                if not (cursor := page.get("next_cursor")):
                    break
            assert len(ids) == len(set(ids)) == 1001
        assert "cursor" in await refusal(client, "search", query="pear", cursor="10-00000000")


async def test_dates_come_from_a_property_then_the_name_then_the_file(vault):
    fill(vault, {"2021-01-01 a.md": "---\ncreated: 2022-02-02\n---\n", "2023-03-03.md": "x", "c.md": "x"})
    os.utime(vault / "c.md", (0, time.mktime((2024, 4, 4, 23, 59, 0, 0, 0, -1))))
    async with connect(vault) as client:
        hits = (await call(client, "search", query=""))["results"]
        assert await found(client, "after:2024-04-04 before:2024-04-05") == ["c.md"]
    assert [hit["date"][:10] for hit in hits] == ["2024-04-04", "2023-03-03", "2022-02-02"]


async def test_an_overlong_query_is_refused_by_the_name_of_its_limit(vault):
    async with connect(fill(vault, LIBRARY)) as client:
        assert "query_chars" in await refusal(client, "search", query="a" * 4001)
        assert await found(client, " ".join(f"w{n}" for n in range(800))[:3990] + " roof") == [ROOF]


def test_no_query_is_a_syntax_error(vault):
    pieces = [
        *'"[]:*-<>#/\\ \t\n\0',
        "tag:",
        "path:",
        "from:",
        "after:",
        "roof",
        "[cost:",
        "é",
        "图",
        "\ud800",
        "'s",
        "\u0301",
        "___",
        "_@_",
        "++",
        "kınd:",
        "KİND:",
        "ſource:",
    ]
    with KnowledgeBase.open(fill(vault, LIBRARY), watch=False) as kb:

        @settings(derandomize=True, max_examples=600, deadline=None, database=None)
        @given(st.lists(st.sampled_from(pieces), max_size=9).map("".join))
        def check(query):
            try:
                assert {hit.id for hit in kb.search(query).results} <= set(LIBRARY)
            except InvalidInput as error:
                assert any(cause in str(error) for cause in ("not a date", "no value", "nothing to compare"))

        check()


@pytest.mark.parametrize("debris", ["___", "_@_", "_#", "kınd:zz", "KİND:zz", "ſource:zz"])
def test_what_only_resembles_an_identifier_or_a_filter_is_text(vault, debris):
    with KnowledgeBase.open(fill(vault, LIBRARY), watch=False) as kb:
        assert kb.search(debris).results == []
        assert kb.search(f"boiler {debris}").results[0].id == BOILER
