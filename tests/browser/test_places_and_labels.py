"""A hit opens where its match is, and converted tables and lists show their labels."""

import re

import pytest
from browsing import pkb_in
from bs4 import BeautifulSoup
from clients import fill
from office_samples import xlsx
from playwright.sync_api import expect
from samples import make_message

FILLER = "The committee went over the usual matters that day. "
LONG_LINES = {
    "zebra": ("a.txt", f"{FILLER * 800}zebra {FILLER * 20}"),
    "wombat": ("b.txt", f"First\n{FILLER * 1000}wombat {FILLER * 1000}\nLast"),
    "jackal": ("c.md", f"# Title\n\n{FILLER * 3000}**jackal** {FILLER * 300}"),
    "gecko": ("d.log", f"{FILLER * 700}\n{FILLER * 20}gecko {FILLER * 900}"),
    "heron": ("e.html", f"<p>{FILLER * 3000}heron {FILLER * 20}"),
    "otter": ("f.eml", make_message("", html=f"<p>{FILLER * 3000}otter {FILLER * 20}")),
    "lynx mole": ("g.txt", f"lynx {FILLER * 1600}lynx mole {FILLER * 20}"),
}
PHRASES = [
    "**shed** bill",
    "*shed* `bill`",
    "shed\r\nbill",
    "shed\n> bill",
    "[[shed]], ==bill==",
    "shed — bill é",
]
FIRST_ROWS = [
    (["No", "Item_Jan", "Size", "Cost"], True),
    (["", "Q1 2024", "Week 2", ""], True),
    (["col-1", "col-2", "col-3", "col-4", "", "", "", "", ""], True),
    (["Beam", "-250.5", ""], False),
    (["Beam", "$4", ""], False),
    (["Beam", "March 15, 2020", ""], False),
    (["Budget", "", ""], False),
    (["From", "", "", "", "To"], False),
]
LISTS = [
    (["a. x", "b. y"], True),
    (["(iv) x", "(v) y"], True),
    (["1) x", "2) y"], True),
    (["Agenda", "15. March"], False),
    (["15. March", "16. March"], False),
    (["(555) 555-1212", "(556) 555-1212"], False),
    (["A. Smith"], False),
    (["A. Smith", "B. Jones", "K. Lee"], False),
]


def values_below(row):
    return ["1", *["beam"] * (len(row) - 1)]


def sheet(*rows):
    def cells(row):
        return "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row)

    return xlsx("".join(f"<row>{cells(row)}</row>" for row in rows))


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    files = dict(LONG_LINES.values())
    for number, phrase in enumerate(PHRASES):
        files[f"phrase{number}.md"] = f"The shed is old. A bill came.\n\n{FILLER * 90}\n\nWe got the {phrase} today."
    for number, (row, _) in enumerate(FIRST_ROWS):
        files[f"sheet{number}.xlsx"] = sheet(row, values_below(row), values_below(row))
    for number, (items, _) in enumerate(LISTS):
        files[f"list{number}.html"] = "<ul>" + "".join(f"<li>{item}" for item in items)
    rows = [[f"r{number}", FILLER] for number in range(2000)]
    files["labels.xlsx"] = sheet(["No", "Item", ""], *([*row, "x"] for row in rows))
    files["values.xlsx"] = sheet(["1", "Item", ""], *([*row, "x"] for row in rows))
    files["table.md"] = "| | |\n|-|-|\n| No | Item |\n" + "".join(f"| {a} | {b} |\n" for a, b in rows)
    notes = fill(tmp_path_factory.mktemp("places") / "Notes", files)
    pkb_in(notes, "sync")
    return notes


def answer(chat, tool, **arguments):
    return chat.call(tool, arguments)["structuredContent"]


def parts_of(chat, id):
    count = answer(chat, "browser_item", id=id)["parts"]
    return [BeautifulSoup(answer(chat, "browser_part", id=id, part=n)["html"], "html.parser") for n in range(count)]


def has_empty_head(chat, id):
    return re.search(r"^[| ]+\n\| ?-", answer(chat, "fetch", id=id)["text"], re.MULTILINE)


def texts(soup, selector):
    return [element.get_text() for element in soup.select(selector)]


@pytest.mark.parametrize("query", LONG_LINES)
def test_of_the_parts_of_a_long_line_the_one_with_the_match_is_given(chat, query):
    hit = answer(chat, "search", query=query)["results"][0]
    item = answer(chat, "browser_item", id=hit["id"], line=hit["line"], query=query)
    [text] = item.get("messages") or [item]
    assert text["parts"] > 1
    assert texts(BeautifulSoup(text["html"], "html.parser"), "mark") == query.split()


@pytest.mark.parametrize("query", ["wombat", "jackal", "otter"])
def test_a_match_late_in_a_long_line_is_in_sight(chat, page, query):
    app = chat.show(page, query=query)
    expect(app.locator("article mark")).to_be_in_viewport()


@pytest.mark.parametrize("number", range(len(PHRASES)), ids=PHRASES)
def test_a_phrase_is_placed_whatever_stands_between_its_words(chat, number):
    query = f'"shed bill" path:phrase{number}.md'
    [hit] = answer(chat, "search", query=query)["results"]
    assert hit["line"] == 5 and hit["snippet"].startswith("We got the")
    [hit] = answer(chat, "browser_search", query=query)["results"]
    assert hit["passages"][0]["line"] == 5


@pytest.mark.parametrize("number", range(len(FIRST_ROWS)))
def test_a_first_row_of_labels_is_the_head_and_else_there_is_none(chat, number):
    row, is_head = FIRST_ROWS[number]
    assert has_empty_head(chat, f"sheet{number}.xlsx")
    [table] = parts_of(chat, f"sheet{number}.xlsx")
    assert texts(table, "th") == (row if is_head else [])
    assert texts(table, "th, td") == row + values_below(row) * 2


@pytest.mark.parametrize(
    ("id", "head", "first_cells"),
    [("labels.xlsx", ["No", "Item", ""], []), ("values.xlsx", [], ["1"]), ("table.md", ["", ""], ["No"])],
)
def test_each_part_of_a_table_has_the_same_head_and_each_row_comes_once(chat, id, head, first_cells):
    assert has_empty_head(chat, id)
    parts = parts_of(chat, id)
    assert len(parts) > 2 and all(texts(part, "th") == head for part in parts)
    cells = [cell for part in parts for cell in texts(part, "td:first-child")]
    assert cells == first_cells + [f"r{number}" for number in range(2000)]


@pytest.mark.parametrize("number", range(len(LISTS)))
def test_only_labels_that_count_up_take_the_place_of_bullets(chat, number):
    items, are_labels = LISTS[number]
    [shown] = parts_of(chat, f"list{number}.html")
    assert texts(shown, "li") == items
    assert texts(shown, "li.labelled") == (items if are_labels else [])
