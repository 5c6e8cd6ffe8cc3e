"""Views of bases, in `.base` files and in notes."""

import json
import sys
from contextlib import suppress

import anyio
import pytest
import yaml
from clients import PATIENCE_SECONDS, call, connect, fill, refusal

from pkb import InvalidInput, KnowledgeBase, NotFound, Unavailable

pytestmark = pytest.mark.anyio


def base(**view):
    return yaml.safe_dump({"formulas": view.pop("formulas", {}), "views": [view]})


BOOKS = """
filters:
  and:
    - file.inFolder("Books")
    - not: [file.hasTag("lost"), file.ext != "md"]
formulas:
  stars: '"*".repeat(rating)'
  unused: nonsense(
properties:
  note.rating: {displayName: Score}
summaries:
  doubled: values.sum() * 2
views:
  - type: table
    name: Best
    order: [file.name, rating, author, formula.stars]
    sort: [{property: rating, direction: DESC}, {column: file.name, direction: DESC}]
  - {name: By author, filters: author == this}
  - {name: Top two, sort: [{property: rating, direction: DESC}], limit: 2, groupBy: {property: status, direction: DESC}}
  - {name: Shelves, groupBy: {property: status, direction: ASC}}
  - {name: Board, groupBy: {property: status}, groupOrder: [reading, done]}
  - {name: Ticked, sort: [{property: owned, direction: ASC}], filters: {or: [rating > 2, rating.isEmpty()]}}
  - {name: Totals, summaries: {rating: Average, note.rating: doubled, read: Range, owned: Checked, status: Unique}}
  - {name: Stale, order: [formula.gone, file.tasks], filter: rating > 3, summaries: {rating: Mode}}
"""
LIBRARY = {
    "Books.base": BOOKS,
    "Books/Emma.md": "---\nrating: 3\nauthor: '[[Austen]]'\nstatus: done\nread: 2024-01-01\nowned: true\n---\n",
    "Books/Part 10.md": "---\nrating: 5\nauthor: '[[Austen]]'\nstatus: done\nread: 2024-01-11\n---\n",
    "Books/part 9.md": "---\nrating: 3\nauthor: '[[Woolf]]'\nstatus: reading\nowned: false\n---\n",
    "Books/Unrated.md": "rating:: 9",
    "Books/Lost.md": "#lost",
    "Books/Scan.pdf": "data",
    "Austen.md": "![[Books.base#By author]]",
}
EMMA, TEN, NINE, UNRATED = list(LIBRARY)[1:5]
FAILING = {
    "Done.md": "---\ndue: 2024-05-01\n---\n",
    "Template.md": "---\ndue: '{{date}}'\n---\n",
    "Filter.base": base(filters="due.year == 2024"),
    "Negated.base": base(filters={"not": ["due.year != 2024"]}),
    "Guarded.base": base(filters={"and": ["due.year == 2024", "file.name != 'Template'"]}),
    "Cell.base": base(formulas={"year": "due.year"}, filters="due", order=["formula.year"]),
    "Never.base": base(filters="due.abs() > 0"),
    "Created.base": base(order=["file.ctime"]),
}
SHOWING = {
    "Woolf.md": """---
least: 4
---
Ünïcödé `![[Code.base]]` [[Linked.base]]

> [!note]
> ```base
> filters: rating >= this.least
> ```

![[Books.base#By author]] ![[Gone.base]] ![[Books.base#Shelves]]

~~~base
views: [{name: Table, filters: file == this}]
~~~

```dataview
LIST
```
""",
    "Dataview.md": "```dataview\nLIST\n```",
    "Renamed.md": "![[Books.base#Old name]]",
}
HUGE = base(
    formulas={"text": "'x'.repeat(99999)", "list": "formula.text.split('')"},
    filters="file == this",
    order=["file.name", "formula.text", "formula.list"],
)


@pytest.fixture(scope="module")
def kb(open_shared):
    return open_shared(LIBRARY | FAILING | SHOWING | {"Huge.base": HUGE})


@pytest.fixture
def open_with(vault, enter):
    return lambda files: enter(KnowledgeBase.open(fill(vault, files), watch=False))


async def test_a_client_reads_a_base(vault, era):
    async with connect(fill(vault, LIBRARY), era) as client:
        with anyio.fail_after(PATIENCE_SECONDS):
            while "indexing" in (table := await call(client, "read_base", id="Books.base")):
                await anyio.sleep(0.05)
        embedded = await call(client, "read_base", id="Austen")
        unknown = await refusal(client, "read_base", id="Books.base", view="Worst")
        plain = await refusal(client, "read_base", id=EMMA)

    assert table["views"][:2] == ["Best", "By author"]
    assert table["columns"] == ["file.name", "Score", "author", "formula.stars"]
    assert table["properties"] == ["file.name", "rating", "author", "formula.stars"]
    assert table["rows"] == [
        ["Part 10", 5, "Austen", "*****"],
        ["part 9", 3, "Woolf", "***"],
        ["Emma", 3, "Austen", "***"],
        ["Unrated", None, None, None],
    ]
    assert (table["ids"], table["total"]) == ([TEN, NINE, EMMA, UNRATED], 4)
    assert table.keys().isdisjoint(["notice", "next_cursor", "groups", "matching"])
    assert (embedded["view"], embedded["ids"]) == ("By author", [EMMA, TEN])
    assert "no view 'Worst'" in unknown and "'Top two'" in unknown
    assert "has no base" in plain


