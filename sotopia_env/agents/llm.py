"""An agent that is a language model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sotopia_env.agents.pattern import reply_pattern
from sotopia_env.agents.prompt import PROMPTS, Style, chat
from sotopia_env.agents.reply import read_reply
from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core.action import INVALID
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.observation import Observation
from sotopia_env.inputs.spec import read_settings
from sotopia_env.models.model import Model, build_model
from sotopia_env.models.session import Session
from sotopia_env.models.types import ContextOverflow, Reply, Settings

TEMPERATURE = 1.0
LOCAL_MAX_TOKENS = 96
TRAINING_RECORD = "training.json"
_OWN_SETTINGS = ("prompt", "constrain")


@dataclass(frozen=True)
class Speaker:
    model: Model
    prompt: Style = "full"
    constrain: bool = True
    """Whether a local model's reply must open with a legal tag in a game."""

    def start(self, session: Session) -> Policy:
        return partial(self.act, session)

    def identity(self) -> dict[str, Any]:
        local = {"max_tokens": LOCAL_MAX_TOKENS, "constrain": self.constrain} if self.model.local else {}
        return {"temperature": TEMPERATURE, **local, **self.model.identity(), "prompt": PROMPTS[self.prompt]}

    async def act(self, session: Session, observation: Observation) -> dict[str, Any]:
        reply, dropped = await self._ask(session, observation)
        if reply.text is None:
            action = {"type": INVALID, "text": "", "error": "the reply has no content"}
        else:
            action = read_reply(reply.text, observation)
        notes = {
            "finish": reply.finish != "stop" and reply.finish,
            "dropped_turns": dropped,
            "reasoning": reply.reasoning,
            "prompt_ids": reply.prompt_ids and list(reply.prompt_ids),
            "token_ids": reply.token_ids and list(reply.token_ids),
            "logprobs": reply.logprobs and list(reply.logprobs),
        }
        return action | {"info": {name: note for name, note in notes.items() if note}}

    async def _ask(self, session: Session, observation: Observation) -> tuple[Reply, int]:
        """The reply, and how many of the oldest turns were left out to fit the context."""
        local, turns, drop = self.model.local, len(observation["history"]), 0
        while True:
            try:
                reply = await session.ask(
                    self.model,
                    chat(observation, self.prompt, drop=drop),
                    observation["seed"],
                    temperature=TEMPERATURE,
                    max_tokens=LOCAL_MAX_TOKENS if local else None,
                    pattern=reply_pattern(observation) if local and self.constrain else None,
                )
                return reply, drop
            except ContextOverflow:
                if drop == turns:
                    raise
                drop += max(1, (turns - drop) // 4)


def load(name: str, settings: Mapping[str, str]) -> Agent:
    known = (*_OWN_SETTINGS, "label", *Settings.__dataclass_fields__)
    for key in settings.keys() - {*known, "key", "api_key", "apikey", "token"}:
        raise InputError(f"{build_model(name, {}).name}: {unknown('setting', key, known)}")
    model = build_model(name, {key: value for key, value in settings.items() if key not in _OWN_SETTINGS})
    own = {key: value for key, value in settings.items() if key in _OWN_SETTINGS}
    if model.local and (style := trained_style(Path(model.name.removeprefix("hf:")).expanduser())):
        own.setdefault("prompt", style)
    speaker = Speaker(model, **read_settings(Speaker, own, name))
    return Agent(speaker.start, speaker.identity, (model,))


def trained_style(folder: Path) -> str | None:
    """The prompt style that a trainer recorded in this checkpoint, if one did."""
    try:
        style: str | None = json.loads((folder / TRAINING_RECORD).read_text(encoding="utf-8"))["prompt"]
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return style
