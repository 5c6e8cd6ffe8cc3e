"""What `set_property` is given reads back as it was meant, in pkb and in another YAML reader."""

import json
import re

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pkb.changes.editing.actions import apply_edit
from pkb.formats.note.frontmatter import read_frontmatter

seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)
NOTE = b"---\nbefore: 1\nkey: old # why\nafter: 2\n---\nbody\n"


def read_back(text):
    frontmatter = read_frontmatter(apply_edit(NOTE, "set_property", text, key="key").decode())
    assert list(frontmatter.properties) == ["before", "key", "after"]
    return frontmatter.properties["key"], frontmatter.source


@pytest.mark.parametrize(
    "text",
    [
        *("Fix bug #12 today", "Roof: the plan", "Re: re: hello:", "#tag", "#a #b", "[[Soup]]", "![[a.png|20]]"),
        *("[[Soup]] and bread", "[draft] Plan", "[site](https://example.org)", "[draft] #12", "{braces} too"),
        *('"Hello", she said', "'tis the season", "*bold*", "&more of it", "!important thing", "@home", "%", "`x`"),
        *("> quoted", "| piped", "|", "? what", "-", "---", "...", "01234", "+4412345", "1234567890123456789"),
        *("no", "12:30", "0x1F", "1_000", "{name}", "{{date}} x", "Note: one\nNote: two", "- a\n  - b", "a#b", "-a"),
        *("one line\nand another", "Note: this\nand that", "v\n---\nbody", "a\tb", "a\u2028b", "a\x85b", "a\x7fb"),
    ],
)
def test_words_stay_the_words_that_they_are(text):
    value, source = read_back(text)
    assert value == yaml.safe_load(source)["key"] == text


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("- #a\n- #b", ["#a", "#b"]),
        ("- [[A]]\n- [[B|the b]]", ["[[A]]", "[[B|the b]]"]),
        ("- Roof: the plan\n- Fix bug #12\n- 3", ["Roof: the plan", "Fix bug #12", 3]),
        ("[[A]], [[B, the second]]", ["[[A]]", "[[B, the second]]"]),
        ("[[[A]], [[B]]]", ["[[A]]", "[[B]]"]),
        ("[#a, b #2, Roof: the plan, 'x, y']", ["#a", "b #2", "Roof: the plan", "x, y"]),
        ("[a,\n b]", ["a", "b"]),
        ("[]", []),
        ("[https://a.b/c?d=1#e, x]", ["https://a.b/c?d=1#e", "x"]),
        ("- name: a\n- name: b", [{"name": "a"}, {"name": "b"}]),
        ("- Name: a\n  Age: 3\n- Name: b", [{"Name": "a", "Age": 3}, {"Name": "b"}]),
        ("- Re: one\n- Re: two", ["Re: one", "Re: two"]),
        ("- |\n  one\n  two\n- b", ["one\ntwo\n", "b"]),
        ("[[1, 2], [3]]", [[1, 2], [3]]),
        ("{up: [[A]], n: 1}", {"up": "[[A]]", "n": 1}),
        ("title: Fix #12\nup: [[A]]\ntags:\n  - #a", {"title": "Fix #12", "up": "[[A]]", "tags": ["#a"]}),
        (
            "- name: Ada\n  age: 36\n- name: Bob #2\n  age: 7",
            [{"name": "Ada", "age": 36}, {"name": "Bob #2", "age": 7}],
        ),
        ("|\n  one # 1\n  two: 2", "one # 1\ntwo: 2\n"),
        ('"true"', "true"),
        (r'"C:\path"', r"C:\path"),
        (r'"\ud83c\udf35"', "🌵"),
        ("'it''s'", "it's"),
        ("true", True),
        ("-3", -3),
        ("2.5", 2.5),
        ("", None),
    ],
)
def test_lists_mappings_and_plain_values_keep_their_type(text, meant):
    value, source = read_back(text)
    assert value == yaml.safe_load(source)["key"] == meant


PIECES = [*"#:-*&!@%`|>?'\"[]{}\\,= \té", " #", ": ", "word", "12", "[[A]]", "http://x", "{{date}}", "---"]
words = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
# A letter at one end sets words apart from what is meant as YAML, such as a list or a quoted text.
prose = st.one_of(words.map("x{}".format), words.map("{}x".format)).map(str.strip)


@seeded
@given(st.lists(prose, min_size=1, max_size=2).map("\n".join))
def test_any_prose_reads_back_as_itself(text):
    assume(not text.startswith(("- ", "|\n", ">\n")) and not ("\n" in text and re.match(r"\w[\w ./-]*:\s", text)))
    assume(not (text[0] in "[{" and not {"]", "}"} & set(text)))  # A list that is never closed is refused.
    assume(text[0] + text[-1] not in ("''", '""', "[]", "{}"))
    value, source = read_back(text)
    assert value == yaml.safe_load(source)["key"] == text


@seeded
@given(st.lists(prose, min_size=1, max_size=4))
def test_any_items_read_back_as_a_list_of_them(items):
    assume(not any(item.startswith(("- ", "[", "{")) for item in items))
    assume(len(items) == 1 or not all(re.match(r"[a-z]+: ", item) for item in items))  # Those may be records.
    assert read_back("\n".join(f"- {item}" for item in items))[0] == items


data = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text(max_size=8) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc: #", max_size=3), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(data)
def test_any_json_reads_back_as_its_value(value):
    assume(not re.search(r"\[\[[^\[\]]+\]\]", json.dumps(value)))  # That is a link.
    for ensure_ascii in (True, False):
        assert read_back(json.dumps(value, ensure_ascii=ensure_ascii))[0] == value
