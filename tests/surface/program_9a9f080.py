"""A program written against the release 9a9f080, from its manual. It must run unchanged with every later one."""

import asyncio
import sys

from mcp import Client

import pkb
from pkb.code import ScriptError, Scripts, read_only
from pkb.model import Changed, Fetched, Hits, Written
from pkb.server.app import build_server
from pkb.server.service import Service


@read_only
def word_count(text: str) -> int:
    """Count the words of a text."""
    return len(text.split())


def use_the_library(kb):
    written = kb.write("House/Boiler", "---\ntags: [home]\n---\nThe boiler needs a service.\n")
    assert isinstance(written, Written) and isinstance(written, Changed)
    hits = kb.search("boiler service", 5)
    assert isinstance(hits, Hits) and hits.as_json()["results"][0]["id"] == "House/Boiler.md"
    kb.write(title="Index", body="[[Boiler]]\n")
    assert kb.move("House/Boiler", "House/Heating").updated == ["Index.md"]
    note = kb.fetch("Heating")
    assert isinstance(note, Fetched) and note.metadata["tags"] == ["home"]
    edit = kb.edit(note.id, "append", text="- Called the engineer", if_version=note.version)
    assert "+- Called the engineer" in kb.history(change=edit.change).diff
    kb.undo(edit.change)
    assert kb.whole(note.id).version == note.version
    try:
        kb.fetch("Nothing")
    except LookupError as error:
        assert isinstance(error, pkb.NotFound)
    else:
        raise AssertionError("a missing note was fetched")


def use_scripts(kb):
    kb.register(word_count)
    with Scripts(kb) as scripts:
        assert scripts.run('await word_count((await fetch("Index"))["text"])').result == 1
        retag = 'for note in await matches("tag:home"): await edit(note["id"], "set_property", "[house]", key="tags")'
        assert "+tags: [house]" in scripts.run(retag, dry_run=True).diff
        assert len(scripts.run(retag).changes) == 1
        session = scripts.run("x = 20", session="new").session
        assert scripts.run("print(x + 1)", session).stdout == "21\n"
        questions = []
        try:
            scripts.run('await cli("git", "log")', ask=lambda call: questions.append(call.question()) or "deny")
        except ScriptError as error:
            assert "PermissionError" in str(error)
        assert len(questions) == 1 and "git log" in questions[0]


async def serve(kb):
    async with Client(build_server(Service(kb=kb), "code")) as client:
        outcome = await client.call_tool("execute_code", {"code": "await word_count('one two')"})
        assert outcome.structured_content["result"] == 2


with pkb.KnowledgeBase.open(sys.argv[1], wait=True, watch=False) as base:
    use_the_library(base)
    use_scripts(base)
    asyncio.run(serve(base))
    print(base.fetch("Heating").text, end="")
