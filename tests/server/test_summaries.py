"""`summarize` and `summarize_and_save`, with and without a model in the client."""

import json
import re
from datetime import datetime, timedelta
from email.utils import format_datetime

import anyio
import pytest
from clients import call, connect, fill, found, refusal
from mcp_types import CreateMessageResult, ErrorData, TextContent
from samples import make_mbox, make_message
from servers import scripted_http

from pkb import KnowledgeBase
from pkb.config import Config, Endpoint
from pkb.errors import PkbError

pytestmark = pytest.mark.anyio


class Model:
    def __init__(self, answer="The gist.", meanwhile=lambda: None):
        self.prompts, self._answer, self._meanwhile = [], answer, meanwhile

    async def __call__(self, context, params):
        self.prompts.append(params.messages[0].content.text)
        self._meanwhile()
        if isinstance(self._answer, ErrorData):
            return self._answer
        return CreateMessageResult(role="assistant", model="test", content=TextContent(type="text", text=self._answer))


async def test_the_clients_model_sees_all_of_a_long_note(vault, era):
    fill(vault, {"Long.md": "".join(f"## Part {n}\n\nMarker{n}. {'Some words here. ' * 300}\n" for n in range(12))})
    async with connect(vault, era, sampling_callback=(model := Model())) as client:
        assert await call(client, "summarize", id="Long") == {"summary": "The gist.", "method": "sampling"}
    *parts, merge = model.prompts
    assert all(any(f"Marker{n}." in part for part in parts) for n in range(12))
    assert merge.count("The gist.") == len(parts) > 1


def test_a_model_is_given_up_well_before_a_client_gives_up_after_a_minute():
    assert max(Config().limits.sampling_seconds, Endpoint(url="", model="").seconds) <= 45


async def test_a_clients_model_that_takes_too_long_gives_an_extract_and_uses_up_the_endpoints_time(vault, home):
    async def never_answer(context, params):
        await anyio.sleep_forever()

    asked = []
    with scripted_http(asked.append) as url:
        settings = f'limits.sampling_seconds = 0.1\n[summarizer]\nurl = "{url}"\nmodel = "tiny"\nseconds = 0.1'
        (home / "config.toml").write_text(settings)
        async with connect(fill(vault, {"a.md": "Text."}), "legacy", sampling_callback=never_answer) as client:
            summary = await call(client, "summarize", id="a")
            assert "nothing was saved" in await refusal(client, "summarize_and_save", id="a")
    assert (summary["method"], summary["summary"], asked) == ("extractive", "Text.", [])
    assert "limits.sampling_seconds" in summary["notice"]


async def test_parts_that_used_up_the_time_are_given_unmerged(vault, home):
    (home / "config.toml").write_text("limits.sampling_seconds = 1e-9")
    fill(vault, {"Long.md": "Some words here. " * 1000})
    async with connect(vault, sampling_callback=(model := Model())) as client:
        summary = await call(client, "summarize", id="Long")
    assert (summary["summary"], len(model.prompts)) == ("The gist.\n\nThe gist.", 2)
    assert "No time was left" in summary["notice"]


async def test_without_a_model_the_summary_is_an_extract(example, era):
    async with connect(example, era) as client:
        summary = await call(client, "summarize", id="Boiler")
        lacks = (await call(client, "status"))["client_lacks"]
    assert summary["method"] == "extractive"
    assert "14 April" in summary["summary"] and "This is an extract" in summary["notice"]
    assert any(lack.startswith("sampling") for lack in lacks)


@pytest.mark.parametrize("title", ["", "Bills of March\n"])
async def test_a_csv_is_summed_up_by_its_columns_and_its_size(vault, title):
    rows = "".join(f"2026-03-{n % 28 + 1:02},{'Roofer' if n % 3 else 'A|B'},{n - 5}.50,\n" for n in range(1200))
    async with connect(fill(vault, {"Bills.csv": f"{title}Day,Payee,Amount,Remark\n{rows}"})) as client:
        summary = await call(client, "summarize", id="Bills.csv")
    assert summary["summary"].splitlines() == [
        "A table of 1,200 rows and 4 columns.",
        "- Day: 1,200 values, from 2026-03-01 to 2026-03-28",
        "- Payee: 1,200 values, 2 distinct (Roofer; A\\|B)",
        "- Amount: 1,200 values, from -5.50 to 1194.50",
        "- Remark: empty",
    ]
    assert "This is an extract" in summary["notice"]


async def test_a_real_paper_gives_its_abstract_and_conclusions(vault, data):
    paper = (data / "documents/pdf-two-column-paper.pdf").read_bytes()
    async with connect(fill(vault, {"Paper.pdf": paper})) as client:
        summary = (await call(client, "summarize", id="Paper.pdf"))["summary"]
    assert re.findall(r"\*\*(.*):\*\*", summary) == ["Abstract", "5 Conclusion"]
    assert "We obtained dozens of usable tables." in summary and "Proceedings" not in summary


