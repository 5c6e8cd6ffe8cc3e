"""An IMAP server on loopback that answers as Gmail, Microsoft 365 or NetEase are documented to, and counts.

It is written from their documentation and from published protocol logs. It was not compared with their servers.
"""

import itertools
import re
import shlex
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from imapclient import imap_utf7

ALL_MAIL = "[Gmail]/Alle Nachrichten"
SENT = "[Gmail]/Gesendet"
TRASH = "[Gmail]/Papierkorb"
_GMAILS_OWN = {
    "[Gmail]": r"\Noselect",
    ALL_MAIL: r"\All",
    SENT: r"\Sent",
    "[Gmail]/Entwürfe": r"\Drafts",
    "[Gmail]/Wichtig": r"\Important",
    "[Gmail]/Markiert": r"\Flagged",
    TRASH: r"\Trash",
}
_CAPABILITIES = {
    "gmail": "IMAP4rev1 UNSELECT IDLE ID CHILDREN X-GM-EXT-1 ENABLE CONDSTORE SPECIAL-USE",
    "microsoft": "IMAP4 IMAP4rev1 AUTH=PLAIN AUTH=XOAUTH2 UIDPLUS MOVE ID UNSELECT CHILDREN IDLE",
    "netease": "IMAP4rev1 XLIST SPECIAL-USE ID",
}


@dataclass(eq=False)
class Message:
    data: bytes
    received: datetime
    number: int
    flags: set = field(default_factory=set)
    modseq: int = 1


@dataclass
class Folder:
    attribute: str = ""
    messages: dict = field(default_factory=dict)
    """By UID."""
    uid_next: int = 1


