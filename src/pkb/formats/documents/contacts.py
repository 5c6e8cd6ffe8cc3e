"""An address book (vCard 2.1, 3.0 and 4.0): a section for each person."""

import re
from collections.abc import Iterator

from pkb.formats.documents.content_lines import Component, Property, begins_with, read_content_lines
from pkb.formats.documents.outline import LONGEST_HEADING, Field, Outline, listed
from pkb.formats.format import Details, Extracted, RawFile, misnamed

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
        raise misnamed()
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


def _full_name(name: Property | None) -> str:
    family, given, middle, prefix, suffix, *_ = (name.parts(";") if name else []) + [""] * 5
    return " ".join(filter(None, [prefix, given, middle, family, suffix]))


def _fields(card: Component, names: dict[str, str]) -> Iterator[Field]:
    shown_words = set(_WORD.findall(_name(card)[: LONGEST_HEADING - 1]))
    apple_labels = {each.group: each.text for each in card.all("X-ABLABEL") if each.group}
    for each in card.properties:
        if each.name in ("FN", "N"):
            name = each.text if each.name == "FN" else _full_name(each)
            if not set(_WORD.findall(name)) <= shown_words:
                yield "Name", name
        elif each.name != "NOTE" and each.name not in _BOOKKEEPING:
            label = _LABELS.get(each.name) or _VENDOR.sub("", each.name).replace("-", " ").capitalize()
            if _is_data(each):
                yield label, "(left out)"
                continue
            if kinds := _kinds(each, apple_labels.get(each.group, "")):
                label += f" ({kinds})"
            yield label, names.get(_bare_uid(each.value)) or _value(each)


def _is_data(field: Property) -> bool:
    if field.name in ("PHOTO", "LOGO", "SOUND", "KEY") and field.text:
        return not field.text.startswith(("http:", "https:"))
    return field.is_binary or _BASE64.fullmatch(field.value) is not None


def _kinds(field: Property, apple_label: str) -> str:
    """Such as `work, fax`."""
    types = [kind.strip().removeprefix("x-") for kind in field.parameter("TYPE").lower().split(",")]
    if field.parameter("PREF") == "1":
        types.append("pref")
    built_in = _APPLE_LABEL.fullmatch(apple_label)
    kinds = [built_in[1] if built_in else apple_label, field.parameter("X-SERVICE-TYPE"), *types]
    wanted = ("preferred" if kind == "pref" else kind for kind in kinds if kind not in _NEEDLESS_TYPES)
    return ", ".join(dict.fromkeys(wanted))


def _value(field: Property) -> str:
    if field.name in ("ADR", "ORG", "LABEL", "GENDER", "X-ANDROID-CUSTOM"):
        lines = [line.strip(" ,") for part in field.parts(";") for line in part.splitlines()]
        wanted = [line for line in lines if line and not line.startswith("vnd.android.")]
        return ", ".join(wanted) or field.parameter("LABEL")
    if field.name == "TEL":
        return field.text.removeprefix("tel:").replace(";ext=", " ext. ")
    if field.name.endswith(("BDAY", "ANNIVERSARY", "DATE")) and (date := _DATE.fullmatch(field.text)):
        year, month, day = date.groups()
        if year in ("--", _APPLE_UNKNOWN_YEAR, field.parameter("X-APPLE-OMIT-YEAR")):
            return f"--{month}-{day} (month and day)"
        return f"{year}-{month}-{day}"
    return field.text


def _bare_uid(uid: str) -> str:
    return uid.strip().removeprefix("urn:uuid:")
