import json
import random

import pytest
import yaml

from pkb.formats.note.frontmatter import compose, read_frontmatter, value_of
from pkb.formats.note.note import Note


def read(source):
    return read_frontmatter(f"---\n{source}\n---\nbody")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("01234", "12:30", "no", "on", "1.10", "1e3", "2030-01-02", "🌵", "[[Home]]")),
        *((text, text) for text in ("{{date}}", "{{date:YYYY-MM-DD, HH:mm}}", "<% tp.file.title %>")),
        ("7", 7),
        ("-1.5", -1.5),
        ('"7"', "7"),
        ("True", True),
        ("", None),
        ("a # comment", "a"),
        ('[a, "[[B]]", [[C]]]', ["a", "[[B]]", "[[C]]"]),
        ("{a: {b: 1}}", {"a": {"b": 1}}),
        ("|\n  a\n  ---\n  b", "a\n---\nb\n"),
        ("!!python/object/apply:os.getcwd []", []),
    ],
)
def test_a_value_is_read_as_obsidian_shows_it(written, value):
    found = read(f"key: {written}\nother: 1")
    assert (found.properties, found.problem) == ({"key": value, "other": 1}, None)
    assert json.dumps(found.properties["key"]) == json.dumps(value)  # To Python, 1 is 1.0 and True.


def test_broken_yaml_is_named_and_the_body_is_still_read():
    note = Note("n.md", "---\nx: [1,\n---\n# Top\n#tag")
    assert "not valid YAML at line" in note.frontmatter.problem
    assert (note.titles, note.tags) == (["Top", "n"], ["tag"])


@pytest.mark.parametrize("text", ["", "---", "---\na: 1\n", "\n---\na: 1\n---\n", "---\nJust prose.\n---\n"])
def test_rules_alone_are_no_frontmatter(text):
    found = read_frontmatter(text)
    assert (found.body_start, found.properties, found.problem) == (0, {}, None)


@pytest.mark.parametrize("text", ["---\n---\n", "---\r\n---\r\n", "--- \na: 1\n---", "---\na: 1\n...\n"])
def test_frontmatter_may_be_empty_or_end_the_file(text):
    assert read_frontmatter(text).body_start == len(text)


def test_positions_count_characters():
    text = "---\r\n🌵: {{date}}\r\nb: [é, wanted]\r\n---\r\n"
    found = read_frontmatter(text)
    node = found.root.value[1][1].value[1]
    assert text[found.offset(node.start_mark) : found.offset(node.end_mark)] == "wanted"


@pytest.mark.parametrize(
    "source",
    [
        "a: " + "[" * 5_000_000,
        "a: &a [*a]",
        "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(30)),
        f"a: &a {'x' * 4_000_000}\ntags: [{'*a, ' * 50_000}]",
    ],
    ids=["deep", "recursive", "many aliases", "long alias"],
)
def test_yaml_that_explodes_is_a_problem(source):
    assert "nest" in read(source).problem


def test_any_frontmatter_gives_json_or_a_problem():
    pieces = [
        *("a", "tags", "title", "date", "aliases", "é🌵", "2026-13-01", "0001-01-01T00:00", "1.5", "&x ", "*x", "!t "),
        *(": ", ": ", ": ", "\n", "\n", "\r\n", "\n  ", "- ", "? ", "{{", "}}", "[[", "]]", "](", "\\ud800", "\u2028"),
        *"[]{},'\"#|>%\t\0\x85\\)",
    ]
    rng, parsed = random.Random(1), 0
    for _ in range(5000):
        note = Note("n.md", f"---\n{rng.choice(pieces[:5])}: {''.join(rng.choices(pieces, k=rng.randrange(9)))}\n---\n")
        json.dumps([note.frontmatter.properties, note.titles, note.tags, note.aliases, note.links, str(note.date)])
        assert not (note.frontmatter.problem and note.frontmatter.properties)
        parsed += bool(note.frontmatter.properties)
    assert parsed > 1000


def is_read_as_the_parser_reads_it(source):
    found = read_frontmatter(f"---\n{source}---\n")
    try:
        root = compose(source)
    except yaml.YAMLError:
        return bool(found.problem)
    return found.properties == (value_of(root) if isinstance(root, yaml.MappingNode) else {})


def test_lists_in_brackets_are_read_as_the_yaml_parser_reads_them():
    pieces = [*"aa7é ,,-./:#'[]\n", ", ", "true", "1.50"]
    rng = random.Random(17)
    for _ in range(5000):
        source = f"a: [{''.join(rng.choices(pieces, k=rng.randrange(7)))}]{rng.choice(['', ' ', ' #', 'a'])}\nb: 1\n"
        assert is_read_as_the_parser_reads_it(source), source


def test_quotes_blank_lines_and_colons_in_keys_are_read_as_the_yaml_parser_reads_them():
    keys = ["a: ", "b:c: ", "d:: ", "e:f", "g:\n- ", "h:\n\n", "  "]
    pieces = [*"aa7é🌵  :#'\"\\\t\n\x85\ue000", "true", "{{a}}", "[[a]]"]
    rng = random.Random(6)

    def line():
        quote = rng.choice(["'", '"', ""])
        value = "".join(rng.choices(pieces, k=rng.randrange(3)))
        end = rng.choice(["\n", "\r\n", " \n", "\n\n", "\r\n\r\n", " a\n"])
        return rng.choice(keys) + quote + value + quote + end

    for _ in range(10_000):
        source = "".join(line() for _ in range(rng.randrange(1, 4)))
        assert is_read_as_the_parser_reads_it(source), source


def test_plain_frontmatter_is_read_as_the_yaml_parser_reads_it():
    starts = ["a: ", "b.c:  ", "é:", "1: ", "a:\n- ", "a: \n  - ", "- ", "  - ", "  ", "", "a:"]
    pieces = [*"aaa17é🌵  :#-,[]{}'\"&*!|%\t\x7f\x85\xa0\u2028\ufeff\ue000", "true", "null", "{{a}}", "1.5"]
    rng, parsed = random.Random(5), 0
    for _ in range(20_000):
        end = rng.choice(["\n", "\r\n"])
        values = (rng.choice(["a", "7", "true", ""]) + "".join(rng.choices(pieces, k=rng.randrange(3))) for _ in "123")
        source = "".join(rng.choice(starts) + value + end for value in list(values)[: rng.randrange(1, 4)])
        assert is_read_as_the_parser_reads_it(source), source
        parsed += bool(read(source).properties)
    assert parsed > 2000
