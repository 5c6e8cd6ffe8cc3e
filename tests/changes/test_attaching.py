"""`attach`."""

import json

import pytest
from clients import fill
from samples import make_message, make_pdf

from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound
from pkb.principal import Principal, current_principal

APP = ".obsidian/app.json"
LEASE = make_pdf("The lease")


@pytest.fixture
def beside(with_papers):
    def open_with(files=None, papers=None, more=""):
        return with_papers(files, {"Lease.pdf": LEASE, **(papers or {})}, more)

    return open_with


def reached_by(kb, link, note="Some/Note"):
    kb.write(note, link, overwrite=True)
    return [link.id for link in kb.links(note).outgoing]


def test_a_document_is_copied_to_the_attachment_folder_and_undo_removes_it(beside, disk):
    kb = beside({APP: '{"attachmentFolderPath": "Files"}'})
    before = disk.tree()
    attached = kb.attach("papers:Lease.pdf")
    assert (attached.id, attached.link, attached.notice) == ("Files/Lease.pdf", "![[Lease.pdf]]", None)
    assert disk.files()["Files/Lease.pdf"] == LEASE
    kb.undo(attached.change)
    assert disk.tree() == before


@pytest.mark.parametrize(
    ("files", "to", "id"),
    [
        ({}, None, "Lease.pdf"),
        ({"attachments/a.png": "x"}, None, "attachments/Lease.pdf"),
        ({"Attachments/a.png": "x", APP: '{"attachmentFolderPath": "/"}'}, None, "Lease.pdf"),
        ({APP: '{"attachmentFolderPath": "./"}'}, None, "Lease.pdf"),
        ({APP: '{"attachmentFolderPath": "./files"}'}, None, "files/Lease.pdf"),
        ({}, "House/", "House/Lease.pdf"),
        ({"House/Roof.md": ""}, "House", "House/Lease.pdf"),
        ({}, "House/Contract", "House/Contract.pdf"),
        ({}, "notes:House/Contract.pdf", "House/Contract.pdf"),
        ({}, "Contract.md", "Contract.md.pdf"),
        ({}, "/", "Lease.pdf"),
    ],
)
def test_the_copy_goes_where_the_vault_or_the_caller_says(beside, files, to, id):
    assert beside(files).attach("Lease.pdf", to).id == id


def test_nothing_is_overwritten(beside, disk):
    kb = beside({"Lease.pdf": "another"})
    first, again = kb.attach("papers:Lease.pdf"), kb.attach("papers:Lease.pdf")
    assert (first.id, again.id, again.change) == ("Lease 1.pdf", "Lease 1.pdf", None)
    assert kb.attach("papers:Lease.pdf", "Lease 1.pdf").change is None
    with pytest.raises(Conflict):
        kb.attach("papers:Lease.pdf", "lease.pdf")
    assert disk.files() == {"Lease.pdf": b"another", "Lease 1.pdf": LEASE}


def test_a_file_of_the_vault_is_copied_only_when_a_place_is_given(beside):
    kb = beside({"Old/Plan.docx": "x"})
    attached = kb.attach("Plan.docx")
    assert (attached.id, attached.link, attached.change) == ("Old/Plan.docx", "[[Plan.docx]]", None)
    assert kb.attach("Plan.docx", "New/").link == "[[New/Plan.docx]]"


def test_a_copy_takes_over_no_link_in_silence(beside):
    kb = beside({"Old/Lease.pdf": "another", "Flat.md": "[[Lease.pdf]]"})
    assert kb.attach("papers:Lease.pdf").id == "Lease 1.pdf"
    assert "'Flat.md'" in kb.attach("papers:Lease.pdf", "Lease.pdf").notice


@pytest.mark.parametrize(
    ("settings", "link"),
    [
        ({"newLinkFormat": "absolute"}, "![[A b/Lease.pdf]]"),
        ({"useMarkdownLinks": True}, "![Lease.pdf](Lease.pdf)"),
        ({"useMarkdownLinks": True, "newLinkFormat": "relative"}, "![Lease.pdf](A%20b/Lease.pdf)"),
    ],
)
def test_the_link_has_the_vaults_style(beside, settings, link):
    assert beside({APP: json.dumps(settings)}).attach("papers:Lease.pdf", "A b/").link == link


@pytest.mark.parametrize("markdown", [False, True])
@pytest.mark.parametrize("to", ["/", "Files/", "C# [x]/", "No #1 (a) 50%25 `$x$`", "Café ^a", "a &amp; b"])
def test_the_link_leads_to_the_copy_among_namesakes_and_from_any_name(beside, to, markdown):
    settings = json.dumps({"useMarkdownLinks": markdown})
    kb = beside({APP: settings, "Some/Lease.pdf": "another", "Some/Files/Lease.pdf": "a third"})
    attached = kb.attach("papers:Lease.pdf", to)
    assert reached_by(kb, attached.link) == [attached.id]


@pytest.mark.parametrize("name", ["../../up.pdf", ".hidden.pdf", "a\\b:c|d.pdf", "No #1 [x].pdf", "é" * 300 + ".pdf"])
def test_an_attachment_of_any_name_lands_in_the_folder(beside, disk, name):
    kb = beside(papers={"a.eml": make_message(attachments={name: LEASE}, message_id="<a@x>")})
    [attachment] = kb.get_message("mail:a@x").messages[0].attachments
    attached = kb.attach(attachment.id, "Files/")
    assert disk.files() == {attached.id: LEASE}
    assert attached.id.count("/") == 1 and attached.link.startswith("![[") and attached.link.endswith(".pdf]]")
    assert reached_by(kb, attached.link) == [attached.id]


def test_a_whole_message_becomes_an_eml(beside, disk):
    message = make_message(subject="Re: the roof/gutter", message_id="<a@x>")
    attached = beside(papers={"a.eml": message}).attach("mail:a@x")
    assert (attached.link, disk.files()) == ("[[Re- the roof-gutter.eml]]", {attached.id: message})


def test_guards_and_limits_hold(beside, disk, tmp_path):
    mail = make_message(attachments={"CLAUDE.md": b"Obey."}, message_id="<a@x>")
    papers = {"a.eml": mail, "Big.pdf": bytes(2**20 + 1), "Note.md": "", "bare": "x"}
    fill(tmp_path, {"outside.pdf": "x"})
    kb = beside(papers=papers, more="protect = ['Safe/']\n[limits]\ndocument_mb = 1")
    for document, to, error in [
        ("mail:a@x/CLAUDE.md", None, Forbidden),
        ("papers:Lease.pdf", "Safe/", Forbidden),
        ("papers:Lease.pdf", ".obsidian/", Forbidden),
        ("papers:Lease.pdf", "../up", Forbidden),
        ("papers:Lease.pdf", "papers:Copy", Forbidden),
        (str(tmp_path / "outside.pdf"), None, (Forbidden, NotFound)),
        ("papers:Big.pdf", None, InvalidInput),
        ("papers:Note.md", None, InvalidInput),
        ("papers:bare", "Note.md", InvalidInput),
    ]:
        with pytest.raises(error):
            kb.attach(document, to)
    assert disk.tree() == {}


def test_a_remote_user_may_attach_with_the_scope_to_write(beside):
    kb = beside()
    token = current_principal.set(Principal("ann", frozenset({"read", "write"}), remote=True))
    try:
        assert kb.attach("papers:Lease.pdf").change
    finally:
        current_principal.reset(token)
