"""Many episodes stepped at once, for a loop that calls its policy once for the whole batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from sotopia_env.agents.catalog import AgentLike, load_agent
from sotopia_env.agents.types import Policy
from sotopia_env.core import rules
from sotopia_env.core.action import Action, ActionLike, as_action
from sotopia_env.core.episode import COMPLETE, Episode, record
from sotopia_env.core.errors import InputError, ModelError, PolicyError, unknown
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import derive
from sotopia_env.core.state import State
from sotopia_env.envs.base import next_seed
from sotopia_env.envs.lockstep import Lockstep, Routine, gathered
from sotopia_env.envs.options import ResetOptions, scenarios_for
from sotopia_env.envs.play import next_round
from sotopia_env.judges.judge import JudgeLike, as_judge
from sotopia_env.models.session import Session
from sotopia_env.scenarios.library import ScenarioSource, load_scenarios


@dataclass(frozen=True, slots=True)
class _Slot:
    """One episode in play."""

    index: int
    state: State
    partners: Mapping[int, Policy]

    def asked(self) -> list[int]:
        return [seat for seat in rules.to_act(self.state) if seat not in self.partners]


class BatchedEnv:
    """Keeps `size` episodes in play. You act for every seat that `partners` (agent id to agent) does not fill.

    Episode `i` of a seed is episode `i` of a run with that seed, whatever the size.

    Args:
        size: How many episodes are in play at once.
        scenario: As for `env`.
        split: As for `env`.
        max_turns: The most turns in an episode, counting those of all agents. By default a game's own, or 20.
        judge: As for `env`.
        partners: An agent string or a policy for each seat that you do not play, by agent id. One with `.batch`
            is called through that.
    """

    def __init__(
        self,
        size: int,
        scenario: ScenarioSource = "bargain",
        split: str | None = None,
        max_turns: int | None = None,
        judge: JudgeLike = None,
        partners: Mapping[str, AgentLike] | None = None,
    ) -> None:
        if size < 1:
            raise InputError(f"size is {size}. Give 1 or more.")
        self.size, self.max_turns, self.judge = size, max_turns, as_judge(judge)
        self.scenarios = self._playing = load_scenarios(scenario, split)
        self._split = split
        self.partners = {agent: load_agent(given) for agent, given in (partners or {}).items()}
        if stray := [agent for agent in self.partners if agent not in self.scenarios.agents]:
            raise InputError(f"partners: {unknown('agent', stray[0], self.scenarios.agents)}")
        if len(self.partners) == len(self.scenarios.agents):
            raise InputError("partners fill every seat. Leave one to play, or use sotopia_env.run.")
        self._slots: list[_Slot] = []
        self._seed = self._begun = self._episodes = 0
        self._stalled: tuple[object, Lockstep[tuple[list[_Slot], list[Episode], int]]] | None = None
        """The actions and the work of a step that raised."""

    @property
    def unwrapped(self) -> Self:
        return self

    @property
    def in_play(self) -> int:
        """How many episodes have begun and not ended."""
        return len(self._slots)

    def reset(
        self, seed: int | None = None, episodes: int | None = None, options: ResetOptions = None
    ) -> tuple[list[Observation], list[Episode]]:
        """Begin `episodes` (by default `size`); a new one starts as each ends. Returns what `step` does."""
        self._playing = scenarios_for(options, self.scenarios, self._split)
        self._seed = next_seed(seed, None)
        self._slots, self._begun, self._episodes = [], 0, self.size if episodes is None else episodes
        self._stalled = None
        return self.step([])

    def step(self, actions: Sequence[ActionLike]) -> tuple[list[Observation], list[Episode]]:
        """Take an action for each of the last observations. Returns the next ones, and the episodes that ended.

        There are no observations once all have ended. Each has its `episode`'s id. A partner or a judge that fails
        marks its own episode, and the rest go on. If a partner's `.batch` fails, this raises; repeat it to go on.
        """
        asked = [(slot.index, seat) for slot in self._slots for seat in slot.asked()]
        if isinstance(actions, (str, Mapping)) or len(actions) != len(asked):
            raise InputError(f"step takes a list of {len(asked)} actions, one for each observation, in their order.")
        chosen: dict[int, dict[int, Action]] = {}
        for (index, seat), action in zip(asked, actions, strict=True):
            try:
                chosen.setdefault(index, {})[seat] = as_action(action)
            except InputError as error:
                raise InputError(f"episode {index}, {AGENTS[seat]}: {error}") from None
        if not (self._stalled and self._stalled[0] == chosen and self._stalled[1].can_go_on):
            self._stalled = chosen, Lockstep(self._advance(chosen))
        self._slots, ended, self._begun = self._stalled[1].run()
        self._stalled = None
        seen = [observe(t.state, seat) | {"episode": str(t.index)} for t in self._slots for seat in t.asked()]
        return seen, ended

    def _advance(self, chosen: dict[int, dict[int, Action]]) -> Routine[tuple[list[_Slot], list[Episode], int]]:
        results = yield from gathered(self._play(slot, chosen[slot.index]) for slot in self._slots)
        begun = self._begun
        while free := min(self.size - sum(isinstance(each, _Slot) for each in results), self._episodes - begun):
            results += yield from gathered(self._play(self._begin(index), {}) for index in range(begun, begun + free))
            begun += free
        slots = [each for each in results if isinstance(each, _Slot)]
        return slots, [each for each in results if isinstance(each, Episode)], begun

    def _begin(self, index: int) -> _Slot:
        scenario = self._playing.for_episode(self._seed, index)
        seated = {seat: self.partners[agent] for seat, agent in enumerate(scenario.agents) if agent in self.partners}
        state = rules.start(scenario, derive(self._seed, index), self.max_turns)
        return _Slot(index, state, {seat: agent.start(Session()) for seat, agent in seated.items()})

    def _play(self, slot: _Slot, chosen: dict[int, Action]) -> Routine[_Slot | Episode]:
        """Play on until the caller must act again, or to the end."""
        error = None
        try:
            while not slot.state.stop_reason:
                if slot.asked() and not chosen:
                    return slot
                slot, chosen = replace(slot, state=(yield from next_round(slot.state, slot.partners, chosen))), {}
        except (ModelError, PolicyError) as failure:
            error = str(failure)
        seats = slot.state.setup.scenario.agents
        labels = {agent: self.partners[agent].label if agent in self.partners else "" for agent in seats}
        episode = record(slot.state, id=str(slot.index), agents=labels, error=error)
        if self.judge is None or episode.status != COMPLETE:
            return episode
        (judged,) = yield [(partial(self.judge.score, session=Session()), episode)]
        return replace(episode, error=str(judged)) if isinstance(judged, Exception) else judged
