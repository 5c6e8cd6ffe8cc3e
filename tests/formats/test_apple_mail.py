import io
import plistlib
import random
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from samples import make_message

from pkb.errors import InvalidInput
from pkb.formats.format import AttachedFile, RawFile
from pkb.formats.mail import emlx
from pkb.formats.mail.message import read_mail


def make_emlx(message, flags=1):
    return b"%-10d\n%b%b" % (len(message), message, plistlib.dumps({"flags": flags, "date-received": 1772445600}))


def stub(name):
    headers = b"Content-Type: application/pdf; name=%b\nContent-Transfer-Encoding: quoted-printable\n" % name
    return headers + b"X-Apple-Content-Length: 9\n\n"


def multipart(boundary, *parts):
    body = b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts)
    return b"Content-Type: multipart/mixed; boundary=%b\n\n%b--%b--\n" % (boundary, body, boundary)


FORWARDED = b"Content-Type: message/rfc822\n\n" + multipart(b"f", b"\nInner.", stub(b"c.pdf"))
PARTS = multipart(b"o", b"\nHello.", multipart(b"i", b"\n", stub(b"a.pdf")), stub(b"b.pdf"), FORWARDED)
PARTIAL = make_emlx(b"From: a@b\nMessage-ID: <partial@x>\n" + PARTS)
DETACHED = {"2.2/a.pdf": b"=41", "2.2/.DS_Store": b"x", "3/Mail Attachment.pdf": b"B", "4.2/c.pdf": b"C"}


def read(data, detached=None):
    return emlx.read(RawFile("Messages/7.partial.emlx", data, detached=detached or {}))


def test_an_emlx_is_its_message_byte_for_byte():
    message = make_message("<?xml is how it begins")
    assert emlx.unwrap(RawFile("1.emlx", make_emlx(message))) == message
    assert read(make_emlx(message).replace(b"\n", b"\r\n")).text == "<?xml is how it begins"


@pytest.mark.parametrize(
    ("bits", "flags", "is_junk"),
    [(8623750272, [], False), (0x55, ["seen", "flagged", "answered", "draft"], False), (3, ["seen"], True)],
)
def test_its_flags_come_from_its_property_list(bits, flags, is_junk):
    details = read(make_emlx(make_message(), bits)).details
    assert (details.flags, details.is_junk) == (flags, is_junk)


def test_without_a_date_it_has_that_of_its_arrival():
    assert read(make_emlx(make_message(date=None))).delivered == datetime(2026, 3, 2, 10, tzinfo=UTC)


def test_detached_attachments_are_put_back_by_the_numbers_of_their_parts():
    files = [AttachedFile("a.pdf", b"=41"), AttachedFile("b.pdf", b"B"), AttachedFile("c.pdf", b"C")]
    found = read(PARTIAL, DETACHED)
    assert (found.attachments, found.problem) == (files, None)
    assert read_mail(emlx.unwrap(RawFile("7.partial.emlx", PARTIAL, detached=DETACHED))).attachments == files
    assert read(make_emlx(b"From: a@b\n" + stub(b"a.pdf")), {"1/a.pdf": b"A"}).attachments == [("a.pdf", b"A")]


def test_a_bundle_that_mail_has_unpacked_is_a_zip_file_again():
    files = {"Plan.pages/Index.xml": b"A", "Plan.pages/Data/Roof.jpg": b"B"}
    detached = {f"1/{name}": data for name, data in files.items()} | {"1/Plan.pages/.DS_Store": b"x"}
    found = read(make_emlx(b"From: a@b\n" + stub(b"Plan.pages.zip")), detached)
    archive = zipfile.ZipFile(io.BytesIO(found.attachments[0].data))
    assert ({name: archive.read(name) for name in archive.namelist()}, found.problem) == (files, None)


def test_an_attachment_that_is_not_there_is_named():
    found = read(PARTIAL, {"3/b.pdf": b"B"})
    assert found.details.attachments == ["b.pdf"]
    assert "not downloaded" in found.problem and "'a.pdf', 'c.pdf'" in found.problem


def test_a_file_that_is_cut_off_says_so():
    assert "cut off" in read(make_emlx(make_message("word " * 200))[:600]).problem


@pytest.mark.parametrize("above", ["", "V10/Account/INBOX.mbox/Store/Data/7/", "Attachments/1/2/Data/"])
def test_a_message_and_its_detached_files_lead_to_each_other(above):
    message = f"{above}Messages/7.partial.emlx"
    assert emlx.owner_of(f"{emlx.detached_folder(message)}/2.2/a.pdf") == message
    assert emlx.detached_folder(f"{above}Messages/7.emlx") is emlx.owner_of("Attachments/2024/a.pdf") is None


def test_real_messages_are_read_with_their_attachments(data):
    root, found = data / "formats/emlx", {}
    for path in (root / "Messages").iterdir():
        folder = root / (emlx.detached_folder(f"Messages/{path.name}") or "none")
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.glob("*/*")}
        one = found[path.name.partition(".")[0]] = read(path.read_bytes(), files)
        assert one.text and one.date and one.details.sender and "plist" not in one.text
        assert sorted(file.data for file in one.attachments) == sorted(files.values())
    assert {name for name, one in found.items() if one.problem} == {"114893", "114895"}
    assert "'original.doc'" in found["114893"].problem


def test_a_damaged_file_is_read_or_refused():
    chance = random.Random(14)
    pieces = [b"\n", b"\0", b"--o", b"--", b"9" * 30, b"<?xml", b"</plist>", b"\nX-Apple-Content-Length: 1\n", b""]
    for _ in range(1000):
        data = bytearray(PARTIAL)
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 30])] = chance.choice(pieces)
        with suppress(InvalidInput):
            assert "\0" not in read(bytes(data), DETACHED).text
