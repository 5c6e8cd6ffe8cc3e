"""What the SQL stores promise beyond the contract: transactions, and a log that others can follow."""

import sqlite3
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import servers

from pkb import KnowledgeBase
from pkb.errors import ConfigError, Conflict, InvalidInput, Unavailable
from pkb.sources import sql
from pkb.sources.base import content_version
from pkb.sources.sql import SqlStore
from pkb.state import postgres as postgres_module
from pkb.state.records import Records


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite://{tmp_path}/notes.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def replica(connect, url):
    return lambda: connect(SqlStore, url)


@pytest.fixture
def stop():
    """Ends a watch that would otherwise wait for ever for what a test expects."""
    event = threading.Event()
    timer = threading.Timer(60, event.set)
    timer.start()
    yield event
    timer.cancel()


def paths(store):
    return sorted(file.path for file in store.listing())


def test_notes_and_state_are_saved_together_or_not_at_all(replica):
    store = replica()
    store.write("taken.md", b"taken", None)
    with pytest.raises(Conflict), store.transaction():
        store.write("a.md", b"a", None)
        Records(store.database, "test").add("key", b"value", None)
        store.write("taken.md", b"again", None)
    assert paths(replica()) == ["taken.md"]
    assert Records(store.database, "test").get("key") is None


def test_replicas_that_start_together_make_the_tables_once(replica):
    stores, start = [replica() for _ in range(6)], threading.Barrier(6)

    def begin(number):
        start.wait(60)
        stores[number].write(f"{number}.md", b"a", None)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(begin, range(6)))
    assert len(paths(stores[0])) == 6
    assert len(stores[0].database.run("SELECT * FROM files_format")) == 1


@pytest.mark.parametrize("table", ["format", "files_format"])
def test_the_tables_of_a_newer_pkb_are_left_alone(replica, table):
    replica().database.run(f"UPDATE {table} SET version = version + 99")
    with pytest.raises(ConfigError, match="Upgrade pkb"):
        paths(replica())


def test_another_replica_learns_of_each_change_once(replica):
    writer, reader = replica(), replica()
    assert reader.unreported_changes() == {""}
    writer.write("a.md", b"a", None)
    writer.rename("a.md", "b.md")
    assert reader.unreported_changes() == {"a.md", "b.md"}
    assert reader.unreported_changes() == set()
    writer.delete("b.md", content_version(b"a"))
    assert reader.unreported_changes() == {"b.md"}


def test_a_slow_transaction_is_not_overtaken_and_missed(replica):
    slow, quick, reader = replica(), replica(), replica()
    paths(quick)
    reader.unreported_changes()
    overtaking = threading.Thread(target=quick.write, args=("quick.md", b"b", None))
    with slow.transaction():
        slow.write("slow.md", b"a", None)
        overtaking.start()
        overtaking.join(0.3)
        seen = reader.unreported_changes()
    overtaking.join()
    assert seen | reader.unreported_changes() == {"slow.md", "quick.md"}


def test_a_replica_that_has_fallen_behind_the_log_compares_everything(replica, monkeypatch):
    monkeypatch.setattr(sql, "LOG_LENGTH", 10)
    writer, reader = replica(), replica()
    reader.unreported_changes()
    for number in range(12):
        writer.write(f"{number}.md", b"a", None)
    assert reader.unreported_changes() == {""}
    assert len(writer.database.run("SELECT * FROM files_log")) == 10


def test_watching_tells_of_another_replicas_write(replica, stop):
    with closing(replica().watch(stop)) as changes:
        assert next(changes) == {""}
        replica().write("a.md", b"a", None)
        assert next(changes) == {"a.md"}


def test_a_name_too_long_for_a_key_is_refused(replica):
    with pytest.raises(InvalidInput, match="Choose another name"):
        replica().write("é" * 600, b"a", None)


class TestSqlite:
    def test_a_restore_from_backup_makes_replicas_compare_everything(self, connect, tmp_path):
        writer, reader = (connect(SqlStore, f"sqlite://{tmp_path}/notes.db") for _ in range(2))
        writer.write("old.md", b"a", None)
        with closing(sqlite3.connect(tmp_path / "notes.db")) as live, closing(sqlite3.connect(":memory:")) as backup:
            live.backup(backup)
            writer.write("lost.md", b"a", None)
            reader.unreported_changes()
            backup.backup(live)
        writer.write("same number.md", b"a", None)
        assert reader.unreported_changes() == {""}

    def test_a_file_that_is_no_database_is_named_and_left_alone(self, connect, tmp_path):
        (tmp_path / "letter.txt").write_text("Dear Ada, " * 100)
        with pytest.raises(Unavailable, match=r"letter\.txt"):
            paths(connect(SqlStore, f"sqlite://{tmp_path}/letter.txt"))
        assert (tmp_path / "letter.txt").read_text() == "Dear Ada, " * 100


