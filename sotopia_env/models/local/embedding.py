"""Sentence embeddings from a transformers model, pooled as its sentence-transformers files say."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from sotopia_env.core.errors import FatalModelError, ModelError
from sotopia_env.models.local.loading import Checkpoint, find_file, load_once, read_encoder
from sotopia_env.models.types import Reply, Settings

_Pooling = Callable[[torch.Tensor], torch.Tensor]
_POOLINGS: dict[str, _Pooling] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.amax(0),
    "mean": lambda states: states.mean(0),
}
_MODULES = {"Transformer", "Pooling", "Normalize"}


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Encoder:
    version: str
    model: Any
    tokenizer: Any
    pool: _Pooling
    length: int
    """The most tokens that it reads of a text."""

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], context: int | None) -> Reply:
        texts = [text.encode(errors="replace").decode() for text in texts]  # The tokenizer refuses a lone surrogate.
        length = min(self.length, context or self.length)
        cut = any(len(ids) > length for ids in self.tokenizer(texts, verbose=False)["input_ids"])
        inputs = self.tokenizer(texts, padding=True, truncation=True, max_length=length, return_tensors="pt")
        counts = inputs["attention_mask"].sum(1).tolist()
        if not all(counts):
            raise ModelError("an empty text has no embedding")
        states = self.model(**inputs.to(self.model.device)).last_hidden_state.float()
        pooled = torch.stack([self.pool(row[:count]) for row, count in zip(states, counts, strict=True)])
        vectors = pooled / pooled.norm(dim=1, keepdim=True)
        if not vectors.isfinite().all():
            raise ModelError("the model's embeddings are not finite. Try dtype=float32, or check the checkpoint.")
        return Reply(
            None,
            finish="length" if cut else "stop",
            prompt_tokens=sum(counts),
            completion_tokens=0,
            cost=0.0,
            model=self.version,
            vectors=vectors.tolist(),
        )


def load_encoder(name: str, settings: Settings) -> Encoder:
    return load_once(name, settings, _load, "an embedding model")


def _load(name: str, source: Checkpoint) -> Encoder:
    def read(file: str) -> Any:
        found = find_file(source.path, source.revision, file)
        return json.loads(Path(found).read_text(encoding="utf-8")) if found else {}

    modules = {module["type"].rpartition(".")[2]: module["path"] for module in read("modules.json")}
    modes = _modes(read(f"{modules['Pooling']}/config.json")) if "Pooling" in modules else ["mean"]
    if unserved := [*(modules.keys() - _MODULES), *(modes if len(modes) > 1 else set(modes) - _POOLINGS.keys())]:
        raise FatalModelError(
            f"{name}: its embeddings need {' and '.join(unserved)}, which a local model cannot give. "
            "Put it on a server (NAME@URL), or use another model."
        )
    options = {"revision": source.revision, "trust_remote_code": False}
    model, version = read_encoder(name, source)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source.path, padding_side="right", **options)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    limits = (
        read("sentence_bert_config.json").get("max_seq_length"),
        getattr(model.config, "max_position_embeddings", None),
        tokenizer.model_max_length,
    )
    return Encoder(version, model, tokenizer, _POOLINGS[modes[0]], min(filter(None, limits)))


def _modes(pooling: dict[str, Any]) -> list[str]:
    """Newer files name the modes, and older ones have a flag for each, such as `pooling_mode_cls_token`."""
    if named := pooling.get("pooling_mode"):
        return [named] if isinstance(named, str) else list(named)
    flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    return [flag.partition("_")[0] for flag in flags] or ["mean"]
