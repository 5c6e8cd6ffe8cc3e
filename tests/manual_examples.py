"""Runs the examples of a page of the manual, and compares the outcome with what the page shows."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import anyio
from clients import PATIENCE_SECONDS, call

ROOT = Path(__file__).parents[1]
LEFT_OUT = "…"


class Block(NamedTuple):
    language: str
    text: str


def blocks_of(markdown):
    return [Block(*found) for found in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", markdown)]


def page(name):
    return (ROOT / name).read_text("utf-8")


def run_session(block, folder, **environment):
    """Types each `$ command` of a console block into a shell, and expects the lines below it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block.text):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        assert_shown(shown.rstrip(), done.stdout.rstrip())


async def run_calls(client, blocks):
    """Makes the call in each Python block, and expects the JSON block after it. Gives the names of the tools."""
    with anyio.fail_after(PATIENCE_SECONDS):
        while "indexing" in await call(client, "status"):
            await anyio.sleep(0.05)
    tools = []
    for example, result in zip(blocks[::2], blocks[1::2], strict=True):
        assert (example.language, result.language) == ("python", "json")
        written = ast.parse(example.text, mode="eval").body
        arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in written.keywords}
        assert_shown(json.loads(result.text), await call(client, written.func.id, **arguments))
        tools.append(written.func.id)
    return tools


def assert_shown(shown, actual):
    """A page may leave out keys of an object and parts of a text, but no item of a list."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shown(value, actual[key])
    elif isinstance(shown, list):
        for value, item in zip(shown, actual, strict=True):
            assert_shown(value, item)
    elif isinstance(shown, str):
        pattern = ".*".join(map(re.escape, shown.split(LEFT_OUT)))
        assert re.fullmatch(pattern, actual, re.DOTALL), f"The page shows:\n{shown}\nBut it is:\n{actual}"
    else:
        assert shown == actual
