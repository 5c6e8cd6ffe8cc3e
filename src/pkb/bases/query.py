"""Runs one view of a base: which files it shows, in what order, and the values of their cells."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from pkb.bases import expressions
from pkb.bases.compiler import Compiler
from pkb.bases.evaluation import Evaluation, GuardedExpression
from pkb.bases.expressions import ANYTHING, Expression
from pkb.bases.members import FILE_FIELDS
from pkb.bases.ordering import in_order
from pkb.bases.summaries import count_skipped, default_summary
from pkb.bases.values import Value, cell_of, is_empty, is_truthy, text_of
from pkb.bases.vault import VaultFile, key_among
from pkb.errors import InvalidInput, explained
from pkb.formats.base.base_file import BaseFile, BaseView, Conjunction, Filter, Order, is_base, scope_and_name
from pkb.formats.base.syntax import Literal, Member, Name, parse


class ViewQuery:
    """A compiled view. All of its expressions are checked before any is evaluated. Files are given by number."""

    def __init__(self, base: BaseFile, view: BaseView, this: VaultFile) -> None:
        self._base = base
        self._view = view
        self._this = this
        self._vault = this.vault
        self._compiler = Compiler(base.formulas, this)
        self._evaluation = Evaluation(this.vault)
        self._notices = [f"Bases have no key `{key}` in that place, so it is ignored." for key in view.ignored_keys]
        self._conditions = [
            GuardedExpression(_described(part), self._condition(part), fallback=True)
            for part in _conjuncts(view.filters)
        ]
        orders = [*view.sort, view.group_by] if view.group_by else view.sort
        used = [*view.columns, *(order.property for order in orders), *view.summaries]
        self._properties = {name: self._property(name) for name in dict.fromkeys(used)}

    def matching(self) -> list[int]:
        """Returns the files that pass the view's filters.

        A file on which a filter fails is kept at first, so that the failure is reported only if no other filter rejects
        it.
        """
        files = list(self._vault.paths)
        # The filters that must be evaluated file by file come last, when fewer files are left.
        for condition in sorted(self._conditions, key=lambda condition: condition.expression.inputs >= ANYTHING):
            files = self._passing(condition, files)
        for condition in [condition for condition in self._conditions if condition.failure]:
            strict = GuardedExpression(condition.what, condition.unguarded)
            files = self._passing(strict, files)
            if strict.failure and not condition.has_worked:
                raise InvalidInput(f"No file gets past {strict.what}, which fails on {strict.failure}")
            if strict.failure:
                self._notices.append(f"Files are left out where {strict.what} fails, as on {strict.failure}")
        if not files and self._compiler.uses_this and is_base(self._this.path):
            self._notices.append("The view uses `this`, which is the base itself here. Read a note that embeds it.")
        return files

    def arranged(self, files: list[int], chosen: Order | None = None) -> list[int]:
        """Sorts, limits and groups the files.

        As in Obsidian, the limit applies before grouping. It also applies before the order that a person has `chosen`.
        """
        for order in reversed(self._view.sort):
            files = in_order(files, self._values(order.property, files), is_descending=order.is_descending)
        files = files[: self._view.limit]
        if chosen:
            files = self._sorted_by_column(files, chosen)
        return self._grouped(files, self._view.group_by) if self._view.group_by else files

    def value(self, property: str, file: VaultFile) -> Value:
        return self._properties[property].expression.run(file, {})

    def summaries(self, files: Sequence[int]) -> dict[str, Any]:
        if self._view.summaries and self._view.group_by:
            self._notices.append("`summaries` are of all rows. Those of each group are not computed.")
        return {property: self._summary(property, name, files) for property, name in self._view.summaries.items()}

    def notices(self) -> Iterator[str]:
        yield from self._notices
        for property in self._properties.values():
            if property.failure:
                yield f"{property.what} is null where it fails, as on {property.failure}"
        yield from self._vault.notices

    def _condition(self, filter: Filter) -> Expression:
        if isinstance(filter, Conjunction):
            parts = [self._condition(part) for part in filter.parts]
            if filter.kind == "and":
                return expressions.all_of(parts)
            return expressions.any_of(parts) if filter.kind == "or" else expressions.negation(expressions.any_of(parts))
        with explained(f"In {_described(filter)}: "):
            return self._compiler.compile(parse(filter))

    def _property(self, property: str) -> GuardedExpression:
        """Compiles a column.

        An unknown one is null, as in Obsidian: views keep deleted formulas and plugins' fields.
        """
        scope, name = scope_and_name(property)
        known = self._base.formulas if scope == "formula" else FILE_FIELDS
        if scope != "note" and key_among(known, name) not in known:
            self._notices.append(f"There is no `{property}`, so it is null.")
            return GuardedExpression(f"`{property}`", expressions.constant(None))
        return GuardedExpression(f"`{property}`", self._compiler.compile(Member(Name(scope), Literal(name))))

    def _passing(self, condition: GuardedExpression, files: list[int]) -> list[int]:
        values = self._evaluation.values(condition.expression, files)
        holds = [value if isinstance(value, bool) else is_truthy(value) for value in values]
        return list(compress(files, holds))

    def _values(self, property: str, files: Sequence[int]) -> list[Value]:
        return self._evaluation.values(self._properties[property].expression, files)

    def _sorted_by_column(self, files: list[int], order: Order) -> list[int]:
        """Sorts by a column that the view shows. Empty cells come last in either direction."""
        if order.property not in self._view.columns:
            return files
        values = dict(zip(files, self._values(order.property, files), strict=True))
        filled = {file: value for file, value in values.items() if not is_empty(value)}
        empty = [file for file in files if file not in filled]
        return in_order(list(filled), list(filled.values()), is_descending=order.is_descending) + empty

    def _grouped(self, files: list[int], order: Order) -> list[int]:
        groups: dict[str | None, list[int]] = {}
        examples: dict[str | None, Value] = {}
        for file, value in zip(files, self._values(order.property, files), strict=True):
            name = None if is_empty(value) else text_of(value)
            groups.setdefault(name, []).append(file)
            examples[name] = None if name is None else value
        by_value = in_order(list(examples), list(examples.values()), is_descending=order.is_descending)
        shown = [file for name in self._view.group_order or by_value for file in groups.pop(name, [])]
        if groups:
            self._notices.append(f"Rows in the groups that `groupOrder` does not show: {len(files) - len(shown):,}.")
        return shown

    def _summary(self, property: str, name: str, files: Sequence[int]) -> Any:
        values = self._values(property, files)
        formula = self._base.summaries.get(name) or default_summary(name, values)
        if formula is None:
            self._notices.append(f"There is no summary {name!r}, so that of `{property}` is null.")
            return None
        if skipped := count_skipped(name, values):
            self._notices.append(f"Values of `{property}` that are text, and so not in its summary: {skipped:,}.")
        what = f"the summary {name!r}"
        with explained(f"In {what}: "):
            summary = GuardedExpression(what, self._compiler.compile(parse(formula), frozenset({"values"})))
        value = summary.expression.run(self._this, {"values": values})
        if summary.failure:
            self._notices.append(f"The summary of `{property}` is null, since it fails in {summary.failure}")
        return cell_of(value)


def _conjuncts(filter: Filter) -> Iterator[Filter]:
    """Flattens nested `and` groups into the filters that must all hold."""
    if isinstance(filter, Conjunction) and filter.kind == "and":
        for part in filter.parts:
            yield from _conjuncts(part)
    else:
        yield filter


def _described(filter: Filter) -> str:
    return f"the filter `{filter:.200}`" if isinstance(filter, str) else f"the filters under `{filter.kind}`"