def test_limit_groups_and_summaries(kb):
    top = kb.read_base("Books.base", "top two")
    assert (top.ids, top.total, top.matching) == ([TEN, EMMA], 2, 4)
    shelves = kb.read_base("[[Books.base#Shelves]]")
    assert (shelves.ids, shelves.groups) == ([EMMA, TEN, NINE, UNRATED], ["done", "done", "reading", None])
    board = kb.read_base("Books.base", "Board")
    assert board.ids == [NINE, EMMA, TEN]
    assert "`groupOrder` does not show: 1" in board.notice
    assert kb.read_base("Books.base", "Ticked").ids == [NINE, TEN, UNRATED, EMMA]
    totals = kb.read_base("Books.base", "Totals").summaries
    assert totals == {"rating": 3.67, "note.rating": 22, "read": "10 days", "owned": 1, "status": 2}
    assert "`this`, which is the base itself" in kb.read_base("Books.base", "By author").notice
    stale = kb.read_base("Books.base", "Stale")
    assert stale.rows[0] == [None, None]
    assert all(name in stale.notice for name in ("`formula.gone`", "`file.tasks`", "`filter`", "'Mode'"))


def test_a_failure_on_some_files_is_told(kb):
    for name in ("Filter.base", "Negated.base"):
        table = kb.read_base(name)
        assert table.ids == ["Done.md"]
        assert "'Template.md': Cannot find \"year\" on type String" in table.notice
    assert kb.read_base("Guarded.base").notice is None
    cells = kb.read_base("Cell.base")
    assert cells.rows == [[2024], [None]]
    assert "`formula.year` is null where it fails, as on 'Template.md'" in cells.notice
    with pytest.raises(InvalidInput, match='Cannot find function "abs" on type Date'):
        kb.read_base("Never.base")
    assert ("`file.ctime`" in (kb.read_base("Created.base").notice or "")) == (sys.platform == "linux")


def test_each_base_of_a_note_can_be_read(kb):
    first = kb.read_base("Woolf")
    assert first.ids == [TEN]
    assert first.views[:2] + first.views[-2:] == ["Table", "Books.base#Best", "Gone.base", "block 2#Table"]
    assert "'Books.base#By author', 'Books.base#Shelves', 'Gone.base', 'block 2#Table'" in first.notice
    assert "dataview blocks are not evaluated" in first.notice
    for view in ("Books.base#By author", "Books.base", "By author"):
        assert kb.read_base("Woolf", view).ids == [NINE]
    assert kb.read_base("Woolf", "block 2#Table").ids == ["Woolf.md"]
    with pytest.raises(NotFound, match=r"'Gone\.base' does not exist"):
        kb.read_base("Woolf", "Gone.base")
    with pytest.raises(InvalidInput, match=r"has no base\. The note's dataview"):
        kb.read_base("Dataview")
    with pytest.raises(NotFound, match=r"no view 'Old name'\. The views are 'Best'"):
        kb.read_base("Renamed")
    assert kb.read_base("Renamed", "Best").total == 4


def test_a_malformed_base_is_refused(open_with, vault):
    kb = open_with({"Note.md": "![[Bad.base]]", "Bad.base": "", "Scan.pdf": "data"})
    for text, cause in {
        "views:\n  - name: [": "not valid YAML at line",
        "just words": "must be a mapping",
        "views: {name: x}": "`views` must be a list",
        "filters: {xor: [a]}": "but not `xor`",
        "filters:\n  and:\n    - !done": "quotes",
        "filters:\n  and:\n    - ! done": "quotes",
        'filters:\n  and:\n    - !file.hasTag("a") && done': "quotes",
        "filters: {and: ['false', 'x.sparkle()']}": 'Cannot find function "sparkle"',
        "formulas: {pair: [a, b]}": "must be text",
        "views: [{limit: few}]": "`limit` must be a number",
        "views: [{sort: [{property: a, direction: up}]}]": "ASC or DESC",
        "views: [{order: [{a: b}]}]": "must name a property",
    }.items():
        fill(vault, {"Bad.base": text})
        for id in ("Note.md", "Bad.base"):
            with pytest.raises(InvalidInput, match=cause):
                kb.read_base(id)
    with pytest.raises(InvalidInput, match="has no base"):
        kb.read_base("Scan.pdf")
    with pytest.raises(NotFound):
        kb.read_base("Missing.base")


