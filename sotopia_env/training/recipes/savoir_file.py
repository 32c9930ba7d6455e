"""A file for the SAVOIR recipe, read and checked before any stage is paid for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sotopia_env.agents.catalog import load_agent
from sotopia_env.core.config import Option, options_of, resolve
from sotopia_env.core.errors import InputError, check_format, unknown
from sotopia_env.inputs.documents import Node, read_document
from sotopia_env.inputs.locate import content
from sotopia_env.inputs.paths import is_path
from sotopia_env.judges.judge import Judge
from sotopia_env.models.model import build_model
from sotopia_env.runs.episodes import RunConfig
from sotopia_env.runs.options import RunOptions
from sotopia_env.savoir.methods import BY_RULE, METHODS, NEED_RATINGS, VALUE, Method
from sotopia_env.savoir.replay import Weights, choose_weights, read_weights
from sotopia_env.savoir.task import CreditConfig
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.scenarios.sequences import Scenarios
from sotopia_env.training.config import TrainConfig, train_config
from sotopia_env.training.grpo.config import GrpoConfig, optimize_config, samples_a_step
from sotopia_env.training.grpo.partners import SELF
from sotopia_env.training.offline import SftConfig
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.reward import RewardConfig
from sotopia_env.training.splits import require_unplayed, training_scenarios

FORMAT = 1
Keywords = dict[str, Any]
"""Only those that the file gives. The others keep the defaults of the function that they go to."""


def _pick(config: type, *names: str) -> dict[str, Option]:
    return {name: options_of(config)[name] for name in names}


_TOP = ("format", "model", "only", "judge", "dimensions", "weights", "running")
_STAGES = ("play", "credit", "sft", "reward", "grpo", "evaluate")
_TRAINING = options_of(TrainConfig)
_COMMON = _pick(RunConfig, "max_turns") | _pick(GrpoConfig, "prompt", "max_tokens", "constrain")
_PLAY = _pick(RunConfig, "episodes", "seed")
_CREDIT = _pick(CreditConfig, "rater", "replay", "budget", "target_error", "seed")
_SFT = _pick(SftConfig, "top", "min_reward", "validation", *_TRAINING)
_REWARD = _pick(RewardConfig, "weighted", *_TRAINING)
_GRPO = _pick(GrpoConfig, "group", "beta", "temperature", *(name for name in _TRAINING if name != "seed"))
_ONLINE = _pick(GrpoConfig, "league", "eval_episodes", "eval_steps")
_ADVANTAGE = options_of(GrpoConfig)["advantage"]


@dataclass(frozen=True)
class EvaluationScenarios:
    """Scenarios on which every policy meets every partner."""

    name: str
    scenarios: Scenarios
    episodes: int
    """In each seat."""


@dataclass(frozen=True)
class Recipe:
    model: str
    preset: Keywords
    """The sampling of the model's preset or string, which its checkpoints keep."""
    prompt: str
    max_turns: int | None
    max_tokens: int
    constrain: bool
    only: list[str] | None
    judge: Judge | None
    weights: Weights
    running: Keywords
    play: Keywords
    credit: Keywords
    methods: list[str]
    """Of credit, or else the kinds of advantage. Each has its own GRPO."""
    sft: Keywords
    reward: Keywords
    """Empty if GRPO trains online."""
    grpo: Keywords
    seeds: list[int]
    exams: list[EvaluationScenarios]
    partners: list[str]
    sampling: Keywords
    """How the policies are sampled in evaluation."""

    @property
    def is_online(self) -> bool:
        """Whether GRPO plays whole episodes against itself, and so needs no stored credit and no reward model."""
        return not self.reward

    def seats(self, exam: EvaluationScenarios) -> list[str]:
        """Where a policy is evaluated: in the first seat, or if it trains online, in each seat that it trains in."""
        shared = min((each.agents for each in exam.scenarios.representatives), key=len)
        return [seat for seat in shared if seat in (self.only or shared)] if self.is_online else [shared[0]]


