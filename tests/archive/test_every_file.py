"""Nothing in a person's folders is missing without a word."""

import json
from contextlib import suppress
from random import Random

import pytest
from clients import call, connect, fill, found, pkb, refusal
from samples import make_docx, make_mbox, make_message, make_pdf
from servers import PASSWORD_REFERENCE
from structured_samples import chatgpt, make_export, said

from pkb import KnowledgeBase
from pkb.errors import ConfigError, Forbidden, InvalidInput, NotFound
from pkb.formats.documents import plain
from pkb.formats.format import RawFile

pytestmark = pytest.mark.anyio
UNREAD = {"Trip/harbour.mp4": b"\0\1", "Trip/tickets.zip": b"PK\3\4", "Trip/route.fit": b"\x0e\0\1", "Trip/blank": b""}
HEADERS = b"From: sender@example.org\nMessage-ID: <a@example.org>\n"
RUSSIAN = "Завтра мы пойдём в библиотеку, а потом будем пить чай с вареньем."


def ids(kb, query):
    return [hit.id for hit in kb.search(query).results]


@pytest.fixture(params=["folder", "webdav"])
def second(request, vault, tmp_path, configure):
    """The folder of a second source, which is called `docs`."""
    if request.param == "folder":
        folder, settings = tmp_path / "docs", {"url": str(tmp_path / "docs")}
    else:
        share, port = request.getfixturevalue("rclone")
        folder = share / tmp_path.name
        settings = {"url": f"http://me@127.0.0.1:{port}/{folder.name}", "password": PASSWORD_REFERENCE}
    configure(sources={"notes": {"url": str(vault)}, "docs": settings})
    return folder


async def test_a_file_that_is_not_read_is_listed_found_by_name_and_counted(second, era):
    fill(second, UNREAD | {"Trip/plan.pdf": make_pdf("ferry"), "Trip/budget.py": "fare = 12"})
    async with connect(None, era) as client:
        assert await found(client, "harbour") == ["docs:Trip/harbour.mp4"]
        assert await found(client, "route") == ["docs:Trip/route.fit"]
        assert await found(client, "fare") == ["docs:Trip/budget.py"]
        top, trip = await call(client, "browse"), await call(client, "browse", folder="docs:Trip")
        status = await call(client, "status")
        fetched = await call(client, "fetch", id="docs:Trip/tickets.zip")
        about = await call(client, "status", id="docs:Trip/harbour.mp4")
        documents = await call(client, "find_documents", folder="docs:Trip")
        everything = await call(client, "find_documents", folder="docs:Trip", name="*")

    assert top["folders"] == [{"path": "docs:", "count": 2, "other_files": 4}]
    assert [item["id"] for item in trip["items"]] == ["docs:Trip/budget.py", "docs:Trip/plan.pdf"]
    assert trip["other_files"] == sorted(f"docs:{path}" for path in UNREAD)
    assert status["files"]["not_read_by_type"] == {".mp4": 1, ".zip": 1, ".fit": 1, "no suffix": 1}
    assert (status["counts"]["document"], status["problems"]) == (2, [])
    assert (fetched["text"], fetched["metadata"]["format"]) == ("", "other") and "Unpack it" in fetched["notice"]
    assert not about["indexed"] and "not transcribed" in about["problems"][0]["reason"]
    assert len(documents["documents"]) == 1 and "other kinds are left out: 5" in documents["notice"]
    assert len(everything["documents"]) == 6 and "notice" not in everything


async def test_attachments_that_are_not_read_are_counted_by_type_and_once_for_all_copies(vault, era):
    attached = {"a.zip": b"PK\3\4", "b.ZIP": b"PK\3\4", "c.mp3": b"\0", "plan.pdf": make_pdf("ferry")}
    message = make_message(attachments=attached)
    async with connect(fill(vault, {"Inbox/a.eml": message, "Archive/a.eml": message}), era) as client:
        await found(client, "")
        status = await call(client, "status")
    assert status["files"]["attachments_not_read_by_type"] == {".zip": 2, ".mp3": 1}
    assert status["counts"] == {"note": 0, "document": 1, "message": 1}
    assert "Attachments not read: 2 .zip, 1 .mp3" in pkb("status", "--folder", vault).stdout


