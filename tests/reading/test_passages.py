"""The answer in the first call: which passages a hit shows, and how much of them."""

import json
import random
import re

import pytest
from clients import call, connect, fill, found, pkb
from samples import make_message, make_pdf

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio

WORDS = "garden window river stone market letter evening harbour meadow orchard bridge lantern cellar ladder".split()  # noqa: SIM905
ANSWER = "To link to a heading in another note, add a hash after its name."


def sentences(count, seed=0):
    chance = random.Random(seed)
    return " ".join(f"The {' '.join(chance.choices(WORDS, k=9))} stays." for _ in range(count))


def paragraphs(count, seed=0):
    return "\n\n".join(sentences(8, f"{seed} {number}") for number in range(count))


async def hits_for(vault, query, era="auto", **arguments):
    async with connect(vault, era) as client:
        await found(client, query)
        return (await call(client, "search", query=query, **arguments))["results"]


def size_of(hits):
    return len(json.dumps(hits, ensure_ascii=False, separators=(",", ":")).encode())


async def test_a_long_note_is_not_buried_under_short_ones_with_a_word_or_two(vault, era):
    words = ("link", "heading", "another", "note")
    short = {f"Another {n}.md": f"A {words[n % 4]} and a {words[n // 4 % 4]}. {sentences(1, n)}" for n in range(150)}
    others = {f"{n}.md": sentences(2, n) for n in range(600)}
    long = f"{paragraphs(60)}\n\n## Anchors\n\n{ANSWER}\n\n{paragraphs(60, 1)}"
    fill(vault, {**short, **others, "Manual.md": long})
    first = (await hits_for(vault, "How do I link to a heading in another note?", era))[0]
    assert (first["id"], first["section"], first["line"]) == ("Manual.md", "Anchors", 123)
    assert first["snippet"].startswith(ANSWER)


def test_what_a_long_note_no_longer_says_does_not_rank_it(vault):
    fill(vault, {"Long.md": f"{paragraphs(20)}\n\nThe zebra quagga.\n\n{paragraphs(20, 1)}", "Short.md": "A zebra."})
    with KnowledgeBase.open(vault) as kb:
        assert [hit.id for hit in kb.search("zebra quagga").results] == ["Long.md", "Short.md"]
        kb.edit("Long.md", "replace", "Nothing.", find="The zebra quagga.")
        assert [hit.id for hit in kb.search("zebra quagga").results] == ["Short.md"]
        kb.sync()
        assert [hit.id for hit in kb.search("zebra quagga").results] == ["Short.md"]


def test_damaged_windows_are_built_again(vault, home):
    fill(vault, {"Long.md": f"{paragraphs(20)}\n\nThe zebra."})
    pkb("sync", "--folder", vault)
    [terms] = home.glob("index/*/text-*/windows/*.term")
    terms.write_bytes(b"damage")
    pkb("sync", "--folder", vault)
    assert "The zebra." in pkb("search", "zebra", "--folder", vault).stdout


async def test_the_first_hits_show_whole_sentences_and_the_later_ones_are_short(vault, era):
    fill(vault, {f"{n}.md": f"{sentences(15, n)} The boiler is blue. {sentences(15, -n)}" for n in range(10)})
    snippets = [hit["snippet"] for hit in await hits_for(vault, "boiler", era)]
    assert len(snippets) == 10 and all("The boiler is blue." in one for one in snippets)
    assert all(650 < len(one) <= 800 and one.startswith("The ") and one.endswith(".") for one in snippets[:3])
    assert all(len(one) <= 240 for one in snippets[3:])


async def test_a_row_comes_with_the_header_of_its_table(vault):
    rows = [f"| Part {n} | {n} | shelf |" for n in range(200)]
    rows[120] = "| **Gasket** | 4.20 | cellar |"
    fill(vault, {"Parts.md": "\n".join(["Stock", "", "| Name | Price | Place |", "|---|--:|---|", *rows])})
    [hit] = await hits_for(vault, "gasket")
    assert hit["snippet"].splitlines()[:2] == ["Name | Price | Place", "Gasket | 4.20 | cellar"]
    assert hit["line"] == 125


async def test_a_column_and_a_row_find_that_row(vault):
    rows = [f"| Part {n} | {n} |" for n in range(80)]
    fill(vault, {"Parts.md": "\n".join(["| Name | Price |", "|---|---|", *rows, "| Gasket | 77 |"])})
    [hit] = await hits_for(vault, "price of the gasket")
    assert hit["snippet"] == "Name | Price\nGasket | 77"


async def test_a_table_in_html_is_cut_between_its_rows(vault):
    rows = "".join(f"<tr><td>Part{n}</td><td>{n}</td></tr>" for n in range(300))
    [hit] = await hits_for(fill(vault, {"Parts.md": f"<table>{rows}</table>"}), "Part150")
    assert "Part150 | 150 |" in hit["snippet"] and re.fullmatch(r"(Part(\d+) \| \2 \| ?)+", hit["snippet"])


