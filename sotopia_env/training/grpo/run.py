"""`grpo`: from options to a trained folder."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Any

from sotopia_env.agents.case import LOCAL_MAX_TOKENS, TEMPERATURE
from sotopia_env.agents.catalog import AgentLike
from sotopia_env.agents.prompt import PROMPTS, Style
from sotopia_env.core.errors import InputError, require, unknown
from sotopia_env.judges.judge import JudgeLike, as_judge
from sotopia_env.runs.records import Folder
from sotopia_env.savoir.replay import Weights, choose_weights, read_weights
from sotopia_env.training import output
from sotopia_env.training.grpo.journal import Journal
from sotopia_env.training.grpo.partners import SELF, Partners, as_matchmaker, load_seat
from sotopia_env.training.grpo.rewards import Learned, Outcome, Reward, RewardLike, load_reward
from sotopia_env.training.grpo.samples import Sampling
from sotopia_env.training.grpo.sources import Openings, Source, Turns
from sotopia_env.training.tuning import Base, Tuning, adapt, load_policy, precision_of, trainer_arguments
from sotopia_env.training.turns import Names, Runs

BETA = 0.04
EPISODE_STEPS = 100
"""A game's scenarios have no end, so there is no epoch to count in."""


def train_grpo(
    model: Folder,
    out: Folder,
    *,
    runs: Runs | None = None,
    scenario: Any = None,
    reward: RewardLike = None,
    partner: Partners | None = None,
    follower: AgentLike = SELF,
    rollouts: int = 1,
    judge: JudgeLike = None,
    weights: str | Weights | None = None,
    group: int = 8,
    beta: float = BETA,
    temperature: float = TEMPERATURE,
    max_tokens: int = LOCAL_MAX_TOKENS,
    constrain: bool = True,
    prompt: Style | None = None,
    only: Names = None,
    label: Names = None,
    split: str | None = None,
    max_turns: int = 20,
    allow_test: bool = False,
    **tuning: Any,
) -> dict[str, Any]:
    """Train `model` on single turns of `runs`, or on whole episodes of `scenario`. Returns a summary.

    `reward` is a reward model's folder or a function of a `Sample`. With none, the episodes' own rewards count: a
    single turn is then rolled out `rollouts` times against `partner`, with `follower` in the policy's seat.
    """
    _check_numbers(group, rollouts, max_tokens, beta, temperature)
    base, options = Base.of(model), Tuning.of({"batch_size": 2 * group} | tuning)
    sampling = Sampling(prompt or base.prompt or "full", temperature, max_tokens, constrain, options.max_length)
    if sampling.prompt not in PROMPTS:
        raise InputError(unknown("prompt style", sampling.prompt, PROMPTS))
    if (runs is None) == (scenario is None):
        raise InputError("give either runs, to train on their single turns, or a scenario, to play whole episodes.")
    scorer = as_judge(judge)
    rewards = load_reward(reward, read_weights(weights), [each.name for each in scorer.dimensions] if scorer else [])
    plays_on = runs is None or reward is None or partner is not None
    if isinstance(rewards, Learned) and plays_on:
        raise InputError("a reward model scores single turns as they stand. Give it runs, and no scenario or partner.")
    if runs is None:
        _refuse("whole episodes", label=label, follower=follower != SELF, rollouts=rollouts > 1)
    else:
        _refuse("the turns of runs", split=split)
    if not plays_on:
        _refuse("turns that are not rolled out", judge=scorer, follower=follower != SELF, rollouts=rollouts > 1)
    source = Source(
        Openings(scenario, split, max_turns, only, allow_test)
        if runs is None
        else Turns(runs, only, label, allow_test),
        options.seed,
        as_matchmaker(SELF if partner is None else partner) if plays_on else None,
        scorer,
        load_seat(follower),
        rollouts,
    )
    _check_scores(source, rewards)
    steps, groups = _length(source, options, group, "epochs" in tuning)
    settings = {"group": group, "beta": beta, **dataclasses.asdict(sampling), "reward": rewards.identity()}
    with output.claim(out, "grpo", base, options, settings | _identity(source), sampling.prompt) as claimed:
        return claimed.summary or _train(claimed, base, sampling, source, rewards, group, beta, steps, groups)


