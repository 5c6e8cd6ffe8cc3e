import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hosts import PKB, ROOT, node_tool, settings_in
from mcp import Client, StdioServerParameters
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
