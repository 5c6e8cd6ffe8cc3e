"""Real servers on loopback for the tests, and a proxy that makes the way to them unreliable."""

import itertools
import os
import random
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

PASSWORD = "correct-horse-7Qx"
PASSWORD_VARIABLE = "TEST_SERVER_PASSWORD"
PASSWORD_REFERENCE = f"env://{PASSWORD_VARIABLE}"


def require_program(name):
    """The program's path. Where it is missing the test is skipped, or fails in CI."""
    if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    """Below those that the system hands out, one of which any connection may take before a server has bound it."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextmanager
def running(command, port, log):
    """Run a server from when it listens on `port` to the end of the block."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def certificates(folder):
    """The files of a throwaway authority, and of its certificate with key for 127.0.0.1."""
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return str(folder / "ca.pem"), str(folder / "server.pem")


_DOVECOT_CONF = """
base_dir = {home}/run
state_dir = {home}/run
log_path = {home}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{certificate}
ssl_key = <{certificate}
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {login_user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {home}/users/%u
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}/mail/%u
}}
namespace inbox {{
  inbox = yes
  mailbox Papierkorb {{
    special_use = \\Trash
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


@dataclass
class Dovecot:
    home: Path
    port: int
    tls_port: int
    ca_file: str
    _numbers: itertools.count = field(default_factory=itertools.count)

    def new_mailbox(self, password=PASSWORD):
        """Dovecot takes the password as the XOAUTH2 token too."""
        user = f"user{next(self._numbers)}@example.org"
        path = self.home / "users" / user
        path.write_text(f"{user}:{{PLAIN}}{password}::::::nodelay=y\n", "utf-8")
        path.chmod(0o644)
        return Mailbox(self, user, password)


@dataclass
class Mailbox:
    server: Dovecot
    user: str
    password: str

    def url(self, port=None, scheme="imap"):
        return f"{scheme}://{self.user}@127.0.0.1:{port or self.server.port}"

    def client(self):
        """The user's own mail program."""
        from imapclient import IMAPClient

        client = IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=30)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.plain_login(self.user, self.password)
        return client

    def add(self, folder, *messages, flags=()):
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for message in messages:
                client.append(folder, message, flags)


@contextmanager
def dovecot(extra_settings=""):
    program = require_program("dovecot")
    import grp
    import pwd

    # Dovecot will not read mail as root, and pytest's folders are closed to other users.
    root = os.getuid() == 0
    user = pwd.getpwnam("dovecot") if root else pwd.getpwuid(os.getuid())
    with tempfile.TemporaryDirectory(prefix="dovecot") as folder:
        home = Path(folder)
        home.chmod(0o755)
        for name in ("users", "mail"):
            (home / name).mkdir()
            os.chown(home / name, user.pw_uid, -1)
        ca_file, certificate = certificates(home)
        server = Dovecot(home, free_port(), free_port(), ca_file)
        settings = _DOVECOT_CONF.format(
            **vars(server),
            certificate=certificate,
            user=user.pw_name,
            group=grp.getgrgid(user.pw_gid).gr_name,
            login_user="dovenull" if root else user.pw_name,
        )
        (home / "dovecot.conf").write_text(settings + extra_settings)
        with running([program, "-F", "-c", home / "dovecot.conf"], server.port, home / "log"):
            yield server


@contextmanager
def rclone_webdav(folder, *options):
    """Serve `folder` to the user `me` with PASSWORD, and give the port."""
    port = free_port()
    command = [require_program("rclone"), "serve", "webdav", folder, "--addr", f"127.0.0.1:{port}"]
    command += ["--config", "", "--dir-cache-time", "0s", "--user", "me", "--pass", PASSWORD, *options]
    with tempfile.TemporaryDirectory() as logs, running(command, port, Path(logs, "log")):
        yield port


@contextmanager
def scripted_http(answer):
    """For what no real server does on demand. `answer(request)` gives status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_DELETE = do_HEAD = do_POST = do_PROPFIND = do_PUT = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Proxy:
    """Stands before a loopback port, records what clients send, and drops or stalls on demand."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.port = self._listener.getsockname()[1]
        self.sent = bytearray()
        self.struck = threading.Event()
        self.heal()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        _hang_up(self._listener, *self._sockets)

    def drop(self, at=b"", times=float("inf")):
        """Cut the connection where the server's answer reaches `at`. By default, be offline."""
        self._marker, self._times, self._stalls = at, times, False

    def stall(self, at=b""):
        self._marker, self._times, self._stalls = at, float("inf"), True

    def heal(self):
        self.drop(times=0)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for direction in (self._up, self._down):
                    threading.Thread(target=direction, args=(client, server), daemon=True).start()

    def _up(self, client, server):
        with suppress(OSError):
            while data := client.recv(65536):
                self.sent += data
                server.sendall(data)
        _hang_up(client, server)

    def _down(self, client, server):
        with suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            tail = b""
            while data := server.recv(65536):
                if self._times > 0 and (position := (tail + data).find(self._marker)) >= 0:
                    self._times -= 1
                    client.sendall(data[: max(0, position - len(tail))])
                    self.struck.set()
                    if self._stalls:
                        return
                    break
                client.sendall(data)
                tail = data[1 - len(self._marker) :] if len(self._marker) > 1 else b""
        _hang_up(client, server)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