@pytest.mark.parametrize("name", ["Lease.txt", "Lease.md"])
@pytest.mark.parametrize(
    ("data", "what"),
    [(make_pdf("rent"), "a PDF"), (make_docx("rent"), "an Office file"), (b"\x89PNG\r\n\x1a\n\0", "a picture")],
    ids=["pdf", "docx", "png"],
)
def test_a_document_under_the_name_of_a_note_is_named_and_never_edited(vault, name, data, what):
    with KnowledgeBase.open(fill(vault, {name: data}), watch=False) as kb:
        assert ids(kb, "lease") == [name] and what in kb.status().problems[0].reason
        with pytest.raises(InvalidInput, match=what):
            kb.fetch(name)
        with pytest.raises((InvalidInput, Forbidden)):
            kb.edit(name, "append", text="paid")
        kb.undo(kb.delete(name).change)
    assert (vault / name).read_bytes() == data


@pytest.mark.parametrize("text", ["%PDF-1.7 is how they begin.", "GIF89a", "{\\rtf1 is a mark", "Saved\n\0\0\0"])
def test_a_note_may_begin_like_a_document(vault, text):
    with KnowledgeBase.open(fill(vault, {"a.md": text}), watch=False) as kb:
        assert kb.fetch("a.md").text == text and not kb.status().problems


def test_outlooks_store_is_named_with_the_way_round(vault):
    printed = pkb("status", "--folder", fill(vault, {"Mail/2014.PST": b"!BDN\0", "a.mov": b"\0"})).stdout
    assert "! Mail/2014.PST" in printed and "readpst" in printed
    assert "1 .pst" in printed and "1 .mov" in printed


def test_a_file_that_has_failed_is_found_by_its_name(vault):
    with KnowledgeBase.open(fill(vault, {"invitation.eml": "", "Old.mbox": "not mail"}), watch=False) as kb:
        assert ids(kb, "invitation") == ["invitation.eml"] and ids(kb, "old") == ["Old.mbox"]
        assert kb.browse().other_files == ["Old.mbox", "invitation.eml"]
        assert kb.status().files.failed == 2 and kb.status().counts["document"] == 0


def test_what_programs_keep_for_themselves_is_counted_and_never_found(vault):
    backup = "logseq/bak/pages/Plan/2024-01-01T10_00_00.000Z.Desktop.md"
    files = {backup: "plan", "~$Plan.docx": "x", "Trash": make_mbox(make_message("plan")), "spam/plan.py": "plan"}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert ids(kb, "plan") == ["spam/plan.py"]
        types = kb.status().files.not_read_by_type
        assert types.keys() == {
            "Logseq backup",
            "Office lock file",
            "junk or deleted mail",
        }
        assert "Logseq" in kb.status(backup).problems[0].reason and not kb.links().orphans


@pytest.mark.parametrize("name", ["a.eml", "a.html"])
@pytest.mark.parametrize("content", [bytes(3000), Random(1).randbytes(3000)], ids=["zeros", "noise"])
def test_a_message_or_a_page_that_a_disk_has_wrecked_is_called_damaged(vault, name, content):
    with KnowledgeBase.open(fill(vault, {name: content, "empty.mbox": b""}), watch=False) as kb:
        reasons = {problem.id: problem.reason for problem in kb.status().problems}
        assert "is damaged" in reasons[name] and "is empty" in reasons["empty.mbox"]
        assert kb.browse().other_files[-1] == "empty.mbox"


