import pytest
from structured_samples import TEXTS_THAT_LOOK_LIKE_STRUCTURE, card, headings, make_canvas, mutations, read_if_valid

from pkb.errors import InvalidInput
from pkb.formats.documents import canvas
from pkb.formats.format import RawFile


def read(*nodes, edges=()):
    return canvas.read(RawFile("Plan.canvas", make_canvas(*nodes, edges=edges)))


def group(label, x, y, size):
    return card(label, x, y, size, size, "group", label=label)


def test_cards_are_read_in_rows_even_if_they_are_not_quite_level():
    found = read(
        card("d", 200, 300, text="d"), card("b", 200, -10, text="b"), card("a", text="a"), card("c", 0, 305, text="c")
    )
    assert found.text.split("\n\n---\n\n") == ["a", "b", "c", "d"]


def test_a_card_is_in_the_section_of_the_smallest_group_around_it_and_loose_cards_come_first():
    groups = [group("Roof", 10, 10, 300), group("House", 0, 0, 1000), group("Garden", 2000, 0, 500)]
    cards = [card("a", 20, 20, text="slates"), card("b", 500, 500, text="door"), card("c", 0, 950, text="overhangs")]
    found = read(*groups, *cards)
    assert found.text == "overhangs\n\n## House\n\ndoor\n\n### Roof\n\nslates\n\n## Garden"


def test_groups_with_one_place_and_one_label_are_all_sections():
    assert headings(read(*[group("Same", 0, 0, 100)] * 3)) == ["Same", "Same (2)", "Same (3)"]


@pytest.mark.parametrize("text", TEXTS_THAT_LOOK_LIKE_STRUCTURE)
def test_a_card_neither_makes_a_section_nor_swallows_one(text):
    found = read(card("a", -500, text=text), group("House", 0, 0, 100))
    assert headings(found) == ["House"] and "Agenda" in found.text


def test_links_and_tags_are_those_of_file_cards_and_of_text_that_is_not_code():
    found = read(
        card("a", text="# Plän 🏠\n[[Roof#Slates|the roof]] [b](Sub/My%20note.md) #House/roof `[[Code]] #code`\n```"),
        card("b", 200, type="file", file="Scans/Offer [2].pdf", subpath="#page=2"),
        card("c", 400, type="link", url="https://example.org/#top"),
        card("d", 600, text="![[Photo.png]] #house/ROOF #plan"),
    )
    assert [(link.target, found.text[link.start : link.end]) for link in found.links] == [
        ("Roof", "Roof"),
        ("Sub/My note.md", "Sub/My%20note.md"),
        ("Scans/Offer [2].pdf", "Scans/Offer [2].pdf"),
        ("Photo.png", "Photo.png"),
    ]
    assert found.details.tags == ["House/roof", "plan"]
    assert "Web page: https://example.org/#top" in found.text and found.problem is None


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"label": "needs\nfirst"}, "- “Roof” → “Offer.pdf”: needs first"),
        ({"fromEnd": "arrow"}, "- “Roof” ↔ “Offer.pdf”"),
        ({"fromEnd": "arrow", "toEnd": "none"}, "- “Roof” ← “Offer.pdf”"),
        ({"toEnd": "none"}, "- “Roof” — “Offer.pdf”"),
        ({"toNode": "gone"}, "- “Roof” → “Missing card”"),
    ],
)
def test_a_connection_names_its_cards_and_keeps_its_direction_and_label(fields, line):
    nodes = card("a", text="## Roof\nslates"), card("b", type="file", file="Offer.pdf")
    assert read(*nodes, edges=[{"fromNode": "a", "toNode": "b", **fields}]).text.endswith(f"## Connections\n\n{line}")


def test_a_comment_in_a_card_is_marked_as_one_and_does_not_name_the_card():
    nodes = card("a", text="Roof"), card("b", 200, text="%% too dear %%\nSlate")
    found = read(*nodes, edges=[{"fromNode": "a", "toNode": "b"}])
    assert [found.text[start:end] for start, end in found.details.comments] == ["%% too dear %%"]
    assert found.text.endswith("“Roof” → “Slate”")


def test_a_new_canvas_is_empty_a_broken_one_is_refused_and_an_unknown_card_is_reported():
    assert canvas.read(RawFile("New.canvas", b"{}"))[:1] == ("",)
    with pytest.raises(InvalidInput, match="not valid JSON"):
        canvas.read(RawFile("Cut.canvas", make_canvas(card("a", text="a"))[:-5]))
    assert "left out: 1" in read(card("a", type="drawing", strokes=[1])).problem


def test_the_real_canvases_are_read_whole(data):
    paths = {path.name: path for path in (data / "obsidian").rglob("*.canvas")}
    found = {name: canvas.read(RawFile(name, path.read_bytes())) for name, path in paths.items()}
    assert not any(each.problem for each in found.values())
    targets = {link.target for link in found["sample.canvas"].links}
    assert targets == {"readme.md", "_site/logo.svg", "/docs/apps.md", "spec/1.0.md"}
    code = found["Frontmatter code.canvas"]
    assert headings(code) == ["Connections"] and not code.details.tags
    assert [link.target for link in code.links] == ["Tags in Frontmatter"]


def test_a_damaged_canvas_is_read_or_refused():
    nodes = group("House", 0, 0, 500), card("a", text="# [[Roof]] #tag"), card("b", type="file", file="a.md")
    sample = make_canvas(*nodes, edges=[{"fromNode": "a", "toNode": "b", "label": "x"}])
    hostile = [b"[" * 100_000, make_canvas(card("a", text="\n" * 100_000 + "```"), card("b", text="- \n" * 20_000))]
    assert sum(bool(read_if_valid(canvas.read, data)) for data in [*mutations(sample, 1500), *hostile]) > 100