def _train(
    claimed: output.Output,
    base: Base,
    sampling: Sampling,
    source: Source,
    reward: Reward,
    group: int,
    beta: float,
    steps: int,
    groups: int,
) -> dict[str, Any]:
    tuning = claimed.tuning
    arguments = trainer_arguments(tuning, claimed.folder) | {"max_steps": steps}
    require("llguidance", "local")
    import torch

    from sotopia_env.training.grpo.sampler import Sampler
    from sotopia_env.training.grpo.trainer import Trainer
    from sotopia_env.training.grpo.weights import rounded

    model, tokenizer = load_policy(base, tuning)
    dtype = getattr(torch, precision_of(tuning))
    sampler = Sampler(model, tokenizer, sampling, dtype)
    adapted, journal = adapt(model, tuning), Journal(claimed.folder, source.partners)
    trainer = Trainer(
        adapted, sampler, source, reward, journal, group=group, groups=groups, beta=beta, arguments=arguments
    )
    with rounded([each for each in model.parameters() if tuning.lora and not each.requires_grad], dtype):
        output.train(trainer, claimed)
    findings = _findings(trainer.state.log_history)
    return output.finish(trainer, claimed, tokenizer, **findings, left_out=source.starts.left_out)


def _check_numbers(group: int, rollouts: int, max_tokens: int, beta: float, temperature: float) -> None:
    for name, value, least in (("group", group, 2), ("rollouts", rollouts, 1), ("max_tokens", max_tokens, 1)):
        if type(value) is not int or value < least:
            raise InputError(f"{name} is {value!r}. Give a whole number from {least}.")
    if not 0 <= beta < math.inf:
        raise InputError(f"beta is {beta}. Give 0 or more.")
    if not 0 < temperature < math.inf:
        raise InputError(f"temperature is {temperature}. Give a number above 0, so that a group's samples differ.")


def _refuse(mode: str, **options: object) -> None:
    for name in filter(options.get, options):
        raise InputError(f"{name} has no effect on {mode}. Leave it out.")


def _check_scores(source: Source, reward: Reward) -> None:
    if isinstance(reward, Outcome):
        for scenario in source.starts.scenarios():
            if scenario.game is None and source.judge is None:
                raise InputError(f"scenario {scenario.id} is open, so only a judge can score it. Add --judge MODEL.")
            choose_weights(reward.weights, scenario.game is not None, reward.dimensions)


def _length(source: Source, tuning: Tuning, group: int, by_epochs: bool) -> tuple[int, int]:
    """The steps, and the groups in all of them."""
    samples = tuning.batch_size * tuning.accumulation * int(os.environ.get("WORLD_SIZE", 1))
    if samples % group:
        raise InputError(
            f"a step has {samples} samples: batch_size times accumulation times processes. "
            f"Make that a multiple of the group, {group}."
        )
    if isinstance(source.starts, Turns):
        steps = tuning.max_steps or math.ceil(tuning.epochs * len(source.starts) * group / samples)
    else:
        _refuse("whole episodes, which max_steps counts", epochs=by_epochs and tuning.epochs != 1)
        steps = tuning.max_steps or EPISODE_STEPS
    return steps, steps * samples // group


def _identity(source: Source) -> dict[str, Any]:
    partners = source.partners
    return source.starts.identity() | {
        "partners": getattr(partners, "identity", lambda: type(partners).__qualname__)(),
        "follower": source.follower and source.follower.identity(),
        "rollouts": source.rollouts,
        "judge": source.judge and source.judge.identity(),
    }


def _findings(history: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    rewards, equal, unrewarded, seconds = (
        [entry[name] for entry in history if name in entry]
        for name in ("reward", "equal_groups", "unrewarded", "step_time")
    )
    tenth = max(1, len(rewards) // 10)
    return {
        "reward": {"first": fmean(rewards[:tenth]), "last": fmean(rewards[-tenth:])} if rewards else None,
        "equal_groups": fmean(equal) if equal else None,
        "unrewarded": fmean(unrewarded),
        "seconds_a_step": median(seconds),
    }
