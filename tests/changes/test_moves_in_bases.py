"""A move reaches the bases that name what has moved."""

import codecs
import json
import random

import pytest
import yaml

import pkb

BOOKS = {
    "Categories/Books.md": "",
    "Dune.md": '---\ncategories: ["[[Books]]"]\n---\n',
    "Pictures/cover.png": b"\x89PNG",
}


def filtered(*expressions):
    return "filters:\n  and:\n" + "".join(f"    - {expression}\n" for expression in expressions)


def after_move(opened, disk, base, id="Categories/Books", to="Topics/Reading", files=()):
    moved = opened(BOOKS | {"A.base": base} | dict(files)).move(id, to)
    return disk["A.base"], moved


def after_move_of_all(opened, disk, bases, to="Topics/Reading"):
    files = {f"{number}.base": base for number, base in enumerate(bases)}
    moved = opened(BOOKS | files).move("Categories/Books", to)
    return [disk[path] for path in files], moved


def test_an_expression_follows_a_note(opened, disk):
    cases = [
        ('categories.contains(link("Books"))', 'categories.contains(link("Reading"))'),
        ("categories.contains(link( 'books' , 'Books'))", "categories.contains(link( 'Reading' , 'Books'))"),
        ('up == link("Categories/Books#Top")', 'up == link("Topics/Reading#Top")'),
        ('up == file("Categories/Books.md")', 'up == file("Topics/Reading.md")'),
        ('categories.contains("[[Books|all Books]]")', 'categories.contains("[[Reading|all Books]]")'),
        ('file.hasLink("Books")', 'file.hasLink("Reading")'),
        ('linksTo(file.file, "Books")', 'linksTo(file.file, "Reading")'),
        ('link(if(a, "Books", "Dune"))', 'link(if(a, "Reading", "Dune"))'),
        ('file.path == "Categories/Books.md"', 'file.path == "Topics/Reading.md"'),
        ('file.name != "Books" && title == "Booksy"', 'file.name != "Reading" && title == "Booksy"'),
        ('up.asFile().basename == "Books"', 'up.asFile().basename == "Reading"'),
        ("""'["Books", "Dune"].contains(file.name)'""", """'["Reading", "Dune"].contains(file.name)'"""),
    ]
    texts, moved = after_move_of_all(opened, disk, [filtered(before) for before, _ in cases])
    assert (texts, moved.notice) == ([filtered(after) for _, after in cases], None)
    assert len(moved.updated) == len(cases) + 1


def test_an_expression_follows_a_folder(opened, disk):
    expressions = [
        'file.inFolder("Categories")',
        'file.inFolder("/Categories/Deep/")',
        'file.folder == "Categories"',
        'file.folder.startsWith("Categories")',
        'file.path.startsWith("Categories/")',
        'file.path != "Categories/Books.md"',
        'link("Categories/Books")',
    ]
    base = filtered(*expressions) + "newItemFolder: Categories\nnewItemTemplate: Categories/Books.md\n"
    text, moved = after_move(opened, disk, base, "Categories", "Old/Topics", {"Categories/Deep/Note.md": ""})
    assert (text, moved.notice) == (base.replace("Categories", "Old/Topics"), None)


def test_a_picture_is_followed(opened, disk):
    base = 'formulas:\n  a: image("cover.png")\n  b: image("https://example.org/cover.png")\n'
    text, _ = after_move(opened, disk, base, "Pictures/cover.png", "front")
    assert text == base.replace('("cover', '("front')


def test_the_quoting_of_yaml_and_of_the_expression_stays(opened, disk):
    cases = [
        ('link("Books") # Books', 'link("Ada\'s") # Books'),
        ("link('Books')", "link('Ada\\'s')"),
        ("'!link(\"Books\") && ''Books'''", "'!link(\"Ada''s\") && ''Books'''"),
        ('"\\x61 ==\\tlink(\\"B\\u006foks\\") \\\n      && b"', '"\\x61 ==\\tlink(\\"Ada\'s\\") \\\n      && b"'),
        ('a &&\n      link("B\\u006foks", "\\u00e9")', 'a &&\n      link("Ada\'s", "\\u00e9")'),
        ('>- # Books\n      "🌲é" &&\n\n      link("Books")', '>- # Books\n      "🌲é" &&\n\n      link("Ada\'s")'),
        ('&one link("Books")\n    - *one', '&one link("Ada\'s")\n    - *one'),
    ]
    texts, _ = after_move_of_all(opened, disk, [filtered(before) for before, _ in cases], to="Ada's")
    assert texts == [filtered(after) for _, after in cases]


def test_a_plain_scalar_gains_quotes_only_if_it_must(opened, disk):
    base = 'filters: [link("Books")]\nformulas:\n  a: link("Books")\n'
    text, _ = after_move(opened, disk, base, to="Books, old")
    assert text == 'filters: [\'link("Books, old")\']\nformulas:\n  a: link("Books, old")\n'


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encoding_and_line_ends_stay(opened, disk, mark, encoding, line_end):
    def saved(name):
        return mark + ("# é\n" + filtered("a", f'link("{name}")')).replace("\n", line_end).encode(encoding)

    opened(BOOKS | {"A.base": saved("Books")}).move("Categories/Books", "Reading")
    assert disk.files()["A.base"] == saved("Reading")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_block_in_a_note_follows_wherever_it_stands(opened, disk, line_end):
    def part(name, margin):
        lines = ["```base", *filtered(f'link("{name}", "é")').splitlines(), "```"]
        block = "".join(f"{margin}{line}\n" for line in lines)
        return f'- 🌲 [[{name}]]\n{block}\n```yaml\nfilters: link("Books")\n```\n'.replace("\n", line_end)

    def note(name):
        return "".join(part(name, margin) for margin in ["", "> ", ">", "\t", "  > > "])

    moved = opened(BOOKS | {"Host.md": note("Books")}).move("Categories/Books", "Reading")
    assert (disk["Host.md"], moved.updated) == (note("Reading"), ["Dune.md", "Host.md"])


