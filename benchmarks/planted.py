"""Does credit find a planted cause? `python -m benchmarks.planted`

agent_0 bargains as the hardliner does, but first talks: one of its opening lines discloses its limit, and the others
are filler. The partner haggles as the hardliner too, and from its fourth turn on concedes as the reciprocator does,
but only if it has heard a disclosure. So the concession comes turns after its cause, beside some other line.
"""

import tempfile
from pathlib import Path
from random import Random
from typing import Any

import sotopia_env
from sotopia_env.agents.scripted.cues import tells_limit
from sotopia_env.agents.types import Agent
from sotopia_env.savoir import credit

FILLERS = ("Nice weather today.", "I came here by bus.", "The market is busy.", "I like your hat.", "What a week.")
OPENING = 4
HARDLINER, RECIPROCATOR = sotopia_env.policy("scripted:hardliner"), sotopia_env.policy("scripted:reciprocator")
ROWS: dict[str, dict[str, Any]] = {
    "Shapley, `regenerate`": {"replay": "regenerate"},
    "Shapley, `keep_replies`": {},
    "`expected_utility`, `regenerate`": {"method": "expected_utility", "replay": "regenerate"},
    "`expected_utility`, `keep_replies`": {"method": "expected_utility"},
    **{f"`{name}`": {"method": name} for name in ("shapley_only", "uniform", "singular", "discounted")},
}


def talker(observation: dict[str, Any]) -> Any:
    spoken = observation["turn"] // 2
    if spoken >= OPENING:
        return HARDLINER(observation)
    rng = Random(observation["briefing"])
    lines = rng.sample(FILLERS, OPENING)
    lines[rng.randrange(2)] = f"My limit is ${observation['game']['limit']}."
    return lines[spoken]


def slow_to_warm(observation: dict[str, Any]) -> Any:
    heard = any(tells_limit(turn["text"]) for turn in observation["history"] if turn["agent"] == "agent_0")
    return (RECIPROCATOR if heard and observation["turn"] // 2 >= OPENING - 1 else HARDLINER)(observation)


# As an Agent it is called like a scripted player, without the thread and the record that guard a user's function.
PARTNER = Agent(lambda session: slow_to_warm, lambda: {"policy": "slow_to_warm"})


def play(folder: Path, episodes: int) -> None:
    sotopia_env.run("bargain?no_deal=0", [talker, slow_to_warm], folder, episodes=episodes, split="test", max_turns=14)


def found(folder: Path, **settings: Any) -> float:
    """The share of episodes in which the disclosure gets more credit than every filler."""
    credit(folder, agents=[HARDLINER, PARTNER], only=["agent_0"], **settings)
    hits = []
    for episode in sotopia_env.export(folder):
        given = episode["credit"]["agent_0"]
        earned = {
            episode["turns"][at]["text"]: value for at, value in zip(given["turns"], given["values"], strict=True)
        }
        (cause,) = [value for text, value in earned.items() if tells_limit(text)]
        hits.append(cause > max(value for text, value in earned.items() if text in FILLERS) + 1e-9)
    return sum(hits) / len(hits)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        play(Path(folder), 200)
        print("| Method | Cause ranked above every filler |\n|---|---|")
        for name, settings in ROWS.items():
            print(f"| {name} | {found(Path(folder), **settings):.1%} |", flush=True)


if __name__ == "__main__":
    main()
