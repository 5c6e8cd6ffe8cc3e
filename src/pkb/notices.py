"""Joins notices: the sentences in a result that say what it lacks, or what else a change has affected."""


def join_notices(*notices: str | None) -> str | None:
    """One text of those that are not empty, or None if all are."""
    return " ".join(filter(None, notices)) or None
