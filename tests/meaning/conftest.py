import json
import re
import zlib
from importlib.util import find_spec
from threading import Event

import pytest
from servers import scripted_http

SUBJECTS = [
    "boiler heating radiator furnace warmth",
    "car automobile vehicle garage tyres",
    "doctor physician clinic medicine",
    "bread loaf baking dough",
    "cat кошка",
    "bank 银行再次提高了利率",
    "football القدم",
    "tablets गोलियाँ",
]
DIMENSIONS = 200


class Endpoint:
    """An embeddings API whose model knows a few synonyms, and which remembers what it was asked."""

    def __init__(self):
        self.texts = []
        self.requests = []
        self.refusal = None
        self.most_texts = None
        self.too_many_status = 413
        self.subjects = SUBJECTS[:4]
        self.dimensions = DIMENSIONS
        self.stalls_at = None
        self.stalled, self.released = Event(), Event()

    def answer(self, request):
        texts = json.loads(request.body)["input"]
        self.requests.append(request)
        if self.refusal:
            return self.refusal
        if self.most_texts and len(texts) > self.most_texts:
            return self.too_many_status, {}, b""
        if self.stalls_at and any(self.stalls_at in text for text in texts):
            self.stalled.set()
            self.released.wait(120)
        self.texts += texts
        data = [{"index": index, "embedding": self.vector(text)} for index, text in enumerate(texts)]
        return 200, {}, json.dumps({"data": data[::-1]}).encode()

    def vector(self, text):
        vector = [0.0] * self.dimensions
        for word in set(re.findall(r"[^\s.,?。।]+", text.lower())):
            subject = next((n for n, words in enumerate(self.subjects) if word in words.split()), None)
            if subject is not None:
                vector[subject] += 6
            elif word.isascii():
                vector[len(SUBJECTS) + zlib.crc32(word.encode()) % (self.dimensions - len(SUBJECTS))] += 1
            else:
                vector[-1] += 1
        return vector

    def learn_other_languages(self):
        self.subjects = SUBJECTS

    def taken(self):
        texts, self.texts = self.texts, []
        return texts


@pytest.fixture
def use_model(home, monkeypatch):
    """Turns search by meaning on, with these `[embeddings]` settings."""

    def use(**settings):
        if "url" not in settings and not find_spec("onnxruntime"):
            pytest.skip("onnxruntime has no wheel for this Python")
        monkeypatch.delenv("PKB_SEMANTIC", raising=False)
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        (home / "config.toml").write_text("\n".join(["[embeddings]", *lines]))

    return use


@pytest.fixture
def endpoint(use_model):
    endpoint = Endpoint()
    with scripted_http(endpoint.answer) as url:
        endpoint.url = f"{url}/v1"
        use_model(url=endpoint.url, model="toy")
        yield endpoint
        endpoint.released.set()
