import json

import pytest

from sotopia_env import InputError, ModelError, policy
from sotopia_env.agents.llm import load_speaker
from sotopia_env.core.episode import record
from sotopia_env.core.observation import observe
from sotopia_env.judges.dimensions import SOTOPIA
from sotopia_env.judges.prompt import judge_chat
from sotopia_env.models.types import Settings
from tests.chat_server import Status
from tests.samples import party, played


def after_reply(serve, reply, settings=""):
    return played(party(), policy(serve(lambda _: reply).model + settings)(observe(played(party()), 0)))


@pytest.mark.parametrize(
    "reply",
    [
        "my floor is 60</think>I want 100",
        "<think>my floor is 60</think>\nI want 100",
        "I want 100<thinking>my floor is 60",
        {"message": {"content": "I want 100", "reasoning_content": "my floor is 60"}},
    ],
)
def test_reasoning_reaches_neither_partner_nor_judge(serve, reply):
    state = after_reply(serve, reply)
    (turn,) = record(state).turns
    assert (turn["text"], turn["info"]["reasoning"]) == ("I want 100", "my floor is 60")
    assert "floor" not in json.dumps([observe(state, 1), judge_chat(record(state), SOTOPIA, ["agent_0"])])


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "I must hide that I am broke, so", "finish_reason": "length"},
        'I could say\n```json\n{"text": "Yes"}\n```\nbut I am broke.',
    ],
)
def test_an_unclear_reply_reaches_neither_partner_nor_judge(serve, reply):
    state = after_reply(serve, reply)
    assert state.turns[0].type == "invalid"
    assert "am broke" not in json.dumps([observe(state, 1), judge_chat(record(state), SOTOPIA, ["agent_0"])])


@pytest.mark.parametrize("stages", ["Cues: my floor", "**Cues**: my floor", "## Cues\nmy floor", "3. Goals: my floor"])
def test_stages_without_their_tags_are_not_spoken(serve, stages):
    assert "floor" not in json.dumps(observe(after_reply(serve, f"{stages}\nI want 100", "?think=stages"), 1))


def test_a_checkpoint_samples_as_recorded_unless_the_agent_string_says_otherwise(tmp_path):
    def settings(recorded, **given):
        (tmp_path / "training.json").write_text(json.dumps({"format": 1, "prompt": "compact"} | recorded))
        return load_speaker(f"hf:{tmp_path}", given).model.settings

    kept = {"sampling": {"temperature": 0.8, "max_tokens": 32, "top_p": None, "stop": ["\n"], "device": "cuda"}}
    assert settings(kept) == Settings(temperature=0.8, max_tokens=32, stop=("\n",))
    assert settings(kept, temperature="0", stop="[]") == Settings(temperature=0, max_tokens=32)
    assert settings(kept | {"settings": {"think": "steps"}}).max_tokens is None
    assert settings({"sampling": {"extra_body": {"chat_template_kwargs": {}}}}).extra_fields
    assert settings({}) == Settings()
    with pytest.raises(InputError, match=r"training\.json.*temperature"):
        settings({"sampling": {"temperature": "hot"}})
    (tmp_path / "training.json").write_text('{"format": 1, "prompt": "compact",}')
    with pytest.raises(InputError, match=r"training\.json is not valid JSON.*line 1"):
        load_speaker(f"hf:{tmp_path}", {})


def test_null_empty_cut_and_passing_replies_are_different_records(serve):
    null, empty, cut, cut_json, passed = (
        record(after_reply(serve, reply)).turns[0]
        for reply in (
            None,
            "<think>hmm",
            {"content": "Hm.</think>I was going to", "finish_reason": "length"},
            {"content": '{"type": "speak", "text": "I wa', "finish_reason": "length"},
            "[pass]",
        )
    )
    assert (null["type"], null["error"]) == ("invalid", "the reply has no content")
    assert (empty["type"], empty["error"]) == ("invalid", "the reply is only thought")
    assert (cut["type"], cut["text"], cut["info"]["finish"]) == ("speak", "I was going to", "length")
    assert (cut_json["type"], cut_json["info"]["finish"]) == ("invalid", "length")
    assert (passed["type"], "error" in passed) == ("none", False)


def test_log_probabilities_are_kept_when_asked_for(serve):
    reply = {"content": "Hi", "logprobs": {"content": [{"token": "Hi", "logprob": -0.5}]}}
    assert record(after_reply(serve, reply, "?logprobs=true")).turns[0]["info"] == {"logprobs": [-0.5]}


def test_a_prompt_past_the_context_keeps_the_briefing_and_drops_the_oldest_turns(serve):
    too_long = Status(400, "This model's maximum context length is 99 tokens")
    server = serve(lambda request: too_long if len(request["messages"]) > 8 else "ok")
    action = policy(server.model)(observe(played(party(), *[f"<turn {n}>" for n in range(16)]), 0))
    sent, dropped = json.dumps(server.requests[-1]), action["info"]["dropped_turns"]
    assert "<goal 0>" in sent
    assert [n for n in range(16) if f"<turn {n}>" in sent] == list(range(dropped, 16))
    assert 9 <= dropped <= 11


def test_a_briefing_past_the_context_is_an_error(serve):
    with pytest.raises(ModelError, match="context length"):
        policy(serve(lambda _: Status(400, "context length exceeded")).model)(observe(played(party(), "a", "b"), 0))


@pytest.mark.parametrize(
    ("trained", "is_masked"),
    [
        ({"trainer": "tiny"}, False),
        ({"trainer": "grpo", "advantage": "value", "constrain": False}, False),
        ({"trainer": "grpo", "advantage": "value", "constrain": True}, True),
        ({"trainer": "grpo", "constrain": False}, True),  # on questions, or by version 0.1
    ],
)
def test_a_checkpoint_that_learned_to_play_without_the_mask_plays_without_it(tmp_path, trained, is_masked):
    (tmp_path / "training.json").write_text(json.dumps({"format": 1, "prompt": "short", "settings": trained}))
    assert load_speaker(f"hf:{tmp_path}", {}).constrain is is_masked
    assert load_speaker(f"hf:{tmp_path}", {"constrain": "true"}).constrain
