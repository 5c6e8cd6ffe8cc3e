"""`cli` on Windows."""

import json
import os
import shutil
import sys

import anyio
import psutil
import pytest
from clients import call, connect, fill, refusal, stdio_server, wait_until
from mcp import Client

pytestmark = [pytest.mark.anyio, pytest.mark.wine]

WITH_A_CHILD = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(250)"])
with open("p", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("p", "pids")
time.sleep(250)
"""


@pytest.fixture(autouse=True)
def _python_is_allowed(home, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    (home / "config.toml").write_text("code.allow = ['python *', 'planted', 'batch *', 'batch.cmd. *']")


async def started(vault):
    await anyio.to_thread.run_sync(wait_until, (vault / "pids").exists)
    return [psutil.Process(int(pid)) for pid in (vault / "pids").read_text().split()]


async def test_a_program_is_found_by_its_bare_name_and_its_arguments_stay_text(vault):
    words = ["%PATH%", 'a "b" & c', "ends in \\", "", "→"]
    code = f"await cli('python', '-c', 'import json, sys; print(json.dumps(sys.argv[1:]))', *{words})"
    async with connect(vault) as client:
        assert json.loads((await call(client, "execute_code", code=code))["result"]["stdout"]) == words


async def test_neither_a_batch_file_nor_a_program_in_the_current_folder_is_run(vault, tmp_path, monkeypatch):
    shutil.copy(sys.executable, vault / "planted.exe")
    monkeypatch.chdir(vault)
    monkeypatch.setenv("PATH", f".;{fill(tmp_path / 'bin', {'batch.cmd': 'echo %1'})}", prepend=";")
    async with connect(vault) as client:
        assert "There is no program" in await refusal(client, "execute_code", code="await cli('planted')")
        assert "batch file" in await refusal(client, "execute_code", code="await cli('batch', '& echo x > ran')")
        await refusal(client, "execute_code", code="await cli('batch.cmd.', '& echo x > ran')")
    assert not (vault / "ran").exists()


async def test_a_cancelled_script_ends_its_program_with_its_children(vault):
    async with connect(vault) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "execute_code", {"code": f"await cli('python', '-c', {WITH_A_CHILD!r})"})
            programs = await started(vault)
            tasks.cancel_scope.cancel()
        await anyio.to_thread.run_sync(wait_until, lambda: not any(each.is_running() for each in programs))


async def test_a_program_and_its_children_end_when_the_server_is_killed(vault):
    async with Client(stdio_server(vault)) as client, anyio.create_task_group() as tasks:
        tasks.start_soon(client.call_tool, "execute_code", {"code": f"await cli('python', '-c', {WITH_A_CHILD!r})"})
        programs = await started(vault)
        server = next(parent for parent in programs[0].parents() if "serve" in parent.cmdline())
        tasks.cancel_scope.cancel()
        server.kill()
        # Before the client leaves, which would end them too.
        wait_until(lambda: not any(each.is_running() for each in programs))
