"""Speed and memory of search by meaning: `python bench/meaning.py path/to/win32-docs [--every N] [--no-qmd]`.

Embedding is measured with the real model on a sample. For the searches, RANDOM VECTORS fill the index, since
computing them would take hours. The query is still embedded by the real model.
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import anyio
import numpy as np
import psutil
from mcp import Client
from peers import Pkb, Qmd, megabytes, milliseconds, report
from serving import copy, settled, title_queries

from pkb import KnowledgeBase
from pkb.config import Embeddings
from pkb.index.catalog import Catalog
from pkb.index.vectors.arrays import packed, signs, unit
from pkb.index.vectors.encoders import open_encoder
from pkb.index.vectors.passages import passages_of
from pkb.index.vectors.store import Embedded, Extent, VectorStore

PASSAGES_OF_NOTE = 250_000 / 48_212


def catalog_in(home):
    return Catalog(next(home.resolve().glob("index/*/catalog.db")))


def embedding(vault, home):
    """Passages per CPU second of `sync`, with its start and the sketches, and of the model alone. And its profile."""
    os.environ |= {"PKB_HOME": str(home), "PKB_SEMANTIC": "true"}
    with KnowledgeBase.open(vault, watch=False) as kb:
        before = sum(os.times()[:4])
        kb.sync()
        seconds = sum(os.times()[:4]) - before
        assert not kb.status().vectors, kb.status().meaning
    with closing(VectorStore()) as store, closing(catalog_in(home)) as catalog:
        profile = store.profile(Embeddings())
        count = open_encoder(Embeddings(), profile).count_tokens
        texts = {
            passage.text
            for item, *_ in catalog.items.by_numbers(change.number for change in catalog.changes.after(0)).values()
            for passage in passages_of(item, catalog.items.content(item.digest), profile.window - 2, count)
        }
    return len(texts) / seconds, max(bare_model(profile, texts, batch) for batch in (1, 8)), profile


def bare_model(profile, texts, batch):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Padding, Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(profile.weights, options)
    tokenizer = Tokenizer.from_file(profile.tokenizer).compile()
    texts = sorted(texts, key=lambda text: len(tokenizer.encode(text, padding=None, truncation=None)))
    started = time.process_time()
    for start in range(0, len(texts), batch):
        encoded = tokenizer.encode_batch(texts[start : start + batch], padding=Padding(), truncation=None)
        ids = np.array([one.ids for one in encoded])
        session.run(None, {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids})
    return len(texts) / (time.process_time() - started)


def fill_with_random_vectors(home, profile):
    os.environ["PKB_HOME"] = str(home)
    chance, passages = np.random.default_rng(0), 0
    with closing(VectorStore()) as store, closing(catalog_in(home)) as catalog, store.transaction():
        store.set_profile(Embeddings(), profile)
        owner = store.claim(catalog, profile).id
        for done, (number, seq, *_) in enumerate(catalog.changes.after(0), 1):
            rows = range(passages + 1, (passages := int(np.ceil(done * PASSAGES_OF_NOTE))) + 1)
            vectors = unit(chance.standard_normal((len(rows), len(profile.centre))))
            stored = [(row, chance.bytes(16), packed(vector)) for row, vector in zip(rows, vectors, strict=True)]
            store.run_many("INSERT INTO vectors VALUES (?, ?, ?)", stored)
            blobs = np.uint32(rows).tobytes(), bytes(8 * len(rows)), signs(vectors, profile.centre).tobytes()
            item = Embedded(number, seq, Extent.PASSAGES, *blobs, packed(vectors.mean(axis=0)))
            store.record(owner, [item], catalog.changes.position().seq, 0)
    return passages


async def searching(vault, home, profile, queries, more_notes=None):
    """The median in ms and the memory, at rest, and then while `more_notes` are embedded."""
    pkb = Pkb(vault, home, PKB_SEMANTIC="true")
    Pkb(vault, home).index()
    print(f"{fill_with_random_vectors(home, profile):,} passages with random vectors")
    half = len(queries) // 2
    async with Client(pkb.server) as client:
        await settled(pkb, client)
        [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
        figures = [(await milliseconds(pkb, client, queries[:half]))[0], megabytes(server)]
        if more_notes:
            shutil.copytree(more_notes, vault / "more")
            while not any(child.nice() >= 10 and child.cpu_times().user > 2 for child in server.children()):
                await anyio.sleep(0.2)
            figures += [(await milliseconds(pkb, client, queries[half:]))[0], megabytes(server)]
            assert "vectors" in (await client.call_tool("status")).structured_content, "embedding ended too soon"
    return figures


async def main(arguments, scratch):
    origin = arguments.vault
    files = sorted(origin.rglob("*.md"))[:: arguments.every]
    queries = list(dict.fromkeys(title_queries(files, 400)))
    sample = copy(random.Random(2).sample(files, arguments.sample), origin, scratch / "sample")
    ours, bare, profile = embedding(sample, scratch / "embedding")
    figure = f"{ours:.1f} passages per CPU second, the bare model {bare:.1f}: {ours / bare:.0%}"
    report("Embedding", figure, "at least 90%", ours >= 0.9 * bare)

    vault, tenth = copy(files, origin, scratch / "vault"), copy(files[::10], origin, scratch / "tenth")
    more = copy(random.Random(3).sample(files, min(len(files), 300)), origin, scratch / "more")
    small, _ = await searching(tenth, scratch / "small", profile, queries)
    median, memory, meanwhile, memory_meanwhile = await searching(vault, scratch / "large", profile, queries, more)
    report("Against a tenth", f"{median:.1f} ms and {small:.1f} ms: {median / small:.1f}x", "3x", median <= 3 * small)
    figure = f"{meanwhile:.1f} ms: {meanwhile / median:.1f}x"
    report("Search while embedding", figure, "at most 2x", meanwhile <= 2 * median)
    figure = f"{memory:.0f} MB, and {memory_meanwhile:.0f} MB with the embedding process"
    report("Serving memory", figure, "under 450", memory < 450)
    if not arguments.no_qmd:
        qmd = Qmd(vault, arguments.qmd_home or scratch / "qmd")
        if not arguments.qmd_home:
            qmd.index()
        async with Client(qmd.server) as client:
            theirs, _ = await milliseconds(qmd, client, queries[: len(queries) // 2])
        figure = f"{median:.1f} ms, qmd's keyword search {theirs:.1f} ms: {theirs / median:.1f}x"
        report("Hybrid search", figure, "4x", theirs >= 4 * median)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use one note in so many")
    parser.add_argument("--sample", type=int, default=100, help="how many notes the real model embeds")
    parser.add_argument("--qmd-home", type=Path, help="a HOME in which qmd has indexed this vault already")
    parser.add_argument("--no-qmd", action="store_true")
    with tempfile.TemporaryDirectory(prefix="pkb-bench") as folder:
        anyio.run(main, parser.parse_args(), Path(folder))
