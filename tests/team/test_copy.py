"""`pkb copy`, on the command line."""

import os
import subprocess
import sys
from itertools import pairwise

import pytest
import servers
import tomlkit

from pkb.config import config_path

FILES = {
    "Plan.md": b"\xef\xbb\xbf# Plan\r\nb\n",
    "Latin.md": "Zürich".encode("latin-1"),
    "Empty.md": b"",
    "CLAUDE.md": b"Be brief.",
    "Reçus/50% #2 🌵.pdf": bytes(range(256)) * 5000,
    **{f"Many/{number}.md": b"%d" % number for number in range(205)},
}


def pkb_copy(*arguments):
    return subprocess.run([sys.executable, "-m", "pkb", "copy", *arguments], capture_output=True, text=True)


def fill(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
        os.utime(folder / path, (1_600_000_000, 1_600_000_000))
    return folder


def content(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def configure(**sources):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text(tomlkit.dumps({"sources": sources}))


def test_every_byte_survives_a_tour_through_every_store(vault, tmp_path, postgres, s3):
    configure(db={"url": postgres.new_database(), "password": servers.PASSWORD_REFERENCE}, bucket=s3.new_prefix())
    tour = [fill(vault, FILES), f"sqlite://{tmp_path}/notes.db", "db", "bucket", tmp_path / "new" / "back"]
    for origin, to in pairwise(tour):
        done = pkb_copy(origin, to)
        assert (done.returncode, done.stderr) == (0, "")
        assert f"Copied {len(FILES)} files" in done.stdout
    assert content(tour[-1]) == content(vault) == FILES


def test_modification_times_come_back(vault, tmp_path):
    pkb_copy(fill(vault, {"a.md": b"a"}), f"sqlite://{tmp_path}/notes.db")
    pkb_copy(f"sqlite://{tmp_path}/notes.db", tmp_path / "back")
    assert (tmp_path / "back" / "a.md").stat().st_mtime == 1_600_000_000


def test_a_file_that_differs_is_named_and_replaced_only_on_request(vault, tmp_path):
    fill(vault, {"same.md": b"a", "differs.md": b"ours", "new.md": b"new"})
    target = fill(tmp_path / "target", {"same.md": b"a", "differs.md": b"theirs", "other.md": b"other"})
    done = pkb_copy(vault, target)
    assert done.returncode == 1 and "differs.md" in done.stderr and "--overwrite" in done.stderr
    assert content(target) == {"same.md": b"a", "differs.md": b"theirs", "other.md": b"other", "new.md": b"new"}
    assert "Copied 1 files" in pkb_copy(vault, target, "--overwrite").stdout
    assert content(target) == content(vault) | {"other.md": b"other"}


def test_the_guards_of_both_sides_hold(vault, tmp_path):
    fill(vault, {"a.md": b"a", "Private/b.md": b"b", "Journal/c.md": b"c", ".git/config": b"d"})
    target = tmp_path / "target"
    configure(mine={"url": str(vault), "exclude": ["Private/"]}, theirs={"url": str(target), "protect": ["Journal/"]})
    assert "protected" in pkb_copy(vault, target).stderr
    assert content(target) == {"a.md": b"a"}


@pytest.mark.parametrize("origin", ["{}/missing", "sqlite://{}/missing"])
def test_a_mistyped_origin_creates_nothing(tmp_path, origin):
    done = pkb_copy(origin.format(tmp_path), tmp_path / "target")
    assert done.returncode == 1 and "missing" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "missing").exists() and not (tmp_path / "target").exists()


def test_a_file_name_cannot_send_commands_to_the_terminal(vault, tmp_path):
    name = "a\x1b[2J.md"
    done = pkb_copy(fill(vault, {name: b"new"}), fill(tmp_path / "other", {name: b"old"}))
    assert "Not copied: a\ufffd[2J.md" in done.stderr
