"""From messages to token ids."""

import contextlib
import functools
import itertools
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import TemplateError

from sotopia_env.core.errors import FatalModelError, ModelError
from sotopia_env.models.reasoning import CLOSERS, open_thought
from sotopia_env.models.types import Message, Settings, Splitting

if TYPE_CHECKING:
    from sotopia_env.models.local.vision import Vision

PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
"""For a model with no chat template of its own."""
TODAY = datetime(2024, 7, 26)
"""For templates that tell the date, which would change replies from day to day. It is Llama 3's own default."""

_CLOCK = (
    "{% macro strftime_now(pattern) %}{{ pattern | replace('%-', '%')"
    + "".join(f" | replace('%{code}', '{TODAY:%{code}}')" for code in "aAbBdHImMpSyYzZ")
    + " }}{% endmacro %}\n"
)
"""Put before a template, in place of transformers' function of that name. Its variables cannot be functions."""
_HELLO: list[Message] = [{"role": "user", "content": "Hello"}]
_MARK = uuid.uuid4().hex
"""Put before a special token's text in a message, to find it again after the template. No model sees it."""
_IMAGE = uuid.uuid4().hex
"""Stands for an image in a message's text, up to the template."""
_LONGEST_PIECE = 4096
"""In characters, of the texts whose tokens are kept."""


class Prompt(NamedTuple):
    ids: list[int]
    opener: str
    """The marker of the thought that the template leaves open, if it does. The reply starts inside that thought."""
    decode: Callable[[Sequence[int]], str]
    """The text of a reply's tokens."""


