"""A tokenizer for one kind of chat. A stock phrase is one token, and so is each number and term, wherever it stands.

Any other text is spelled in bytes.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import tokenizers
import transformers

from sotopia_env.models.types import Message

PAD, REPLY, END = "<|pad|>", "<|reply|>", "<|end|>"
TEMPLATE = (
    "{% for m in messages %}"
    f"{{% if m.role == 'assistant' %}}{REPLY}{{% endif %}}{{{{ m.content }}}}"
    f"{{% if m.role != 'user' %}}{END}{{% endif %}}"
    f"{{% endfor %}}{{% if add_generation_prompt %}}{REPLY}{{% endif %}}"
)
MOST_PHRASES = 1000
_LEAST_USES = 5
_STOCK_SHARE = 0.1
"""A sentence in this share of the briefings tells a player nothing, so its terms need no tokens of their own."""
_SENTENCE = re.compile(r"(?<=\w[.?!\]])(?=\s)|(?<=\")(?=\n)")
_WORD = re.compile(r" ?\w+")
_PART = re.compile(r".{1,60}", re.S)  # Constrained decoding takes tokens of 255 bytes at most.


def build_tokenizer(chats: Sequence[Sequence[Message]], terms: Collection[str]) -> Any:
    """It cuts a text into the fewest tokens. `terms` are the words that stay whole and apart, as numbers do."""
    spelling = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    phrases = [spelling.pre_tokenize_str(phrase)[0][0] for phrase in _phrases(chats, terms)]
    vocabulary = dict.fromkeys([*sorted(spelling.alphabet()), *phrases], -1.0)
    core = tokenizers.Tokenizer(tokenizers.models.Unigram([*vocabulary.items()], None, False))
    core.pre_tokenizer, core.decoder = spelling, tokenizers.decoders.ByteLevel()
    core.add_special_tokens([PAD, REPLY, END])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token=PAD, eos_token=END, chat_template=TEMPLATE
    )


def encode(tokenizer: Any, chats: Sequence[Sequence[Message]]) -> list[tuple[list[int], list[bool]]]:
    """Each chat's tokens, as the template gives them, and which of them are a reply's. Equal messages are cut once."""
    texts = [*{message["content"] for chat in chats for message in chat}]
    cut = tokenizer(texts, add_special_tokens=False, split_special_tokens=True, return_attention_mask=False)
    tokens_of = dict(zip(texts, cut["input_ids"], strict=True))
    reply, end = tokenizer.convert_tokens_to_ids([REPLY, END])
    encoded = []
    for chat in chats:
        tokens, written = list[int](), list[bool]()
        for message in chat:
            is_reply, own = message["role"] == "assistant", tokens_of[message["content"]]
            own = own if message["role"] == "user" else [*own, end]
            tokens += [reply] * is_reply + own
            written += [False] * is_reply + [is_reply] * len(own)
        encoded.append((tokens, written))
    return encoded


def _phrases(chats: Sequence[Sequence[Message]], terms: Collection[str]) -> list[str]:
    """The commonest pieces of the chats, and then the words of the other pieces."""
    longest_first = sorted(filter(None, terms), key=lambda term: (-len(term), term))
    term = re.compile(rf"(?<!\w)({'|'.join([*map(re.escape, longest_first), '[0-9]+'])})(?!\w)")
    briefings = Counter(m["content"] for chat in chats for m in chat if m["role"] == "system")
    sentences = Counter(each for text in briefings.elements() for each in _SENTENCE.split(text))
    stock = {each for each, count in sentences.items() if count >= _STOCK_SHARE * briefings.total()}
    pieces, words = Counter[str](), Counter[str]()
    for text, count in briefings.items():
        for piece in _briefing_pieces(text, term, stock):
            for part in _PART.findall(piece):
                pieces[part] += count
    for text, count in Counter(m["content"] for chat in chats for m in chat if m["role"] != "system").items():
        for between in term.split(text):
            for piece in _SENTENCE.split(between):
                for part in _PART.findall(piece):
                    pieces[part] += count
    kept = {piece: count for piece, count in pieces.most_common(MOST_PHRASES) if count >= _LEAST_USES}
    for piece, count in pieces.items():
        for word in () if piece in kept else _WORD.findall(piece):
            words[word] += count
    return [*kept, *(word for word, count in words.most_common(MOST_PHRASES // 2) if count >= _LEAST_USES)]


def _briefing_pieces(text: str, term: re.Pattern[str], stock: Collection[str]) -> Iterator[str]:
    """A briefing is only read, so all that lies between two of its terms is one piece."""
    piece = ""
    for sentence in _SENTENCE.split(text):
        first, *rest = [sentence] if sentence in stock else term.split(sentence)
        piece += first
        if rest:
            yield from (piece, *rest[:-1])
            piece = rest[-1]
    yield piece
