import random

import pytest
import torch

from sotopia_env.models.local.prefixes import PrefixCache

pytestmark = pytest.mark.slow


def keep(cache, tokens):
    cache.keep(tokens, torch.tensor(tokens, dtype=torch.uint8).cumsum(0, dtype=torch.uint8)[:, None])


def found(cache, tokens):
    """How many tokens are kept. Each one's state must be that of its own prefix."""
    known, pieces = cache.find(tokens)
    states = [state for piece in pieces for state in piece.flatten().tolist()]
    assert states == [sum(tokens[: at + 1]) for at in range(known)]
    return known


def test_common_prefixes_are_kept_once():
    cache = PrefixCache(1000)
    keep(cache, [1, 1, 1, 2, 2])
    keep(cache, [1, 1, 1, 3])
    assert cache.nbytes == 6
    assert [found(cache, each) for each in ([1, 1, 1, 2, 2, 9], [1, 1, 1, 2], [1, 1, 4], [2, 2])] == [5, 4, 2, 0]


def test_the_end_of_the_oldest_chat_goes_first():
    cache, old, new = PrefixCache(8), [1] * 6, [2] * 4
    keep(cache, old)
    keep(cache, new)
    assert (found(cache, old), found(cache, new)) == (4, 4)
    keep(cache, [3] * 5)
    assert (found(cache, old), found(cache, new)) == (0, 3)


@pytest.mark.parametrize("cap", [0, 5, 40, 10_000])
def test_random_chats(cap):
    cache, rng, chats = PrefixCache(cap), random.Random(cap), [[]]
    for _ in range(200):
        chat = rng.choice(chats)[: rng.randrange(20)] + rng.choices([1, 2, 3], k=rng.randrange(1, 8))
        longest = max(at for at in range(len(chat) + 1) if any(each[:at] == chat[:at] for each in chats))
        assert found(cache, chat) == longest if cap == 10_000 else found(cache, chat) <= longest
        keep(cache, chat)
        chats.append(chat)
        assert found(cache, chat) == min(cap, len(chat))
        assert cache.nbytes == min(cap, len({tuple(each[: at + 1]) for each in chats for at in range(len(each))}))