class ChatEncoder:
    """Calling it gives the prompt for the next reply. Only the template can make a special token.

    With a `vision`, the prompt may have images, whose ids are negative.
    """

    def __init__(self, tokenizer: Any, vision: "Vision | None" = None, settings: Settings | None = None) -> None:
        self._tokenizer, self._vision, self._opening = tokenizer, vision, reply_opening(tokenizer)
        self._variables = _template_variables(settings or Settings(), str(tokenizer.chat_template))
        between = around_reply(tokenizer)[0]
        self._channel = between if between in CLOSERS else ""
        """What starts speech in a family where each message names its channel, as in gpt-oss."""
        self._special = {id_: token.content for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._before_special = re.compile(f"(?={_any_of(self._special.values())})")
        self._any_special = re.compile(_any_of(self._special.values()))
        self._template = _renderer(tokenizer)
        self._added, self._cuts = _cuts(tokenizer)
        self._piece = functools.lru_cache(maxsize=4096)(self._encode)
        if self._variables:
            try:
                self._apply(_HELLO)
            except (TemplateError, TypeError) as error:
                raise FatalModelError(f"the model's chat template refuses {self._variables}: {error}") from None
        try:
            self.shows_system = _MARK in self._apply([{"role": "system", "content": _MARK}, *_HELLO])
        except TemplateError:
            self.shows_system = False

    def __call__(self, messages: Sequence[Message], splitting: Splitting = "auto") -> list[int]:
        return self.prompt(messages, splitting).ids

    def prompt(self, messages: Sequence[Message], splitting: Splitting = "auto", *, direct: bool = False) -> Prompt:
        """`direct` closes any thought that the template opens, for a reply that must match a pattern or is given."""
        if not messages:
            raise ModelError("a request needs at least one message")
        parts = (part for m in messages if not isinstance(m["content"], str) for part in m["content"])
        urls = [_url(part) for part in parts if part["type"] != "text"]
        if urls and not self._vision:
            raise FatalModelError(
                "this model reads text only, and the prompt has an image. Use a vision model, such as "
                "hf:HuggingFaceTB/SmolVLM-256M-Instruct or one on a server or at a provider, or leave the images out."
            )
        text = self._render([{"role": m["role"], "content": _text(m["content"])} for m in messages])
        opener, closing = open_thought(text)
        if direct:
            text, opener = text + (closing or self._channel), ""
        ids = self._tokenize(text)
        if urls and self._vision:
            if ids.count(placeholder := self._vision.placeholder) != len(urls):
                raise ModelError("the model's chat template leaves out an image. Put images in a user's message.")
            images = iter([self._vision.tokens(url, splitting) for url in urls])
            ids = [token for id_ in ids for token in (next(images) if id_ == placeholder else (id_,))]
        return Prompt(ids, opener, self.spoken)

    def reply(self, text: str) -> list[int]:
        """The tokens that a model must write to say `text`: the end of any open thought, and then the words."""
        closing = self.closing if self.closing.strip() not in text else ""
        return [*self._tokenize(closing), *self.words(text)]

    @functools.cached_property
    def closing(self) -> str:
        """What a reply must write before it can speak. It is empty unless the template opens a thought."""
        return open_thought(self._render(_HELLO))[1] or self._channel

    def words(self, text: str) -> list[int]:
        """The tokens of `text` at the start of the assistant's speech, with no end-of-turn token."""
        text = self._opening + _text(text)
        return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))

    def spoken(self, reply: Sequence[int]) -> str:
        """The reverse of `words`."""
        return str(self._tokenizer.decode(reply, clean_up_tokenization_spaces=False)).removeprefix(self._opening)

    def plain(self, prompt: Sequence[int]) -> tuple[int, ...]:
        """A prompt as the tokenizer knows it, with the model's placeholder for each token of an image."""
        return tuple(self._vision.placeholder if self._vision and id_ < 0 else id_ for id_ in prompt)

    def _tokenize(self, marked: str) -> list[int]:
        pieces = marked.split(_MARK)
        if len(pieces) == 1:
            return self._tokenize_by_piece(marked)
        text = "".join(pieces)
        encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        spoken = set(itertools.accumulate(map(len, pieces[:-1])))
        ids: list[int] = []
        for id_, (start, end) in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            if id_ in self._special and not spoken.isdisjoint(range(start, end)):
                ids += self._tokenizer.encode(text[start:end], add_special_tokens=False, split_special_tokens=True)
            else:
                ids.append(id_)
        return ids

    def _tokenize_by_piece(self, text: str) -> list[int]:
        """The same ids as for the whole, but a message that has been seen lately is not tokenized again."""
        cuts = [found.start() for found in self._added.finditer(text) if found[0] in self._cuts]
        ids: list[int] = []
        for start, end in itertools.pairwise([0, *cuts, len(text)]):
            ids += (self._piece if end - start <= _LONGEST_PIECE else self._encode)(text[start:end])
        return ids

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _render(self, messages: list[Message]) -> str:
        refusal = None
        for arrange in (list, _alternating)[0 if self.shows_system else 1 :]:
            chat = arrange(messages)
            if any(self._any_special.search(m["content"]) for m in chat):
                chat = [m | {"content": self._before_special.sub(_MARK, m["content"])} for m in chat]
            try:
                return self._apply(chat)
            except TemplateError as error:
                refusal = error
        raise ModelError(f"the model's chat template refuses these messages: {refusal}")

    def _apply(self, messages: list[Message]) -> str:
        if self._vision:
            messages = [m | {"content": _template_parts(m["content"])} for m in messages]
        return self._template(messages, add_generation_prompt=True, **self._variables)


def _cuts(tokenizer: Any) -> tuple[re.Pattern[str], frozenset[str]]:
    """What finds added tokens as the tokenizer does, and those before which a text can be cut without changing its ids.

    A tokenizer splits its text at these first of all, and treats each part by itself.
    """
    added = [token for token in tokenizer.added_tokens_decoder.values() if not token.normalized]
    if not tokenizer.is_fast or tokenizer.split_special_tokens or any(token.single_word for token in added):
        added = []
    cuts = (token.content for token in added if token.special and not token.lstrip and not token.content[0].isspace())
    return re.compile(_any_of(token.content for token in added)), frozenset(cuts)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _renderer(tokenizer: Any) -> Callable[..., str]:
    template = _CLOCK + tokenizer.get_chat_template() if tokenizer.chat_template else PLAIN_TEMPLATE
    return functools.partial(tokenizer.apply_chat_template, chat_template=template, tokenize=False)


