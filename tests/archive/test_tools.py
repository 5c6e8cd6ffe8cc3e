import os
import threading
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import anyio
import pytest
from clients import PATIENCE_SECONDS, call, connect, fill, found, http_server, refusal, stdio_server, wait_until
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitResult, InputRequiredResult, ResourceTemplateReference
from samples import make_mbox, make_message, make_pdf

from pkb import reading
from pkb.sources.folder.source import LocalFolder

pytestmark = pytest.mark.anyio
QUOTE = "mail:one@example.org/Quote #1.pdf"
LARGE = b"a,b\n" * 5000


@pytest.fixture
def archive(vault):
    attachments = {"Quote #1.pdf": make_pdf("slate"), "logo.png": b"\x89PNG\0"}
    dated = {"Tax/2024/Return.pdf": "2024-05-01", "Tax/Reçu 50%.pdf": "2025-01-01", "Home/Lease.pdf": "2025-06-30"}
    fill(vault, {name: make_pdf(name) for name in dated})
    for name, day in dated.items():
        os.utime(vault / name, (time.time(), datetime.fromisoformat(day).timestamp()))
    mail = make_mbox(make_message(attachments=attachments, date="Mon, 03 Mar 2025 10:00:00 +0000"))
    return fill(vault, {"Home/Meter.csv": LARGE, "Plan.md": "A note.", "Mail/Inbox": mail})


@pytest.fixture
def saved(configure, tmp_path):
    """What is in the download folder. Only Meter.csv is large enough for a question."""
    configure(download_dir=str(folder := tmp_path / "saved"), confirm_download_mb=0.01)
    return lambda: {path.name: path.read_bytes() for path in folder.glob("*")}


class User:
    def __init__(self, action="accept", meanwhile=lambda: None, **content):
        self.answer, self.meanwhile, self.questions = (
            ElicitResult(action=action, content=content),
            meanwhile,
            [],
        )

    async def __call__(self, context, question):
        self.questions.append(question)
        self.meanwhile()
        return self.answer


class Progress(list):
    async def __call__(self, done, total, message):
        self.append((done, total, message))


async def listed(client, tool="find_documents", **arguments):
    return [document["id"] for document in (await call(client, tool, **arguments))["documents"]]


async def test_documents_are_found_by_folder_name_and_date_newest_first(archive, era):
    async with connect(archive, era) as client:
        await found(client, "")
        everything = ["Home/Meter.csv", "Home/Lease.pdf", QUOTE, "Tax/Reçu 50%.pdf", "Tax/2024/Return.pdf"]
        assert await listed(client) == everything and "notice" not in await call(client, "find_documents")
        assert await listed(client, "recent_documents", limit=2) == everything[:2]
        assert await listed(client, folder="tax/") == everything[3:]
        assert await listed(client, folder="Mail/Inbox") == [QUOTE]
        assert await listed(client, name="recu") == ["Tax/Reçu 50%.pdf"]
        assert await listed(client, name="*.PNG") == ["mail:one@example.org/logo.png"]
        assert await listed(client, after="2025-01-01", before="2025-06-30") == everything[2:4]
        assert await listed(client, added_within_days=1) == everything[:1]
        first = await call(client, "find_documents", limit=3)
        assert first["folders"] == ["Home", "Mail/Inbox", "Tax", "Tax/2024"]
        assert await listed(client, cursor=first["next_cursor"]) == everything[3:]
        assert "no folder 'Taxes'" in await refusal(client, "find_documents", folder="Taxes")
        assert "soonish" in await refusal(client, "find_documents", after="soonish")
        assert "`find_documents`" in client.instructions and "date ranges" in client.instructions


async def test_each_hit_has_a_link_that_can_be_read_and_each_folder_a_notification(archive, era):
    told = Progress()
    async with connect(archive, era) as client:
        await found(client, "")
        result = await client.call_tool("find_documents", {"name": "pdf"}, progress_callback=told)
        links = [block for block in result.content if block.type == "resource_link"]
        texts = [(await client.read_resource(link.uri)).contents[0].text for link in links]
    assert texts == ["Home/Lease.pdf", "slate", "Tax/Reçu 50%.pdf", "Tax/2024/Return.pdf"]
    assert [step[:2] for step in told] == [(n, 4) for n in range(1, 5)] and "Tax/2024" in told[-1][2]


async def test_thousands_of_folders_give_few_notifications(vault):
    told = Progress()
    async with connect(fill(vault, {f"{number}/a.csv": "a,b" for number in range(1200)})) as client:
        await found(client, "")
        await client.call_tool("find_documents", {}, progress_callback=told)
    assert 50 <= len(told) <= 101 and told == sorted(told) and told[-1][0] == 1200


