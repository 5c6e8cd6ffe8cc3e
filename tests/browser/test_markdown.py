"""Notes as the page gets them, through an MCP client."""

import re
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from bs4 import BeautifulSoup
from clients import call, connect, fill, found
from hosts import SHOWS_APPS, settings_in

from pkb.formats.note.hidden import blank_spans
from pkb.formats.note.note import Note

# Each is a note, a selector, and the text of all that this finds.
READINGS = {
    "comment": ("a %%secret%% b\n%% own line %%\nc", "p", ["a b c"]),
    "comment over blocks": ("a\n\n%%\n# secret\n\n- secret\n%%\n\nb", ":scope > *", ["a", "b"]),
    "comment before bold": ("a\n%%secret%%**b**", "p", ["a b"]),
    "comment in a list": ("- a\n  - %%secret%%\n- b", "li", ["a", "", "b"]),
    "comment in code": ("`%%a%%` 50%% off", "p", ["%%a%% 50%% off"]),
    "comment in HTML": ("a <!-- secret --> b\n\n<!--\nsecret\n\n-->", "p", ["a b"]),
    "comment after an address": ("https://example.org/a%%secret%%", "p", ["https://example.org/a"]),
    "block id": ("a ^one\n\n|b|\n|-|\n|c|\n^two\n\nx^2", "p, td", ["a", "c", "x^2"]),
    "formula": (r"$\frac{a_1}{b*c*d}$", "math mfrac > *", ["a1", "b∗c∗d"]),
    "formula with a blank line": ("> $$\n> a\n>\n> =\n> b\n> $$", "math[display]", ["a=b"]),
    "formula of two lines": (r"$$a \\ b$$", "mtr", ["a", "b"]),
    "formula with a stack": (r"$\sum_{\substack{a \\ b}}$", "mtr", ["a", "b"]),
    "formula's numbers": (r"$$\begin{align}a\\b\end{align}$$ $$c \tag{3}$$", "math", ["ab", "c(3)"]),
    "formula with a percentage": ("$x = 50% y$", "math", ["x=50%y"]),
    "formula that fails": (r"$\nonsense{a}$", "code[title*=nonsense]", [r"$\nonsense{a}$"]),
    "prices": ("$400-$600, or $5 and $6", "p", ["$400-$600, or $5 and $6"]),
    "highlight": ("==a **b**== c == d \\==e==", "mark, mark strong", ["a b", "b"]),
    "highlight of an address": ("==https://example.org/a==", "mark a", ["https://example.org/a"]),
    "highlight in one item only": ("- ==a\n- b==", "li", ["==a", "b=="]),
    "tasks": ("- [ ] a\n- [x] b\n\t- [/] c\n1. [>] d\n- [no] e", "[data-task] > .checkbox", ["/", ">"]),
    "bold in Chinese": ("点击**“设置”**按钮，打开**设置**。**注意：**然后", "strong", ["“设置”", "设置", "注意："]),
    "bold link in Japanese": ("これは**[[Plan]]**です", "strong a", ["Plan"]),
    "one tilde": ("~5 to 7~ ~~gone~~", "p, del", ["~5 to 7~ gone", "gone"]),
    "callout": ("> [!tip] A **b** c\n> d", "div[data-callout=tip] > *", ["A b c", "d"]),
    "callout with no title": ("> [!NOTE]\n> a", ".callout-title", ["Note"]),
    "folds": ("> [!a]- x\n> > [!b]+ y\n> > z", "details:not([open]) > details[open] > *", ["y", "z"]),
    "callout's marker elsewhere": ("> a\n> [!b] c", "blockquote", ["a [!b] c"]),
    "tags": ("#a/b #2024 c#d `#e` **#f_g_**", "[data-tag]", ["#a/b", "#f_g_"]),
    "line breaks": ("a\nb", "p > span:has(br)", ["a"]),
    "numbers": ("15. March\n20. April", "li[value='15'], li[value='20']", ["March", "April"]),
    "lazy numbers": ("1. a\n1. b", "li[value='2']", ["b"]),
    "bars in a table": ("|a|b|\n|-|-|\n|[[Plan|c]] d\\|e|`f\\|g`|", "td", ["c d|e", "f|g"]),
    "too many cells": ("|a|\n|-|\n|b|**c**|- 5|", "td, td strong", ["b", "c", "c", "- 5"]),
    "address": ("**https://example.org/__a__/(b)**, c", "strong a", ["https://example.org/__a__/(b)"]),
    "other addresses": ("[a](tel:1) <b@example.org>", "[title='tel:1'], [href^=mailto]", ["a", "b@example.org"]),
    "citations": ("[a](mid:q@example.org) [b](obsidian://open?vault=Notes&file=Plan)", "[href^='#id=']", ["a", "b"]),
    "no definition": ("[Monday]: dentist\n\n- [Friday]: gym", "p, li", ["[Monday]: dentist", "[Friday]: gym"]),
    "inline field": ("due:: 2024-01-01 [a:: b]", "p", ["due:: 2024-01-01 [a:: b]"]),
    "Templater": ('<% a*b*c + "[[d]]" %>', "code[title*='not run']", ['<% a*b*c + "[[d]]" %>']),
    "queries": ("```mermaid\na\n```", ".code > *", ["Mermaid diagram · not run here", "a"]),
    "colours": ("```python\nif a: # b\n```", "pre .k, pre .c", ["if", "# b"]),
    "base": ("![[T.base#V]]\n```base\na\n```", ".base[data-view=V], [data-base='block 1'] pre", ["T.base#V", "a"]),
    "page of a PDF": ("![[Scan.pdf#page=3]]", "a[href='#id=Scan.pdf&page=3']", ["Scan.pdf#page=3"]),
    "picture sizes": (
        "![[p.png|200]] ![[p.png|a|200x100]] ![b|200](p.png) <img alt=c src=p.png width=200px>",
        "[data-file='p.png'][data-width='200']",
        ["p.png", "a", "b", "c"],
    ),
    "right to left": ("a\n\n1 `b` שלום\n\n- مرحبا\n- c\n\n|مرحبا|\n|-|", "[dir=rtl]", ["1 b שלום", "مرحبا c", "مرحبا"]),
    "HTML": ("<details open><summary>a</summary>\n\n*b*\n\n</details>", "details[open] em", ["b"]),
    "tags that nothing closes": (
        "Use <details> or <s>, if a<b and c>d.\n\n<summary> <time>, *<img>* <p> </s>\n\n- a <code>\n- </code>",
        "p, em, li, :is(details, s, b, summary, time, code)",
        ["Use <details> or <s>, if a<b and c>d.", "<summary> <time>, <img> <p> </s>", "<img>", "a <code>", "</code>"],
    ),
    "a tag's name inside it": ("<details>\n\nUse <details> here\n\n</details>\n\nb", "details", ["Use <details> here"]),
    "a tag that would swallow the note": ("<script> loads\n\n# a", "p, h1", ["<script> loads", "a"]),
    "tags in a line": ('a<br><kbd>b</kbd> <a id="x"/>c <u>d\ne</u> `</a>`', "p:has(br) > span > kbd, a", ["b", ""]),
    "omitted end tags": ("<table>" + "<tr><td>a<td>b" * 150 + "</table>\n\nc", "td, :scope > p", [*"ab" * 150, "c"]),
    "centred": ('<div align="center">a</div>\n\n<p align=center>b', "[align=center]", ["a", "b"]),
    "footnotes": (
        "a^[- *i*] b[^z] c[^y]\n\n$$\nd^[2]\n\n$$\n\n"
        "[^y]: why[^x]\n\n    more\n\n> [^z]: zed\n\n[^x]: ex\n%%\n\nsecret%%\n\nend",
        ":scope > p:last-of-type, .footnote-text > :first-child, .footnote-text p",
        ["end", "1", "- i", "2", "zed", "3", "why4", "more", "4", "ex"],
    ),
    "footnote before an open fence": ("a^[b]\n\n```\nc", "p, pre", ["a^[b]", "c"]),
    "footnote of an embed": ("![[Plan#^soon]]", ".embedded p", ["Soon1", "Because."]),
    "block in a footnote": ("![[Plan#^cause]]", ".embedded p", ["Because."]),
    "lines of both directions": ("سطر.\nLine!\n12\n\n- a\n  שלום", ".turned[dir]", ["Line!", "שלום"]),
    "commands that formulas define": (
        r"$\newcommand{\R}{a} \def\f#1{#1+1} \DeclareMathOperator{\op}{op}$ $\f\R$ $\def\R{b}\R$ $\f\R$ $\op$",
        "math, code",
        ["a+1", "b", "b+1", "op"],
    ),
    "formula's size": (r"$\Large a \kern{1em} b \label{c} \rule{2em}{1pt}$", "math:has([width='2em']) mi", ["a", "b"]),
    "section": ("![[Plan#July#Decisions]]", ".embedded :is(h3, p)", ["Decisions", "Sell."]),
    "block": ("![[Plan#^keep]]", ".embedded > *", ["Plan", "Keep."]),
    "missing section": ("![[Plan#May]]", ".caption", ["It has no heading or block called “May”"]),
    "cycle": ("![[Hen]]", ".embedded p, .caption", ["hen", "egg", "Not shown again inside itself"]),
    "excluded": ("![[Diary]] ![[Private/Diary#a]]", "[href^='#missing']", ["Diary", "Private/Diary#a"]),
}  # fmt: skip
PLAN = """---
a: b
---
## January
### Decisions
Keep. ^keep

## July
### Decisions
Sell.

## What's next?
Soon[^why] <a id="here"></a> ^soon

[^why]: Because. ^cause
"""
PROPERTIES = """---
title: Properties
date: 2024-03-05T10:30
small: 0.00001
zip: 01234
formula: 2*3*4 <b> #x
done: true
up: [[Plan]]
people: ["[[Plan|it]]", "a, b", "[c](https://example.org)"]
place: {city: Rome}
---
field:: inline
"""
DRAWING = """---
excalidraw-plugin: parsed
---
==⚠  Switch to EXCALIDRAW VIEW. ⚠==
# Excalidraw Data
## Text Elements
Kitchen ^a1b2c3d4

%%
## Drawing
```compressed-json
N4KAkARALgngDgUwgLgAQQQDwMYEMA2
```
%%
"""
FILLER = "Nothing happened, and it rained.\n\n" * 3000
FILES = {
    **{f"Readings/{number}.md": text for number, (text, *_) in enumerate(READINGS.values())},
    **{f"Fan/{level}.md": f"level {level}\n\n" + f"![[Fan/{level + 1}]]\n" * 10 for level in range(12)},
    ".obsidian/app.json": "{}",
    "Plan.md": PLAN,
    "Properties.md": PROPERTIES,
    "Sketch.excalidraw.md": DRAWING,
    "Hen.md": "hen\n\n![[Egg]]",
    "Egg.md": "egg\n\n![[Hen]]",
    "Private/Diary.md": "# a\nsecret",
    "Long.md": f"Start[^far] and^[inline *one*] [ref]\n\n{FILLER}[^far]: Far.\n\n[ref]: https://example.org",
    "Early.md": f"Start[^a]\n\n[^a]: One\nand two.\n\n{FILLER}End.",
    "Commented.md": "The roof %%slates%% leaks. <!-- gutter roof -->",
    "Only comments.md": "%% a %%\n\n<!-- b -->",
    "Holder.md": "![[Long]]",
    "Lines.md": "---\na: b\n---\n%%\n\n%%\né\nf\n\n$$\nx\n$$\n\n- g\n\n```\nh\ni\n```".replace("\n", "\r\n"),
    "Many properties.md": "---\n" + "".join(f"key{n}: '[[Plan]]'\n" for n in range(5000)) + "---\n",
    "T.base": "views: []",
    "Scan.pdf": b"%PDF",
    "p.png": b"x",
    "q.eml": "Message-ID: <q@example.org>\nFrom: a@example.org\nSubject: q\n\nq",
}  # fmt: skip


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    notes = fill(tmp_path_factory.mktemp("markdown") / "Notes", FILES)
    home = fill(notes.parent / "home", {"config.toml": f"[sources.notes]\nurl = '{notes}'\nexclude = ['Private/']"})
    with start_blocking_portal() as portal, pytest.MonkeyPatch.context() as patch:
        for name, value in settings_in(home).items():
            patch.setenv(name, value)
        with portal.wrap_async_context_manager(connect(notes, extensions=[SHOWS_APPS])) as client:
            portal.call(found, client, "")
            yield lambda tool, **arguments: portal.call(partial(call, client, tool, **arguments))


