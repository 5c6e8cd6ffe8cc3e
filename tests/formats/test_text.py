import codecs

import pytest

from pkb.errors import InvalidInput
from pkb.formats.note.note import Note
from pkb.formats.text import decode, decode_exactly, line_number, with_line_ends

CLEAN = "---\ntitle: Café Zürich\ntags: [a]\n---\n# Top\n\nmañana [[Soup]] #b\n\n```\n# no\n```\n## Next\n"
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "latin-1": CLEAN.encode("latin-1"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_note_reads_the_same_however_it_was_saved(way):
    note = Note("n.md", decode(SAVED[way]).text)
    assert with_line_ends(note.text) == CLEAN
    assert note.frontmatter.properties == {"title": "Café Zürich", "tags": ["a"]}
    assert (note.tags, [link.target for link in note.links]) == (["a", "b"], ["Soup"])
    assert [(h.text, line_number(note.text, h.start)) for h in note.structure.headings] == [("Top", 5), ("Next", 12)]


@pytest.mark.parametrize("way", SAVED)
def test_a_note_is_saved_the_way_it_was(way):
    decoded = decode_exactly(SAVED[way])
    assert decoded.encode(with_line_ends(CLEAN, decoded.line_end)) == SAVED[way]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_one_accent_after_100_kb_of_ascii_is_read(encoding):
    text = "plain words " * 9000 + "ñ"
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Завтра мы пойдём в библиотеку, а потом будем пить чай с вареньем у бабушки.", "cp1251"),
        ("明日は図書館に行って、そのあとで友達とお茶を飲む予定です。", "cp932"),
        ("“Größe” – 5 € à Noël", "cp1252"),
    ],
)
def test_legacy_encodings_are_recognised(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_a_broken_byte_in_utf8_costs_one_character_and_forbids_editing():
    data = "Чай и кофе".encode() + b"\xff"
    assert decode(data).text == "Чай и кофе\ufffd"
    with pytest.raises(InvalidInput, match="would damage"):
        decode_exactly(data)


def test_text_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(InvalidInput, match="'🌵'"):
        decode(b"caf\xe9").encode("café 🌵")