async def test_a_cancelled_listing_stops_and_the_server_goes_on(vault, era, monkeypatch):
    looked_at, ended = [], threading.Event()

    def is_cancelled():
        try:
            anyio.from_thread.check_cancelled()
        except BaseException:
            return True
        return False

    def name_matches(name, pattern):
        if looked_at:
            wait_until(is_cancelled)
        looked_at.append(name)

    def find_documents(*arguments, find=reading.archive.find_documents):
        try:
            return find(*arguments)
        finally:
            ended.set()

    monkeypatch.setattr(reading.archive, "_name_matches", name_matches)
    monkeypatch.setattr(reading.archive, "find_documents", find_documents)
    async with connect(fill(vault, {f"{number}/a.csv": "a,b" for number in range(200)}), era) as client:
        await found(client, "")
        with anyio.CancelScope() as scope:

            async def cancel(*progress):
                scope.cancel()

            await client.call_tool("find_documents", {}, progress_callback=cancel)
        assert await call(client, "echo", text="here") == {"text": "here"}
        assert await anyio.to_thread.run_sync(ended.wait, 60)
    assert scope.cancelled_caught and len(looked_at) <= 2


async def test_a_small_file_is_saved_without_a_question_and_never_over_another(archive, era, saved):
    async with connect(archive, era, elicitation_callback=(user := User())) as client:
        await found(client, "")
        results = [await call(client, "download_document", document=QUOTE) for _ in range(2)]
        assert "Nothing is called" in await refusal(client, "download_document", document="Nothing.pdf")
        assert "outside" in await refusal(client, "download_document", document="../saved/Quote #1.pdf")
    pdf = make_pdf("slate")
    assert saved() == {"Quote #1.pdf": pdf, "Quote #1 (2).pdf": pdf} and not user.questions
    assert Path(results[1]["path"]).name == "Quote #1 (2).pdf" and results[1]["size_bytes"] == len(pdf)


async def test_a_client_that_cannot_be_asked_gets_a_large_file(archive, era, saved):
    async with connect(archive, era) as client:
        await call(client, "download_document", document="Home/Meter.csv")
    assert saved() == {"Meter.csv": LARGE}


@pytest.mark.parametrize(
    ("typed", "name"), [("Readings.csv", "Readings.csv"), (" ", "Meter.csv"), ("../../.up.csv", "up.csv")]
)
async def test_the_user_is_asked_about_a_large_file_and_can_rename_it(archive, era, saved, typed, name):
    async with connect(archive, era, elicitation_callback=(user := User(filename=typed))) as client:
        await call(client, "download_document", document="Home/Meter.csv")
    [question] = user.questions
    assert "'Meter.csv' (20 KB)" in question.message and not {"title", "description"} & question.requested_schema.keys()
    assert list(question.requested_schema["properties"]) == ["filename"] and saved() == {name: LARGE}


@pytest.mark.parametrize("action", ["decline", "cancel"])
async def test_a_decline_saves_nothing(archive, era, saved, action):
    async with connect(archive, era, elicitation_callback=User(action)) as client:
        assert "declined" in await refusal(client, "download_document", document="Home/Meter.csv")
    assert not saved()


async def test_an_acceptance_with_an_empty_form_keeps_the_name(archive, era, saved):
    async with connect(archive, era, elicitation_callback=User()) as client:
        await call(client, "download_document", document="Home/Meter.csv")
    assert saved() == {"Meter.csv": LARGE}


async def test_an_answer_that_does_not_fit_the_form_saves_nothing(archive, era, saved):
    async with connect(archive, era, elicitation_callback=User(filename=3)) as client:
        assert "nothing was saved" in await refusal(client, "download_document", document="Home/Meter.csv")
    assert not saved()


async def test_a_decline_holds_for_a_file_that_has_shrunk_meanwhile(archive, era, saved):
    user = User("decline", lambda: fill(archive, {"Home/Meter.csv": "a,b"}))
    async with connect(archive, era, elicitation_callback=user) as client:
        assert "declined" in await refusal(client, "download_document", document="Home/Meter.csv")
    assert not saved()


async def test_a_yes_does_not_cover_a_file_that_has_grown_meanwhile(archive, era, saved):
    user = User(meanwhile=lambda: fill(archive, {"Home/Meter.csv": LARGE * 100}), filename="a.csv")
    async with connect(archive, era, elicitation_callback=user) as client:
        result = await client.call_tool("download_document", {"document": "Home/Meter.csv"})
    asked_again = "1.9 MB" in user.questions[-1].message
    assert asked_again or ("changed" in result.content[0].text and not saved())


