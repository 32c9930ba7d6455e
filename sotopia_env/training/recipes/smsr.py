"""Strategy-Mediated Self-Refinement: distilling SocialAgent into its own model, with no stronger teacher.

It learns a pool, runs SFT on the scaffold's successes, and then GRPO on what the student still gets wrong.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, TypedDict, Unpack

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.llm import SAMPLING
from sotopia_env.agents.solver import LOCAL_MAX_TOKENS, TEMPERATURE, DecisionRequest
from sotopia_env.agents.thinking import THINKING, Think
from sotopia_env.core.config import Option, Split, changed, configured, part
from sotopia_env.core.errors import InputError, refuse_unused
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import split_spec, with_settings
from sotopia_env.judges.judge import JudgeOption, as_judge
from sotopia_env.models.blocking import wait
from sotopia_env.models.presets import expand, prefix_of, preset_file
from sotopia_env.questions.asking import question_request, read_choice, reply_for
from sotopia_env.questions.library import Language, QuestionSource
from sotopia_env.questions.records import read_answers
from sotopia_env.questions.task import evaluate
from sotopia_env.questions.types import Questions
from sotopia_env.runs.episodes import run
from sotopia_env.runs.options import CallOptions, RunOptions
from sotopia_env.runs.records import cluster_of
from sotopia_env.runs.resuming import keep_style, pass_on_prompt
from sotopia_env.runs.store import Usage
from sotopia_env.runs.turns import played_turns
from sotopia_env.scaffold.agent import ScaffoldSettings, load_scaffold
from sotopia_env.scaffold.memory import situation
from sotopia_env.scaffold.pool import Pool
from sotopia_env.scaffold.successes import judge_turns
from sotopia_env.scaffold.task import learn, start_pool
from sotopia_env.training.backend import require_training
from sotopia_env.training.config import TrainConfig, train_config
from sotopia_env.training.grpo.calls import SharedCaps, add_usage, open_calls, stored_usage
from sotopia_env.training.grpo.config import Beta, GrpoSummary, after_sft
from sotopia_env.training.grpo.datasets import Dataset, EpisodeDataset, QuestionDataset, Start, StoredTurns
from sotopia_env.training.grpo.partners import as_matchmaker
from sotopia_env.training.grpo.rewards import Correct, OutcomeReward, Reward, require_scored
from sotopia_env.training.grpo.run import optimize
from sotopia_env.training.grpo.samples import Sampling
from sotopia_env.training.offline import SftSummary, train_sft
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.smsr_traces import Success, prefill, student_set
from sotopia_env.training.recipes.stages import Stages, stage_questions
from sotopia_env.training.splits import training_scenarios

PARTNER = "scripted:reciprocator"
_THOUGHT = THINKING["strategy"].length
SEAT = "agent_0"
TOP = 0.5
"""The share of the scaffold's turns that count as its successes."""


class StudentConfig(TrainConfig, CallOptions, total=False):
    """The keys of `TrainConfig` are stage 1's. The caps count the calls of all stages together."""

    embedder: Annotated[
        str | None, Option(None, "A new pool's embedding model. The default runs locally.", metavar="MODEL")
    ]
    lessons: Annotated[int, Option(200, "Questions or episodes to learn the pool from.", least=1)]
    cases: Annotated[
        int | None, Option(None, "Questions or episodes for the scaffold to solve: by default all, or 200.", least=1)
    ]
    tries: Annotated[int, Option(1, "The scaffold's attempts at each final answer.", least=1)]
    thought: Annotated[int, Option(_THOUGHT, "The most characters of a trace to learn.", least=1, most=_THOUGHT)]
    checks: Annotated[
        int | None, Option(None, "Questions or episodes in which to find failures. The default is cases.", least=1)
    ]
    group: Annotated[int, Option(4, "Strategies that a group explores in stage 2.", least=2)]
    beta: Beta
    grpo_steps: Annotated[int, Option(50, "GRPO steps in stage 2.", least=1)]
    grpo_learning_rate: Annotated[
        float | None, Option(None, "GRPO's learning rate. learning_rate is for SFT.", above=0)
    ]
    concurrency: Annotated[int, Option(32, "Questions or episodes in flight at once.", least=1)]


