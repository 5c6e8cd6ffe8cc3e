"""Turns texts into vectors, by a model on this machine or behind an endpoint."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from tokenizers import Tokenizer, set_max_threads

from pkb.config import Embeddings
from pkb.errors import ConfigError, Unavailable
from pkb.index.vectors.arrays import Array, unit
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.runtime import unloadable_runtime


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Array:
        """Returns a vector of length 1 for each text."""

    def count_tokens(self, text: str) -> int:
        """Counts the tokens of a text, without those that frame every input."""

    def is_known_word(self, word: str) -> bool | None:
        """Tells whether the vocabulary has the word as one token. Returns None if the vocabulary is not known."""


def open_encoder(settings: Embeddings, profile: Profile, *, threads: int = 1, seconds: float = 120) -> Encoder:
    if not settings.url:
        return OnnxEncoder(profile, threads)
    from pkb.index.vectors.endpoint import EndpointEncoder

    return EndpointEncoder(settings, seconds)


class OnnxEncoder:
    """Runs a model with ONNX Runtime. Each text is a run of its own, on one thread.

    That spends nothing on padding and little memory, and a quantized model then gives a text the same vector
    whatever was computed with it.
    """

    def __init__(self, profile: Profile, threads: int) -> None:
        self._profile = profile
        self._threads = threads
        set_max_threads(1)
        try:
            tokenizer = Tokenizer.from_file(profile.tokenizer)
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # It raises plain exceptions.
            raise _unusable(profile.tokenizer, error) from error

    def encode(self, texts: Sequence[str]) -> Array:
        try:
            first = self._encode(texts[0])  # Before any thread starts, since this opens the session.
            if self._threads == 1:
                return unit(np.array([first, *map(self._encode, texts[1:])]))
            with ThreadPoolExecutor(self._threads) as threads:
                return unit(np.array([first, *threads.map(self._encode, texts[1:])]))
        except ImportError as error:
            raise Unavailable(unloadable_runtime(error)) from error
        except Exception as error:  # Those of onnxruntime have no common base.
            raise _unusable(self._profile.weights, error) from error

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def is_known_word(self, word: str) -> bool:
        tokens = self._tokenizer.tokenize(f" {word}", add_special_tokens=False)
        return len(tokens) == 1 and word.lower() in tokens[0].lower()

    def vocabulary(self) -> list[str]:
        return list(self._tokenizer.get_vocab())

    def _encode(self, text: str) -> Array:
        session, inputs, output = self._session
        tokens = self._tokenizer.encode(text).ids or [0]
        if len(tokens) > self._profile.window:
            tokens = [*tokens[: self._profile.window - 1], tokens[-1]]  # The last one closes the input.
        ids = np.array([tokens])
        zeros = np.zeros_like(ids)  # For any other input, such as `token_type_ids`.
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(len(tokens))[None]}
        feed: dict[str, Array] = {name: known.get(name, zeros).astype(kind) for name, kind in inputs.items()}
        states: Array = session.run([output], feed)[0][0]
        return np.nan_to_num(self._pool(states))

    def _pool(self, states: Array) -> Array:
        """Makes one vector of those of all tokens, unless the model has done that itself."""
        if states.ndim != 2:
            return states
        if self._profile.pooling == "mean":
            return np.asarray(states.mean(axis=0))
        return np.asarray(states[0] if self._profile.pooling == "cls" else states[-1])

    @cached_property
    def _session(self) -> tuple[Any, dict[str, type], str]:
        """The loaded model, the type of each of its inputs, and the name of the output to use."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # A plan for each length of text would never be used again.
        options.log_severity_level = 4  # Fatal errors only.
        session = onnxruntime.InferenceSession(self._profile.weights, options, providers=["CPUExecutionProvider"])
        inputs: dict[str, type] = {one.name: np.int32 if "32" in one.type else np.int64 for one in session.get_inputs()}
        outputs = [one.name for one in session.get_outputs()]
        return session, inputs, "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]


def _unusable(path: str, error: Exception) -> ConfigError:
    return ConfigError(f"Cannot use {path} as a sentence encoder: {str(error)[:200].strip()} Check `embeddings.model`.")
