"""SMSR's two stages against plain SFT and plain GRPO, with a tiny model and several seeds."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Annotated, Literal, TypedDict, Unpack

from sotopia_env.agents.solver import TEMPERATURE
from sotopia_env.core.config import Option, configured, resolve
from sotopia_env.core.seeds import derive
from sotopia_env.inputs.paths import Folder
from sotopia_env.questions.library import load_questions
from sotopia_env.questions.readers.files import write_questions
from sotopia_env.questions.types import Questions
from sotopia_env.scaffold.prompts import read_prompts
from sotopia_env.tables.types import Table
from sotopia_env.training.backend import one_thread, require_training
from sotopia_env.training.config import Progress
from sotopia_env.training.grpo.calls import SharedCaps
from sotopia_env.training.recipes.evaluation import EvaluationSet, Values, folder_name, gain_of_seeds, seeds_table
from sotopia_env.training.recipes.smsr import QuestionStudent
from sotopia_env.training.recipes.smsr_config import SmsrConfig
from sotopia_env.training.recipes.smsr_start import make_pool, make_start
from sotopia_env.training.recipes.smsr_tasks import Case, belief_case, control_case
from sotopia_env.training.recipes.stages import RESULTS, Stages

PLAIN, FIRST, SECOND = "plain SFT", "stage 1", "stage 2"
AFTER_PLAIN, AFTER_FIRST = "plain SFT + GRPO", "stage 1 + GRPO"
METHODS = {PLAIN: None, FIRST: None, AFTER_PLAIN: PLAIN, AFTER_FIRST: FIRST, SECOND: FIRST}
"""Each way of training, and the one that its GRPO goes on from."""
SFT_BATCH = 16


@dataclass(frozen=True)
class Plan:
    case: Callable[[str, Random, str], Case]
    start_steps: int
    start_cases: int
    traces: int
    checks: int
    sft_steps: int
    grpo_steps: int
    groups: int
    """In a step of GRPO."""
    validation: int
    test: int
    sft_rates: tuple[float, ...] = (5e-4, 1.5e-3, 4.5e-3)
    grpo_rates: tuple[float, ...] = (5e-5, 2e-4, 8e-4)
    temperature: float = TEMPERATURE
    baselines: tuple[str, ...] = (PLAIN, AFTER_PLAIN, AFTER_FIRST)

    @property
    def methods(self) -> list[str]:
        return [method for method in METHODS if method in (*self.baselines, FIRST, SECOND)]


PLANS = {
    "beliefs": Plan(
        belief_case,
        start_steps=2600,
        start_cases=8000,
        traces=2000,
        checks=600,
        sft_steps=400,
        grpo_steps=40,
        groups=16,
        validation=400,
        test=800,
    ),
    "control": Plan(
        control_case,
        start_steps=200,
        start_cases=500,
        traces=800,
        checks=100,
        sft_steps=200,
        grpo_steps=100,
        groups=12,
        validation=200,
        test=400,
        sft_rates=(3e-3,),
        grpo_rates=(4e-4,),
        temperature=0.5,  # A strategy is one token here, which at 1 would be drawn by luck once in a few hundred.
        baselines=(PLAIN, FIRST, AFTER_FIRST),
    ),
}


class StudyConfig(TypedDict, total=False):
    task: Annotated[Literal["beliefs", "control"], Option("beliefs", "In control, each stage must help.")]
    seeds: Annotated[int, Option(3, "How often each method is trained, from one start and on new stories.", least=1)]
    split: Annotated[Literal["validation", "test"], Option("test", "The split to evaluate on.")]
    progress: Progress


class StudySummary(TypedDict):
    table: Table
    rates: dict[str, float]
    """Each method's learning rate."""
    validation: dict[str, dict[str, float]]
    """The first seed's accuracy at each rate that was tried, where there was a choice."""
    passed: bool | None
    """In the control, whether stage 1 beat plain SFT, and stage 2 every baseline, each by a 95% interval."""


@configured
def study_smsr(out: Folder, **config: Unpack[StudyConfig]) -> StudySummary:
    """Make a tiny model, and compare SMSR's stages on it with plain SFT and plain GRPO. The same call resumes.

    Args:
        out: Gets the start, the held-out stories, a folder for each seed, and the results.
    """
    require_training()
    stages, plan = Stages(Path(out).expanduser().resolve(), config["progress"]), PLANS[config["task"]]
    # The start can follow only the prompts that it was taught with.
    prompts = {name: prompt.template for name, prompt in read_prompts().items()}
    sizes = {name: value for name, value in vars(plan).items() if name not in ("case", "baselines")}
    stages.claim("study.json", {"task": config["task"], **sizes, "prompts": prompts})
    with one_thread():
        study = Study(stages, plan)
        students = [study.student(seed) for seed in range(config["seeds"])]
        trained = [*map(study.train, students)]
        agents = {"start": [students[0].plain()], "scaffold": [students[0].teacher()]}
        agents |= {method: [each[method] for each in trained] for method in plan.methods}
        scores = {
            name: [study.score(config["split"], f"{name} seed {seed}", agent) for seed, agent in enumerate(own)]
            for name, own in agents.items()
        }
    title = f"Accuracy at {config['task']}, on {getattr(plan, config['split'])} {config['split']} stories"
    table = seeds_table(title, scores, {name: scores[name] for name in plan.baselines})
    # Plain GRPO can do harm, so a stage 2 that did nothing might beat that alone.
    pairs = (FIRST, PLAIN), *((SECOND, other) for other in plan.baselines)
    gains = (gain_of_seeds(scores[stage], scores[other]) for stage, other in pairs)
    passed = all((gain["low"] or 0) > 0 for gain in gains) if config["task"] == "control" else None
    summary = StudySummary(table=table, rates=study.rates, validation=study.validation, passed=passed)
    stages.save(RESULTS, summary)
    return summary