def parsed(html):
    return BeautifulSoup(f"<main>{html}</main>", "html.parser").main


def texts(html, selector):
    return [" ".join(element.get_text().split()) for element in parsed(html).select(selector)]


@pytest.mark.parametrize("case", READINGS)
def test_a_note_reads_as_in_obsidian(ask, case):
    _, selector, expected = READINGS[case]
    html = ask("browser_item", id=f"Readings/{list(READINGS).index(case)}.md")["html"]
    assert texts(html, selector) == expected
    assert "secret" not in html


def test_each_block_has_its_line_in_the_file(ask):
    shown = parsed(ask("browser_item", id="Lines.md")["html"])
    innermost = shown.select("[data-line]:not(:has([data-line]))")
    lines = {element.get_text().strip(): int(element["data-line"]) for element in innermost}
    assert lines == {"é": 7, "f": 8, "x": 10, "g": 14, "h": 17, "i": 18}


@pytest.mark.parametrize(
    ("section", "line"),
    [
        *(("Decisions", 5), ("July#Decisions", 9), ("decisions-1", 9), ("whats-next", 12), ("here", 13)),
        *(("^KEEP", 6), ("January#^keep", 6), ("[^why]", 18), ("August", None)),
    ],
)
def test_a_section_leads_to_its_line(ask, section, line):
    assert ask("browser_item", id="Plan.md", section=section).get("line") == line


