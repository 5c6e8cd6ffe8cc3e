import json
import re
import sys

import pytest
from clients import pkb


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "user"


def findings(done) -> dict[str, tuple[str, str]]:
    return {subject: (grade, text) for grade, subject, text in re.findall(r"(?m)^(\w+) +([^:]+): (.*)", done.stdout)}


def test_a_sound_set_up_passes_with_a_real_exchange_in_both_eras(example, home):
    upstream = json.dumps(["-m", "pkb", "serve", str(example), "--tools", "minimal"])
    (home / "config.toml").write_text(
        f"[sources.notes]\nurl = '{example}'\n[upstream.other]\ncommand = '{sys.executable}'\nargs = {upstream}\n"
        f"env = {{ PKB_HOME = '{home / 'other'}', PKB_SEMANTIC = 'false' }}"
    )
    pkb("sync")
    pkb("connect", "cursor")
    found = findings(pkb("doctor"))
    assert {grade for grade, _ in found.values()} == {"ok"}
    assert found["Index"][1] == "15 notes, 2 documents, 3 messages"
    assert found["Upstream other"][1] == "2 tools"
    assert found["Stateless protocol"][1].startswith("2026-07-28")
    assert found["Handshake protocol"][1].startswith("2025-11-25")
    assert "Cursor" in found and "Codex" not in found


def test_each_fault_is_named_with_its_remedy_and_none_stops_the_other_checks(vault, home, user, monkeypatch):
    (home / "config.toml").write_text(
        f"token = 'env://NOT_SET'\n[sources.notes]\nurl = '{vault}'\n[sources.disk]\nurl = '{vault.parent / 'gone'}'\n"
        f"[upstream.lost]\ncommand = '{vault / 'no-program'}'\n[embeddings]\nmodel = '{vault / 'no-model'}'"
    )
    monkeypatch.delenv("PKB_SEMANTIC")
    (user / ".cursor").mkdir(parents=True)
    (user / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": {"pkb": {"command": str(vault / "old-pkb")}}}))
    done = pkb("doctor", check=False)
    failures = {subject: text for subject, (grade, text) in findings(done).items() if grade == "FAIL"}
    assert done.returncode == 1
    assert failures.keys() == {"Secret token", "Source disk", "Model", "Upstream lost", "Cursor"}
    assert "pkb secret set" in failures["Secret token"] and "pkb connect cursor" in failures["Cursor"]
    assert "[upstream.lost]" in failures["Upstream lost"] and "gone" in failures["Source disk"]
    assert "embeddings.model" in failures["Model"]
    assert findings(done)["Handshake protocol"][0] == "ok"


def test_settings_that_cannot_be_read_are_the_only_finding(home):
    (home / "config.toml").write_text("semantic = ")
    [(grade, text)] = findings(pkb("doctor", check=False)).values()
    assert grade == "FAIL" and "config.toml" in text
