"""An embeddings endpoint that takes few texts in a request is sent few."""

import json

import pytest
from clients import fill

from pkb import KnowledgeBase
from pkb.config import Embeddings
from pkb.errors import Unavailable
from pkb.index.vectors.endpoint import EndpointEncoder

TEXTS = ["boiler", "car", "doctor", "bread"] * 10


def batch_sizes(endpoint):
    """Of the requests since the last call."""
    requests, endpoint.requests = endpoint.requests, []
    return [len(json.loads(request.body)["input"]) for request in requests]


@pytest.fixture
def encoder(endpoint):
    return EndpointEncoder(Embeddings(url=endpoint.url, model="toy"), seconds=60)


@pytest.mark.parametrize(("most_texts", "status"), [(32, 413), (10, 400), (1, 422)])
def test_every_note_gets_its_vector(endpoint, vault, most_texts, status):
    endpoint.most_texts, endpoint.too_many_status = most_texts, status
    long_note = "".join(f"# Part {number}\n\n{f'filler{number} ' * 150}\n\n" for number in range(70))
    fill(vault, {"Long.md": long_note, "A.md": "boiler", "B.md": "bread"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.sync()
        assert [kb.search(query).results[0].id for query in ("furnace", "loaf")] == ["A.md", "B.md"]
    assert max(batch_sizes(endpoint)) > most_texts
    assert any("filler69" in text for text in endpoint.texts)


def test_the_size_that_passed_is_remembered_and_the_order_is_kept(endpoint, encoder):
    endpoint.most_texts = 10
    assert encoder.encode(TEXTS).argmax(axis=1).tolist() == [0, 1, 2, 3] * 10
    assert batch_sizes(endpoint) == [40, 20, 10, 10, 10, 10]
    encoder.encode(TEXTS)
    assert batch_sizes(endpoint) == [10, 10, 10, 10]


@pytest.mark.parametrize(("status", "tried"), [(400, [40, 20, 10, 5, 3, 2, 1]), (401, [40]), (429, [40]), (500, [40])])
def test_a_refusal_for_another_reason_is_reported_and_leaves_the_size_alone(endpoint, encoder, status, tried):
    endpoint.refusal = status, {}, b"batch size is too large"
    with pytest.raises(Unavailable, match=f"answered {status}"):
        encoder.encode(TEXTS)
    assert batch_sizes(endpoint) == tried
    endpoint.refusal = None
    encoder.encode(TEXTS)
    assert batch_sizes(endpoint) == [40]
