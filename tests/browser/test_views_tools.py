"""Bases, canvases, tasks and problems as the page gets them, through an MCP client."""

import json
import re
import shutil
from urllib.parse import urlencode

import pytest
from clients import call, connect, fill, found, refusal
from samples import make_message

pytestmark = pytest.mark.anyio
BOOKS = """
filters: file.inFolder("Books")
formulas:
  badge: html("<b onclick=x>new</b> &amp; good")
views:
  - {type: table, name: All, order: [file.name, pages, remark], summaries: {pages: Sum}}
  - {type: table, name: Shelves, order: [pages], groupBy: {property: shelf}, limit: 4}
  - {type: table, name: Cells, order: [file.name, author, tags, read, site, formula.badge]}
  - {type: table, name: Broken, filters: 'pages >'}
"""


async def test_no_other_file_is_given_out_as_a_base_or_a_canvas(vault):
    key = "-----BEGIN PRIVATE KEY-----\nsecret\n-----END PRIVATE KEY-----\n"
    cards = json.dumps({"nodes": [{"id": "a", "type": "text", "text": "secret"}]})
    files = {"real.key": key, "cards.bin": cards, "a.md": "![[real.key]]", "Old/Gone.base": "secret"}
    async with connect(fill(vault, files)) as client:
        await found(client, "")
        for arguments in [{"id": "real.key"}, {"id": "a.md", "base": "real.key"}, {"id": "Gone.base"}]:
            shown = await call(client, "browser_base", **arguments)
            assert shown["problem"] and "secret" not in json.dumps(shown)
        assert "not a canvas" in await refusal(client, "browser_canvas", id="cards.bin")


async def test_skipped_mail_in_the_tree_opens_to_the_reason(vault):
    trashed = "Mail/.Trash.2023/cur/3.a:2,S"
    async with connect(fill(vault, {trashed: make_message("x"), "Mail/cur/1.a:2,S": make_message("y")})) as client:
        await found(client, "")
        shown = await call(client, "browser_item", id=trashed, exact=True)
    assert not shown["is_gone"] and "junk = true" in shown["notice"]


async def all_pages(client, tool, field, **arguments):
    page = await call(client, tool, **arguments)
    entries = list(page[field])
    while cursor := page.get("next_cursor"):
        page = await call(client, tool, **arguments, cursor=cursor)
        entries += page[field]
    return entries


def texts(rows, column):
    return [re.sub("<.*?>", "", row["cells"][column]) for row in rows]


def card(id, x, y, **fields):
    return {"id": id, "type": "text", "x": x, "y": y, "width": 200, "height": 100, **fields}


async def test_a_base_is_sorted_over_all_of_its_pages_with_empty_cells_last(vault, era):
    books = {f"Books/{n}.md": f"---\npages: {n * 37 % 151}\nremark: {'long ' * 40}\n---\n" for n in range(150)}
    blank = {"Books/!blank.md": "---\npages: ''\n---\n", "Books/!none.md": ""}
    pages = sorted(n * 37 % 151 for n in range(150))
    async with connect(fill(vault, books | blank | {"Books.base": BOOKS}), era) as client:
        await found(client, "")
        first = await call(client, "browser_base", id="Books.base")
        for descending in (False, True):
            rows = await all_pages(client, "browser_base", "rows", id="Books.base", sort="pages", descending=descending)
            assert texts(rows, 1) == [*map(str, sorted(pages, reverse=descending)), "", ""]
    assert len(first["rows"]) < first["total"] == 152
    assert first["columns"][1] == {
        "property": "pages",
        "label": "pages",
        "summary": "Sum",
        "summary_value": str(sum(pages)),
    }


async def test_sorting_keeps_the_groups_and_the_rows_that_the_limit_chose(vault):
    books = {f"Books/{n}.md": f"---\npages: {n}\nshelf: {'ab'[n % 2]}\n---\n" for n in range(6)}
    async with connect(fill(vault, books | {"Books.base": BOOKS})) as client:
        await found(client, "")
        base = await call(client, "browser_base", id="Books.base", view="shelves", sort="pages", descending=True)
    assert [row["group"] for row in base["rows"]] == ["a", "a", "b", "b"]
    assert (texts(base["rows"], 1), base["total"], base["matching"]) == (["2", "0", "3", "1"], 4, 6)
    assert base["rows"][0]["cells"][0] == '<a href="#id=Books%2F2.md">2</a>'


