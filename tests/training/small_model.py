"""The tiny model with a twelfth of its vocabulary, since reading all of that is most of a short training's time."""

import json

from tests.tiny_model import make_tiny_model

TOKENS = 4096


def make_small_model(folder, **config):
    file = make_tiny_model(folder, vocab_size=TOKENS, **config) / "tokenizer.json"
    tokenizer = json.loads(file.read_text(encoding="utf-8"))
    bpe = tokenizer["model"]
    # Its tokens are numbered in the order of their merges, so the last of each go together.
    del bpe["merges"][TOKENS - len(bpe["vocab"]) :]
    bpe["vocab"] = {token: number for token, number in bpe["vocab"].items() if number < TOKENS}
    file.write_text(json.dumps(tokenizer), encoding="utf-8")
    return folder
