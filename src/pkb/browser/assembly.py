"""Joins the files in `page/` into one document that needs no network and no build step."""

import re
from importlib.resources import files

from pkb import __version__

# One with `as` stays, so the page fails at once and not only where the new name is used.
_IMPORT = re.compile(r'^import \{(?:\s*\w+,)*\s*\w*\s*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_BASIC_STYLES = "theme.css"


def page_html() -> str:
    shell = _read("index.html").replace("{{version}}", __version__)
    return shell.replace("/* styles */", _styles()).replace("/* script */", page_script())


def page_script() -> str:
    """The modules, each after those that it imports. They share one scope, so top-level names must differ."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            source = _read(name)
            for imported in _IMPORT.findall(source):
                add(imported)
            modules[name] = re.sub(r"^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add("main.js")
    return "\n".join(modules.values())


def _styles() -> str:
    names = sorted(file.name for file in (files("pkb.browser") / "page").iterdir() if file.name.endswith(".css"))
    names.remove(_BASIC_STYLES)
    return "".join(map(_read, [_BASIC_STYLES, *names]))


def _read(name: str) -> str:
    return (files("pkb.browser") / "page" / name).read_text("utf-8")
