"""Strategy-Mediated Self-Refinement: distilling SocialAgent into its own model, with no stronger teacher.

It learns a pool, runs SFT on the scaffold's successes, and then GRPO under several strategies where the student fails.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, TypeVar, Unpack

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.llm import SAMPLING
from sotopia_env.agents.solver import LOCAL_MAX_TOKENS, TEMPERATURE, DecisionRequest
from sotopia_env.agents.thinking import Think
from sotopia_env.core.config import changed, configured, part
from sotopia_env.core.errors import InputError, refuse_unused
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import split_spec, with_settings
from sotopia_env.judges.judge import as_judge
from sotopia_env.models.blocking import wait
from sotopia_env.questions.asking import question_request, reply_for
from sotopia_env.questions.library import ALL
from sotopia_env.questions.records import read_answers
from sotopia_env.questions.task import evaluate
from sotopia_env.questions.types import Questions
from sotopia_env.runs.episodes import run
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.records import cluster_of
from sotopia_env.runs.resuming import has_first_defaults, keep_style, pass_on_prompt
from sotopia_env.runs.turns import played_turns
from sotopia_env.scaffold.agent import ScaffoldSettings, load_scaffold
from sotopia_env.scaffold.memory import situation
from sotopia_env.scaffold.pool import Pool
from sotopia_env.scaffold.successes import judge_turns
from sotopia_env.scaffold.task import learn, start_pool
from sotopia_env.training.backend import require_training
from sotopia_env.training.config import TrainConfig, train_config
from sotopia_env.training.grpo.calls import SharedCaps, add_usage, open_calls, stored_usage
from sotopia_env.training.grpo.config import after_sft
from sotopia_env.training.grpo.datasets import Dataset, EpisodeDataset, QuestionDataset, Start, StoredTurns
from sotopia_env.training.grpo.partners import as_matchmaker
from sotopia_env.training.grpo.rewards import Correct, OutcomeReward, Reward, require_scored
from sotopia_env.training.grpo.run import optimize
from sotopia_env.training.grpo.samples import Sampling
from sotopia_env.training.offline import SftSummary, train_sft
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.smsr_config import PARTNER, SmsrConfig, SmsrSummary, local_model
from sotopia_env.training.recipes.smsr_traces import Success, WinningStrategies, prefill, student_set
from sotopia_env.training.recipes.stages import Stages, stage_questions
from sotopia_env.training.splits import training_scenarios

SEAT = "agent_0"
TOP = 0.5
"""The share of the scaffold's turns that count as its successes."""
T = TypeVar("T")


@configured
def train_smsr(model: Folder, out: Folder, **config: Unpack[SmsrConfig]) -> SmsrSummary:
    """Distil the scaffold around `model` into `model` itself, on `questions` or a `scenario`. The same call resumes.

    Args:
        model: A name on the Hugging Face Hub, or a folder. It may carry the settings of `social:`.
        out: Gets a folder for each stage. `hf:OUT/stage2` answers in one call.
    """
    if (config["questions"] is None) == (config["scenario"] is None):
        raise InputError("give either questions or a scenario to learn from.")
    student = QuestionStudent if config["scenario"] is None else SeatStudent
    return student(model, out, config, SharedCaps(Path(out).expanduser(), config)).train()