async def test_a_model_that_refuses_gives_an_extract_but_saves_nothing(example):
    async with connect(example, "legacy", sampling_callback=Model(ErrorData(code=-1, message="No thanks"))) as client:
        summary = await call(client, "summarize", id="Boiler")
        assert "'summarize' failed" in await refusal(client, "summarize_and_save", id="Boiler")
    assert (summary["method"], "No thanks" in summary["notice"]) == ("extractive", True)
    assert not list(example.rglob("*-summary.md"))


@pytest.mark.parametrize(
    ("id", "saved"),
    [
        ("Boiler", "House/Boiler-summary.md"),
        ("Budget 2026.csv", "Summaries/Budget 2026-summary.md"),
        ("50% #2.md", "50% #2-summary.md"),
    ],
)
async def test_a_saved_summary_links_to_its_source_and_can_be_undone(example, era, id, saved):
    async with connect(fill(example, {"50% #2.md": "Half."}), era, sampling_callback=Model()) as client:
        result = await call(client, "summarize_and_save", id=id)
        assert (result["id"], "The gist." in (example / saved).read_text()) == (saved, True)
        [link] = (await call(client, "links", id=saved))["outgoing"]
        assert link["id"] == (await call(client, "fetch", id=id))["id"]
        await call(client, "undo", change=result["change"])
    assert not (example / saved).exists()


async def test_the_target_is_checked_before_the_model_is_asked(vault, era):
    fill(vault, {"a.md": "Text.", "a-summary.md": "mine"})
    async with connect(vault, era, sampling_callback=(model := Model())) as client:
        assert "'check the target' failed" in (message := await refusal(client, "summarize_and_save", id="a"))
        assert "'read' failed" in await refusal(client, "summarize_and_save", id="b")
        assert ("overwrite" in message, model.prompts) == (True, [])
        await call(client, "summarize_and_save", id="a", overwrite=True)
    assert "The gist." in (vault / "a-summary.md").read_text()


async def test_a_target_that_appears_while_the_model_works_is_kept(vault, era):
    model = Model(meanwhile=lambda: fill(vault, {"a-summary.md": "mine"}))
    async with connect(fill(vault, {"a.md": "Text."}), era, sampling_callback=model) as client:
        assert "nothing was saved" in await refusal(client, "summarize_and_save", id="a")
    assert (vault / "a-summary.md").read_text() == "mine"


THREAD = [
    ("Ann <ann@example.org>", "Shall we mend the roof before the winter comes?"),
    ("Bo <bo@example.org>", "Ann wrote:\n> Shall we mend the roof before the winter comes?\n\nThe roofer asks 900."),
    ("Cy <cy@example.org>", "```\nAgreed.\n## Ann, 2026-03-09"),
]


def mail(number, sender, text, **headers):
    sent = format_datetime(datetime(2026, 3, 2, 12).astimezone() + timedelta(days=number))
    reply = {"subject": "Re: Roof", "in_reply_to": f"<{number - 1}@x>"} if number else {}
    return make_message(text, sender=sender, date=sent, message_id=f"<{number}@x>", **reply | headers)


@pytest.fixture
def mailbox(vault):
    """The files are not in the order of the dates, and one message is there twice."""
    files = {f"{9 - number}.eml": mail(number, *message) for number, message in enumerate(THREAD)}
    return fill(vault, files | {"Copies/1.eml": files["8.eml"]})


async def test_the_model_sees_each_message_of_a_thread_once_with_its_sender_and_date(mailbox, era):
    async with connect(mailbox, era, sampling_callback=(model := Model())) as client:
        await found(client, "roof")
        summary = await call(client, "summarize", id="mail:1@x", thread=True)
        await call(client, "summarize", id="mail:1@x")
        saved = await call(client, "summarize_and_save", id="mail:2@x", thread=True)
    whole, alone, _ = model.prompts
    assert re.findall("^## (.*)", whole, re.M) == [f"{THREAD[n][0]}, 2026-03-0{n + 2} 12:00" for n in range(3)]
    assert whole.count("before the winter") == whole.count("asks 900") == 1 and "Agreed" not in alone
    notice = "The thread has 3 messages, from 2026-03-02 to 2026-03-04."
    assert summary == {"summary": "The gist.", "method": "sampling", "notice": notice}
    assert saved["id"] == "Summaries/Roof-thread-summary.md"
    assert all(part in (mailbox / saved["id"]).read_text() for part in ("The gist.", notice, "[Roof](pkb://"))


