"""Builds HTML elements, with their attributes escaped."""

from html import escape


def opening(selector: str, **attributes: object) -> str:
    """Returns an opening tag, as in `opening("a.embed", data_id=id)`. Attributes that are None are left out."""
    tag, *classes = selector.split(".")
    attributes = {"class": " ".join(classes) or None, **attributes}
    given = {name.replace("_", "-"): str(value) for name, value in attributes.items() if value is not None}
    return f"<{tag}" + "".join(f' {name}="{escape(value)}"' for name, value in given.items()) + ">"


def element(selector: str, html: str, /, **attributes: object) -> str:
    return f"{opening(selector, **attributes)}{html}</{selector.partition('.')[0]}>"


def checkbox(is_checked: bool, title: str | None = None) -> str:
    return opening("input", type="checkbox", disabled="", checked="" if is_checked else None, title=title)


def caption(html: str) -> str:
    """Marks words as pkb's own, to set them apart from the user's text."""
    return element("span.caption", html)
