"""Scoring reasoning by rule, from 0 to 1. Social-R1 names the parts; every rule and number here is ours."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from statistics import fmean

from sotopia_env.questions.thoughts import (
    CUES,
    GOALS,
    RESPONSE,
    STATES,
    UNSPACED,
    Thought,
    read_thought,
    sentences,
    words,
)
from sotopia_env.questions.types import Truth

WINDOW = (15, 150)
"""Words of thinking."""
PENALTY = 0.5
"""Each fault of structure multiplies the reward by this."""
GROUNDED = 0.75
"""The share of a cue's pairs of words that one sentence of the story must have."""
_LEAST_WORDS, _RESPONSE_WORDS, _WORDS_AROUND_OPTION = 2, 20, 5
_LONGEST_WORD = 10
_LEAST_LIKENESS = 0.5
_GRAM, _FREE_REPEATS = 4, 0.3
_CONCLUSION = re.compile(
    r"\b(?i:answer (?:is|must|would|should)|answer:|correct (?:option|choice|answer)|I (?:choose|pick|select))|答案"
)
_LETTER = re.compile(r"\b(?i:options?|choices?) \(?[A-Z]\b|\([A-Z]\)|选项?[A-Z]")
_TOPIC = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W_{UNSPACED}]+)")
_COMMON = frozenset(
    words(
        "a an the and or but so if as that this there then now not no only s t of in into on at to for from with by "
        "about out up is are was were be been has have had do does did will would can must i you he she it we they "
        "me him her them his its their who what where which how why all"
    )
)
"""Words that any text may share with any story."""


def structure(thinking: str, story: str, question: str, options: Sequence[str], chosen: str | None) -> float:
    """The share of the four stages that are done, halved for each fault. `chosen` is the option answered."""
    thought = read_thought(thinking)
    done = _stages_done(thought, f"{story}\n{question}", options)
    return sum(done) / 4 * PENALTY ** len(faults(thought, story, options, chosen))


def _stages_done(thought: Thought, given: str, options: Sequence[str]) -> list[bool]:
    """A heading is not enough. The cues must come from what is given, and the next two stages must add to them."""
    texts, known = [thought.stage(stage) for stage in range(4)], _topics(given)
    cited = _topics(texts[CUES])
    has_cues = 2 * len(cited & known) > len(cited)

    def adds(stage: int) -> bool:
        before = _spelled("\n".join((given, *texts[:stage])))
        return has_cues and any(
            _topics(each) & known and _spelled(each) not in before for each in sentences(texts[stage])
        )

    responds = _topics(texts[RESPONSE]) & known.union(*map(_topics, options)) or _options_in(texts[RESPONSE], options)
    relevant = [has_cues, adds(STATES), adds(GOALS), responds]
    return [bool(each) and len(words(text)) >= _LEAST_WORDS for each, text in zip(relevant, texts, strict=True)]


def faults(thought: Thought, story: str, options: Sequence[str], chosen: str | None) -> list[str]:
    order = [stage for stage, _ in thought.sections]
    early = " ".join((thought.preamble, *(text for stage, text in thought.sections if stage != RESPONSE)))
    inferred = _options_in(f"{thought.stage(STATES)}\n{thought.stage(GOALS)}", options)
    concluded = _options_in(thought.stage(RESPONSE), options)
    found = {
        "words before the first stage": words(thought.preamble),
        "stages out of order": any(later <= earlier for earlier, later in pairwise(order)),
        "an early conclusion": _CONCLUSION.search(early) and not _CONCLUSION.search(story),
        "an option named early": _LETTER.search(early)
        or named_options(f"{thought.preamble}\n{thought.stage(CUES)}", story, options),
        # Of two options, one is often named only to be denied.
        "every option listed": len(inferred) == len(options) > 2,
        "a response at odds with the answer": {*concluded} - {*_options_in(chosen or "", options)},
    }
    return [fault for fault, present in found.items() if present]


def named_options(text: str, story: str, options: Sequence[str]) -> int:
    """How many sentences name an option, by its letter or its text. Repeating the story is not naming one."""

    def names(sentence: str) -> bool:
        named = _options_in(sentence, options)
        return any(words(sentence) == words(option) or not is_grounded(sentence, story) for option in named)

    return sum(bool(_LETTER.search(each)) or names(each) for each in sentences(text))


def is_grounded(sentence: str, story: str) -> bool:
    said = _pairs(sentence, ends=False)
    told = sentences(story)
    return sentence in told or any((said & _pairs(each)).total() >= GROUNDED * said.total() for each in told)


def content(thinking: str, story: str, truth: Truth | None) -> float:
    """The mean of `stage_scores`. A long response is padding, and scales it down.

    With no `truth` it pays no reply, since whatever a rule could check there, a fixed template would pass.
    """
    if truth is None:
        return 0.0
    thought = read_thought(thinking)
    return fmean(stage_scores(thought, story, truth)) * _brevity(thought.stage(RESPONSE), _RESPONSE_WORDS)


