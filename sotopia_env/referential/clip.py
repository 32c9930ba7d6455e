"""CLIP as a listener: the cosine between the caption and each picture."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from sotopia_env.core.errors import ModelError, require
from sotopia_env.models.local import worker
from sotopia_env.models.model import Model

if TYPE_CHECKING:
    from sotopia_env.models.local.loading import Checkpoint

_KEPT_IMAGES = 256


@dataclass(frozen=True)
class _Towers:
    version: str
    model: Any
    tokenizer: Any
    embed_image: Callable[[str], Any]


class Clip(Model):
    """Named as an `hf:` model is, so that it has the same settings, identity and place on a cluster."""

    def prepare(self) -> None:
        worker.call(lambda: self._towers).result()

    def version(self) -> str:
        return worker.call(lambda: self._towers).result().version

    async def similarities(self, caption: str, images: Sequence[str]) -> tuple[list[float], bool]:
        """The cosines, and whether the caption was longer than CLIP reads."""
        return await asyncio.wrap_future(worker.call(lambda: _compare(self._towers, caption, images)))

    @cached_property
    def _towers(self) -> _Towers:
        for module in ("torch", "transformers", "PIL"):
            require(module, "vision")
        from sotopia_env.models.local.loading import load_once

        return load_once(self.name.removeprefix("hf:"), self.settings, _load, "a CLIP model")


def _load(name: str, source: "Checkpoint") -> _Towers:
    import transformers

    from sotopia_env.models.local.images import decode
    from sotopia_env.models.local.loading import read_encoder

    library: Any = transformers
    options = {"revision": source.revision, "trust_remote_code": False}
    if (kind := library.AutoConfig.from_pretrained(source.path, **options).model_type) != "clip":
        raise ValueError(f"it is a {kind} model")
    model, version = read_encoder(name, source)
    processor = library.AutoProcessor.from_pretrained(source.path, backend="pil", **options)
    if len(processor.tokenizer) <= len(processor.tokenizer.all_special_ids) + 1:
        raise ValueError("its tokenizer files are missing")

    # One image at a time, so that its vector does not depend on the rest of a batch.
    @lru_cache(_KEPT_IMAGES)
    def embed_image(url: str) -> Any:
        pixels = processor.image_processor(images=[decode(url)], return_tensors="pt")["pixel_values"]
        return model.get_image_features(pixel_values=pixels.to(model.device, model.dtype)).pooler_output

    return _Towers(version, model, processor.tokenizer, embed_image)


def _compare(towers: _Towers, caption: str, images: Sequence[str]) -> tuple[list[float], bool]:
    import torch

    text, length = caption.encode(errors="replace").decode(), towers.model.config.text_config.max_position_embeddings
    # CLIP reads a text's vector at the first end token, so a caption that spells one out is read as plain text.
    options = {"split_special_tokens": True, "verbose": False}
    cut = len(towers.tokenizer(text, **options)["input_ids"]) > length
    inputs = towers.tokenizer(text, truncation=True, max_length=length, return_tensors="pt", **options)
    said = towers.model.get_text_features(**inputs.to(towers.model.device)).pooler_output
    cosines = torch.cosine_similarity(said.float(), torch.cat([*map(towers.embed_image, images)]).float())
    if not cosines.isfinite().all():
        raise ModelError("CLIP's similarities are not finite. Try dtype=float32, or check the checkpoint.")
    return cosines.tolist(), cut