def at_its_line(item):
    return texts(item["html"], f"[data-line='{item['line']}']")[-1]


def test_footnotes_and_reference_links_work_across_parts(ask):
    first = ask("browser_item", id="Long.md")
    assert texts(first["html"], ".footnote-text, [href='https://example.org']") == ["ref"]
    for link, text in zip(parsed(first["html"]).select("sup a"), ["Far.", "inline one"], strict=True):
        last = ask("browser_item", id="Long.md", line=int(link["href"].removeprefix("#line=")))
        assert at_its_line(last) == text
        assert texts(last["html"], ".footnote-text > [href='#line=1']") == ["1", "2"]


def test_a_hit_in_a_footnote_opens_the_list_at_the_end(ask):
    assert at_its_line(ask("browser_item", id="Early.md", line=4, query="two")) == "and two."
    assert at_its_line(ask("browser_item", id="Long.md", line=1, query="inline")) == "inline one"
    assert ask("browser_item", id="Long.md", line=1, query="start inline")["line"] == 1


def test_what_is_only_in_comments_is_said_to_be_there(ask):
    assert ask("browser_item", id="Commented.md", query="roof slate gutter")["notice"].endswith(": “gutter”, “slates”.")
    assert "notice" not in ask("browser_item", id="Commented.md", query="roof")
    assert "all comments" in ask("browser_item", id="Only comments.md")["notice"]


