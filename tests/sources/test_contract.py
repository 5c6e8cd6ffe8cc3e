"""What every source promises, and what every note store promises besides.

To add a note store, add a line to STORES that opens an empty one.
"""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import servers

from pkb import KnowledgeBase
from pkb.config import Config, SourceSettings
from pkb.errors import Conflict, Forbidden, NotFound
from pkb.sources.base import File, content_version
from pkb.sources.folder.source import LocalFolder
from pkb.sources.imap.source import Imap
from pkb.sources.s3.source import S3
from pkb.sources.sql import SqlStore
from pkb.sources.webdav.source import WebDav

pytestmark = pytest.mark.on_disk
# Each takes pytest's `getfixturevalue`, and gives the class and the settings of an empty store.
STORES = {
    "folder": lambda fixture: (LocalFolder, {"url": str(fixture("empty_folder"))}),
    "sqlite": lambda fixture: (SqlStore, {"url": f"sqlite://{fixture('empty_folder')}/notes.db"}),
    "postgres": lambda fixture: (
        SqlStore,
        {"url": fixture("postgres").new_database(), "password": servers.PASSWORD_REFERENCE},
    ),
    "s3": lambda fixture: (S3, fixture("s3").new_prefix()),
}


class StoreBackend:
    """The other side of a source: `put` and `remove` change it behind the source's back."""

    def __init__(self, fixture, kind, settings):
        self.kind, self.settings, self._enter = kind, settings, fixture("enter")

    def open(self, **settings):
        return self._enter(closing(self.kind("test", SourceSettings(**self.settings | settings))))

    def put(self, path, data):
        """Gives the path that the source knows the file by."""
        store = self.open()
        old = store.read_if_present(path)
        store.write(path, data, None if old is None else content_version(old))
        return path

    def remove(self, path):
        store = self.open()
        store.delete(path, content_version(store.read(path)))


class WebDavBackend(StoreBackend):
    def __init__(self, fixture):
        self._folder, port = fixture("share")
        url = f"http://me@127.0.0.1:{port}/{self._folder.name}"
        super().__init__(fixture, WebDav, {"url": url, "password": servers.PASSWORD_REFERENCE})

    def put(self, path, data):
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_bytes(data)
        return path

    def remove(self, path):
        (self._folder / path).unlink()


class ImapBackend(StoreBackend):
    def __init__(self, fixture):
        self._mailbox = fixture("dovecot").new_mailbox()
        super().__init__(fixture, Imap, {"url": self._mailbox.url(), "password": servers.PASSWORD_REFERENCE})

    def put(self, path, data):
        folder = path.rpartition("/")[0]
        self._mailbox.add(folder.replace("/", "."), data)
        with self._mailbox.client() as client:
            state = client.folder_status(folder.replace("/", "."))
        return f"{folder}/{state[b'UIDVALIDITY']}-{state[b'UIDNEXT'] - 1}.eml"

    def remove(self, path):
        folder, _, name = path.removesuffix(".eml").rpartition("/")
        with self._mailbox.client() as client:
            client.select_folder(folder.replace("/", "."))
            client.delete_messages(name.partition("-")[2])
            client.expunge()


READ_ONLY = {"imap": ImapBackend, "webdav": WebDavBackend}


