"""What the server says about itself, and its resources, prompts, completions and notifications."""

import json
import subprocess
import sys

import anyio
import pytest
from clients import call, connect, fill, found, http_server, refusal, stdio_server
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types import PromptReference, ResourceTemplateReference, ResourceUpdatedNotification

from pkb.server.app import build_server
from pkb.server.service import Service

pytestmark = pytest.mark.anyio

WRITING = {"write", "edit", "move", "rename", "attach", "delete", "undo", "summarize_and_save", "download_document"}


async def tool_names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


async def main_job(client):
    assert await call(client, "echo", text="hé\n") == {"text": "hé\n"}
    assert (await found(client, "when is the boiler service"))[0] == "House/Boiler.md"
    assert "14 April" in (await call(client, "fetch", id="Boiler", section="Service"))["text"]
    written = await call(client, "write", title="Ideas/Bike: shed", body="A zebra crossing")
    assert (await call(client, "search", query="zebra"))["results"][0]["id"] == written["id"]
    assert (await call(client, "fetch", id="Ideas/Bike: shed"))["version"] == written["version"]
    assert "overwrite" in await refusal(client, "write", title="ideas/bike: SHED", body="")
    assert (await call(client, "summarize_and_save", id="Boiler"))["id"] == "House/Boiler-summary.md"
    assert "Ideas" in (await client.read_resource("pkb://index")).contents[0].text


@pytest.mark.wine
async def test_the_main_job_over_stdio(example, era):
    async with Client(stdio_server(example), mode=era) as client:
        await main_job(client)


async def test_the_main_job_over_http(example, era):
    with http_server(example) as url:
        async with Client(url, mode=era) as client:
            await main_job(client)


async def test_the_main_job_in_the_oldest_protocol(example, monkeypatch):
    monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", "2025-06-18")
    async with Client(stdio_server(example), mode="legacy") as client:
        assert client.protocol_version == "2025-06-18"
        await main_job(client)


async def test_the_server_describes_itself(vault, home, era):
    (home / "config.toml").write_text("website = 'https://example.com/pkb'")
    async with connect(vault, era) as client:
        info, instructions = client.server_info, client.instructions
    assert (info.name, info.website_url) == ("pkb", "https://example.com/pkb")
    assert info.title and info.description and info.icons[0].src.startswith("data:image/svg+xml")
    assert "Use it for date ranges" in instructions
    assert len(instructions) <= 2048


async def test_tools_are_described_in_a_way_that_real_clients_take(vault, era):
    async with connect(vault, era) as client:
        tools = (await client.list_tools()).tools
    shown = [tool for tool in tools if (tool.meta or {}).get("ui", {}).get("visibility") != ["app"]]
    for tool in tools:
        assert tool.title and 0 < len(tool.description) <= 2048
        assert bool(tool.output_schema) == (tool.name != "view_image")
        assert tool.annotations.read_only_hint == (tool.name not in {*WRITING, "execute_code"})
        assert not any(word in json.dumps(tool.input_schema) for word in ("$ref", "anyOf"))
    listed = [
        tool.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"output_schema"}) for tool in shown
    ]
    assert len(shown) == 28
    assert len(json.dumps(listed)) < 18_000


async def test_flags_remove_tools(vault):
    async with Client(stdio_server(vault, "--read-only")) as client:
        assert not await tool_names(client) & WRITING
        assert "Unknown tool" in await refusal(client, "write", title="a", body="b")
        assert "`write`" not in client.instructions
    async with Client(stdio_server(vault, "--tools", "minimal")) as client:
        assert await tool_names(client) == {"search", "fetch"}
    async with connect(vault, tools="code") as client:
        assert await tool_names(client) == {
            "search",
            "fetch",
            "search_capabilities",
            "get_capability_schemas",
            "execute_code",
        }


async def test_a_result_is_both_structured_and_text(example, era):
    async with connect(example, era) as client:
        result = await client.call_tool("search", {"query": "roof", "cursor": None, "limit": "3"})
    assert json.loads(result.content[0].text) == result.structured_content
    assert len(result.structured_content["results"]) == 3
    assert all(hit["url"] for hit in result.structured_content["results"])


async def test_wrong_arguments_are_refused_by_name(vault, era):
    async with connect(vault, era) as client:
        assert "overwrit:" in await refusal(client, "write", title="a", body="b", overwrit=True)
        assert "limit" in await refusal(client, "search", query="a", limit=0)
        assert "query" in await refusal(client, "search")
    assert not list(vault.iterdir())


@pytest.mark.parametrize(
    ("settings", "advice"), [("", "pkb add"), ("semantic = [", "config.toml"), ("langauges = ['en']", "langauges")]
)
async def test_with_bad_settings_every_tool_says_what_to_set(vault, home, era, settings, advice):
    (home / "config.toml").write_text(settings)
    async with connect(None, era) as client:
        for tool, arguments in [("search", {"query": "a"}), ("status", {}), ("execute_code", {"code": "1"})]:
            assert advice in await refusal(client, tool, **arguments)
        (home / "config.toml").write_text(f"sources.notes.url = {str(vault)!r}")
        assert await found(client, "a") == []


@pytest.mark.parametrize(
    "uri", ["notes/Nothing", "notes/../x.md", "documents/Boiler", "messages/a@b", "folders/No", "x"]
)
async def test_an_unknown_resource_is_invalid_params(example, era, uri):
    async with connect(example, era) as client:
        with pytest.raises(MCPError) as raised:
            await client.read_resource(f"pkb://{uri}")
    assert raised.value.code == -32602


