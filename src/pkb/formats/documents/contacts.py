"""Reads an address book (vCard 2.1, 3.0 and 4.0) as a section for each person."""

import re
from collections.abc import Iterator

from pkb.formats.documents.content_lines import Component, ContentLine, begins_with, read_content_lines
from pkb.formats.documents.outline import LONGEST_HEADING, Field, Outline, listed
from pkb.formats.format import Details, Extracted, RawFile, wrong_format_error

_LABELS = {
    "ADR": "Address",
    "BDAY": "Birthday",
    "CALURI": "Calendar",
    "FBURL": "Free and busy times",
    "GEO": "Coordinates",
    "IMPP": "Messaging",
    "LABEL": "Address label",
    "LANG": "Language",
    "ORG": "Organisation",
    "TEL": "Phone",
    "TITLE": "Job title",
    "TZ": "Time zone",
    "URL": "Web",
    "X-ABDATE": "Date",
    "X-ABRELATEDNAMES": "Related",
    "X-ADDRESSBOOKSERVER-KIND": "Kind",
    "X-ADDRESSBOOKSERVER-MEMBER": "Member",
    "X-ANDROID-CUSTOM": "Other",
    "X-MS-IMADDRESS": "Messaging",
    "X-SOCIALPROFILE": "Profile",
}
_BOOKKEEPING = {
    *("VERSION", "PRODID", "REV", "UID", "CLASS", "PROFILE", "SORT-STRING", "CLIENTPIDMAP", "XML"),
    *("X-ABADR", "X-ABLABEL", "X-ABSHOWAS", "X-ABUID", "X-IMAGEHASH", "X-IMAGETYPE", "X-SHARED-PHOTO-DISPLAY-PREF"),
    *("X-MS-OL-DESIGN", "X-MS-OL-DEFAULT-POSTAL-ADDRESS", "X-ADDRESSING-GRAMMAR", "VND-63-SENSITIVE-CONTENT-CONFIG"),
}
_NEEDLESS_TYPES = {"", "internet", "voice"}
_VENDOR = re.compile(r"^X-(?:MS-|EVOLUTION-|KADDRESSBOOK-X-)?")
_APPLE_LABEL = re.compile(r"_\$!<(.*)>!\$_")
_WORD = re.compile(r"[^\s,]+")
_DATE = re.compile(r"(\d{4}|--)-?(\d\d)-?(\d\d)")
_APPLE_UNKNOWN_YEAR = "1604"
_BASE64 = re.compile(r"[A-Za-z0-9+/]{200,}+=*+")


def has_signature(path: str, head: bytes) -> bool:
    return begins_with("VCARD", head)


def read(file: RawFile) -> Extracted:
    root, encoding = read_content_lines(file.data, file.encoding)
    cards = [component for component in root.walk() if component.name == "VCARD"]
    if not cards:
        raise wrong_format_error()
    names = {_bare_uid(card.text("UID")): _name(card) for card in cards if card.text("UID")}
    outline = Outline()
    for card in cards:
        outline.add_heading(2, _name(card))
        outline.add_fields(_fields(card, names))
        for note in card.all("NOTE"):
            outline.add_text(note.text)
    problem = _problem(root, cards)
    return outline.extracted()._replace(problem=problem, details=Details(encoding=encoding))


def _problem(root: Component, cards: list[Component]) -> str | None:
    problems = []
    if damaged := [_name(card) for card in cards if card.is_damaged]:
        problems.append(f"These cards are damaged or cut off, and may lack parts: {listed(damaged)}.")
    if root.is_damaged or root.properties or any(child.name != "VCARD" for child in root.children):
        problems.append("Lines that are in no card were left out.")
    return " ".join([*problems, "Export the contacts again."]) if problems else None


def _name(card: Component) -> str:
    if name := card.text("FN") or _full_name(card.first("N")):
        return name
    others = (_value(each) for name in ("ORG", "NICKNAME", "EMAIL", "TEL") for each in card.all(name))
    return next(filter(None, others), "No name")


def _full_name(name: ContentLine | None) -> str:
    if not name:
        return ""
    parts = dict(zip(("family", "given", "middle", "prefix", "suffix"), name.parts(";"), strict=False))
    in_order = (parts.get(part) for part in ("prefix", "given", "middle", "family", "suffix"))
    return " ".join(filter(None, in_order))


def _fields(card: Component, names: dict[str, str]) -> Iterator[Field]:
    """The fields of a card, without a name that its heading already shows.

    `names` maps the UIDs of the file's cards to their names, for the members of a group.
    """
    shown_words = set(_WORD.findall(_name(card)[: LONGEST_HEADING - 1]))
    apple_labels = {each.group: each.text for each in card.all("X-ABLABEL") if each.group}
    for each in card.properties:
        if each.name in ("FN", "N"):
            name = each.text if each.name == "FN" else _full_name(each)
            if not set(_WORD.findall(name)) <= shown_words:
                yield "Name", name
        elif each.name != "NOTE" and each.name not in _BOOKKEEPING:
            label = _LABELS.get(each.name) or _VENDOR.sub("", each.name).replace("-", " ").capitalize()
            if _is_embedded_file(each):
                yield label, "(left out)"
                continue
            if kinds := _kinds(each, apple_labels.get(each.group, "")):
                label += f" ({kinds})"
            yield label, names.get(_bare_uid(each.value)) or _value(each)


def _is_embedded_file(line: ContentLine) -> bool:
    if line.name in ("PHOTO", "LOGO", "SOUND", "KEY") and line.text:
        return not line.text.startswith(("http:", "https:"))
    return line.is_binary or _BASE64.fullmatch(line.value) is not None


def _kinds(line: ContentLine, apple_label: str) -> str:
    """The types of a line and Apple's label for it, such as `work, fax`."""
    types = [kind.strip().removeprefix("x-") for kind in line.parameter("TYPE").lower().split(",")]
    if line.parameter("PREF") == "1":
        types.append("pref")
    built_in = _APPLE_LABEL.fullmatch(apple_label)
    kinds = [built_in[1] if built_in else apple_label, line.parameter("X-SERVICE-TYPE"), *types]
    wanted = ("preferred" if kind == "pref" else kind for kind in kinds if kind not in _NEEDLESS_TYPES)
    return ", ".join(dict.fromkeys(wanted))


def _value(line: ContentLine) -> str:
    if line.name in ("ADR", "ORG", "LABEL", "GENDER", "X-ANDROID-CUSTOM"):
        rows = [row.strip(" ,") for part in line.parts(";") for row in part.splitlines()]
        wanted = [row for row in rows if row and not row.startswith("vnd.android.")]
        return ", ".join(wanted) or line.parameter("LABEL")
    if line.name == "TEL":
        return line.text.removeprefix("tel:").replace(";ext=", " ext. ")
    if line.name.endswith(("BDAY", "ANNIVERSARY", "DATE")) and (date := _DATE.fullmatch(line.text)):
        year, month, day = date.groups()
        if year in ("--", _APPLE_UNKNOWN_YEAR, line.parameter("X-APPLE-OMIT-YEAR")):
            return f"--{month}-{day} (month and day)"
        return f"{year}-{month}-{day}"
    return line.text


def _bare_uid(uid: str) -> str:
    return uid.strip().removeprefix("urn:uuid:")
