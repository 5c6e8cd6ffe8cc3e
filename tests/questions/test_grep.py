"""`grep`: every matching line, and no other."""

import re
import sys
from itertools import cycle, repeat
from operator import add
from random import Random

import pytest
from clients import call, connect, fill, found, refusal
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import make_docx

from pkb import KnowledgeBase
from pkb.index.catalog.signatures import signature_of

pytestmark = pytest.mark.anyio

WORDS = ["abc", "ABC", "cab", "İi", "ıI", "ſk", "SK", "Straße", "σοφός", "ΣΟΦΌΣ", "12", "٣", "²", "é", "東京都", "a_b"]
WORDS += ["-", ".", " ", "  ", "\t", "\x1c", "\xa0", "[", "\\", "😀"]
ATOMS = st.one_of(
    st.sampled_from(WORDS).map(re.escape),
    st.sampled_from([".", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", "[a-c]", "[^a]", r"[^\W\d]", "[H-K]", r"[^\sb]"]),
    st.sampled_from(["^", "$", r"\b", r"\B", r"\A", r"\Z", r"(\w)\1"]),
)
SHAPES = ["{}{}", "{}{}", "(?:{}|{})", "(?:{})?{}", "(?:{})+{}", "{}(?:{})*?", "(?:{}){{2}}{}", "(?:{}){{1,12}}{}"]
SHAPES += ["{}(?={})", "{}(?!{})", "(?i:{}){}", "(?-i:{}){}", "(?a:{}){}", "(?>{}){}", "(?s:{}){}"]
PATTERNS = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner), max_leaves=5)


def all_matches(kb, *arguments, **named):
    matches, cursor = [], None
    while True:
        page = kb.grep(*arguments, cursor=cursor, **named)
        matches += [(match.id, match.line, match.text) for match in page.matches]
        if not (cursor := page.next_cursor):
            return matches


def test_it_agrees_with_re(vault):
    random = Random(16)
    notes = {
        f"{number:03}.md": [
            "".join(random.choices(WORDS, k=random.randrange(7))) for _ in range(1 + number % 9 * number % 7 * 4)
        ]
        for number in range(120)  # So many are read by a worker, which gives them signatures.
    }
    ends = cycle(["\n", "\r\n", "\r"])
    fill(vault, {name: "".join(map(add, lines, repeat(next(ends)))) for name, lines in notes.items()})

    @settings(max_examples=300, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.one_of(PATTERNS, st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)), st.booleans())
    def agrees(drawn, ignore_case):
        is_regex, pattern = isinstance(drawn, str), "".join(drawn)
        search = re.compile(pattern if is_regex else re.escape(pattern), re.I if ignore_case else 0).search
        expected = [(id, n, line) for id, lines in notes.items() for n, line in enumerate(lines, 1) if search(line)]
        assert all_matches(kb, pattern, is_regex, ignore_case, page_chars=6000) == expected

    with KnowledgeBase.open(vault, watch=False) as kb:
        agrees()


def test_letters_that_re_takes_for_the_same_have_one_signature():
    cased = "".join(char for char in map(chr, range(sys.maxunicode + 1)) if char.lower() != char.upper())
    for char in cased:
        assert len({signature_of(other * 3) for other in re.findall(char, cased, re.I)}) == 1, char


async def test_documents_long_lines_and_what_could_not_be_read(vault, era):
    long = f"{'a' * 5000} INV-204 {'z' * 5000}"
    fill(vault, {"a.docx": make_docx("Dear Ada", "Pay INV-204"), "b.md": f"\n{long}\n", "c.pdf": "%PDF-1.4 cut"})
    async with connect(vault, era) as client:
        await found(client, "")
        result = await call(client, "grep", pattern="INV-204")
        document, note = result["matches"]
        text = (await call(client, "fetch", id="a.docx"))["text"]
        assert text.split("\n")[document["line"] - 1] == document["text"] == "Pay INV-204"
        assert note["line"] == 2 and re.fullmatch("…a+ INV-204 z+…", note["text"]) and len(note["text"]) < 1010
        assert "may hold further lines: 1" in result["notice"]
        assert await call(client, "grep", pattern="inv-204", within="kind:note") == {"matches": []}
        await call(client, "edit", id="b.md", action="prepend", text="inv-204")
        assert (await call(client, "grep", pattern="inv-204"))["matches"][0]["line"] == 1


async def test_no_pattern_hangs_the_server(vault, home):
    (home / "config.toml").write_text("[limits]\nquestion_seconds = 1")
    async with connect(fill(vault, {"a.md": "a" * 60 + "!"})) as client:
        await found(client, "")
        assert await call(client, "grep", pattern="(a+)+$", regex=True) == {"matches": []}
        assert "time limit" in await refusal(client, "grep", pattern="(a+)+(?=b)", regex=True)
        for pattern in ("(", "[[:digit:]]", "a{99999999999}", "(" * 1500 + ")" * 1500):
            assert "no valid regular expression" in await refusal(client, "grep", pattern=pattern, regex=True)
        assert "line break" in await refusal(client, "grep", pattern="a\nb")
        assert "must have 1 to" in await refusal(client, "grep", pattern="")
        assert "cursor" in await refusal(client, "grep", pattern="a", cursor="1-0.2-0")
        assert len((await call(client, "grep", pattern="a!"))["matches"]) == 1


def test_a_search_that_is_slow_goes_on_from_page_to_page(vault, monkeypatch):
    monkeypatch.setattr("pkb.reading.sql_and_grep._SHARE_OF_TIME_LIMIT", 0)
    with KnowledgeBase.open(fill(vault, {"a.md": "x", "b.md": "y", "c.md": "x\nx"}), watch=False) as kb:
        assert "ran out" in kb.grep("x").notice
        assert all_matches(kb, "x") == [("a.md", 1, "x"), ("c.md", 1, "x"), ("c.md", 2, "x")]


def test_a_string_is_found_through_the_escapes_of_a_conversion(vault):
    fill(vault, {"a.docx": make_docx("Open \\\\server\\share now"), "b.csv": "a,b\nx|y,2\n", "c.md": "x\\|y"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert all_matches(kb, "\\\\server\\share") == [("a.docx", 1, "Open \\\\server\\share now")]
        assert [id for id, *_ in all_matches(kb, "x|y")] == ["b.csv"]


def test_a_string_is_found_with_composed_and_decomposed_accents(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "caf\xe9\ncafe\u0301\ncafe"}), watch=False) as kb:
        for string in ("caf\xe9", "cafe\u0301"):
            assert [match.line for match in kb.grep(string).matches] == [1, 2]
        assert [match.line for match in kb.grep("cafe").matches] == [2, 3]
        assert [match.line for match in kb.grep("caf\xe9", regex=True).matches] == [1]


def test_a_change_between_pages_is_told(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "x\n" * 1000}), watch=False) as kb:
        cursor = kb.grep("x").next_cursor
        assert not kb.grep("x", cursor=cursor).notice
        kb.edit("a.md", "prepend", "x")
        assert "have changed" in kb.grep("x", cursor=cursor).notice