class Student(ABC):
    """SMSR's stages. A subclass supplies the task. Making one checks its config, and writes nothing."""

    groups = 4
    """In one step of GRPO."""
    temperature = TEMPERATURE
    """Of GRPO's samples."""

    def __init__(self, model: Folder, out: Folder, config: SmsrConfig, caps: SharedCaps) -> None:
        self.config, self._caps, self._training, self.model = config, caps, train_config(config), local_model(model)
        self._style = load_scaffold(f"social:{self.model}", {}).prompt
        self.stages = Stages(Path(out).expanduser().resolve(), config["progress"])
        self.pool = Path(config["pool"]).expanduser() if config["pool"] else self.stages.out / "pool"
        if config["pool"] and {"embedder", "lessons"} & {*changed(SmsrConfig, config)}:
            raise InputError("lessons and embedder are for learning a pool. Leave them out, or leave out the pool.")
        self._successes: list[Success] = []

    def train(self) -> SmsrSummary:
        traces, first = self.collect(), self.imitate("stage1", "strategy")
        second = self.reinforce("stage2", "stage1", "failures") or None
        return SmsrSummary(
            student=self.trained("stage2" if second else "stage1"),
            pool=str(self.pool),
            cases=traces.get("items") or traces["episodes"],
            successes=len(self._successes),
            stage1=first,
            stage2=second,
            usage=add_usage(stored_usage(self.stages.out)),
            seconds=self.stages.seconds,
        )

    def collect(self) -> Mapping[str, Any]:
        """Learn the pool, and find the scaffold's successes. Returns the summary of its run."""
        require_training()
        config = self.config
        if config["pool"] is None:
            self._learn_pool()
        with Pool(self.pool) as pool:
            self._memory = pool.freeze()
        if (count := len(self._memory.reasoning.templates)) < config["group"]:
            raise InputError(f"{self.pool} has {count} strategies for a group of {config['group']}. Lower the group.")
        traces = self.stages.do("traces", partial(self._attempt, "traces", self.teacher(), config["cases"]))
        self._successes = list(self._find_successes(self.stages.out / "traces"))
        return traces

    def run_options(self) -> RunOptions:
        """With what is left of the caps."""
        return part(RunOptions, {**self._caps.left(), "progress": self.config["progress"]})

    def imitate(self, stage: str, think: Think, rate: float | None = None) -> SftSummary:
        """SFT of the base model on the scaffold's successes."""
        data = student_set(self._successes, self._style, think, self.config["thought"])
        name, settings = split_spec(self.model)
        base = with_settings(name, **{key: settings.get(key) for key in ("revision", *SAMPLING)})
        training = self._training | TrainConfig(learning_rate=rate or self.config["learning_rate"])
        return self.stages.do(stage, lambda folder: train_sft(data, base, folder, **training))

    def reinforce(self, stage: str, start: str, checks: str, rate: float | None = None, *, plain: bool = False) -> Any:
        """GRPO from the stage `start`, whose failures are found in the stage `checks`. `plain` gives no strategies.

        Returns its summary, which is empty if the student failed at nothing.
        """
        config = self.config | SmsrConfig(grpo_learning_rate=rate or self.config["grpo_learning_rate"])
        count = config["checks"] or config["cases"]
        self.stages.do(checks, partial(self._attempt, "failures", self.trained(start), count))
        if (found := self._failures(self.stages.out / checks, plain)) is None:
            return {}
        base, (failures, dataset, reward) = Pretrained.of(self.stages.out / start), found
        decoding = self.temperature, LOCAL_MAX_TOKENS, True, config["max_length"]
        sampling = Sampling(self._style, *decoding, base.think, base.thought)
        training = after_sft({**config, **self._caps.left()}, self.groups)
        judged = WinningStrategies(reward)
        summary = self.stages.do(stage, lambda folder: optimize(base, folder, training, sampling, dataset, judged))
        return summary | {"failures": failures}

    def teacher(self) -> str:
        return self.scaffold(pool=self.pool, explore=True, votes=self.config["tries"], label="scaffold")

    def scaffold(self, **settings: object) -> str:
        return with_settings(f"social:{self.model}", **settings)

    def plain(self, **settings: object) -> str:
        """The base model with no scaffold."""
        return with_settings(self.model, **dict.fromkeys(ScaffoldSettings.__dataclass_fields__) | settings)

    def trained(self, stage: str) -> str:
        """A stage's checkpoint, with the base model's settings."""
        query = self.plain(revision=None, think=None, thought=None, label=stage).partition("?")[2]
        return f"hf:{self.stages.out / stage}?{query}"

    @abstractmethod
    def _learn_pool(self) -> None: ...

    @abstractmethod
    def _attempt(self, stage: str, agent: str, count: int | None, folder: Path) -> Mapping[str, Any]:
        """Have an agent try this many of a stage's questions or episodes."""

    @abstractmethod
    def _find_successes(self, folder: Path) -> Iterator[Success]: ...

    @abstractmethod
    def _failures(self, folder: Path, plain: bool) -> tuple[int, Dataset, Reward] | None:
        """How many there are, and what GRPO trains on."""

    def _refuse(self, mode: str, *names: str) -> None:
        refuse_unused(mode, **{name: name in changed(SmsrConfig, self.config) for name in names})

    def _claim_pool(self, source: object) -> None:
        self.stages.claim("pool.json", {"lessons": self.config["lessons"], "from": source})

    def _learn(self, **source: object) -> None:
        given: dict[str, Any] = {**source, "embedder": self.config["embedder"], **self.run_options()}
        self.stages.do("pool", lambda folder: learn(folder, self.model, out=self.stages.out / "lessons", **given))

    def _balanced(self, failed: Sequence[T], solved: Sequence[T]) -> list[T]:
        """The failures, and as many solved cases. On its failures alone, a student unlearns whatever it did before."""
        return [*failed, *Random(self.config["seed"]).sample(solved, min(len(solved), len(failed)))]

    def _prefills(self, requests: Sequence[DecisionRequest], plain: bool) -> list[tuple[str, ...]]:
        """Each member of a group starts from another of the strategies that are retrieved for its request."""
        if plain:
            return [()] * len(requests)
        with open_calls(self.stages.out / "retrieval", self._caps.left()) as calls:
            queries = wait(calls.session("queries").embed(self._memory.embedder, list(map(situation, requests))))
        retrieved = (self._memory.reasoning.retrieve(query, self.config["group"]) for query in queries)
        return [tuple(prefill(each.text) for each in strategies) for strategies in retrieved]


