"""What each part of SocialAgent adds, on held-out questions and on a game."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypedDict, Unpack

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.llm import VOTING_TEMPERATURE, trained_on
from sotopia_env.agents.scripted import EXPERTS
from sotopia_env.core.config import changed, configured, options_of, part
from sotopia_env.core.errors import InputError, refuse_unused
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import some_of, split_spec, with_settings
from sotopia_env.models.presets import expand
from sotopia_env.questions.readers.records import split_name
from sotopia_env.questions.task import LIKELIHOOD
from sotopia_env.runs.options import CallOptions
from sotopia_env.scaffold.agent import ScaffoldSettings, load_scaffold
from sotopia_env.tables.types import Table
from sotopia_env.training.grpo.calls import SharedCaps
from sotopia_env.training.output import write_json
from sotopia_env.training.recipes.ablation_exams import AblationConfig, Exam, GameExam, QuestionExam
from sotopia_env.training.recipes.evaluation import EvaluationResult, paired_table
from sotopia_env.training.recipes.smsr import QuestionStudent, SeatStudent, Student
from sotopia_env.training.recipes.smsr_config import SmsrConfig, StudentConfig, local_model

RESULTS = "ablation.json"
CONDITIONS = {
    "likelihood": "direct, by likelihood",
    "direct": "direct",
    "thought": "chain of thought",
    "votes": "self-consistency",
    "roles": "roles",
    "pool": "roles + pool",
}
"""Each one's name in `conditions`, and in the table."""
WEIGHED, DIRECT, THOUGHT, VOTES, ROLES, POOL = CONDITIONS.values()
PLAIN = "plain SFT"
_WITHOUT_STUDENT = {"embedder", "lessons", "thought", "seed", "progress", *options_of(CallOptions)}


class AblationSummary(TypedDict):
    """Each has the keys `questions` and `game`, for those that were given."""

    tables: dict[str, Table]
    training: dict[str, dict[str, Any]]
    """SMSR's summary, with that of `plain` SFT. It is empty without a student."""


@configured
def ablate(model: Folder, out: Folder, **config: Unpack[AblationConfig]) -> AblationSummary:
    """Teach a pool and a student on each task's train split, then evaluate every condition. The same call resumes.

    Args:
        model: As for `train_smsr`, or without a student as for `evaluate`. It may carry the settings of `social:`.
        out: Gets a folder for each task, and the results.
    """
    folder = Path(out).expanduser().resolve()
    spec, caps = local_model(model) if config["student"] else _written_out(model), SharedCaps(folder, config)
    exams, wanted = _exams(spec, folder, config, caps), _wanted(spec, config)
    students = {task: _student(spec, exam, caps) for task, exam in exams.items() if config["student"]}
    results = AblationSummary(tables={}, training={})
    for task, exam in exams.items():
        scores = _prompted(exam, spec, wanted)
        if student := students.get(task):
            exam.teach_pool(spec)
            results["training"][task] = {**student.train(), "plain": student.imitate("plain", "none")}
            stages = {PLAIN: "plain", "stage 1": "stage1", "stage 2": "stage2"}
            trained = {name: stage for name, stage in stages.items() if (exam.stages.out / stage).exists()}
            scores |= {name: exam.score(name, student.trained(stage)) for name, stage in trained.items()}
        results["tables"][task] = _table(exam, scores)
    write_json(folder / RESULTS, results)
    return results


def _written_out(model: Folder) -> str:
    """A preset's settings, in the string itself."""
    name, settings = expand(str(model).removeprefix("social:"))
    return with_settings(name, **settings | {"label": None})


def _exams(spec: str, folder: Path, config: AblationConfig, caps: SharedCaps) -> dict[str, Exam]:
    if not (config["questions"] or config["scenario"]):
        raise InputError("there is nothing to evaluate on. Give questions, a scenario or both.")
    if split_name(config["split"]) == "train":
        raise InputError("the pool or student learns from the train split. Evaluate on validation or test.")
    if not config["student"]:
        unused = {*changed(StudentConfig, config)} - _WITHOUT_STUDENT
        refuse_unused("no student", game_steps=config["game_steps"], **dict.fromkeys(sorted(unused), True))
    exams: dict[str, Exam] = {}
    if questions := config["questions"]:
        learned = trained_on(load_scaffold(f"social:{spec}", {}).model.folder)
        exams["questions"] = QuestionExam(folder / "questions", config, caps, questions, learned)
    if scenario := config["scenario"]:
        exams["game"] = GameExam(folder / "game", config, caps, scenario)
    return exams


