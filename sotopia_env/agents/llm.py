"""An agent that is a language model."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sotopia_env.agents.prompt import PROMPTS, Style
from sotopia_env.agents.solver import LOCAL_MAX_TOKENS, TEMPERATURE, Decision, DecisionRequest, Solver, take_turn
from sotopia_env.agents.template import FORMAT_INSTRUCTIONS, is_template, read_agent_template
from sotopia_env.agents.thinking import THINKING, Think, spoken, wording
from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core.errors import InputError, check_format, unknown
from sotopia_env.core.seeds import draw
from sotopia_env.inputs.paths import is_path
from sotopia_env.inputs.spec import read_settings
from sotopia_env.models.model import KEY_NAMES, Model, build_model
from sotopia_env.models.session import Session, together
from sotopia_env.models.types import Reply, Settings

TRAINING_RECORD, TRAINING_FORMAT = "training.json", 1
SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", "stop", "reasoning_effort", "extra_body")
"""The settings that a checkpoint keeps from the preset that it was trained from."""
VOTING_TEMPERATURE = 0.7
"""Replaces a temperature of 0, at which every vote would be the same."""


@dataclass(frozen=True)
class Speaker:
    model: Model
    prompt: Style = "full"
    """A template's text may stand in for a style. `chat` tells them apart."""
    constrain: bool = True
    """Whether a local model's reply must be well formed: a legal tag in a game, or one of a question's options."""
    think: Think = "none"
    thought: int | None = None
    """The most characters that a local model may think."""
    votes: int = 1
    """With more than one, the decision that most replies share wins."""

    def __post_init__(self) -> None:
        for name, value in (("votes", self.votes), ("thought", self.thought)):
            if value is not None and value < 1:
                raise InputError(f"{self.model.name}: {name} is {value}. Give 1 or more.")
        if self.thought and (self.think == "none" or not self.model.local):
            raise InputError(f"{self.model.name}: thought limits an hf: model that has a think setting. Remove it.")
        if self.votes > 1 and self.model.settings.temperature == 0:
            raise InputError(f"{self.model.name}: at temperature 0 all votes are the same. Raise it, or remove votes.")

    def identity(self) -> dict[str, Any]:
        identity = ({"constrain": self.constrain} if self.model.local else {}) | self.model.identity()
        if self.think != "none":
            style = THINKING[self.think]
            identity |= {"think": style.instruction, "thought": self.thought or style.length}
        return identity | ({"votes": self.votes} if self.votes > 1 else {})

    async def decide(self, session: Session, request: DecisionRequest) -> Decision:
        messages, pattern, max_tokens = wording(request, self.think, self.thought)
        local = self.model.local
        pattern = pattern if local and self.constrain else None
        lead = request.lead if pattern and self.think == "steps" else ""

        async def ask(seed: int, temperature: float) -> Reply:
            reply = await session.ask(
                self.model,
                messages,
                seed,
                temperature=temperature,
                max_tokens=max_tokens if local else None,
                pattern=pattern,
            )
            if not reply.text or (said := spoken(reply.text, self.think).removeprefix(lead)) == reply.text:
                return reply
            return replace(reply, text=said, reasoning=reply.reasoning or reply.text)

        if self.votes == 1:
            return Decision(await ask(request.seed, request.temperature))
        temperature = request.temperature or VOTING_TEMPERATURE
        replies = await together(ask(draw(request.seed, vote), temperature) for vote in range(self.votes))
        gists = [request.gist(reply.text or "") for reply in replies]
        # A tie goes to the earliest, which favours no option.
        leaders = Counter(gist for gist in gists if gist is not None).most_common(1)
        winner = gists.index(leaders[0][0]) if leaders else 0
        return Decision(replies[winner], {"votes": [reply.text for reply in replies]})


def as_agent(solver: Solver, *models: Model) -> Agent:
    """`models` are any that the solver calls besides its own."""
    return Agent(partial(_start, solver), partial(_identity, solver), (solver.model, *models), solver=solver)


