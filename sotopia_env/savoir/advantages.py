"""From episodes to an advantage for each turn: its Shapley credit, its gain in prefix value, or the outcome."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError, unknown

Advantage = Literal["shapley", "prefix", "outcome"]
Advantages = dict[str, dict[int, float]]
"""By agent, and then by the position of each of its turns. An agent with no score or credit is absent."""

_METHODS = {"shapley": ("shapley", "kernel", "value"), "prefix": ("expected_utility",)}


def turn_advantages(episodes: Sequence[Episode], advantage: Advantage) -> list[Advantages]:
    if advantage not in get_args(Advantage):
        raise InputError(unknown("advantage", advantage, get_args(Advantage)))
    if advantage == "outcome":
        return _from_outcomes(episodes)
    return [_from_credit(episode, advantage) for episode in episodes]


def _from_credit(episode: Episode, advantage: Advantage) -> Advantages:
    found: Advantages = {}
    for agent, credit in (episode.credit or {}).items():
        if credit is None:
            continue
        # Older credit does not name its method. That of a baseline without rollouts has no v(none).
        method = credit.get("method", "a baseline" if credit["empty"] is None else _METHODS[advantage][0])
        if method not in _METHODS[advantage]:
            raise InputError(
                f"episode {episode.id} has credit by {method}, which is no {advantage} advantage. "
                f"Credit it with method={_METHODS[advantage][0]!r}."
            )
        found[agent] = _each_turn(episode, agent, 0.0) | dict(zip(credit["turns"], credit["values"], strict=True))
    return found


def _from_outcomes(episodes: Sequence[Episode]) -> list[Advantages]:
    """The reward minus the seat's mean in the other episodes: those of the same scenario, if there are any."""
    scored = [{agent: reward for agent, reward in each.rewards.items() if reward is not None} for each in episodes]
    peers: defaultdict[tuple[str, ...], list[float]] = defaultdict(list)
    for episode, rewards in zip(episodes, scored, strict=True):
        for agent, reward in rewards.items():
            peers[agent, episode.scenario.id].append(reward)
            peers[agent,].append(reward)
    totals = {key: sum(rewards) for key, rewards in peers.items()}

    def gain(episode: Episode, agent: str, reward: float) -> float:
        key = (agent, episode.scenario.id) if len(peers[agent, episode.scenario.id]) > 1 else (agent,)
        return reward - (totals[key] - reward) / max(len(peers[key]) - 1, 1)

    return [
        {agent: _each_turn(episode, agent, gain(episode, agent, reward)) for agent, reward in rewards.items()}
        for episode, rewards in zip(episodes, scored, strict=True)
    ]


def _each_turn(episode: Episode, agent: str, value: float) -> dict[int, float]:
    return {position: value for position, turn in enumerate(episode.turns) if turn["agent"] == agent}