async def test_what_a_message_quotes_is_not_put_into_the_senders_mouth(vault):
    text = "> I accept the penalty clause.\nThat is not acceptable.\n> We sign on Friday.\nNo."
    [hit] = await hits_for(fill(vault, {"a.eml": make_message(text)}), "penalty clause")
    assert hit["snippet"] == text
    [hit] = await hits_for(fill(vault, {"b.eml": make_message(f"> {'and so on ' * 90}the boiler")}), "boiler")
    assert hit["snippet"].startswith("> …") and hit["snippet"].endswith("the boiler")


@pytest.mark.parametrize(
    ("body", "snippet"),
    [
        ({"text": "Prices:\n>100 units: 5% off\n>= 200 units"}, "Prices: >100 units: 5% off >= 200 units"),
        ({"text": "Prices:\n> 100 units\n> $200"}, "Prices: > 100 units > $200"),
        ({"text": "> Prices:\n> >100 units\n> > 200\n>300"}, "> Prices:\n> >100 units\n> > 200\n>300"),
        ({"text": "> Prices are low. > 5 cost less.\n>> Old"}, "> Prices are low.\n> > 5 cost less.\n> Old"),
        ({"html": "Prices:<br>&gt;100 units<br>&gt; 200"}, "Prices: >100 units > 200"),
        ({"html": "Prices:<blockquote>100 units</blockquote>"}, "Prices:\n> 100 units"),
    ],
)
async def test_a_snippet_keeps_each_sign_that_may_be_the_writers_own(vault, body, snippet):
    [hit] = await hits_for(fill(vault, {"a.eml": make_message(**body)}), "prices")
    assert hit["snippet"] == snippet


@pytest.mark.parametrize(("top", "section"), [("", None), ("# Diary\n\n", "Diary")])
def test_fetch_takes_the_section_of_a_hit_also_where_headings_repeat(vault, top, section):
    with KnowledgeBase.open(fill(vault, {"a.md": f"{top}## Notes\n\nOne.\n\n## Notes\n\nThe boiler."})) as kb:
        [hit] = kb.search("boiler").results
        assert hit.section == section and "boiler" in kb.fetch(hit.id, hit.section).text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_passages_are_the_same_with_any_line_end(vault, line_end):
    wrapped = ["The fitter who came in May said that the pressure valve is", "worn and must be replaced."]
    tables = ["| Part | Price |", "|---|---|", "| Pump | 300 |", "## Visits", "| Who | When |", "|---|---|"]
    lines = [*wrapped, "", "| A | B |", "|---|---|", "| 1 | 2 |", "", *tables, "| Ada | May |", "| Bob | June |"]
    with KnowledgeBase.open(fill(vault, {"a.md": line_end.join(lines).encode()})) as kb:
        hits = [kb.search(word).results[0] for word in ("worn", "pump", "bob")]
    assert hits[0].snippet.startswith(" ".join(wrapped))
    assert [(hit.snippet, hit.line) for hit in hits[1:]] == [
        ("Part | Price\nPump | 300", 10),
        ("Who | When\nBob | June", 15),
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("The **boiler** is *very* ==old==.", "The boiler is very old."),
        ("See [the boiler](https://example.org/a_(b)) and [[House/Plan|the plan]].", "See the boiler and the plan."),
        ("> [!warning] The boiler\n> leaks.[^1] ^b1", "The boiler leaks."),
        ("The boiler<br>costs &pound;5 <span class='a'>net</span>. <!-- hidden -->", "The boiler costs £5 net."),
        ("Run:\n```sh\n# boiler --off\nls **/*.py\n```\n*Done.*", "Run:\n# boiler --off\nls **/*.py\nDone."),
        ("- ```\n  def __boiler__(**k):\n      a[i](b)\n  ```", "def __boiler__(**k):\n      a[i](b)"),
        ("The boiler holds if a<b and c>d, to 10<sup>3</sup>.", "The boiler holds if a<b and c>d, to 10^3."),
        ("The boiler is <del>approved</del> rejected.", "The boiler is ~~approved~~ rejected."),
        ("Intro.\n\n<!-- ask about the boiler -->", "<!-- ask about the boiler -->"),
        ("<style>a{}</style>The [boiler][1] ![[tank.png|300]] ^b1\nleaks [2][3].", "The boiler tank.png leaks [2][3]."),
        ("Name | Price\n--- | ---\nPump | 3\nBoiler | 9\nThe end.", "Name | Price\nBoiler | 9"),
        ("![A boiler](boiler.png) %%private%%", "A boiler"),
        ("The boiler takes 2*3*4 litres, `a*b*c`, or x_1_y.", "The boiler takes 2*3*4 litres, a*b*c, or x_1_y."),
        ("The boiler is ~~new~~ old.", "The boiler is ~~new~~ old."),
    ],
)
def test_a_snippet_has_the_words_without_their_markup(vault, text, shown):
    with KnowledgeBase.open(fill(vault, {"a.md": text})) as kb:
        assert kb.search("boiler").results[0].snippet == shown