@pytest.mark.parametrize("name", ["a.py", "a.org", "a.base", "a.json", "a.xml", "a.vcf", "Makefile", "a.log.1"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_any_text_file_is_searched_and_fetched_as_it_is(vault, name, encoding):
    text = "\n<?xml x?>\n# no heading\n    café *boiler*"
    with KnowledgeBase.open(fill(vault, {name: text.encode(encoding)}), watch=False) as kb:
        [hit], fetched = kb.search("café boiler").results, kb.fetch(name)
    assert (hit.id, hit.kind, hit.line, hit.section) == (name, "document", 4, None)
    assert (fetched.text, fetched.notice, fetched.metadata["format"]) == (text, None, "text")
    assert fetched.metadata.get("encoding") == ("cp1252" if encoding == "cp1252" else None)


def test_a_document_without_its_suffix_is_read_by_its_content(vault):
    with KnowledgeBase.open(fill(vault, {"Invoice 12.03.2026": make_pdf("gutter")}), watch=False) as kb:
        assert kb.search("gutter").results[0].page == 1
        assert [document.name for document in kb.find_documents().documents] == ["Invoice 12.03.2026"]


async def test_only_the_start_of_a_log_is_read_until_the_limit_is_raised(vault, configure):
    log = "первый запуск\n" + "строка журнала\n" * 8000 + "последний"
    files = {"run.log": log, "app.min.js": "first();" + "f(1,2);" * 4000 + " last();"}
    configure(limits={"other_text_mb": 0.1})
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert ids(kb, "первый") == ["run.log"] and ids(kb, "first") == ["app.min.js"]
        assert ids(kb, '"последний"') == ids(kb, '"last"') == []
        assert [problem.id for problem in kb.status().problems] == ["app.min.js", "run.log"]
        fetched = kb.whole("run.log")
        assert log.startswith(fetched.text + "\n") and "limits.other_text_mb" in fetched.notice
        assert fetched.metadata["size_bytes"] == len(log.encode())
    configure(limits={"other_text_mb": 1})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, '"последний"') == ["run.log"] and ids(kb, '"last"') == ["app.min.js"]
        assert not kb.status().problems


async def test_a_private_key_is_named_and_never_shown(vault, era):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXk" * 4
    files = {"id_ed25519": key, "account.json": '{"key": "%s"}' % key.replace("\n", "\\n")}  # noqa: UP031
    async with connect(fill(vault, files), era) as client:
        assert await found(client, "openssh") == []
        for name in files:
            assert "private key" in await refusal(client, "fetch", id=name)


def test_a_file_that_is_not_unicode_says_how_it_was_read(vault):
    files = {"a.md": RUSSIAN.encode("koi8-r"), "b.md": "déjà vu".encode("cp1252"), "c.md": RUSSIAN.encode("utf-16")}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert [kb.fetch(name).text for name in files] == [RUSSIAN, "déjà vu", RUSSIAN]
        assert [kb.fetch(name).metadata.get("encoding") for name in files] == ["koi8-r", "cp1252", None]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (f"Content-Type: text/plain; charset=koi8-r\n\n{RUSSIAN}".encode("koi8-r"), "koi8-r"),
        (f"\n{RUSSIAN}".encode("koi8-r"), "koi8-r"),
        ("Content-Type: text/html; charset=iso-8859-1\n\n<p>déjà vu".encode("cp1252"), "cp1252"),
        ("Subject: déjà vu\n\nAgain.".encode("cp1252"), "cp1252"),
        (b"Content-Type: text/plain; charset=koi8-r\n\nOnly ASCII.", None),
        (f"Subject: déjà vu\n\n{RUSSIAN}".encode(), None),
    ],
)
def test_mail_that_is_not_unicode_says_how_it_was_read(vault, rest, expected):
    with KnowledgeBase.open(fill(vault, {"a.eml": HEADERS + rest}), watch=False) as kb:
        assert kb.fetch("mail:a@example.org").metadata.get("encoding") == expected