def test_rows_are_the_files_of_the_bases_own_source(tmp_path, enter, home):
    first = fill(tmp_path / "first", {"Mine.md": "", "Empty.base": "", "Private/Diary.md": "", "a.zip": "data"})
    second = fill(tmp_path / "second", {"Theirs.md": "", "All.base": "views: []"})
    sources = f"[sources.first]\nurl = '{first}'\nexclude = ['Private']\n[sources.second]\nurl = '{second}'\n"
    fill(home, {"config.toml": sources})
    kb = enter(KnowledgeBase.open(watch=False))

    assert kb.read_base("Empty.base").ids == ["a.zip", "Empty.base", "Mine.md"]
    assert kb.read_base("second:All.base").ids == ["second:All.base", "second:Theirs.md"]
    kb.write("New", "")
    assert "New.md" in kb.read_base("Empty.base").ids


def test_many_files_give_what_each_gives_alone_page_by_page(open_with):
    """From some hundred files on, an expression is evaluated once for each distinct value that it reads."""
    values = [1, 2.5, 0.1 + 0.2, "1", True, None, "[[Index]]", ["[[Index]]"], "2024-05-01", {"a": 1}, [], 'é"x']
    files = {"A/Index.md": "", "B/Index.md": "", "Twice.md": "---\nN: 1\nn: 2\n---\n"}
    for number in range(240):
        properties = {"Value" if number % 7 else "value": values[number % len(values)], "n": number}
        files[f"{'AB'[number // 120]}/{number}.md"] = f"---\n{yaml.safe_dump(properties)}---\n#t{number % 3}"
    filters = [
        "value == 1",
        "value == 0.1 + 0.2 || value.isType('date') || value.isType('object')",
        "value == file('B/Index')",
        "file.hasProperty('value') && value.isEmpty()",
        "n % 50 == 2",
        "file.hasTag('t1') && file.inFolder('A') && file.ext == 'md'",
        "file.backlinks.isEmpty() == (file.size > 0)",
    ]
    formulas = {f"f{number}": text for number, text in enumerate(filters)}
    views = [{"name": "All", "order": [f"formula.{name}" for name in formulas]}]
    views += [{"name": name, "filters": text} for name, text in formulas.items()]
    kb = open_with(files | {"Many.base": yaml.safe_dump({"formulas": formulas, "views": views})})

    pages = [kb.read_base("Many.base", page_chars=4000)]
    while cursor := pages[-1].next_cursor:
        pages.append(kb.read_base("Many.base", cursor=cursor, page_chars=4000))
    rows = [(id, row) for page in pages for id, row in zip(page.ids, page.rows, strict=True)]
    assert len(pages) > 2
    assert len(dict(rows)) == len(rows) == pages[0].total == len(files) + 1
    for position, name in enumerate(formulas):
        expected = [id for id, row in rows if row[position]]
        assert expected
        assert kb.read_base("Many.base", name).ids == expected
    with pytest.raises(InvalidInput, match="cursor"):
        kb.read_base("Many.base", "f0", pages[0].next_cursor)


def test_a_huge_row_is_cut(kb):
    table = kb.read_base("Huge.base")
    [[name, text, items]] = table.rows
    assert (name, text[-2:], items[-2:]) == ("Huge.base", "x…", ["x", "…"])
    assert len(json.dumps(table.rows)) < kb.config.limits.page_chars
    assert "are cut" in table.notice


def test_a_runaway_pattern_is_stopped(open_with, home):
    fill(home, {"config.toml": "[limits]\nquestion_seconds = 1\n"})
    kb = open_with({"Slow.base": base(filters="/^(a+)+$/.matches('a'.repeat(60) + '!')"), "Quick.base": ""})

    with pytest.raises(InvalidInput, match="time limit"):
        for _ in range(20):
            with suppress(Unavailable):  # A starved worker is stopped too, but the pattern is not blamed.
                kb.read_base("Slow.base")
    assert kb.read_base("Quick.base").total == 2


def test_a_table_says_what_it_has_passed_over(vault):
    base = """
    formulas: {deadline: start + "2w", hyphen: is-task}
    views: [{type: table, order: [formula.deadline, formula.hyphen], summaries: {cost: Sum}, filters: cost}]"""
    notes = {"a.md": "---\nstart: 2026-03-01\ncost: 5\nis-task: true\n---\n", "b.md": "---\ncost: '20'\n---\n"}
    with KnowledgeBase.open(fill(vault, {"A.base": base, **notes}), watch=False) as kb:
        table = kb.read_base("A.base")
    assert table.rows == [["2026-03-15", None], [None, None]]
    assert 'write `note["is-task"]`' in table.notice and "not in its summary: 1" in table.notice


def test_the_pages_of_a_shuffled_view_agree(vault):
    base = "formulas: {r: random()}\nviews: [{type: table, sort: [{property: formula.r}]}]"
    fill(vault, {"A.base": base, **{f"{number}.md": "" for number in range(30)}})
    with KnowledgeBase.open(vault, watch=False) as kb:
        pages = [kb.read_base("A.base", page_chars=500)]
        while pages[-1].next_cursor:
            pages.append(kb.read_base("A.base", cursor=pages[-1].next_cursor, page_chars=500))
    ids = [id for page in pages for id in page.ids]
    assert len(pages) > 2 and len(ids) == len(set(ids)) == 31
