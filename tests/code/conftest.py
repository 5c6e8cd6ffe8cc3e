import os
import sys
from pathlib import Path

import pytest
import tomlkit
from mcp_types import ElicitResult


class Ledger:
    """Real side effects. The program `tally` and the upstream server each add a line."""

    def __init__(self, path):
        self.path = path
        path.touch()

    @property
    def lines(self):
        return self.path.read_text().splitlines()


class User:
    """An elicitation callback that gives these answers in turn, and fails on a question too many."""

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    async def __call__(self, context, question):
        self.questions.append(question)
        answer = self.answers.pop(0)
        return ElicitResult(action="accept", content={"value": answer}) if isinstance(answer, str) else answer


@pytest.fixture
def user():
    return User


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("the test's program is a shell script")
    ledger, program = Ledger(tmp_path / "ledger"), tmp_path / "bin" / "tally"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\necho "$@" >> "{ledger.path}"\n'
        f'while [ "$1" = wait ] && [ -e "{ledger.path}.hold" ]; do sleep 0.05; done\necho "tallied $@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return ledger


@pytest.fixture
def configure(home):
    return lambda **settings: (home / "config.toml").write_text(tomlkit.dumps(settings))


@pytest.fixture
def upstream(ledger):
    """The settings of a stdio server."""
    program = Path(__file__).with_name("upstream_server.py")
    return {"command": sys.executable, "args": [str(program)], "env": {"LEDGER": str(ledger.path)}}
