import pytest

from sotopia_env.agents.prompt import chat
from sotopia_env.models.types import with_images
from sotopia_env.runs.episodes import run
from sotopia_env.runs.turns import played_turns
from sotopia_env.training.shortening import shorter_chats


def clumsy(observation):
    return {"type": "speak", "text": "Two\nlines. (3 turns left)", "move": {"kind": "dance"}}


@pytest.mark.parametrize("scenario", ["bargain", "committee", "committee?order=simultaneous", "commons"])
@pytest.mark.parametrize("style", ["full", "short", "compact"])
def test_a_stored_chat_is_shortened_to_the_chats_of_play(scenario, style, tmp_path):
    run(scenario, [clumsy], tmp_path, episodes=1, max_turns=9, progress=False)
    turns = list(played_turns(tmp_path))
    assert len(turns) > 5 and turns[0].turn["error"]
    for each in turns:
        seen = each.observation | {"images": ["data:image/png;base64,AAAA"]}
        chats = [chat(seen, style, drop=drop) for drop in range(len(seen["history"]) + 1)]
        for start, stored in enumerate(chats):
            assert list(shorter_chats(stored)) == chats[start + 1 :]


def test_another_chat_loses_whole_exchanges_and_keeps_its_images():
    def said(role, content):
        return {"role": role, "content": content}

    system, last = said("system", "Sell."), said("user", "A story.\nA question?")
    assert list(shorter_chats([system, last])) == []
    long = [system, said("user", with_images("Look.", ["a.png"])), said("assistant", "Yes."), last]
    assert list(shorter_chats(long)) == [[system, said("user", with_images(last["content"], ["a.png"]))]]