async def test_cells_keep_their_links_and_lead_only_to_files_and_the_web(vault):
    book = """---
author: ["[[Ann#Life|A.]]", "[[Nobody]]"]
tags: [novel]
read: true
site: [https://example.org/a, "javascript://x", <img src=x>]
---"""
    async with connect(fill(vault, {"Books/One.md": book, "People/Ann.md": "", "Books.base": BOOKS})) as client:
        await found(client, "")
        [row] = (await call(client, "browser_base", id="Books.base", view="Cells"))["rows"]
    assert row["cells"][1:] == [
        '<a href="#id=People%2FAnn.md&amp;section=Life">A.</a>, <a href="#missing=Nobody">Nobody</a>',
        '<span data-tag="novel">#novel</span>',
        '<span role="img" aria-label="Yes">☑</span>',
        '<a href="https://example.org/a">https://example.org/a</a>, '
        '<a title="javascript://x">javascript://x</a>, &lt;img src=x&gt;',
        "new &amp; good",
    ]


async def test_a_base_in_a_note_has_that_note_as_this_and_one_that_fails_gives_its_source(vault):
    note = "![[Books.base#Cells]]\n\n> ```base\n> filters: file.hasLink(this)\n> ```\n\n```base\nviews: [\n```"
    async with connect(
        fill(
            vault, {"Ann.md": note, "Books/One.md": "[[Ann]]", "Sub/Books.base": BOOKS, "Plan.canvas": '{"nodes": []}'}
        )
    ) as client:
        await found(client, "")
        embedded = await call(client, "browser_base", id="Ann.md", base="Books.base", view="All")
        held = await call(client, "browser_base", id="Ann.md", base="block 1")
        no_yaml = await call(client, "browser_base", id="Ann.md", base="block 2")
        broken = await call(client, "browser_base", id="Sub/Books.base", view="Broken")
        on_canvas = await call(client, "browser_base", id="Plan.canvas", base="Books.base")
        missing = await call(client, "browser_base", id="Ann.md", base="Gone.base")
    assert embedded["views"] == broken["views"] == ["All", "Shelves", "Cells", "Broken"]
    assert (
        texts(embedded["rows"], 0) == texts(held["rows"], 0) == texts(on_canvas["rows"], 0) == ["One"]
        and "notice" not in held
    )
    assert "not valid YAML" in no_yaml["problem"] and no_yaml["source"] == "views: [\n"
    assert "pages >" in broken["problem"] and broken["source"] == BOOKS
    assert "Gone.base" in missing["problem"]


async def test_every_real_base_has_the_rows_that_read_base_gives(data, tmp_path):
    vault = shutil.copytree(data / "obsidian/kepano", tmp_path / "kepano")
    ids = [path.relative_to(vault).as_posix() for path in vault.rglob("*.base")]
    async with connect(vault) as client:
        await found(client, "")
        for id in ids:
            shown, read = await call(client, "browser_base", id=id), await call(client, "read_base", id=id)
            assert (shown["views"], shown["total"], shown.get("problem")) == (read["views"], read["total"], None)
            for row, file in zip(shown["rows"], read["ids"], strict=False):
                assert f'href="#{urlencode({"id": file})}"' in "".join(row["cells"])
    assert len(ids) == 30


