"""Whatever a file or an argument holds, an answer is of a size that every client takes, and says if it was cut."""

import base64
import json

import pytest
from clients import call, connect, fill, found, refusal
from hosts import SHOWS_APPS
from samples import make_message

pytestmark = pytest.mark.anyio
MANY = [f"name{number}" for number in range(40_000)]
LONG = "x" * 700_000
ODD_NOTES = {
    "aliases.md": "---\naliases:\n" + "".join(f"- {name}\n" for name in MANY) + "---\nodd",
    "keys.md": "---\n" + "".join(f"{name}: 1\n" for name in MANY) + "---\nodd",
    "value.md": f"---\ntitle: {LONG[:100_000]}\nlong: {LONG}\n{LONG[:900]}: 1\n---\nodd #{LONG[:50_000]}",
    "deep.md": f"---\nk: {'[' * 9}{{a: [], b: {LONG[:50_000]}}}{', 1, 2, 3]' * 9}\n---\nodd",
    "heading.md": f"# Top\n\n## odd {LONG}\n\n[[{LONG}]] odd",
}


async def sized(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert len(result.model_dump_json(by_alias=True).encode()) < 1_000_000, (tool, arguments)
    return result.structured_content


async def test_odd_notes_and_mail_give_results_of_a_bounded_size(vault, era):
    crowd = make_message().replace(b"To: ", f"To: {'@x.org, '.join(MANY)}@x.org, ".encode(), 1)
    async with connect(fill(vault, ODD_NOTES | {"crowd.eml": crowd}), era, extensions=[SHOWS_APPS]) as client:
        assert len(await found(client, "odd")) == len(ODD_NOTES)
        for id in [*ODD_NOTES, "crowd.eml"]:
            for tool in ("fetch", "links", "browser_item", "summarize"):
                assert await sized(client, tool, id=id)
            await sized(client, "fetch", id=id, section="nothing")
        for tool in ("browse", "links", "status", "open_browser"):
            assert await sized(client, tool)
        assert await sized(client, "search", query="odd")
        assert await sized(client, "get_message", message_id="crowd.eml")

        note = await call(client, "fetch", id="aliases")
        assert "`metadata`" in note["notice"] and note["next_cursor"]
        assert note["metadata"]["aliases"][:100] == MANY[:100] and note["metadata"]["kind"] == "note"
        code = "len((await fetch('aliases'))['metadata']['aliases'])"
        assert (await call(client, "execute_code", code=code))["result"] == len(MANY)


async def test_a_large_picture_comes_whole_in_parts(vault, era):
    picture = bytes(range(256)) * 16_000
    async with connect(fill(vault, {"a.png": picture}), era, extensions=[SHOWS_APPS]) as client:
        parts = [await sized(client, "browser_picture", id="a.png")]
        while cursor := parts[-1].get("next_cursor"):
            parts.append(await sized(client, "browser_picture", id="a.png", cursor=cursor))
    assert base64.b64decode("".join(part["data_url"] for part in parts).partition(",")[2]) == picture


async def test_a_huge_note_as_a_resource_is_cut_and_says_so(vault):
    async with connect(fill(vault, {"a.md": "é\n" * 1_500_000})) as client:
        text = (await client.read_resource("pkb://notes/a.md")).contents[0].text
    assert len(json.dumps(text, ensure_ascii=False).encode()) < 2_100_000 and "[Cut here. `fetch`" in text[-200:]


@pytest.mark.parametrize(
    ("tool", "argument"),
    [
        *(("browse", "folder"), ("find_documents", "folder"), ("fetch", "id"), ("links", "id"), ("status", "id")),
        *(("history", "id"), ("delete", "id"), ("get_message", "message_id"), ("download_document", "document")),
    ],
)
async def test_a_path_of_any_depth_is_refused_at_once(vault, tool, argument):
    async with connect(fill(vault, {"a/a/a.md": ""})) as client:
        assert len(await refusal(client, tool, **{argument: "a/" * 100_000})) < 500
