"""The record of an episode: what is stored, exported, judged and replayed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple, NotRequired, TypedDict

from sotopia_env.core import rules
from sotopia_env.core.action import Action, ActionDict, Move, as_action
from sotopia_env.core.errors import InputError, check_format
from sotopia_env.core.scenario import AGENTS, SEATS, Scenario
from sotopia_env.core.state import State, Turn
from sotopia_env.core.transcript import NarrationRecord, narrated, narration_records

FORMAT = 1
COMPLETE, FAILED, IN_PROGRESS = "complete", "failed", "in_progress"
SOTOPIA_RANGES = {
    "believability": (0, 10),
    "relationship": (-5, 5),
    "knowledge": (0, 10),
    "secret": (-10, 0),
    "social_rules": (-10, 0),
    "financial_and_material_benefits": (-5, 5),
    "goal": (0, 10),
}
"""The lowest and highest score of each of its dimensions, for a judge and for an imported log alike."""


class TurnRecord(TypedDict):
    """A turn as it was delivered. The optional keys are there only where they apply."""

    turn: int
    """How many turns had been played when it was chosen. The turns of a simultaneous round share it."""
    agent: str
    type: str
    text: str
    to: NotRequired[list[str]]
    move: NotRequired[Move]
    error: NotRequired[str]
    """Why the turn or its move did not count."""
    attempt: NotRequired[ActionDict]
    """Beside an `error`: the action as the policy gave it."""
    info: NotRequired[dict[str, Any]]
    """The policy's notes, such as its reasoning or token ids."""
    seen_by: NotRequired[list[str]]
    """On a turn of a hidden round: its maker and its audience."""


class Step(NamedTuple):
    """One round of a replay. Its turns are `after.turns[len(before.turns):]`, in the order of `actions`."""

    before: State
    actions: dict[int, Action]
    """The attempted actions by seat. Only simultaneous play has more than one."""
    after: State


@dataclass(frozen=True, slots=True)
class Episode:
    """`status` is about the play. A complete episode that nobody scored has None for each reward."""

    id: str
    scenario: Scenario
    seed: int
    max_turns: int
    agents: Mapping[str, str]
    """Who played each seat."""
    status: str
    stop_reason: str | None
    turns: Sequence[TurnRecord]
    rewards: Mapping[str, float | None]
    scores: Mapping[str, Mapping[str, float]]
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    judgement: Mapping[str, Any] | None = None
    """The judges' names, reasons, single samples and spread."""
    error: str | None = None
    """Why the play or the judging failed."""
    credit: Mapping[str, Mapping[str, Any] | None] | None = None
    """By agent: `turns`, `values`, `stderr`, `empty`, `full` and `failed`."""
    narration: Sequence[NarrationRecord] = field(default=(), repr=False)  # a digest of the repr names an import

    def to_json(self) -> dict[str, Any]:
        """The export's form. It names the scenario by its id."""
        record = {"format": FORMAT} | {name: getattr(self, name) for name in _FIELDS}
        return (
            record
            | {"scenario": self.scenario.id}
            | {name: getattr(self, name) for name in _OPTIONAL if getattr(self, name)}
        )

    @classmethod
    def from_json(cls, record: Mapping[str, Any], scenario: Scenario | None = None) -> "Episode":
        """The reverse of `to_json`. `read_episodes` finds the scenario for you."""
        if not isinstance(scenario, Scenario):
            raise InputError("from_json needs the episode's Scenario. To read exports, use read_episodes(records).")
        check_format("the episode", record["format"], FORMAT)
        values: dict[str, Any] = {name: record[name] for name in _FIELDS} | {"scenario": scenario}
        return cls(**values, **{name: record[name] for name in _OPTIONAL if name in record})

    def transcript(self) -> list[Mapping[str, Any]]:
        """The turns, with the narration among them as entries of the type `narration`."""
        return narrated(self.turns, self.narration)

    def earned(self) -> dict[int, tuple[float, float | None]]:
        """Each credited turn's position, with its credit and standard error."""
        return {
            position: (value, error)
            for credit in filter(None, (self.credit or {}).values())
            for position, value, error in zip(credit["turns"], credit["values"], credit["stderr"], strict=True)
        }

    def rounds(self) -> Iterator[dict[int, Action]]:
        """The attempted actions by seat, a round at a time. Only simultaneous play has more than one in a round."""
        for _, turns in groupby(self.turns, key=lambda turn: turn["turn"]):
            yield {SEATS[turn["agent"]]: _attempted(turn) for turn in turns}

    def start(self) -> State:
        """The state before the first turn."""
        return rules.start(self.scenario, self.seed, self.max_turns)

    def steps(self) -> Iterator[Step]:
        """Each round, replayed through the rules."""
        state = self.start()
        for actions in self.rounds():
            before, state = state, rules.play_round(state, actions)
            yield Step(before, actions, state)

    def state(self) -> State:
        """The last state, by replaying the record through the rules."""
        return reduce(rules.play_round, self.rounds(), self.start())

    def _repr_html_(self) -> str:
        """How a notebook draws it."""
        from sotopia_env.core.notebook import in_notebook

        return in_notebook(self)


_OPTIONAL = ("credit", "narration")
_FIELDS = tuple(each.name for each in fields(Episode) if each.name not in _OPTIONAL)


def record(state: State, *, id: str = "", agents: Mapping[str, str] | None = None, error: str | None = None) -> Episode:
    """The record of a state. A game that ended gets its payoffs; one in progress or cut off by `error` gets none."""
    setup = state.setup
    seats = setup.scenario.agents
    ended = state.stop_reason is not None and error is None
    outcome = rules.payoffs(state) if ended else None
    return Episode(
        id=id,
        scenario=setup.scenario,
        seed=setup.seed,
        max_turns=setup.max_turns,
        agents=dict(agents or dict.fromkeys(seats, "")),
        status=COMPLETE if ended else IN_PROGRESS if error is None else FAILED,
        stop_reason=state.stop_reason if ended else "error" if error else None,
        turns=[turn_record(turn) for turn in state.turns],
        rewards=dict(zip(seats, map(float, outcome.payoffs), strict=True)) if outcome else dict.fromkeys(seats),
        scores={agent: {"points": float(outcome.points[s])} if outcome else {} for s, agent in enumerate(seats)},
        metrics={name: _plain(value) for name, value in outcome.metrics.items()} if outcome else {},
        error=error,
        narration=narration_records(state) or (),
    )


def turn_record(turn: Turn) -> TurnRecord:
    entry: TurnRecord = {"turn": turn.clock, "agent": AGENTS[turn.seat], "type": turn.type, "text": turn.text}
    if turn.to:
        entry["to"] = [AGENTS[seat] for seat in turn.to]
    if turn.move:
        entry["move"] = turn.move.copy()
    kind, text, to, move, error, info = turn.action
    if turn.error:
        entry["error"] = turn.error
        entry["attempt"] = {"type": kind, "text": text, "to": list(to), "move": move and move.copy(), "error": error}
    if info:
        entry["info"] = dict(info)
    if turn.stage and turn.stage.audience is not None:
        entry["seen_by"] = [AGENTS[seat] for seat in sorted({turn.seat, *turn.stage.audience})]
    return entry


def _plain(metric: float | None) -> float | None:
    """True and false stay so, since a summary treats them as a rate."""
    return metric if metric is None or isinstance(metric, bool) else float(metric)


def _attempted(turn: Mapping[str, Any]) -> Action:
    given = turn.get("attempt") or {key: turn.get(key) for key in ("type", "text", "to", "move")}
    return as_action({**given, "info": turn.get("info")})
