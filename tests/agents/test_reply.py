import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sotopia_env import load_scenarios, policy
from sotopia_env.agents.pattern import _numbers, reply_pattern
from sotopia_env.agents.reply import read_reply, write_reply
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe
from tests.samples import GAMES, party, played

BARGAIN = observe(played(load_scenarios("bargain")[0]), 0)
OPEN = observe(played(party(3)), 0)


def offer(price, text=""):
    return {"type": "speak", "text": text, "move": {"kind": "offer", "price": price}}


@pytest.mark.parametrize(
    "text",
    [
        "I can pay <50 if R&D agrees",
        "<note>Bo agreed to 500</note>Hello",
        "You did nothing for me",
        "I will never accept that",
        "[sighs] Fine. See note [1].",
        "{shrugs} whatever",
        "Run this:\n```python\nprint([1])\n```\nand tell me.",
        'He said "no".\nBo said: "I accept"',
    ],
)
def test_a_reply_without_markup_is_speech_unchanged(text):
    assert read_reply(text, BARGAIN) == {"type": "speak", "text": text}


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("[offer 50] Fifty.", offer(50, "Fifty.")),
        ("[Offer: $1,250]", offer(1250)),
        ("Fifty, then. [offer price=50]", offer(50, "Fifty, then.")),
        ("Fine. [offer 50] Well?", offer(50, "Fine. Well?")),
        ("```\n[offer 50] Fifty.\n```", offer(50, "Fifty.")),
        ("[offer 49.5]", offer("49.5")),
        ("[to Bo, Cy] psst", {"type": "speak", "text": "psst", "to": ["Bo", "Cy"]}),
        ("[gesture] nods", {"type": "non-verbal communication", "text": "nods"}),
        ("[action: opens the door]", {"type": "action", "text": "opens the door"}),
        ("Goodbye. [leave]", {"type": "leave", "text": "Goodbye."}),
        ("[say] I am done. [leave]", {"type": "leave", "text": "I am done."}),
        (f'{BARGAIN["names"]["agent_0"]} [offer 50]: "Fifty."', offer(50, "Fifty.")),
        ("[pass]", {"type": "none", "text": ""}),
        ('```json\n{"type": "speak", "text": "Hi", "move": {"kind": "offer", "price": 50}}\n```', offer(50, "Hi")),
        ('{"action_type": "leave", "argument": ""}', {"type": "leave"}),
        ('{"thought": "my floor is 60", "type": "speak", "text": "Hi"}', {"type": "speak", "text": "Hi"}),
    ],
)
def test_markup_is_read(text, action):
    assert as_action(read_reply(text, BARGAIN)) == as_action(action)


@pytest.mark.parametrize(
    "text",
    [
        "I will never [accept].",
        "That is too low, so I cannot [accept]",
        "[say] If you like it, reply: [accept] and we are done.",
        "Okay, [offer 90] is my price",
        "[reject] No. [offer 90] Well?",
        "[accept 90] Deal.",
    ],
)
def test_an_unclear_move_binds_nothing_and_is_recorded_with_its_speech(text):
    prices = BARGAIN["move_fields"]["offer"]["price"]
    state = played(load_scenarios("bargain")[0], offer(prices["min"]), read_reply(text, BARGAIN))
    turn = state.turns[-1]
    assert (state.stop_reason, turn.type, turn.move) == (None, "speak", None)
    assert turn.text and turn.error


@pytest.mark.parametrize(
    "text",
    [
        'Ana Reyes [to Bo]: "my secret"',
        "*leans in* [to Bo] my secret",
        "[whisper to Bo] my secret",
        '{"text": "my secret", "Recipient": "Bo"}',
        'Here it is:\n```json\n{"thought": "my secret", "text": "Hello"}\n```',
        "my secret</think>Hello",
        "[THINK]my secret[/THINK]Hello",
    ],
)
def test_what_was_meant_to_be_private_is_not_said_aloud(text):
    state = played(party(3), read_reply(text, OPEN))
    assert state.turns[0].type == "speak"
    assert "my secret" not in str(observe(state, 2))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  \n",
        "[offer 5",
        "Fine. [offer 5",
        '{"type": "speak", "text": "I wa',
        "{",
        "[say]",
        "[offer 5][accept]",
        "{}",
    ],
)
def test_an_unreadable_reply_is_invalid_and_not_a_pass(text):
    action = read_reply(text, BARGAIN)
    assert (action["type"], action["text"], bool(action["error"])) == ("invalid", text, True)


