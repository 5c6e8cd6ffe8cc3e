"""nDCG@10 of the real `search`, by keywords and hybrid, on any folders in BEIR layout.

    python bench/relevance.py COLLECTION [COLLECTION ...] [--keep FOLDER] [--sample N] [--keywords-only]

A collection holds corpus.jsonl, queries.jsonl, and qrels.tsv or qrels/test.tsv. Each document becomes a note, and
each query is sent as it stands. With --keep, a second run computes no vectors again.
"""

import argparse
import hashlib
import json
import math
import os
import random
import statistics
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from pkb import KnowledgeBase
from pkb.config import Config

# A plain BM25, and the same fused with all-MiniLM-L6-v2.
BM25 = {"scifact": 0.686, "cranfield": 0.368, "locomo": 0.789, "jsquad-ja": 0.944}
BM25 |= {"xquad-en": 0.965, "xquad-de": 0.915, "xquad-ru": 0.871, "xquad-ar": 0.890}
BM25 |= {"xquad-zh": 0.965, "xquad-th": 0.943}
HYBRID = {"scifact": 0.734, "cranfield": 0.422, "locomo": 0.793}
INFLECTED = ("xquad-de", "xquad-ru", "xquad-ar")


def rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def as_vault(collection, work):
    """The folder of notes, and the note of each document. Collections with one corpus share it."""
    corpus = collection / "corpus.jsonl"
    vault = work / "vaults" / hashlib.sha256(corpus.read_bytes()).hexdigest()[:12]
    vault.mkdir(parents=True, exist_ok=True)
    notes = {}
    for number, document in enumerate(rows(corpus)):
        notes[str(document["_id"])] = name = f"d{number}.md"
        if not (vault / name).exists():
            (vault / name).write_text(f"# {document.get('title', '')}\n\n{document['text']}", encoding="utf-8")
    return vault, notes


def judged_queries(collection, notes, sample=None):
    """Each query's text, with the gain of each relevant note."""
    qrels = next(path for path in (collection / "qrels.tsv", collection / "qrels" / "test.tsv") if path.exists())
    gains = defaultdict(dict)
    for line in qrels.read_text(encoding="utf-8").splitlines()[1:]:
        query, document, gain = line.split("\t")
        if float(gain) > 0:
            gains[query][notes.get(document, document)] = float(gain)
    queries = [
        (row["text"], gains[id]) for row in rows(collection / "queries.jsonl") if (id := str(row["_id"])) in gains
    ]
    return random.Random(0).sample(queries, sample) if sample and sample < len(queries) else queries


def ndcg(found, gains):
    def dcg(values):
        return sum(value / math.log2(rank + 2) for rank, value in enumerate(values[:10]))

    return dcg([gains.get(id, 0) for id in found]) / dcg(sorted(gains.values(), reverse=True))


@contextmanager
def opened(vault, semantic, with_vectors=True):
    config = Config.load([vault]).model_copy(update={"semantic": semantic})
    with KnowledgeBase.open(config=config, watch=False) as kb:
        kb.sync(vectors=with_vectors)
        yield kb


def mean_ndcg(kb, queries):
    return statistics.mean(ndcg([hit.id for hit in kb.search(text).results], gains) for text, gains in queries)


def score(vault, queries, semantic, with_vectors=True):
    with opened(vault, semantic, with_vectors) as kb:
        return mean_ndcg(kb, queries)


def beside(figure, target):
    if target is None:
        return f"{figure:.3f}".ljust(28)
    return f"{figure:.3f} (target {target:.3f}{'' if round(figure, 3) >= round(target, 3) else ', MISSED'})".ljust(28)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the notes, the index and the vectors")
    parser.add_argument("--sample", type=int, help="score this many queries of each collection")
    parser.add_argument("--keywords-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        os.environ["PKB_HOME"] = str(work)
        for collection in arguments.collections:
            name = collection.resolve().name
            vault, notes = as_vault(collection, work)
            queries = judged_queries(collection, notes, arguments.sample)
            keyword = score(vault, queries, semantic=False)
            target = BM25[name] + (0.02 if name in INFLECTED else -0.005) if name in BM25 else None
            line = f"{name:14} {len(queries):5} queries   keyword {beside(keyword, target)}"
            if not arguments.keywords_only:
                line += f" hybrid {beside(score(vault, queries, semantic=True), HYBRID.get(name, keyword - 0.01))}"
            print(line.rstrip(), flush=True)


if __name__ == "__main__":
    main()