def test_a_long_embed_says_where_it_is_cut_and_links_on(ask):
    shown = parsed(ask("browser_item", id="Holder.md")["html"])
    paragraphs = len(shown.select(".embedded > p"))
    assert shown.select_one(".caption a")["href"] == f"#id=Long.md&line={2 * paragraphs + 1}"
    assert texts(str(shown), ".embedded .footnote-text p") == ["Far.", "inline one"]
    assert not shown.select(".embedded [data-line]")


def test_embeds_that_multiply_end_as_links(ask):
    html = ask("browser_item", id="Fan/0.md")["html"]
    assert "level 4" in html and "level 5" not in html and len(html) < 200_000
    assert texts(html, ":scope > .paragraph > :last-child > .embedded > *")[1].startswith("Not shown here")


def test_properties_keep_their_spelling(ask):
    shown = {each["name"]: each["html"] for each in ask("browser_item", id="Properties.md")["properties"]}
    assert {name: parsed(html).get_text() for name, html in shown.items() if name != "people"} == {
        "date": "2024-03-05T10:30",
        "small": "0.00001",
        "zip": "01234",
        "formula": "2*3*4 <b>",
        "done": "",
        "up": "Plan",
        "place": "city: Rome",
    }
    assert parsed(shown["done"]).select("input[checked]") and texts(shown["up"], "[href='#id=Plan.md']")
    assert texts(shown["people"], ".value") == ["it", "a, b", "c"] and texts(shown["people"], "a") == ["it", "c"]


