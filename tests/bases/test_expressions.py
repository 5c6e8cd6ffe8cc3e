"""The expression language, as the formulas of one note."""

import json

import pytest
import yaml

from pkb import InvalidInput

FILES = {
    "Books/Dune.md": """---
author: "[[Frank Herbert|Frank]]"
genres: ["[[Science fiction]]", "[[Nowhere]]"]
Rating: 8
price: 12.50
isbn: 0441013597
version: "1.10"
quoted: "5"
read: 2024-01-31
started: 2024-01-02T20:30
my key: x
größe: 2
tags: [book/novel, Classic]
edition: {year: 1965, by: "[[Frank Herbert]]"}
nothing:
---
pages:: 412
![[cover.png]] See [[Frank Herbert#Life]], [the genre](../Science%20fiction.md) and `[[code]]`. #desert
""",
    "People/Frank Herbert.md": "---\nborn: 1920-10-08\n---\nHe wrote [[Dune]].",
    "Science fiction.md": "",
    "cover.png": "data",
    ".obsidian/types.json": '{"types": {"version": "text", "isbn": "number"}}',
}

VALUES = {
    "1 + 2 * 3 - 4 / 8": 6.5,
    "-7 % 3": -1,
    "1 / 0": "Infinity",
    "(0 / 0).isTruthy()": False,
    "1 < 2 == true && !(2 <= 1) || false": True,
    '"a" + 1 + true + null + [1, 2]': "a1true1, 2",
    "(0.1 + 0.2).toString() + ' ' + 1e21 + ' ' + 1e-7 + ' ' + 100": "0.30000000000000004 1e+21 1e-7 100",
    r'"\u00e9\n\"" + "\ud83c\udf32"': 'é\n"🌲',
    "[1] + [2]": [1, 2],
    "[[1, 2, 3][-1], [1][5], 'abc'[1]]": [3, None, "b"],
    '{"a": 1, b: [2]}.values()': [1, [2]],
    # Properties
    '[rating, note.Rating, note["my key"], file.properties.rating, Größe]': [8, 8, "x", 8, 2],
    "[price, isbn, version, quoted]": [12.5, 441013597, "1.10", "5"],
    "[quoted == 5, quoted > 10, quoted + 1]": [True, False, "51"],
    "pages": None,
    "[edition.year, edition.by.asFile().path, edition.keys()]": [1965, "People/Frank Herbert.md", ["year", "by"]],
    '[file.hasProperty("nothing"), file.hasProperty("pages")]': [True, False],
    # Nulls
    "[missing + 1, missing > 1, missing.lower(), missing.length, list(missing), date(missing)]": [None] * 6,
    "[missing.isEmpty(), !missing, missing == null, missing != 0, !missing.contains('a')]": [True] * 5,
    # Text
    '["Hello".contains("hell"), "Hello".startsWith("hell"), "ab".containsAll("B", "a")]': [True, False, True],
    '["mIX it".title(), " a ".trim(), "abc".slice(-2), "abc".reverse(), "A".LOWER()]': [
        "Mix It",
        "a",
        "bc",
        "cba",
        "a",
    ],
    '["a.b.c".replace(".", "$1"), "ab".split(""), "a b c".split(" ", 2)]': ["a$1b$1c", ["a", "b"], ["a", "b"]],
    r'"Ann Lee".replace(/(\w+) (?<last>\w+)/, "$<last>, $1 ($&, $$, $3)")': "Lee, Ann (Ann Lee, $, $3)",
    r'["a1b22".split(/\d+/), "ab".split(/(?:)/), "a-b".split(/(-)/)]': [["a", "b", ""], ["a", "b"], ["a", "-", "b"]],
    r'[/^\w+$/.matches("é"), /^\p{L}+$/u.matches("é"), /a$/.matches("a\n")]': [False, True, False],
    r'[/^B$/im.matches("a\nb"), /[/\d]\/\u{1F332}/u.matches("1/🌲"), /(?<x>a)\k<x>/.matches("aa")]': [True] * 3,
    r'"a-0".replace(/[\1\s0]/g, "")': "a-",
    r'[/\W/g, /[\W_]/gi, /[^\W_]/g, /[\w-.]/g, /[+-\d]/g].map("ké_1.-".replace(value, ""))': [
        "k_1",
        "k1",
        "é_.-",
        "é",
        "ké_.",
    ],
    r'[/^(_)?a\1$/.matches("a"), /^(_)?a\1$/.matches("_a"), /^a{,2}$/.matches("a")]': [True, False, False],
    "8 / 2 / 2": 2,
    "escapeHTML('<a href=\"x\">')": "&lt;a href=&quot;x&quot;&gt;",
    # Numbers
    "[2.5.round(), (-2.5).round(), 2.345.round(1), (-1.5).abs(), 1.2.ceil(), (-1.2).floor()]": [3, -2, 2.3, 1.5, 2, -2],
    "[2.5.toFixed(0), 1.005.toFixed(2), price.toFixed(2)]": ["3", "1.00", "12.50"],
    '[number("3.5 kg"), number(true), min(3, 1), max(3, 1)]': [3.5, 1, 1, 3],
    # Lists
    "[1, 2, 3].map([10, 20].map(value + index).reduce(acc + value, 0) * value)": [31, 62, 93],
    "[3, 4, 5].filter(value > 3 && index < 2)": [4],
    '["b10", "B9", "_", "ä", 2, 10].sort()': [2, 10, "_", "ä", "B9", "b10"],
    '["2024-02", read, "2023"].sort()': ["2023", "2024-01-31", "2024-02"],
    '[1, "1", 1, [2, [3]]].flat().unique()': [1, "1", 2, 3],
    "[[1, 2].containsAny([5, 2]), [1, 2].containsAll(1, 3), [1] == 1]": [True, False, True],
    "[[1, 2, 6, 'x']].map([value.sum(), value.mean(), value.median(), value.min(), value.max()])": [[9, 3, 2, 1, 6]],
    # Dates
    "[read, started, started.date(), started.time()]": ["2024-01-31", "2024-01-02T20:30:00", "2024-01-02", "20:30:00"],
    '[read + "1M", read - "2 weeks", read + "90m"]': ["2024-03-02", "2024-01-17", "2024-01-31T01:30:00"],
    'date("2024-12-01") + "1M" + "4h" + "3m"': "2025-01-01T04:03:00",
    'read + duration("1d") * 2 + duration("PT1H")': "2024-02-02T01:00:00",
    '[read == "2024-01-31", read > "2024-01-05", started == date("2024-01-02"), read < started]': [True] * 3 + [False],
    '[date("20240131") == read, date("soon"), date("2024-01-31T12:00Z").hour]': [True, None, 13],
    'read.format("dddd, MMMM Do YYYY [week] W")': "Wednesday, January 31st 2024 week 5",
    '[(date("2024-07-01") - read).days, (date("2024-07-01") - read).hours]': [152, 152 * 24 - 1],
    '(date("2024-03-30T02:30") + "1d").format("HH:mm")': "03:30",  # The clocks skip that hour.
    '(date("2024-10-27T01:30Z") - date("2024-10-27T00:30Z")).hours': 1,  # Both are at 02:30.
    '[(date("2020-10-08") - date("1920-10-08")).years, (read - date("2024-03-31")).months]': [100, -2],
    '[((read - date("2024-01-01")) / 86400000).floor(), (now() + "1d") - now() > "20h"]': [30, True],
    '[duration("1y").months, duration("2w").days, duration("36h"), -duration("1M")]': [12, 14, "2 days", "a month"],
    '[(now() - "3d").relative(), (now() + "2h").relative(), today().hour]': ["3 days ago", "in 2 hours", 0],
    # Files, links and tags
    "[file.name, file.fullname, file.folder, file.ext, file]": ["Dune", "Dune.md", "Books", "md", "Dune"],
    '[file("cover.png")].map([value.name, value.basename, value.folder, value.size])': [["cover.png", "cover", "/", 4]],
    "[author, author.toString(), genres]": ["Frank", "[[Frank Herbert|Frank]]", ["Science fiction", "Nowhere"]],
    '[author == file("Frank Herbert"), author == link("People/Frank Herbert.md"), author == file]': [True, True, False],
    '[genres.contains(link("Nowhere")), genres.contains(link("Elsewhere"))]': [True, False],
    "[author.asFile().properties.born.year, author.linksTo(file), genres[1].asFile()]": [1920, True, None],
    "file.links": [
        "Frank",
        "Science fiction",
        "Nowhere",
        "Frank Herbert",
        "Frank Herbert > Life",
        "the genre",
        "cover.png",
    ],
    "[file.embeds, file.backlinks, file.backlinks.length]": [["cover.png"], ["Frank Herbert"], 1],
    '["Nowhere", "code", author, file("cover.png")].map(file.hasLink(value))': [True, False, True, True],
    '[link("Nowhere"), link("code"), author, file].map(file.links.contains(value))': [True, False, True, False],
    '[link(file, "It"), file.asLink(rating), link("https://example.org", "site")]': ["It", "8", "site"],
    "[file.asLink(), file.asLink().toString()]": ["Dune", "[[Books/Dune.md]]"],
    '[image(link("cover.png")), image("https://example.org/a")]': ["![[cover.png]]", "![](https://example.org/a)"],
    '[tags, file.tags.join(" ")]': [["book/novel", "Classic"], "#book/novel #Classic #desert"],
    '["book", "#classic", "boo", "desert"].map(file.hasTag(value))': [True, True, False, True],
    '[tags.contains("book"), tags.contains("desert"), tags[1] == "Classic"]': [True, False, True],
    '["Books/", "Book", ""].map(file.inFolder(value))': [True, False, True],
    '[author.isType("link"), read.isType("Date"), rating.isType("string")]': [True, True, False],
    '[this.file.name, this == file("Cases.base"), this.rating, this["rat" + "ing"]]': ["Cases.base", True, None, None],
    # The functions of the first release
    '[taggedWith(file.file, "book"), not(empty(read)), containsNone(tags, "x"), concat(1, 2)]': [True] * 3 + ["12"],
}

