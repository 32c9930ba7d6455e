"""Small scenarios and ways to play them, for any test."""

from sotopia_env import Character, Scenario
from sotopia_env.core import rules
from sotopia_env.core.action import as_action

GAMES = ("bargain", "split", "mutual_friend", "committee")
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAMES = ("Ana Reyes", "Bo Lind", "Cy Okoro", "Di Park", "Ed Novak", "Flo Adler", "Gil Haddad", "Hao Wu")


def party(size=2, **settings):
    characters = tuple(
        Character(
            name,
            goal=f"<goal {seat}>",
            secret=f"<secret {seat}>",
            private_info=f"<private {seat}>",
            public_info=f"<public {seat}>",
            occupation=f"<job {seat}>",
            personality_and_values=f"<nature {seat}>",
        )
        for seat, name in enumerate(NAMES[:size])
    )
    return Scenario("party", "A kitchen.", characters, **{"judge_notes": "<judge only>"} | settings)


def played(scenario, *actions, seed=0, max_turns=20):
    state = rules.start(scenario, seed, max_turns)
    for action in actions:
        state = rules.step(state, as_action(action))
    return state


def move(kind, text="", **fields):
    return {"type": "speak", "text": text, "move": {"kind": kind, **fields}}


def finish(env, policy):
    """Play an AEC episode to its end. Returns each agent's last (reward, info)."""
    last = {}
    for agent in env.agent_iter():
        observation, reward, terminated, _, info = env.last()
        last[agent] = reward, info
        env.step(None if terminated else policy(observation))
    return last
