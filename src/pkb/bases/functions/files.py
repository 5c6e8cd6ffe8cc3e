"""The functions for files and links."""

import unicodedata

from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.links import LinkParts, wikilink_in
from pkb.bases.members import link_to
from pkb.bases.values import FileValue, ImageValue, LinkValue, Value, cell_of, text_of
from pkb.bases.vault import Vault, VaultFile


def _file(vault: Vault, target: str | LinkValue | FileValue) -> FileValue | None:
    if isinstance(target, str):
        return vault.resolve(_link_parts(target).target)
    return target.file if isinstance(target, LinkValue) else target


def _link(vault: Vault, target: str | LinkValue | VaultFile, display: Value = None) -> LinkValue:
    if isinstance(target, VaultFile):
        return _as_link(target, display)
    if isinstance(target, LinkValue) and display is None:
        return target
    written = _link_parts(target.target if isinstance(target, LinkValue) else target)
    return vault.link(LinkParts(written.target, _label(display) or written.display))


def _image(source: str | LinkValue | FileValue) -> ImageValue | None:
    if isinstance(source, str):
        return ImageValue(_link_parts(source).target) if source else None
    if isinstance(source, LinkValue):
        return ImageValue(source.file.path if source.file else source.target)
    return ImageValue(source.path)


def _as_link(file: VaultFile, display: Value = None) -> LinkValue:
    return link_to(file, _label(display))


def _as_file(link: LinkValue | FileValue) -> FileValue | None:
    return link.file if isinstance(link, LinkValue) else link


def _has_link(file: VaultFile, other: str | LinkValue | FileValue) -> bool:
    found = _file(file.vault, other)
    if isinstance(found, VaultFile):
        return file.has_link(found)
    return file.has_link(_link_parts(text_of(other)).target.partition("#")[0])


def _links_to(link: LinkValue, other: str | LinkValue | FileValue) -> bool:
    return isinstance(link.file, VaultFile) and _has_link(link.file, other)


def _has_property(file: VaultFile, name: str) -> bool:
    return file.has_property(name)


def _has_tag(file: VaultFile, *names: str) -> bool:
    return any(tag.is_within(name) for tag in file.tags for name in names)


def _in_folder(file: FileValue, folder: str) -> bool:
    folder = folder.strip("/")
    return not folder or unicodedata.normalize("NFC", file.path).startswith(unicodedata.normalize("NFC", f"{folder}/"))


def _link_parts(text: str) -> LinkParts:
    return wikilink_in(text) or LinkParts(text, None)


def _label(display: Value) -> str | None:
    if display is None:
        return None
    return str(cell_of(display)) if isinstance(display, LinkValue | FileValue) else text_of(display)


GLOBALS: FunctionTable = {"file": _file, "link": _link, "image": _image}
METHODS: FunctionTable = {
    "asLink": _as_link,
    "asFile": _as_file,
    "hasLink": _has_link,
    "linksTo": _links_to,
    "hasProperty": _has_property,
    "hasTag": _has_tag,
    "inFolder": _in_folder,
}
