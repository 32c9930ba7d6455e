"""A question as a model sees it, and the option that a reply chooses."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from string import ascii_uppercase as LETTERS

from sotopia_env.agents.pattern import literal
from sotopia_env.agents.solver import DecisionRequest
from sotopia_env.models.model import Model
from sotopia_env.models.reasoning import split_reasoning
from sotopia_env.models.session import Session, together
from sotopia_env.models.types import Message, with_images
from sotopia_env.questions.types import Question

# A run records these texts, and is not resumed under others.
PROMPTS = {
    "en": {
        "system": "Answer the question.",
        "choose": "Reply with one option, by its letter or its text.",
        "text": "Reply with the text of one option.",
        "open": "Reply in a sentence.",
    },
    "zh": {
        "system": "回答问题。",
        "choose": "请只回复一个选项的字母或内容。",
        "text": "请只回复一个选项的内容。",
        "open": "请用一句话回答。",
    },
}
LEAD = "Answer: "
"""Without it, a local model's option often ignores its steps."""
_OPEN_TOKENS = 64
_LOOK_BACK = 200  # characters, about a sentence

_TAGGED = re.compile(r"<answer>(.*?)(?:</answer>|$)", re.I | re.S)
# Only listed words count, since a label in an unknown language could equally mean "wrong".
_ANSWER = (
    "answer|choice|option|respuesta|opción|resposta|réponse|risposta|antwort|antwoord|svar"
    "|odpowiedź|ответ|відповідь|cevap|jawaban|đáp án|उत्तर|الإجابة|الجواب|정답|답변|답"
)
_MARKER = re.compile(
    rf"\b(?:{_ANSWER})(?: (?:final[e]?|correct[ae]|corret+a))?[*_\"']*"
    r"(?: (?:is|would be|must be|es|est|ist|lautet|é|è)\b:?|\s*[:：=])"
    r"|答案[是为]?[:：]?|(?:答え|回答|解答|正解)[是は:：]"
    # These also head a closing remark, so they state an answer only before a letter.
    r"|(?:\b(?:conclusi[oó]n|verdict|solution|decision|result)|结论|結論)[*_]*(?: is:?|\s*[:：])"
    r"(?=[\s*_]*(?:option )?[(（\[]?(?-i:[A-Z])(?![\w'’]| [a-z]))"
    r"|\\boxed(?:\{\\text[a-z]*)?|\bI(?:'d| would)? (?:choose|pick|select|go with)\b|我?选择?[:：]?(?= ?[A-Z])"
    r"|(?P<tentative>\bI(?:'d| would)? (?:say|think(?: it's| it is)?)\b)",
    re.I,
)
_DISOWNED = re.compile(
    r"(?:\b(?:wrong|incorrect|tempting|naive|other|another|rejected|falsche|mauvaise|otra|неверный|неправильный)"
    r"|(?:not sure|n['’]t think)(?: that)? the|[不没别]|错误的?) ?$",
    re.I,
)
_SUPPOSED = re.compile(r"\b(?:if|had|unless|otherwise)\b[^.!?\n]*$", re.I)
_UNSETTLED = re.compile(r"\W*(?:[A-Z]\b|(?i:neither|none|either|both|unclear)\b)")
_DRESSING = " \t\r\n*_`\"'“”‘’()[]{}（）【】$.,:;!。，：；！"
_LETTERED = re.compile(
    r"[\s*_`\[(（【]*(?:(?i:option) \(?)?([A-Z])(?:[*_]*[.):\]）】、．：。，]| [-–—] | (?=\()"
    r"|,? (?=(?:because|since|not|is (?:the )?(?:correct|right|best))\b))(.*)",
    re.S,
)
_SECOND_LETTER = re.compile(
    r"^\W*(?:(?:or|and|或者?|和)\W*[A-Z](?![a-z])|[A-Z](?:\W*$|[，、]))|(?:^|[\s,(])[A-Z][.):](?:\s|$)"
)
_WRONG = "(?i:wrong|incorrect|unlikely|not (?:right|correct)|ruled out|eliminated|excluded|rejected)"
_REJECTED = re.compile(rf"\W*(?:(?:is )?{_WRONG}\b|or\b|不对|不正确|错误)")
_SOME_LETTERS = r"\(?\b[A-Z]\b\)?(?:,? (?:and |or )?\(?[A-Z]\b\)?){0,25}"
_RULED_OUT = re.compile(rf"{_WRONG}(?: options?)?:\W*?({_SOME_LETTERS})|({_SOME_LETTERS}) (?:is|are) {_WRONG}")
_DOUBT = re.compile(
    r"\b(?:not|cannot|no|never|neither|nor|either|or|unless|whether|if|any\w+ but|except|wrong|incorrect|unlikely)\b"
    r"|n['’]t\b|[?？不没或错]"
)
_REASON = re.compile(r"\b(?:because|since)\b|因为")


