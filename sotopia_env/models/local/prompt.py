"""From messages to token ids."""

import itertools
import re
import uuid
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from sotopia_env.core.errors import FatalModelError, ModelError
from sotopia_env.models.types import Message

PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
"""For a model with no chat template of its own."""

_MARK = uuid.uuid4().hex
"""Put before a special token's text in a message, to find it again after the template. No model sees it."""


class ChatEncoder:
    """Calling it gives the prompt for the next reply. Only the template can make a special token."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._special = {id_: token.content for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._before_special = re.compile(f"(?={'|'.join(map(re.escape, self._special.values())) or '(?!)'})")
        try:
            probe = [{"role": "system", "content": _MARK}, {"role": "user", "content": "Hello"}]
            self._shows_system = _MARK in self._apply(probe)
        except TemplateError:
            self._shows_system = False

    def __call__(self, messages: Sequence[Message]) -> list[int]:
        if not messages:
            raise ModelError("a request needs at least one message")
        pieces = self._render([{"role": m["role"], "content": _text(m["content"])} for m in messages]).split(_MARK)
        text = "".join(pieces)
        encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        if len(pieces) == 1:
            return list(encoded["input_ids"])
        spoken = set(itertools.accumulate(map(len, pieces[:-1])))
        ids: list[int] = []
        for id_, (start, end) in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            if id_ in self._special and not spoken.isdisjoint(range(start, end)):
                ids += self._tokenizer.encode(text[start:end], add_special_tokens=False, split_special_tokens=True)
            else:
                ids.append(id_)
        return ids

    def reply(self, text: str) -> list[int]:
        """The tokens of `text` as the assistant's reply, with no end-of-turn token."""
        return list(
            self._tokenizer.encode(_text(text), add_special_tokens=False, split_special_tokens=True, verbose=False)
        )

    def _render(self, messages: list[Message]) -> str:
        refusal = None
        for chat in (messages, _alternating(messages))[0 if self._shows_system else 1 :]:
            try:
                return self._apply([m | {"content": self._before_special.sub(_MARK, m["content"])} for m in chat])
            except TemplateError as error:
                refusal = error
        raise ModelError(f"the model's chat template refuses these messages: {refusal}")

    def _apply(self, messages: list[Message]) -> str:
        template = None if self._tokenizer.chat_template else PLAIN_TEMPLATE
        return str(
            self._tokenizer.apply_chat_template(
                messages, chat_template=template, add_generation_prompt=True, tokenize=False
            )
        )


def _text(content: str | Sequence[dict[str, Any]]) -> str:
    if not isinstance(content, str):
        if any(part["type"] != "text" for part in content):
            raise FatalModelError(
                "local models read text only, and this prompt has an image. "
                "Use a vision model on a server (NAME@URL) or at a provider, or a scenario without images."
            )
        content = "\n".join(part["text"] for part in content)
    return content.encode(errors="replace").decode()  # The tokenizer refuses a lone surrogate.


def _alternating(messages: list[Message]) -> list[Message]:
    """The chat as the strictest templates want it: no system role, and no role twice in a row."""
    by_role = itertools.groupby(messages, lambda m: "user" if m["role"] == "system" else m["role"])
    return [{"role": role, "content": "\n\n".join(m["content"] for m in run)} for role, run in by_role]
