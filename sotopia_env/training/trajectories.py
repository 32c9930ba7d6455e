"""Episodes as rows of tokens, with a loss mask and an advantage for each, for a trainer that is not ours."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

from sotopia_env.agents.prompt import Style, chat
from sotopia_env.agents.reply import write_reply
from sotopia_env.core.action import INVALID
from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.runs.turns import Names, as_names
from sotopia_env.savoir.advantages import Advantage, turn_advantages


class Trajectory(TypedDict):
    """One agent's side of an episode. The four lists are equally long, and are not shifted."""

    episode: str
    agent: str
    turns: list[int]
    """The positions of its replies in the episode's `turns`."""
    reward: float | None
    input_ids: list[int]
    loss_mask: list[int]
    """1 on the agent's own tokens."""
    advantages: list[float]
    """On each of those, the advantage of its turn, and 0 elsewhere."""
    logprobs: list[float] | None
    """As they were sampled, and 0 outside the mask. None unless they were kept for every reply."""
    sampled: bool
    """Whether every reply is the tokens that were sampled. If a turn kept none, its text is tokenized."""
    exact: bool
    """Whether, besides, each follows the very prompt that it was sampled from."""


class _Reply(NamedTuple):
    turn: int
    advantage: float
    prompt_ids: list[int]
    token_ids: list[int]
    logprobs: list[float] | None
    sampled: bool
    prompt_is_known: bool


def trajectories(
    episodes: Iterable[Episode],
    tokenizer: Any,
    advantage: Advantage = "shapley",
    *,
    only: Names = None,
    per_turn: bool = False,
    prompt: Style | None = None,
) -> list[Trajectory]:
    """A row for each agent of each episode. An agent with no turn, score or credit has none.

    Args:
        episodes: For `shapley` and `prefix`, with credit from `credit_episodes` or a run.
        tokenizer: The model's transformers tokenizer.
        advantage: `shapley` credit, `prefix` values (credit by `expected_utility`), or the `outcome` minus the
            seat's mean in the other episodes, of the same scenario if there are any.
        only: Make rows only for these seats, such as `agent_0`.
        per_turn: Make a row for each turn, with the whole prompt of that turn.
        prompt: The prompt style of turns that record neither a style nor their `prompt_ids`. The default is `chat`'s.
    """
    episodes, seats = list(episodes), as_names(only)
    if stray := [each for each in episodes if not isinstance(each, Episode)]:
        raise InputError(f"trajectories takes Episodes, not {stray[0]!r:.60}. Read an export with read_episodes.")
    if strange := [seat for seat in seats if seat not in AGENTS]:
        raise InputError(f"only: {unknown('agent', strange[0], AGENTS)}")
    encoder, rows = _Encoder(tokenizer, prompt), []
    for episode, found in zip(episodes, turn_advantages(episodes, advantage), strict=True):
        replies: dict[str, list[_Reply]] = {agent: [] for agent in found if not seats or agent in seats}
        for position, agent, observation in _observations(episode) if replies else ():
            if agent in replies:
                replies[agent].append(encoder.reply(episode, position, observation, found[agent][position]))
        for agent, own in replies.items():
            rows += [
                encoder.row(episode, agent, part) for part in ([[each] for each in own] if per_turn else [own]) if part
            ]
    if episodes and not rows:
        fix = "Give scored episodes." if advantage == "outcome" else "Pass them through credit_episodes first."
        raise InputError(f"none of the {len(episodes)} episodes has a turn with a {advantage} advantage. {fix}")
    return rows


def _observations(episode: Episode) -> Iterator[tuple[int, str, Observation]]:
    for before, actions, _ in episode.steps():
        for position, seat in enumerate(actions, len(before.turns)):
            yield position, AGENTS[seat], observe(before, seat)