class TestPostgres:
    @pytest.fixture
    def url(self, postgres):
        return postgres.new_database()

    @pytest.fixture
    def proxy(self, postgres, enter):
        return enter(servers.Proxy(postgres.port))

    @pytest.fixture
    def behind_proxy(self, connect, postgres, proxy, url):
        store = connect(SqlStore, url.replace(f":{postgres.port}/", f":{proxy.port}/"))
        store.write("before.md", b"a", None)
        return store

    @pytest.mark.parametrize("crash", [False, True])
    def test_an_outage_is_a_clear_error_and_ends_by_itself(self, replica, postgres, crash):
        store = replica()
        store.write("before.md", b"a", None)
        with postgres.away(crash), pytest.raises(Unavailable, match=r"Cannot reach postgresql://127\.0\.0\.1"):
            store.write("during.md", b"a", None)
        store.write("after.md", b"a", None)
        assert paths(store) == ["after.md", "before.md"]

    def test_a_restart_in_a_transaction_leaves_none_of_it(self, replica, postgres):
        store = replica()
        with pytest.raises(Unavailable), store.transaction():
            store.write("first.md", b"a", None)
            with postgres.away():
                pass
            store.write("second.md", b"a", None)
        assert paths(store) == []

    def test_a_commit_whose_answer_is_lost_is_found_out(self, behind_proxy, proxy):
        proxy.drop(at=b"COMMIT", times=1)
        behind_proxy.write("a.md", b"a", None)
        assert proxy.struck.is_set()
        assert paths(behind_proxy) == ["a.md", "before.md"]

    def test_a_commit_that_cannot_be_found_out_says_so(self, behind_proxy, proxy, monkeypatch):
        monkeypatch.setattr(postgres_module, "RESOLVE_SECONDS", 0.2)
        with pytest.raises(Unavailable, match="either whole or absent"), behind_proxy.transaction():
            behind_proxy.write("a.md", b"a", None)
            proxy.drop(at=b"Z\0\0\0\5I")  # the end of each answer outside a transaction

    def test_a_connection_that_has_gone_silent_is_replaced(self, behind_proxy, proxy, monkeypatch):
        monkeypatch.setattr(postgres_module, "STALE_SECONDS", 0.2)
        proxy.stall()
        threading.Thread(target=lambda: proxy.struck.wait(60) and proxy.heal()).start()
        assert paths(behind_proxy) == ["before.md"]

    def test_after_one_reader_has_waited_for_a_silent_server_the_next_does_not_ask(self, behind_proxy, proxy):
        proxy.stall()
        sent = []
        for _ in range(2):
            with pytest.raises(Unavailable, match="Cannot reach"):
                behind_proxy.unreported_changes()
            sent.append(len(proxy.sent))
        assert sent[0] == sent[1]

    def test_watching_outlasts_a_restart(self, replica, postgres, stop):
        with closing(replica().watch(stop)) as changes:
            assert next(changes) == {""}
            with postgres.away():
                pass
            assert next(changes) == {""}
            replica().write("a.md", b"a", None)
            assert next(changes) == {"a.md"}

    def test_a_lock_is_held_by_one_replica_at_a_time(self, replica):
        stores, counter = [replica(), replica()], Records(replica().database, "test")
        counter.add("count", b"", None)

        def count(number):
            with stores[number % 2].database.lock("test"):
                return counter.replace("count", counter.get("count").revision, b"", None)

        with ThreadPoolExecutor(12) as pool:
            assert all(pool.map(count, range(36)))

    def test_text_keeps_nul_characters(self, replica):
        text = "a\0b \uffff0 ?"
        assert replica().database.run("SELECT ?::text, '?'", [text]) == [(text, "?")]

    def test_a_refused_login_shows_no_password(self, connect, url):
        store = connect(SqlStore, url.replace("pkb@", "pkb:wrong-secret@"), password=None)
        with pytest.raises(ConfigError, match="refused the login") as raised:
            paths(store)
        assert "wrong-secret" not in f"{raised.value} {store.location}"

    def test_a_database_in_another_encoding_is_refused(self, connect, postgres):
        url = postgres.new_database("TEMPLATE template0 ENCODING 'LATIN1' LOCALE_PROVIDER libc")
        with pytest.raises(ConfigError, match="UTF8"):
            paths(connect(SqlStore, url))


def test_the_embedded_state_needs_no_extra():
    script = "from pkb.state.opening import open_database; import sys; open_database(None).run('SELECT 1')"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'psycopg' not in sys.modules"], check=True)


def test_a_purge_leaves_no_earlier_text_or_name_in_the_files_of_postgresql(postgres, home, caplog):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    (home / "config.toml").write_text(f"[sources.notes]\nurl = '{url}'\npassword = '{servers.PASSWORD_REFERENCE}'")
    secret = b"The code is 4711."

    def traces():
        postgres.admin("CHECKPOINT")
        files = "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relkind IN ('r', 'i', 't') AND NOT relisshared"
        rows = postgres.admin(f"SELECT pg_read_binary_file(path) FROM ({files}) AS files (path)", name)
        stored = b"".join(data for (data,) in rows)
        return [trace for trace in (secret, zlib.compress(secret, 1), b"Safe.md") if trace in stored]

    with KnowledgeBase.open(watch=False) as kb:
        kb.write("Other", "x")
        kb.write("Safe", secret.decode())
        postgres.admin("ANALYZE files, files_log, steps", name)  # As autovacuum does in time.
        kb.move("Safe", "Plan")
        kb.write("Plan", "Nothing here.", overwrite=True)
        assert len(traces()) == 3
        kb.purge("Plan.md")
        assert traces() == []
        assert kb.fetch("Plan").text == "Nothing here."
    assert "erased text" not in caplog.text


def test_a_purge_says_what_keeps_the_text_in_the_files_of_postgresql(postgres, home):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    (home / "config.toml").write_text(f"[sources.notes]\nurl = '{url}'\npassword = '{servers.PASSWORD_REFERENCE}'")
    with KnowledgeBase.open(watch=False) as kb:
        kb.write("Plan", "The code is 4711.")
    postgres.admin(f"ALTER DATABASE {name} OWNER TO admin")
    postgres.admin("GRANT ALL ON SCHEMA public TO pkb", name)
    with postgres.connect(name) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        command = [sys.executable, "-m", "pkb", "history", "Plan.md", "--purge"]
        warnings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "An open transaction may keep the erased text" in warnings
    assert "until their owner runs: VACUUM FULL pg_catalog.pg_statistic" in warnings
