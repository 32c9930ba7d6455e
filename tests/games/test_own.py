import re
from pathlib import Path

import pytest

from sotopia_env import load_scenarios, run
from sotopia_env.core import rules
from sotopia_env.games import catalog
from sotopia_env.inputs.locate import content
from tests.games.playing import after, move, outcomes, scenarios, stored_and_loaded

PAGE = Path(__file__).parents[2] / "docs" / "games" / "own.md"


@pytest.fixture
def trust(tmp_path):
    (source,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "trust.py").write_text(source, encoding="utf-8")
    return catalog.find_game(f"py:{tmp_path / 'trust.py'}:Trust")


def test_the_documented_game_follows_its_rules(trust):
    (scenario,) = scenarios(trust, 1)
    coins, factor = scenario.game.coins, scenario.game.factor
    state = after(rules.start(scenario), (0, move("send", coins=4)), (1, move("repay", coins=21)))
    assert "you hold only" in state.turns[-1].error
    state = after(state, (1, move("repay", coins=6)))
    assert (state.stop_reason, rules.payoffs(state).points) == ("repaid", [coins + 2, 4 * factor - 6])
    assert stored_and_loaded(scenario.game) == scenario.game


def test_the_random_player_plays_the_documented_game(trust):
    results = outcomes(scenarios(trust, 30, "test"), ("random",))
    assert sum(result.points[1] > 0 for result in results) > 15


def test_the_policy_template_plays_the_documented_game(trust, tmp_path):
    summary = run(trust, f"py:{content('agents')}/my_policy.py:act", tmp_path / "run", episodes=2)
    assert summary["complete"] == 2 and summary["agents"]["agent_0"]["turns"]["moves"]


def test_a_game_is_known_by_what_it_imports_from_its_folder(trust, tmp_path):
    file, identities = tmp_path / "trust.py", []
    file.write_text(file.read_text(encoding="utf-8") + "import trust_stakes\n", encoding="utf-8")
    for factor in (2, 3):
        (tmp_path / "trust_stakes.py").write_text(f"FACTOR = {factor}")
        identities.append(load_scenarios(f"py:{file}:Trust").identity())
    assert identities[0] != identities[1]
