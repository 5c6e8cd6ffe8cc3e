"""Calls that reach outside the knowledge base, and what the user is asked about them."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from pydantic import Field

from pkb.code.rules import Rule
from pkb.errors import Forbidden, InvalidInput
from pkb.model import Result
from pkb.paths import quote_for_shell

_SHOWN_CHARS = 200
CHOICES = ("allow", "allow_session", "deny")
Answer = Literal["allow", "allow_session", "deny", "cancel", "malformed", "cannot_ask"]


class Grants(Result):
    """What `allow_session` has allowed."""

    rules: set[Rule] = Field(default_factory=set)
    tools: set[tuple[str, str]] = Field(default_factory=set)


class ProgramCall(Result):
    words: list[str]

    @classmethod
    def from_arguments(cls, args: Sequence[Any], kwargs: dict[str, Any]) -> Self:
        words = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
        usage = 'as in cli("git", "log", "-3"). There is no shell.'
        if kwargs or not words or not all(type(word) in (str, int, float) for word in words):
            raise InvalidInput(f"cli takes a program and its arguments as strings, and nothing else, {usage}")
        call = cls(words=[str(word) for word in words])
        program = call.words[0]
        if any("\0" in word for word in call.words):
            raise InvalidInput("An argument of a program cannot hold a NUL character.")
        is_one_word = program.split() == [program]
        is_path = "/" in program.split(" ")[0] or "\\" in program
        if not (is_one_word or is_path):
            raise InvalidInput(f"{program[:100]!r} is not the name of a program. Pass each argument by itself, {usage}")
        return call

    def __str__(self) -> str:
        return _escape_unprintable(shlex.join(self.words))

    def is_granted(self, grants: Grants) -> bool:
        return any(rule.covers(self.words) for rule in grants.rules)

    def grant(self, grants: Grants) -> None:
        if rule := Rule.granted_for(self.words):
            grants.rules.add(rule)

    def question(self) -> str:
        rule = Rule.granted_for(self.words)
        if rule:
            session_effect = (
                f"also allows, for this script and its session, the rule `{_escape_unprintable(str(rule))}`: "
                "those words, followed by any arguments but options."
            )
        else:
            session_effect = "is the same as allow, because no rule covers a program that is given by its path."
        return f"A script asks to run this program, with your rights:\n\n{self}\n\nallow_session {session_effect}"

    def remedy(self) -> str:
        if not (rule := Rule.granted_for(self.words)):
            return "No rule covers a path: put the program on the PATH and run `pkb allow NAME`."
        # `pkb allow` reads a single word as a whole rule, and a final `*` as freeing options.
        if len(rule.words) == 1 or rule.words[-1] == "*":
            return _how_to_allow(str(rule))
        return _how_to_allow(*rule.words)


class ToolCall(Result):
    server: str
    tool: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return _escape_unprintable(f"{self.server}: {self.tool} {json.dumps(self.arguments, ensure_ascii=False)}")

    def is_granted(self, grants: Grants) -> bool:
        return (self.server, self.tool) in grants.tools

    def grant(self, grants: Grants) -> None:
        grants.tools.add((self.server, self.tool))

    def question(self) -> str:
        return (
            f"A script asks to send these arguments to a tool of another server:\n\n{self}\n\n"
            "allow_session also allows this tool, with any arguments, for this script and its session."
        )

    def remedy(self) -> str:
        return _how_to_allow("--upstream", self.server, self.tool)


Call = ProgramCall | ToolCall


class ApprovalRequest(Result):
    """The token of a suspended script, and the calls that wait for the user's answer, by their number."""

    token: str
    calls: dict[int, Call]

    def one_by_one(self, answers: dict[int, Answer]) -> Iterator[tuple[int, Call]]:
        """Yields the calls to ask about. The caller must put each answer in `answers` before it takes the next call.

        A call that an earlier answer settles is not yielded: its answer is filled in here.
        """
        granted = Grants()
        given_up: Answer | None = None
        for number, call in self.calls.items():
            if given_up or call.is_granted(granted):
                answers[number] = given_up or "allow"
                continue
            yield number, call
            if answers[number] == "allow_session":
                call.grant(granted)
            elif answers[number] in ("cancel", "cannot_ask"):
                given_up = answers[number]


def refusal(call: Call, answer: Answer) -> Forbidden:
    reason = {
        "deny": "The user denied it.",
        "cancel": "The user dismissed the question.",
        "cannot_ask": f"It needs approval, and this client cannot ask the user. {call.remedy()}",
    }.get(answer, f"The answer was none of {', '.join(CHOICES)}.")
    return Forbidden(f"Did not run `{abbreviated(call)}`. {reason}")


def abbreviated(call: Call) -> str:
    text = str(call)
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"


def _how_to_allow(*arguments: str) -> str:
    typed = " ".join(map(quote_for_shell, arguments))
    return f"To allow it, the user can run: pkb allow {_escape_unprintable(typed)}"


def _escape_unprintable(text: str) -> str:
    """Unescaped, a line break or a direction mark could make the user read something other than what runs."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
