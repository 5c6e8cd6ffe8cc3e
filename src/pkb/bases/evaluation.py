"""Expressions over many files at once. Files that are alike in all that an expression reads are evaluated once."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from pkb.bases.expressions import Expression, Input, Variables
from pkb.bases.members import extension_of
from pkb.bases.values import EvaluationError, Value
from pkb.bases.vault import Vault, VaultFile
from pkb.errors import InvalidInput
from pkb.formats.base.places import folder_of

_MANY_FILES = 200
"""With fewer, reading each is quicker than reading a property of all."""


class Guarded:
    """An expression whose value is `fallback` for a file that it fails on. It remembers the first such file."""

    def __init__(self, what: str, expression: Expression, fallback: Value = None) -> None:
        self.what = what
        self.unguarded = expression
        self.expression = Expression(self._run, expression.inputs)
        self.failure: str | None = None
        self.has_worked = False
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
        if not self.expression.inputs:
            raise InvalidInput(f"In {self.what}: {cause}")
        self.failure = self.failure or f"{file.path!r}: {cause}"


class Evaluation:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def values(self, expression: Expression, files: Sequence[int]) -> list[Value]:
        likenesses = self._likenesses(expression, files)
        if likenesses is None:
            return [expression.run(self._vault.file(file), {}) for file in files]
        examples = dict(zip(likenesses, files, strict=True))
        values = {likeness: expression.run(self._vault.file(file), {}) for likeness, file in examples.items()}
        return [values[likeness] for likeness in likenesses]

    def _likenesses(self, expression: Expression, files: Sequence[int]) -> Sequence[Hashable] | None:
        """For each file, something that is equal where its inputs are. None if each has to be evaluated."""
        if len(files) < _MANY_FILES:
            return None
        columns = [self._column(input, files) for input in expression.inputs]
        known = [column for column in columns if column is not None]
        if len(known) < len(columns):
            return None
        return known[0] if len(known) == 1 else list(zip(*known, strict=True)) or [None] * len(files)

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
                return list(map(self._labels.get, files))
        return None

    def _property(self, key: str, files: Sequence[int]) -> Sequence[Hashable] | None:
        column = self._vault.column(key)
        if column is None:
            return None
        paths = self._vault.paths
        # Where a link leads depends on the note's folder.
        return [
            (value, folder_of(paths[file])) if value and "[[" in value else value
            for file, value in zip(files, map(column.get, files), strict=True)
        ]

    @cached_property
    def _labels(self) -> dict[int, str]:
        return self._vault.stored.labels()
