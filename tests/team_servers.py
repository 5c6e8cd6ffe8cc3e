"""PostgreSQL and an S3 service on loopback. Import the fixtures by name: a process starts each server once."""

import atexit
import functools
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from servers import PASSWORD, PASSWORD_REFERENCE, PASSWORD_VARIABLE, free_port, require_program

_numbers = itertools.count()


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return str(found[-1]) if found and os.name == "posix" else require_program(name)


def _wait_for(ready, process, log):
    deadline = time.monotonic() + 90
    while not ready():
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.03)


class PostgresServer:
    """The user `pkb` logs in with PASSWORD, owns its databases and is no superuser."""

    def __init__(self, home, fsync):
        self._home, self._fsync, self.port, self._process = home, fsync, free_port(), None
        initdb = postgres_program("initdb")
        # PostgreSQL will not run as root.
        self._owner = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.getuid() == 0 else {}
        if self._owner:
            shutil.chown(home, "postgres")
        # As on most servers, text does not sort in the order of its bytes.
        options = ["-U", "admin", "-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en", "--no-sync"]
        options += ["--auth-local=trust", "--auth-host=scram-sha-256"]
        subprocess.run(
            [initdb, "-D", home / "data", *options], cwd=home, check=True, capture_output=True, **self._owner
        )

    def start(self):
        if self._process:
            return
        command = [postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        command += ["-k", self._home, "-c", "shared_buffers=16MB", "-c", f"fsync={self._fsync}"]
        with (self._home / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._home, stdout=log, stderr=log, **self._owner)
        _wait_for(self._answers, self._process, self._home / "log")

    def stop(self, crash=False):
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(60)
            self._process = None

    @contextmanager
    def away(self, crash=False):
        self.stop(crash)
        try:
            yield
        finally:
            self.start()

    def connect(self, database):
        """A connection of the administrator."""
        import psycopg

        return psycopg.connect(host=str(self._home), port=self.port, user="admin", dbname=database, autocommit=True)

    def admin(self, sql, database="postgres"):
        with self.connect(database) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, options=""):
        """The address of an empty database, without the password."""
        name = f"team{next(_numbers)}"
        self.admin(f"CREATE DATABASE {name} OWNER pkb {options}")
        return f"postgresql://pkb@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self.admin("SELECT 1")


@contextmanager
def postgres_server(fsync=False):
    with tempfile.TemporaryDirectory(prefix="postgres") as home:
        server = PostgresServer(Path(home), fsync)
        try:
            server.start()
            server.admin(f"CREATE USER pkb PASSWORD '{PASSWORD}'")
            yield server
        finally:
            server.stop()


@dataclass
class S3Server:
    """The key `pkb` may write and the key `reader` may read, both with PASSWORD."""

    port: int

    def new_prefix(self, port=None):
        """The settings of an empty source. `port` is that of a proxy."""
        return {
            "url": f"s3://team/notes{next(_numbers)}",
            "endpoint": f"http://127.0.0.1:{port or self.port}",
            "user": "pkb",
            "password": PASSWORD_REFERENCE,
        }

    def client(self):
        """Another program's view of the bucket."""
        from obstore.store import S3Store

        return S3Store(
            "team",
            endpoint=f"http://127.0.0.1:{self.port}",
            access_key_id="pkb",
            secret_access_key=PASSWORD,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )


@contextmanager
def s3_server():
    program = require_program("weed")
    ports = {f"{part}.port{kind}": 0 for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")}
    for name in ports:
        while (port := free_port()) in ports.values():
            pass
        ports[name] = port
    server = S3Server(ports["s3.port"])
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": PASSWORD}], "actions": actions}
        for name, actions in {"pkb": ["Read", "List", "Write"], "reader": ["Read", "List"]}.items()
    ]

    def takes_writes():
        from obstore.exceptions import BaseError

        with suppress(OSError, BaseError):
            bucket = urllib.request.Request(f"http://127.0.0.1:{ports['filer.port']}/buckets/team/", method="POST")
            with suppress(urllib.error.HTTPError):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(bucket, timeout=10).close()
            return server.client().put("ready", b"ready")

    with tempfile.TemporaryDirectory(prefix="weed") as folder:
        home = Path(folder)
        (home / "s3.json").write_text(json.dumps({"identities": identities}))
        command = [program, "-logtostderr", "server", "-ip=127.0.0.1", f"-dir={home}", "-s3", "-s3.config=s3.json"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]
        command += [f"-filer.localSocket={home}/filer.sock", f"-s3.localSocket={home}/s3.sock"]
        with (home / "log").open("ab") as log:
            process = subprocess.Popen(command, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            _wait_for(takes_writes, process, home / "log")
            yield server
        finally:
            process.kill()
            process.wait(30)
            for part in ("master", "volume", "filer", "s3"):
                Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)


@functools.cache
def shared(server):
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(server())


@pytest.fixture
def postgres(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    return shared(postgres_server)


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    return shared(s3_server)
