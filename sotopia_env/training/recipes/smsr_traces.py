"""What a student imitates: the scaffold's successes in stage 1, and the strategies that win in stage 2."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from sotopia_env.agents.prompt import Style
from sotopia_env.agents.solver import DecisionRequest
from sotopia_env.agents.thinking import Think, with_thought, wording
from sotopia_env.core.errors import InputError
from sotopia_env.stats.differences import gap
from sotopia_env.stats.means import grouped
from sotopia_env.training.grpo.calls import Calls
from sotopia_env.training.grpo.rewards import Reward
from sotopia_env.training.grpo.samples import Sample
from sotopia_env.training.rows import TrainingSet, sft_row
from sotopia_env.training.sets import split_rows

_FIRST_SENTENCE = re.compile(r".*?[.!?。！？](?=\s|$)|.*?[。！？]|.*")


class Success(NamedTuple):
    request: DecisionRequest
    trace: Mapping[str, Any]
    reply: str
    cluster: str
    story_id: str = ""


def student_set(successes: Sequence[Success], style: Style, think: Think, length: int) -> TrainingSet:
    """With `strategy`, each reply follows its trace as a thought. With `none`, the same replies stand alone."""
    if not successes:
        raise InputError("the scaffold had no success to learn from. Give more cases or tries, or a larger model.")
    rows = []
    for request, trace, reply, cluster, story_id in successes:
        text = reply if think == "none" else with_thought(thought(trace, length), reply)
        rows.append(sft_row(wording(request, think).messages, text, cluster, story_id))
    longest = None if think == "none" else length
    return TrainingSet("sft", *split_rows(rows, 0.02), prompt=style, think=think, thought=longest)


def prefill(strategy: str) -> str:
    """The start of a thought that follows this strategy."""
    return strategy.replace("<", "‹") + "\n"


def thought(trace: Mapping[str, Any], length: int) -> str:
    """The strategy, and the first sentence of each perspective for as long as they fit in `length` characters."""
    lines = []
    for view in (view for view in trace["views"] if "error" not in view):
        name, first = view["name"], _FIRST_SENTENCE.findall(view["text"])[0]
        lines.append(first if first.startswith(name) else f"{name}: {first}")
    start = prefill(trace["strategy"]) if trace["strategy"] else ""
    while len(lines) > 1 and len(start + "\n".join(lines)) > length:
        lines.pop()
    return (start + "\n".join(lines))[:length]


@dataclass(frozen=True)
class WinningStrategies:
    """A reward that also leaves a prefill its gradient only if its sample beat the group's mean.

    A prefill is tried however unlikely it has become, so a push against it would never end. A pull towards it does.
    """

    reward: Reward

    def __call__(self, samples: Sequence[Sample], calls: Calls) -> list[Sample]:
        scored = self.reward(samples, calls)
        rewards = grouped(((each.group, each.reward) for each in scored if each.reward is not None), itemgetter(0))
        means = {group: fmean(reward for _, reward in own) for group, own in rewards.items()}
        return [
            each
            if each.reward is not None and gap(each.reward, means[each.group]) > 0
            else replace(each, utterances=tuple(replace(reply, prefilled=0) for reply in each.utterances))
            for each in scored
        ]

    def identity(self) -> Mapping[str, Any]:
        return self.reward.identity()