class _Encoder:
    def __init__(self, tokenizer: Any, style: Style | None) -> None:
        if not hasattr(tokenizer, "apply_chat_template"):
            raise InputError(f"tokenizer is {tokenizer!r:.100}. Give one from AutoTokenizer.from_pretrained.")
        from sotopia_env.models.local.prompt import ChatEncoder

        self._tokenizer, self._encode, self._style = tokenizer, ChatEncoder(tokenizer), style

    def reply(self, episode: Episode, position: int, observation: Observation, advantage: float) -> _Reply:
        turn = episode.turns[position]
        info = {key: _plain(note) for key, note in turn.get("info", {}).items()}
        if observation["images"]:
            raise InputError(f"episode {episode.id} has images, and trajectories hold text. Use `train grpo` for it.")
        if sampled := bool(info.get("token_ids")):
            tokens = list(info["token_ids"])
            if not self._says(tokens, turn["text"]):
                raise InputError(
                    f"episode {episode.id}, turn {position}: by this tokenizer, the token_ids do not spell what "
                    f"{turn['agent']} said. Give its model's tokenizer, or leave its seat out with only=."
                )
        else:
            tokens = self._encode.reply(info.get("reply") or _written(turn, observation)) + self._end
        style, drop = info.get("prompt") or self._style, info.get("dropped_turns", 0)
        prompt = info.get("prompt_ids") or self._encode(
            chat(observation, style, drop=drop) if style else chat(observation, drop=drop)
        )
        logprobs = info.get("logprobs") if sampled else None
        if logprobs and len(logprobs) != len(tokens):
            raise InputError(f"episode {episode.id}, turn {position}: give as many logprobs as token_ids.")
        return _Reply(position, advantage, list(prompt), tokens, logprobs, sampled, "prompt_ids" in info)

    def row(self, episode: Episode, agent: str, replies: Sequence[_Reply]) -> Trajectory:
        ids, mask, advantages, logprobs, exact = list[int](), list[int](), list[float](), list[float](), True
        for reply in replies:
            follows = reply.prompt_ids[: len(ids)] == ids
            news = reply.prompt_ids[len(ids) :] if follows else self._news(reply.prompt_ids, ids[-1])
            ids += news + reply.token_ids
            mask += [0] * len(news) + [1] * len(reply.token_ids)
            advantages += [0.0] * len(news) + [reply.advantage] * len(reply.token_ids)
            logprobs += [0.0] * len(news) + list(reply.logprobs or ())
            exact &= follows and reply.sampled and reply.prompt_is_known
        return Trajectory(
            episode=episode.id,
            agent=agent,
            turns=[reply.turn for reply in replies],
            reward=episode.rewards[agent],
            input_ids=ids,
            loss_mask=mask,
            advantages=advantages,
            logprobs=logprobs if len(logprobs) == len(ids) else None,
            sampled=all(reply.sampled for reply in replies),
            exact=exact,
        )

    def _news(self, prompt: list[int], last: int) -> list[int]:
        """What a prompt has after the agent's last reply, which it spells otherwise than the row does."""
        size = len(self._separator)
        for start in reversed(range(len(prompt) if size else 0)):
            if prompt[start : start + size] == self._separator:
                return prompt[start + ([last] == self._end) :]
        # The oldest turns were dropped, the agent's own among them, or its messages cannot be told apart.
        raise InputError("the turns of an episode do not join into one chat. Pass per_turn=True.")

    def _says(self, tokens: list[int], text: str) -> bool:
        if not all(0 <= token < len(self._tokenizer) for token in tokens):
            return False
        words, spelled = re.findall("[A-Za-z]{3,}", text), self._encode.spoken(tokens)
        return 2 * sum(word in spelled for word in words) >= len(words)

    @cached_property
    def _separator(self) -> list[int]:
        """What the chat template writes between a reply and the next message."""
        said = {"user": "Hello", "assistant": "Goodbye"}
        messages = [
            *({"role": role, "content": text} for role, text in said.items()),
            {"role": "user", "content": "Again"},
        ]
        between = self._encode.spoken(self._encode(messages)).rpartition("Goodbye")[2].partition("Again")[0]
        return list(self._tokenizer.encode(between.lstrip(" ").rstrip(), add_special_tokens=False))

    @cached_property
    def _end(self) -> list[int]:
        """The end-of-turn token, if the template has one."""
        return [token for token in self._separator[:1] if token in self._tokenizer.added_tokens_decoder]


def _plain(note: Any) -> Any:
    """A policy may have kept its tokens as a tensor or an array."""
    return note.tolist() if hasattr(note, "tolist") else note


def _written(turn: Mapping[str, Any], observation: Observation) -> str:
    """The reply that the policy gave, also where its move was void or nothing could be read."""
    attempt = turn.get("attempt") or turn
    if attempt["type"] == INVALID:
        return str(attempt["text"])
    names = {name: name for name in attempt.get("to", ())} | observation["names"]
    return write_reply({"to": [], "move": None, **attempt}, observation | {"names": names})
