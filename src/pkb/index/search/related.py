"""`related:ID`: the items that share its rare words, and with vectors, those that are near it in meaning."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from tantivy import Query

from pkb.errors import NotFound
from pkb.formats.note.hidden import without
from pkb.index.catalog import Catalog
from pkb.index.search.candidates import Candidate, ordered
from pkb.index.search.fusion import add_feedback, add_meaning, similar_enough
from pkb.index.search.keywords import POOL
from pkb.index.search.scope import Scope
from pkb.index.search.values import Condition
from pkb.index.text.analysis import Analyser
from pkb.index.text.languages import meaningful
from pkb.index.text.reader import Scored, TextView, all_of, any_of, numbers_query
from pkb.index.vectors.similarity import Similarity

if TYPE_CHECKING:
    from pkb.index.vectors.vector_search import VectorSearch

_SAMPLE_CHARS = 12_000
_MOST_TERMS = 25
_SHARE_OF_BEST = 0.2


def narrow_to_related(
    catalog: Catalog, view: TextView, by_vector: "VectorSearch | None", scope: Scope, condition: Condition
) -> tuple[list[int] | None, dict[int, Similarity]]:
    """Gives the relatives in their order, unless they are what is left out, and those that are near in meaning."""
    if not (item := catalog.items.get(condition.value)):
        raise NotFound(f"related:{condition.value} is not in the index. `status` with that id says why.")
    scope.remove(numbers_query([item.number]))
    candidates = [Candidate(hit.number, hit.score) for hit in _sharing_words(catalog, view, item.number, scope.items)]
    similar = {}
    if by_vector:
        by_words = {one.number for one in candidates}
        similarities = by_vector.to_item(item.number, by_words, scope.among)
        similar = {number: similarities[number] for number in similar_enough(similarities, by_vector.chance)}
        candidates += [Candidate(number, 0) for number in similar if number not in by_words][:POOL]
        add_meaning(candidates, similarities)
        add_feedback(candidates, by_vector.similarity_to_group)
    relatives = [one.number for one in ordered(candidates)]
    if condition.negated:
        scope.remove(numbers_query(relatives))
        return None, {}
    scope.keep(numbers_query(relatives))
    return relatives, similar


def _sharing_words(catalog: Catalog, view: TextView, number: int, required: Query) -> list[Scored]:
    weights = _telling_terms(catalog, view, number)
    found = view.best(
        lambda shard: all_of([any_of(shard.term("body", *term) for term in weights.items()), required]), POOL
    )
    return [hit for hit in found if hit.score >= _SHARE_OF_BEST * found[0].score]


def _telling_terms(catalog: Catalog, view: TextView, number: int) -> dict[str, float]:
    """Those that are frequent in the item and rare in the base, but not its alone."""
    if not (copies := catalog.items.numbered([number]).get(number)):
        return {}
    item, analyser = copies[0], Analyser(view.languages)
    start = item.details.body_start
    text = without(catalog.items.content(item.digest).text, item.details.machine_data)
    text = " ".join(
        [item.title, item.title, *item.details.tags, text[start : start + _SAMPLE_CHARS].strip() or text[:start]]
    )
    words = " ".join(meaningful(text.split(), view.languages))
    counts = Counter(analyser.analyse(words, analyser.language_of(text)).stems.split())
    weights = {
        term: (1 + math.log(count)) * view.rarity("body", [term])
        for term, count in counts.items()
        if not term.isdigit() and view.frequency("body", term) > 1
    }
    return dict(Counter(weights).most_common(_MOST_TERMS))
