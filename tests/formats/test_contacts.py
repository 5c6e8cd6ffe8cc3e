import pytest
from structured_samples import TEXTS_THAT_LOOK_LIKE_STRUCTURE, escaped, headings, make_vcard, mutations, read_if_valid

from pkb.formats.documents import contacts
from pkb.formats.format import RawFile
from pkb.formats.note.sections import find_section

PICTURE = "/9j/4AAQSkZJRgABAQAAAQABAAD" * 10


def read(*cards, encoding=None):
    return contacts.read(RawFile("People.vcf", b"".join(cards), encoding))


@pytest.mark.parametrize(
    ("lines", "field"),
    [
        ("TEL;WORK;VOICE;PREF:(0113) 496-0000", "Phone (work, preferred): (0113) 496-0000"),
        ("tel;type=CELL;type=pref:+44 7700 900123", "Phone (cell, preferred): +44 7700 900123"),
        ('TEL;VALUE=uri;TYPE="work,fax":tel:+1-555-0100;ext=12', "Phone (work, fax): +1-555-0100 ext. 12"),
        ("item1.TEL:555 0100|item1.X-ABLabel:Boat", "Phone (Boat): 555 0100"),
        ("item2.X-ABLabel:_$!<Anniversary>!$_|item2.X-ABDATE:2001-06-09", "Date (Anniversary): 2001-06-09"),
        (
            r"ADR;TYPE=home:;;1 High St\nFlat 2\; rear;Leeds;;LS1;",
            "Address (home): 1 High St, Flat 2; rear, Leeds, LS1",
        ),
        ('ADR;LABEL="1 High St^nLeeds":;;;;;;', "Address: 1 High St Leeds"),
        ("BDAY:19800322", "Birthday: 1980-03-22"),
        ("BDAY:--0322", "Birthday: --03-22 (month and day)"),
        ("BDAY;X-APPLE-OMIT-YEAR=1604:1604-03-22", "Birthday: --03-22 (month and day)"),
        (r"URL:http\://example.org/a=20b", "Web: http://example.org/a=20b"),
        ("X-SHOE-SIZE:43", "Shoe size: 43"),
        ("N:Slater;;;;", "Name: Slater"),
        ("ORG;CHARSET=ISO-8859-2;QUOTED-PRINTABLE:=A3=F3d=|=BC;Dach=| y", "Organisation: Łódź, Dach y"),
        ("TITLE;ENCODING=BASE64;CHARSET=UTF-8:RGFjaGRlY2tlcg==", "Job title: Dachdecker"),
        (r"X-FOLDER;ENCODING=QUOTED-PRINTABLE:C:\new", r"Folder: C:\new"),
        (f"PHOTO;ENCODING=b;TYPE=JPEG:{PICTURE}| {PICTURE}", "Photo: (left out)"),
        (f"PHOTO;JPEG;BASE64:|{PICTURE}|{PICTURE}|", "Photo: (left out)"),
        (f"LOGO:data:image/png;base64,{PICTURE}", "Logo: (left out)"),
        (f"KEY;TYPE=PGP:-----BEGIN PGP PUBLIC KEY BLOCK-----\\n{PICTURE}", "Key: (left out)"),
        (f"X-POSTER:{PICTURE}", "Poster: (left out)"),
    ],
)
def test_a_field_is_read_as_each_version_and_program_writes_it(lines, field):
    found = read(make_vcard("FN:Roofer", *lines.split("|")))
    assert (found.text, found.problem) == (f"## Roofer\n\n- {field}", None)


def test_every_card_has_a_heading_that_names_it_alone():
    lines = ["N:Family;Given;Middle;Dr.;", "ORG:Roofers;", "TEL:555", "FN:#BAL #", "FN:Twin", "FN:Twin", "FN:"]
    found = read(*map(make_vcard, lines))
    names = ["Dr. Given Middle Family", "Roofers", "555", r"\#BAL \#", "Twin", "Twin (2)", "No name"]
    assert headings(found) == names
    assert [find_section(found.headings, name, len(found.text)).heading for name in names] == found.headings


def test_a_group_names_its_members():
    group = make_vcard("FN:Trades", "KIND:group", "MEMBER:urn:uuid:1", version="4.0")
    assert "- Member: Roofer" in read(group, make_vcard("FN:Roofer", "UID:1")).text


