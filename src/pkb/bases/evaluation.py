"""Evaluates an expression on many files at once. Files that agree in all that it reads share one evaluation."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from pkb.bases.expressions import Expression, Input, Variables
from pkb.bases.members import extension_of
from pkb.bases.values import EvaluationError, Value
from pkb.bases.vault import Vault, VaultFile
from pkb.errors import InvalidInput
from pkb.formats.base.path_fields import folder_of

_MANY_FILES = 200
"""Below this, evaluating each file is quicker than reading a property of all files from the catalog."""


class GuardedExpression:
    """Wraps an expression, so that it gives `fallback` for a file on which it fails.

    `what` names the expression in messages.
    """

    def __init__(self, what: str, expression: Expression, fallback: Value = None) -> None:
        self.what = what
        self.unguarded = expression
        self.expression = Expression(self._run, expression.inputs)
        self.failure: str | None = None
        """The first file on which it failed, and why."""
        self.has_worked = False
        """Whether it has given something other than null for any file."""
        self._fallback = fallback

    def _run(self, file: VaultFile, variables: Variables) -> Value:
        try:
            value = self.unguarded.run(file, variables)
        except EvaluationError as error:
            self._fail(file, str(error))
        except InvalidInput as error:
            raise InvalidInput(f"In {self.what}: {error}") from None
        except (ArithmeticError, ValueError):
            self._fail(file, "A number or a date is out of range.")
        else:
            self.has_worked |= value is not None
            return value
        return self._fallback

    def _fail(self, file: VaultFile, cause: str) -> None:
        if not self.expression.inputs:  # It would fail on every file.
            raise InvalidInput(f"In {self.what}: {cause}")
        self.failure = self.failure or f"{file.path!r}: {cause}"


class Evaluation:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def values(self, expression: Expression, files: Sequence[int]) -> list[Value]:
        """Returns the expression's value for each of the files, which are given by their numbers."""
        keys = self._input_keys(expression, files)
        if keys is None:
            return [expression.run(self._vault.file(file), {}) for file in files]
        examples = dict(zip(keys, files, strict=True))
        values = {key: expression.run(self._vault.file(file), {}) for key, file in examples.items()}
        return [values[key] for key in keys]

    def _input_keys(self, expression: Expression, files: Sequence[int]) -> Sequence[Hashable] | None:
        """Returns a key for each file, which is equal for files with equal inputs. None if each must be evaluated."""
        if len(files) < _MANY_FILES:
            return None
        columns = [self._column(input, files) for input in expression.inputs]
        known = [column for column in columns if column is not None]
        if len(known) < len(columns):
            return None
        if not known:
            return [None] * len(files)
        return known[0] if len(known) == 1 else list(zip(*known, strict=True))

    def _column(self, input: Input, files: Sequence[int]) -> Sequence[Hashable] | None:
        paths = self._vault.paths
        match input.kind:
            case "property":
                return self._property(input.name, files)
            case "folder":
                return [folder_of(paths[file]) for file in files]
            case "ext":
                return [extension_of(paths[file]) for file in files]
            case "tags":
                return list(map(self._tags.get, files))
        return None

    def _property(self, key: str, files: Sequence[int]) -> Sequence[Hashable] | None:
        column = self._vault.column(key)
        if column is None:
            return None
        paths = self._vault.paths
        # Where a link leads depends on the note's folder, so that is part of the key.
        return [
            (value, folder_of(paths[file])) if value and "[[" in value else value
            for file, value in zip(files, map(column.get, files), strict=True)
        ]

    @cached_property
    def _tags(self) -> dict[int, str]:
        return self._vault.stored.labels()
