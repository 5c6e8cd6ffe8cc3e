"""A summary in the text's own sentences: the central ones, from all through it, none repeating another."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice

from pkb.formats.charsets import printable
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.summaries.parts import cut, cut_markdown, grouped, size_of
from pkb.summaries.sentences import Sentence, property_sentences, sentences_of
from pkb.summaries.words import Vocabulary

_FEWEST, _MOST = 3, 10
# Of a longer text than these make up, passages at even steps are read.
_PASSAGES, _PASSAGE_BYTES = 100, 3000
_LEAST_WORTH = 0.2
"""Beside the best sentences of the text. Code and tables stay out of a summary where there is prose."""
_SAID_ALREADY = 0.4
_STRETCH_VISITED = 0.5
_REPEATS = 0.8


def extractive_summary(title: str, text: str) -> str:
    sentences = _sentences(text)
    best = [min(worth, 1) for worth in heapq.nlargest(_FEWEST, (sentence.worth for sentence in sentences))]
    least = _LEAST_WORTH * max(best[-1], best[0] / 3)
    sentences = [sentence for sentence in sentences if sentence.worth >= least]
    count = min(max(round(0.85 * math.sqrt(len(sentences))), _FEWEST), _MOST)
    return _listed(title, sentences, list(islice(_best_first(title, sentences, count, _REPEATS), count)))


def condense(title: str, text: str, size: int) -> str:
    """`text` if it fits into `size` bytes, else as many of its best sentences as do."""
    if size_of(text) <= size:
        return text
    sentences, chosen, room = _sentences(text), list[int](), size
    for index in _best_first(title, sentences, max(size // 400, 1), repeats=1):
        room -= size_of(f"- **{sentences[index].heading}:** {sentences[index].text}\n")
        if room < 0 and chosen:
            break
        chosen.append(index)
    return cut(_listed(title, sentences, chosen), size)[0]


def _sentences(text: str) -> list[Sentence]:
    """At least one, and each once."""
    frontmatter = read_frontmatter(text[:100_000])
    body = printable(_sample(text[frontmatter.body_start :]))
    found = [*property_sentences(frontmatter.properties), *sentences_of(body)]
    copies = Counter(sentence.text for sentence in found)
    best: dict[str, Sentence] = {}
    for sentence in found:
        if sentence.text not in best or best[sentence.text].worth < sentence.worth / 2:
            best[sentence.text] = sentence
    for sentence in best.values():
        if copies[sentence.text] > 2:  # a running head, or a disclaimer under every message
            sentence.worth, sentence.leads = sentence.worth / 2, False
    kept = [sentence for sentence in found if best[sentence.text] is sentence]
    return kept or [Sentence(" ".join(printable(text.strip()[:300]).split()) or "…", 1)]


def _sample(text: str) -> str:
    if len(text) <= _PASSAGES * _PASSAGE_BYTES:
        return text
    groups = grouped(cut_markdown(text, _PASSAGE_BYTES), _PASSAGES)
    return "\n\n".join([*(group[0] for group in groups), *groups[-1][1:][-1:]])


def _best_first(title: str, sentences: list[Sentence], stretches: int, repeats: float) -> Iterator[int]:
    """Each choice lowers the weight of its words and of its stretch of the text, so the next one adds something.

    A sentence is passed over if the share `repeats` of its words is in one that was chosen.
    """
    vocabulary = Vocabulary(" ".join(sentence.text for sentence in sentences))
    terms = [vocabulary.terms_of(sentence.text) for sentence in sentences]
    weights = _weights(sentences, terms, vocabulary.terms_of(title))
    # Stretches are equal in substance, so that a menu or an index has none of its own.
    substance = list(accumulate((len(sentence.text) * sentence.worth**2 for sentence in sentences), initial=0))
    stretch = [int(stretches * before / (substance[-1] + 1)) for before in substance]
    visits = Counter[int]()

    def score(index: int) -> float:
        # Long sentences do not win by length alone, nor short ones by a single word.
        content = math.fsum(weights[term] for term in terms[index]) / math.pow(len(terms[index]) + 6, 0.8)
        return content * sentences[index].worth * _STRETCH_VISITED ** visits[stretch[index]]

    def candidates() -> Iterator[int]:
        queue = sorted((-score(index), index) for index in range(len(sentences)))
        yield from islice((index for _, index in queue if sentences[index].leads), 1)
        # Scores only fall, so one needs to be worked out again only when it comes to the top.
        while queue:
            promised, index = heapq.heappop(queue)
            if score(index) < -promised:
                heapq.heappush(queue, (-score(index), index))
            else:
                yield index

    said: list[set[str]] = []
    for index in candidates():
        if not any(len(terms[index] & other) >= repeats * len(terms[index]) for other in said):
            yield index
            said.append(terms[index])
            visits[stretch[index]] += 1
            for term in terms[index]:
                weights[term] *= _SAID_ALREADY


def _weights(sentences: list[Sentence], terms: list[set[str]], title_terms: set[str]) -> dict[str, float]:
    """A term counts by how much of the text speaks of it. In any language, short words say less than long ones."""
    mentions: dict[str, float] = {}
    for sentence, its_terms in zip(sentences, terms, strict=True):
        for term in its_terms:
            mentions[term] = mentions.get(term, 0) + min(sentence.worth, 1)
    return {
        term: math.sqrt(count) * min(size_of(term), 5) * (1.5 if term in title_terms else 1)
        for term, count in mentions.items()
    }


def _listed(title: str, sentences: list[Sentence], chosen: list[int]) -> str:
    """In the order of the text. The first sentence from a section names it."""
    lines, heading = [], title
    for index in sorted(chosen):
        sentence = sentences[index]
        named = sentence.heading not in ("", heading, title)
        lines.append(f"**{sentence.heading.rstrip(':')}:** {sentence.text}" if named else sentence.text)
        heading = sentence.heading
    return lines[0] if len(lines) == 1 else "\n".join(f"- {line}" for line in lines)
