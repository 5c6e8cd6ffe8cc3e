"""Records what the pkb on the path stores: `PYTHONPATH=RELEASE/src:tests python tests/surface/store.py NAME`.

The result is `stored/NAME/`, which `test_stored.py` opens with today's code. It is made once for each release.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from clients import fill
from servers import PASSWORD
from team_servers import postgres_program, postgres_server

import pkb
from pkb.code import Scripts
from pkb.config import Config

NOTES = {"Soup.md": "# Soup\n", "Menu.md": "See [[Soup]].\r\n", "Old.md": "old\n", "Log.md": "one\n", "Tea.md": "tea\n"}
SUSPENDED = """
text = (await fetch("Log"))["text"]
await cli("git", "--version")
await write("Log", text + "two\\n", overwrite=True)
"""
KILLED_MIDWAY = """
import os, sys, pkb
with pkb.KnowledgeBase.open(sys.argv[1], watch=False) as kb:
    sys.addaudithook(lambda event, paths: event == "os.rename" and paths[1].endswith("Menu.md") and os._exit(9))
    kb.move("Food/Broth", "Food/Stock")
"""


def make_history(kb):
    kb.write("New", "new\n")
    kb.edit("Menu", "append", "Bread too.")
    kb.move("Soup", "Food/Broth")
    kb.undo(kb.edit("Tea", "append", "a mistake").change)
    kb.delete("Old")


def store_state(scratch, into):
    vault = fill(scratch / "vault", {**NOTES, "Lost.md": "lost\n"})
    with pkb.KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        (vault / "Lost.md").unlink()
        kb.history(outside=True)
        make_history(kb)
        session = scripts.run("total = 41\ndef more(): return total + 1", session="new").session
        question = scripts.start(SUSPENDED, None, False, True)
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, vault]).returncode == 9
    files = {path.relative_to(vault).as_posix(): path.read_bytes().decode() for path in vault.rglob("*.*")}
    about = {"files": files, "session": session, "token": question.token, "calls": list(question.calls)}
    (into / "vault.json").write_text(json.dumps(about, indent=2, sort_keys=True) + "\n")
    (into / "state.sql").write_text(dumped(scratch / "home/state/state.db").replace(str(vault), "VAULT"))


def store_notes(url):
    with pkb.KnowledgeBase.open(config=Config(semantic=False, sources={"notes": {"url": url}}), watch=False) as kb:
        for path, text in NOTES.items():
            kb.write(path, text)
        make_history(kb)


def dumped(database):
    with closing(sqlite3.connect(database)) as connection:
        return "\n".join(connection.iterdump()) + "\n"


def dumped_postgres(url):
    command = [postgres_program("pg_dump"), "--inserts", "--no-owner", url]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(("--", "\\")))


def main(name):
    into = Path(__file__).with_name("stored") / name
    into.mkdir()
    with tempfile.TemporaryDirectory() as folder, postgres_server() as postgres:
        scratch = Path(folder).resolve()
        os.environ.update(PKB_HOME=str(scratch / "home"), PKB_SEMANTIC="false", PGPASSWORD=PASSWORD)
        store_state(scratch, into)
        store_notes(f"sqlite://{scratch}/notes.db")
        (into / "notes-sqlite.sql").write_text(dumped(scratch / "notes.db"))
        url = postgres.new_database()
        store_notes(url)
        (into / "notes-postgres.sql").write_text(dumped_postgres(url))


if __name__ == "__main__":
    main(sys.argv[1])
