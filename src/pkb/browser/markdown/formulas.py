"""TeX as MathML, which browsers typeset by themselves."""

import re
from html import escape
from typing import NamedTuple

from pkb.browser.markdown.markup import element
from pkb.browser.markdown.source import Source, StandIn
from pkb.browser.markdown.syntax import Formula
from pkb.browser.markdown.worker import WorkerTime

_PERCENT_SIGN = re.compile(r"(?<!\\)%")
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:align|alignat|equation|gather|multline))\}")
_MACROS = {
    "hbox": r"\text{#1}",
    "mbox": r"\text{#1}",
    "pmb": r"\boldsymbol{#1}",
    "smash": "#1",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "tag": r"\qquad\text{(#1)}",
}
"""MathJax has these, and the converter lacks them or takes them in few places."""
_BATCH = 200
_MOST_MATHML_CHARS = 100_000


class _Typeset(NamedTuple):
    mathml: str = ""
    failure: str = "It took too long, or failed."


class Formulas:
    """Of one part. A call to the worker costs more than a formula, so it takes the next ones along."""

    def __init__(self, source: Source, worker: WorkerTime) -> None:
        self._source = source
        self._worker = worker
        self._done: dict[Formula, _Typeset] = {}

    def html(self, formula: Formula, stand_in: StandIn) -> str:
        """One that cannot be typeset is shown as it was written, with the reason."""
        if formula not in self._done:
            following = self._source.stand_ins[stand_in.number : stand_in.number + _BATCH]
            batch = {meaning for *_, meaning in following if isinstance(meaning, Formula)} - self._done.keys()
            self._done |= self._worker.run(_typeset_all, batch) or dict.fromkeys(batch, _Typeset())
        mathml, failure = self._done[formula]
        if not mathml:
            return element("code.unrun", escape(stand_in.written), title=f"Not typeset. {failure}")
        return element("span.formula.display" if formula.is_display else "span.formula", mathml)


def _typeset_all(formulas: set[Formula]) -> dict[Formula, _Typeset]:
    return {formula: _typeset(formula) for formula in formulas}


def _typeset(formula: Formula) -> _Typeset:
    from math_core import LatexError, LatexToMathML

    # The converter would number each formula's lines from 1.
    tex = _NUMBERED.sub(r"\1*}", formula.tex).replace("{split}", "{aligned}")
    if "\n" not in tex:
        tex = _PERCENT_SIGN.sub(r"\\%", tex)  # To TeX, the rest of the formula would be a comment.
    if formula.is_display and "\\\\" in tex and "\\begin" not in tex:
        tex = f"\\begin{{gathered}}{tex}\n\\end{{gathered}}"  # Its lines would run together.
    converter = LatexToMathML(macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True)
    try:
        mathml = converter.convert_with_local_state(tex, displaystyle=formula.is_display)
    except LatexError as error:
        return _Typeset(failure=str(error).partition(": ")[2])
    if len(mathml) > _MOST_MATHML_CHARS:
        return _Typeset(failure="It is too large.")
    if "<m" not in mathml.removeprefix("<math"):
        return _Typeset(failure="It would show nothing.")
    return _Typeset(mathml)