async def test_the_question_and_the_progress_cross_real_transports(archive, era, saved):
    with http_server(archive) as url:
        for server in (stdio_server(archive), url):
            async with Client(server, mode=era, elicitation_callback=(user := User(filename="a.csv"))) as client:
                await found(client, "")
                await call(client, "download_document", document="Home/Meter.csv")
                await client.call_tool("find_documents", {}, progress_callback=(progress := Progress()))
            assert len(user.questions) == 1 and progress
    assert saved() == {"a.csv": LARGE, "a (2).csv": LARGE}


async def test_a_replayed_answer_saves_no_second_copy_even_after_a_restart(archive, saved):
    async def download(client, **answer):
        arguments = {"document": "Home/Meter.csv"}
        return await client.session.call_tool("download_document", arguments, allow_input_required=True, **answer)

    async with connect(archive, elicitation_callback=User()) as client:
        asked = await download(client)
        assert isinstance(asked, InputRequiredResult) and not saved()
        responses = dict.fromkeys(asked.input_requests, User(filename="a.csv").answer)
        answer = {"input_responses": responses, "request_state": asked.request_state}
        first = await download(client, **answer)
        assert isinstance(await download(client, input_responses=responses), InputRequiredResult)
    async with connect(archive, elicitation_callback=User()) as client:
        assert (await download(client, **answer)).structured_content == first.structured_content
    assert list(saved()) == ["a.csv"]


async def test_a_long_download_tells_its_progress_and_leaves_nothing_if_cancelled(vault, era, saved, monkeypatch):
    def endless_chunks(source, path):
        yield bytes(1 << 20)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield b""

    async def cancel(done, total, message):
        scope.cancel()

    monkeypatch.setattr(LocalFolder, "chunks", endless_chunks)
    async with connect(fill(vault, {"Film.mp4": "x"}), era) as client:
        with anyio.CancelScope() as scope:
            await client.call_tool("download_document", {"document": "Film.mp4"}, progress_callback=cancel)
        with anyio.fail_after(60):
            while any((vault.parent / "saved").iterdir()):
                await anyio.sleep(0.05)
    assert scope.cancelled_caught


async def test_an_attachment_of_any_name_is_saved_as_one_plain_file(vault, saved):
    names = ["../../up.pdf", "CON.pdf", "a:b?.pdf", "é" * 300 + ".pdf"]
    async with connect(fill(vault, {"a.eml": make_message(attachments=dict.fromkeys(names, b"%PDF"))})) as client:
        await found(client, "")
        for id in await listed(client):
            await call(client, "download_document", document=id)
    assert saved().keys() == {"_.._up.pdf", "CON-.pdf", "a-b-.pdf", "é" * 100 + ".pdf"}


async def test_a_download_folder_that_cannot_be_used_names_its_setting(archive, configure):
    configure(download_dir=str(archive / "Plan.md"))
    async with connect(archive) as client:
        assert "`download_dir`" in await refusal(client, "download_document", document="Home/Lease.pdf")


async def test_the_templates_complete_their_ids_and_give_markdown(archive, era):
    async def completed(template, typed):
        argument = {"name": template.partition("+")[2][:-1], "value": typed}
        return (await client.complete(ResourceTemplateReference(uri=f"pkb://{template}"), argument)).completion.values

    async def page(uri):
        return (await client.read_resource(f"pkb://{uri}")).contents[0].text

    async with connect(archive, era) as client:
        await found(client, "")
        assert await completed("documents/{+id}", "Tax/") == ["Tax/2024/Return.pdf", "Tax/Reçu 50%.pdf"]
        assert await completed("documents/{+id}", "quo") == [QUOTE]
        assert await completed("messages/{+id}", "roof") == ["mail:one@example.org"]
        assert await completed("folders/{+path}", "ma") == ["Mail", "Mail/Inbox"]
        message = await page("messages/mail:one@example.org")
        assert "From: Sender <sender@example.org>" in message and "/Quote%20%231.pdf)" in message
        assert await page("messages/one@example.org") == message
        assert "pkb://messages/mail:one@example.org" in await page("folders/Mail/Inbox")
        assert "pkb://folders/Tax/2024" in await page("folders/Tax")
        with pytest.raises(MCPError, match="Nothing is called"):
            await page("documents/Nothing.pdf")


async def test_catch_up_names_searches_that_find_what_is_new(archive, era):
    async with connect(archive, era) as client:
        text = (await client.get_prompt("catch_up", {"days": "3", "language": "Dutch"})).messages[0].content.text
        query = f"modified:>={date.today() - timedelta(3)} kind:note sort:modified"
        assert query in text and "added_within_days=3" in text and "in Dutch" in text
        assert await found(client, query) == ["Plan.md"]
        with pytest.raises(MCPError, match="whole number"):
            await client.get_prompt("catch_up", {"days": "soon"})