@pytest.mark.parametrize("type", ["plain", "html"])
def test_a_sources_encoding_is_that_of_mail_which_names_none(vault, configure, type):
    fill(vault, {"a.eml": HEADERS + f"Content-Type: text/{type}\n\nЧай".encode("cp1251")})
    for settings, expected in (({}, ("×àé", "cp1252")), ({"encoding": "cp1251"}, ("Чай", "cp1251"))):
        configure(sources={"notes": {"url": str(vault), **settings}})
        with KnowledgeBase.open(watch=False) as kb:
            fetched = kb.fetch("mail:a@example.org")
        assert (fetched.text, fetched.metadata["encoding"]) == expected


def test_a_sources_encoding_reads_again_only_what_is_not_unicode(vault, configure, extractions):
    tea = "Чай".encode("cp1251")
    fill(vault, {"a.md": tea, "a.csv": tea, "a.html": tea, "a.log": tea, "b.log": "Чай", "a.pdf": make_pdf("x")})
    for settings, expected, read in (({}, 1, 5), ({"encoding": "Windows-1251"}, 5, 3), ({}, 1, 3)):
        configure(sources={"notes": {"url": str(vault), **settings}})
        with KnowledgeBase.open(watch=False) as kb:
            assert len(ids(kb, "чай")) == expected and extractions("documents") == read
            assert kb.fetch("a.md").metadata["encoding"] == ("cp1251" if settings else "cp1252")


async def test_a_running_server_follows_a_change_of_encoding(vault, configure):
    configure(sources={"notes": {"url": str(fill(vault, {"a.log": "Чай".encode("cp1251")}))}})
    async with connect(None) as client:
        assert await found(client, "чай") == []
        configure(sources={"notes": {"url": str(vault), "encoding": "cp1251"}})
        assert await found(client, "чай") == ["a.log"]


@pytest.mark.parametrize("name", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused_by_name(vault, configure, name):
    configure(sources={"notes": {"url": str(vault), "encoding": name}})
    with pytest.raises(ConfigError, match=r"encoding.*no known encoding"):
        KnowledgeBase.open()


async def test_an_edit_a_move_and_their_undo_keep_the_sources_encoding(vault, configure, era):
    configure(sources={"notes": {"url": str(vault), "encoding": "cp1251"}})
    note = fill(vault, {"a.md": "[[Чай]]\r\n".encode("cp1251"), "Чай.md": "x"}) / "a.md"
    async with connect(None, era) as client:
        edit = await call(client, "edit", id="a.md", action="append", text="Ёж")
        await call(client, "move", id="Чай.md", to="Сок.md")
        assert note.read_bytes() == "[[Сок]]\r\nЁж\r\n".encode("cp1251")
        assert "+Ёж" in (await call(client, "history", change=edit["change"]))["diff"]
        await call(client, "undo", change=edit["change"])
    assert note.read_bytes() == "[[Сок]]\r\n".encode("cp1251")


def test_a_word_that_is_partly_bold_in_a_note_is_found(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "The **chim**ney and the gut**te**r."}), watch=False) as kb:
        assert ids(kb, "chimney") == ids(kb, "gutter") == ["a.md"]


def test_a_move_rewrites_a_canvas_only_for_the_file_that_it_shows(vault):
    card = {"id": "1", "type": "file", "file": "Roof.md", "x": 0, "y": 0, "width": 9, "height": 9}
    board = json.dumps({"nodes": [card], "edges": []})
    with KnowledgeBase.open(
        fill(vault, {"Board.canvas": board, "Roof.md": "x", "Old/Roof.md": "y"}), watch=False
    ) as kb:
        assert kb.move("Old/Roof.md", "Old/Tile.md").updated == []
        assert kb.move("Roof.md", "Slate.md").updated == ["Board.canvas"]
    assert (vault / "Board.canvas").read_text() == board.replace("Roof", "Slate")