@dataclass(slots=True)
class QuestionRequest(DecisionRequest):
    story: str = ""
    """How the last message's text begins. The question and its options follow."""


def prompts_for(language: str) -> dict[str, str]:
    return PROMPTS.get(language.lower()[:2], PROMPTS["en"])


def question_request(question: Question, seed: int = 0, temperature: float = 0.0) -> QuestionRequest:
    texts, options = prompts_for(question.language), question.options
    listed = [f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False)]
    text = "\n".join(filter(None, (question.story, question.question, *listed)))
    replies = (*LETTERS[: len(options)], *options, *listed)
    return QuestionRequest(
        [
            {"role": "system", "content": texts["system"]},
            {"role": "user", "content": with_images(text, question.images)},
        ],
        seed,
        partial(read_choice, options=options) if options else lambda reply: _plain(reply) or None,
        temperature,
        texts["choose" if options else "open"],
        pattern="|".join(map(literal, replies)) if options else None,
        max_tokens=max(len(each.encode(errors="replace")) for each in listed) + 1 if options else _OPEN_TOKENS,
        lead=LEAD if options else "",
        story=question.story,
    )


def reply_for(question: Question, text: str) -> str:
    """The reply that gives this answer. An option's text is easier to learn than its letter, where it is clear."""
    if not question.options:
        return text
    choice = question.options.index(text)
    return text if read_choice(text, question.options) == choice else LETTERS[choice]


def read_choice(text: str, options: Sequence[str]) -> int | None:
    """The index of the one option that a reply chooses. None if it chooses none, or leaves doubt about which."""
    said = split_reasoning(text).said
    said = (_TAGGED.findall(said) or [said])[-1].strip()
    lines = said.splitlines() or [""]
    if len(lines) == 1 and (found := _named(said, options)) is not None:
        return found
    named = {found for line in lines if (found := _named(line, options)) is not None}
    has_lines = bool(named) or any(map(_LETTERED.match, lines))
    # The last stated answer stands: a model may correct itself.
    for stated, tentative in reversed(list(_statements(said))):
        if (found := _named(stated, options)) is not None:
            return found
        if not (tentative and has_lines) and (found := _mentioned(stated, options)) is not None:
            return found
        if not tentative and _UNSETTLED.match(stated):
            return None
    if named:
        # Between the first line and the last, a letter with a remark is only an option being weighed.
        firm = (_named(line, options, remarks=line in (lines[0], lines[-1])) is not None for line in lines)
        return named.pop() if len(named) == 1 and any(firm) else None
    return _mentioned(said, options) if len(lines) == 1 else None


async def likelihoods(session: Session, model: Model, question: Question) -> list[float]:
    """Each option's share of the probability that the model's reply is the text of one of them."""
    options = list(dict.fromkeys(question.options))
    chat = question_request(question).chat(prompts_for(question.language)["text"])
    replies = await together(session.likelihood(model, chat, option) for option in options)
    logs = [sum(reply.logprobs or ()) for reply in replies]
    starts = {option: math.exp(log - max(logs)) for option, log in zip(options, logs, strict=True)}
    # A reply that starts with "yes" may go on to be "yes, but later", and then it is not the shorter option.
    own: dict[str, float] = {}
    for option in sorted(options, key=len, reverse=True):
        longer = sum(chance for other, chance in own.items() if _extends(other, option))
        own[option] = max(0.0, starts[option] - longer)
    return [own[option] / question.options.count(option) / sum(own.values()) for option in question.options]


