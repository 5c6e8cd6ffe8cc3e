"""Secrets of any length in the system keyring.

Windows takes 1,280 characters in one entry. A longer secret goes into numbered parts, and its own entry names them.
Two sets of parts take turns, so the old secret stays whole until one last write puts the new one in its place.
"""

import re
from zlib import crc32

_SERVICE = "pkb"
_PART_CHARS = 600  # Windows counts some characters twice.
_IN_PARTS = re.compile(r"pkb-parts:(?P<set>[ab]):(?P<checksum>[0-9a-f]{8})")
_READ_ATTEMPTS = 5


def read(name: str) -> str | None:
    for _ in range(_READ_ATTEMPTS):  # Another process may replace the parts meanwhile.
        entry = _get(name)
        if not (head := _IN_PARTS.fullmatch(entry or "")):
            return entry
        secret = "".join(_parts(name, head["set"]))
        if _checksum(secret) == head["checksum"]:
            return secret
    return None


def write(name: str, secret: str) -> None:
    import keyring

    head = _IN_PARTS.fullmatch(_get(name) or "")
    try:
        keyring.set_password(_SERVICE, name, secret)
    except Exception:  # Each backend has its own error for a secret that is too long.
        if len(secret) <= _PART_CHARS:
            raise
        unused_set = "b" if head and head["set"] == "a" else "a"
        _write_parts(name, unused_set, secret)
    if head:
        _delete_parts(name, head["set"])


def delete(name: str) -> bool:
    """Returns whether there was such a secret. The parts that an interrupted write has left are deleted too."""
    import keyring

    for part_set in "ab":
        _delete_parts(name, part_set)
    if _get(name) is None:
        return False
    keyring.delete_password(_SERVICE, name)
    return True


def _write_parts(name: str, part_set: str, secret: str) -> None:
    import keyring

    _delete_parts(name, part_set)
    for number, start in enumerate(range(0, len(secret), _PART_CHARS)):
        keyring.set_password(_SERVICE, _part_name(name, part_set, number), secret[start : start + _PART_CHARS])
    keyring.set_password(_SERVICE, name, f"pkb-parts:{part_set}:{_checksum(secret)}")


def _delete_parts(name: str, part_set: str) -> None:
    """Deletes the last part first, so that the rest can still be found if this is interrupted."""
    import keyring

    for number in reversed(range(len(_parts(name, part_set)))):
        keyring.delete_password(_SERVICE, _part_name(name, part_set, number))


def _parts(name: str, part_set: str) -> list[str]:
    parts: list[str] = []
    while part := _get(_part_name(name, part_set, len(parts))):
        parts.append(part)
    return parts


def _part_name(name: str, part_set: str, number: int) -> str:
    return f"{name}/part-{part_set}{number}"


def _checksum(secret: str) -> str:
    return f"{crc32(secret.encode()):08x}"


def _get(name: str) -> str | None:
    import keyring

    return keyring.get_password(_SERVICE, name)
