"""Which programs a script may run without asking."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pkb.errors import ConfigError


@dataclass(frozen=True)
class Rule:
    """A program and its leading arguments. Further arguments are free, unless they are options."""

    words: tuple[str, ...]
    frees_options: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise ConfigError(f"Cannot read the rule {text!r}: {error}. Quote it as a shell would.") from None
        # Only a bare star frees options. A quoted one is an argument like any other.
        frees_options = words[-1:] == ["*"] and text.split()[-1] == "*"
        if frees_options:
            words.pop()
        if not (words and _is_bare_name(words[0])):
            raise ConfigError(f"The rule {text!r} must begin with the bare name of a program, such as `git log`.")
        return cls(tuple(words), frees_options)

    @classmethod
    def granted_for(cls, call: Sequence[str]) -> Self | None:
        """The rule that `allow_session` grants: the call through its last option, or at least its first argument.

        None for a program that is given by its path, since no rule covers one.
        """
        if not _is_bare_name(call[0]):
            return None
        options = [position for position, word in enumerate(call) if word.startswith("-")]
        last = max(options, default=1)
        return cls(tuple(call[: last + 1]))

    def covers(self, call: Sequence[str]) -> bool:
        leading, further = tuple(call[: len(self.words)]), call[len(self.words) :]
        return leading == self.words and (self.frees_options or not any(word.startswith("-") for word in further))

    def __str__(self) -> str:
        return shlex.join(self.words) + (" *" if self.frees_options else "")


def _is_bare_name(program: str) -> bool:
    """Whether it is a name alone, and no path, pattern or option."""
    return re.fullmatch(r"[^\s/\\:*-][^\s/\\:*]*", program) is not None