def _start(solver: Solver, session: Session) -> Policy:
    return partial(take_turn, solver, session)


def _identity(solver: Solver) -> dict[str, Any]:
    local = {"max_tokens": LOCAL_MAX_TOKENS} if solver.model.local else {}
    prompt = solver.prompt
    texts = {"template": prompt, "format": FORMAT_INSTRUCTIONS} if is_template(prompt) else PROMPTS[prompt]
    return {"temperature": TEMPERATURE, **local, **solver.identity(), "prompt": texts}


def load(name: str, settings: Mapping[str, str]) -> Agent:
    return as_agent(load_speaker(name, settings))


def load_speaker(name: str, settings: Mapping[str, str]) -> Speaker:
    own = Speaker.__dataclass_fields__.keys() - {"model"}
    known = (*sorted(own), "label", *Settings.__dataclass_fields__)
    if stray := [key for key in settings if key not in (*known, *KEY_NAMES)]:
        raise InputError(f"{build_model(name, {}).name}: {unknown('setting', stray[0], known)}")
    of_model = {key: value for key, value in settings.items() if key not in own}
    model = build_model(name, of_model)
    trained_with = trained_settings(model.folder) if model.folder else {}
    if settings.get("think", trained_with.get("think")) != trained_with.get("think"):
        trained_with.pop("thought", None)  # it is the length of another kind of thought
    given = trained_with | {key: value for key, value in settings.items() if key in own}
    named = settings.get("prompt", "")
    is_file = named.lower() not in PROMPTS and is_path(named)
    template: dict[str, Any] = {"prompt": read_agent_template(given.pop("prompt"))} if is_file else {}
    chosen = read_settings(Speaker, given, name) | template
    if (folder := model.folder) and (sampling := trained_sampling(folder)):
        if chosen.get("think", "none") != "none":
            sampling.pop("max_tokens", None)  # it leaves no room for a thought
        try:
            model = build_model(name, sampling | of_model)
        except InputError as error:
            raise InputError(f'{folder / TRAINING_RECORD}, under "sampling": {error}') from None
    return Speaker(model, **chosen)


def trained_settings(folder: Path) -> dict[str, Any]:
    """The `prompt`, `think`, `thought` and `constrain` settings that this checkpoint was trained to play with."""
    record = _training_record(folder)
    trained = _mapping(record.get("settings"))
    trained_with = {"prompt": record.get("prompt"), "think": trained.get("think"), "thought": trained.get("thought")}
    # A mask would turn an illegal move, which such a model has learned to be void, into some other move.
    if trained.get("trainer") == "tiny" or (trained.get("advantage") and trained.get("constrain") is False):
        trained_with["constrain"] = "false"
    return {name: value for name, value in trained_with.items() if value}


def trained_sampling(folder: Path) -> dict[str, str]:
    """The sampling settings that a trainer recorded in this checkpoint, as an agent string would give them."""
    sampling = _mapping(_training_record(folder).get("sampling"))
    kept = {name: sampling[name] for name in SAMPLING if sampling.get(name) is not None}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in kept.items()}


def trained_on(folder: Path | None) -> set[str]:
    """The scenarios, clusters of questions and stories that this checkpoint records having been trained on."""
    names = _training_record(folder).get("trained_on") if folder else None
    return set(map(str, names)) if isinstance(names, list) else set()


def _training_record(folder: Path) -> dict[str, Any]:
    """Empty where there is none of ours: another tool may write a file of this name."""
    try:
        record = _mapping(json.loads((folder / TRAINING_RECORD).read_bytes()))
    except json.JSONDecodeError as error:
        if '"format"' in error.doc and '"prompt"' in error.doc:
            raise InputError(f"{folder / TRAINING_RECORD} is not valid JSON: {error}. Fix that place.") from None
        return {}
    except (OSError, UnicodeError):
        return {}
    if type(record.get("format")) is int:
        check_format(folder / TRAINING_RECORD, record["format"], TRAINING_FORMAT)
    return record if "prompt" in record else {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