class Study:
    """Making one makes the start and its pool. No story of a held-out split is ever trained on."""

    def __init__(self, stages: Stages, plan: Plan) -> None:
        self.stages, self.plan, self.start, self.pool = stages, plan, stages.out / "start", stages.out / "pool"
        self.rates: dict[str, float] = {}
        self.validation: dict[str, dict[str, float]] = {}
        self._held_out, self._stories = dict[str, EvaluationSet](), set[str]()
        for split, count in (("validation", plan.validation), ("test", plan.test)):
            asked = self._stored(split, count)
            self._held_out[split] = EvaluationSet(stages, asked, split, None, progress=False)
            self._stories |= {each.story for each in asked}
        if not self.start.is_dir():
            make_start(self._cases("start", 0, plan.start_cases), self.start, plan.start_steps, stages.progress)
        self.strategies = list(self._cases("start", 0, 1)[0].readings)
        make_pool(self.pool, self.strategies, self.start)

    def student(self, seed: int) -> QuestionStudent:
        plan, folder = self.plan, self.stages.out / f"seed-{seed}"
        config = SmsrConfig(
            questions=[case.question for case in self._cases("traces", seed, plan.traces)],
            check_questions=[case.question for case in self._cases("checks", seed, plan.checks)],
            pool=self.pool,
            group=len(self.strategies),
            max_steps=plan.sft_steps,
            grpo_steps=plan.grpo_steps,
            batch_size=SFT_BATCH,
            schedule="linear",
            lora=0,
            precision="float32",
            save_steps=plan.sft_steps,
            seed=seed,
            progress=False,
        )
        config = resolve(SmsrConfig, config)
        student = QuestionStudent(self.start, folder, config, SharedCaps(folder, config))
        student.groups, student.temperature = plan.groups, plan.temperature
        student.stages.progress = self.stages.progress
        return student

    def train(self, student: QuestionStudent) -> dict[str, str]:
        """The agent that each method gives. The first student tries every rate, and the others take its best."""
        student.collect()
        agents = {}
        for method in self.plan.methods:
            if method not in self.rates:
                self.rates[method] = self._best_rate(student, method)
            agents[method] = self._train(student, method, self.rates[method])
        return agents

    def score(self, split: str, name: str, agent: str) -> Values:
        return self._held_out[split].run(name, agent).values

    def _best_rate(self, student: QuestionStudent, method: str) -> float:
        rates = self.plan.grpo_rates if METHODS[method] else self.plan.sft_rates
        if len(rates) == 1:
            return rates[0]
        scores = {
            rate: fmean(self.score("validation", _stage(method, rate), self._train(student, method, rate)).values())
            for rate in rates
        }
        self.validation[method] = {f"{rate:g}": score for rate, score in scores.items()}
        return max(scores, key=scores.__getitem__)

    def _train(self, student: QuestionStudent, method: str, rate: float) -> str:
        stage = _stage(method, rate)
        if (earlier := METHODS[method]) is None:
            student.imitate(stage, "none" if method == PLAIN else "strategy", rate)
            return student.trained(stage)
        start = _stage(earlier, self.rates[earlier])
        has_failures = student.reinforce(stage, start, f"{start}-failures", rate, plain=method != SECOND)
        return student.trained(stage if has_failures else start)

    def _stored(self, split: str, count: int) -> Questions:
        """A held-out split. It is made once, and its file appears only when it is whole."""
        file, unfinished = self.stages.out / f"{split}.jsonl", self.stages.out / f".{split}.jsonl"
        if not file.is_file():
            drawn = (case.question for case in self._cases(split, 0, count))
            unfinished.unlink(missing_ok=True)
            write_questions(
                load_questions(replace(each, tags={**each.tags, "split": split}) for each in drawn), unfinished
            )
            unfinished.rename(file)
        return load_questions(file)

    def _cases(self, purpose: str, seed: int, count: int) -> list[Case]:
        rng = Random(derive("smsr study", purpose, seed))
        drawn = (self.plan.case(f"{purpose}-{seed}-{number}", rng, purpose) for number in itertools.count())
        return list(itertools.islice((case for case in drawn if case.question.story not in self._stories), count))


def _stage(method: str, rate: float) -> str:
    return f"{folder_name(method)}-at-{rate:g}"