def _template_variables(settings: Settings, template: str) -> dict[str, Any]:
    """What the settings give to the chat template. A run records them, so one that would do nothing is refused."""
    fields = settings.extra_fields
    variables = fields.pop("chat_template_kwargs", {})
    example = '{"chat_template_kwargs":{"enable_thinking":false}}'
    if fields or not isinstance(variables, dict):
        raise FatalModelError(f"an hf: model's extra_body holds only chat_template_kwargs. Write it as {example}.")
    if settings.reasoning_effort:
        variables["reasoning_effort"] = settings.reasoning_effort
    if unread := sorted(variables.keys() - set(re.findall(r"\w+", template))):
        hint = f" To turn thinking off, give extra_body={example}." if "enable_thinking" in template else ""
        raise FatalModelError(f"the model's chat template does not read {unread[0]!r:.60}. Remove it.{hint}")
    return variables


def around_reply(tokenizer: Any) -> tuple[str, str]:
    """What the chat template writes between a prompt and its reply, and what it writes after the reply."""
    chat = [*_HELLO, {"role": "assistant", "content": "Goodbye"}]
    in_parts = [m | {"content": _template_parts(m["content"])} for m in chat]  # Some templates read nothing else.
    for probe in (chat, in_parts) if tokenizer.chat_template else ():
        with contextlib.suppress(TemplateError, TypeError):
            prompt = _renderer(tokenizer)(probe[:1], add_generation_prompt=True)
            before, found, after = _renderer(tokenizer)(probe).rpartition("Goodbye")
            if found:
                return before.removeprefix(prompt), after
    return "", ""


def reply_opening(tokenizer: Any) -> str:
    """The space that a reply starts with, where the prompt ends as in `Assistant:`. It belongs to the first token."""
    if around_reply(tokenizer)[0] != " ":
        return ""
    # SentencePiece puts a space before any text by itself.
    ids = [id_ for text in (".", "Goodbye") for id_ in tokenizer.encode(text, add_special_tokens=False)]
    return "" if " " in tokenizer.decode(ids).strip() else " "


def _url(part: dict[str, Any]) -> str:
    url = part.get("image_url")
    url = url.get("url") if isinstance(url, dict) else url
    if not isinstance(url, str):
        shape = '{"type": "image_url", "image_url": {"url": "data:..."}}'
        raise ModelError(
            f"a message has a part {part!r:.80}, which is neither text nor an image. Write one as {shape}."
        )
    return url


def _text(content: str | list[dict[str, Any]]) -> str:
    if not isinstance(content, str):
        runs = itertools.groupby(content, lambda part: part["type"] == "text")
        texts = ("\n".join(p["text"] for p in run) if is_text else _IMAGE * len([*run]) for is_text, run in runs)
        content = "".join(texts)
    return content.encode(errors="replace").decode()  # The tokenizer refuses a lone surrogate.


def _template_parts(text: str) -> list[dict[str, str]]:
    pieces = [piece for piece in re.split(f"({_IMAGE})", text) if piece] or [""]
    return [{"type": "image"} if piece == _IMAGE else {"type": "text", "text": piece} for piece in pieces]


def _alternating(messages: list[Message]) -> list[Message]:
    """The chat as the strictest templates want it: no system role, and no role twice in a row."""
    by_role = itertools.groupby(messages, lambda m: "user" if m["role"] == "system" else m["role"])
    return [{"role": role, "content": "\n\n".join(m["content"] for m in run)} for role, run in by_role]
