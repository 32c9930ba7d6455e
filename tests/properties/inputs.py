"""Seeded awkward inputs. A property is a function of a `Random`, so a coverage-guided fuzzer can drive it too."""

import time
from random import Random

ODD = "\0\t\r\n\x1b\x85\xa0\u2028\u202e\ud800\udfffİıſß٣²。｜😀\\'\""


def soup(rng, tokens, most=12):
    """A parser's own tokens in any order, with other characters among them."""
    pools = [tokens] * 8 + [ODD, range(32, 127)]
    picks = (rng.choice(rng.choice(pools)) for _ in range(rng.randrange(most + 1)))
    return "".join(pick if isinstance(pick, str) else chr(pick) for pick in picks)


def holds(check, times):
    for seed in range(times):
        try:
            check(Random(seed))
        except Exception as error:
            error.add_note(f"to repeat it: {check.__name__}(Random({seed}))")
            raise


def growth(parse, unit, count, before="", after=""):
    """How many times more CPU a repeat costs in a text 16 times as long: 1 if time is linear, 16 if quadratic."""

    def seconds(repeats):
        text, start = before + unit * repeats + after, time.thread_time()
        parse(text)
        return time.thread_time() - start

    return min(seconds(16 * count) for _ in range(2)) / (16 * max(seconds(count), 1e-4))
