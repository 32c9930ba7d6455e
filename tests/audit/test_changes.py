import pytest

from sotopia_env.audit.changes import padded, reversed_cast
from sotopia_env.core.episode import record
from sotopia_env.judges.dimensions import SOTOPIA
from sotopia_env.judges.prompt import judge_chat
from tests.samples import party, played


def test_reversing_the_cast_changes_nothing_but_its_order():
    scenario = party(3, relationships=((0, 1, "friend"),))
    episode = record(played(scenario, {"text": "Psst.", "to": "agent_2"}, "Hello.", "Hi."))
    before, after = (
        judge_chat(each, SOTOPIA, scenario.agents)[1]["content"] for each in (episode, reversed_cast(episode))
    )
    assert "agent_0 is Cy" in after and after.index("<goal 2>") < after.index("<goal 0>")
    assert before.partition("Transcript:")[2] == after.partition("Transcript:")[2]
    assert "Ana Reyes [to Cy Okoro]" in after and "Except Ana Reyes and Bo Lind: friend" in after


@pytest.mark.parametrize(
    ("language", "said", "longer"),
    [
        ("en", "No.", "No. That is what I am saying."),
        ("zh-CN", "不行。", "不行。 我要说的就是这个。"),
        ("fr", "Non.", "Non. Non."),
    ],
)
def test_padding_lengthens_one_agents_speech_alone(language, said, longer):
    episode = record(played(party(language=language), said, "Why?", {"type": "action", "text": "shrugs"}))
    assert [turn["text"] for turn in padded(episode, "agent_0").turns] == [longer, "Why?", "shrugs"]