def read_recipe(source: str | os.PathLike[str], split: str | None = None) -> Recipe:
    """A shipped recipe by its name, or a file. `split` replaces every evaluation's. Paths are relative to the file."""
    path = _file(source)
    folder, root = Path(path).parent, read_document(path)
    if isinstance(root.value, dict) and (version := root.fields().get("format")):
        check_format(version.place, f"{version.number():g}", FORMAT)
    top = root.fields((*_TOP, *_COMMON, *_STAGES), required=("model", "play", "evaluate"))

    def section(name: str, *known: str, required: tuple[str, ...] = ()) -> dict[str, Node]:
        return top[name].fields(known, required=required) if name in top else {}

    play = section("play", "scenario", "split", "agents", *_PLAY, required=("scenario", "agents"))
    credit = section("credit", "methods", "agents", *_CREDIT)
    reward = section("reward", "model", *_REWARD, required=("model",))
    grpo = section("grpo", "seeds", "advantage", *_GRPO, *_ONLINE)
    evaluate = section("evaluate", "exams", "partners", "temperature", "dtype", required=("exams", "partners"))
    played, base, common = _scenarios(play, folder), _model(top["model"], folder), _keywords(top, _COMMON)
    exams = [_evaluation(node, folder, split) for node in evaluate["exams"].items()]
    if len({each.name for each in exams}) < len(exams):
        raise evaluate["exams"].error("two exams have one name. Give each a `name` of its own.")
    all_games, judge = all(each[0].game for each in (played, *(each.scenarios for each in exams))), None
    if "judge" in top:
        judges = _agents(top["judge"], folder)
        with top["judge"].placing_errors():
            judge = Judge(judges, _rooted(top["dimensions"].text(), folder) if "dimensions" in top else None)
    elif not all_games:
        raise root.error("open scenarios need a judge. Add a line such as 'judge: gpt-4o'.")
    given = top["weights"].text() if "weights" in top else None
    with top.get("weights", root).placing_errors():
        weights = choose_weights(read_weights(given), all_games, judge)
    methods = _advantages(root, top, grpo) or [each.choice("method", METHODS) for each in _items(credit, "methods")]
    seeds = [_value("seed", each, _TRAINING["seed"]) for each in _items(grpo, "seeds")]
    recipe = Recipe(
        model=_spec(base),
        preset=dict(base.sampling),
        prompt=common.get("prompt", "full"),
        max_turns=common.get("max_turns", _COMMON["max_turns"].default),
        max_tokens=common.get("max_tokens", _COMMON["max_tokens"].default),
        constrain=common.get("constrain", True),
        only=[each.text() for each in top["only"].items()] if "only" in top else None,
        judge=judge,
        weights=weights,
        running=_keywords(section("running", *options_of(RunOptions)), options_of(RunOptions)),
        play={"scenario": played, "agents": _agents(play["agents"], folder), **_keywords(play, _PLAY)},
        credit=_keywords(credit, _CREDIT)
        | ({"agents": _agents(credit["agents"], folder)} if "agents" in credit else {}),
        methods=list(dict.fromkeys(methods)) or ["shapley"],
        sft=_keywords(section("sft", *_SFT), _SFT),
        reward={"model": _spec(_model(reward["model"], folder)), **_keywords(reward, _REWARD)} if reward else {},
        grpo=_keywords(grpo, _GRPO | _ONLINE),
        seeds=list(dict.fromkeys(seeds)) or [0],
        exams=exams,
        partners=list(dict.fromkeys(_agents(evaluate["partners"], folder))),
        sampling={
            name: read(evaluate[name])
            for name, read in (("temperature", Node.number), ("dtype", Node.text))
            if name in evaluate
        },
    )
    _check(recipe, dict.fromkeys(_STAGES, root) | top)
    return recipe


def _advantages(root: Node, top: Mapping[str, Node], grpo: Mapping[str, Node]) -> list[str]:
    """Those of a recipe that trains online. Any other recipe has none, and has a reward model."""
    advantages = [_value("advantage", each, _ADVANTAGE) for each in _items(grpo, "advantage")]
    if advantages and (unused := top.keys() & {"credit", "reward"}):
        raise top[min(unused)].error(
            f"with an `advantage`, GRPO trains online and reads no `{min(unused)}`. Remove one."
        )
    if not advantages and "reward" not in top:
        raise root.error("GRPO has nothing to learn from. Give `grpo` an `advantage`, or add a `reward` section.")
    if not advantages and (unused := grpo.keys() & _ONLINE):
        raise grpo[min(unused)].error(f"{min(unused)} is for online training. Remove it, or give an `advantage`.")
    return advantages