@pytest.mark.parametrize(
    ("card", "of_source", "name", "encoding"),
    [
        (make_vcard("FN:Bäckerei", encoding="utf-16"), None, "Bäckerei", None),
        (make_vcard("FN:Bäckerei", encoding="utf-8-sig"), None, "Bäckerei", None),
        (make_vcard("FN:Bäckerei").replace(b"\xa4", b"\r\n \xa4"), None, "Bäckerei", None),
        (make_vcard("FN:Bäckerei", encoding="cp1252"), None, "Bäckerei", "cp1252"),
        (make_vcard("FN:Дом", encoding="cp1251"), "cp1251", "Дом", "cp1251"),
        (make_vcard("FN;CHARSET=GB2312:学校", encoding="gbk"), None, "学校", "gb2312"),
        (make_vcard("FN:学校", "ORG:北京大学", encoding="gbk"), "gbk", "学校", "gbk"),
        (make_vcard("FN;CHARSET=Shift_JIS:表n", encoding="cp932"), None, "表n", "shift_jis"),
    ],
)
def test_a_name_is_read_in_any_encoding(card, of_source, name, encoding):
    found = read(card, encoding=of_source)
    assert contacts.has_signature("People.vcf", card)
    assert (headings(found), found.details.encoding, found.problem) == ([name], encoding, None)


def test_a_file_that_is_cut_off_inside_a_character_keeps_its_other_names():
    found = read(make_vcard("FN:Bäckerei"), "BEGIN:VCARD\nFN:Mü".encode()[:-1])
    assert headings(found)[0] == "Bäckerei" and "cut off" in found.problem


@pytest.mark.parametrize("text", TEXTS_THAT_LOOK_LIKE_STRUCTURE)
def test_a_note_neither_makes_a_section_nor_swallows_one(text):
    found = read(make_vcard("FN:A", f"NOTE:{escaped(text)}"), make_vcard("FN:B"))
    assert headings(found) == ["A", "B"] and "Agenda" in found.text


def test_a_note_whose_lines_are_not_folded_and_a_card_inside_a_card_are_whole():
    agent = ["AGENT:", "BEGIN:VCARD", "FN:Clerk", "TEL:1", "END:VCARD"]
    found = read(make_vcard("FN:Chair", "NOTE:Rings at", "ten past six", *agent, "TEL:2", version="2.1"))
    assert found.text == "## Chair\n\n- Phone: 2\n\nRings at\nten past six\n\n## Clerk\n\n- Phone: 1"
    assert found.problem is None


def test_a_card_without_an_end_is_named_and_takes_nothing_from_the_next():
    found = read(b"BEGIN:VCARD\nFN:Cut\n", make_vcard("FN:Whole", "TEL:1"))
    assert found.text == "## Cut\n\n## Whole\n\n- Phone: 1"
    assert "Cut" in found.problem and "Whole" not in found.problem


def test_a_genomics_file_is_no_address_book():
    assert not contacts.has_signature("calls.vcf", b"##fileformat=VCFv4.2\n#CHROM\tPOS\n")


def test_the_real_address_books_give_every_card_and_number_and_no_picture(data):
    for path in (data / "formats/vcf").glob("*.vcf"):
        written, found = path.read_text(), read(path.read_bytes())
        assert found.problem is None and len(headings(found)) == written.count("BEGIN:VCARD")
        assert max(map(len, found.text.split())) < 100 and "=C3" not in found.text
        for line in written.splitlines():
            if "TEL" in line.partition(":")[0] and not line.startswith(" "):
                assert line.rpartition(":")[2].partition(";")[0] in found.text


def test_a_damaged_address_book_is_read_or_refused():
    lines = ["N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=C3=", "=91;B", 'a.TEL;TYPE="x,y":1', "a.X-ABLabel:_$!<A>!$_"]
    sample = make_vcard(*lines, "BDAY:--0101", "NOTE;BASE64:QUJD", "PHOTO;ENCODING=b:AAAA", " AAAA", "ADR:;a\\;b") * 2
    hostile = [make_vcard("ADR" + run * 30_000 + ":" + run * 30_000) for run in (";", "\\", '"', "; ", ";a=", "A")]
    hostile += [make_vcard("NOTE;QUOTED-PRINTABLE:" + "=\n" * 30_000), make_vcard("FN:A") * 5000]
    assert sum(bool(read_if_valid(contacts.read, data)) for data in [*mutations(sample, 1500), *hostile]) > 1000
