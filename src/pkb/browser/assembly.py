"""Joins the files in `page/` into one document that needs no network and no build step."""

import re
from importlib.resources import files

from pkb import __version__

# An import with `as` does not match, so the page fails when it loads and not only where the new name is used.
_IMPORT = re.compile(r'^import \{(?:\s*\w+,)*\s*\w*\s*\} from "\./(\w+\.js)";\n', re.MULTILINE)
# Only comments on lines of their own match. No template literal may have a line that begins like one.
_COMMENT = re.compile(r"^ *(?://[^\n]*|/\*\*(?:(?!\*/).)*\*/)\n", re.MULTILINE | re.DOTALL)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_BASIC_STYLES = "theme.css"


def page_html() -> str:
    shell = _read("index.html").replace("{{version}}", __version__)
    return shell.replace("/* styles */", _styles()).replace("/* script */", page_script())


def page_script() -> str:
    """Joins the modules, each after those that it imports.

    They share one scope, so top-level names must differ. Comments are removed, to keep the page small.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            source = _COMMENT.sub("", _read(name))
            for imported in _IMPORT.findall(source):
                add(imported)
            modules[name] = _EXPORT.sub("", _IMPORT.sub("", source))

    add("main.js")
    return "\n".join(modules.values())


def _styles() -> str:
    names = sorted(file.name for file in (files("pkb.browser") / "page").iterdir() if file.name.endswith(".css"))
    names.remove(_BASIC_STYLES)
    return "".join(map(_read, [_BASIC_STYLES, *names]))


def _read(name: str) -> str:
    return (files("pkb.browser") / "page" / name).read_text("utf-8")
