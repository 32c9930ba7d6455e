"""The log-probabilities of sampled replies, for the loss.

A group's prompts and replies form a tree of tokens. One pass reads each node once, attending to its ancestors alone.
Each reply so follows the very prompt that it was sampled from, even where a later prompt spells it differently.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from sotopia_env.models.local.sampling import log_probabilities
from sotopia_env.training.grpo.sampler import Sampler
from sotopia_env.training.grpo.samples import Sample, Utterance

NODES = 1024
"""Attention costs the square of a tree's size, so a tree stops growing here, or at twice its longest path."""


@dataclass
class _Tree:
    """Nodes are in depth-first order, so a node's descendants are those up to its `end`."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    utterances: list[Utterance] = field(default_factory=list)
    predictors: list[int] = field(default_factory=list)
    """For each token of each reply, the node whose logits it was drawn from."""
    path: list[int] = field(default_factory=list)
    """The nodes of the last path."""

    def shared(self, tokens: Sequence[int]) -> int:
        same = (self.tokens[node] == token for node, token in zip(self.path, tokens, strict=False))
        return sum(itertools.takewhile(bool, same))

    def add(self, utterance: Utterance) -> None:
        tokens = _read(utterance)
        shared, size = self.shared(tokens), len(self.tokens)
        self.path[shared:] = range(size, size + len(tokens) - shared)
        self.tokens += tokens[shared:]
        self.depths += range(shared, len(tokens))
        self.ends += [0] * (len(tokens) - shared)
        for node in self.path:
            self.ends[node] = len(self.tokens)
        self.utterances.append(utterance)
        self.predictors += self.path[len(utterance.prompt_ids) - 1 :]


def reply_logprobs(model: Any, sampler: Sampler, samples: Sequence[Sample]) -> list[torch.Tensor]:
    """For each sample, a (token, 2) tensor over its trained replies: the log-probability and the entropy.

    Both are of the distribution that the sampler draws from: masked by the pattern, tempered and renormalized.
    """
    found: dict[int, torch.Tensor] = {}
    for _, group in itertools.groupby(samples, lambda sample: sample.group):
        for tree in _trees([each for sample in group for each in sample.trained], sampler.shares_prefixes):
            parts = torch.split(_score(model, sampler, tree), [len(each.token_ids) for each in tree.utterances])
            found.update(zip(map(id, tree.utterances), parts, strict=True))
    none = torch.zeros(0, 2, device=sampler.model.device)
    return [torch.cat([none, *(found[id(each)] for each in sample.trained)]) for sample in samples]


def _read(utterance: Utterance) -> tuple[int, ...]:
    """Nothing is drawn after a reply's last token, so it need not be read."""
    return utterance.prompt_ids + utterance.token_ids[:-1]


def _trees(utterances: list[Utterance], branching: bool) -> Iterator[_Tree]:
    tree = _Tree()
    # In sorted order, a path shares most with the one before it.
    for utterance in sorted(utterances, key=_read):
        tokens = _read(utterance)
        grown = len(tree.tokens) + len(tokens) - tree.shared(tokens)
        if tree.tokens and (not branching or grown > max(NODES, 2 * len(tokens))):
            yield tree
            tree = _Tree()
        tree.add(utterance)
    if tree.tokens:
        yield tree


def _score(model: Any, sampler: Sampler, tree: _Tree) -> torch.Tensor:
    device = sampler.model.device
    tokens, predictors = torch.tensor([tree.tokens], device=device), torch.tensor(tree.predictors, device=device)
    if sampler.shares_prefixes:
        nodes = torch.arange(len(tree.tokens), device=device)
        hidden = (nodes[:, None] < nodes) | (nodes[:, None] >= torch.tensor(tree.ends, device=device))
        mask = torch.zeros_like(hidden, dtype=sampler.model.dtype).masked_fill_(hidden, -torch.inf)
        logits = model(
            input_ids=tokens,
            attention_mask=mask[None, None],
            position_ids=torch.tensor([tree.depths], device=device),
            logits_to_keep=predictors,
            use_cache=False,
        ).logits[0]
    else:
        logits = model(input_ids=tokens, use_cache=False).logits[0, predictors]
    logprobs = log_probabilities(logits, sampler.sampling.temperature, allowed=_allowed(sampler, tree, logits))
    drawn = torch.tensor([token for each in tree.utterances for token in each.token_ids], device=device)
    with torch.no_grad():
        entropy = -(logprobs.exp().mul_(logprobs)).nansum(-1)  # a masked token gives 0 times infinity
    return torch.stack([logprobs.gather(1, drawn[:, None])[:, 0], entropy], dim=1)


def _allowed(sampler: Sampler, tree: _Tree, logits: torch.Tensor) -> torch.Tensor | None:
    if not any(each.pattern for each in tree.utterances):
        return None
    masks = [sampler.patterns.masks(each.pattern, each.token_ids) for each in tree.utterances]
    return torch.cat(masks).to(logits.device)