def test_properties_that_do_not_fit_are_said_to_be_left_out(ask):
    *shown, last = ask("browser_item", id="Many properties.md")["properties"]
    assert 100 < len(shown) < 5000 and "too long" in last["html"]


def test_a_drawing_shows_its_text_and_says_what_it_is(ask):
    html = ask("browser_item", id="Sketch.excalidraw.md")["html"]
    assert texts(html, "p") == ["Kitchen", "Excalidraw drawing · only its text is shown here"]


# Outside code and formulas. What a note has escaped is text, and so is a link with no target, such as `[[|a]]`.
RAW_MARKUP = re.compile(
    r"%%|\[\[(?![\]|])|\*\*|==\S|~~|\[\^|\^\[|\[!\w|\]\(|\$\$|\$\\|<!--|</?(?:div|span|br|a|img|b|p)\b|```|\| *:?--"
    r"|^ *(?:#{1,6}|>|(?:[-*] )?\[.\]) |(?<!>) \^[\w-]+$",
    re.MULTILINE,
)
NO_WORDS = re.compile(r"<!--.*?-->|\]\([^)]*\)|<[^<>]*>|&\w+;|\^[\w-]+", re.DOTALL)


@pytest.mark.anyio
async def test_real_vaults_show_every_word_and_no_raw_markup(data):
    vaults = data / "obsidian"
    notes = [Note(path.relative_to(vaults).as_posix(), path.read_text("utf-8")) for path in vaults.rglob("*.md")]
    assert len(notes) > 300
    async with connect(vaults, read_only=True, extensions=[SHOWS_APPS]) as client:
        await found(client, "")
        for note in notes:
            item = await call(client, "browser_item", id=note.path)
            rest = [await call(client, "browser_part", id=note.path, part=part) for part in range(1, item["parts"])]
            shown = parsed("".join(part["html"] for part in [item, *rest]))
            attributes = [str(value) for element in shown.find_all() for value in element.attrs.values()]
            seen = " ".join([item["title"], shown.get_text(), *attributes]).lower()
            assert [word for word in words_of(note) if word not in seen] == [], note.path
            for literal in shown.select("code, math, .checkbox"):
                literal.replace_with("·")
            for link in shown.select("a"):
                link.insert(0, "·")  # Its label may begin as a heading does.
            raw = RAW_MARKUP.findall(shown.get_text())
            assert [sign for sign in raw if re.sub(".", r"\\\g<0>", sign) not in note.text] == [], note.path


def words_of(note):
    """Without those of a link that has a label, which shows that instead."""
    body = blank_spans(note.text, [(0, note.frontmatter.body_start), *note.comments, *note.machine_data])
    return set(re.findall(r"[^\W\d_]{3,}", NO_WORDS.sub(" ", re.sub(r"\[\[[^\[\]|]*\|", " ", body)).lower()))
