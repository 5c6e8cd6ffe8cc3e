"""Attaching, templates and the notices of broken links, as an assistant and its scripts meet them."""

import pytest
from clients import call, connect, found, refusal
from samples import make_message, make_pdf

pytestmark = pytest.mark.anyio

QUOTE = make_pdf("Estimate")
FILES = {
    "Mail/a.eml": make_message("The gutter leaks.", attachments={"quote.pdf": QUOTE}),
    "Templates/Job.md": "# {{title}}\n\n## Costs\n",
    "House.md": "[[Roof#Costs]]",
}


async def test_an_assistant_files_a_mail_and_hears_what_it_breaks(vault, disk, era):
    disk.put(FILES)
    async with connect(vault, era) as client:
        await found(client, "")
        [mail] = (await call(client, "search", query="gutter"))["results"]
        attached = await call(client, "attach", document="quote.pdf", to="Files/")
        assert "Job" in await refusal(client, "write", title="Roof", template="Task")
        await call(client, "write", title="Roof", template="Job", body=f"{attached['link']} [mail]({mail['url']})")
        assert [link["id"] for link in (await call(client, "links", id=mail["id"]))["backlinks"]] == ["Roof.md"]
        edited = await call(client, "edit", id="Roof", action="replace", find="Costs", text="Price")
        assert "'House.md'" in edited["notice"]
        assert (await call(client, "links"))["broken"] == [{"id": "House.md", "target": "Roof#Costs"}]
        assert "'Roof.md'" in (await call(client, "delete", id=attached["id"]))["notice"]


@pytest.mark.wine
async def test_a_script_attaches_and_writes_as_one_change(vault, disk, era):
    disk.put(FILES)
    before = disk.tree()
    code = """
await write("Templates/New", "{{title}}: ")
first = await attach("quote.pdf", "Files/")
again = await attach(first["id"])
written = await write("Roof", first["link"], template="New")
[again["id"], written.get("notice")]
"""
    async with connect(vault, era) as client:
        await found(client, "")
        assert (await call(client, "execute_code", code=code))["result"] == ["Files/quote.pdf", None]
        assert (disk.files()["Files/quote.pdf"], disk["Roof.md"]) == (QUOTE, "Roof: \n![[quote.pdf]]")
        [change] = (await call(client, "history"))["changes"]
        await call(client, "undo", change=change["change"])
    assert disk.tree() == before
