"""A version that depends on the bytes alone. Apart from `base`, so that workers need not import the settings."""

import hashlib


def content_version(data: bytes) -> str:
    """The `version` of results, and the one that conditional writes compare."""
    return hashlib.sha256(data).hexdigest()[:20]
