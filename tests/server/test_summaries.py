"""`summarize` and `summarize_and_save`, with and without a model in the client."""

import pytest
from clients import call, connect, fill, refusal
from mcp_types import CreateMessageResult, ErrorData, TextContent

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


async def test_without_a_model_the_summary_is_an_extract(example, era):
    async with connect(example, era) as client:
        summary = await call(client, "summarize", id="Boiler")
        lacks = (await call(client, "status"))["client_lacks"]
    assert summary["method"] == "extractive"
    assert "14 April" in summary["summary"]
    assert any(lack.startswith("sampling") for lack in lacks)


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


async def test_an_empty_answer_saves_nothing(vault, era):
    async with connect(fill(vault, {"a.md": "Text."}), era, sampling_callback=Model(" ")) as client:
        assert "'summarize' failed" in await refusal(client, "summarize_and_save", id="a")
    assert [path.name for path in vault.iterdir()] == ["a.md"]
