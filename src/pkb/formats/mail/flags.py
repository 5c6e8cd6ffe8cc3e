"""Reads a message's flags and labels from the headers in which mail programs keep them.

Flags have the names of `Details.flags`, and one more: `deleted`, for a message that waits to be expunged.
"""

import re
from collections.abc import Mapping, Sequence

from pkb.formats.mail.headers import header_text
from pkb.formats.mail.mime import MimePart
from pkb.formats.names import fold_name

_MOZILLA_STATUS = re.compile(rb"[0-9a-fA-F]{4}")
_MOZILLA_BITS = {0x1: "seen", 0x4: "flagged", 0x2: "answered"}
MOZILLA_EXPUNGED = 0x8
MOZILLA_PARTIAL = 0x400
_MBOX_STATUS = re.compile(rb"[RONUAFTD ]*")
_MBOX_LETTERS = {b"R": "seen", b"F": "flagged", b"A": "answered", b"T": "draft", b"D": "deleted"}

_LABEL = re.compile(r' *+"(?P<quoted>(?:[^"\\]|\\.|"")*+)" *+(?:,|$)|(?P<bare>[^,]+)')
"""One entry of `X-Gmail-Labels: Inbox,"Tax, old"`."""
_LABEL_ESCAPE = re.compile(r'\\(["\\])|"(")')
_MAX_LABEL_CHARS = 4096
# Takeout writes Gmail's own labels in the language of the account.
_UNREAD = {
    *("unread", "ungelesen", "non lus", "non lu", "no leídos", "no leído", "da leggere", "non letti", "não lida"),
    *("não lidas", "ongelezen", "nieprzeczytane", "oläst", "olästa", "непрочитанные", "未読", "未读"),
}
_STARRED = {
    *("starred", "markiert", "favoris", "suivis", "messages suivis", "destacados", "destacado", "speciali"),
    *("com estrela", "met ster", "oznaczone gwiazdką", "stjärnmärkt", "помеченные", "スター付き", "已加星标"),
}
_DRAFTS = {"draft", "drafts", "entwurf", "entwürfe", "brouillons", "borradores", "bozze", "rascunhos", "concepten"}
_SEEN_UNLESS_UNREAD = {
    *("opened", "geöffnet", "ouvert", "abierto", "abiertos", "aperto", "aperti", "aberta", "abertas", "geopend"),
    *("inbox", "sent", "archived", "posteingang", "gesendet", "archiviert", "boîte de réception", "messages envoyés"),
    *_STARRED,
    *_DRAFTS,
}
"""Labels in the languages that `_UNREAD` covers. Only beside one of these does a missing Unread mean seen."""


def header_flags(message: MimePart, labels: Sequence[str]) -> list[str] | None:
    """Returns the flags that Thunderbird, Google Takeout or another mbox writer has recorded, or None."""
    if (status := mozilla_status(message)) is not None:
        return flags_of_bits(status, _MOZILLA_BITS)
    return _gmail_flags(labels) if labels else _mbox_flags(message)


def mozilla_status(message: MimePart) -> int | None:
    status = message.header("x-mozilla-status")
    return int(status, 16) if status and _MOZILLA_STATUS.fullmatch(status) else None


def gmail_labels(message: MimePart) -> list[str]:
    if not (header := message.header("x-gmail-labels")):
        return []
    found = _LABEL.findall(header_text(header)[:_MAX_LABEL_CHARS])
    labels = (_LABEL_ESCAPE.sub(r"\1\2", quoted) or bare.strip() for quoted, bare in found)
    return list(dict.fromkeys(filter(None, labels)))


def flags_of_bits(bits: int, meanings: Mapping[int, str]) -> list[str]:
    """Returns the flags whose bits are set, given the flag that each bit stands for."""
    return [flag for bit, flag in meanings.items() if bits & bit]


def _gmail_flags(labels: Sequence[str]) -> list[str] | None:
    names = set(map(fold_name, labels))
    if not (names & _UNREAD or names & _SEEN_UNLESS_UNREAD):
        return None
    holds = {"seen": not names & _UNREAD, "flagged": names & _STARRED, "draft": names & _DRAFTS}
    return [flag for flag, is_set in holds.items() if is_set]


def _mbox_flags(message: MimePart) -> list[str] | None:
    """Reads `Status` and `X-Status`. Senders use those names for other things too, as in `Status: Done`."""
    values = [message.header(name) for name in ("status", "x-status") if name in message.headers]
    letters = [value for value in values if _MBOX_STATUS.fullmatch(value)]
    if not letters:
        return None
    return [flag for letter, flag in _MBOX_LETTERS.items() if letter in b"".join(letters)]
