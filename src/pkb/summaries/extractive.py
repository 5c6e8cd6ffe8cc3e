"""A summary in the text's own sentences: the central ones, from all through it, none repeating another."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby

from pkb.index.text.analysis import words_of
from pkb.index.text.languages import function_word_in, latin_language, stem
from pkb.model import Message
from pkb.summaries.parts import cut, grouped, size_of
from pkb.summaries.sentences import Sentence, sentences_of
from pkb.summaries.subject import byline
from pkb.summaries.tables import TABLE, describe_tables

MOST_MESSAGES = 20

_FEWEST, _MOST = 3, 10
_OF_ABSTRACT, _OF_CONCLUSION = 8, 5
_SAID_ALREADY = 0.5


def extract_of_text(title: str, text: str) -> str:
    beside_tables = TABLE.sub("", text).strip()
    if len(beside_tables) < 0.1 * len(text.strip()):
        remarks = extract_of_text(title, beside_tables) if beside_tables else ""
        return f"{describe_tables(text)}\n\n{remarks}".strip()
    sentences = sentences_of(text)
    abstracts = [list(run) for role, run in groupby(sentences, lambda sentence: sentence.role) if role == "abstract"]
    if len(abstracts) != 1:
        return _listed(title, _central(sentences))
    abstract = abstracts[0][:_OF_ABSTRACT]
    rest = sentences[sentences.index(abstract[-1]) + 1 :]
    conclusion = [sentence for sentence in rest if sentence.role == "conclusion"][:_OF_CONCLUSION]
    return _listed(title, abstract + (conclusion or _choose([rest], _FEWEST)))


def extract_of_thread(messages: Sequence[Message]) -> str:
    """The first message and the last always speak, and in a short thread every one does."""
    spoken = []
    for message in messages:
        sentences = _without_scraps(sentences_of(message.text), 1)
        spoken.append([sentence._replace(heading=byline(message)) for sentence in sentences])
    between = [list(chain(*group)) for group in grouped(spoken[1:-1], MOST_MESSAGES - 2)]
    stretches = [spoken[0], *between, spoken[-1]] if len(spoken) > 1 else spoken
    return _listed("", _choose(stretches, min(math.ceil(_MOST / len(stretches)), _FEWEST)))


def condense(title: str, text: str, size: int) -> str:
    """`text` if it fits into `size` bytes, else as many of its best sentences as do."""
    if size_of(text) <= size:
        return text
    sentences, count = sentences_of(text), max(size // 100, 1)
    while size_of(condensed := _listed(title, _choose(grouped(sentences, count), 1))) > size and count > 1:
        count = count * 3 // 4
    return cut(condensed, size)[0]


def _central(sentences: list[Sentence]) -> list[Sentence]:
    sentences = _without_scraps(sentences, _FEWEST)
    count = max(round(0.8 * math.sqrt(len(sentences))), _FEWEST)
    return _choose([sentences], count) if count < _MOST else _choose(grouped(sentences, _MOST // 2), 2)


def _without_scraps(sentences: list[Sentence], fewest: int) -> list[Sentence]:
    """Labels, figures, rows and quotes stay only where there would be too few sentences without them."""
    whole = [sentence for sentence in sentences if sentence.worth > 0.3]
    return whole if len(whole) >= fewest else sentences


def _choose(stretches: Sequence[Sequence[Sentence]], each: int) -> list[Sentence]:
    """The best of each stretch, in order. A choice lowers the weight of its terms, so the next one adds something."""
    terms = _terms([sentence.text for sentence in chain(*stretches)])
    mentions = Counter(chain(*terms.values()))
    # What is said only once is hardly central, and in any language short words say less than long ones.
    weights = {term: math.sqrt(count - 0.9) * min(size_of(term), 6) for term, count in mentions.items()}

    def score(sentence: Sentence) -> float:
        # Long sentences do not win by length alone, nor short ones by a single word.
        its_terms = terms[sentence.text]
        return sentence.worth * math.fsum(weights[term] for term in its_terms) / (len(its_terms) + 6)

    chosen = []
    for stretch in stretches:
        left = dict.fromkeys(stretch)
        for _ in range(min(each, len(left))):
            best = max(left, key=score)
            del left[best]
            for term in terms[best.text]:
                weights[term] *= _SAID_ALREADY
        chosen += [sentence for sentence in stretch if sentence not in left]
    return chosen


def _terms(texts: list[str]) -> dict[str, set[str]]:
    """The stems of each, without the function words of their language: `die` and `war` mean something in English."""
    language = latin_language(" ".join(texts).lower().split()[:2000], ["en"])

    @cache
    def term_of(word: str) -> str:
        languages = function_word_in(word)
        return "" if language in languages or (languages and not word.isascii()) else stem(word, language)

    return {text: set(map(term_of, words_of(text))) - {""} for text in texts}


def _listed(title: str, sentences: list[Sentence]) -> str:
    """An entry for each section, or in a text that has none for each sentence."""
    lines: list[str] = []
    for heading, run in groupby(sentences, lambda sentence: sentence.heading):
        texts = [sentence.text for sentence in run]
        if heading in ("", title):
            lines += texts
        else:
            lines.append(f"**{heading.rstrip(':')}:** " + "\n  ".join(texts))
    return lines[0] if len(lines) == 1 else "\n".join(f"- {line}" for line in lines)
