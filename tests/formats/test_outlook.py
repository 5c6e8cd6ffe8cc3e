import email.policy
import random
import re
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from outlook_samples import Ansi, compound_file, make_msg, make_tnef, message_storage, package, rtf_body
from samples import make_message

from pkb.errors import InvalidInput
from pkb.formats.format import AttachedFile, RawFile
from pkb.formats.mail import message, msg, winmail
from pkb.formats.mail.outlook import rtf, storage
from pkb.formats.mail.outlook.mapi import Tag

EXCHANGE = "/O=FIRM/OU=FIRST/CN=RECIPIENTS/CN=ZOE"
SENT = datetime(2026, 3, 2, 10, tzinfo=UTC)
QUOTE = {Tag.FILENAME: "Reçu 50%.txt", Tag.SHORT_FILENAME: "REU50~1.TXT", Tag.ATTACHMENT_DATA: b"90\r\n"}
WRAPPED_HTML = (
    rb"{\rtf1\ansi\ansicpg1251\fromhtml1{\fonttbl{\f0\fswiss Arial;}{\f1\fcharset161 Greek;}}"
    rb"{\*\htmltag64 <p>}\htmlrtf {\b only for RTF\htmlrtf0 \'d7\'e0\'e9 {\f1 \'e1} \u8364? \u-10179?\u-8704? \{x\}"
    rb"\htmlrtf }\htmlrtf0 {\*\bkmkstart mark}{\*\htmltag72 </p>}}"
)


def read(properties, recipients=(), attachments=()):
    return msg.read(RawFile("a.msg", make_msg(properties, recipients, attachments)))


def with_winmail(data, text="See attached."):
    return message.read(RawFile("a.eml", make_message(text, attachments={"winmail.dat": data})))


def person(kind, name, address, **more):
    return {Tag.RECIPIENT_TYPE: kind, Tag.DISPLAY_NAME: name, Tag.ADDRESS: address} | {Tag[k]: more[k] for k in more}


def whole_msg():
    properties = {
        Tag.SUBJECT: "Dach für das Café " * 6,
        Tag.BODY: "Grüße\r\nZoë",
        Tag.AUTHOR_NAME: "Doe, Zoë",
        Tag.AUTHOR_ADDRESS: EXCHANGE,
        Tag.SENDER_SMTP_ADDRESS: "zoe@example.org",
        Tag.SUBMIT_TIME: SENT,
        Tag.MESSAGE_ID: "<own@x>",
        Tag.REFERENCES: "<root@x>\r\n <parent@x>",
        Tag.IN_REPLY_TO: "<parent@x>",
        Tag.MESSAGE_FLAGS: 1,
        Tag.FLAG_STATUS: 2,
        Tag.LAST_VERB: 103,
    }
    recipients = [
        person(1, "Roofer, The", EXCHANGE),
        person(1, 'The "Board"', EXCHANGE, SMTP_ADDRESS="board@example.org"),
        person(2, "cc@example.org", "cc@example.org"),
        person(3, "Hidden", "bcc@example.org"),
    ]
    return make_msg(properties, recipients, [QUOTE])


def test_a_msg_gives_what_an_eml_would():
    found = msg.read(RawFile("a.msg", whole_msg()))
    assert (found.title, found.text, found.date) == (("Dach für das Café " * 6).strip(), "Grüße\nZoë", SENT)
    assert (found.message_id, found.references, found.problem) == ("own@x", ["root@x", "parent@x"], None)
    assert found.details.sender == "Doe, Zoë <zoe@example.org>"
    assert (found.details.to, found.details.cc) == (
        ["Roofer, The", 'The "Board" <board@example.org>'],
        ["cc@example.org"],
    )
    assert found.details.flags == ["seen", "flagged", "answered"]
    assert found.attachments == [AttachedFile("Reçu 50%.txt", b"90\r\n")]


def test_a_msg_is_saved_as_the_same_eml_each_time_and_other_programs_read_that():
    eml = msg.unwrap(RawFile("a.msg", whole_msg()))
    assert eml == msg.unwrap(RawFile("b.msg", whole_msg()))
    parsed = email.message_from_bytes(eml, policy=email.policy.default)
    assert (parsed["from"].addresses[0].display_name, parsed.get_body().get_content()) == ("Doe, Zoë", "Grüße\nZoë")
    assert [(part.get_filename(), part.get_content()) for part in parsed.iter_attachments()] == [
        ("Reçu 50%.txt", b"90\r\n")
    ]