async def test_a_long_item_gives_more_passages_and_at_least_five_when_it_is_the_only_one(vault, era):
    days = [f"## Day {n}\n\n{paragraphs(3, n)}\n\nThe boiler failed on day {n}." for n in range(9)]
    fill(vault, {"Log.md": "\n\n".join(days), "Short.md": "The boiler failed.\n\nThe boiler failed again."})
    hits = {hit["id"]: hit for hit in await hits_for(vault, "boiler failed", era)}
    assert len(hits["Log.md"]["more"]) == 2 and "more" not in hits["Short.md"]

    [hit] = await hits_for(vault, "boiler failed path:Log.md", era)
    passages = [hit, *hit["more"]]
    assert len({one["section"] for one in passages}) == len(passages) >= 5
    assert all(f"failed on {one['section'].lower()}." in one["snippet"] for one in passages)


async def test_the_further_passages_of_a_pdf_name_their_pages(vault):
    fill(vault, {"Manual.pdf": make_pdf("The boiler is on.", "Nothing here.", "The boiler is off.")})
    [hit] = await hits_for(vault, "boiler")
    assert {one["page"]: one["snippet"] for one in [hit, *hit["more"]]} == {
        1: "The boiler is on.",
        3: "The boiler is off.",
    }


@pytest.mark.parametrize(
    "sentence",
    ["The boiler is in the cellar. ", '"boiler": "a", "b". ', "Котёл boiler стоит в подвале. ", "boiler 在地下室。"],
)
async def test_ten_hits_stay_under_eight_kilobytes(vault, sentence):
    text = "\n\n".join(f"## Part {n} of the handbook\n\n{sentence * 60}" for n in range(8))
    fill(vault, {f"House/Heating/Handbooks/Handbook number {n}.md": text for n in range(12)})
    hits = await hits_for(vault, "boiler handbook valve part")
    assert len(hits) == 10 and size_of(hits) < 7900
    assert size_of(await hits_for(vault, 'boiler path:"House/Heating/Handbooks/Handbook number 3.md"')) < 7900


def test_in_any_jumble_of_markup_each_passage_has_the_word_and_no_two_overlap(vault):
    pieces = ["\n", "\n\n", "\r\n", "# ", "- ", "> ", "| ", "|---|\n", "**", "*", "`", ". ", "。", "é", "😀", *WORDS]
    chance, notes = random.Random(15), {}
    for number in range(60):
        parts = [" ".join(chance.choices(pieces, k=chance.randrange(300))) for _ in range(4)]
        notes[f"{number}.md"] = "Start\n" + "".join(f"{part} zebra{place} " for place, part in enumerate(parts))
    with KnowledgeBase.open(fill(vault, notes)) as kb:
        for name, text in notes.items():
            [hit] = kb.search(f"zebra* path:{name}").results
            passages = [hit, *(hit.more or ())]
            assert all("zebra" in one.snippet and len(one.snippet) <= 800 for one in passages), text
            assert all("zebra" in text.split("\n")[one.line - 1] for one in passages), text
            shown = [
                word for one in passages if "\n" not in one.snippet for word in re.findall(r"zebra\d", one.snippet)
            ]
            assert len(shown) == len(set(shown)), text


CHORES = ["call Anna about slate", "call Bob about tiles", "ask Anna about tiles", "ask Bob about slate"]


@pytest.mark.parametrize("chore", range(len(CHORES)))
def test_a_hit_names_the_short_section_or_page_with_the_words_and_not_its_neighbour(vault, chore):
    sections = "\n".join(f"## Day {number}\n{words}" for number, words in enumerate(CHORES))
    fill(vault, {"Chores.md": sections, "Chores.pdf": make_pdf(*CHORES)})
    with KnowledgeBase.open(vault, watch=False) as kb:
        hits = {hit.id: hit for hit in kb.search(" ".join(reversed(CHORES[chore].split()))).results}
    assert hits["Chores.md"].section == f"Day {chore}"
    assert hits["Chores.pdf"].page == chore + 1


@pytest.mark.parametrize("layout", ["- {}", "| {} |", "{}.\n"])
def test_a_hit_names_the_line_with_the_word_that_the_lines_before_it_lack(vault, layout):
    lines = [layout.format(f"call {name}") for name in ("Anna", "Bob", "Cleo", "Dora")]
    fill(vault, {"Chores.md": (text := "\n".join(["| Chore |", "|---|", *lines]))})
    with KnowledgeBase.open(vault, watch=False) as kb:
        [hit] = kb.search("Cleo call").results
    assert "Cleo" in text.splitlines()[hit.line - 1]
