"""An ONNX embedding model. Only this module needs the extra ``semantic``."""

import atexit
import hashlib
import re
import threading
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import orjson
from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache
from tokenizers import Tokenizer, Truncation

from mcp_resources.search.engine.segments import Array

# Where a model's weights may be, the quantised ones first, since they are quicker.
WEIGHTS = (
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx"),
    *("model_quantized.onnx", "model.onnx"),
)
TOKENS = 256
# How far from unrelated towards identical a passage must be, to be found by meaning alone.
RELATED = 0.25

_SETTINGS = ("tokenizer.json", "1_Pooling/config.json", "config_sentence_transformers.json")
_UNRELATED = (
    "The invoice is due at the end of the month.",
    "Otters sleep on their backs in shallow water.",
    "How do I reset a forgotten password?",
    "Simmer the lentils until they are soft.",
    "The treaty ended thirty years of war.",
    "Which planet has the most moons?",
)

_CALLS = 16
_in_runtime = threading.Semaphore(_CALLS)


@atexit.register
def _leave_the_runtime() -> None:
    """Wait for its calls to end. A daemon thread that returns from one later aborts the process."""
    for _ in range(_CALLS):
        _in_runtime.acquire()


class Encoder:
    """Turns texts into unit vectors. Making one reads, and if need be downloads, the model."""

    def __init__(self, name: str) -> None:
        folder = folder_of(name)
        tokenizer, pooling, prompting = (folder / file for file in _SETTINGS)
        weights = folder / _weights(name, lambda file: (folder / file).is_file())
        with weights.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        options = onnxruntime.SessionOptions()
        # More threads would take the cores that requests are served on.
        options.intra_op_num_threads = 1
        with _in_runtime:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._uses_first_token = _json(pooling).get("pooling_mode_cls_token")
        prompts = _json(prompting).get("prompts") or {}
        # The E5 models are trained with these prompts, but their files do not say so.
        if not any(prompts.values()) and re.search(r"\be5\b", Path(name).name):
            prompts = {"query": "query: ", "passage": "passage: "}
        self._query_prompt = prompts.get("query", "")
        self._passage_prompt = prompts.get("document") or prompts.get("passage", "")
        # Unrelated texts have a similarity of 0 to some models, and of 0.75 to others.
        samples = [self.of_passage(text) for text in _UNRELATED]
        unrelated = float(np.mean([first @ second for first, second in combinations(samples, 2)]))
        self.floor = unrelated + RELATED * (1 - unrelated)
        """The least similarity that counts as a match."""

    def of_query(self, text: str) -> Array:
        """The vector of a question."""
        return self._encode(self._query_prompt + text)

    def of_passage(self, text: str) -> Array:
        """The vector of a text that may answer one."""
        return self._encode(self._passage_prompt + text)

    def familiarity(self, text: str) -> float:
        """How well the model knows a text's language, up to 1.

        Its tokenizer was trained on the same texts, so it has about four bytes to a token in a
        language that it knows, and spells any other out in two or three.
        """
        tokens = self._tokenizer.encode(
            text, add_special_tokens=False, padding=None, truncation=None
        )
        return float(np.interp(len(text.encode()) / max(len(tokens), 1), (2.5, 3.8), (0.2, 1)))

    def _encode(self, text: str) -> Array:
        # One text at a time: a quantised model's result depends on the rest of its batch.
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(TOKENS))
        given = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        feed = {name: np.array([given[name]], np.int64) for name in self._inputs}
        with _in_runtime:
            vector: Array = self._session.run(None, feed)[0][0]
        if vector.ndim == 2:
            vector = vector[0] if self._uses_first_token else vector.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def folder_of(name: str) -> Path:
    """The folder that holds a model. One that was downloaded before needs no hub."""
    folder = Path(name).expanduser()
    if folder.is_dir() or folder.is_absolute() or name.startswith("."):
        return folder
    for file in WEIGHTS:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached.removesuffix(str(Path(file))))
    offered = list_repo_files(name)
    # The weights come last, so that a model whose weights are there is whole.
    for file in (*(each for each in _SETTINGS if each in offered), _weights(name, offered.count)):
        path = hf_hub_download(name, file)
    return Path(path.removesuffix(str(Path(file))))


def _weights(name: str, has: Callable[[str], object]) -> str:
    if found := next(filter(has, WEIGHTS), None):
        return found
    raise FileNotFoundError(f"{name} has no ONNX model, such as onnx/model.onnx.")


def _json(path: Path) -> Any:
    return orjson.loads(path.read_bytes()) if path.is_file() else {}