async def test_an_extract_of_a_thread_says_who_said_what(mailbox, era):
    async with connect(mailbox, era) as client:
        await found(client, "roof")
        summary = await call(client, "summarize", id="8.eml", thread=True)
        script = await call(client, "execute_code", code="(await summarize('mail:0@x', thread=True))['summary']")
        saved = await call(client, "summarize_and_save", id="8.eml", thread=True)
    assert summary["summary"].splitlines()[:3] == [
        "- **Ann <ann@example.org>, 2026-03-02 12:00:** Shall we mend the roof before the winter comes?",
        "- **Bo <bo@example.org>, 2026-03-03 12:00:** The roofer asks 900.",
        "- **Cy <cy@example.org>, 2026-03-04 12:00:** Agreed.",
    ]
    assert script["result"] == saved["summary"] == summary["summary"]
    assert "3 messages" in summary["notice"] and "This is an extract" in (mailbox / saved["id"]).read_text()


async def test_a_long_thread_is_covered_from_start_to_end(vault, era):
    texts = [" ".join(f"Point {n} has the aspect {k}." for k in range(600 if n == 7 else 40)) for n in range(40)]
    fill(vault, {"List.mbox": make_mbox(*(mail(n, f"p{n}@example.org", text) for n, text in enumerate(texts)))})
    async with connect(vault, era, sampling_callback=(model := Model())) as client:
        await found(client, "point")
        page = await call(client, "get_message", message_id="mail:20@x")
        await call(client, "summarize", id="mail:20@x", thread=True)
    assert page["count"] == 40 > len(page["messages"])
    *parts, _ = model.prompts
    assert all("<content>\n## p" in part for part in parts)
    assert re.findall(r"Point \d+ has the aspect \d+\.", "".join(parts)) == re.findall(r"P.*?\.", "".join(texts))
    with KnowledgeBase.open(vault, watch=False) as kb:
        extract = kb.summarize("mail:20@x", thread=True)
    numbers = [int(number) for number in re.findall(r"\*\*p(\d+)@.*\*\* Point \1 ", extract.summary)]
    assert (numbers[0], numbers[-1], len(numbers), sorted(numbers)) == (0, 39, 20, numbers)
    assert "at most 20 of the messages" in extract.notice


async def test_a_summary_of_a_thread_says_what_it_lacks(vault):
    reply = mail(5, "Bo <bo@example.org>", "Here is the quote.", attachments={"Quote.bin": b"\0\1"})
    cut_off = mail(6, "Cy <cy@example.org>", "It is too dear.", html="<p>It is too dear.</p>")[:-60]
    lone = make_message("The cellar is dry.")
    async with connect(fill(vault, {"5.eml": reply, "6.eml": cut_off, "Lone.eml": lone, "a.md": "Text."})) as client:
        await found(client, "quote")
        attachment, message, note = [
            await call(client, "summarize", id=id, thread=True) for id in ("mail:5@x/Quote.bin", "Lone.eml", "a")
        ]
        assert "Zeppelin" in await refusal(client, "summarize", id="Zeppelin", thread=True)
    assert "Here is the quote." in attachment["summary"] and "too dear" in attachment["summary"]
    assert all(lack in attachment["notice"] for lack in ("begins with a reply", "attachments", "In mail:6@x: It ends"))
    assert "cellar is dry" in message["summary"] and "Only this one message" in message["notice"]
    assert note["summary"] == "Text." and "not mail" in note["notice"]


def test_the_endpoint_summarizes_a_thread_and_its_failure_saves_nothing(mailbox, home):
    prompts, gist = [], json.dumps({"choices": [{"message": {"content": "The gist."}}]}).encode()

    def answer_once(request):
        prompts.append(request.body.decode())
        return (200, {}, gist) if len(prompts) == 1 else (500, {}, b"")

    with scripted_http(answer_once) as url:
        (home / "config.toml").write_text(f'[summarizer]\nurl = "{url}"\nmodel = "tiny"')
        with KnowledgeBase.open(mailbox, watch=False) as kb:
            summary = kb.summarize("mail:0@x", thread=True)
            with pytest.raises(PkbError, match="nothing was saved"):
                kb.summarize_and_save("mail:0@x", thread=True)
    assert (summary.method, summary.summary) == ("endpoint", "The gist.") and "3 messages" in summary.notice
    assert "asks 900" in prompts[0] and not (mailbox / "Summaries").exists()


async def test_a_model_that_saw_only_excerpts_is_said_to_have(vault):
    fill(vault, {"Book.md": "".join(f"{'Some words are here. ' * 100}Mark {n}.\n\n" for n in range(80))})
    async with connect(vault, sampling_callback=Model()) as client:
        assert "given excerpts" in (await call(client, "summarize", id="Book"))["notice"]


async def test_an_empty_answer_saves_nothing(vault, era):
    async with connect(fill(vault, {"a.md": "Text."}), era, sampling_callback=Model(" ")) as client:
        assert "'summarize' failed" in await refusal(client, "summarize_and_save", id="a")
    assert [path.name for path in vault.iterdir()] == ["a.md"]
