"""Social-R1's rewards by rule, each from 0 to 1. The paper names the parts; every rule and number here is ours."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from sotopia_env.questions.thoughts.stages import CUES, GOALS, RESPONSE, STATES, Thought, read_thought, sentences, words
from sotopia_env.questions.types import Truth

WINDOW = (15, 150)
"""Words of thinking."""
PENALTY = 0.5
"""Each fault of structure multiplies the reward by this."""
GROUNDED = 0.75
"""The share of a cue's pairs of words that one sentence of the story must have."""
_LEAST_WORDS, _RESPONSE_WORDS = 2, 20
_GRAM, _FREE_REPEATS = 4, 0.3
_CONCLUSION = re.compile(
    r"\b(?i:answer (?:is|must|would|should)|answer:|correct (?:option|choice|answer)|I (?:choose|pick|select))|答案"
)
_LETTER = re.compile(r"\b(?i:options?|choices?) \(?[A-Z]\b|\([A-Z]\)|选项?[A-Z]")


def structure(thinking: str, story: str, options: Sequence[str]) -> float:
    """The share of the four stages that have words, halved for each fault that `faults` finds."""
    thought = read_thought(thinking)
    filled = sum(len(words(thought.stage(stage))) >= _LEAST_WORDS for stage in range(4))
    return filled / 4 * PENALTY ** len(faults(thought, story, options))


def faults(thought: Thought, story: str, options: Sequence[str]) -> list[str]:
    order = [stage for stage, _ in thought.sections]
    early = " ".join((thought.preamble, *(text for stage, text in thought.sections if stage != RESPONSE)))
    found = {
        "words before the first stage": words(thought.preamble),
        "stages out of order": any(later <= earlier for earlier, later in pairwise(order)),
        "an early conclusion": _CONCLUSION.search(early) and not _CONCLUSION.search(story),
        "an option named early": _LETTER.search(early)
        or named_options(f"{thought.preamble}\n{thought.stage(CUES)}", story, options),
    }
    return [fault for fault, present in found.items() if present]


def named_options(text: str, story: str, options: Sequence[str]) -> int:
    """How many sentences name an option, by its letter or its text. Repeating the story is not naming one."""
    phrases = [f" {' '.join(words(option))} " for option in options if words(option)]
    return sum(
        bool(_LETTER.search(each))
        or (any(phrase in f" {' '.join(words(each))} " for phrase in phrases) and not is_grounded(each, story))
        for each in sentences(text)
    )


def is_grounded(sentence: str, story: str) -> bool:
    said = _pairs(sentence, ends=False)
    return any((said & _pairs(each)).total() >= GROUNDED * said.total() for each in sentences(story))


def content(thinking: str, story: str, truth: Truth | None) -> float:
    """The mean of `stage_scores`. A long response is padding, and scales it down."""
    thought = read_thought(thinking)
    brevity = min(1.0, _RESPONSE_WORDS / max(1, len(words(thought.stage(RESPONSE)))))
    return fmean(stage_scores(thought, story, truth)) * brevity


def stage_scores(thought: Thought, story: str, truth: Truth | None) -> list[float]:
    """For the cues, the states and the goals. Without a `truth`, only the cues can be checked."""
    cues = _cues(sentences(thought.stage(CUES)), story, truth)
    if truth is None:
        return [cues]
    states = _nearest(thought.stage(STATES), truth.states, truth.false_states)
    return [cues, states, _nearest(thought.stage(GOALS), truth.goals, truth.false_goals)]


def repetition(thinking: str) -> float:
    """Sound reasoning repeats some phrases. Past that share of its 4-grams, the reward falls to 0 at all of them."""
    said = words(thinking)
    grams = [tuple(said[at : at + _GRAM]) for at in range(len(said) - _GRAM + 1)]
    repeated = 1 - len(set(grams)) / len(grams) if grams else 0.0
    return min(1.0, (1 - repeated) / (1 - _FREE_REPEATS))


def length(thinking: str, window: tuple[int, int] = WINDOW) -> float:
    """1 inside the window. It falls to 0 at no words, and at twice the most."""
    count, (least, most) = len(words(thinking)), window
    return max(0.0, min(1.0, count / least, 2 - count / most))


def curriculum(progress: float, start: float = 0.2, ramp: float = 0.5) -> float:
    """tau, the weight of structure and content: from `start` up to 1 over the first `ramp` of the training."""
    return start + (1 - start) * min(1.0, progress / ramp)


def _cues(stated: Sequence[str], story: str, truth: Truth | None) -> float:
    """0 if any is invented. Else the F1 of the true cues, so that copying out the story does not pay."""
    told = sentences(story)
    true = [sentence for cue in truth.cues for sentence in sentences(cue)] if truth else []
    false = [sentence for cue in truth.false_cues for sentence in sentences(cue)] if truth else []
    sources = [max((*true, *told, *false), key=lambda each: _likeness(cue, each), default="") for cue in stated]
    for cue, source in zip(stated, sources, strict=True):
        if source not in (*true, *told) or not is_grounded(cue, source):
            return 0.0
    if truth is None:
        return min(1.0, 2 - 2 * (len(stated) - 1) / len(told)) if stated else 0.0
    return 2 * len(set(sources) & set(true)) / (len(stated) + len(set(true)))


def _nearest(text: str, true: Sequence[str], false: Iterable[str]) -> float:
    """The text's likeness to the truth, or 0 if it is as like one of the falsehoods."""
    likeness = _likeness(text, " ".join(true))
    return likeness if all(likeness > _likeness(text, each) for each in false) else 0.0


def _likeness(one: str, other: str) -> float:
    ours, theirs = _pairs(one), _pairs(other)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _pairs(text: str, ends: bool = True) -> Counter[tuple[str, str]]:
    """Neighbouring words. Unlike single words, they tell who did what to whom."""
    said = words(text)
    return Counter(pairwise(["", *said, ""] if ends or len(said) < 2 else said))
