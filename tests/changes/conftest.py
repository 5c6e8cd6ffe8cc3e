import time
from contextlib import ExitStack

import pytest

import pkb


class Disk:
    """The vault, as another program sees it."""

    def __init__(self, root):
        self.root = root

    def put(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def __getitem__(self, path):
        return (self.root / path).read_bytes().decode()

    def files(self):
        return {path: data for path, data in self.tree().items() if data is not None}

    def tree(self):
        """With the folders, as None."""
        paths = self.root.rglob("*")
        return {path.relative_to(self.root).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


@pytest.fixture
def disk(vault):
    return Disk(vault)


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by some seconds."""
    real, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


@pytest.fixture
def opened(vault, disk, home):
    """Puts files in the vault and opens it, with `settings` for its source."""
    with ExitStack() as stack:

        def open_with(files=None, top="", **settings):
            disk.put(files or {})
            lines = [top, "[sources.notes]", f"url = '{vault}'", *(f"{k} = {v!r}" for k, v in settings.items())]
            (home / "config.toml").write_text("\n".join(lines), "utf-8")
            return stack.enter_context(pkb.KnowledgeBase.open(vault, watch=False))

        yield open_with


@pytest.fixture
def with_papers(vault, disk, home, tmp_path, enter):
    """Opens the vault, with the read-only source `papers` beside it. `more` are further lines of its settings."""

    def open_with(files, papers, more=""):
        disk.put(files or {})
        Disk(tmp_path / "papers").put(papers)
        sources = f"[sources.notes]\nurl = '{vault}'\n{more}\n[sources.papers]\nurl = '{tmp_path / 'papers'}'"
        (home / "config.toml").write_text(sources, "utf-8")
        return enter(pkb.KnowledgeBase.open(watch=False))

    return open_with