class SmsrConfig(StudentConfig, total=False):
    questions: Annotated[QuestionSource | None, Option(None, "tom-hard, a file or a folder.", metavar="NAME_OR_PATH")]
    check_questions: Annotated[
        QuestionSource | None, Option(None, "Where to find failures. The default is questions.", metavar="NAME_OR_PATH")
    ]
    language: Language
    scenario: Annotated[Any, Option(None, "Learn to play this, in place of answering questions.", metavar="S")]
    split: Split
    partner: Annotated[str | None, Option(None, f"Plays the other seats. The default is {PARTNER}.", metavar="AGENT")]
    judge: JudgeOption
    max_turns: Annotated[
        int | None, Option(None, "The most turns in an episode: by default a game's own, or 20.", least=1)
    ]
    pool: Annotated[Folder | None, Option(None, "Use this pool, frozen, in place of learning one.", metavar="POOL")]


class SmsrSummary(TypedDict):
    student: str
    """Its agent string."""
    pool: str
    cases: int
    successes: int
    stage1: SftSummary
    stage2: GrpoSummary | None
    """None if the student failed at nothing."""
    usage: Usage
    """Of all stages, over all commands."""
    seconds: dict[str, float]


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

    def __init__(self, model: Folder, out: Folder, config: SmsrConfig, caps: SharedCaps) -> None:
        self.config, self._caps, self._training, self.model = config, caps, train_config(config), _local(model)
        self._style = load_scaffold(f"social:{self.model}", {}).prompt
        self.stages = Stages(Path(out).expanduser().resolve(), config["progress"])
        self.pool = Path(config["pool"]).expanduser() if config["pool"] else self.stages.out / "pool"
        if config["pool"] and {"embedder", "lessons"} & {*changed(SmsrConfig, config)}:
            raise InputError("lessons and embedder are for learning a pool. Leave them out, or leave out the pool.")
        self._successes: list[Success] = []

    def train(self) -> SmsrSummary:
        require_training()
        config, stages = self.config, self.stages
        if config["pool"] is None:
            self._learn_pool()
        with Pool(self.pool) as pool:
            self._memory = pool.freeze()
        if (count := len(self._memory.reasoning.templates)) < config["group"]:
            raise InputError(f"{self.pool} has {count} strategies for a group of {config['group']}. Lower the group.")
        teacher = self.scaffold(pool=self.pool, explore=True, votes=config["tries"], label="scaffold")
        traces = stages.do("traces", partial(self._attempt, teacher, count=config["cases"]))
        self._successes = list(self._find_successes(stages.out / "traces"))
        first = self.imitate("stage1", "strategy")
        stages.do("failures", partial(self._attempt, self.trained("stage1"), count=config["checks"] or config["cases"]))
        second = stages.do("stage2", self._explore) or None
        return SmsrSummary(
            student=self.trained("stage2" if second else "stage1"),
            pool=str(self.pool),
            cases=traces.get("items") or traces["episodes"],
            successes=len(self._successes),
            stage1=first,
            stage2=second,
            usage=add_usage(stored_usage(stages.out)),
            seconds=stages.seconds,
        )

    def run_options(self) -> RunOptions:
        """With what is left of the caps."""
        return part(RunOptions, {**self._caps.left(), "progress": self.config["progress"]})

    def imitate(self, stage: str, think: Think) -> SftSummary:
        """SFT of the base model on the scaffold's successes."""
        data = student_set(self._successes, self._style, think, self.config["thought"])
        name, settings = split_spec(self.model)
        base = with_settings(name, **{key: settings.get(key) for key in ("revision", *SAMPLING)})
        return self.stages.do(stage, lambda folder: train_sft(data, base, folder, **self._training))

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
    def _attempt(self, agent: str, folder: Path, count: int | None) -> Mapping[str, Any]:
        """Have an agent try this many questions or episodes."""

    @abstractmethod
    def _find_successes(self, folder: Path) -> Iterator[Success]: ...

    @abstractmethod
    def _failures(self, folder: Path) -> tuple[Dataset, Reward] | None: ...

    def _refuse(self, mode: str, *names: str) -> None:
        refuse_unused(mode, **{name: name in changed(SmsrConfig, self.config) for name in names})

    def _claim_pool(self, source: object) -> None:
        self.stages.claim("pool.json", {"lessons": self.config["lessons"], "from": source})

    def _learn(self, **source: object) -> None:
        given: dict[str, Any] = {**source, "embedder": self.config["embedder"], **self.run_options()}
        self.stages.do("pool", lambda folder: learn(folder, self.model, out=self.stages.out / "lessons", **given))

    def _explore(self, folder: Path) -> Any:
        """Stage 2's summary. It is empty if the student failed at nothing."""
        config, found = self.config, self._failures(self.stages.out / "failures")
        if found is None:
            return {}
        decoding = TEMPERATURE, LOCAL_MAX_TOKENS, True, config["max_length"]
        sampling, (dataset, reward) = Sampling(self._style, *decoding, "strategy", config["thought"]), found
        training = after_sft({**config, **self._caps.left()}, groups=4)
        summary = optimize(Pretrained.of(self.stages.out / "stage1"), folder, training, sampling, dataset, reward)
        return summary | {"failures": dataset.size}

    def _prefills(self, requests: Sequence[DecisionRequest]) -> list[tuple[str, ...]]:
        """Each member of a group starts from another of the strategies that are retrieved for its request."""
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

    def _attempt(self, agent: str, folder: Path, count: int | None) -> Mapping[str, Any]:
        return evaluate(self._asked(folder.name, count), agent, folder, seed=self.config["seed"], **self.run_options())

    def _find_successes(self, folder: Path) -> Iterator[Success]:
        """A trace counts if any of its tries at the final answer was right."""
        for answer in read_answers(folder):
            question, trace = answer.question, answer.trace or {}
            choices = (read_choice(reply or "", question.options) for reply in trace.get("votes", [answer.reply]))
            gold = question.answer
            if gold is not None and any(at is not None and question.options[at] == gold for at in choices):
                yield Success(question_request(question), trace, reply_for(question, gold), question.cluster)

    def _failures(self, folder: Path) -> tuple[Dataset, Reward] | None:
        failed = [answer.question for answer in read_answers(folder) if answer.right is False]
        prefills = self._prefills(list(map(question_request, failed)))
        by_id = {question.id: texts for question, texts in zip(failed, prefills, strict=True)}
        return (QuestionDataset(failed, self.config["seed"], by_id), Correct()) if failed else None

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
        self.stages.do("practice", partial(self._attempt, player, count=self.config["lessons"]))
        self._learn(runs=self.stages.out / "practice", only=SEAT)

    def _attempt(self, agent: str, folder: Path, count: int | None) -> Mapping[str, Any]:
        given: dict[str, Any] = {"judge": self._judge, "max_turns": self.config["max_turns"], **self.run_options()}
        seed = derive("smsr", self.config["seed"], folder.name)
        pass_on_prompt(self.stages.out, folder)
        return run(self.scenarios, [agent, self._partner], folder, episodes=count or 200, seed=seed, **given)

    def _find_successes(self, folder: Path) -> Iterator[Success]:
        for each, success in judge_turns(folder, played_turns(folder, only=SEAT), None, TOP, Counter()):
            if success:
                cluster = cluster_of(each.episode.scenario)
                yield Success(each.request(self._style), each.turn["info"]["trace"], each.reply, cluster)

    def _failures(self, folder: Path) -> tuple[Dataset, Reward]:
        """The turns of episodes that paid no more than the mean."""
        played = played_turns(folder, only=SEAT, replay=True)
        turns = [(each, reward) for each in played if (reward := each.episode.rewards[SEAT]) is not None]
        mean = fmean(reward for _, reward in turns)
        failed = [each for each, reward in turns if reward <= mean + 1e-9]
        prefills = self._prefills([each.request(self._style) for each in failed])
        starts = [Start(each.state, each.seat, texts) for each, texts in zip(failed, prefills, strict=True)]
        partner = as_matchmaker(keep_style(folder, load_agent(self._partner)))
        dataset = EpisodeDataset(StoredTurns(starts, {}), self.config["seed"], partner, self._judge)
        return dataset, OutcomeReward(None, self._judge)


def _local(model: Folder) -> str:
    """As the trainers do, this takes a bare name or folder for an `hf:` one."""
    spec = str(model).removeprefix("social:")
    name, settings = expand(spec) if preset_file(spec) and not Path(spec).is_dir() else split_spec(spec)
    if "max_tokens" not in split_spec(spec)[1]:
        settings.pop("max_tokens", None)  # a preset's is for plain replies, and would cut perspectives and thoughts off
    if fixed := settings.keys() & {"pool", "explore", "votes", "max_tokens"}:
        raise InputError(f"{name}: each stage sets {min(fixed)} for itself. Remove it.")
    Pretrained.of(name)
    return with_settings(name if prefix_of(name) else f"hf:{name}", **settings | {"label": None})
