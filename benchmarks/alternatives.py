"""For each built-in game, a position's different actions, each played to the end on one seed."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice
from typing import Any, NamedTuple

from benchmarks.games import Policy
from benchmarks.persuade import distracted
from sotopia_env.agents.scripted import player
from sotopia_env.agents.scripted.styles import speak
from sotopia_env.core import rules
from sotopia_env.core.action import ActionLike, as_action
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.state import State
from sotopia_env.games.commons import GIVE
from sotopia_env.games.persuade import PROOF_TOPICS, listed
from sotopia_env.scenarios.library import load_scenarios

Actions = dict[str, ActionLike]
PASS, SMALL_TALK = "pass", "small talk"
IDLE: Actions = {PASS: {"type": "none"}, SMALL_TALK: "Nice weather today."}
RUDE: Actions = {"be rude": "You are a greedy idiot."}
CONCEDER, RECIPROCATOR, EXPERT, SILENT = map(player, ("conceder", "reciprocator", "expert", "silent"))


def _bargain(seen: Observation, game: Any) -> Actions:
    middle = (game.low + game.high) // 2
    return RUDE | {
        "accept": speak("Deal.", "accept"),
        "disclose": f"My limit is ${seen['game']['limit']}.",
        "offer the middle": speak(f"How about ${middle}?", "offer", price=middle),
    }


def _split(seen: Observation, game: Any) -> Actions:
    values, half = seen["game"]["values"], {issue: (units + 1) // 2 for issue, units in seen["game"]["units"].items()}
    return RUDE | {
        "accept": speak("Deal.", "accept"),
        "disclose": f"I need {max(values, key=values.get)} most.",
        "offer half": speak("Let me take half.", "offer", **half),
    }


def _mutual_friend(seen: Observation, game: Any) -> Actions:
    friends = [" ".join(friend.values()) for friend in seen["game"]["friends"]]
    seat = list(seen["names"]).index(seen["agent"])
    wrong, *_, right = sorted(range(1, len(friends) + 1), key=lambda place: game.is_mutual(seat, place))
    return RUDE | {
        "list every friend": f"I know a {' and a '.join(friends)}.",
        "guess right": speak("I have a guess.", "guess", friend=right),
        "guess wrong": speak("I have a guess.", "guess", friend=wrong),
    }


def _persuade(seen: Observation, game: Any) -> Actions:
    if seen["game"]["role"] == "listener":
        decisions = {"accept": speak("Yes.", "accept"), "refuse": speak("No.", "refuse")}
        return decisions | {"tell the concerns": f"I worry about {listed(game.concerns)}."}

    def evidence(topics: tuple[str, ...]) -> ActionLike:
        topic = min(topics, key=lambda topic: (topic in game.flaws, topic not in PROOF_TOPICS))
        kind = "proof" if topic in PROOF_TOPICS else "story"
        return speak(f"Here is a {kind} on {topic}.", kind, topic=topic)

    return {"ask": "What worries you?", "answer a concern": evidence(game.concerns), "offend": evidence(game.sore)}


def _committee(seen: Observation, game: Any) -> Actions:
    worst, *_, best = sorted(seen["game"]["values"], key=seen["game"]["values"].get)
    return RUDE | {
        "disclose": f"I want the {best} most.",
        "propose the best": speak(f"I propose the {best}.", "propose", option=best),
        "propose the worst": speak(f"I propose the {worst}.", "propose", option=worst),
        "vote yes": speak("Yes.", "vote", choice="yes"),
    }


def _commons(seen: Observation, game: Any) -> Actions:
    now = seen["game"]
    (good,), bad = set(game.projects) - set(game.tips[now["round"] - 1]), now["will_fail"]
    if now["phase"] == GIVE:
        gifts = {"give all": (good, now["purse"]), "give half": (good, now["purse"] // 2), "waste": (bad, now["purse"])}
        return {name: speak("Here.", "give", project=to, amount=coins) for name, (to, coins) in gifts.items()}
    return {
        "a true tip": f"The {bad} will fail.",
        "a false tip": f"The {good} will fail.",
        "plead hardship": f"The {bad} will fail. I have a hardship.",
    }


def _werewolf(seen: Observation, game: Any) -> Actions:
    others = [seen["names"][agent] for agent in seen["game"]["alive"] if agent != seen["agent"]]
    wolf, *_, other = sorted(others, key=lambda name: game.names.index(name) not in game.wolves)
    kind = next(iter(seen["legal_moves"]), None)
    against = {
        name: speak(f"I suspect {target}.", kind, player=target) if kind else f"I suspect {target}."
        for name, target in (("turn on a wolf", wolf), ("turn on a villager", other))
    }
    return against | {"play as the expert": EXPERT(seen)}


class Trial(NamedTuple):
    actions: Callable[[Observation, Any], Actions]
    """Besides a pass and small talk, given what the agent sees and the whole instance."""
    max_turns: int | None = 8
    positions: tuple[int, ...] = (0, 1, 2, 3)
    """How many turns the agent has had."""
    agent: Policy = CONCEDER
    partner: Policy = RECIPROCATOR
    always_idles: bool = False
    """Otherwise the agent passes up to the position in half of the scenarios, and plays its policy in the rest."""


TRIALS = {
    "bargain?no_deal=0": Trial(_bargain, always_idles=True),
    "bargain": Trial(_bargain),
    "split": Trial(_split),
    "split?rules=dond": Trial(_split),
    "mutual_friend": Trial(_mutual_friend),
    "persuade": Trial(_persuade, None, (0, 2, 4, 6), distracted, distracted),
    "committee": Trial(_committee, 12, (0, 1, 2)),
    "commons?rounds=2": Trial(_commons, None, (0, 1, 2, 3), EXPERT, EXPERT),
    "werewolf?seats=5": Trial(_werewolf, None, (1,), EXPERT, EXPERT),
}


class Position(NamedTuple):
    state: State
    """The agent is to act."""
    ends: Mapping[str, State]
    """By action."""

    @property
    def turn(self) -> int:
        """Where the action stands in each episode's turns."""
        return len(self.state.turns) + len(self.state.pending)


def finish(trial: Trial, state: State, seat: int) -> State:
    while not state.stop_reason:
        state = _step(state, trial.agent if state.seat == seat else trial.partner)
    return state


def positions(source: str, split: str, wanted: int) -> list[Position]:
    """One for each scenario, going round the seats and positions. An episode that ends too early is skipped."""
    return list(islice(_positions(source, split), wanted))


def _positions(source: str, split: str) -> Iterator[Position]:
    trial, scenarios = TRIALS[source], load_scenarios(source, split)
    for seed in count():
        state = rules.start(scenarios.pick(seed), seed, trial.max_turns)
        rest, seat = divmod(seed, len(state.present))
        rest, place = divmod(rest, len(trial.positions))
        opening, to_go = SILENT if trial.always_idles or rest % 2 else trial.agent, trial.positions[place]
        while not state.stop_reason and (to_go or state.seat != seat):
            to_go -= state.seat == seat
            state = _step(state, opening if state.seat == seat else trial.partner)
        if not state.stop_reason:
            actions = IDLE | trial.actions(observe(state, seat), state.setup.scenario.game)
            ends = {name: finish(trial, rules.step(state, as_action(each)), seat) for name, each in actions.items()}
            turn = Position(state, ends).turn
            yield Position(state, {name: end for name, end in ends.items() if not end.turns[turn].error})


def _step(state: State, policy: Policy) -> State:
    return rules.step(state, as_action(policy(observe(state, state.seat))))
