"""Runs with awkward content, and reading a report without a browser."""

import base64
import gzip
import html
import json
import re

import sotopia_env
from tests.samples import party

SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'></div></script><!--"
AWKWARD = f"=1+1 {SCRIPT} [/bold][link=x]y \x1b[2J\x1b]0;title\x07\u202e\ud800 {{{{ 7 * 7 }}}} 你好"
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
TALK = ("Good evening.", {"text": "Just between us.", "to": "agent_0"}, {"type": "leave"}, "Now we are two.", SCRIPT)


def talker(observation):
    return TALK[observation["turn"]]


def talk(folder, episodes=1, **settings):
    """Three strangers: the second whispers to the first, and the third leaves."""
    scenario = party(3, relationship="stranger", images=settings.pop("images", ()))
    return sotopia_env.run(scenario, talker, folder, episodes=episodes, max_turns=len(TALK), **settings)


def unpacked(path, kind):
    packs = re.findall(f'<script type="text/plain" class="{kind}">(.*?)</script>', path.read_text())
    return [each for pack in packs for each in json.loads(gzip.decompress(base64.b64decode(pack)))]


def words(markup):
    """The text of some HTML, on one line."""
    markup = re.sub(r"(?s)<(script|style)\b.*?</\1>|<wbr>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(path, name):
    return words(re.search(f'(?s)<section id="{name}">.*?</section>', path.read_text())[0])


def figures(estimate):
    return "{mean:z.2f} {low:z.2f} to {high:z.2f}".format(**estimate).replace("-", "−")