MISTAKES = {
    "if(false, rating.shout())": 'Cannot find function "shout"',
    "if(false, sqrt(2))": 'Cannot find function "sqrt"',
    "file.hasTags('x')": "Did you mean hasTag()",
    "file.lower()": 'Cannot find function "lower" on type File',
    "file.owner": 'Cannot find "owner" on type File',
    'link("x").path': 'Cannot find "path" on type Link',
    "rating.round(1, 2)": "round() cannot be called with 2 arguments",
    "if(rating)": "if() cannot be called with 1 argument",
    "formula.gone": "There is no formula 'gone'",
    "formula.hen": "circular reference among the formulas: hen → egg → hen",
    "rating >": "character 9: expected a value, but found the end",
    "rating = 8": "`=` has no meaning",
    "rating and price": "expected an operator, but found `and`",
    '"open': "a quote is never closed",
    "max(1 2)": "expected `,` or `)`",
    "/(/.matches('')": "regular expression /(/ cannot be used",
    "/a/y.matches('')": "flag `y`",
    "/[a--b]/v.matches('')": "flag `v`",
    r"/[\uD800-\uDBFF]/.matches('')": "half a character",
    'today() + "99999y"': "out of range",
    'duration("1d") * (0 / 0)': "out of range",
    "(" * 200 + "1" + ")" * 200: "nested more than 100 levels",
    " + ".join(["rating"] * 2000): "nested too deeply",
    "file.name.repeat(1e12)": "too large",
    "'x'.repeat(40).split('').reduce(acc + acc, file.name)": "too large",
    "'x'.repeat(999).split('').join('y'.repeat(9999))": "too large",
}


@pytest.fixture(scope="module")
def cell_of(open_shared):
    formulas = {f"f{number}": text for number, text in enumerate([*VALUES, *MISTAKES])}
    base = {
        "filters": 'file.name == "Dune"',
        "formulas": formulas | {"hen": "formula.egg", "egg": "formula.hen"},
        "views": [{"name": name, "order": [f"formula.{name}"]} for name in formulas],
    }
    views = {text: name for name, text in formulas.items()}
    kb = open_shared(FILES | {"Cases.base": yaml.safe_dump(base)})

    def cell_of(expression):
        table = kb.read_base("Cases.base", views[expression])
        assert table.notice is None
        return table.rows[0][0]

    return cell_of


@pytest.mark.parametrize("expression", VALUES)
def test_value(cell_of, expression):
    assert json.dumps(cell_of(expression)) == json.dumps(VALUES[expression])


@pytest.mark.parametrize("expression", MISTAKES, ids=lambda expression: expression[:40])
def test_mistake_is_refused_by_name(cell_of, expression):
    with pytest.raises(InvalidInput) as refusal:
        cell_of(expression)
    assert MISTAKES[expression] in str(refusal.value)