def stage_scores(thought: Thought, story: str, truth: Truth) -> list[float]:
    """For cues, states and goals."""
    cues = _cues(sentences(thought.stage(CUES)), story, truth)
    states = _nearest(thought.stage(STATES), truth.states, truth.false_states)
    return [cues, states, _nearest(thought.stage(GOALS), truth.goals, truth.false_goals)]


def repetition(thinking: str) -> float:
    """1 while at most 30% of the 4-grams are repeats. It falls linearly to 0 when all are."""
    said = words(thinking)
    grams = [tuple(said[at : at + _GRAM]) for at in range(len(said) - _GRAM + 1)]
    repeated = 1 - len(set(grams)) / len(grams) if grams else 0.0
    return min(1.0, (1 - repeated) / (1 - _FREE_REPEATS))


def length(thinking: str, window: tuple[int, int] = WINDOW) -> float:
    """1 inside the window. It falls to 0 at no words, and at twice the most."""
    count, (least, most) = _size(thinking), window
    return max(0.0, min(1.0, count / least, 2 - count / most))


def answer_length(answer: str, options: Sequence[str]) -> float:
    """1 for up to a few words more than the longest option, so that padding cannot hide in the answer."""
    return _brevity(answer, max(map(_size, options)) + _WORDS_AROUND_OPTION) if options else 1.0


def curriculum(progress: float, start: float = 0.2, ramp: float = 0.5) -> float:
    """tau, the weight of structure and content: from `start` up to 1 over the first `ramp` of the training."""
    return start + (1 - start) * min(1.0, progress / ramp)


def _cues(stated: Sequence[str], story: str, truth: Truth) -> float:
    """The share of the true cues that are stated, minus the share of the other sentences. 0 if any is invented.

    So the whole story earns nothing. A partial cue gets part credit, and a repeated one counts as another sentence.
    """
    told = sentences(story)
    true = [sentence for cue in truth.cues for sentence in sentences(cue)]
    false = [sentence for cue in truth.false_cues for sentence in sentences(cue)]
    found: dict[str, float] = {}
    for cue in stated:
        source = cue if cue in told else max((*true, *told, *false), key=partial(_likeness, cue), default="")
        if source not in (*true, *told) or not _shortens(cue, source):
            return 0.0
        found[source] = max(found.get(source, 0.0), _likeness(cue, source))
    hits = [likeness for source, likeness in found.items() if source in true]
    return max(0.0, sum(hits) / max(1, len({*true})) - (len(stated) - len(hits)) / max(1, len({*told} - {*true})))


def _shortens(cue: str, source: str) -> bool:
    """A cue may leave words out. It may not add or move one: another name, or a "not", makes it false."""
    remaining = iter(words(source))
    return all(word in remaining for word in words(cue)) and is_grounded(cue, source)


def _options_in(text: str, options: Sequence[str]) -> list[str]:
    said = _spelled(text)
    return [option for option in options if words(option) and _spelled(option) in said]


def _spelled(text: str) -> str:
    """A form in which one text is part of another only if its whole words are."""
    return f" {' '.join(words(text))} "


def _brevity(text: str, most: float) -> float:
    return most / max(most, _size(text))


def _size(text: str) -> float:
    """In words. Punctuation and run-on words count by their characters, so that they are not free padding."""
    return max(len(words(text)), len(text) / _LONGEST_WORD)


def _nearest(text: str, true: Sequence[str], false: Iterable[str]) -> float:
    """The text's similarity to the truth, or 0 if that is low or it does not tell the truth from each falsehood.

    For that it needs more of the truth's own pairs of words than of the falsehood's, and no word that only the
    falsehood has. So it does not pay to hedge, to leave the deciding word out, or to give that word alone.
    """
    truth = " ".join(true)
    said, right = _pairs(text).keys(), _pairs(truth).keys()
    for each in false:
        wrong = _pairs(each).keys()
        if len(said & right - wrong) <= len(said & wrong - right) or _topics(text) & _topics(each) - _topics(truth):
            return 0.0
    return likeness if (likeness := _likeness(text, truth)) >= _LEAST_LIKENESS else 0.0


@lru_cache(4096)
def _topics(text: str) -> frozenset[str]:
    """The words that tell what a text is about. In Chinese or Japanese they are pairs of characters."""
    return frozenset(pair or word for pair, word in _TOPIC.findall(text.lower())) - _COMMON


def _likeness(one: str, other: str) -> float:
    ours, theirs = _pairs(one), _pairs(other)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


@lru_cache(4096)  # Each cue is compared with every sentence of its story.
def _pairs(text: str, ends: bool = True) -> Counter[tuple[str, str]]:
    """Bigrams. Unlike single words, they capture who did what to whom."""
    said = words(text)
    return Counter(pairwise(["", *said, ""] if ends or len(said) < 2 else said))
