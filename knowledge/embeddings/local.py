"""An embedding model from the Hugging Face hub or a local directory, run on onnxruntime."""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import numkong
import numpy as np
import onnxruntime
from django.conf import settings
from django.utils.translation import gettext as _
from filelock import FileLock

from common.errors import Unavailable
from knowledge.embeddings.tokens import SENTENCEPIECE, TOKENIZER, load_tokenizer

CHECKPOINT = "model.safetensors"
WEIGHT_FILES = (CHECKPOINT, "onnx/model.onnx", "model.onnx")
POOLING_CONFIG = "1_Pooling/config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
MAX_TOKENS = 512
CACHE_FORMAT = 3  # Increment this when the output of `_build_model_directory` changes.
MAX_THREADS = 8
# Stored vectors and the relevance threshold are valid for one set of weights, so a new commit on the hub must not
# change the weights.
PINNED_REVISIONS = {settings.DEFAULT_EMBEDDING_MODEL: settings.DEFAULT_EMBEDDING_REVISION}
VNNI_CAPABILITIES = ("icelake", "alder")  # numkong's names for the x86 instruction sets with VNNI.


class LocalModel:
    def __init__(self, name: str) -> None:
        self.directory = install_model(name)
        model_config = _read_json(self.directory / "model.json")
        self.uses_cls_pooling = model_config["first_token"]
        self.tokenize = load_tokenizer(self.directory, model_config["max_tokens"])
        options = onnxruntime.SessionOptions()
        # Inference runs on the caller's thread, so there is no thread pool to spin while idle or to be lost in a fork.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        if not any(map(numkong.get_capabilities().get, VNNI_CAPABILITIES)):
            # int8 products can overflow without VNNI. This mode is safe, and takes up to twice as long.
            options.add_session_config_entry("session.x64quantprecision", "1")
        # The fused SkipLayerNormalization operator takes six times as long as separate Add and LayerNormalization.
        self.session = onnxruntime.InferenceSession(
            self.directory / "model.onnx",
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self.input_names = [model_input.name for model_input in self.session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        if len(texts) < MAX_THREADS:
            return np.array([self._embed_one(text) for text in texts])
        with ThreadPoolExecutor(min(cpu_count() or 1, MAX_THREADS)) as pool:
            return np.array(list(pool.map(self._embed_one, texts)))

    def _embed_one(self, text: str) -> np.ndarray:
        token_ids = np.array([self.tokenize(text)], np.int64)
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        token_vectors = self.session.run(None, {name: inputs[name] for name in self.input_names})[0][0]
        vector: np.ndarray = token_vectors[0].copy() if self.uses_cls_pooling else token_vectors.mean(axis=0)
        return vector


def install_model(name: str) -> Path:
    """Return the cache directory of the model `name`, building it if it is missing.

    One process builds it under a file lock. Later calls make no network requests.
    """
    source = Path(name)
    is_local_directory = source.is_absolute()
    modification_times = (
        [(file.name, file.stat().st_mtime_ns) for file in sorted(source.glob("*"))] if is_local_directory else []
    )
    digest = hashlib.sha256(repr((CACHE_FORMAT, name, modification_times)).encode()).hexdigest()[:12]
    target = Path(settings.DESK_CACHE) / "models" / f"{source.name}-{digest}"
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as temporary_directory:
            if not target.exists():
                build_directory = Path(temporary_directory, "built")
                _build_model_directory(
                    source if is_local_directory else _download_model(name, Path(temporary_directory, "download")),
                    build_directory,
                )
                build_directory.rename(target)
    except Exception as error:  # The hub client, the file system and the converter share no base class.
        message = _(
            "The embedding model %(name)s could not be set up: %(cause)s. Set HF_ENDPOINT to a mirror of the hub,"
            " EMBEDDING_MODEL to a directory that contains the model, or EMBEDDING_BASE_URL to an "
            "OpenAI-compatible server."
        )
        raise Unavailable("EMBEDDING_UNAVAILABLE", message % {"name": name, "cause": error}) from error
    return target


def _download_model(name: str, directory: Path) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    print(_("Fetching the embedding model %(name)s…") % {"name": name}, file=sys.stderr)
    # For an unpinned model, the branch is resolved once, so that all files come from the same commit.
    model = model_info(name, revision=PINNED_REVISIONS.get(name), timeout=30)
    available_files = {file.rfilename for file in model.siblings or ()}
    weight_files = [file for file in WEIGHT_FILES if file in available_files]
    for file in ("config.json", TOKENIZER, SENTENCEPIECE, POOLING_CONFIG, SENTENCE_CONFIG):
        if file in available_files:
            hf_hub_download(name, file, revision=model.sha, local_dir=directory)
    if CHECKPOINT in weight_files and not _is_convertible(directory):
        weight_files.remove(CHECKPOINT)
    for file in weight_files[:1]:
        hf_hub_download(name, file, revision=model.sha, local_dir=directory)
    return directory


def _is_convertible(directory: Path) -> bool:
    config = _read_json(directory / "config.json")
    return config.get("model_type") in ("bert", "roberta", "xlm-roberta") and config.get("hidden_act") == "gelu"


def _build_model_directory(source: Path, target: Path) -> None:
    from knowledge.embeddings.convert import convert_checkpoint

    target.mkdir()
    uses_cls_pooling = _read_json(source / POOLING_CONFIG).get("pooling_mode_cls_token", False)
    max_tokens = min(_read_json(source / SENTENCE_CONFIG).get("max_seq_length", MAX_TOKENS), MAX_TOKENS)
    onnx_files = [source / file for file in WEIGHT_FILES if file != CHECKPOINT and (source / file).exists()]
    if (source / CHECKPOINT).exists() and _is_convertible(source):
        convert_checkpoint(source, target / "model.onnx", first_token_only=uses_cls_pooling)
    elif onnx_files:
        shutil.copyfile(onnx_files[0], target / "model.onnx")
    else:
        raise FileNotFoundError(_("it has neither a model.onnx nor BERT or XLM-RoBERTa weights in model.safetensors"))
    is_xlm = _read_json(source / "config.json").get("model_type") == "xlm-roberta"
    tokenizer_file = SENTENCEPIECE if is_xlm and (source / SENTENCEPIECE).exists() else TOKENIZER
    shutil.copyfile(source / tokenizer_file, target / tokenizer_file)
    (target / "model.json").write_text(json.dumps({"first_token": uses_cls_pooling, "max_tokens": max_tokens}))
    for file in target.iterdir():
        file.chmod(0o644)  # The desk homes of several users may share one cache.


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
