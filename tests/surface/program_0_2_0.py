"""A program written against what the release 0.2.0 added, from its manual. It must run unchanged with later ones."""

import asyncio
import sys
from pathlib import Path

from mcp import Client

import pkb
from pkb.server.app import build_server
from pkb.server.service import Service

FILES = {
    "Templates/Chore.md": "---\ntags: [home]\n---\n# {{title}}\n",
    "Chores.base": "views:\n  - type: table\n    name: All\n    filters: file.hasTag('house')\n",
    "Receipt.csv": "Item,Price\nValve,12\n",
}


def edit(kb):
    written = kb.write("Boiler", "- [ ] Book the service\n", template="Chore")
    kb.edit(written.id, "complete_task", find="Book the service")
    assert "- [ ] Book" in kb.fetch(written.id, version=written.version).text
    assert kb.rename("tag", "home", "house", id="Boiler").updated == ["Boiler.md"]
    attached = kb.attach("Receipt.csv", to="Files/")
    assert (attached.id, bool(attached.link)) == ("Files/Receipt.csv", True)


def ask(kb):
    assert kb.sql("SELECT text, status FROM tasks", within="tag:house").rows == [["Book the service", "done"]]
    [match] = kb.grep("book the", ignore_case=True, within="kind:note").matches
    assert (match.id, match.line) == ("Boiler.md", 5)
    assert kb.read_base("Chores.base", view="All").ids == ["Boiler.md"]
    assert kb.search("service zebra format:markdown").results[0].missing == ["zebra"]


def bring_back(kb, vault):
    before = (vault / "Boiler.md").read_bytes()
    (vault / "Boiler.md").unlink()
    change = kb.history(outside=True).changes[0]
    assert change.operation == "outside"
    kb.undo(change.change)
    assert (vault / "Boiler.md").read_bytes() == before


async def serve(kb):
    async with Client(build_server(Service(kb=kb))) as client:
        table = await client.call_tool("sql", {"statement": "SELECT id FROM tags WHERE tag = 'house'"})
        print(table.structured_content["rows"])


vault = Path(sys.argv[1])
for name, text in FILES.items():
    (vault / name).parent.mkdir(exist_ok=True)
    (vault / name).write_text(text)
with pkb.KnowledgeBase.open(vault, watch=False) as base:
    edit(base)
    ask(base)
    bring_back(base, vault)
    asyncio.run(serve(base))
