"""Finds a model in a folder or on the Hugging Face hub, and reads how it is meant to be used."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pkb.config import Embeddings
from pkb.errors import ConfigError, Unavailable
from pkb.index.vectors.profile import LONGEST_PASSAGE, Profile, version_of

log = logging.getLogger(__name__)
_DEFAULT = Embeddings().model
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_TOKENIZER = "tokenizer.json"
_CONFIG_FILES = (
    "config.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_POOLING_KEYS = {"pooling_mode_cls_token": "cls", "pooling_mode_lasttoken": "last", "pooling_mode_mean_tokens": "mean"}
_INSTRUCTION = "Represent this sentence for searching relevant passages: "
# The pooling, query prefix and passage prefix of well-known families, whose ONNX copies seldom declare them.
_FAMILIES = {
    r"\be5-(small|base|large)": ("mean", "query: ", "passage: "),
    r"nomic-embed-text": ("mean", "search_query: ", "search_document: "),
    r"bge-\w+-en|mxbai-embed-large|arctic-embed(?!.*v2)": ("cls", _INSTRUCTION, ""),
    r"arctic-embed": ("cls", "query: ", ""),
    r"\bbge-|granite-embedding": ("cls", "", ""),
    r"": ("mean", "", ""),
}
_WITHOUT_NETWORK = "Without a network, set `embeddings.model` to a folder that holds it."


def describe_model(settings: Embeddings) -> Profile:
    """Returns all that can be known of a model without running it. It is downloaded if need be."""
    folder, weights = (None, None) if settings.url else _locate(settings.model)
    config, pooling_config, sentence_bert, transformers = (_read_json(folder, name) for name in _CONFIG_FILES)
    name = f"{config.get('_name_or_path', '')} {settings.model}".lower()
    pooling, query, passage = next(usage for family, usage in _FAMILIES.items() if re.search(family, name))
    declared_pooling = next((mode for key, mode in _POOLING_KEYS.items() if pooling_config.get(key)), None)
    # A setting goes before what the model declares, and that before the habit of its family.
    pooling = settings.pooling or declared_pooling or pooling
    prompts = transformers.get("prompts") or {}
    query = _first_given(settings.query_prefix, prompts.get("query") or None, query)
    passage = _first_given(settings.passage_prefix, prompts.get("passage") or prompts.get("document") or None, passage)
    if not (folder and weights):
        return Profile(_digest(settings.url, settings.model, passage), query, passage)
    limits = (LONGEST_PASSAGE, sentence_bert.get("max_seq_length"), config.get("max_position_embeddings"))
    window = min(limit for limit in limits if isinstance(limit, int) and limit > 0)
    tokenizer = folder / _TOKENIZER
    fingerprint = _digest(_sha256(weights), _sha256(tokenizer), pooling, passage, window)
    files = str(weights), str(tokenizer)
    return Profile(fingerprint, query, passage, window, pooling, *files, version_of(*files))


def _locate(model: str) -> tuple[Path, Path]:
    """Returns the model's folder and its ONNX file."""
    path = Path(model).expanduser().absolute()
    if path.is_file():
        folder = next((parent for parent in path.parents[:2] if (parent / _TOKENIZER).exists()), path.parent)
        return folder, path
    is_hub_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.is_dir()
    if model == _DEFAULT or is_hub_name:
        path = _from_hub(model)
    elif not path.is_dir():
        raise ConfigError(f"The folder {model} is missing. Set `embeddings.model` to a folder, or to OWNER/NAME.")
    return path, path / _weights_among(_files_in(path), model)


def _from_hub(model: str) -> Path:
    """Returns the model's folder in the hub's cache, after downloading what is missing or has a wrong checksum."""
    from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache

    revision, checksums = (_DEFAULT_REVISION, _DEFAULT_SHA256) if model == _DEFAULT else (None, {})

    def faulty(folder: Path) -> list[str]:
        return [
            name
            for name, pinned in checksums.items()
            if not (folder / name).exists() or _sha256(folder / name) != pinned
        ]

    names = list(checksums)
    cached = try_to_load_from_cache(model, _TOKENIZER, revision=revision)
    if isinstance(cached, str):
        folder = Path(cached).parent
        names = faulty(folder)
        if not names and any(name.endswith(".onnx") for name in _files_in(folder)):
            return folder
    log.warning("Downloading %s%s, once, for search by meaning.", model, " (23 MB)" if model == _DEFAULT else "")
    try:
        if not names:
            offered = [file.rfilename for file in HfApi(token=False).model_info(model, timeout=20).siblings or ()]
            weights = _weights_among(offered, model)
            # The tokenizer comes last, so a folder that has it is complete.
            names = [*(name for name in offered if name in _CONFIG_FILES or name.startswith(weights)), _TOKENIZER]
        replaces_faulty = bool(cached and checksums)
        for name in names:
            path = hf_hub_download(model, name, revision=revision, token=False, force_download=replaces_faulty)
    except ConfigError:
        raise
    except Exception as error:  # Those of the hub, of its HTTP client and of the disk have no common base.
        raise Unavailable(f"Cannot download {model}: {_cause(error)}. {_WITHOUT_NETWORK}") from error
    folder = Path(path).parents[name.count("/")]
    if wrong := faulty(folder):
        raise Unavailable(f"{wrong[0]} of {model} has the wrong checksum, so it is not used. Check HF_ENDPOINT.")
    return folder


def _cause(error: Exception) -> str:
    from huggingface_hub import constants

    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return f"the hub has no such public model ({status}), so check `embeddings.model`"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}, so check HF_HOME"
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set"
    return f"the hub cannot be reached ({type(error).__name__})"


def _files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("onnx/*"))]


def _weights_among(files: Iterable[str], model: str) -> str:
    """Chooses the ONNX file: the quantized one if there is one, since it is several times smaller and faster."""
    files = sorted(files)
    for ending in ("model_quantized.onnx", "model.onnx", ".onnx"):
        if _TOKENIZER in files and (found := [name for name in files if name.endswith(ending)]):
            return found[0]
    raise ConfigError(f"{model} lacks {_TOKENIZER} or an .onnx file. Set `embeddings.model` to an ONNX copy of it.")


def _read_json(folder: Path | None, name: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / name).read_bytes())) if folder else {}
    return {}


def _first_given(*choices: str | None) -> str:
    return next(choice for choice in choices if choice is not None)


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check `embeddings.model`.") from error


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
