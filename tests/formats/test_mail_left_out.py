import base64
import random

import pytest
from samples import make_message

from pkb.formats.format import AttachedFile, RawFile
from pkb.formats.mail import message, smime

SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
ENVELOPED_DATA = bytes.fromhex("06092a864886f70d010703")
DATA = bytes.fromhex("06092a864886f70d010701")
CONTENT = make_message("The roof is done.", attachments={"a.pdf": b"x" * 300})


def read(data):
    return message.read(RawFile("a.eml", b"From: a@b\n" + data))


def definite(tag, *content):
    return bytes([tag, 0x82]) + len(b"".join(content)).to_bytes(2) + b"".join(content)


def indefinite(tag, *content):
    return bytes([tag, 0x80]) + b"".join(content) + b"\0\0"


def signed(element, content):
    version, algorithms, signers = b"\2\1\1", element(0x31, element(0x30, DATA)), element(0x31)
    inside = element(0x30, version, algorithms, element(0x30, DATA, *content), signers)
    return element(0x30, SIGNED_DATA, element(0xA0, inside))


def in_p7m(data, name=b"smime.p7m"):
    head = b"Content-Type: application/pkcs7-mime; name=%b\nContent-Transfer-Encoding: base64\n\n" % name
    return head + base64.encodebytes(data)


def beside_text(part, kind=b"mixed"):
    return b"Content-Type: multipart/%b; boundary=b\n\n--b\n\nHello.\n--b\n%b\n--b--\n" % (kind, part)


IN_ONE = signed(definite, [definite(0xA0, definite(4, CONTENT))])
IN_PIECES = signed(
    indefinite, [indefinite(0xA0, indefinite(0x24, definite(4, CONTENT[:99]), definite(4, CONTENT[99:])))]
)


@pytest.mark.parametrize("data", [IN_ONE, IN_PIECES], ids=["DER", "BER"])
def test_a_message_inside_its_signature_is_read(data):
    found = read(in_p7m(data))
    assert (found.text, found.attachments, found.problem) == ("The roof is done.", [("a.pdf", b"x" * 300)], None)


def test_a_signed_file_stays_an_attachment():
    assert read(beside_text(in_p7m(IN_ONE, b"a.pdf.p7m"))).attachments == [AttachedFile("a.pdf.p7m", IN_ONE)]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (in_p7m(definite(0x30, ENVELOPED_DATA)), "encrypted with S/MIME"),
        (in_p7m(IN_PIECES[:200]), "cannot be unpacked"),
        (in_p7m(signed(definite, [])), "cannot be unpacked"),
        (in_p7m(signed(indefinite, [])), "cannot be unpacked"),
        (beside_text(b"Content-Type: application/octet-stream\n\nx", b"encrypted"), "encrypted with PGP"),
        (b"\n-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----\n", "encrypted with PGP"),
        (beside_text(b"Content-Type: application/x-microsoft-rpmsg-message\n\nx"), "rights management"),
        (beside_text(b'Content-Type: text/x-moz-deleted; name="Deleted: a.pdf"\n\nx'), "'Deleted: a.pdf'"),
        (beside_text(b"Content-Type: application/pdf; name=a.pdf\nX-Mozilla-Altered: x\n\n"), "Thunderbird: 'a.pdf'"),
        (beside_text(b"Content-Type: message/external-body; name=a.pdf\n\n"), "where it is kept: 'a.pdf'"),
        (b"Content-Type: message/partial; number=1\n\nx", "one piece"),
        (b"X-Mozilla-Status: 0401\n\nThe start", "only its start"),
        (CONTENT[:-200], "cut off"),
        (b"Content-Type: message/rfc822\n\n" * 100, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_says_what_it_leaves_out(data, said):
    assert said in read(data).problem


def test_a_message_that_is_only_signed_or_speaks_of_pgp_has_no_problem():
    assert not read(beside_text(b"Content-Type: application/pgp-signature\n\nx", b"signed")).problem
    assert not read(b"\nIt starts with -----BEGIN PGP MESSAGE----- and so on.").problem


def test_the_files_of_an_attached_eml_are_read():
    data = make_message(attachments={"old.bin": CONTENT}).replace(b"old.bin", b"old.eml")
    assert read(data).details.attachments == ["old.eml", "a.pdf"]


def test_real_mail_leaves_nothing_out(data):
    paths = [path for path in (data / "mail").glob("*/**/*") if path.is_file()]
    problems = [message.read(RawFile(path.name, path.read_bytes())).problem for path in paths]
    assert len(paths) > 100 and all(problem.startswith("Its date") for problem in filter(None, problems))


def test_a_damaged_signature_gives_content_or_none():
    chance = random.Random(14)
    for whole in (IN_ONE, IN_PIECES) * 1000:
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(100)] = chance.choice([0, 4, 0x24, 0x30, 0x80, 0x84, 0xFF])
        assert len(smime.signed_content(bytes(data)) or b"") < len(data)
    assert smime.signed_content(b"\x30\x80" * 100_000) is None
