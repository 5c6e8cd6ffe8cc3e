import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from importlib.util import find_spec

import pytest
from clients import fill, pkb

from pkb import KnowledgeBase, macos
from pkb.cli.app import app
from pkb.cli.clients import CLIENTS
from pkb.login.stored import StoredLogin
from pkb.paths import quote_for_shell

SHELL = shutil.which("sh") or shutil.which("cmd")
needs_scripts = pytest.mark.skipif(sys.platform == "win32", reason="The programs are scripts with a #! line.")


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for name in ("APPDATA", "LOCAL_APPDATA"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(tmp_path / "user" / name))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("DBUS_SESSION_BUS_ADDRESS", "VSCODE_APPDATA", "VSCODE_PORTABLE", "TESSDATA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    if sys.platform != "win32":
        monkeypatch.setenv("PATH", os.defpath)
    return tmp_path / "user"


@pytest.fixture
def doctor(monkeypatch, capsys):
    """In this process, and without the exchanges that take seconds. Gives the lines that are not `ok`."""
    monkeypatch.setattr("pkb.cli.doctor.shell_checks.check_protocol", lambda *arguments: None)
    monkeypatch.setattr("pkb.cli.doctor.shell_checks.check_upstream", lambda *arguments: None)

    def doctor(*arguments):
        capsys.readouterr()
        with suppress(SystemExit):
            run("doctor", *arguments)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if not line.startswith("ok")]

    return doctor


@pytest.fixture
def notes(vault, home, monkeypatch):
    """Indexed, in a shell that has no setting of its own."""
    monkeypatch.delenv("PKB_SEMANTIC")
    (home / "config.toml").write_text("semantic = false\n")
    run("sync", "--folder", fill(vault, {"a.md": "Text."}))
    return vault


def run(*arguments):
    app(list(map(str, arguments)), exit_on_error=False, result_action="return_value")


def store(home, notes, settings=""):
    (home / "config.toml").write_text(f"semantic = false\n[sources.vault]\nurl = '{notes}'\n{settings}")


def change_entry(client, **values):
    path = CLIENTS[client].path()
    path.write_text(CLIENTS[client].with_entry(path.read_text(), "pkb", values))


def given_entry(user, **values):
    fill(user, {".claude.json": json.dumps({"mcpServers": {"pkb": values}})})


def given_program(folder, name, text):
    program = fill(folder, {name: text}) / name
    program.chmod(0o755)
    return str(program)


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
    if not find_spec("onnxruntime"):
        pytest.skip("onnxruntime has no wheel for this Python")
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


def test_a_folder_that_was_only_connected_is_checked_and_raises_no_alarm(notes, user, doctor):
    fill(user, {".cursor/mcp.json": "{}"})
    run("connect", "claude-desktop", "--folder", notes, "--tools", "minimal")
    run("connect", "claude-code", "--folder", notes, "--name", "work")
    assert doctor() == []


@pytest.mark.skipif(sys.platform == "win32", reason="There a desktop app has the same PATH.")
def test_what_only_this_shell_has_is_named_for_a_client_that_does_not_pass_it_on(notes, home, doctor, monkeypatch):
    programs = fill(notes.with_name("bin"), {"tracker": ""})
    (programs / "tracker").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("TRACKER_KEY", "very-secret")
    monkeypatch.setenv("PKB_LANGUAGES", "en")
    store(home, notes, "[upstream.tracker]\ncommand = 'tracker'\nenv = { KEY = 'Bearer env://TRACKER_KEY' }")
    for client in ("claude-desktop", "claude-code", "codex"):
        run("connect", client)
    change_entry("codex", env_vars=["TRACKER_KEY"], env={"PKB_LANGUAGES": "de"})
    secret, program, setting = doctor()
    assert secret.startswith("FAIL Claude Desktop: `upstream.tracker.env.KEY`") and "secret set TRACKER_KEY" in secret
    assert program.startswith("note Claude Desktop") and f"find tracker. Give it a PATH with {programs}" in program
    assert setting.startswith("note Claude Desktop: its server gets no PKB_LANGUAGES,")