def test_a_block_follows_in_a_canvas_and_in_the_note_that_moves(opened, disk):
    block = '```base\nfilters: categories.contains(link("Books"))\n```\n'
    canvas = json.dumps({"nodes": [{"id": "1", "type": "text", "text": block}]})
    kb = opened(BOOKS | {"Categories/Books.md": block, "Map.canvas": canvas})
    assert kb.move("Categories/Books", "Reading").updated == ["Dune.md", "Map.canvas", "Reading.md"]
    assert disk["Map.canvas"] == canvas.replace("Books", "Reading")
    assert kb.read_base("Reading").ids == ["Dune.md"]


def test_the_order_of_groups_follows_and_names_of_views_stay(opened, disk):
    base = 'views:\n  - name: Books\n    groupBy: categories\n    groupOrder: ["[[Books]]"]\n'
    assert after_move(opened, disk, base)[0] == base.replace("[[Books", "[[Reading")


def test_a_link_that_the_new_name_would_capture_keeps_its_file(opened, disk):
    text, _ = after_move(opened, disk, filtered('link("Books")'), "Dune", "Books")
    assert text == filtered('link("Categories/Books")')


def test_a_base_whose_rows_may_change_is_named_and_left_alone(opened, disk):
    expressions = [
        'file.name.contains("Books")',
        'file.name.startsWith("Rea")',
        'categories.contains("Books")',
        "/^Books$/.matches(file.name)",
        'link("Books" + suffix)',
        'file.name.slice(0, 5) == "Books"',
        'list(shelves).filter(value.name == "Books")',
        'link("Books"',
        '[link("Books")',
    ]
    bases = list(map(filtered, expressions))
    texts, moved = after_move_of_all(opened, disk, bases)
    assert texts == bases
    assert ", ".join(f"'{number}.base'" for number in range(len(bases))) + " may show other rows" in moved.notice


def test_a_text_that_only_looks_like_the_name_stays_without_a_word(opened, disk):
    expressions = [
        'file.inFolder("Categories")',
        'file.name.contains("Template")',
        'file.hasTag("Books")',
        'if(a, "Books", "")',
    ]
    text, moved = after_move(opened, disk, filtered(*expressions))
    assert (text, moved.notice) == (filtered(*expressions), None)


@pytest.mark.parametrize(
    ("expression", "id", "other"),
    [
        ('file.name == "Books"', "Categories/Books", "Shop/Books.md"),
        ('file.folder.startsWith("Categories")', "Categories", "Categories 2/Note.md"),
    ],
)
def test_a_test_that_other_files_pass_too_stays_and_is_named(opened, disk, expression, id, other):
    text, moved = after_move(opened, disk, filtered(expression), id, "Topics", {other: ""})
    assert text == filtered(expression)
    assert "'A.base'" in moved.notice


def test_a_base_in_any_style_of_yaml_names_the_new_file_and_is_otherwise_the_same(opened, disk):
    chance = random.Random(17)
    old, new = "Old \N{EVERGREEN TREE} books", "Ada's {new}, 100% é & co"

    def base(name, words):
        return {"filters": {"or": [f'{words[0]} + link("{name}", "{words[1]}")']}, "newItemTemplate": f"{name}.md"}

    def in_some_style(words):
        style = {"default_style": chance.choice([None, *"'\"|>"]), "default_flow_style": chance.random() < 0.3}
        layout = {"width": chance.randint(10, 60), "line_break": chance.choice(["\n", "\r\n"])}
        return yaml.dump(base(old, words), allow_unicode=chance.random() < 0.5, **style, **layout)

    pieces = ["a", "é", "'b: c'", "' #d'", "\n\n e", "\tf", "'\xa0'", "'\\\\'"]
    words = {f"{n}.base": [" + ".join(chance.choices(pieces, k=4)) for _ in range(2)] for n in range(200)}
    opened({f"{old}.md": ""} | {path: in_some_style(words[path]) for path in words}).move(old, new)
    for path in words:
        assert yaml.safe_load(disk[path]) == base(new, words[path]), disk[path]


def test_a_protected_base_refuses_the_move(opened, disk):
    kb = opened(BOOKS | {"A.base": filtered('link("Books")')}, protect=["*.base"])
    before = disk.tree()
    with pytest.raises(pkb.Forbidden, match=r"Nothing was moved.*'A\.base'"):
        kb.move("Categories/Books", "Reading")
    assert disk.tree() == before


def test_a_base_that_is_saved_just_before_the_move_counts_as_it_is(opened, disk):
    kb = opened(BOOKS | {"A.base": filtered("a")})
    kb.sync()
    disk.put({"A.base": filtered('link("Books")')})
    kb.move("Categories/Books", "Reading")
    assert disk["A.base"] == filtered('link("Reading")')
