"""Calls that reach outside the knowledge base, and what the user is asked about them."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from pydantic import Field

from pkb.code.rules import Rule
from pkb.errors import Forbidden, InvalidInput
from pkb.model import Result

CHOICES = ("allow", "allow_session", "deny")
Answer = Literal["allow", "allow_session", "deny", "cancel", "malformed", "cannot_ask"]


class Grants(Result):
    """What `allow_session` has allowed."""

    rules: set[Rule] = Field(default_factory=set)
    tools: set[tuple[str, str]] = Field(default_factory=set)


class ProgramCall(Result):
    words: list[str]

    @classmethod
    def of(cls, args: Sequence[Any], kwargs: dict[str, Any]) -> Self:
        words = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
        usage = 'as in cli("git", "log", "-3"). There is no shell.'
        if kwargs or not words or not all(type(word) in (str, int, float) for word in words):
            raise InvalidInput(f"cli takes a program and its arguments as strings, and nothing else, {usage}")
        call = cls(words=[str(word) for word in words])
        program = call.words[0]
        if any("\0" in word for word in call.words):
            raise InvalidInput("An argument of a program cannot hold a NUL character.")
        if program.split() != [program] and "/" not in program.split(" ")[0] and "\\" not in program:
            raise InvalidInput(f"{program[:100]!r} is not the name of a program. Pass each argument by itself, {usage}")
        return call

    def __str__(self) -> str:
        return _visible(shlex.join(self.words))

    def is_granted(self, grants: Grants) -> bool:
        return any(rule.covers(self.words) for rule in grants.rules)

    def grant(self, grants: Grants) -> None:
        if rule := Rule.granting(self.words):
            grants.rules.add(rule)

    def question(self) -> str:
        rule = Rule.granting(self.words)
        lasting = (
            f"also allows, for this script and its session, the rule `{_visible(str(rule))}`: "
            "those words, followed by any arguments but options."
            if rule
            else "is the same as allow, because no rule covers a program that is given by its path."
        )
        return f"A script asks to run this program, with your rights:\n\n{self}\n\nallow_session {lasting}"

    def remedy(self) -> str:
        if not (rule := Rule.granting(self.words)):
            return "No rule covers a path: put the program on the PATH and run `pkb allow NAME`."
        words = shlex.quote(str(rule)) if rule.words[-1] == "*" else str(rule)
        return f"To allow it, the user can run: pkb allow {_visible(words)}"


class ToolCall(Result):
    server: str
    tool: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return _visible(f"{self.server}: {self.tool} {json.dumps(self.arguments, ensure_ascii=False)}")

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
        return f"To allow it, the user can run: pkb allow --upstream {_visible(shlex.join([self.server, self.tool]))}"


Call = ProgramCall | ToolCall


class Question(Result):
    """A suspended script, and its held calls by number."""

    token: str
    calls: dict[int, Call]

    def one_by_one(self, answers: dict[int, Answer]) -> Iterator[tuple[int, Call]]:
        """The caller puts each answer in `answers`. What an earlier answer settles is not asked again."""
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
    return Forbidden(f"Did not run `{brief(call)}`. {reason}")


def brief(call: Call) -> str:
    text = str(call)
    return text if len(text) <= 200 else text[:200] + "…"


def _visible(text: str) -> str:
    """A line break or a direction mark could make the user read something other than what runs."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
