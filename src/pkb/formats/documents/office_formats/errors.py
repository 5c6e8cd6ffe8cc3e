"""The errors for an Office file that cannot be read at all."""

from pkb.errors import InvalidInput


def damaged() -> InvalidInput:
    return InvalidInput("The file is damaged, cut off or of an unknown format. Open it and save it again.")


def locked() -> InvalidInput:
    return InvalidInput("The file is protected by a password or DRM. Save a copy without it.")


def too_old(program: str) -> InvalidInput:
    return InvalidInput(
        f"The file has the old format of {program}, which is not supported. "
        "Open it, in LibreOffice for example, and save it in a current format."
    )


def too_large(limit: str) -> InvalidInput:
    return InvalidInput(f"The file expands past a safety limit ({limit}). Split it up.")