def test_the_words_of_json_and_of_a_terminals_log_are_found(vault):
    value = {"name": "Müller 🌵", "path": "C:\\u00fc", "text": "one\nboiler"}
    files = {"a.json": json.dumps(value), "a.log": "1%\b\b2% gutter\a\n", "b.log": "slate\n" + "\0" * 500 + "tile"}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        assert ids(kb, "müller") == ids(kb, '"boiler"') == ["a.json"] and json.loads(kb.fetch("a.json").text) == value
        assert ids(kb, "gutter") == ["a.log"] and ids(kb, "slate") == ids(kb, "tile") == ["b.log"]


def test_every_word_of_a_files_name_finds_it(vault):
    with KnowledgeBase.open(fill(vault, {"Harbour tour.mp4": b"\0", "Meeting minutes": "x"}), watch=False) as kb:
        assert ids(kb, "mp4") == ["Harbour tour.mp4"] and ids(kb, "minutes") == ["Meeting minutes"]


def test_conversations_that_share_an_id_are_both_found_and_neither_can_be_deleted(vault):
    def conversation(title, text):
        return {"uuid": "1", "name": title, "chat_messages": [{"sender": "human", "text": text}]}

    export = json.dumps([conversation("Roofing", "slate"), conversation("Heating \ud83d", "boiler \ud83d")])
    with KnowledgeBase.open(fill(vault, {"a.json": export}), watch=False) as kb:
        [first], [second] = ids(kb, "roofing plans"), ids(kb, "boiler")
        assert first == "a.json/1" and second.startswith("a.json/1~") and "boiler" in kb.fetch(second).text
        with pytest.raises(InvalidInput, match="one item of the file"):
            kb.delete(first)


def test_a_conversation_is_fetched_as_its_export_has_it_now(vault):
    roof, soup = chatgpt("roof", said("user", "Slate?")), chatgpt("soup", said("user", "Leeks?"))
    with KnowledgeBase.open(fill(vault, {"a.json": make_export(roof, soup)}), watch=False) as kb:
        assert "Slate?" in kb.fetch("a.json/roof").text
        fill(vault, {"a.json": make_export(chatgpt("roof", said("user", "Slate?"), said("assistant", "Tile.")))})
        with pytest.raises(NotFound, match="no longer in"):
            kb.fetch("a.json/soup")
        assert "Tile." in kb.fetch("a.json/roof").text


def test_a_conversation_of_a_large_export_that_has_changed_does_not_wait_and_says_so(vault):
    roof = chatgpt("roof", said("user", "Slate?"))
    with KnowledgeBase.open(fill(vault, {"a.json": make_export(roof)}), watch=False) as kb:
        assert kb.fetch("a.json/roof").notice is None
        fill(vault, {"a.json": make_export(roof, chatgpt("long", said("tool", "x" * 9_000_000)))})
        assert "may be stale" in kb.fetch("a.json/roof").notice


def test_a_move_mends_logseqs_link_with_a_label(vault):
    files = {"pages/House___Roof.md": "x", "pages/Plan.md": "[the roof]([[House/Roof]])"}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        kb.move("pages/House___Roof.md", "pages/Home___Attic.md")
        assert kb.fetch("pages/Plan.md").text == "[the roof]([[Home/Attic]])"


def test_any_bytes_are_read_as_text_or_refused():
    random = Random(14)
    pieces = [b"\\u00fc", b"\\ud83d", b"\\", b"\n", b"\0", b"\xff\xfe", b"\xc3", b" ", b'"', b"a" * 900, b"\x1b["]
    for _ in range(300):
        data = b"".join(random.choices(pieces, k=random.randrange(1, 30)))
        start = plain.start_worth_reading(data, random.randrange(1, 5000))
        assert data.startswith(start)
        with suppress(InvalidInput):
            assert b"\0" not in plain.read(RawFile("a.json", start)).text.encode()
