import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from hosts import PKB, ROOT, node_tool, settings_in
from mcp import Client, StdioServerParameters
from packaging.requirements import Requirement
from servers import require_program

import pkb


@pytest.fixture
def bundle(tmp_path) -> Path:
    built = subprocess.check_output([sys.executable, ROOT / "packaging/bundle.py", tmp_path], text=True).strip()
    with zipfile.ZipFile(built) as archive:
        archive.extractall(tmp_path / "bundle")
    return tmp_path / "bundle"


def test_the_bundle_passes_mcpb_validate(bundle):
    subprocess.run([node_tool("mcpb"), "validate", bundle / "manifest.json"], check=True)
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert manifest["version"] == pkb.__version__
    assert manifest["user_config"]["folders"]["type"] == "directory"


def test_the_bundle_pins_its_python_and_each_dependency_and_names_no_registry(bundle):
    text = (bundle / "pyproject.toml").read_text("utf-8")
    settings = tomllib.loads(text)
    pinned = {pin.partition("==")[0] for pin in settings["tool"]["uv"]["constraint-dependencies"]}
    wanted = [*settings["project"]["dependencies"], *settings["build-system"]["requires"]]
    assert ((bundle / ".python-version").read_text(), settings["project"]["requires-python"]) == ("3.13\n", "==3.13.*")
    assert {Requirement(line).name for line in wanted} <= pinned
    assert "://" not in text


@pytest.mark.parametrize(
    ("system", "machine", "version", "newest_python"),
    [
        ("linux", "x86_64", "#45-Ubuntu SMP", 14),
        ("win32", "AMD64", "10.0.22631", 14),
        ("darwin", "arm64", "Darwin Kernel Version 23.6.0: Mon Jul 22 2024; root:xnu-10063.141.2~1", 14),
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0: Mon Apr 22 2024; root:xnu-8796.141.3~1", 13),
        ("darwin", "x86_64", "Darwin Kernel Version 24.1.0: Thu Oct 10 2024; root:xnu-11215.41.3~2", 13),
    ],
)
def test_onnxruntime_is_installed_wherever_it_has_a_wheel(system, machine, version, newest_python):
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    markers = [Requirement(line).marker for line in lines if line.startswith("onnxruntime")]
    computer = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    for minor in range(11, 16):
        applying = [marker for marker in markers if marker.evaluate(computer | {"python_version": f"3.{minor}"})]
        assert len(applying) == (minor <= newest_python)


def test_an_edit_loses_no_text_on_a_python_that_matches_possessive_groups_wrongly(vault):
    """Such as Debian 12's own, which can use this environment's packages if both are 3.11."""
    probe = "import re, sys; sys.exit(not re.fullmatch('(?:ab?c)*+', 'aca'))"
    python = Path("/usr/bin/python3")
    if sys.version_info[:2] != (3, 11) or not python.exists() or subprocess.run([python, "-c", probe]).returncode:
        pytest.skip("this machine has no such Python")
    trailer = "%% kanban:settings\n{}\n%%\n"
    (vault / "Board.md").write_text(f"## Done\n\n- old\n\n{trailer}")
    program = f"""import pkb
with pkb.KnowledgeBase.open({str(vault)!r}, watch=False) as kb:
    kb.edit("Board", action="replace_section", section="Done", text="- new")"""
    subprocess.run([python, "-c", program], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True)
    assert (vault / "Board.md").read_text() == f"## Done\n\n- new\n\n{trailer}"


@pytest.mark.anyio
@pytest.mark.parametrize("read_only", ["true", "false"])
async def test_the_bundles_source_serves_the_chosen_folder(bundle, vault, tmp_path, read_only):
    """It runs in this environment, where the host would have uv make one."""
    (vault / "Boiler.md").write_text("The service is in April.")
    arguments = json.loads((bundle / "manifest.json").read_text())["server"]["mcp_config"]["args"]
    chosen = [
        argument.replace("${user_config.folders}", str(vault)).replace("${user_config.read_only}", read_only)
        for argument in arguments[arguments.index("pkb") + 1 :]
    ]
    env = settings_in(tmp_path / "home") | {"PYTHONPATH": str(bundle / "src")}
    async with Client(StdioServerParameters(command=PKB[0], args=[*PKB[1:], *chosen], env=env)) as client:
        assert "April" in (await client.call_tool("fetch", {"id": "Boiler.md"})).structured_content["text"]
        assert ("write" in [tool.name for tool in (await client.list_tools()).tools]) == (read_only == "false")
        assert "</html>" in (await client.read_resource("ui://pkb/browser.html")).contents[0].text


def test_bash_completes_commands_and_clients():
    script = subprocess.check_output([*PKB, "completion", "bash"], text=True)
    ask = """
    offered() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}; _pkb; echo "${COMPREPLY[@]}"; }
    offered pkb doc
    offered pkb connect claude
    """  # noqa: E501
    answers = subprocess.check_output([require_program("bash")], input=script + ask, text=True)
    assert answers.splitlines() == ["doctor", "claude-code claude-desktop"]