def test_a_keyring_that_the_clients_server_cannot_reach_is_named(notes, home, doctor, monkeypatch):
    backend = "from keyring.backends.null import Keyring\nclass Own(Keyring):\n    get_password = lambda *_: 'key'"
    packages = fill(notes.with_name("packages"), {"own_keyring.py": backend})
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "own_keyring.Own")
    kept = {"doctors-test": "key"}
    monkeypatch.setattr("pkb.keyring_entries.read", kept.get)
    monkeypatch.setattr("pkb.keyring_entries.write", kept.__setitem__)
    summarizer = "[summarizer]\nurl = 'http://localhost'\nmodel = 'm'\napi_key = 'keyring://doctors-test'"
    store(home, notes, f"{summarizer}\n[upstream.wiki]\nurl = 'http://localhost'")
    StoredLogin("upstream", "wiki").replace(None, "token")
    run("connect", "codex")
    key, login = doctor()
    assert key.startswith("FAIL Codex: `summarizer.api_key` is in a keyring") and "PYTHON_KEYRING_BACKEND" in key
    assert login.startswith("FAIL Codex: the login of wiki is in a keyring")
    change_entry("codex", env={"PYTHON_KEYRING_BACKEND": "own_keyring.Own"})
    assert doctor() == []


def test_a_server_that_would_read_other_settings_is_named(notes, home, doctor):
    store(home, notes)
    run("connect", "vscode")
    change_entry("vscode", env={"PKB_HOME": str(other := notes.with_name("other"))})
    [line] = doctor()
    assert line.startswith(f"FAIL VS Code: its server finds no source in {other}")
    assert f"Delete PKB_HOME in `env` of its entry in {CLIENTS['vscode'].path()}, and then run" in line
    change_entry("vscode", args=["serve", str(notes)])
    [line] = doctor()
    assert line.startswith(f"note VS Code: its server uses {other}") and str(home) in line
    assert not other.exists()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"args": ["serve", "~/gone"]}, ["FAIL Claude Code: The folder", "note Claude Code: it does not serve vault."]),
        ({"args": ["serve", "--tools", "code", "${NOTES}", "${workspaceFolder}"]}, []),
        ({"args": ["serve", "vault"]}, ["note Claude Code: it serves vault, below"]),
        ({"command": SHELL, "args": ["-c", "pkb serve"]}, ["note Claude Code: it starts"]),
        ({"disabled": True}, ["note Claude Code: its entry is switched off"]),
    ],
)
def test_an_entry_that_differs_from_this_set_up_is_named(notes, home, doctor, monkeypatch, values, expected):
    monkeypatch.setenv("NOTES", str(notes))
    monkeypatch.chdir(notes.parent)
    store(home, notes)
    run("connect", "claude-code")
    change_entry("claude-code", **values)
    lines = doctor()
    assert len(lines) == len(expected) and all(map(str.startswith, lines, expected)), lines


def test_an_entry_whose_arguments_start_no_server_fails_with_a_remedy_that_keeps_its_limits(notes, home, doctor):
    store(home, notes)
    run("connect", "claude-code")
    folder = f" --folder {quote_for_shell(str(notes))}"
    for arguments, kept in [
        ([], ""),
        (["status"], ""),
        (["serve", "--help"], ""),
        (["serve", "--folder", str(notes)], folder),
        (["serve", f"--folder={notes}", "--read-only=false"], folder),
        (["serve", "--readonly"], " --read-only"),
        (["serve --read-only"], " --read-only"),
        (["serve", "--tools", "minimum"], " --tools minimal"),
        (["serve", "--transport", "streamable-http", "--tools=code"], " --tools code"),
    ]:
        change_entry("claude-code", command=sys.executable, args=["-m", "pkb", *arguments])
        [line] = doctor()
        assert line.startswith("FAIL Claude Code") and line.endswith(f"Run `pkb connect claude-code{kept}`."), arguments