async def test_open_tasks_are_parted_by_the_users_day_and_read_as_words(vault, era):
    tasks = """## Of [[Home|the house]]
- [ ] Ring **[[People/Ann|Ann]]** at [the shop](https://example.org) %%secretly%% 📅 2030-05-02
- [/] Begun 📅 2030-05-01
- [x] Done 📅 2030-05-01
- [-] Cancelled 📅 2030-05-01
- [ ] Ordinary 📅 2030-05-03
- [ ] Urgent ⏫ 📅 2030-05-03
"""
    async with connect(fill(vault, {"Todo.md": tasks, "Some day.md": "- [ ] Once\n" * 130}), era) as client:
        await found(client, "")
        due = {
            when: await all_pages(client, "browser_tasks", "tasks", when=when, today="2030-05-02")
            for when in ("overdue", "today", "later", "undated")
        }
        assert (await call(client, "browser_tasks", when="undated", today="2030-05-02"))["total"] == 130
        assert "date" in await refusal(client, "browser_tasks", when="today", today="' OR 1 --")
    assert [task["text"] for task in due["overdue"] + due["later"]] == ["Begun", "Urgent", "Ordinary"]
    assert [(task["text"], task["section"], task["line"]) for task in due["today"]] == [
        ("Ring Ann at the shop", "Of the house", 2)
    ]
    assert [task["line"] for task in due["undated"]] == list(range(1, 131))


async def test_all_problems_are_listed_and_that_of_an_attachment_names_its_message(vault, era):
    files = {f"{number:03}.pdf": b"%%PDF-1.7\n%d 0 obj" % number for number in range(105)}
    message = make_message(subject="The lease", attachments={"lease.pdf": b"%PDF-1.7\n1 0 obj cut"})
    async with connect(fill(vault, files | {"lease.eml": message}), era) as client:
        await found(client, "")
        *of_files, of_attachment = await all_pages(client, "browser_problems", "problems")
    assert [problem["id"] for problem in of_files] == list(files)
    assert (of_attachment["id"], of_attachment["name"]) == ("mail:one@example.org/lease.pdf", "lease.pdf")
    assert of_attachment["message"]["id"] == "mail:one@example.org"
    assert (of_attachment["message"]["title"], of_attachment["message"]["sender"]) == (
        "The lease",
        "Sender <sender@example.org>",
    )


async def test_a_canvas_has_its_cards_in_reading_order_at_their_lines_and_its_arrows_between_them(vault, era):
    nodes = [
        card("late", 500, -200, text="Pack the **quinces**", color="#f80"),
        card("early", -100, -200, text="# Book", color="1"),
        card("file", -100, 300, type="file", file="Ann.md", subpath="#Life"),
    ]
    edges = [{"fromNode": "early", "toNode": "late", "label": "then <b>"}, {"fromNode": "early", "toNode": "gone"}]
    files = {"Plan.canvas": json.dumps({"nodes": nodes, "edges": edges}), "Ann.md": "Before\n# Life\nBorn early."}
    async with connect(fill(vault, files), era) as client:
        await found(client, "")
        canvas = await call(client, "browser_canvas", id="Plan.canvas", query="quince")
        lines = (await call(client, "fetch", id="Plan.canvas"))["text"].split("\n")
    early, late, file = canvas["cards"]
    [edge] = canvas["edges"]
    assert [(one["x"], one["y"], one.get("color")) for one in canvas["cards"]] == [
        (80, 80, "#e5484d"),
        (680, 80, "#f80"),
        (80, 580, None),
    ]
    assert early["line"] < late["line"] <= lines.index("Pack the **quinces**") + 1 < file["line"]
    assert '<mark class="match">quinces</mark>' in late["html"]
    assert "#id=Ann.md&amp;section=Life" in file["label"] and "Born" in file["html"] and "Before" not in file["html"]
    assert (edge["x"], edge["y"], edge["label"]) == (473, 130, "then &lt;b&gt;")
    assert edge["curve"].startswith("M280,130C") and edge["heads"].startswith("M680,130 ")
    assert lines[edge["line"] - 1].endswith("then <b>")


async def test_a_large_canvas_comes_whole_in_pages_and_a_larger_one_is_refused(vault):
    def canvas(count):
        return json.dumps({"nodes": [card(str(n), 0, 200 * n, text=f"n{n} {'語' * 400}") for n in range(count)]})

    async with connect(fill(vault, {"Large.canvas": canvas(300), "Larger.canvas": canvas(1001)})) as client:
        await found(client, "")
        cards = await all_pages(client, "browser_canvas", "cards", id="Large.canvas")
        assert "is not drawn" in await refusal(client, "browser_canvas", id="Larger.canvas")
    assert [re.search(r"n(\d+)", one["html"])[1] for one in cards] == [str(n) for n in range(300)]
