"""How Logseq names its pages, and where it keeps old copies of them."""

_BACKUPS = ("/logseq/bak/", "/logseq/version-files/")


def is_backup(path: str) -> bool:
    return any(folder in f"/{path}" for folder in _BACKUPS)
