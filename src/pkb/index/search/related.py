"""`related:ID`: the items that share its rare words, and with vectors, those that are near it in meaning."""

import math
from collections import Counter

from tantivy import Query

from pkb.formats.note.hidden import without
from pkb.index.catalog import Catalog
from pkb.index.text.analysis import Analyser
from pkb.index.text.languages import meaningful
from pkb.index.text.reader import Scored, TextView, all_of, any_of

_SAMPLE_CHARS = 12_000
_MOST_TERMS = 25
_SHARE_OF_BEST = 0.2


def sharing_words(catalog: Catalog, view: TextView, number: int, required: Query, limit: int) -> list[Scored]:
    weights = _telling_terms(catalog, view, number)
    found = view.best(
        lambda shard: all_of([any_of(shard.term("body", *term) for term in weights.items()), required]), limit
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