async def test_the_catalogue_may_be_cached_for_an_hour_and_content_only_briefly(example):
    async with connect(example) as client:
        lists = [await client.list_tools(), await client.list_prompts(), await client.list_resource_templates()]
        note = await client.read_resource("pkb://notes/Boiler")
    assert {listed.ttl_ms for listed in lists} == {3_600_000}
    assert (note.cache_scope, note.ttl_ms) == ("private", 1000)


async def test_prompts_are_described_and_filled_in(example, era):
    async with connect(example, era) as client:
        prompts = (await client.list_prompts()).prompts
        research = await client.get_prompt("research", {"topic": "the roof", "language": "German"})
        summary = await client.get_prompt("summarize_item", {"id": "Boiler"})
        with pytest.raises(MCPError, match="Nothing is called"):
            await client.get_prompt("summarize_item", {"id": "Zeppelin"})
    assert {prompt.name for prompt in prompts} == {"research", "catch_up", "summarize_item"}
    assert all(prompt.title and all(argument.description for argument in prompt.arguments) for prompt in prompts)
    assert all(words in research.messages[0].content.text for words in ("the roof", "German"))
    assert "14 April" in summary.messages[0].content.text


async def test_too_many_days_are_refused_however_they_are_written(vault):
    async with connect(vault) as client:
        for days in ("36501", "000000001999999999", "9" * 5000):
            with pytest.raises(MCPError, match="whole number"):
                await client.get_prompt("catch_up", {"days": days})


async def test_ids_are_completed_by_prefix_and_by_name(vault, era):
    fill(vault, {f"Log/{n}.md": "" for n in range(120)} | {"Home/Boiler.md": "---\nalias: Furnace\n---\n"})
    notes = ResourceTemplateReference(type="ref/resource", uri="pkb://notes/{+title}")
    prompt = PromptReference(type="ref/prompt", name="summarize_item")
    async with connect(vault, era) as client:
        await found(client, "")

        async def completed(reference, name, value):
            return (await client.complete(reference, {"name": name, "value": value})).completion

        for typed in ("Home/B", "home/", "boi", "furn", "oile"):
            assert (await completed(notes, "title", typed)).values == ["Home/Boiler.md"]
        assert (await completed(prompt, "id", "Boi")).values == ["Home/Boiler.md"]
        assert (await completed(prompt, "language", "ge")).values == ["German"]
        many = await completed(notes, "title", "Log")
    assert (len(many.values), many.has_more) == (100, True)


async def test_a_listener_hears_of_own_and_outside_edits(vault):
    fill(vault, {"a.md": "one", "b.md": "one"})
    async with connect(vault) as client, client.listen(resource_subscriptions=["pkb://notes/a"]) as events:
        with anyio.fail_after(30):
            await call(client, "edit", id="b", action="append", text="two")
            await call(client, "edit", id="a", action="append", text="two")
            assert (await anext(events)).uri == "pkb://notes/a"
            (vault / "a.md").unlink()
            assert (await anext(events)).uri == "pkb://notes/a"


@pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")
async def test_a_handshake_era_subscriber_hears_until_it_unsubscribes(vault):
    send, heard = anyio.create_memory_object_stream(10)

    async def on_message(message):
        if isinstance(message, ResourceUpdatedNotification):
            await send.send(message.params.uri)

    async with connect(fill(vault, {"a.md": "", "b.md": ""}), "legacy", message_handler=on_message) as client:
        await client.subscribe_resource("pkb://notes/a.md")
        await client.subscribe_resource("pkb://notes/b.md")
        await client.unsubscribe_resource("pkb://notes/a.md")
        for id in ("a", "b"):
            await call(client, "edit", id=id, action="append", text="two")
        with send, heard, anyio.fail_after(30):
            assert await heard.receive() == "pkb://notes/b.md"


@pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")
async def test_a_handshake_era_subscription_ends_with_its_connection(vault, monkeypatch):
    monkeypatch.setattr("pkb.server.subscriptions.MOST_URIS", 1)
    server = build_server(Service([vault]))
    async with Client(server, mode="legacy") as staying:
        assert staying.server_capabilities.resources.subscribe
        async with Client(server, mode="legacy") as leaving:
            await leaving.subscribe_resource("pkb://notes/a")
            await staying.unsubscribe_resource("pkb://notes/a")  # That is not its own.
            with pytest.raises(MCPError, match="at most 1 resources"):
                await staying.subscribe_resource("pkb://notes/b")
        await staying.subscribe_resource("pkb://notes/b")


async def test_a_program_can_add_a_tool_in_the_sdks_own_way(vault, era):
    server = build_server(Service([vault]), "minimal")

    @server.tool()
    def shout(text: str) -> str:
        return text.upper()

    async with Client(server, mode=era) as client:
        assert await call(client, "shout", text="a") == {"result": "A"}
        assert await found(client, "a") == []
        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "fetch", "shout"]


async def test_a_bug_is_named_without_its_message(vault, era, monkeypatch):
    server = build_server(Service([vault]))
    monkeypatch.setattr("pkb.KnowledgeBase.echo", lambda kb, text: int(text))
    async with Client(server, mode=era) as client:
        result = await client.call_tool("echo", {"text": "quokka"})
    assert result.is_error and result.content[0].text.startswith("echo failed with ValueError")
    assert "quokka" not in result.content[0].text


def test_listing_tools_loads_nothing_heavy():
    script = """if True:
        import asyncio, sys
        from pkb.server.app import build_server
        from pkb.server.service import Service
        asyncio.run(build_server(Service()).list_tools())
        print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"tantivy", "numpy", "onnxruntime", "pyromark", "yaml", "pydantic_monty", "psycopg", "keyring"}
