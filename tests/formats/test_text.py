import codecs
from contextlib import suppress
from random import Random

import pytest

from pkb.errors import InvalidInput
from pkb.formats.charsets import decode_labelled
from pkb.formats.note.note import Note
from pkb.formats.text import decode, decode_for_editing, line_number, with_line_ends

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
    decoded = decode_for_editing(SAVED[way])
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
        ("Proszę zapłacić rachunek za prąd do końca miesiąca, bo już jest późno. " * 3, "cp1250"),
        ("“Größe” – 5 € à Noël", "cp1252"),
    ],
)
def test_legacy_encodings_are_recognised(text, encoding):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize("text", ["naïve plan", "à demain", "déjà vu", "½ cup", "Pay £20", "it’s 20 °C", "Ñandú"])
def test_a_short_western_note_is_not_left_to_the_detector(text):
    assert (decode(text.encode("cp1252")).text, decode(text.encode("cp1252")).legacy_encoding) == (text, "cp1252")


def test_a_given_encoding_counts_only_for_what_is_not_unicode():
    assert decode("Чай".encode("cp1251"), "cp1251").text == "Чай"
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        decoded = decode("Чай".encode(unicode), "cp1251")
        assert (decoded.text, decoded.legacy_encoding) == ("Чай", None)


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE])
def test_an_empty_note_keeps_its_mark_and_logs_nothing(data, caplog):
    assert (decode_for_editing(data).text, decode_for_editing(data).encode(""), caplog.text) == ("", data, "")


def test_whatever_may_be_edited_keeps_its_bytes():
    random = Random(14)
    for _ in range(300):
        data = random.choice([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE]) + random.randbytes(random.randrange(40))
        with suppress(InvalidInput):
            decoded = decode_for_editing(data)
            assert decoded.encode(decoded.text) == data


def test_a_part_that_is_cut_inside_a_character_loses_only_that():
    assert decode_labelled("Чай и кофе".encode()[:-1], "UTF-8").text == "Чай и коф\ufffd"
    assert decode_labelled("Grüße".encode()[:-2], "UTF-8").text == "Grü\ufffd"
    assert decode("Grüße".encode("utf-8-sig")[:-2]).text == "Grü\ufffd"


def test_text_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(InvalidInput, match="'🌵'"):
        decode(b"caf\xe9").encode("café 🌵")


@pytest.mark.parametrize("label", ["gb2312", "GBK", "gb18030"])
def test_a_short_name_that_is_valid_utf8_by_chance_goes_by_its_label(label):
    assert decode_labelled("学校".encode("gbk"), label).text == "学校"


@pytest.mark.parametrize("row", ["a,£0.50", "Posten: 1,50 €", "1°C ±1 ½", "one\xa0two", "Müller;José;€ 5;¥ 7"])
def test_a_western_list_that_repeats_a_few_signs_is_western(row):
    assert decode(f"{row}\n".encode("cp1252") * 30).text == f"{row}\n" * 30


def test_a_source_in_utf8_loses_only_an_invalid_byte_and_does_not_edit_that_note():
    data = "Чай и кофе".encode() + b"\xff"
    assert decode(data, "utf-8").text == "Чай и кофе\ufffd"
    with pytest.raises(InvalidInput, match="would damage"):
        decode_for_editing(data, "utf-8")
