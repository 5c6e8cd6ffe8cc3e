"""The version of a file's content. It is apart from `base` so that workers need not import the settings."""

import hashlib


def content_version(data: bytes) -> str:
    """Returns the `version` that results show and that conditional writes compare. It depends on the bytes alone."""
    return hashlib.sha256(data).hexdigest()[:20]