def test_the_headers_that_it_came_with_give_its_addresses_and_zone_but_not_an_edited_subject():
    headers = (
        "Microsoft Mail Internet Headers Version 2.0\r\nFrom: Zoe <zoe@example.org>\r\nSubject: Old\r\n"
        "Date: Mon, 2 Mar 2026 11:00:00 +0100\r\nContent-Type: application/ms-tnef;\r\n name=winmail.dat\r\n\r\n"
    )
    found = read({Tag.TRANSPORT_HEADERS: headers, Tag.AUTHOR_NAME: "Zoe", Tag.SUBJECT: "New", Tag.BODY: "Hello."})
    assert (found.details.sender, found.title, found.text) == ("Zoe <zoe@example.org>", "New", "Hello.")
    assert found.date.isoformat() == "2026-03-02T11:00:00+01:00"


def test_an_author_does_not_get_the_address_of_whoever_sent_it_for_them():
    found = read({Tag.AUTHOR_NAME: "Board", Tag.SENDER_NAME: "Office", Tag.SENDER_ADDRESS: "office@example.org"})
    assert found.details.sender == "Board"


def test_a_draft_is_dated_by_its_creation_and_has_the_names_that_were_typed():
    never = datetime(4501, 1, 1, tzinfo=UTC)
    found = read({Tag.MESSAGE_FLAGS: 9, Tag.SUBMIT_TIME: never, Tag.CREATION_TIME: SENT, Tag.DISPLAY_TO: "Board; a@b"})
    assert (found.date, found.details.to, found.details.flags) == (SENT, ["Board", "a@b"], ["seen", "draft"])


@pytest.mark.parametrize(
    ("text", "codec", "clue"),
    [
        ("Чай", "cp1251", {Tag.CODE_PAGE: 1251}),
        ("Чай", "cp1251", {Tag.INTERNET_CODE_PAGE: 20866}),
        ("図書館", "cp932", {Tag.INTERNET_CODE_PAGE: 50220}),
        ("Łódź", "cp1250", {Tag.INTERNET_CODE_PAGE: 65001, Tag.LOCALE: 0x0415}),
        ("圖書館", "cp950", {Tag.LOCALE: 0x0404}),
        ("Café", "cp1252", {}),
    ],
)
def test_text_in_a_code_page_is_read_by_it(text, codec, clue):
    saved = Ansi(text.encode(codec))
    found = read(
        clue | {Tag.SUBJECT: saved, Tag.BODY: saved}, [person(1, saved, "a@b")], [QUOTE | {Tag.FILENAME: saved}]
    )
    assert (found.title, found.text, found.details.to) == (text, text, [f"{text} <a@b>"])
    assert found.details.attachments == [text]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({Tag.HTML: "<p><b>Чай</b>".encode("koi8-r"), Tag.INTERNET_CODE_PAGE: 20866}, "**Чай**"),
        (rtf_body(WRAPPED_HTML), "Чай α € 😀 {x}"),
        (rtf_body(rb"{\rtf1\ansi\ansicpg1252\fromtext caf\'e9 *2*\par two}"), "café *2*\ntwo"),
        (rtf_body(rb"{\rtf1\ansi\ansicpg1252 caf\'e9 {\b bold}}"), "café **bold**"),
    ],
)
def test_a_body_in_html_or_rtf_alone_is_read(body, text):
    assert read(body).text == with_winmail(make_tnef(body), "").text == text


def test_a_message_inside_another_is_part_of_its_text():
    inner = {Tag.SUBJECT: "Inner", Tag.BODY: "The chimney leans."}
    nested = read({}, attachments=[{Tag.ATTACHMENT_DATA: message_storage(inner, attachments=[QUOTE])}])
    packed = with_winmail(make_tnef({}, [{Tag.ATTACHMENT_DATA: make_tnef(inner, [QUOTE])}]))
    attached = message.read(RawFile("a.eml", make_message(attachments={"Old.msg": make_msg(inner, (), [QUOTE])})))
    for found in (nested, packed, attached):
        assert "Subject: Inner" in found.text and found.text.endswith("The chimney leans.") and not found.problem
        assert found.attachments[-1] == AttachedFile("Reçu 50%.txt", b"90\r\n")


def test_a_signed_msg_gives_the_text_and_files_that_were_signed():
    signed = b"Content-Type: multipart/signed; boundary=s\n\n--s\n%b\n--s--\n" % make_message(
        attachments={"a.pdf": b"x"}
    )
    found = read({Tag.MESSAGE_CLASS: "IPM.Note.SMIME.MultipartSigned"}, attachments=[{Tag.ATTACHMENT_DATA: signed}])
    assert (found.text, found.attachments) == ("Hello.", [AttachedFile("a.pdf", b"x")])


