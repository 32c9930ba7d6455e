"""A tokenizer for one kind of chat. A stock phrase is one token, and so is each number and term, wherever it stands.

Any other text is spelled in bytes.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from random import Random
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
_SAMPLE = 2000
_STOCK_SHARE = 0.3
"""A sentence that stands in this share of the chats, as a rule of the game does, stays whole with its terms."""
_SENTENCE = re.compile(r"(?<=\w[.?!\]])(?=\s)|(?<=\W)(?=\n)")
_WORD = re.compile(r" ?\w+")
_PART = re.compile(".{1,200}")  # Constrained decoding takes tokens of 255 bytes at most.


def build_tokenizer(chats: Sequence[Sequence[Message]], terms: Collection[str]) -> Any:
    """It cuts a text into the fewest tokens. `terms` are the words that stay whole and apart, as numbers do."""
    spelling = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    phrases = [part for each in _phrases(chats, terms) for part in _PART.findall(spelling.pre_tokenize_str(each)[0][0])]
    vocabulary = dict.fromkeys([*sorted(spelling.alphabet()), *phrases], -1.0)
    core = tokenizers.Tokenizer(tokenizers.models.Unigram([*vocabulary.items()], None, False))
    core.pre_tokenizer, core.decoder = spelling, tokenizers.decoders.ByteLevel()
    core.add_special_tokens([PAD, REPLY, END])
    wrapper: Any = transformers.PreTrainedTokenizerFast
    return wrapper(tokenizer_object=core, pad_token=PAD, eos_token=END, chat_template=TEMPLATE)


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
    sample = Random(0).sample(chats, min(len(chats), _SAMPLE))
    seen = Counter(each for chat in sample for each in {s for m in chat for s in _SENTENCE.split(m["content"])})
    stock = {sentence for sentence, count in seen.items() if count >= max(_LEAST_USES, _STOCK_SHARE * len(sample))}
    pieces, words = Counter[str](), Counter[str]()
    for message in itertools.chain.from_iterable(sample):
        sentences = [[each] if each in stock else term.split(each) for each in _SENTENCE.split(message["content"])]
        if message["role"] == "system":  # It is only read, so all that lies between two terms is one piece.
            for before, after in itertools.pairwise(sentences):
                after[0] = before.pop() + after[0]
        pieces.update(filter(None, itertools.chain.from_iterable(sentences)))
    kept = {piece: count for piece, count in pieces.most_common(MOST_PHRASES) if count >= _LEAST_USES}
    for piece, count in pieces.items():
        for word in () if piece in kept else _WORD.findall(piece):
            words[word] += count
    common = [word for word, count in words.most_common(MOST_PHRASES // 2) if count >= _LEAST_USES]
    return [*kept, *common]
