"""A league's snapshots of the policy: saving them, and playing them.

All are played by one copy of the model, which shares its frozen weights and takes a snapshot's tuned ones when it is
asked. So memory does not grow with the pool.
"""

import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft.utils.save_and_load import set_peft_model_state_dict
from safetensors.torch import load_file
from transformers import TrainerCallback

from sotopia_env.agents.llm import TRAINING_RECORD
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.models.local.loading import no_progress_bar
from sotopia_env.training.grpo.partners import League
from sotopia_env.training.grpo.play import batch_agent
from sotopia_env.training.grpo.sampler import Sampler
from sotopia_env.training.grpo.samples import Utterance
from sotopia_env.training.output import Output, is_main_process, write_json

FOLDER = "league"


class Snapshots(TrainerCallback):
    """Make it before the trainer, which wraps the model in ways that cannot be copied."""

    def __init__(self, league: League, model: Any, sampler: Sampler, dtype: torch.dtype, out: Output) -> None:
        assert league.every
        self._league, self._every, self._model, self._out = league, league.every, model, out
        self._copy = copy.deepcopy(model, {id(each): each for each in model.parameters() if not each.requires_grad})
        self._is_adapter = model is not sampler.model
        if self._is_adapter:  # PEFT would name the model beneath a base that is itself an adapter
            config = self._copy.active_peft_config
            config.base_model_name_or_path, config.revision = out.base.source, out.base.revision
        bare = self._copy.get_base_model() if self._is_adapter else self._copy
        self._sampler = Sampler(bare, sampler.tokenizer, sampler.sampling, dtype, out.base.settings)
        self._loaded: Path | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: object) -> None:
        self._copy.to(self._model.device)
        for step in range(0, state.global_step, self._every):
            if not (self._folder(step) / TRAINING_RECORD).is_file():
                raise InputError(f"the snapshot {self._folder(step)} is missing. Restore it, or use a new folder.")
            self._join(step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: object) -> None:
        if state.global_step % self._every == 0:
            if is_main_process():
                self._save(self._folder(state.global_step))
            args.distributed_state.wait_for_everyone()
            self._join(state.global_step)

    def _folder(self, step: int) -> Path:
        return self._out.folder / FOLDER / f"step-{step}"

    def _join(self, step: int) -> None:
        folder = self._folder(step)
        self._league.join(replace(batch_agent(partial(self._sample, folder)), label=folder.name))

    def _save(self, folder: Path) -> None:
        """As a folder that `hf:` plays."""
        self._take(self._model.state_dict())
        self._loaded = folder
        with no_progress_bar():
            self._copy.save_pretrained(folder, **({"save_embedding_layers": False} if self._is_adapter else {}))
        self._sampler.tokenizer.save_pretrained(folder)
        write_json(folder / TRAINING_RECORD, self._out.record)

    def _load(self, folder: Path) -> None:
        if folder == self._loaded:
            return
        if self._is_adapter:
            set_peft_model_state_dict(self._copy, load_file(folder / "adapter_model.safetensors"))
        else:
            with no_progress_bar():
                self._take(type(self._copy).from_pretrained(folder, dtype=torch.float32).state_dict())
        self._loaded = folder

    def _take(self, weights: dict[str, torch.Tensor]) -> None:
        for name, own in self._copy.named_parameters():
            if own.requires_grad:
                own.data.copy_(weights[name])

    def _sample(self, folder: Path, asks: list[tuple[Observation, int]]) -> list[Utterance]:
        self._load(folder)
        with self._sampler.frozen():
            return self._sampler(asks)