@pytest.mark.parametrize(
    ("properties", "attachment", "said"),
    [
        ({}, {Tag.FILENAME: "Plan.xlsx", Tag.ATTACHMENT_METHOD: 7}, "'Plan.xlsx' is only a link"),
        ({}, {Tag.DISPLAY_NAME: "Chart", Tag.ATTACHMENT_DATA: {"CONTENTS": b"x"}}, "'Chart' is an embedded object"),
        ({Tag.COMPRESSED_RTF: b"x" * 40}, QUOTE, "damaged"),
        ({Tag.MESSAGE_CLASS: "IPM.Contact"}, QUOTE, "a contact"),
        ({Tag.MESSAGE_CLASS: "IPM.Schedule.Meeting.Request"}, QUOTE, "time and place are not read"),
        ({Tag.MESSAGE_CLASS: "REPORT.IPM.Note.NDR"}, QUOTE, "a delivery report"),
        (rtf_body(rb"{\rtf1 See {\object\objemb{\*\objdata 00}}}"), QUOTE, "Left out: embedded"),
        ({}, {Tag.ATTACHMENT_DATA: package(b"a.txt", b"a.txt", b"x", kind=1)}, "is an embedded object"),
    ],
)
def test_what_a_msg_leaves_out_is_said(properties, attachment, said):
    assert said in read(properties, attachments=[attachment]).problem


def test_a_msg_that_is_cut_off_never_passes_for_whole():
    whole = make_msg({Tag.BODY: "Hello."}, attachments=[{Tag.FILENAME: "a.bin", Tag.ATTACHMENT_DATA: b"x" * 3000}])
    for size in range(0, len(whole.rstrip(b"\0")), 97):
        with suppress(InvalidInput):
            assert "cut off" in msg.read(RawFile("a.msg", whole[:size])).problem


def test_another_compound_file_is_refused():
    with pytest.raises(InvalidInput, match="not what its name says"):
        msg.read(RawFile("a.msg", compound_file({"WordDocument": b"x"})))


def test_the_files_and_text_of_a_winmail_dat_are_those_of_its_message():
    packed = make_tnef({Tag.BODY: Ansi("Чай в пять".encode("cp1251"))}, [QUOTE], code_page=1251)
    found = with_winmail(packed)
    assert (found.text, found.problem) == ("See attached.\n\nЧай в пять", None)
    assert found.attachments == winmail.read(RawFile("winmail.dat", packed)).attachments
    assert found.attachments == [AttachedFile("Reçu 50%.txt", b"90\r\n")]
    assert with_winmail(packed, "Чай в\nпять").text == "Чай в\nпять"


def test_a_winmail_dat_that_is_cut_off_gives_what_it_has_and_stays_attached():
    found = with_winmail(make_tnef({}, [QUOTE, QUOTE | {Tag.ATTACHMENT_DATA: b"x" * 900}])[:-500])
    assert found.details.attachments == ["winmail.dat", "Reçu 50%.txt"] and "cut off" in found.problem


def test_a_winmail_dat_that_lacks_only_its_last_checksum_is_whole():
    found = with_winmail(make_tnef({}, [QUOTE])[:-2])
    assert (found.details.attachments, found.problem) == (["Reçu 50%.txt"], None)


@pytest.mark.parametrize(("subject", "title"), [({}, "Roof"), ({Tag.SUBJECT: "Re: Slates"}, "Re: Slates")])
def test_a_winmail_dat_without_a_subject_goes_by_its_topic(subject, title):
    assert winmail.read(RawFile("a", make_tnef(subject | {Tag.CONVERSATION_TOPIC: "Roof"}))).title == title


@pytest.mark.parametrize(
    ("name", "said"), [("Schedule.MtgReq", "time and place are not read"), ("Mail.Read Receipt", "a receipt")]
)
def test_what_is_no_mail_is_also_known_by_its_old_class(name, said):
    assert said in with_winmail(make_tnef({Tag.MESSAGE_CLASS: f"IPM.Microsoft {name}"})).problem


def test_what_an_attached_item_leaves_out_is_said_of_that_item():
    inner = make_tnef({Tag.MESSAGE_CLASS: "IPM.DistList", Tag.SUBJECT: "Choir"})
    problem = with_winmail(make_tnef({}, [{Tag.ATTACHMENT_DATA: inner}])).problem
    assert problem.startswith("The attached Outlook item 'Choir' is a group of contacts.")


