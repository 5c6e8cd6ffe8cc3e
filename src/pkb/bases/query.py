"""One view of a base: which files it shows, in what order, and their cells."""

from collections.abc import Iterator, Sequence
from typing import Any

from pkb.bases import expressions
from pkb.bases.base_file import Base, Conjunction, Filter, Order, View, qualified
from pkb.bases.compiler import Compiler
from pkb.bases.evaluation import Evaluation, Guarded
from pkb.bases.expressions import ANYTHING, Expression
from pkb.bases.members import FILE_FIELDS
from pkb.bases.ordering import collation_key, sort_key
from pkb.bases.summaries import default_summary
from pkb.bases.syntax import Literal, Member, Name, parse
from pkb.bases.values import Value, cell_of, is_empty, is_truthy, short_name
from pkb.bases.vault import VaultFile, key_among
from pkb.errors import InvalidInput, explained


class Query:
    """All of the view's expressions are checked before any is evaluated."""

    def __init__(self, base: Base, view: View, this: VaultFile) -> None:
        self._base = base
        self._view = view
        self._this = this
        self._vault = this.vault
        self._compiler = Compiler(base.formulas, this)
        self._evaluation = Evaluation(this.vault)
        self._notices = [f"The key `{key}` means nothing there, and is ignored." for key in view.ignored_keys]
        self._statements: list[Guarded] = []
        self._conditions = [self._condition(part) for part in _conjuncts(view.filters)]
        orders = [*view.sort, view.group_by] if view.group_by else view.sort
        used = [*view.columns, *(order.property for order in orders), *view.summaries]
        self._properties = {name: self._property(name) for name in dict.fromkeys(used)}

    def files(self) -> list[int]:
        """As in Obsidian, the limit applies before the rows are grouped."""
        files = self._by_name(self._matching())
        for order in reversed(self._view.sort):
            files = self._sorted(files, order, self._values(order.property, files))
        files = files[: self._view.limit]
        if group_by := self._view.group_by:
            groups = [None if is_empty(value) else value for value in self._values(group_by.property, files)]
            files = self._sorted(files, group_by, groups)
        return files

    def cell(self, property: str, file: VaultFile) -> Any:
        return cell_of(self._properties[property].expression.run(file, {}))

    def summaries(self, files: Sequence[int]) -> dict[str, Any]:
        if self._view.summaries and self._view.group_by:
            self._notices.append("`summaries` are of all rows. Those of each group are not computed.")
        return {property: self._summary(property, name, files) for property, name in self._view.summaries.items()}

    def notices(self) -> Iterator[str]:
        yield from self._notices
        for statement in self._statements:
            if statement.failure:
                yield f"It counts as false where {statement.what} fails on a file, {statement.failure}"
        for property in self._properties.values():
            if property.failure:
                yield f"It is null where {property.what} fails on a file, {property.failure}"
        yield from self._vault.notices

    def _condition(self, filter: Filter) -> Expression:
        if isinstance(filter, Conjunction):
            parts = [self._condition(part) for part in filter.parts]
            if filter.kind == "and":
                return expressions.all_of(parts)
            return expressions.any_of(parts) if filter.kind == "or" else expressions.negation(expressions.any_of(parts))
        what = f"the filter `{filter:.200}`"
        with explained(f"In {what}: "):
            self._statements.append(Guarded(what, self._compiler.compile(parse(filter))))
        return self._statements[-1].expression

    def _property(self, property: str) -> Guarded:
        """A view keeps the names of deleted formulas and of plugins' properties, and Obsidian shows them empty."""
        kind, name = qualified(property)
        known = self._base.formulas if kind == "formula" else FILE_FIELDS
        if kind != "note" and key_among(known, name) not in known:
            self._notices.append(f"There is no `{property}`, so it is null.")
            return Guarded(f"`{property}`", expressions.constant(None))
        return Guarded(f"`{property}`", self._compiler.compile(Member(Name(kind), Literal(name))))

    def _matching(self) -> list[int]:
        files = list(self._vault.paths)
        for condition in sorted(self._conditions, key=lambda condition: condition.inputs >= ANYTHING):
            values = self._evaluation.values(condition, files)
            files = [file for file, value in zip(files, values, strict=True) if value and is_truthy(value)]
        for statement in self._statements:
            if statement.failure and not statement.has_worked and not files:
                raise InvalidInput(f"No file matches, and {statement.what} fails on some, {statement.failure}")
        return files

    def _by_name(self, files: list[int]) -> list[int]:
        paths = self._vault.paths
        return sorted(files, key=lambda file: collation_key(short_name(paths[file])))

    def _values(self, property: str, files: Sequence[int]) -> list[Value]:
        return self._evaluation.values(self._properties[property].expression, files)

    def _sorted(self, files: list[int], order: Order, values: list[Value]) -> list[int]:
        """Files without a value come last in either direction."""
        distinct = {id(value): value for value in values if value is not None}
        keys = {identity: sort_key(value) for identity, value in distinct.items()}
        key_of = {file: keys[id(value)] for file, value in zip(files, values, strict=True) if value is not None}
        ordered = sorted(key_of, key=key_of.__getitem__, reverse=order.is_descending)
        return ordered + [file for file in files if file not in key_of]

    def _summary(self, property: str, name: str, files: Sequence[int]) -> Any:
        values = self._values(property, files)
        formula = self._base.summaries.get(name) or default_summary(name, values)
        if formula is None:
            self._notices.append(f"There is no summary {name!r}, so that of `{property}` is null.")
            return None
        what = f"the summary {name!r}"
        with explained(f"In {what}: "):
            summary = Guarded(what, self._compiler.compile(parse(formula), frozenset({"values"})))
        value = summary.expression.run(self._this, {"values": values})
        if summary.failure:
            self._notices.append(f"It is null where {what} fails, {summary.failure}")
        return cell_of(value)


def _conjuncts(filter: Filter) -> Iterator[Filter]:
    if isinstance(filter, Conjunction) and filter.kind == "and":
        for part in filter.parts:
            yield from _conjuncts(part)
    else:
        yield filter
