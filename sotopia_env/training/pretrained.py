"""The model that training starts from: naming it, loading it, and choosing which of its weights are tuned."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sotopia_env.agents.llm import SAMPLING, trained_on, trained_sampling, trained_settings
from sotopia_env.agents.prompt import PROMPTS, Style
from sotopia_env.agents.thinking import Think
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import split_spec, with_settings
from sotopia_env.models.model import build_model
from sotopia_env.models.presets import expand, prefix_of, preset_file
from sotopia_env.models.types import Settings
from sotopia_env.training.backend import on_gpu, precision_of, require_training
from sotopia_env.training.config import TrainConfig, read_layers


@dataclass(frozen=True)
class Pretrained:
    source: str
    """A name on the Hugging Face Hub, or a folder's whole path."""
    revision: str | None = None
    prompt: Style | None = None
    """The style that its string asks for, or else the one that it was trained on."""
    think: Think = "none"
    thought: int | None = None
    """How it was trained to think, and in how many characters at most."""
    sampling: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The `SAMPLING` settings of its string or preset, over those that it kept from an earlier training."""

    @classmethod
    def of(cls, model: Folder) -> "Pretrained":
        """Reads `NAME`, `FOLDER`, `hf:NAME_OR_FOLDER?revision=R&prompt=short`, or a preset of an `hf:` model."""
        known = {"revision", "prompt", *SAMPLING}
        name, settings = split_spec(model) if isinstance(model, str) else (os.fspath(model), {})
        if isinstance(model, str) and preset_file(name) and not Path(name).is_dir():
            agent, preset = expand(name)
            if prefix_of(agent) != "hf":
                raise InputError(f"cannot train the preset {name!r}, whose agent is no hf: model. Give one that is.")
            name, settings = agent[3:], {key: preset[key] for key in preset.keys() & known} | settings
        name = name.removeprefix("hf:")
        if stray := settings.keys() - {*known, "label"}:
            raise InputError(f"{name}: a trainer takes only revision, prompt and sampling. Remove {min(stray)}.")
        folder = Path(name).expanduser()
        if not name or not (folder.is_dir() or re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name)):
            raise InputError(f"cannot train {name!r}. Give a model's name on the Hugging Face Hub, or its folder.")
        habits: dict[str, Any] = trained_settings(folder) | settings
        style = habits.get("prompt")
        if style and style not in PROMPTS:
            raise InputError(f"{name}: {unknown('prompt style', style, PROMPTS)}")
        source = str(folder.resolve()) if folder.is_dir() else name
        given = trained_sampling(folder) | {key: settings[key] for key in SAMPLING if key in settings}
        typed = dataclasses.asdict(build_model(f"hf:{name}", given).settings)
        sampling = {key: json.dumps(typed[key]) if key == "stop" else typed[key] for key in given}
        think, thought = habits.get("think", "none"), habits.get("thought")
        return cls(source, settings.get("revision"), style, think, thought, sampling)

    def agent(self, like: Folder, **settings: object) -> str:
        """Its agent string, sampled as the checkpoint `like` is, so that an evaluation compares their weights alone."""
        return with_settings(f"hf:{self.source}", revision=self.revision, **trained_sampling(Path(like)) | settings)

    @property
    def trained_on(self) -> set[str]:
        """The clusters of the scenarios and questions that it has been trained on, as far as it records them."""
        return trained_on(Path(self.source))

    @property
    def settings(self) -> Settings:
        """Its sampling, of which the chat template reads some."""
        return build_model(f"hf:{self.source}", {key: str(value) for key, value in self.sampling.items()}).settings

    @cached_property
    def sees(self) -> bool:
        """Whether it reads images. This loads no weights."""
        require_training()
        from sotopia_env.models.local.loading import reads_images

        with self.loading():
            return reads_images(self.source, self.revision)

    @property
    def width(self) -> int | None:
        """Its hidden size, if it is a folder that says so."""
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            return int(json.loads((Path(self.source) / "config.json").read_bytes())["hidden_size"])
        return None

    def loading(self) -> contextlib.AbstractContextManager[None]:
        """Turn a failure to load its files into an `InputError`."""
        from sotopia_env.models.local.loading import reading

        return reading(self.source, "a model", InputError)

    def identity(self) -> dict[str, Any]:
        """A folder is known by its content, so that it may be moved."""
        content = build_model(f"hf:{self.source}", {}).identity().get("content")
        return {"content": content} if content else {"name": self.source, "revision": self.revision}


def weights_dtype(config: TrainConfig) -> Any:
    """Under an adapter on a GPU, weights are read as they are stored, and `adapt` gives them their precision."""
    return "auto" if config["lora"] and on_gpu() else "float32"


def load_policy(base: Pretrained, config: TrainConfig) -> tuple[Any, Any]:
    """A causal language model, with any adapter of its own merged in, and its tokenizer."""
    require_training()
    from sotopia_env.models.local import loading, memory

    memory.free_idle()
    with base.loading():
        model, tokenizer, _ = loading.read_model(base.source, base.revision, weights_dtype(config))
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return model, tokenizer


def adapt(model: Any, config: TrainConfig, task: str = "CAUSAL_LM") -> Any:
    """The model to train: with a new adapter, or with its other layers frozen. A `TOKEN_CLS` head is always tuned."""
    import peft
    import torch
    from transformers import set_seed
    from transformers.pytorch_utils import Conv1D

    from sotopia_env.models.local.rounding import narrowed

    tunable = _tunable(model)
    model.requires_grad_(False)
    tunable.requires_grad_(True)
    if not config["lora"] and config["layers"] is None:
        return model
    prefixes = layer_names(model, config)
    if not config["lora"]:
        for name, weights in model.named_parameters():
            is_head = task == "TOKEN_CLS" and not name.startswith(f"{model.base_model_prefix}.")
            weights.requires_grad_(is_head or name.startswith(prefixes))
        return model
    linears = {
        name: module
        for name, module in model.named_modules()
        if name.startswith(prefixes) and isinstance(module, (torch.nn.Linear, Conv1D))
    }
    adapter = peft.LoraConfig(
        task_type=task,
        r=config["lora"],
        lora_alpha=2 * config["lora"],
        target_modules=list(linears),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in linears.values()),
    )
    set_seed(config["seed"])  # The adapter is drawn before a trainer seeds anything.
    adapted = peft.get_peft_model(model, adapter)
    dtype = getattr(torch, precision_of(config))
    converts = on_gpu() and model.dtype != dtype
    for weights in adapted.parameters():
        if weights.requires_grad:
            weights.data = weights.data.float()  # PEFT leaves a head in the frozen weights' precision.
        elif converts and weights.is_floating_point():
            # Frozen weights take half the memory on the GPU. The stored ones wait on the CPU for `merged`.
            vars(weights)["stored"], weights.data = weights.data, narrowed(weights.data, dtype)
    return adapted


def merged(adapted: Any) -> Any:
    """The adapter added to the stored weights, in float32. Half precision would round small updates away."""
    for weights in adapted.cpu().parameters():
        weights.data = vars(weights).pop("stored", weights.data)
    return adapted.float().merge_and_unload()


def _tunable(model: Any) -> Any:
    """All but a vision tower and its connector, whose outputs are kept from step to step."""
    import torch

    from sotopia_env.models.local.vision import vision_of

    return torch.nn.ModuleList([model.get_decoder(), model.get_output_embeddings()]) if vision_of(model) else model


def layer_names(model: Any, config: TrainConfig) -> tuple[str, ...]:
    """How the names of the chosen layers' modules start."""
    import torch

    tunable, count = _tunable(model), model.config.get_text_config().num_hidden_layers
    lists = {each for each in tunable.modules() if type(each) is torch.nn.ModuleList and len(each) == count}
    stacks = [name for name, each in model.named_modules() if each in lists]
    if not stacks:
        raise InputError(f"{type(model).__name__} has no plain stack of layers. Tune it whole: lora 0, and no layers.")
    chosen = range(count) if config["layers"] is None else read_layers(config["layers"])
    if chosen[-1] >= count:
        raise InputError(f"layers has {chosen[-1]}, and the model has {count} layers. Choose from 0 to {count - 1}.")
    return tuple(f"{stacks[0]}.{index}." for index in chosen)
