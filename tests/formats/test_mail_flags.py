import base64

import pytest
from samples import make_message

from pkb.formats.format import RawFile
from pkb.formats.mail import message
from pkb.formats.mail.folders import displayed_folder, is_junk
from pkb.formats.mail.maildir import is_being_delivered, is_in_maildir

NAME = "1772445600.M1P2.host"


def details(path="a.eml", headers=""):
    return message.read(RawFile(path, headers.encode() + make_message())).details


@pytest.mark.parametrize("separator", [":", ";", "!", "-", "_", "\uf03a", "\uf022", "："])
def test_a_maildir_name_gives_the_flags(separator):
    assert details(f"cur/{NAME},S=12{separator}2,DFRSa").flags == ["seen", "flagged", "answered", "draft"]
    assert details(f"cur/{NAME}{separator}2,", "Status: RO\n").flags == []
    assert details(f"new/{NAME}{separator}2,FS").flags == ["flagged"]
    assert details(f"cur/{NAME}{separator}2,ST").is_junk


@pytest.mark.parametrize(
    ("path", "headers", "flags"),
    [
        (f"INBOX/new/{NAME}", "", []),
        ("new/Offer.eml", "", None),
        ("a.eml", "X-Mozilla-Status: 0007\n", ["seen", "flagged", "answered"]),
        ("a.eml", "X-Mozilla-Status: 0000\nStatus: RO\n", []),
        ("a.eml", "Status: RO\nX-Status: AF\n", ["seen", "flagged", "answered"]),
        ("a.eml", "Status: O\n", []),
        ("a.eml", "Status: Resolved\n", None),
        ("a.eml", "X-Gmail-Labels: Inbox,Opened,Unread,Starred\n", ["flagged"]),
        ("a.eml", "X-Gmail-Labels: Inbox,Roof\n", ["seen"]),
        ("a.eml", "X-Gmail-Labels: Posteingang,Ungelesen\n", []),
        ("a.eml", "X-Gmail-Labels: =?UTF-8?Q?Ge=C3=B6ffnet,Markiert?=\n", ["seen", "flagged"]),
        ("a.eml", "X-Gmail-Labels: Postilaatikko,Lukematon\n", None),
    ],
)
def test_flags_come_from_each_program_and_are_unknown_without_one(path, headers, flags):
    assert details(path, headers).flags == flags


def test_labels_are_tags():
    labels = 'Inbox,"Tax, old",Home/Roof,\n Category Personal,"The ""big"" one",=?UTF-8?Q?Re=C3=A7us/2024?=,Inbox'
    tags = ["Inbox", "Tax, old", "Home/Roof", "Category Personal", 'The "big" one', "Reçus/2024"]
    assert details(headers=f"X-Gmail-Labels: {labels}\n").tags == tags


@pytest.mark.parametrize("label", ["Bin", "Corbeille", "Papelera", "Корзина", "迷惑メール"])
def test_trash_and_spam_are_labels_of_junk_in_any_language(label):
    assert details(headers=f"X-Gmail-Labels: =?UTF-8?B?{base64.b64encode(f'A,{label}'.encode()).decode()}?=\n").is_junk
    assert not details(headers=f'X-Gmail-Labels: Home/{label},"{label}, big",Bulk\n').is_junk


@pytest.mark.parametrize(
    "path",
    [
        "Papierkorb/a.eml",
        "[Gmail]/Bin/cur/1",
        "[Gmail].sbd/Bin",
        "[Gmail].Bin/new/1",
        "gmail/bin/cur/1",
        ".Trash.2023/cur/1",
        "INBOX.Spam",
        ".INBOX.Junk.Old/new/1",
        ".Gel&APY-schte Elemente/cur/1",
        ".&BBoEPgRABDcEOAQ9BDA-/cur/1",
        "E\u0301le\u0301ments supprime\u0301s.mbox/mbox",
        "V10/A/Deleted Messages.mbox/B/Data/Messages/1.emlx",
        "Local Folders/Trash.sbd/Old",
        "Courrier indésirable",
        "[Gmail]/Co&AV8- de gunoi/cur/1",
        "[Gmail]/Tong Sampah/cur/1",
        "İstenmeyen/a.eml",
        "Bin/a.eml",
        "Maildir/.Kuka.2023/cur/1",
        "[Google Mail].mbox/Lixo.mbox/mbox",
        "ImapMail/imap.example.org/Çöp",
        "V10/0D2BFF40-2123-1234-1234-A4D8444F65D1/Bin.mbox/B/Data/Messages/1.emlx",
    ],
)
def test_trash_and_junk_folders_are_known(path):
    assert is_junk(path)


@pytest.mark.parametrize(
    "path",
    ["bin/a.eml", "usr/bin", "mail.bin", "bulk/a.eml", "Trash.eml", "Trash talk/a.eml", "R&D-Spam/cur/1", "spam.org/a"],
)
def test_other_folders_are_not_junk(path):
    assert not is_junk(path)


@pytest.mark.parametrize(
    "path",
    [
        "KUKA/cur/1",
        "Clients/Kuka/a.eml",
        ".Friends.Bin/cur/1",
        "INBOX.Kuka",
        "Casa.sbd/Lixo",
        "Orders.mbox/Bulk.mbox/mbox",
        "Accounts/Deleted/cur/1",
    ],
)
def test_an_ordinary_word_does_not_hide_a_folder_of_the_user_s(path):
    assert not is_junk(path)


@pytest.mark.parametrize("label", ["KUKA", "Lixo", "Otpad", "Deleted"])
def test_an_ordinary_word_does_not_hide_what_it_labels(label):
    assert not details(headers=f"X-Gmail-Labels: Inbox,{label}\n").is_junk


@pytest.mark.parametrize(
    ("folder", "shown"),
    [
        ("Mail/.Archive.Entw&APw-rfe/cur", "Mail/Archive/Entwürfe"),
        (".R&-D/new", "R&D"),
        ("Q&A-list", "Q&A-list"),
        ("Inbox.sbd/v1.2", "Inbox/v1.2"),
        ("V10/A/Work.mbox/Tax.mbox/0D2BFF40-2123-1234-1234-A4D8444F65D1/Data/7/1/Messages", "V10/A/Work/Tax"),
    ],
)
def test_a_folder_is_shown_as_its_program_shows_it(folder, shown):
    assert displayed_folder(folder) == shown


def test_the_name_of_a_host_does_not_make_a_message_a_document():
    assert all(map(is_in_maildir, [f"new/{NAME}.doc", "a/new/1700.M1P2.box.js", "cur/x.example.org:2,S"]))
    assert not any(map(is_in_maildir, [f"{NAME}.doc", "new/Plan.doc", "new/2024.03.04.doc", "new/1772445600.pdf"]))
    assert not any(map(is_in_maildir, ["tmp/1.intro.draft.pdf", "tmp/1772445600.scan1.pdf"]))


def test_only_a_maildir_s_tmp_holds_unfinished_mail():
    assert is_being_delivered(f"INBOX/tmp/{NAME}")
    assert not any(map(is_being_delivered, ["tmp/1.eml", "tmp/2024.mbox", "tmp/Inbox", f"tmp/Mail/cur/{NAME}"]))
