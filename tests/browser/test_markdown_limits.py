"""Markdown that is long, or hostile. The tools hand on what `MarkdownText` gives, so details are tested on that."""

import random
import re
from html.parser import HTMLParser

import pytest
from bs4 import BeautifulSoup

from pkb.browser.markdown.links import Origin
from pkb.browser.markdown.text import MarkdownText
from pkb.browser.reader.plain import PlainText

MOST_BYTES = 400_000


def note(text, **options):
    return MarkdownText(text, Origin("a.md", lambda target, style: target), **options)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize(
    ("opening", "line", "selector"),
    [
        ("|name|size|\n|-|-:|\n", "|row {} é|1|\n", "thead:has(th[align=right]) + tbody > tr"),
        ("```\n", "# row {} *é*\n", "pre > code > span"),
        ("", "row {} of one long paragraph\n", "p > span"),
        ("- top\n", "  - row {} of a list\n", "ul > li > ul > li"),
        ("", "> > row {} of a quote\n", "blockquote > blockquote > p > span"),
    ],
)
def test_a_long_block_stays_what_it_is_in_every_part(opening, line, selector, converted):
    text = note(opening + "".join(map(line.format, range(4000))), converted=converted)
    parts = [parsed(text.html(part)).select(selector) for part in range(len(text.first_lines))]
    rows = [(int(re.search(r"\d+", row.text)[0]), int(row["data-line"])) for part in parts for row in part]
    assert rows == [(number, opening.count("\n") + number + 1) for number in range(4000)]
    assert len(parts) > 1 and [int(part[0]["data-line"]) for part in parts[1:]] == text.first_lines[1:]


def test_the_end_of_a_huge_table_has_its_header():
    text = note("|[[name]]|size|\n|-|-|\n" + "".join(f"|row {number}|1|\n" for number in range(200_000)))
    last = parsed(text.html(len(text.first_lines) - 1))
    assert [cell.text for cell in last.select("th a, tr[data-line='200002'] td")] == ["name", "row 199999", "1"]


def test_numbers_callouts_and_colours_go_on_in_a_later_part():
    listed = note("1. an item\n" * 9000)
    assert parsed(listed.html(1)).li["value"] == str(listed.first_lines[1])
    callout = parsed(note("> [!bug]- Title\n" + "> a line\n" * 9000).whole_html())
    assert callout.select("[data-callout=bug].continued p") and not callout.details
    assert [title.text for title in callout.select(".callout-title")] == ["Title"]
    assert parsed(note("```python\n" + "return f(1, 'a')  # b\n" * 10_000).html(1)).select("pre .k")


def test_a_line_longer_than_a_part_is_cut_and_keeps_every_character():
    for written in ("é" * 70_000, "[[é]]" * 6000, f"`{'é' * 70_000}`"):
        text = note(written)
        assert len(text.first_lines) > 1 and set(text.first_lines) == {1}
        assert parsed(text.whole_html()).text.strip("`") == "é" * written.count("é")


def test_converted_text_has_none_of_obsidians_syntax():
    written = "#a %%b%% ==c== [[d]] $e$ ^[f] <b>g</b> ^h"
    shown = parsed(note(f"{written}\n\n1. i\n1. [x] j\n\n07) k", converted=True, first_line=40).html(0))
    assert (shown.p.text, shown.p["data-line"]) == (written, "40")
    items = [(item["value"], item.get("data-marker"), item.text) for item in shown.select("li")]
    assert items == [("1", None, "i"), ("1", None, "[x] j"), ("7", "07)", "k")]


@pytest.mark.parametrize(
    "sign", [">", "> [!a] ", "- ", "[", "[[", "![", "^[", "[^a]", "$", "$$", "==", "==a", "%%", "*a ", "<div>", '<a "']
)
def test_30000_of_any_sign_open_and_the_text_after_them_is_there(sign):
    text = note(f"{sign * 30_000} end")
    first, last = text.html(0), text.html(len(text.first_lines) - 1)
    assert "end" in last[-5000:] and max(len(first.encode()), len(last.encode())) < MOST_BYTES


def test_markup_that_multiplies_is_shown_as_written():
    html = note("|a" * 500 + "|\n" + "|-" * 500 + "|\n" + "|b\n" * 100).html(0)
    assert "shown as it is written" in html and html.count("|b") == 100 and len(html) < MOST_BYTES


