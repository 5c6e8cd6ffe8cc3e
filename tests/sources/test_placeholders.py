"""Files of a cloud drive whose content is not on this machine are listed as such."""

import os
from contextlib import closing
from threading import Event
from types import SimpleNamespace

import pytest
from clients import fill

from pkb.config import SourceSettings
from pkb.errors import Conflict, NotFound, Unavailable
from pkb.sources.base import File
from pkb.sources.folder.source import LocalFolder


def folder_source(vault, **settings):
    return LocalFolder("notes", SourceSettings(url=str(vault), **settings))


def placeholders(source):
    return [(file.path, file.is_placeholder) for file in source.listing()]


@pytest.mark.parametrize(
    ("field", "bits", "expected"),
    [
        pytest.param("st_flags", 0x40000000, True, id="macOS dataless"),
        pytest.param("st_flags", 0x20, False, id="macOS compressed"),
        pytest.param("st_file_attributes", 0x400020, True, id="Windows recall on data access"),
        pytest.param("st_file_attributes", 0x40000, True, id="Windows recall on open"),
        pytest.param("st_file_attributes", 0x1000, True, id="Windows offline"),
        pytest.param("st_file_attributes", 0x80420, False, id="Windows pinned"),
    ],
)
def test_a_file_that_the_system_marks_is_a_placeholder_with_another_version(vault, monkeypatch, field, bits, expected):
    def marked_lstat(path, **options):
        status = lstat(path, **options)
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | {field: bits})

    source, lstat = folder_source(fill(vault, {"Name.pdf": "content"})), os.lstat
    [local] = source.listing()
    monkeypatch.setattr(os, "lstat", marked_lstat)
    [marked] = source.listing()
    assert not local.is_placeholder
    assert (marked.is_placeholder, marked.size) == (expected, 7)
    assert (marked.version != local.version) == expected


@pytest.mark.parametrize("under", ["", "a", "a/Name.pdf"])
def test_an_icloud_stub_is_listed_as_the_file_that_it_stands_for(vault, under):
    source = folder_source(fill(vault, {"a/.Name.pdf.icloud": "stub"}))
    os.utime(vault / "a/.Name.pdf.icloud", (1000, 2000))
    expected = File("a/Name.pdf", "stub", size=0, modified=2000, is_placeholder=True)
    assert list(source.listing(under)) == [expected]
    assert source.stat("a/Name.pdf") == expected


def test_a_downloaded_file_is_listed_once_although_its_stub_is_still_there(vault):
    source = folder_source(fill(vault, {".a.md.icloud": "stub", ".b.md.icloud": "stub", "b.md": "apple"}))
    assert placeholders(source) == [("a.md", True), ("b.md", False)]
    assert source.read("b.md") == b"apple"


def test_a_stub_shows_nothing_that_would_be_hidden(vault):
    hidden = [".a.secret.md.icloud", "Private/.a.md.icloud", "..env.icloud", ".icloud", "..icloud", ".d.icloud/a.md"]
    fill(vault, dict.fromkeys([*hidden, "plain.icloud"], "stub"))
    source = folder_source(vault, exclude=["*.secret.md", "Private/"])
    assert placeholders(source) == [("plain.icloud", False)]
    for path in ["a.secret.md", "Private/a.md", ".env", "d"]:
        assert list(source.listing(path)) == []


def test_an_event_on_a_stub_names_the_file(vault):
    (vault / "a").mkdir()
    with closing(folder_source(vault).watch(Event())) as changes:
        next(changes)
        fill(vault, {"a/.Name.pdf.icloud": "stub"})
        assert next(changes) == {"a/Name.pdf"}


def test_reading_a_stubbed_file_says_to_download_it(vault):
    source = folder_source(fill(vault, {".Name.pdf.icloud": "stub"}))
    with pytest.raises(Unavailable, match="Download it"):
        source.read("Name.pdf")
    with pytest.raises(NotFound):
        source.read("Other.pdf")


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda source: source.check_writable("Note.md"), id="check"),
        pytest.param(lambda source: source.write("Note.md", b"new", None), id="create"),
        pytest.param(lambda source: source.rename("Other.md", "Note.md"), id="move onto"),
        pytest.param(lambda source: source.rename("Note.md", "New.md"), id="move away"),
    ],
)
def test_nothing_takes_the_place_of_a_stubbed_file(vault, change):
    source = folder_source(fill(vault, {".Note.md.icloud": "stub", "Other.md": "apple"}))
    with pytest.raises(Conflict, match="Download it"):
        change(source)
    assert sorted(os.listdir(vault)) == [".Note.md.icloud", "Other.md"]
