"""One scene becomes a family of questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sotopia_env.questions.shortcuts import TRUE_STATE
from sotopia_env.questions.tom_hard.stage import CANDIDATES, Draft, Scene, Stage
from sotopia_env.questions.types import ORIGINAL, Question, Truth

VARIANTS = (ORIGINAL, "paraphrase", "names", "shuffled", "distractor", "flipped", "decision")


@dataclass(frozen=True, slots=True, kw_only=True)
class Family:
    id: str
    ability: str
    language: str
    evaluation_only: bool
    options: int
    scene: Scene
    stage: Stage

    def questions(self, variants: Sequence[str]) -> list[Question]:
        @cache
        def tell(ranking: tuple[int, ...], reworded: bool, renamed: bool) -> Draft:
            return self.scene.tell(replace(self.stage, ranking=ranking, reworded=reworded, renamed=renamed))

        return [self._question(variant, tell) for variant in variants]

    def _question(self, variant: str, tell: Callable[[tuple[int, ...], bool, bool], Draft]) -> Question:
        right, flipped, third = self.stage.ranking
        rankings = [(right, flipped, third), (flipped, right, third), (third, flipped, right)]
        drafts = [tell(ranking, variant == "paraphrase", variant == "names") for ranking in rankings]
        draft = drafts.pop(variant == "flipped")
        lines = list(draft.lines)
        if variant == "distractor":
            lines = [*self.stage.wording("filler"), *lines, draft.aside]
        texts = (variant == "decision" and draft.actions) or draft.options
        shown = self._shown(variant)
        tags = {"kind": self.scene.kind, "order": str(draft.order)}
        if draft.true_state is not None and draft.true_state in shown:
            tags[TRUE_STATE] = texts[draft.true_state]
        return Question(
            id=f"{self.id}/{variant}",
            story=self.stage.book.space.join(lines),
            question=draft.decision if variant == "decision" else draft.question,
            options=tuple(texts[candidate] for candidate in shown),
            answer=texts[draft.answer],
            ability=self.ability,
            language=self.language,
            family=self.id,
            variant=variant,
            tags=tags,
            evaluation_only=self.evaluation_only,
            truth=_truth(draft, drafts),
        )

    def _shown(self, variant: str) -> list[int]:
        """Two options are the answers of the original and the flipped variant. Shuffling moves every option."""
        stage = self.stage
        layout = stage.shuffle("options", range(CANDIDATES), shared=True)
        shown = [candidate for candidate in layout if candidate in stage.ranking[: self.options]]
        shift = 1 + stage.draw("shift", self.options - 1, shared=True) if variant == "shuffled" else 0
        return shown[shift:] + shown[:shift]


def _truth(draft: Draft, rivals: Sequence[Draft]) -> Truth:
    """What is false here is mostly true in a rival telling, so neither length nor wording gives it away."""
    return Truth(
        cues=tuple(cue.line for cue in draft.cues),
        states=(draft.state,),
        goals=(draft.goal,),
        false_cues=tuple(cue.corruption or rivals[0].cues[place].line for place, cue in enumerate(draft.cues)),
        false_states=tuple(rival.state for rival in rivals),
        false_goals=(draft.false_goal,) if draft.false_goal else tuple(rival.goal for rival in rivals),
    )