class Provider:
    def __init__(self, kind):
        self.kind = kind
        self.port = None
        self.folders = {"INBOX": Folder()}
        if kind == "gmail":
            self.folders |= {name: Folder(attribute) for name, attribute in _GMAILS_OWN.items()}
        self.interject = lambda command: None
        """Gives the answer to a command in place of the usual one. One that begins with BYE also hangs up."""
        self.stumble = lambda message, item: None
        """Gives the answer with which a fetch ends when it comes to a message."""
        self.idling = {}
        """The folder that each session in IDLE has open."""
        self.connections = []
        self.modseq = 1
        self._numbers = itertools.count(1278455344230334865)
        self.lock = threading.RLock()
        self.forget()

    def forget(self):
        """Begin to count again."""
        self.commands, self.downloads, self.bytes_sent = [], [], 0

    @property
    def url(self):
        return f"imap://me@127.0.0.1:{self.port}"

    def hang_up(self):
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def count(self, pattern):
        return sum(bool(re.search(pattern, command)) for command in self.commands)

    def add(self, data, *folders, received=None, flags=()):
        message = Message(data, received or datetime.now(UTC), next(self._numbers), set(flags))
        for name in [*folders, ALL_MAIL] if self.kind == "gmail" else folders:
            self.put(message, name)
        return message

    def put(self, message, name):
        with self._changing(message):
            folder = self.folders.setdefault(name, Folder())
            folder.messages[folder.uid_next] = message
            folder.uid_next += 1
            self._tell(name, f"* {len(folder.messages)} EXISTS")

    def take(self, message, name):
        with self._changing(message):
            messages = self.folders[name].messages
            number = list(messages.values()).index(message)
            del messages[list(messages)[number]]
            self._tell(name, f"* {number + 1} EXPUNGE")

    def set_flags(self, message, *flags):
        with self._changing(message):
            message.flags = set(flags)

    @contextmanager
    def _changing(self, message):
        """As at Gmail, one counter serves all folders."""
        with self.lock:
            self.modseq = message.modseq = self.modseq + 1
            yield

    def _tell(self, name, line):
        for session, open_folder in list(self.idling.items()):
            if open_folder == name:
                with suppress(OSError):  # It has just been cut off.
                    session.say(line)


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.provider, self.folder, self.has_id = self.server.provider, None, False
        self.provider.connections.append(self.connection)
        with suppress(OSError):
            self.say("* OK ready")
            for line in self.rfile:
                tag, command = line.decode().strip().split(" ", 1)
                self.provider.commands.append(command)
                if not (answer := self.provider.interject(command)):
                    name, *arguments = shlex.split(re.sub(r'^UID |("[^"]*")|[()]', r"\1", command))
                    answer = getattr(self, f"do_{name.lower()}")(*arguments)
                if answer and answer.startswith("BYE"):
                    self.say(f"* {answer}")
                    return
                self.say(f"{tag} {answer or 'OK Success'}")

    def say(self, line):
        data = (line.encode() if isinstance(line, str) else line) + b"\r\n"
        self.provider.bytes_sent += len(data)
        self.wfile.write(data)

    def do_capability(self):
        self.say(f"* CAPABILITY {_CAPABILITIES[self.provider.kind]}")

    def do_login(self, user, password):
        pass

    def do_enable(self, name):
        self.say(f"* ENABLED {name}")

    def do_id(self, *fields):
        self.has_id = True
        self.say('* ID ("name" "scripted")')

    def do_list(self, *pattern):
        for name, folder in list(self.provider.folders.items()):
            self.say(f'* LIST ({folder.attribute}) "/" "{imap_utf7.encode(name).decode()}"')

    def do_examine(self, name):
        if self.provider.kind == "netease" and not self.has_id:
            return "NO EXAMINE Unsafe Login. Please contact kefu@188.com for help"
        self.name = imap_utf7.decode(name.encode())
        if not (folder := self.provider.folders.get(self.name)):
            return "NO [NONEXISTENT] Unknown Mailbox"
        with self.provider.lock:
            self.folder = folder
            self.say(f"* {len(folder.messages)} EXISTS\r\n* OK [UIDVALIDITY 14]\r\n* OK [UIDNEXT {folder.uid_next}]")
            if self.provider.kind == "gmail":
                self.say(f"* OK [HIGHESTMODSEQ {self.provider.modseq}]")
        return "OK [READ-ONLY] selected"

    def do_search(self, numbers, key, value=None):
        if numbers == "UID":
            self.say(f"* SEARCH {key}" if int(key) in self.folder.messages else "* SEARCH")
            return
        first, last = map(int, numbers.split(":"))
        with self.provider.lock:
            among = list(self.folder.messages.items())[first - 1 : last]
            uids = [str(uid) for uid, message in among if self._matches(message, key, value)]
        self.say(" ".join(["* SEARCH", *uids]))

    def _matches(self, message, key, value):
        if key == "MODSEQ":
            return message.modseq >= int(value)
        if key == "X-GM-LABELS":
            return message in self.provider.folders[imap_utf7.decode(value.encode())].messages.values()
        return key == "ALL" or (key.removeprefix("UN").lower() in message.flags) != key.startswith("UN")

    def do_fetch(self, uids, *items):
        wanted = set(map(int, uids.split(",")))
        for number, (uid, message) in enumerate(list(self.folder.messages.items()), 1):
            if uid not in wanted:
                continue
            if answer := self.provider.stumble(message, items[0]):
                return answer
            parts = b" ".join(self._part(message, item) for item in items)
            self.say(b"* %d FETCH (UID %d %b)" % (number, uid, parts))
        return None

    def _part(self, message, item):
        if part := re.fullmatch(r"BODY\.PEEK\[\](?:<(\d+)\.(\d+)>)?", item):
            self.provider.downloads.append(message)
            data = message.data[int(part[1]) :][: int(part[2])] if part[1] else message.data
            return f"BODY[]{f'<{part[1]}>' if part[1] else ''} {{{len(data)}}}\r\n".encode() + data
        message_id = re.search(rb"(?im)^Message-ID: (\S+)", message.data)
        values = {
            "RFC822.SIZE": len(message.data),
            "INTERNALDATE": f'"{message.received:%d-%b-%Y %H:%M:%S %z}"',
            "X-GM-MSGID": message.number,
            "ENVELOPE": f'({"NIL " * 9}"{message_id[1].decode() if message_id else ""}")',
        }
        return f"{item} {values[item]}".encode()

    def do_idle(self):
        with self.provider.lock:
            self.say("+ idling")
            self.provider.idling[self] = self.name
        try:
            self.rfile.readline()
        finally:
            with self.provider.lock:
                del self.provider.idling[self]


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


@contextmanager
def provider(kind):
    with _Server(("127.0.0.1", 0), _Session) as server:
        server.provider = Provider(kind)
        server.provider.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.provider
        finally:
            server.shutdown()