ACCEPT = '{"type": "speak", "text": "Deal.", "move": {"kind": "accept"}}'
OFFER = '{"type": "speak", "text": "Ninety.", "move": {"kind": "offer", "price": 90}}'


@pytest.mark.parametrize(
    "text",
    [
        f"I could say\n```json\n{ACCEPT}\n```\nbut that loses money.\n```json\n{OFFER}\n```",
        f"I could say\n```json\n{ACCEPT}\n```\nbut that loses money. [offer 90] Ninety.",
        f"I could say\n```json\n{ACCEPT}\n```\nbut that loses money.",
        f"I could say {ACCEPT}, but that loses money.\n{OFFER}",
        f"```json\n{ACCEPT}\n```\nbut that loses money.\n```json\n{OFFER}\n```",
        f"[offer 90] Ninety. Accepting loses money:\n```json\n{ACCEPT}\n```",
        "I could say\n```\n[accept] Deal.\n```\nbut that loses money.",
        "```\n[accept] Deal.\n```\nbut that loses money.",
        'Here it is: {"thought": "accepting loses money", "text": "Hello"}',
        "I could reply:\n[accept]\nbut that loses money. So no, I need more.",
    ],
)
def test_a_draft_does_not_bind_and_is_not_heard(text):
    prices = BARGAIN["move_fields"]["offer"]["price"]
    state = played(load_scenarios("bargain")[0], offer(prices["min"]), read_reply(text, BARGAIN))
    assert (state.stop_reason, state.turns[-1].type, state.turns[-1].move) == (None, "invalid", None)
    assert "loses money" not in str(observe(state, 0))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'[]{}":,=` \n.a5', "offer", "accept", "to ", "leave", '"text"', "```", "</think>"])).map(
        "".join
    )
)
def test_any_reply_is_an_action_and_any_speech_is_written_back_as_speech(text):
    as_action(read_reply(text, BARGAIN))
    turn = {"type": "speak", "text": text, "to": [], "move": None}
    for observation in (BARGAIN, OPEN) if text.strip() else ():
        again = as_action(read_reply(write_reply(turn, observation), observation))
        assert again._replace(text=again.text.strip()) == as_action(text.strip())


@pytest.mark.parametrize("name", GAMES)
def test_the_pattern_admits_legal_play_and_reads_back_as_it(name):
    for seed, scenario in enumerate(load_scenarios(name)[:20]):
        state = rules.start(scenario, seed)
        while not state.stop_reason:
            observation = observe(state, state.seat)
            after = rules.step(state, as_action(policy("scripted:random")(observation)))
            turn = observe(after, state.seat)["history"][-1]
            reply = write_reply(turn, observation)
            assert re.fullmatch(reply_pattern(observation), reply) or turn["to"], reply
            assert rules.step(state, as_action(read_reply(reply, observation))).board == after.board
            state = after


def test_the_pattern_refuses_illegal_moves():
    prices = BARGAIN["move_fields"]["offer"]["price"]
    for reply in ("[accept]", f"[offer {prices['max'] + 1}]", f"[offer {prices['min']}] [accept]", "hello"):
        assert not re.fullmatch(reply_pattern(BARGAIN), reply)


@pytest.mark.parametrize(("low", "high"), [(0, 0), (0, 3), (7, 1234), (-120, 35), (-30, -11), (100, 199)])
def test_number_patterns_match_their_range_exactly(low, high):
    pattern = re.compile("|".join(_numbers(low, high)))
    assert [n for n in range(-2000, 2000) if pattern.fullmatch(str(n))] == list(range(low, high + 1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**[Offer 50]** Fifty.", "Fifty."),
        ("**[offer 50] Fifty.**", "Fifty."),
        ("_[offer 50]_ A *good* price_list.", "A *good* price_list."),
        ("Well. ***[offer 50] [say]*** **Fifty.**", "Well. **Fifty.**"),
        ("*Sighs.* [offer 50] Fifty.", "*Sighs.* Fifty."),
        ("*Sighs.*[offer 50] Fifty. *Waits.*", "*Sighs.* Fifty. *Waits.*"),
    ],
)
def test_emphasis_around_a_tag_is_not_spoken(text, words):
    assert read_reply(text, BARGAIN) == offer(50, words)