@pytest.mark.parametrize("tex", [r"\bra^" * 60 + "x", r"\newcommand{\a}{\sqrt{\sqrt{\a}}}\a" + r"\sqrt" * 9000])
def test_a_formula_that_hangs_or_crashes_the_converter_is_shown_as_written(tex):
    assert parsed(note(f"${tex}$").html(0)).code.text == f"${tex}$"
    assert parsed(note("$x$").html(0)).math.text == "x"


def test_html_in_a_note_cannot_pose_as_the_pages_own():
    forged = '<div class="base" data-base="x" data-line="9" data-tag="y" id="view"><a class="footnote" data-file="z">a'
    shown = parsed(note(f"> </blockquote></div>b\n\n{forged}</a></div>", first_line=None).html(0))
    assert shown.blockquote.text.strip() == "b"
    assert [element.attrs for element in shown.select("div, a")] == [{}, {}]


def mixes(signs, count):
    """Seeded. Each `W` becomes a word of its own."""
    chance = random.Random(19)
    for _ in range(count):
        first, *rest = "".join(chance.choices(signs, k=chance.randint(1, 16))).split("W")
        yield first + "".join(f"w{number}x{after}" for number, after in enumerate(rest))


ACTIVE = [
    *("<", ">", '"', "'", "\n", "\n\n", " ", "`", "[", "](", ")", "![", "[[", "]]", "|", "&#x6a;", "<!--", "-->", "="),
    *("<a href=", "<img src=", " alt=", "<svg>", "<script>", "<input ", "<td style=", " onclick=", "<table>", "</a>"),
    *("javascript:x", "data:x", "//127.0.0.1", "http://127.0.0.1/", "#", "x", "![[", "^[", "> [!", "]", "\n```", "=="),
    *("$", "$$", "{", "}", r"$\href{javascript:x}{a}$", r"$\style{background:url(//127.0.0.1)}{a}$", "<math>"),
    *(r"$\includegraphics{//127.0.0.1}$", r"$\text{<img src=x>}$", r"$\color{url(//127.0.0.1)}a$", r"$\eqref{a}$"),
    *("\n```html\n", '\n```"><svg>\n', "<mtext>", "<style>", "\ufdd0", "⸂\ufdd00⸃"),
]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("img", "svg", "script", "style", "iframe", "form", "mglyph", "annotation-xml")
        for name, value in attributes:
            assert not name.startswith("on") and name not in ("src", "id", "name", "xlink:href")
            assert name != "href" or (tag == "a" and value.startswith(("#", "http://", "mailto:")))
            assert name != "style" or (tag.startswith("m") and "127.0.0.1" not in value)


def test_no_mix_of_markup_survives_as_anything_active():
    for text in mixes(ACTIVE, 1500):
        Inert().feed(note(text).html(0) + PlainText(text).html(0))


HARMLESS = [
    *("W", "W", "W ", " W", "\n", "\n", "\n\n", "\r\n", " ", "\t", "> ", "- ", "1. ", "# ", "|", "\n|W|\n|-|\n", "`"),
    *("\n```\n", "*", "**", "_", "~~", "==", "[", "]", "[[", "]]", "^[", "[^1]", "\n[^1]: ", "> [!a]- ", "[/] ", "#"),
    *("\\", "<b>", "</b>", "<div>", "<table>", "<", ">", "<%", "%>", "---", "中", "。", "https://", " %%.%%"),
    *("![W](x)", "^[W]"),
]


@pytest.mark.parametrize("converted", [False, True])
def test_no_mix_of_markup_loses_a_word(converted):
    for text in mixes(HARMLESS, 2500):
        html = note(text, converted=converted).html(0)
        assert [word for word in re.findall(r"w\d+x", text) if word not in html] == [], text
        assert not re.search("[\ufdd0-\ufdd3]", html), text


def test_no_tag_that_is_left_open_loses_a_word_or_changes_what_follows():
    names = ["a", "b", "s", "code", "details", "summary", "time", "label", "section", "table", "td", "pre", "script"]
    tags = [f"<{name}{words}>" for name in names for words in ("", " W")]
    for text in mixes([*tags, *["W", " ", "\n", "\n\n", "\n\n- ", "\n\n> ", "\n# ", "*", "<u>W</u>"] * 3], 1000):
        shown = parsed(note(f"{text}\n\nThe end.").html(0))
        lost = [piece for piece in re.findall(r"w\d+x|<(?!u>)\w+", text) if piece not in shown.text]
        assert lost == [] and not shown.select(", ".join(set(names) - {"pre", "code"})), text
        assert (shown.contents[-1].name, shown.contents[-1].contents) == ("p", ["The end."]), text