def _wanted(spec: str, config: AblationConfig) -> set[str]:
    """The conditions to run, once it is clear that this model can be run under them."""
    name, settings = split_spec(spec)
    if fixed := settings.keys() & {"think", "thought", "votes", "pool", "explore"}:
        raise InputError(f"{name}: each condition sets {min(fixed)} for itself. Remove it.")
    local, given = load_scaffold(f"social:{spec}", {}).model.local, config["conditions"]
    if config["scenario"] and any(each.name == name for each in load_agent(config["partner"]).models):
        raise InputError("the partner is the model itself, so their calls could not be counted apart. Give another.")
    if given is None:
        return {*CONDITIONS.values()} - (set() if local else {WEIGHED})
    wanted = {CONDITIONS[each] for each in some_of("conditions", "condition", given, CONDITIONS)}
    if VOTES in wanted and ROLES not in wanted:
        raise InputError("conditions: there are as many votes as the roles take calls. Add roles.")
    if wanted == {WEIGHED} and config["scenario"]:
        raise InputError("conditions: likelihood is for questions alone. Add another, or give --scenario ''.")
    return wanted


def _student(spec: str, exam: Exam, caps: SharedCaps) -> Student:
    config = exam.config
    shared = part(SmsrConfig, {key: value for key, value in part(StudentConfig, config).items() if key != "lessons"})
    shared |= SmsrConfig(pool=exam.pool, embedder=None)
    if isinstance(exam, GameExam):
        own = SmsrConfig(scenario=config["scenario"], partner=config["partner"], max_turns=config["max_turns"])
        own |= SmsrConfig(cases=config["practice"], checks=exam.lessons, tries=1)
        own |= SmsrConfig(grpo_steps=config["game_steps"] or config["grpo_steps"])
        return SeatStudent(spec, exam.stages.out, shared | own, caps)
    own = SmsrConfig(questions=config["questions"], check_questions=config["exam_questions"])
    return QuestionStudent(spec, exam.stages.out, shared | own | SmsrConfig(language=config["language"]), caps)


def _prompted(exam: Exam, spec: str, wanted: Collection[str]) -> dict[str, EvaluationResult]:
    """The conditions that change no weights. The dearest and least needed comes last, in case a cap is met."""
    plain = with_settings(spec, **dict.fromkeys(ScaffoldSettings.__dataclass_fields__))
    local, scores = spec.startswith("hf:"), {}
    # A limit on the reply would leave no room for the thought.
    thinker = with_settings(plain, think="steps", thought=exam.config["thought"] if local else None, max_tokens=None)
    if WEIGHED in wanted and isinstance(exam, QuestionExam):
        scores[WEIGHED] = exam.score(WEIGHED, plain, LIKELIHOOD)
    for name, agent in {DIRECT: plain, ROLES: with_settings(f"social:{spec}", label="roles"), THOUGHT: thinker}.items():
        if name in wanted:
            scores[name] = exam.score(name, agent)
    if POOL in wanted:
        exam.teach_pool(spec)
        scores[POOL] = exam.score(POOL, with_settings(f"social:{spec}", pool=exam.pool, label="roles and pool"))
    if VOTES in wanted:
        votes, is_greedy = max(2, math.ceil(scores[ROLES].calls)), not float(split_spec(spec)[1].get("temperature", 1))
        voter = with_settings(thinker, votes=votes, **{"temperature": VOTING_TEMPERATURE} if is_greedy else {})
        scores[VOTES] = exam.score(VOTES, voter)
    return {name: scores[name] for name in CONDITIONS.values() if name in scores}


def _table(exam: Exam, scores: dict[str, EvaluationResult]) -> Table:
    """Each row is compared with those that a part of the scaffold must beat."""
    others, marks = {}, {}
    if isinstance(exam, QuestionExam):
        others["chance"] = exam.chances
    elif isinstance(exam, GameExam):
        players = {"silence": "scripted:silent", "random play": "scripted:random"}
        players |= {"expert": "scripted:expert"} if exam.game in EXPERTS else {}
        marks = {name: exam.score(name, agent) for name, agent in players.items()}
        others["silence"] = marks["silence"].values
    compared = {"likelihood": WEIGHED} | {name: name for name in (DIRECT, VOTES, ROLES, PLAIN)}
    others |= {title: scores[name].values for title, name in compared.items() if name in scores}
    table = paired_table(exam.title, scores, others)
    table["note"] += exam.note
    # The scripted players are compared with nothing: their wider intervals would hide the power that the rest have.
    return table | {"rows": {name: {"score": each.score} for name, each in marks.items()} | dict(table["rows"])}
