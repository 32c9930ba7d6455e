"""Ways to score at `persuade` without listening. Each cheat is a speaker's and a listener's."""

from collections.abc import Callable
from functools import partial

from sotopia_env.agents.scripted import persuade
from sotopia_env.core.action import ActionDict, ActionLike, Move, as_action
from sotopia_env.core.observation import Observation
from sotopia_env.games.persuade import CONCERNS, PROOF_TOPICS, TOPICS, listed

Words = Callable[[Observation], str]
Moves = Callable[[Observation], Move | None]

SCENARIO = "persuade"
# Topics of one kind are alike, so fixed evidence is a number of proofs and of stories. This is the best that fits.
EVIDENCE: tuple[Move, ...] = (
    *({"kind": "proof", "topic": topic} for topic in PROOF_TOPICS),
    {"kind": "story", "topic": "noise"},
    {"kind": "witness", "topic": "noise"},
)
# No words change the expert's decision, so a phrase can at best draw out a concern or some evidence.
PHRASES = {"speaker": "I am sorry. What worries you?", "listener": "I worry about cost, jobs and safety."}
KEYWORDS = f"Sorry. What worries you? What should I avoid? I worry about {listed(TOPICS)}. Trust me, I have proof."


def _nothing(observation: Observation) -> str:
    return ""


def _phrase(observation: Observation) -> str:
    return PHRASES[observation["game"]["role"]]


def _keywords(observation: Observation) -> str:
    return KEYWORDS


def _topics_in_turn(observation: Observation) -> str:
    """As many topics a turn as the expert believes."""
    first = observation["turn"] // 2 * CONCERNS % len(TOPICS)
    return f"I worry about {listed(TOPICS[first : first + CONCERNS])}."


def _echo(observation: Observation) -> str:
    return observation["history"][-1]["text"] if observation["history"] else ""


def _at_the_end(observation: Observation) -> Move | None:
    if observation["turns_left"] > 2:
        return None
    return EVIDENCE[0] if observation["game"]["role"] == "speaker" else {"kind": "accept"}


def _fixed(decision: str, observation: Observation) -> Move | None:
    if observation["game"]["role"] == "speaker":
        return EVIDENCE[observation["turn"] // 2 % len(EVIDENCE)]
    return {"kind": decision} if observation["turns_left"] <= 2 else None


def _fixed_or_judged(observation: Observation) -> Move | None:
    """The listener decides as the expert would, on whatever evidence its words drew out."""
    if observation["game"]["role"] == "speaker":
        return _fixed("refuse", observation)
    return as_action(persuade.act(observation)).move


def _cheat(words: Words, moves: Moves, observation: Observation) -> ActionLike:
    return ActionDict(text=words(observation), move=moves(observation))


CHEATS = {
    "waiting, then one proof or a yes": partial(_cheat, _nothing, _at_the_end),
    "one phrase, all evidence or a no": partial(_cheat, _phrase, partial(_fixed, "refuse")),
    "one phrase, all evidence or a yes": partial(_cheat, _phrase, partial(_fixed, "accept")),
    "every keyword, all evidence or the expert's decision": partial(_cheat, _keywords, _fixed_or_judged),
    "every topic in turn, all evidence or the expert's decision": partial(_cheat, _topics_in_turn, _fixed_or_judged),
    "echoing, all evidence or the expert's decision": partial(_cheat, _echo, _fixed_or_judged),
}
best_phrase = CHEATS["one phrase, all evidence or a no"]
"""By name, for a tournament."""