class QuestionStudent(Student):
    """Learns to answer questions."""

    def __init__(self, model: Folder, out: Folder, config: SmsrConfig, caps: SharedCaps) -> None:
        super().__init__(model, out, config, caps)
        self._refuse("questions", "split", "partner", "judge", "max_turns")
        for stage in ("traces", "failures"):
            self._asked(stage, None)

    def _learn_pool(self) -> None:
        asked = self._asked("pool", self.config["lessons"])
        self._claim_pool(digest(*asked))
        self._learn(questions=asked, seed=self.config["seed"])

    def _attempt(self, stage: str, agent: str, count: int | None, folder: Path) -> Mapping[str, Any]:
        # With no split, the stories that the student was trained on would be left out. Version 0.1 stored none.
        asked, split = self._asked(stage, count), None if has_first_defaults(folder) else ALL
        return evaluate(asked, agent, folder, split=split, seed=self.config["seed"], **self.run_options())

    def _find_successes(self, folder: Path) -> Iterator[Success]:
        for answer in read_answers(folder):
            if answer.right:
                question, reply = answer.question, reply_for(answer.question, answer.question.answer or "")
                yield Success(
                    question_request(question), answer.trace or {}, reply, question.cluster, question.story_id
                )

    def _failures(self, folder: Path, plain: bool) -> tuple[int, Dataset, Reward] | None:
        answers = list(read_answers(folder))
        failed, solved = ([each.question for each in answers if each.right is right] for right in (False, True))
        if not failed:
            return None
        asked = self._balanced(failed, solved)
        prefills = self._prefills(list(map(question_request, asked)), plain)
        by_id = {question.id: texts for question, texts in zip(asked, prefills, strict=True)}
        return len(failed), QuestionDataset(asked, self.config["seed"], by_id), Correct()

    def _asked(self, stage: str, count: int | None) -> Questions:
        config = self.config
        source = (stage == "failures" and config["check_questions"]) or config["questions"]
        assert source is not None
        asked = stage_questions("smsr", stage, source, config["seed"], config["language"], count)
        for question in asked:
            if not question.options or question.answer is None:
                raise InputError(f"question {question.id!r} has no gold option, so no answer to it is a success.")
        return asked


class SeatStudent(Student):
    """Learns to play the first seat, against the partner in the others."""

    def __init__(self, model: Folder, out: Folder, config: SmsrConfig, caps: SharedCaps) -> None:
        super().__init__(model, out, config, caps)
        self._refuse("episodes", "language", "check_questions", "tries")
        self.scenarios, _ = training_scenarios(config["scenario"], config["split"])
        self._partner, self._judge = config["partner"] or PARTNER, as_judge(config["judge"])
        for each in self.scenarios.representatives:
            require_scored(each, self._judge)

    def _learn_pool(self) -> None:
        self._claim_pool(self.scenarios.identity())
        # The run must find its pool unchanged when it is resumed, so it plays with a copy that never learns.
        first = self.stages.out / "first-pool"
        start_pool(first, self.config["embedder"], prompts=split_spec(self.model)[1].get("prompts"))
        player = self.scaffold(pool=first, explore=True, label="explorer")
        self.stages.do("practice", partial(self._attempt, "practice", player, self.config["lessons"]))
        self._learn(runs=self.stages.out / "practice", only=SEAT)

    def _attempt(self, stage: str, agent: str, count: int | None, folder: Path) -> Mapping[str, Any]:
        given: dict[str, Any] = {"judge": self._judge, "max_turns": self.config["max_turns"], **self.run_options()}
        seed = derive("smsr", self.config["seed"], stage)
        pass_on_prompt(self.stages.out, folder)
        return run(self.scenarios, [agent, self._partner], folder, episodes=count or 200, seed=seed, **given)

    def _find_successes(self, folder: Path) -> Iterator[Success]:
        for each, success in judge_turns(folder, played_turns(folder, only=SEAT), None, TOP, Counter()):
            if success:
                cluster = cluster_of(each.episode.scenario)
                yield Success(each.request(self._style), each.turn["info"]["trace"], each.reply, cluster)

    def _failures(self, folder: Path, plain: bool) -> tuple[int, Dataset, Reward]:
        """The turns of episodes that paid no more than the mean."""
        played = played_turns(folder, only=SEAT, replay=True)
        turns = [(each, reward) for each in played if (reward := each.episode.rewards[SEAT]) is not None]
        mean = fmean(reward for _, reward in turns)
        failed = [each for each, reward in turns if reward <= mean + 1e-9]
        asked = self._balanced(failed, [each for each, reward in turns if reward > mean + 1e-9])
        prefills = self._prefills([each.request(self._style) for each in asked], plain)
        starts = [Start(each.state, each.seat, texts) for each, texts in zip(asked, prefills, strict=True)]
        partner = as_matchmaker(keep_style(folder, load_agent(self._partner)))
        dataset = EpisodeDataset(StoredTurns(starts, {}), self.config["seed"], partner, self._judge)
        return len(failed), dataset, OutcomeReward(None, self._judge)
