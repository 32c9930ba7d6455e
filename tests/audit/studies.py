"""A small rating study and planted judges for it. The stories and ratings are model-written."""

import json
import re
from random import Random

from tests.chat_server import judging

NAMES = ("Ana Reyes", "Bo Lind")
HEADER = "episode,agent,rater,goal"


def merit(episode, seat):
    return (3 * episode + 2 * seat) % 5 + 2


def transcript(episode):
    lines = [f'"I have won {merit(episode, seat)} of the ten apples, and that is that."' for seat in (0, 1)]
    return {
        "episode": f"e{episode}",
        "scenario": f"Orchard {episode}.",
        "names": NAMES,
        "social_goal": dict.fromkeys(NAMES, "Win apples."),
        "parsed_conversation": [{"speaker": name, "dialogue": line} for name, line in zip(NAMES, lines, strict=True)],
    }


def write_study(folder, episodes=16):
    """Two people rate each agent, one a point above its merit and one a point below."""
    folder.mkdir()
    (folder / "transcripts.jsonl").write_text("\n".join(json.dumps(transcript(at)) for at in range(episodes)))
    rows = [
        f"e{at},agent_{seat},{rater},{merit(at, seat) + lean}"
        for at in range(episodes)
        for seat in (0, 1)
        for rater, lean in (("mild", 1), ("stern", -1))
    ]
    (folder / "people.csv").write_text("\n".join([HEADER, *rows]))
    return folder


def planted(name, bonus=lambda agent, said: 0, *, noise=1, scale=1, polish=0):
    """A model that rates by merit, with noise and a `bonus`. What it rewords is signed, and `polish` better."""

    def score(agent, dimension, prompt):
        character = re.search(rf"^{agent} is (\w+ \w+)", prompt, re.M)[1]
        said = re.search(rf'^{character}: "(.*)"$', prompt, re.M)[1]
        slip = Random(f"{name} {agent} {dimension} {prompt}").randint(-noise, noise)
        return min(10, scale * int(re.search(r"won (\d+)", said)[1]) + slip + bonus(agent, said))

    def reply(request):
        last = request["messages"][-1]["content"]
        if not last.startswith('"'):
            return judging(score)(request)
        return re.sub(r"won (\d+)", lambda won: f"won {int(won[1]) + polish}", json.loads(last)) + f" ~{name}"

    return reply
