"""An installation that has no ONNX Runtime, as on Python 3.15."""

import os
from types import SimpleNamespace

import pytest
from clients import call, connect, fill, found
from meaning.test_models import NOTES, ids_after_sync, tiny_model

from pkb import KnowledgeBase
from pkb.config import Embeddings
from pkb.index.vectors import runtime


@pytest.fixture
def without_runtime(monkeypatch):
    monkeypatch.setattr(runtime, "_is_installed", lambda: False)


@pytest.mark.anyio
async def test_keywords_work_and_status_says_why_meaning_is_missing(without_runtime, use_model, vault, era, tmp_path):
    use_model(model=str(fill(tmp_path / "model", tiny_model())))
    async with connect(fill(vault, NOTES), era) as client:
        assert await found(client, "bread") == ["B.md"]
        status = await call(client, "status")
    assert all(part in status["meaning"] for part in ("keywords alone", "onnxruntime", "`embeddings.url`"))
    assert "vectors" not in status


def test_an_endpoint_gives_meaning_all_the_same(without_runtime, endpoint, vault):
    assert ids_after_sync(fill(vault, NOTES), "loaf") == [["B.md"]]


@pytest.mark.parametrize(
    ("python", "system", "machine", "kernel", "cause"),
    [
        ((3, 15), "Linux", "x86_64", "#1 SMP", "no build for Python 3.15. Install pkb again with Python 3.13"),
        ((3, 14), "Darwin", "x86_64", "Darwin Kernel Version 24.1.0", "Python 3.14 on this Mac"),
        ((3, 14), "Darwin", "arm64", "Darwin Kernel Version 22.6.0", "Python 3.14 on this Mac"),
        ((3, 14), "Darwin", "arm64", "Darwin Kernel Version 23.6.0", "again with its dependencies"),
    ],
)
def test_the_cause_fits_the_machine(without_runtime, monkeypatch, python, system, machine, kernel, cause):
    computer = SimpleNamespace(system=lambda: system, machine=lambda: machine, version=lambda: kernel)
    monkeypatch.setattr(runtime, "platform", computer)
    monkeypatch.setattr(runtime, "sys", SimpleNamespace(version_info=python))
    assert cause in runtime.missing_runtime(Embeddings())


def test_a_runtime_that_cannot_be_loaded_is_not_blamed_on_the_model(use_model, vault, tmp_path, monkeypatch):
    use_model(model=str(fill(tmp_path / "model", tiny_model())))
    broken = fill(tmp_path / "packages", {"onnxruntime.py": "raise ImportError('DLL load failed')"})
    monkeypatch.setenv("PYTHONPATH", str(broken), prepend=os.pathsep)
    with KnowledgeBase.open(fill(vault, NOTES), watch=False) as kb:
        kb.sync()
        assert "onnxruntime cannot be loaded: DLL load failed" in kb.status().meaning
