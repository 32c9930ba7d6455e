"""What the ablation measures on: held-out questions, or a seat in a game. Each also has a way to teach a pool."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from sotopia_env.core.config import Option, part
from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.spec import split_spec, with_settings
from sotopia_env.inputs.splits import HELD_OUT
from sotopia_env.questions.library import Language, QuestionSource, is_generated, load_questions, load_trainable
from sotopia_env.questions.readers.records import split_name
from sotopia_env.questions.task import GENERATION
from sotopia_env.questions.types import Questions
from sotopia_env.runs.episodes import run
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.records import cluster_of, read_episodes
from sotopia_env.runs.resuming import pass_on_prompt
from sotopia_env.scaffold.task import learn, start_pool
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.training.grpo.calls import SharedCaps
from sotopia_env.training.recipes.evaluation import EvaluationResult, EvaluationSet, evaluation_stage
from sotopia_env.training.recipes.smsr import SEAT
from sotopia_env.training.recipes.smsr_config import PARTNER, StudentConfig
from sotopia_env.training.recipes.stages import Stages, stage_questions
from sotopia_env.training.splits import require_unplayed, training_scenarios

VALIDATION_SHARE = 0.1
"""Of a question set that has no splits."""


class AblationConfig(StudentConfig, total=False):
    student: Annotated[
        bool, Option(True, "Also train a student and evaluate it. Without one, the model is any that `eval` takes.")
    ]
    conditions: Annotated[
        str | None,
        Option(None, "Some of likelihood,direct,thought,votes,roles,pool. The default is all.", metavar="LIST"),
    ]
    questions: Annotated[
        QuestionSource | None, Option("tom-hard", "The questions to learn from, or '' for none.", metavar="NAME")
    ]
    exam_questions: Annotated[
        QuestionSource | None,
        Option(None, "The set for evaluation, and for a student's failures. The default is questions.", metavar="NAME"),
    ]
    language: Language
    scenario: Annotated[str | None, Option("bargain", "The game to play, or '' for none.", metavar="GAME")]
    split: Annotated[str, Option("test", "The split to evaluate on. Tune settings on validation.", metavar="NAME")]
    exam: Annotated[int, Option(420, "Questions to evaluate on.", least=1, metavar="ITEMS")]
    episodes: Annotated[int, Option(100, "Episodes to evaluate on.", least=1)]
    practice: Annotated[
        int, Option(100, "Episodes for the scaffold's traces. The pool and the failures each get a third.", least=1)
    ]
    game_steps: Annotated[int | None, Option(None, "GRPO steps in the game. The default is grpo_steps.", least=1)]
    partner: Annotated[str, Option(PARTNER, "Plays the other seats.", metavar="AGENT")]
    max_turns: Annotated[int, Option(6, "The most turns in an episode.", least=1)]


class Exam(ABC):
    """Making one checks its data, and writes nothing."""

    title: str
    note = ""

    def __init__(self, out: Path, config: AblationConfig, caps: SharedCaps) -> None:
        self.stages, self.config, self._caps = Stages(out, config["progress"]), config, caps
        self.pool = out / "pool"

    @abstractmethod
    def teach_pool(self, model: str) -> None:
        """From trainable data alone."""

    @abstractmethod
    def score(self, name: str, agent: str) -> EvaluationResult: ...

    def _running(self) -> RunOptions:
        """With what is left of the caps."""
        return part(RunOptions, {**self._caps.left(), "progress": self.config["progress"]})

    def _learn(self, model: str, **source: object) -> None:
        given: dict[str, Any] = {**source, "embedder": self.config["embedder"], **self._running()}
        self.stages.do("pool", lambda folder: learn(folder, model, out=self.stages.out / "lessons", **given))


class QuestionExam(Exam):
    def __init__(
        self, out: Path, config: AblationConfig, caps: SharedCaps, learned: QuestionSource, trained_on: set[str]
    ) -> None:
        super().__init__(out, config, caps)
        language, asked = config["language"], config["exam_questions"] or learned
        self._source = asked if is_generated(asked) else with_splits(load_questions(asked, language=language))
        self._lessons = stage_questions("smsr", "pool", learned, config["seed"], language, config["lessons"])
        held_out = self._held_out()
        held_out.require_unseen(self._lessons)
        for each in (learned, asked) if config["student"] else ():  # stage 2 trains on the failures
            held_out.require_unseen(load_trainable(each, language=language))
        held_out.leave_out(trained_on)
        self.title, self.note, self.chances = held_out.title, held_out.note, held_out.chances

    def teach_pool(self, model: str) -> None:
        self.stages.claim("pool.json", {"lessons": self.config["lessons"], "from": digest(*self._lessons)})
        self._learn(model, questions=self._lessons, seed=self.config["seed"])

    def score(self, name: str, agent: str, method: str = GENERATION) -> EvaluationResult:
        return self._held_out().run(name, agent, method)

    def _held_out(self) -> EvaluationSet:
        config = self.config
        choices = config["split"], config["exam"], config["language"]
        return EvaluationSet(self.stages, self._source, *choices, **self._running())


def with_splits(questions: Questions) -> Questions:
    """A set with no splits gets a fixed tenth of its stories as `validation`, and the rest as `test`."""
    if any("split" in each.tags for each in questions):
        return questions
    few = {each.id for each in load_questions(questions, items=max(1, round(VALIDATION_SHARE * len(questions))))}
    test, validation = HELD_OUT
    items = (replace(each, tags={**each.tags, "split": validation if each.id in few else test}) for each in questions)
    return replace(questions, items=tuple(items))


class GameExam(Exam):
    def __init__(self, out: Path, config: AblationConfig, caps: SharedCaps, scenario: str) -> None:
        super().__init__(out, config, caps)
        split, self._scenario = split_name(config["split"]), scenario
        unseen, self._practised = load_scenarios(scenario, split), training_scenarios(scenario, None)[0]
        if unseen[0].game is None:
            raise InputError(f"{scenario} is not a game. The ablation needs computed payoffs, such as bargain's.")
        require_unplayed(unseen, self._practised, split)
        self.game, self.lessons = unseen[0].game.name, max(2, config["practice"] // 3)
        self.title = f"Payoff at {scenario}, {split}: {config['episodes']} episodes against {config['partner']}"

    def teach_pool(self, model: str) -> None:
        self.stages.claim("pool.json", {"lessons": self.lessons, "from": self._practised.identity()})
        # The run must find its pool unchanged when it is resumed, so it plays with a copy that never learns.
        first = self.stages.out / "first-pool"
        start_pool(first, self.config["embedder"], prompts=split_spec(model)[1].get("prompts"))
        player = with_settings(f"social:{model}", pool=first, explore=True, label="explorer")
        seed = derive("smsr", self.config["seed"], "practice")
        self._play("practice", self._practised, player, episodes=self.lessons, seed=seed)
        self._learn(model, runs=self.stages.out / "practice", only=SEAT)

    def score(self, name: str, agent: str) -> EvaluationResult:
        split = self.config["split"]
        stage = evaluation_stage(split, name)
        summary = self._play(stage, self._scenario, agent, split=split, episodes=self.config["episodes"])
        played = read_episodes(self.stages.out / stage)
        rewards = {(cluster_of(each.scenario), each.id): each.rewards[SEAT] for each in played}
        values = {key: reward for key, reward in rewards.items() if reward is not None}
        return EvaluationResult.of(values, summary, agent, summary["agents"][SEAT]["turns"]["turns"])

    def _play(self, stage: str, scenarios: object, agent: str, **given: Any) -> Any:
        given |= {"max_turns": self.config["max_turns"], **self._running()}
        pass_on_prompt(self.stages.out, self.stages.out / stage)
        return self.stages.do(stage, lambda folder: run(scenarios, [agent, self.config["partner"]], folder, **given))