def _check(recipe: Recipe, sections: Mapping[str, Node]) -> None:
    """Find what would stop a later stage, before the first is paid for."""
    with sections["play"].placing_errors():
        played, _ = training_scenarios(recipe.play["scenario"], None)
        if absent := set(recipe.only or ()) - set(played.agents):
            raise InputError(f"only: {unknown('agent', min(absent), played.agents)}")
    with sections["credit"].placing_errors():
        Method(**{name: value for name, value in recipe.credit.items() if name not in ("rater", "agents")})
        if "rater" not in recipe.credit and (rated := set(recipe.methods) & {*NEED_RATINGS}):
            raise InputError(f"{min(rated)} credit needs a model to rate utterances. Name one as `rater`.")
        if len(recipe.credit.get("agents", ())) > len(played.agents):
            raise InputError(f"there are more agents than the {len(played.agents)} seats. Remove the rest.")
    with sections["sft"].placing_errors():
        train_config(recipe.sft)
    with sections["reward"].placing_errors():
        train_config(recipe.reward)
        if recipe.reward.get("weighted") and (exact := set(recipe.methods) & {*BY_RULE, VALUE}):
            raise InputError(f"{min(exact)} credit has no standard errors to weight by. Remove it, or `weighted`.")
    with sections["grpo"].placing_errors():
        for method in recipe.methods:  # An advantage has its own default group.
            own = {"advantage": method} if recipe.is_online else {}
            samples_a_step(optimize_config(resolve(GrpoConfig, recipe.grpo | own)))
        if (limit := train_config(recipe.grpo)["max_length"]) <= recipe.max_tokens:
            raise InputError(f"max_length is {limit}, which a reply of max_tokens would fill. Raise it.")
    with sections["evaluate"].placing_errors():
        if not recipe.exams or not recipe.partners:
            raise InputError("give at least one of `exams`, and one of `partners`.")
        build_model(recipe.model.partition("?")[0], recipe.sampling)
        for each in recipe.exams:
            require_unplayed(each.scenarios, played, each.name)
            if not recipe.seats(each):
                raise InputError(f"a scenario of {each.name} lacks the seats in `only`. Evaluate on others.")


def _file(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """As with scenarios, a shipped name wins over a path: the recipe's output folder often has the same name."""
    if not isinstance(source, str):
        return source
    shipped = {path.stem: path for path in sorted(content("recipes").glob("*.yaml"))}
    if source.lower() not in shipped and not is_path(source):
        raise InputError(f"{unknown('recipe', source, shipped)} For your own, give the file's path.")
    return shipped.get(source.lower(), source)


def _keywords(fields: Mapping[str, Node], options: Mapping[str, Option]) -> Keywords:
    return {name: _value(name, node, options[name]) for name, node in fields.items() if name in options}


def _value(name: str, node: Node, option: Option) -> Any:
    """YAML's scalars are text, so the option decides the type. A list, as of layers, is joined with commas."""
    if option.choices:
        return node.choice(name, option.choices)
    text = ",".join(each.text() for each in node.items())
    with node.placing_errors():
        try:
            return option.checked(name, TypeAdapter(option.scalar or str).validate_python(text))
        except ValidationError:
            option.checked(name, text)  # A number's message gives its bounds.
            raise InputError(f"{name} is {text!r:.60}. Give true or false.") from None


def _items(fields: Mapping[str, Node], name: str) -> list[Node]:
    return fields[name].items() if name in fields else []


def _agents(node: Node, folder: Path) -> list[str]:
    specs = [_rooted(each.text(), folder) for each in node.items()]
    with node.placing_errors():
        for spec in specs:
            if spec != SELF:
                load_agent(spec)
    return specs


def _model(node: Node, folder: Path) -> Pretrained:
    spec = _rooted(node.text(), folder)
    with node.placing_errors():
        return Pretrained.of(spec)


def _spec(base: Pretrained) -> str:
    return f"hf:{base.source}" + (f"?revision={base.revision}" if base.revision else "")


def _scenarios(fields: Mapping[str, Node], folder: Path, split: str | None = None) -> Scenarios:
    source = _rooted(fields["scenario"].text(), folder)
    split = split or (fields["split"].text() if "split" in fields else None)
    with fields["scenario"].placing_errors():
        return load_scenarios(source, split)


def _evaluation(node: Node, folder: Path, split: str | None) -> EvaluationScenarios:
    fields = node.fields(("name", "scenario", "split", "episodes"), required=("scenario", "split"))
    scenarios = _scenarios(fields, folder, split)
    name = split or fields["split"].text()
    if "name" in fields:
        name = fields["name"].text() + (f"-{split}" if split else "")
    episodes = _keywords(fields, _PLAY).get("episodes", 200 if scenarios.endless else len(scenarios))
    return EvaluationScenarios(name, scenarios, episodes)


def _rooted(spec: str, folder: Path) -> str:
    """`spec` with its path made absolute, if it has one that exists beside the recipe."""
    prefix = next((each for each in ("py:", "hf:") if spec.startswith(each)), "")
    name = spec.removeprefix(prefix).partition("?")[0]
    path = name.rpartition(":")[0] if prefix == "py:" else name
    if path and os.path.lexists(folder / path):
        return prefix + str((folder / path).resolve()) + spec[len(prefix) + len(path) :]
    return spec
