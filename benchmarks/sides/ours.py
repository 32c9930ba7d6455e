"""sotopia-env's side."""

import tempfile
import time
from typing import Any

import sotopia_env
from benchmarks.sides.common import LINE, TURNS, check, seconds_each, serve

ACCEPT = {"text": LINE, "move": {"kind": "accept"}}


def _offer(env: Any) -> dict[str, Any]:
    """Each scenario has prices of its own."""
    return {"text": LINE, "move": {"kind": "offer", "price": env.state().setup.scenario.game.low}}


def steps(script: str) -> float:
    """Steps a second. The two closing `step(None)` calls of an episode are timed but not counted."""
    env = sotopia_env.env("bargain", max_turns=TURNS)

    def episode(seed: int) -> None:
        env.reset(seed=seed)
        actions = iter([LINE] * TURNS if script == "speech" else [*[_offer(env)] * (TURNS - 1), ACCEPT])
        for _ in env.agent_iter():
            env.last()
            env.step(next(actions, None))

    rate = TURNS / seconds_each(episode)
    played = env.episode()
    check(len(played.turns) == TURNS and not any("error" in turn for turn in played.turns), "every turn counted")
    check(played.stop_reason == ("deal" if script == "offers" else "turn_limit"), "the episode ended as scripted")
    return rate


def fork(turn: int) -> float:
    """Seconds for one copy."""
    env: Any = sotopia_env.env("bargain", max_turns=turn + TURNS)
    env.reset(seed=0)
    for _ in range(turn):
        env.step(_offer(env))
    check(len(env.fork().episode().turns) == turn, "the copy holds every turn")
    return seconds_each(lambda _: env.unwrapped.fork(), batch=1000)


def served(url: str, in_flight: int, waves: int = 1) -> float:
    """Episodes a second, from opening the store to the summary."""
    episodes = in_flight * waves
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        summary = sotopia_env.run(
            "bargain", [f"mock@{url}"], out, episodes=episodes, max_turns=TURNS, concurrency=in_flight
        )
        spent = time.perf_counter() - began
    check(summary["complete"] == episodes and summary["usage"]["calls"] == episodes * TURNS, "every reply was stored")
    check(not any(seat["turns"]["invalid_turns"] for seat in summary["agents"].values()), "every reply was read")
    return episodes / spent


if __name__ == "__main__":
    serve(steps, fork, served)