@pytest.fixture
def empty_folder(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


@pytest.fixture(params=[*STORES, *READ_ONLY])
def backend(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PKB_HOME", str(tmp_path / "home"))
    fixture = request.getfixturevalue
    if request.param in STORES:
        return StoreBackend(fixture, *STORES[request.param](fixture))
    return READ_ONLY[request.param](fixture)


@pytest.fixture
def source(backend):
    return backend.open()


def text(words):
    return f"Subject: {words}\r\n\r\n{words}\r\n".encode()


def files(source, under=""):
    listing = list(source.listing(under))
    assert all(isinstance(file, File) for file in listing)
    assert len({file.path for file in listing}) == len(listing)
    return {file.path: file for file in listing}


class TestEverySource:
    def test_an_empty_source_lists_nothing(self, source):
        assert files(source) == {}

    def test_every_file_is_listed_with_its_size_and_time(self, backend, source):
        put = {backend.put(path, text(path)): text(path) for path in ("a/one.md", "a/b/c/three.md")}
        assert {path: file.size for path, file in files(source).items()} == {p: len(put[p]) for p in put}
        assert all(file.modified > 1e9 for file in files(source).values())

    @pytest.mark.parametrize("name", ["50% #2", "a%20b", "Reçus & Чай 🌵", "a+b; c='d'", "2024"])
    def test_any_name_is_listed_and_read_as_it_is(self, backend, source, name):
        path = backend.put(f"{name}/{name}.md", text(name))
        assert list(files(source)) == [path]
        assert source.read(path) == text(name)

    def test_a_listing_can_be_narrowed_to_a_folder_or_a_file(self, backend, source):
        one, two, _ = (backend.put(path, text(path)) for path in ("a/1.md", "a/b/2.md", "ab/3.md"))
        assert set(files(source, "a")) == {one, two}
        assert files(source, one) == {one: files(source)[one]}
        assert files(source, "missing") == {}

    def test_new_content_never_has_a_known_path_and_version(self, backend, source):
        backend.put("a/note.md", text("old"))
        before = {(file.path, file.version) for file in files(source).values()}
        path = backend.put("a/note.md", text("newer"))
        assert (path, files(source)[path].version) not in before

    def test_a_removed_file_is_gone_from_listings_and_reads(self, backend, source):
        kept, gone = (backend.put(path, text(path)) for path in ("a/kept.md", "a/gone.md"))
        assert set(files(source)) == {kept, gone}
        backend.remove(gone)
        assert set(files(source)) == {kept}
        assert source.read_many([gone, kept, "nowhere/1-1.eml"]) == {kept: text("a/kept.md")}
        assert source.read_if_present(gone) is None
        with pytest.raises(NotFound):
            list(source.chunks(gone))

    def test_a_large_file_arrives_whole(self, backend, source):
        data = text("large") + b"".join(b"%078d\r\n" % line for line in range(60_000))
        chunks = source.chunks(backend.put("a/large.md", data))
        assert hashlib.sha256(b"".join(chunks)).digest() == hashlib.sha256(data).digest()

    def test_what_is_excluded_is_neither_listed_nor_read(self, backend):
        public, private = (backend.put(path, text(path)) for path in ("Public/a.md", "Private/Sub/b.md"))
        source = backend.open(exclude=["private/"])
        assert list(files(source)) == [public]
        assert files(source, "Private") == files(source, private) == {}
        with pytest.raises(Forbidden):
            source.read(private)
        with pytest.raises(Forbidden):
            list(source.chunks(private))

    @pytest.mark.parametrize("path", ["../outside.md", "a/../../outside.md", "/outside.md", ".git/config"])
    def test_a_path_outside_the_source_is_refused(self, source, path):
        with pytest.raises(Forbidden):
            source.read(path)

    def test_threads_can_read_at_once(self, backend, source):
        put = {backend.put(f"f{n % 3}/{n}.md", text(n)): text(n) for n in range(6)}
        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(source.read, [*put] * 3)) == [*put.values()] * 3

    def test_addresses_are_stable_and_hold_no_secret(self, backend, source):
        url = source.url(backend.put("a/b.md", text("b")))
        assert source.location == backend.open().location
        assert ":" in url
        assert servers.PASSWORD not in url + source.location

    def test_watching_begins_with_the_whole_source(self, source):
        stop = threading.Event()
        changes = source.watch(stop)
        assert next(changes) == {""}
        stop.set()
        list(changes)


@pytest.mark.parametrize("backend", STORES, indirect=True)
class TestEveryNoteStore:
    @pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbfa\r\nb\n\xff\x00"])
    def test_a_write_keeps_every_byte(self, backend, source, data):
        source.write("new/folder/a.md", data, None)
        assert backend.open().read("new/folder/a.md") == data
        assert source.stat("new/folder/a.md").size == len(data)
        assert source.stat("new/folder") is None

    def test_a_write_with_the_current_version_replaces(self, source):
        source.write("a.md", b"old", None)
        source.write("a.md", b"new", content_version(b"old"))
        assert source.read("a.md") == b"new"
        assert list(files(source)) == ["a.md"]

    @pytest.mark.parametrize("expected", [None, content_version(b"stale")])
    def test_a_write_with_another_version_changes_nothing(self, source, expected):
        source.write("a.md", b"old", None)
        with pytest.raises(Conflict):
            source.write("a.md", b"new", expected)
        assert source.read("a.md") == b"old"

    def test_a_write_does_not_bring_back_a_deleted_file(self, source):
        with pytest.raises(Conflict):
            source.write("a.md", b"new", content_version(b"old"))
        assert files(source) == {}

    def test_a_delete_needs_the_current_version(self, source):
        source.write("a.md", b"old", None)
        with pytest.raises(Conflict):
            source.delete("a.md", content_version(b"stale"))
        assert source.read("a.md") == b"old"
        source.delete("a.md", content_version(b"old"))
        assert files(source) == {}

    def test_a_rename_moves_the_content(self, source):
        source.write("a.md", b"a", None)
        source.rename("a.md", "sub/b.md")
        assert source.read_many(["a.md", "sub/b.md"]) == {"sub/b.md": b"a"}

    def test_a_rename_onto_another_file_keeps_both(self, source):
        source.write("a.md", b"a", None)
        source.write("b.md", b"b", None)
        with pytest.raises(Conflict):
            source.rename("a.md", "b.md")
        assert source.read_many(["a.md", "b.md"]) == {"a.md": b"a", "b.md": b"b"}

    def test_protected_paths_are_not_writable(self, backend):
        store = backend.open(protect=["Journal/"])
        store.check_writable("a.md")
        for path in ("Journal/a.md", "CLAUDE.md", "../a.md"):
            with pytest.raises(Forbidden):
                store.check_writable(path)

    def test_a_delete_of_what_has_gone_is_a_conflict(self, source):
        with pytest.raises(Conflict):
            source.delete("a.md", content_version(b"old"))

    def test_a_rename_of_what_has_gone_creates_nothing(self, source):
        with pytest.raises(NotFound):
            source.rename("a.md", "b.md")
        assert files(source) == {}

    @pytest.mark.parametrize("path", ["a", "a/b.md/c.md"])
    def test_no_name_is_both_a_file_and_a_folder(self, source, path):
        source.write("a/b.md", b"b", None)
        with pytest.raises(Conflict):
            source.check_writable(path)
            source.write(path, b"clash", None)
        assert list(files(source)) == ["a/b.md"]

    def test_a_path_is_spelled_like_what_exists(self, source):
        source.write("Recipes/Café.md", b"a", None)
        assert source.spelling("recipes/CAFE\u0301.md") == "Recipes/Café.md"
        assert source.spelling("RECIPES/new/Soup.md") == "Recipes/new/Soup.md"
        assert source.spelling("Other.md") == "Other.md"

    def test_sql_wildcards_in_a_name_are_only_characters(self, source):
        for path in ("a_/1.md", "ab/2.md", "a%/3.md", "a_-x/4.md"):
            source.write(path, b"a", None)
        assert list(files(source, "a_")) == ["a_/1.md"]
        assert list(files(source, "a%")) == ["a%/3.md"]


@pytest.mark.parametrize("backend", [name for name in STORES if name != "folder"], indirect=True)
class TestEverySharedStore:
    """A folder's writers hold a lock. These stores decide a race themselves."""

    @pytest.mark.parametrize("old", [None, b"old"])
    def test_of_writers_who_race_from_one_version_exactly_one_wins(self, backend, old):
        if old:
            backend.put("a.md", old)
        stores, start = [backend.open() for _ in range(6)], threading.Barrier(6)

        def race(number):
            stores[number].check_writable("a.md")
            start.wait(60)
            with suppress(Conflict):
                stores[number].write("a.md", text(number), old and content_version(old))
                return text(number)

        with ThreadPoolExecutor(6) as pool:
            assert [data for data in pool.map(race, range(6)) if data] == [stores[0].read("a.md")]


def test_a_link_to_the_url_of_a_file_is_its_backlink(backend, vault):
    path = backend.put("Old mail/Roof (1).eml", b"Message-ID: <a@x>\r\nFrom: a@x\r\nSubject: Roof\r\n\r\nLeaks\r\n")
    url = backend.open().url(path)
    (vault / "Cites.md").write_text(f"[it]({url}#page=2) [web](https://example.org/a.pdf)")
    sources = {"notes": SourceSettings(url=str(vault)), "far": SourceSettings(**backend.settings)}
    with KnowledgeBase.open(config=Config(sources=sources, semantic=False), watch=False) as kb:
        kb.sync(vectors=False)
        assert [link.id for link in kb.links("mail:a@x").backlinks] == ["Cites.md"]
        assert kb.sql("SELECT target_id FROM links").rows == [["mail:a@x"]]
        assert (vault / kb.attach("mail:a@x").id).read_bytes().endswith(b"Leaks\r\n")
