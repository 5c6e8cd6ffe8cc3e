"""TeX as MathML, which browsers typeset by themselves."""

import re
from html import escape

from pkb.browser.markdown.markup import element

# The converter recurses without a limit, and a full stack would end the process. A level takes under 3 kB of it.
_MOST_COMMANDS_AND_GROUPS = 600
_DEFINITION = re.compile(r"\\(?:[a-z]*(?:command|def|let|environment)|Declare[A-Za-z]*)(?![A-Za-z])")
_LONGEST = 10_000


def formula_html(tex: str, written: str, *, is_display: bool) -> str:
    """One that cannot be typeset is shown as it was `written`, with the reason."""
    from math_core import LatexError, LatexToMathML

    if len(tex) > _LONGEST or tex.count("\\") + tex.count("{") > _MOST_COMMANDS_AND_GROUPS:
        return _as_source(written, "it is too long")
    if _DEFINITION.search(tex):
        return _as_source(written, "it defines a command")
    if "\\\\" in tex and "\\begin" not in tex:
        tex = f"\\begin{{gathered}}{tex}\n\\end{{gathered}}"  # Its lines would run together.
    converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
    try:
        mathml = converter.convert_with_local_state(tex, displaystyle=is_display)
    except LatexError as error:
        return _as_source(written, str(error).partition(": ")[2])
    return element("span.formula.display" if is_display else "span.formula", mathml)


def _as_source(written: str, reason: str) -> str:
    return element("code.unrun", escape(written), title=f"Not typeset: {reason}")
