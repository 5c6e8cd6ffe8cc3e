"""Converts TeX formulas to MathML, which browsers typeset by themselves."""

import re
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from pkb.browser.markdown.markup import element
from pkb.browser.markdown.source import MarkdownSource, Placeholder
from pkb.browser.markdown.tokens import Formula
from pkb.browser.markdown.worker import WorkerTime

if TYPE_CHECKING:
    from math_core import LatexToMathML

_PERCENT_SIGN = re.compile(r"(?<!\\)%")
_DEFINES = re.compile(r"\\(?:def|let|(?:re)?newcommand|providecommand|DeclareMathOperator)(?![a-zA-Z])")
# Rewrites for TeX that MathJax accepts and the converter does not.
_REWRITTEN = [
    # Without the star, the converter would number each formula's lines from 1.
    (re.compile(r"(\\(?:begin|end)\{(?:align|alignat|equation|gather|multline))\}"), r"\1*}"),
    (re.compile(r"(\\(?:begin|end))\{split\}"), r"\1{aligned}"),
    (re.compile(r"(\\(?:begin|end))\{smallmatrix\}"), r"\1{matrix}"),
    (re.compile(r"(\\(?:m?kern|[hm]skip)) *\{([^{}]*)\}"), r"\1 \2 "),
    (re.compile(r"\\(?:label|require|vspace)\{[^{}]*\}"), ""),
    (re.compile(r"\\(?:re)?newcommand\*? *\{?(\\[a-zA-Z]+)\}?"), r"\\providecommand{\1}{}\\renewcommand{\1}"),
    (re.compile(r"\\DeclareMathOperator(\*?) *\{(\\[a-zA-Z]+)\} *\{([^{}]*)\}"), r"\\def\2{\\operatorname\1{\3}}"),
]
_SIZES = ("tiny", "scriptsize", "footnotesize", "small", "normalsize", "large", "Large", "LARGE", "huge", "Huge")
_MACROS = {
    **dict.fromkeys(_SIZES, ""),
    **dict.fromkeys(("mathclap", "mathllap", "mathrlap", "llap", "rlap", "smash"), "{#1}"),
    "displaylines": r"\begin{gathered}#1\end{gathered}",
    "hbox": r"\text{#1}",
    "hfill": r"\quad",
    "LaTeX": r"\text{LaTeX}",
    "mbox": r"\text{#1}",
    "pmb": r"\boldsymbol{#1}",
    "rule": r"\underline{\hspace{#1}\vphantom{\hspace{#2}}}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "tag": r"\qquad\text{(#1)}",
}
_BATCH = 200
_MOST_MATHML_CHARS = 100_000


class _Typeset(NamedTuple):
    mathml: str = ""
    failure: str = ""


_TOO_SLOW = _Typeset(failure="It took too long, or failed.")


class FormulaRenderer:
    """Renders the formulas of one part.

    It converts them in batches, since a call to the worker costs more than a formula does.
    """

    def __init__(self, source: MarkdownSource, worker: WorkerTime) -> None:
        self._source = source
        self._worker = worker
        self._done: dict[int, _Typeset] = {}
        """The formulas that have been converted, by the number of their placeholder."""

    def html(self, formula: Formula, placeholder: Placeholder) -> str:
        """Renders a formula. One that cannot be typeset is shown as it was written, with the reason."""
        if placeholder.number not in self._done:
            self._typeset_from(placeholder.number)
        mathml, failure = self._done[placeholder.number]
        if failure:
            return element("code.unrun", escape(placeholder.written), title=f"Not typeset. {failure}")
        return element("span.formula.display" if formula.is_display else "span.formula", mathml) if mathml else ""

    def _typeset_from(self, first: int) -> None:
        """Converts a batch from the placeholder `first` on, preceded by the earlier formulas that define commands."""
        following = _formulas_among(self._source.placeholders[first : first + _BATCH])
        earlier = {number: formula for number, formula in self._defining.items() if number < first}
        self._done |= self._worker.run(_typeset_all, earlier | following) or dict.fromkeys(following, _TOO_SLOW)

    @cached_property
    def _defining(self) -> dict[int, Formula]:
        formulas = _formulas_among(self._source.placeholders)
        return {number: formula for number, formula in formulas.items() if _DEFINES.search(formula.tex)}


def _formulas_among(placeholders: list[Placeholder]) -> dict[int, Formula]:
    return {number: meaning for number, _, meaning in placeholders if isinstance(meaning, Formula)}


def _typeset_all(formulas: dict[int, Formula]) -> dict[int, _Typeset]:
    from math_core import LatexToMathML

    converter = LatexToMathML(macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True, global_group=True)
    return {number: _typeset(formula, converter) for number, formula in formulas.items()}


def _typeset(formula: Formula, converter: "LatexToMathML") -> _Typeset:
    from math_core import LatexError

    try:
        mathml = converter.convert_with_global_state(_compatible_tex(formula), displaystyle=formula.is_display)
    except LatexError as error:
        return _Typeset(failure=str(error).partition(": ")[2] or str(error))
    if len(mathml) > _MOST_MATHML_CHARS:
        return _Typeset(failure="It is too large.")
    if "<m" in mathml.removeprefix("<math"):
        return _Typeset(mathml)
    return _Typeset() if _DEFINES.search(formula.tex) else _Typeset(failure="It would show nothing.")


def _compatible_tex(formula: Formula) -> str:
    """Rewrites a formula that MathJax would accept into TeX that the converter accepts."""
    tex = formula.tex
    for pattern, replacement in _REWRITTEN:
        tex = pattern.sub(replacement, tex)
    if "\n" not in tex:
        tex = _PERCENT_SIGN.sub(r"\\%", tex)  # To TeX, the rest of the formula would be a comment.
    if formula.is_display and "\\\\" in tex and "\\begin" not in tex:
        tex = f"\\begin{{gathered}}{tex}\n\\end{{gathered}}"  # Its lines would run together.
    return tex
