"""Other models, and what happens where a model cannot be had."""

import json
import struct

import pytest
from clients import fill, pkb, wait_until
from servers import scripted_http

from pkb import KnowledgeBase

NOTES = {"A.md": "boiler car car car car", "B.md": "bread"}
WORDS = {"[UNK]": 0, "boiler": 1, "furnace": 1, "car": 2, "automobile": 2, "bread": 3, "hungry": 3}


def field(number, value):
    """Of a protocol buffer, which is all that an ONNX file is."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def tiny_model():
    """Its files. It looks each token up in a table."""
    table = [float(subject == column > 0) for subject in WORDS.values() for column in range(4)]
    weights = field(1, len(WORDS)) + field(1, 4) + field(2, 1) + field(8, "table")
    weights += field(9, struct.pack(f"<{len(table)}f", *table))
    gather = field(1, "table") + field(1, "input_ids") + field(2, "states") + field(4, "Gather")
    graph = field(1, gather) + field(2, "tiny") + field(5, weights)
    for number, name, kind in ((11, "input_ids", 7), (12, "states", 1)):
        graph += field(number, field(1, name) + field(2, field(1, field(1, kind))))
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {word: n for n, word in enumerate(WORDS)}, "unk_token": "[UNK]"},
    }
    onnx = field(1, 8) + field(8, field(2, 13)) + field(7, graph)
    return {"onnx/model.onnx": onnx, "tokenizer.json": json.dumps(tokenizer).encode()}


def ids_after_sync(vault, *queries):
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.sync()
        return [[hit.id for hit in kb.search(query).results] for query in queries]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves `hub.files` for any model, to a user who has stored a token."""

    def answer(request):
        answer.requests.append(request)
        if "/resolve/" not in request.path:
            return 200, {}, json.dumps({"id": "a/b", "siblings": [{"rfilename": n} for n in answer.files]}).encode()
        body = answer.files[request.path.partition("/resolve/")[2].partition("/")[2]]
        commit = request.path.split("/")[4].replace("main", "1" * 40)
        headers = {"ETag": f'"{len(body)}"', "X-Repo-Commit": commit, "Content-Length": len(body)}
        return 200, headers, body * (request.command == "GET")

    answer.files, answer.requests = tiny_model(), []
    with scripted_http(answer) as url:
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HOME", str(fill(tmp_path / "hub", {"token": "hf_stored"})))
        yield answer


def test_a_folder_holds_a_model_with_the_pooling_and_prefixes_that_it_declares(use_model, vault, tmp_path):
    use_model(model=str(folder := fill(tmp_path / "model", tiny_model())))
    fill(vault, {"Boiler.md": "car car car car car car car car", "B.md": "bread"})
    assert ids_after_sync(vault, "automobile", "furnace") == [["Boiler.md"], []]

    declared = {
        "1_Pooling/config.json": '{"pooling_mode_cls_token": true}',
        "config_sentence_transformers.json": '{"prompts": {"query": "furnace "}}',
    }
    fill(folder, declared | tiny_model())
    assert ids_after_sync(vault, "anything") == [["Boiler.md"]]


def test_a_model_is_downloaded_once_aloud_and_without_the_stored_token(use_model, vault, hub, home):
    use_model(model="someone/tiny")
    assert "Downloading someone/tiny" in pkb("sync", "--folder", fill(vault, NOTES)).stderr
    assert not [request for request in hub.requests if request.headers.get("Authorization")]
    assert all("someone/tiny" in request.path for request in hub.requests)
    hub.requests.clear()
    for file in (home / "vectors").iterdir():
        file.unlink()
    assert ids_after_sync(vault, "hungry") == [["B.md"]]
    assert hub.requests == []


def test_a_default_model_with_another_checksum_is_not_used(use_model, vault, hub):
    use_model()
    hub.files["onnx/model_quantized.onnx"] = hub.files["onnx/model.onnx"]
    assert "wrong checksum" in pkb("sync", "--folder", fill(vault, NOTES)).stderr


def test_offline_keywords_work_and_status_says_why(use_model, vault, hub, monkeypatch):
    use_model()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with KnowledgeBase.open(fill(vault, NOTES)) as kb:
        assert kb.search("bread").results[0].id == "B.md"
        wait_until(lambda: "Cannot download Xenova/all-MiniLM-L6-v2: HF_HUB_OFFLINE" in kb.status().meaning)


@pytest.mark.parametrize(
    ("files", "reason"),
    [({}, "is missing"), ({"tokenizer.json": "{}"}, "lacks"), (tiny_model() | {"onnx/model.onnx": "x"}, "Cannot use")],
    ids=["missing", "incomplete", "damaged"],
)
def test_a_bad_folder_is_named_in_status(use_model, vault, tmp_path, files, reason):
    use_model(model=str(fill(tmp_path / "model", files)))
    with KnowledgeBase.open(fill(vault, NOTES), watch=False) as kb:
        kb.sync()
        assert reason in kb.status().meaning
        assert kb.search("bread").results[0].id == "B.md"


def test_an_endpoint_gets_its_key_and_prefixes_and_may_fail(endpoint, use_model, vault, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_KEY", "sesame")
    use_model(url=endpoint.url, model="e5-small", api_key="env://EMBEDDINGS_KEY", query_prefix="find: ")
    with KnowledgeBase.open(fill(vault, NOTES), watch=False) as kb:
        kb.sync()
        assert kb.search("loaf").results[0].id == "B.md"
        assert {"passage: B. bread", "find: loaf"} <= set(endpoint.texts)
        assert {(one.path, one.headers["Authorization"]) for one in endpoint.requests} == {
            ("/v1/embeddings", "Bearer sesame")
        }

        endpoint.refusal = 401, {}, b"sesame is wrong"
        hits = kb.search("bread")
        assert hits.results[0].id == "B.md"
        assert (
            hits.notice
            == "Only keywords were searched. The embeddings endpoint answered 401. Check `embeddings.api_key`."
        )
        assert "401" in kb.status().meaning


def test_an_endpoint_that_changes_its_model_gets_new_vectors(endpoint, vault):
    assert ids_after_sync(fill(vault, NOTES), "loaf") == [["B.md"]]
    endpoint.dimensions = 300
    assert ids_after_sync(vault, "bread") == ids_after_sync(vault, "loaf") == [["B.md"]]
