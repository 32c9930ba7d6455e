"""`scripted:mediocre`: a good player on some turns, and a careless one on the rest. Its play is a start for RL."""

from collections.abc import Callable

from sotopia_env.agents.scripted import random_play
from sotopia_env.agents.scripted.styles import ScriptedAction, pick, progress, said
from sotopia_env.core.action import PASS
from sotopia_env.core.observation import Observation
from sotopia_env.core.seeds import derive, unit

SKILL = 0.35
"""The share of turns that are played well, by default."""
# The shares of the other turns. The rest are small talk.
_STALLS, _BLUNDERS, _REPEATS, _PASSES = 0.65, 0.15, 0.05, 0.02
_STALL = "Let me think about that."
"""One line is likelier than any wording of a good turn, so a model that imitates this is poor even at temperature 0."""
_IS_CAREFUL, _LAPSE, _IS_HASTY = range(3)


def act(good: Callable[[Observation], ScriptedAction], skill: float, observation: Observation) -> ScriptedAction:
    seed = derive("mediocre", observation["seed"])
    if unit(seed, _IS_CAREFUL) < skill:
        return good(observation)
    lapse, moves = unit(seed, _LAPSE), list[str]()
    if lapse < _PASSES:
        return {"type": PASS}
    if lapse < _PASSES + _REPEATS and (lines := [*filter(None, said(observation))]):
        return pick(lines, observation)
    if lapse > 1 - _STALLS:
        return _STALL
    if lapse > 1 - _STALLS - _BLUNDERS:
        # A move without fields, such as accept, tends to end the episode, so it is rare early on.
        is_hasty = unit(seed, _IS_HASTY) < progress(observation) ** 2
        moves = [kind for kind in observation["legal_moves"] if is_hasty or observation["move_fields"][kind]]
    return random_play.act(observation | {"legal_moves": moves})
