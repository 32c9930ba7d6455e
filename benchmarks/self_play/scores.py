"""Payoffs against the expert, in the episodes that `benchmarks.games` plays: the same for every policy."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

from benchmarks.games import Policy
from sotopia_env.agents.scripted import player
from sotopia_env.agents.solver import LOCAL_MAX_TOKENS
from sotopia_env.core import rules
from sotopia_env.core.action import ActionLike, as_action
from sotopia_env.core.observation import Observation, observe
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.training.grpo.samples import Sampling
from sotopia_env.training.tiny.run import STYLE

Batch = Callable[[Sequence[Observation]], Sequence[ActionLike]]


class Score(TypedDict):
    """For each episode. The policy has the first seat in the even ones."""

    payoffs: list[float]
    deals: list[bool]


def pooled(scores: Sequence[Score]) -> Score:
    """Of several models. Each played an even number of episodes, so the seats still alternate."""
    return Score(
        payoffs=[payoff for each in scores for payoff in each["payoffs"]],
        deals=[deal for each in scores for deal in each["deals"]],
    )


def score(game: str, max_turns: int, split: str, episodes: int, policy: Path | Policy, temperature: float = 1) -> Score:
    """A model samples as it does in training, with no mask of legal moves."""

    def play(batch: Batch) -> Score:
        scenarios, expert = load_scenarios(game, split), player("expert")
        states = [rules.start(scenarios.pick(seed), seed, max_turns) for seed in range(episodes)]
        while going := {at: observe(state, state.seat) for at, state in enumerate(states) if not state.stop_reason}:
            own = {at: seen for at, seen in going.items() if states[at].seat == at % 2}
            replies = dict(zip(own, batch([*own.values()]) if own else [], strict=True))
            for at, seen in going.items():
                states[at] = rules.step(states[at], as_action(replies[at] if at in own else expert(seen)))
        payoffs = [float(rules.payoffs(state).payoffs[at % 2]) for at, state in enumerate(states)]
        return Score(payoffs=payoffs, deals=[state.stop_reason == "deal" for state in states])

    if not isinstance(policy, Path):
        return play(lambda observations: [*map(policy, observations)])

    import torch

    from sotopia_env.models.local.loading import no_progress_bar, read_model
    from sotopia_env.training.grpo.sampler import Sampler

    with no_progress_bar():
        model, tokenizer, _ = read_model(str(policy), None, torch.float32)
    sampler = Sampler(model, tokenizer, Sampling(STYLE, temperature, LOCAL_MAX_TOKENS, False, 2048), torch.float32)
    with sampler.frozen():
        return play(lambda observations: [each.action for each in sampler([(o, o["seed"]) for o in observations])])