@needs_scripts
def test_an_entry_fails_only_if_its_command_cannot_start_a_server(notes, home, user, doctor):
    store(home, notes)
    uv, docker, other = (given_program(user / "bin", name, "#!/bin/sh") for name in ("uv", "docker", "pkb"))
    starting = [
        [sys.executable, "-m", "pkb", "serve", "--read-only=${input:locked}"],
        [uv, "run", "--directory", "/src/pkb", "--with", "pkb", "pkb", "serve", "--read-only"],
        [uv, "run", "--with", "pkb", "python", "own_server.py"],
        [docker, "run", "-i", "pkb"],
        [docker, "run", "-i", "image", "pkb", "serve", "/only/in/the/container"],
        [other, "serve"],
        [given_program(user / "own", "pkb", f"#!/bin/sh\n{other} serve\n")],
        ["${userHome}/bin/pkb", "serve"],
    ]
    dead = [
        [""],
        [other],
        [uv, "run", "pkb"],
        [uv, "run", "pkb", "serve", "--readonly"],
        [given_program(user / "bin", "old-pkb", "#!/gone/python\n"), "serve"],
        [
            given_program(user / "bin", "python3", "#!/bin/sh\necho No module named pkb >&2; exit 1"),
            "-m",
            "pkb",
            "serve",
        ],
    ]
    for words in starting + dead:
        given_entry(user, command=words[0], args=words[1:])
        failures = [line for line in doctor() if line.startswith("FAIL")]
        assert len(failures) == (words in dead), (words, failures)
        assert all("Run `pkb connect claude-code" in line for line in failures)
    given_entry(user, type="http", url="http://127.0.0.1:8000/mcp")
    assert doctor() == []


def test_the_remedy_for_a_moved_folder_keeps_the_rest_of_the_entry(notes, home, doctor):
    store(home, notes)
    old = fill(notes.with_name("old"), {"b.md": "Text."})
    options = ["--name", "my notes", "--folder", notes, "--folder", old, "--read-only", "--tools", "minimal"]
    run("connect", "claude-code", *options)
    new = old.rename(old.with_name("new"))
    [line] = doctor()
    remedy = shlex.split(line.split("`")[-2].replace("\\", "/"))
    run(*(new if word == "FOLDER" else word for word in remedy[1:]))
    [entry] = json.loads(CLIENTS["claude-code"].path().read_text())["mcpServers"].values()
    assert entry["args"][-5:] == [str(notes), str(new), "--read-only", "--tools", "minimal"]
    assert doctor() == []


def test_the_remedy_for_a_source_that_is_left_out_keeps_the_limits(notes, home, doctor):
    store(home, notes)
    run("connect", "claude-code", "--folder", fill(notes.with_name("other"), {"b.md": "Text."}), "--read-only")
    [line] = doctor()
    assert line.endswith("run `pkb connect claude-code --read-only`.")


@pytest.mark.skipif(sys.platform == "win32", reason="The scratch HOME is laid out as on macOS.")
def test_a_folder_that_macos_guards_is_named_although_this_terminal_may_read_it(notes, user, doctor, monkeypatch):
    monkeypatch.setattr(macos, "is_macos", lambda: True)
    run("sync", "--folder", guarded := fill(user / "Documents/Notes", {"a.md": "Text."}))
    run("connect", "vscode", "--folder", guarded)
    run("connect", "claude-code", "--folder", notes)
    [line] = doctor()
    assert line.startswith(f"note VS Code: macOS guards {guarded}, in Documents.")
    assert "Allow VS Code in System Settings > Privacy & Security > Files and Folders" in line


def test_what_another_process_met_at_a_source_is_passed_on(notes, doctor):
    away = notes.rename(notes.with_name("away"))
    with KnowledgeBase.open(notes, watch=False):
        away.rename(notes)
    [line] = doctor("--folder", notes)
    assert line.startswith("note Index") and f"{notes} is missing" in line


def test_state_in_a_packaged_apps_private_folder_is_named(notes, doctor, tmp_path, monkeypatch):
    private = fill(tmp_path / "Packages/Claude_x/LocalCache/Local/pkb", {"config.toml": "semantic = false"})
    monkeypatch.setenv("PKB_HOME", str(private))
    run("sync", "--folder", notes)
    lines = doctor("--folder", notes)
    assert len(lines) == 2 and all("erased when that app is uninstalled" in line for line in lines)
