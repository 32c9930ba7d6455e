"""Credit for a stored run. Its rollouts are jobs of the runner, so they are batched, resumed and spread like any."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sotopia_env.agents.catalog import Seating, load_agent, seat_agents
from sotopia_env.agents.types import Agent
from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import as_seed, digest
from sotopia_env.judges.dimensions import Dimension
from sotopia_env.judges.judge import Judge, JudgeLike, as_judge
from sotopia_env.models.model import load_model
from sotopia_env.runs.options import Options
from sotopia_env.runs.records import ROSTER, Folder, first_settings, run_settings, stored_episodes
from sotopia_env.runs.runner import Runner, drive
from sotopia_env.runs.settings import differences, record_versions
from sotopia_env.runs.store import Job, Result, Store
from sotopia_env.runs.summary import count_errors
from sotopia_env.savoir.attribution import RATING, ROLLOUT, Attribution, Crediting, check_budget
from sotopia_env.savoir.coalitions import KEEP_REPLIES
from sotopia_env.savoir.forecast import forecast
from sotopia_env.savoir.methods import BY_RULE, NEED_RATINGS, WITH_ROLLOUTS, Method
from sotopia_env.savoir.ratings import Rater
from sotopia_env.savoir.replay import REWARD, Rollouts, Weights, read_weights


def credit(
    folder: Folder,
    *,
    method: str = "shapley",
    replay: str = KEEP_REPLIES,
    budget: int | None = None,
    weights: str | Weights | None = None,
    seed: int = 0,
    target_error: float | None = None,
    agents: Seating | None = None,
    judge: JudgeLike = None,
    rater: str | None = None,
    only: str | Sequence[str] | None = None,
    dry_run: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Add credit to a run's episodes, and return a summary. The same call resumes; exports show the latest call's.

    `agents` and `judge` play and score the rollouts, and are by default the run's own. `only` names the agents
    to credit. With `dry_run`, nothing is spent, and the summary is a forecast.
    """
    seed = as_seed(seed)
    how, only = Options(**options), [only] if isinstance(only, str) else sorted(only or ())
    chosen = Method(method, replay, budget, read_weights(weights), seed, target_error)
    with Store(folder, write=not dry_run) as store:
        seats, has_open, total = _survey(store, chosen, only)
        crediting = _crediting(store, chosen, seats, has_open, agents, judge, rater)
        if dry_run:
            return forecast(store, crediting, _complete(store, only))
        crediting.weights(next(_complete(store, only))[0])  # wrong ones are refused before anything changes
        settings = crediting.identity() | {"only": only or None}
        kind = f"credit {digest(settings)}"
        store.put_note(kind, settings)
        record_versions(store)

        async def main(runner: Runner) -> None:
            async def attribute(item: tuple[Episode, list[str]]) -> None:
                episode, credited = item
                job = Job(kind, episode.id)
                known, _ = store.result(job)
                if not (known and _is_final(known, episode)):
                    attribution = Attribution(episode, crediting, runner.do)
                    body: dict[str, Any] = {"credit": await attribution.credit(credited), "scores": episode.scores}
                    body |= {"rollouts": attribution.rollouts, "errors": Counter(attribution.errors)}
                    store.put_result(job, Result(body, next(iter(attribution.errors), None)))
                if not runner.finished:  # only now, so that a command that fails outright hides no earlier credit
                    store.put_note("credit", kind)

            # A few episodes at a time fill every slot with rollouts, and those of one episode share its prefixes.
            width = max(2, how.concurrency // 8) if chosen.name not in BY_RULE else None
            await runner.each(_complete(store, only), attribute, width)

        models = [*crediting.rollouts.models, *([crediting.rater.model] if crediting.rater else [])]
        return _summary(store, kind, total, drive(store, how, main, total=total, unit="episodes", models=models))


def _is_final(known: Result, episode: Episode) -> bool:
    """Not if anything failed, or if the episode has been scored since."""
    return not known.error and None not in known.body["credit"].values() and known.body["scores"] == episode.scores


def _complete(store: Store, only: Sequence[str] | None) -> Iterator[tuple[Episode, list[str]]]:
    """Each episode that was played to its end, with the agents to credit."""
    for episode in stored_episodes(store):
        credited = [agent for agent in episode.scenario.agents if not only or agent in only]
        if episode.status == COMPLETE and credited:
            yield episode, credited


def _survey(store: Store, method: Method, only: Sequence[str] | None) -> tuple[Sequence[str], bool, int]:
    """The seats of the largest episode, whether any is open, and how many there are. Checks the budget on the way."""
    run_settings(store)
    size, has_open, total = 0, False, 0
    for episode, credited in _complete(store, None):
        check_budget(episode, [agent for agent in credited if not only or agent in only], method)
        size, has_open = max(size, len(credited)), has_open or episode.scenario.game is None
        total += not only or any(agent in only for agent in credited)
    if not size:
        raise InputError(f"{store.folder} holds no complete episode. Give a run of episodes, or finish this one.")
    for agent in set(only or ()) - set(AGENTS[:size]):
        raise InputError(unknown("agent", agent, AGENTS[:size]))
    return AGENTS[:size], has_open, total


def _crediting(
    store: Store,
    method: Method,
    seats: Sequence[str],
    has_open: bool,
    agents: Seating | None,
    judge: JudgeLike,
    rater: str | None,
) -> Crediting:
    players: dict[str, Agent] = {}
    by_label = method.name in WITH_ROLLOUTS and not agents and store.note(ROSTER) is not None
    if by_label:
        players = _entrants(store)
    elif method.name in WITH_ROLLOUTS:
        players = seat_agents(agents, seats) if agents else _own_agents(store, seats)
    scorer, given = None, as_judge(judge)
    if has_open or set(method.weights or ()) - {"points", REWARD}:
        scorer = given or _own_judge(store)
        if scorer is None and method.name not in BY_RULE:
            raise InputError(f"{store.folder} has no judge to score its rollouts. Name one with --judge.")
        if scorer is None and not any(any(episode.scores.values()) for episode, _ in _complete(store, None)):
            raise InputError(f"no episode in {store.folder} has a score to share. Name a judge with --judge.")
    elif given:
        raise InputError("a game's payoff needs no judge. Leave --judge out, or weigh its dimensions with --weights.")
    if rater and method.name not in (*NEED_RATINGS, "singular"):
        raise InputError(f"the method {method.name!r} uses no ratings. Leave --rater out.")
    if method.name in NEED_RATINGS and not rater:
        raise InputError(f"the method {method.name!r} needs a model to rate utterances. Name one with --rater.")
    same_judge = given is None or not any(differences(run_settings(store).get("judge"), given.identity()))
    rated_by = Rater(load_model(rater)) if rater else None
    return Crediting(method, Rollouts(players, scorer), rated_by, same_judge, by_label)


def _own_agents(store: Store, seats: Sequence[str]) -> dict[str, Agent]:
    specs, settings = store.note("agents") or {}, first_settings(store)
    return {seat: _again(store, seat, specs.get(seat), settings.get("agents", {}).get(seat, {})) for seat in seats}


def _entrants(store: Store) -> dict[str, Agent]:
    """By label, the players of a tournament's complete episodes."""
    roster = store.note(ROSTER)
    played = {label for episode, _ in _complete(store, None) for label in episode.agents.values()}
    return {label: _again(store, label, roster[label]["spec"], roster[label]["identity"]) for label in sorted(played)}


def _again(store: Store, who: str, spec: str | None, recorded: dict[str, Any]) -> Agent:
    if not spec or recorded.get("policy") == "human":
        raise InputError(f"{store.folder} does not name a policy that can play {who} again. Name one with --agent.")
    agent = load_agent(spec)
    for change in differences(recorded, {"label": recorded.get("label"), **agent.identity()}):
        raise InputError(f"{spec} has changed since the run: {change}. Name the rollouts' policy with --agent.")
    return agent


def _own_judge(store: Store) -> Judge | None:
    specs, recorded = store.note("judge"), run_settings(store).get("judge")
    if not specs or not recorded:
        return None
    judge = Judge(specs, [Dimension(**each) for each in recorded["dimensions"]], recorded["samples"])
    for change in differences(recorded, judge.identity()):
        raise InputError(f"the run's judge has changed: {change}. Name the rollouts' judge with --judge.")
    return judge


def _summary(store: Store, kind: str, total: int, stopped: str | None) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for body in store.results(kind):
        found = [each for each in body["credit"].values() if each]
        counts.update(
            credited=1,
            rollouts=body["rollouts"],
            utterances=sum(len(each["values"]) for each in found),
            agents_without_credit=len(body["credit"]) - len(found),
        )
        errors.update(body["errors"])
    names = ("credited", "utterances", "agents_without_credit", "rollouts")
    return {
        "episodes": total,
        **{name: counts[name] for name in names},
        "failed_rollouts": sum(count for error, count in errors.items() if error.startswith("a rollout failed")),
        "pending": total - counts["credited"],
        "stopped": stopped,
        "errors": count_errors(errors.elements()),
        "usage": store.usage(ROLLOUT, RATING),
        "settings": store.note(kind),
        "versions": store.note("versions"),
    }