def cloze_chat(question: Question) -> list[Message]:
    """The story and the question, with no options."""
    return question_request(replace(question, options=(), people=(), answer="")).chat()


async def cloze_scores(session: Session, model: Model, question: Question) -> list[float]:
    """Each option's log-probability as the whole reply, per character. A sum would favour short ones.

    The end of the turn counts, since DPO puts much of what it learns there.
    """
    chat = cloze_chat(question)
    replies = await together(session.likelihood(model, chat, option, whole=True) for option in question.options)
    return [sum(reply.logprobs or ()) / len(option) for option, reply in zip(question.options, replies, strict=True)]


def _extends(longer: str, shorter: str) -> bool:
    return longer.startswith(shorter) and not re.fullmatch("[A-Za-z]{2}", longer[len(shorter) - 1 : len(shorter) + 1])


def _plain(text: str) -> str:
    return " ".join(text.strip(_DRESSING).casefold().split())


def _statements(said: str) -> Iterator[tuple[str, bool]]:
    """The text after each affirmed marker such as "the answer is", and whether the marker was only "I think"."""
    markers = list(_MARKER.finditer(said))
    for marker, after in zip_longest(markers, markers[1:]):
        before = said[max(0, marker.start() - _LOOK_BACK) : marker.start()]
        if not (_DISOWNED.search(before) or ("would" in marker[0] and _SUPPOSED.search(before))):
            stated = said[marker.end() : after.start() if after else None]
            yield stated.strip().lstrip("*_:").strip().partition("\n")[0], bool(marker["tentative"])


def _named(text: str, options: Sequence[str], remarks: bool = True) -> int | None:
    """The option chosen by a letter, an option's text, or a letter followed by words that do not retract it."""
    letters, plain, bare = LETTERS[: len(options)], list(map(_plain, options)), _plain(text).removeprefix("option ")
    if text.strip() in options and text.strip() not in tuple(letters):
        return options.index(text.strip())
    if len(bare) == 1 and bare.upper() in letters:
        return letters.index(bare.upper())
    if bare and bare in plain:
        return plain.index(bare) if len({options[at] for at, each in enumerate(plain) if each == bare}) == 1 else None
    lettered = _LETTERED.fullmatch(text)
    if not lettered or lettered[1] not in letters:
        return None
    if any(lettered[1] in "".join(ruled_out) for ruled_out in _RULED_OUT.findall(lettered[2])):
        return None
    remark = _RULED_OUT.sub("", lettered[2]) if remarks else lettered[2]
    index, rest = letters.index(lettered[1]), _plain(remark)
    if rest == plain[index]:
        return index
    if not remarks or rest in plain or _SECOND_LETTER.search(remark):
        return None
    if _REJECTED.match(rest.removeprefix(plain[index])):
        return None
    held, others = _held(rest, options)
    strays = plain[index] not in held and any(map(_is_distinct, held))
    return None if strays and not (_DOUBT.search(others) or _REASON.search(others)) else index


def _mentioned(text: str, options: Sequence[str]) -> int | None:
    """The option in a sentence that contains exactly one, and no word of denial or doubt."""
    if _LETTERED.match(text):  # and its letter was not clear, or disagreed with its words
        return None
    held, rest = _held(text, options)
    if len(held) != 1 or _DOUBT.search(rest):
        return None
    plain, (option,) = list(map(_plain, options)), held
    opens = re.match(rf"\W*{re.escape(option)}(?:[,.!，。！]|的)", text, re.I)
    return plain.index(option) if plain.count(option) == 1 and (_is_distinct(option) or opens) else None


def _held(text: str, options: Sequence[str]) -> tuple[set[str], str]:
    """The normalised options that occur in a text, and the text without them."""
    rest, held = text.casefold(), set()
    for option in sorted(filter(None, map(_plain, options)), key=len, reverse=True):
        rest, count = re.subn(rf"(?<![a-z0-9]){re.escape(option)}(?![a-z0-9])", " ", rest)
        if count:
            held.add(option)
    return held, rest


def _is_distinct(option: str) -> bool:
    """Words as common as "no" and "是" count only at the start of a sentence."""
    return len(option) > (3 if option.isascii() else 1)
