"""`related:ID`: finds the items that share an item's rare words, and with vectors, those near it in meaning."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from tantivy import Query

from pkb.errors import NotFound
from pkb.formats.note.hidden import remove_spans
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.conditions import Condition
from pkb.index.search.fusion import Candidate, add_feedback, add_semantic_scores, fused_order, similar_enough
from pkb.index.search.keywords import POOL_SIZE
from pkb.index.search.scope import Scope
from pkb.index.text.analysis import Analyser
from pkb.index.text.languages import content_words
from pkb.index.text.reader import Shard, TextView, all_of, any_of, numbers_query
from pkb.index.vectors.similarity import Similarity

if TYPE_CHECKING:
    from pkb.index.vectors.vector_search import VectorSearch

_SAMPLE_CHARS = 12_000
_MOST_TERMS = 25
_SHARE_OF_BEST = 0.2


def narrow_to_related(
    scope: Scope, vector_search: "VectorSearch | None", condition: Condition
) -> tuple[list[int] | None, dict[int, Similarity]]:
    """Narrows `scope` to the related items, and returns them in order, with those of them that are near in meaning.

    A negated condition removes them from `scope` instead, and gives no order.
    """
    catalog, view = scope.context.catalog, scope.context.view
    if not (item := catalog.items.get(condition.value)):
        raise NotFound(f"related:{condition.value} is not in the index. `status` with that id says why.")
    scope.remove(numbers_query([item.number]))
    candidates = _items_with_terms(view, _key_terms(catalog, view, item), scope.items)
    similar = {}
    if vector_search:
        by_keywords = {one.number for one in candidates}
        similarities = vector_search.to_item(item.number, by_keywords, scope.filter_numbers)
        similar = similar_enough(similarities, vector_search.chance)
        candidates += [Candidate(number, 0) for number in similar if number not in by_keywords][:POOL_SIZE]
        add_semantic_scores(candidates, similarities)
        add_feedback(candidates, vector_search.similarity_to_group)
    related = [one.number for one in fused_order(candidates)]
    if condition.negated:
        scope.remove(numbers_query(related))
        return None, {}
    scope.keep(numbers_query(related))
    return related, similar


def _items_with_terms(view: TextView, weights: dict[str, float], required: Query) -> list[Candidate]:
    def query_for(shard: Shard) -> Query:
        return all_of([any_of(shard.term("body", term, weight) for term, weight in weights.items()), required])

    hits = view.best(query_for, POOL_SIZE)
    return [Candidate(hit.number, hit.score) for hit in hits if hit.score >= _SHARE_OF_BEST * hits[0].score]


def _key_terms(catalog: Catalog, view: TextView, item: StoredItem) -> dict[str, float]:
    """Returns the item's best terms by TF-IDF, with their weights. A term that no other item has is of no use."""
    text = remove_spans(catalog.items.content(item.digest).text, item.details.machine_data)
    start = item.details.body_start
    opening = text[start : start + _SAMPLE_CHARS].strip() or text[:start]
    sample = " ".join([item.title, item.title, *item.details.tags, opening])  # The title counts twice.
    words = " ".join(content_words(sample.split(), view.languages))
    analyser = Analyser(view.languages)
    counts = Counter(analyser.analyse(words, analyser.language_of(sample)).stems.split())
    weights = {
        term: (1 + math.log(count)) * view.idf("body", [term])
        for term, count in counts.items()
        if not term.isdigit() and view.frequency("body", term) > 1
    }
    return dict(Counter(weights).most_common(_MOST_TERMS))