@pytest.mark.parametrize(("label", "name"), [(b"Price list.txt", "Price list.txt"), (b"Click here", "PRICEL~1.TXT")])
def test_a_file_that_was_dragged_into_the_text_is_an_attachment(label, name):
    storage = package(label, rb"C:\TEMP\PRICEL~1.TXT", b"90\0")
    saved = read({}, attachments=[{Tag.ATTACHMENT_DATA: storage}])
    packed = with_winmail(make_tnef({}, [{Tag.ATTACHMENT_DATA: compound_file(storage)}]))
    for found in (saved, packed):
        assert (found.attachments, found.problem) == ([AttachedFile(name, b"90\0")], None)


def test_a_damaged_package_is_read_or_said_to_be_left_out():
    storage = package(b"a.txt", b"a.txt", b"90")
    ((name, stream),) = storage.items()
    objects = [compound_file({name: data}) for data in mutations(stream, 150)]
    for data in [*objects, *mutations(compound_file(storage), 150)]:
        found = with_winmail(make_tnef({}, [{Tag.ATTACHMENT_DATA: data}]))
        assert found.attachments or "not read" in found.problem
    assert "not read" in read({}, attachments=[{Tag.ATTACHMENT_DATA: {name: stream[:-1]}}]).problem


def test_real_msg_files_are_read(data):
    found = {path.stem: msg.read(RawFile(path.name, path.read_bytes())) for path in (data / "formats/msg").iterdir()}
    assert "does not decrypt" in found.pop("S_MIME test message encrypted").problem
    assert all(one.text and one.date and one.details.to and not one.problem for one in found.values())
    assert "经过汇总" in found["chinese message"].text and "Char-Å-Char" in found["tst_unicode"].text
    assert "This is a testmail." in found["nested simple mail"].text
    assert (found["plain chain"].details.sender, len(found["plain chain"].references)) == ("Robert Duncan", 2)
    assert len(found["simple reply with CC"].details.cc) == 2 and found["unsent draft"].details.flags == ["draft"]
    with_files = found["HTML mail with replyto and attachment and embedded image"]
    assert AttachedFile("location.txt", b"On the moon!") in with_files.attachments


def test_the_rtf_of_real_messages_has_the_words_of_their_plain_text(data):
    for path in (data / "formats/msg").iterdir():
        item = storage.parse_msg(path.read_bytes())
        if compressed := item.properties.binary(Tag.COMPRESSED_RTF):
            html = rtf.read_body(compressed).text
            words = [word for word in item.properties.text(Tag.BODY, item.charset).split() if word.isalpha()]
            assert [word for word in words if word not in re.sub("<[^>]*>", "", html)] == [], path.name


def test_the_real_winmail_dat_is_read(data):
    found = message.read(RawFile("t.eml", (data / "fault-inputs/winmail-dat/t.eml").read_bytes()))
    assert found.attachments == [AttachedFile("quote.txt", b"The marmot quote is 90.")]


def mutations(whole, count):
    chance = random.Random(14)
    for _ in range(count):
        data = bytearray(whole)
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(data))
            piece = chance.choice(
                [chance.randbytes(1), b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\1\0\0\0", b"\n\0", b"\0\xd8"]
            )
            data[at : at + len(piece)] = piece
        yield bytes(data)


@pytest.mark.parametrize(
    ("format", "whole"),
    [
        (msg, whole_msg()),
        (winmail, make_tnef({Tag.HTML: b"<p>x", Tag.SUBMIT_TIME: SENT}, [QUOTE, {Tag.ATTACHMENT_DATA: make_tnef({})}])),
    ],
    ids=["msg", "winmail"],
)
def test_damaged_files_are_read_or_refused_and_saved_as_they_were_read(format, whole):
    for data in mutations(whole, 500):
        with suppress(InvalidInput):
            found = format.read(RawFile("a", data))
            assert message.read_mail(format.unwrap(RawFile("a", data))).attachments == found.attachments
            assert b"\0" not in f"{found.title}{found.text}{found.problem}".encode()


def test_damaged_rtf_is_read_or_refused():
    for data in mutations(WRAPPED_HTML, 500):
        stored = (len(data) + 12).to_bytes(4, "little") + len(data).to_bytes(4, "little") + b"MELA\0\0\0\0" + data
        with suppress(InvalidInput):
            assert rtf.read_body(stored).media_type.partition(";")[0] in ("text/html", "text/plain")


def test_messages_nested_without_end_are_said_to_be_left_out():
    packed = make_tnef({Tag.BODY: "Deep"})
    for _ in range(50):
        packed = make_tnef({}, [{Tag.ATTACHMENT_DATA: packed}])
    assert "not read" in with_winmail(packed).problem
