"""Summarizes without a model, by choosing central sentences from all through a text that do not repeat each other.

A sentence is central if its terms recur in the others. The numbers in the formulas are heuristics.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby

from pkb.index.text.analysis import words_of
from pkb.index.text.languages import languages_of_function_word, latin_language, stem
from pkb.model import Message
from pkb.summaries.parts import cut, size_of, split_evenly
from pkb.summaries.sentences import Sentence, sentences_of
from pkb.summaries.subject import byline
from pkb.summaries.tables import TABLE, describe_tables

MOST_MESSAGES = 20

_FEWEST_SENTENCES = 3
_MOST_SENTENCES = 10
_MOST_FROM_ABSTRACT = 8
_MOST_FROM_CONCLUSION = 5
_REPEAT_DISCOUNT = 0.5
"""A term's weight is multiplied by this when a sentence with that term is chosen."""
_FRAGMENT_WEIGHT = 0.3
"""A sentence of at most this weight is a label, a figure, a row of a table or a quote."""
_SHORT_SENTENCE_BYTES = 100


def extract_of_text(title: str, text: str) -> str:
    """A text that is nearly all tables is described. A paper gives its abstract and its conclusion."""
    beside_tables = TABLE.sub("", text).strip()
    if len(beside_tables) < 0.1 * len(text.strip()):
        remarks = extract_of_text(title, beside_tables) if beside_tables else ""
        return f"{describe_tables(text)}\n\n{remarks}".strip()
    sentences = sentences_of(text)
    abstracts = [list(run) for role, run in groupby(sentences, lambda sentence: sentence.role) if role == "abstract"]
    if len(abstracts) != 1:
        return _as_list(title, _most_central(sentences))
    abstract = abstracts[0][:_MOST_FROM_ABSTRACT]
    rest = sentences[sentences.index(abstract[-1]) + 1 :]
    conclusion = [sentence for sentence in rest if sentence.role == "conclusion"][:_MOST_FROM_CONCLUSION]
    return _as_list(title, abstract + (conclusion or _choose([rest], _FEWEST_SENTENCES)))


def extract_of_thread(messages: Sequence[Message]) -> str:
    """Quotes the first message and the last, and in a short thread every one."""
    by_message = []
    for message in messages:
        sentences = _without_fragments(_own_sentences(message), fewest=1)
        by_message.append([sentence._replace(heading=byline(message)) for sentence in sentences])
    between = [list(chain(*neighbours)) for neighbours in split_evenly(by_message[1:-1], MOST_MESSAGES - 2)]
    groups = [by_message[0], *between, by_message[-1]] if len(by_message) > 1 else by_message
    per_group = min(math.ceil(_MOST_SENTENCES / len(groups)), _FEWEST_SENTENCES)
    return _as_list("", _choose(groups, per_group))


def condense(title: str, text: str, size: int) -> str:
    """`text` if it fits into `size` bytes, else as many of its best sentences as do."""
    if size_of(text) <= size:
        return text
    sentences = sentences_of(text)
    count = max(size // _SHORT_SENTENCE_BYTES, 1)
    while True:
        condensed = _as_list(title, _choose(split_evenly(sentences, count), per_group=1))
        if size_of(condensed) <= size or count == 1:
            return cut(condensed, size)[0]
        count = count * 3 // 4


def _own_sentences(message: Message) -> list[Sentence]:
    """Leaves out what the sender quotes, however little is left, unless the message is nothing but a quote."""
    sentences = sentences_of(message.text)
    return [sentence for sentence in sentences if not sentence.is_quote] or sentences


def _most_central(sentences: list[Sentence]) -> list[Sentence]:
    sentences = _without_fragments(sentences, _FEWEST_SENTENCES)
    count = max(round(0.8 * math.sqrt(len(sentences))), _FEWEST_SENTENCES)
    if count < _MOST_SENTENCES:
        return _choose([sentences], count)
    # Choosing from each part of a long text covers all of it.
    return _choose(split_evenly(sentences, _MOST_SENTENCES // 2), per_group=2)


def _without_fragments(sentences: list[Sentence], fewest: int) -> list[Sentence]:
    """Leaves out the fragments, unless fewer than `fewest` sentences would remain."""
    whole = [sentence for sentence in sentences if sentence.weight > _FRAGMENT_WEIGHT]
    return whole if len(whole) >= fewest else sentences


def _choose(groups: Sequence[Sequence[Sentence]], per_group: int) -> list[Sentence]:
    """The best of each group, in order. A choice lowers the weight of its terms, so the next one adds something."""
    terms = _terms_by_text([sentence.text for sentence in chain(*groups)])
    mentions = Counter(chain(*terms.values()))
    # What is said only once is hardly central, and in any language short words say less than long ones.
    weights = {term: math.sqrt(count - 0.9) * min(size_of(term), 6) for term, count in mentions.items()}

    def score(sentence: Sentence) -> float:
        # Long sentences do not win by length alone, nor short ones by a single word.
        its_terms = terms[sentence.text]
        return sentence.weight * math.fsum(weights[term] for term in its_terms) / (len(its_terms) + 6)

    chosen = []
    for group in groups:
        left = dict.fromkeys(group)
        for _ in range(min(per_group, len(left))):
            best = max(left, key=score)
            del left[best]
            for term in terms[best.text]:
                weights[term] *= _REPEAT_DISCOUNT
        chosen += [sentence for sentence in group if sentence not in left]
    return chosen


def _terms_by_text(texts: list[str]) -> dict[str, set[str]]:
    """The stems in each text. Only its own language's function words are dropped: `die` means something in English."""
    language = latin_language(" ".join(texts).lower().split()[:2000], ["en"])

    @cache
    def term_of(word: str) -> str:
        languages = languages_of_function_word(word)
        # `language` is one of Latin script, and so cannot speak for the words of another.
        is_function_word = language in languages or (languages and not word.isascii())
        return "" if is_function_word else stem(word, language)

    return {text: set(map(term_of, words_of(text))) - {""} for text in texts}


def _as_list(title: str, sentences: list[Sentence]) -> str:
    """A Markdown list with an entry for each section. A sentence that is under no heading is an entry by itself."""
    lines: list[str] = []
    for heading, run in groupby(sentences, lambda sentence: sentence.heading):
        texts = [sentence.text for sentence in run]
        if heading in ("", title):
            lines += texts
        else:
            lines.append(f"**{heading.rstrip(':')}:** " + "\n  ".join(texts))
    return lines[0] if len(lines) == 1 else "\n".join(f"- {line}" for line in lines)
