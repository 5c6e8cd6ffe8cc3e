"""Whether one call of `search` is enough: `python bench/passages.py ARTICLES MEETINGS [--among COLLECTION]`.

ARTICLES is a JSON file in SQuAD's layout, and MEETINGS a JSON Lines file in QMSum's. Each article and each meeting
becomes one note. With --among, they are also searched in one base with the short documents of a BEIR collection.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from peers import report
from relevance import as_vault, judged_queries, mean_ndcg, opened, rows

FIRST_TURN = 3
"""The line after a meeting's title and a blank one."""


class Question(NamedTuple):
    text: str
    note: str
    answers: list
    """Texts in an article, and line numbers in a meeting."""


def write(note, text):
    note.parent.mkdir(parents=True, exist_ok=True)
    if not note.exists():
        note.write_text(text, encoding="utf-8")


def articles(path, vault):
    questions = []
    for number, article in enumerate(json.loads(path.read_bytes())["data"]):
        paragraphs, note = article["paragraphs"], f"a{number}.md"
        title = article["title"].replace("_", " ")
        write(vault / note, "\n\n".join([f"# {title}", *(paragraph["context"] for paragraph in paragraphs)]))
        for asked in (asked for paragraph in paragraphs for asked in paragraph["qas"]):
            questions.append(Question(asked["question"], note, [answer["text"] for answer in asked["answers"]]))
    return questions


def meetings(path, vault):
    questions = []
    for number, meeting in enumerate(rows(path)):
        turns = [" ".join(f"{turn['speaker']}: {turn['content']}".split()) for turn in meeting["meeting_transcripts"]]
        write(vault / (note := f"m{number}.md"), "\n".join([f"# Meeting {number}", "", *turns]))
        for asked in meeting["specific_query_list"]:
            spans = [range(int(first), int(last) + 1) for first, last in asked["relevant_text_span"]]
            questions.append(Question(asked["query"], note, [FIRST_TURN + turn for span in spans for turn in span]))
    return questions


def has_answer_first(kb, question):
    first = kb.search(question.text).results[:1]
    return any(answer in hit.snippet for hit in first for answer in question.answers)


def has_right_place(kb, question):
    hits = kb.search(f"{question.text} path:{question.note}").results
    passages = [passage for hit in hits for passage in (hit, *(hit.more or ()))]
    return any(passage.line in question.answers for passage in passages[:3])


def measure_apart(arguments, work, semantic):
    for name, source, build, is_right, target in (
        ("The answer is in the first snippet", arguments.articles, articles, has_answer_first, 0.90),
        ("The right place among three passages", arguments.meetings, meetings, has_right_place, 0.68),
    ):
        questions = build(source, vault := work / "vaults" / source.stem)
        with opened(vault, semantic) as kb:
            share = statistics.mean(is_right(kb, question) for question in questions)
        report(f"  {name}", f"{share:.3f} of {len(questions)}", target, share >= target)


def measure_mixed(arguments, work, semantic):
    short, notes = as_vault(arguments.among, work)
    if not (vault := work / "vaults" / f"mixed-{short.name}").exists():
        shutil.copytree(short, vault)
    of_articles, of_meetings = articles(arguments.articles, vault), meetings(arguments.meetings, vault)
    with opened(vault, semantic) as kb:
        for name, queries in (
            ("articles", [(question.text, {question.note: 1}) for question in of_articles]),
            ("meetings", [(question.text, {question.note: 1}) for question in of_meetings]),
            ("short documents", judged_queries(arguments.among, notes)),
        ):
            print(f"  Mixed base, nDCG@10 for the {name}: {mean_ndcg(kb, queries):.3f}", flush=True)
        share = statistics.mean(has_answer_first(kb, question) for question in of_articles)
        print(f"  Mixed base, the answer is in the first snippet: {share:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("articles", type=Path)
    parser.add_argument("meetings", type=Path)
    parser.add_argument("--among", type=Path, help="a collection of short documents")
    parser.add_argument("--keep", type=Path, help="a folder for the notes, the index and the vectors")
    parser.add_argument("--keywords-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        os.environ["PKB_HOME"] = str(work)
        for semantic in (False,) if arguments.keywords_only else (False, True):
            print("Hybrid" if semantic else "Keywords")
            measure_apart(arguments, work, semantic)
            if arguments.among:
                measure_mixed(arguments, work, semantic)


if __name__ == "__main__":
    main()
