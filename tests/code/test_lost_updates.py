"""A script cannot overwrite what someone has saved since it read the note."""

import pytest
from clients import call, fill, refusal
from mcp import Client

from pkb import KnowledgeBase
from pkb.server.app import build_server
from pkb.server.service import Service

pytestmark = pytest.mark.anyio
READ = "text = (await fetch('a'))['text']\n"
OVERWRITE = "await write('a', text + 'script\\n', True)"


@pytest.fixture
async def client(vault, era, configure, ledger):
    """In its scripts, `await save(NAME)` adds a line to a note, as an editor would."""
    configure(code={"allow": ["tally"]})
    with KnowledgeBase.open(fill(vault, {"a.md": "# A\none\n"}), watch=False) as kb:

        @kb.register
        def save(name: str) -> None:
            with (vault / f"{name}.md").open("a") as note:
                note.write("mine\n")

        async with Client(build_server(Service(kb=kb)), mode=era) as client:
            yield client


@pytest.mark.parametrize(
    ("code", "note"),
    [
        (f"{READ}await save('a')\n{OVERWRITE}", "a"),
        (f"{READ}await save('a')\nawait write('a', text, True)", "a"),
        (f"{READ}await save('a')\nawait delete('a')", "a"),
        (f"{READ}await save('a')\nawait edit('a', 'replace_section', 'x', section='A')", "a"),
        (f"{READ}await save('a')\nawait fetch('a')\n{OVERWRITE}", "a"),
        (f"text = (await fetch('[[A]]', 'A'))['text']\nawait save('a')\n{OVERWRITE}", "a"),
        (f"text = (await summarize('a'))['summary']\nawait save('a')\n{OVERWRITE}", "a"),
        (f"{READ}await write('b', '')\nawait commit()\nawait save('a')\n{OVERWRITE}", "a"),
        (f"{READ}{OVERWRITE}\nawait commit()\nawait save('a')\n{OVERWRITE}", "a"),
        (f"{READ}await move('a', 'b')\nawait commit()\nawait save('b')\nawait write('b', text + '!', True)", "b"),
        (f"{READ}await save('a')\n{OVERWRITE}\ntry:\n  await commit()\nexcept ValueError:\n  {OVERWRITE}", "a"),
        ("try:\n  await fetch('b')\nexcept LookupError:\n  await save('b')\n  await write('b', 'new', True)", "b"),
    ],
)
async def test_a_note_that_was_saved_since_the_first_read_is_refused_by_name(client, vault, code, note):
    assert f"changed '{note}.md'" in await refusal(client, "execute_code", code=code)
    assert (vault / f"{note}.md").read_text().endswith("mine\n")


async def test_a_read_counts_in_the_later_scripts_of_its_session(client, vault):
    session = (await call(client, "execute_code", code=f"{READ}await save('a')", session="new"))["session"]
    assert "changed 'a.md'" in await refusal(client, "execute_code", code=OVERWRITE, session=session)
    for code in (READ + OVERWRITE, "await edit('a', 'append', 'last')"):
        await call(client, "execute_code", code=code, session=session)
    assert (vault / "a.md").read_text() == "# A\none\nmine\nscript\nlast\n"


@pytest.mark.parametrize(
    "code",
    [
        f"{READ}await save('a')\nawait cli('tally')\n{READ}{OVERWRITE}",
        f"{READ}await save('a')\n{OVERWRITE}\ntry:\n  await commit()\nexcept ValueError:\n  {READ}  {OVERWRITE}",
        f"await save('a')\n{READ}await write('a', '', True)\nawait commit()\n{OVERWRITE}",
        "await edit('a', 'append', '')\nawait commit()\nawait save('a')\nawait edit('a', 'append', 'script')",
    ],
    ids=["after a program", "after a refused commit", "after its own commit", "without a read"],
)
async def test_a_script_that_has_seen_the_save_or_keeps_it_goes_through(client, vault, code):
    await call(client, "execute_code", code=code)
    assert (vault / "a.md").read_text() == "# A\none\nmine\nscript\n"


async def test_a_save_to_a_note_that_was_only_read_stops_nothing(client, vault):
    await call(client, "execute_code", code=f"{READ}await save('a')\nawait write('copy', text)")
    assert (vault / "copy.md").read_text() == "# A\none\n"
