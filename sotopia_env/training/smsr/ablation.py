"""What each part of SocialAgent adds, on held-out questions and on a game."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from sotopia_env.core.errors import InputError
from sotopia_env.display.card import Cell, Table
from sotopia_env.questions.card import chance
from sotopia_env.questions.evaluation import GENERATION, LIKELIHOOD, evaluate
from sotopia_env.questions.library import load_questions
from sotopia_env.questions.records import read_answers
from sotopia_env.runs.episodes import run
from sotopia_env.runs.records import Folder, cluster_of, read_episodes
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.stats.means import Estimate, clustered_mean
from sotopia_env.training.smsr.run import PARTNER, Refinement
from sotopia_env.training.smsr.subjects import SEAT
from sotopia_env.training.stages import Summary

RESULTS = "ablation.json"
DIRECT, WEIGHED, PLAIN = "direct", "direct, by likelihood", "plain SFT"
Values = dict[tuple[str, str], float]
"""By cluster and item."""


@dataclass(frozen=True)
class _Showing:
    values: Values
    calls: float
    tokens: float
    """For one decision, without the embedder's."""


def ablate(
    model: Folder,
    out: Folder,
    *,
    questions: str | None = "tom-hard",
    scenario: str | None = "bargain",
    split: str = "test",
    items: int = 420,
    episodes: int = 100,
    practice: int = 100,
    game_steps: int | None = None,
    partner: str = PARTNER,
    max_turns: int = 6,
    **options: Any,
) -> Summary:
    """Train a student on each subject's train split, then examine every condition on `split`. The call resumes.

    `items` and `episodes` are the exams' sizes. In the game, the scaffold plays `practice` episodes for its traces,
    and a third as many for the pool and for the failures. `options` are those of `train_smsr`.
    """
    if not (questions or scenario):
        raise InputError("there is nothing to examine. Give questions, a scenario or both.")
    folder, work = Path(out).expanduser(), dict[str, tuple[Refinement, Callable[[Refinement], Table]]]()
    if questions:
        load_questions(questions, split=split, items=1)
        quiz = Refinement(model, folder / "questions", questions=questions, **options)
        work["questions"] = quiz, partial(_on_questions, questions, split, items)
    if scenario:
        if load_scenarios(scenario, split)[0].game is None:
            raise InputError(
                f"{scenario} is not a game. The ablation needs computed payoffs: give one such as bargain."
            )
        few = max(2, practice // 3)
        counts: dict[str, Any] = {"cases": practice, "lessons": few, "checks": few, "tries": 1}
        counts |= {"grpo_steps": game_steps} if game_steps else {}
        seat = Refinement(
            model, folder / "game", scenario=scenario, partner=partner, max_turns=max_turns, **options | counts
        )
        work["game"] = seat, partial(_on_game, scenario, split, episodes, partner, max_turns)
    results: Summary = {"tables": {}, "training": {}}
    for name, (refinement, examine) in work.items():
        results["training"][name] = refinement.train() | {"plain": refinement.imitate("plain", "none")}
        results["tables"][name] = examine(refinement)
    (folder / RESULTS).write_text(json.dumps(results, indent=1), encoding="utf-8")
    return results


def _conditions(refinement: Refinement, examine: Callable[[str, str], _Showing]) -> dict[str, _Showing]:
    roles = examine("roles", refinement.scaffold(label="roles"))
    thinker = {"think": "steps", "thought": refinement.plan.thought}
    agents = {
        DIRECT: refinement.plain(),
        "chain of thought": refinement.plain(**thinker),
        "self-consistency": refinement.plain(**thinker, votes=max(2, round(roles.calls))),
        "roles": "",
        "roles + pool": refinement.scaffold(pool=refinement.pool, label="roles and pool"),
        PLAIN: refinement.trained("plain"),
        "stage 1": refinement.trained("stage1"),
        **({"stage 2": refinement.trained("stage2")} if (refinement.stages.out / "stage2").exists() else {}),
    }
    return {name: examine(name, agent) if agent else roles for name, agent in agents.items()}


def _on_questions(questions: str, split: str, items: int, refinement: Refinement) -> Table:
    chances: Values = {}

    def examine(name: str, agent: str, method: str = GENERATION) -> _Showing:
        settings: dict[str, Any] = {"method": method, "split": split, "items": items, **refinement.running}
        stage = _stage(split, name)
        summary = refinement.stages.do(stage, lambda folder: evaluate(questions, agent, folder, **settings))
        answers = {
            (each.question.cluster, each.question.id): each for each in read_answers(refinement.stages.out / stage)
        }
        chances.update((key, chance(answer.question)) for key, answer in answers.items())
        return _showing({key: bool(answer.right) for key, answer in answers.items()}, summary, agent, len(answers))

    shown = {WEIGHED: examine(WEIGHED, refinement.plain(), LIKELIHOOD)} | _conditions(refinement, examine)
    others = {"chance": chances, "likelihood": shown[WEIGHED].values, PLAIN: shown[PLAIN].values}
    return _table(
        f"Accuracy on {questions}, {split}: {len(chances)} items, chance {fmean(chances.values()):.3f}", shown, others
    )


def _on_game(scenario: str, split: str, episodes: int, partner: str, max_turns: int, refinement: Refinement) -> Table:
    def examine(name: str, agent: str) -> _Showing:
        settings: dict[str, Any] = {"split": split, "episodes": episodes, "max_turns": max_turns, **refinement.running}
        stage = _stage(split, name)
        summary = refinement.stages.do(stage, lambda folder: run(scenario, [agent, partner], folder, **settings))
        played = read_episodes(refinement.stages.out / stage)
        values = {(cluster_of(each.scenario), each.id): each.rewards[SEAT] or 0.0 for each in played}
        return _showing(values, summary, agent, summary["agents"][SEAT]["turns"]["turns"])

    shown = _conditions(refinement, examine)
    others = {name: shown[name].values for name in (DIRECT, PLAIN)}
    return _table(f"Payoff at {scenario}, {split}: {episodes} episodes against {partner}", shown, others)


def _stage(split: str, name: str) -> str:
    return f"exams/{split}/{'-'.join(filter(str.isalnum, name.replace(',', ' ').replace('-', ' ').lower().split()))}"


def _showing(values: Values, summary: Summary, agent: str, decisions: int) -> _Showing:
    name = agent.removeprefix("social:").partition("?")[0]
    used = [each for each in summary["usage"]["models"] if each["model"] == name]
    tokens = sum(each["prompt_tokens"] + each["completion_tokens"] for each in used)
    return _Showing(values, sum(each["calls"] for each in used) / decisions, tokens / decisions)


def _table(title: str, shown: dict[str, _Showing], others: dict[str, Values]) -> Table:
    def gain(values: Values, other: Values) -> Estimate | None:
        paired = ((key[0], float(value - other[key])) for key, value in values.items())
        return None if values is other else clustered_mean(paired)

    rows: dict[str, dict[str, Cell]] = {
        name: {
            "score": clustered_mean((key[0], value) for key, value in each.values.items()),
            **{f"over {other}": gain(each.values, values) for other, values in others.items()},
            "calls": each.calls,
            "tokens": round(each.tokens),
        }
        for name, each in shown.items()
    }
    note = (
        "95% intervals, clustered; differences are paired. Calls and tokens are for one decision, less the embedder's."
    )
    return Table(title=title, note=note, rows=rows)
