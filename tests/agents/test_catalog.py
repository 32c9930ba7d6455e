import pickle
import subprocess
import sys
from functools import partial

import gymnasium
import pytest

from sotopia_env import InputError, policy, run
from sotopia_env.agents.catalog import load_agent, seat_agents
from sotopia_env.core.observation import observe
from sotopia_env.inputs.locate import content
from tests.samples import GAMES, party, played


@pytest.mark.parametrize(
    ("spec", "fix"),
    [
        ("scripted:conceeder", "Did you mean 'conceder'"),
        ("conceder", "Did you mean 'scripted:conceder'"),
        ("gpt4", "provider/model"),
        ("", "hf:NAME"),
        ("hf:", "hf:NAME"),
        ("hf:x?temprature=1", "Did you mean 'temperature'"),
        ("hf:x?temperature=hot", "Give a number"),
        ("hf:x?temperature=-1", "0 or more"),
        ("hf:x?prompt=tiny", "full, short, compact"),
        ("hf:x?temperature", r"key=value"),
        ("m@127.0.0.1:8000/v1", "Add http://"),
        ("org/m@127.0.0.1:8000/v1", "Add http://"),
        ("org/m@localhost", "Add http://"),
        ("org/m@models.invalid/api/v1", "Add http://"),
        ("http://127.0.0.1:8000/v1", "full address"),
        ("pol.py:act", "Write py:pol.py:act"),
        ("mine/pol.py", "Write py:mine/pol.py:FUNCTION"),
        ("m@http://", "not a server's address"),
        ("m@http://127.0.0.1:1/v1?dtype=int8", "hf: models alone"),
        ("m@http://127.0.0.1:1/v1?base_url=http://127.0.0.1:2/v1", "provider/model alone"),
        ("m@http://127.0.0.1:1/v1?key_env=NOT_SET_ANYWHERE", "is not set"),
        ("py:missing.py:act", "there is no file"),
        ("py:json:lods", "Did you mean 'loads'"),
        ("py:operator:add", "takes the observation alone"),
        ("py:act", "py:my_policy.py:act"),
    ],
)
def test_a_wrong_agent_string_names_its_fix(spec, fix):
    with pytest.raises(InputError, match=fix):
        load_agent(spec)


@pytest.mark.parametrize("spec", ["m@http://127.0.0.1:1/v1?api_key=hunter2", "m@http://me:hunter2@127.0.0.1:1/v1"])
def test_a_key_in_an_agent_string_is_refused_without_being_repeated(spec):
    with pytest.raises(InputError, match="key_env") as refusal:
        load_agent(spec)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("preset", sorted(content("agents").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_preset_loads(preset):
    assert load_agent(preset.stem).models


def test_a_preset_of_ones_own_is_overridden_by_settings(tmp_path, monkeypatch):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/mine.yaml").write_text("\ufeffAgent: hf:x?top_p=0.5\r\nTemperature: 0.1\r\nmax-tokens: 9\r\n")
    monkeypatch.chdir(tmp_path)
    agent = load_agent("mine?temperature=0.7&label=hot")
    settings = agent.models[0].settings
    assert (agent.label, settings.temperature, settings.top_p, settings.max_tokens) == ("hot", 0.7, 0.5, 9)


def test_a_wrong_preset_is_named(tmp_path):
    (tmp_path / "mine.yaml").write_text("agent: hf:x\ntemprature: 1\n")
    with pytest.raises(InputError, match=r"mine\.yaml.*Did you mean 'temperature'"):
        load_agent(str(tmp_path / "mine.yaml"))


def test_a_preset_that_names_a_preset_is_told_so(tmp_path):
    (tmp_path / "mine.yaml").write_text("agent: smol\n")
    with pytest.raises(InputError, match=r"mine\.yaml:1: a preset cannot name a preset"):
        load_agent(str(tmp_path / "mine.yaml"))


def test_a_label_leaves_out_incidental_settings_in_any_spelling():
    assert load_agent("hf:x?Cache-MB=8&top_p=0.5&batch=2").label == "hf:x?top_p=0.5"


def test_the_last_agent_fills_the_remaining_seats():
    seated = seat_agents(["scripted:random", "scripted:conceder"], party(3).agents)
    assert [agent.label for agent in seated.values()] == ["scripted:random", "scripted:conceder", "scripted:conceder"]
    with pytest.raises(InputError, match="3 agents are given for 2 seats"):
        seat_agents(["human"] * 3, party().agents)


def test_a_policy_file_takes_settings_and_is_hashed(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("async def act(observation, times: int = 1):\n    return 'ha' * times\n")
    assert policy(f"py:{file}:act?times=2")(observe(played(party()), 0)) == "haha"
    before = load_agent(f"py:{file}:act").identity()
    file.write_text(file.read_text().replace("ha", "ho"))
    assert load_agent(f"py:{file}:act").identity() != before


def test_a_file_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.py").write_text("def act(observation):\n    return 'hi'\n")
    (tmp_path / "mine.yaml").write_text("agent: py:~/mine.py:act\n")
    assert (
        load_agent("~/mine.yaml").identity()["content"]
        == load_agent(f"py:{tmp_path}/mine.py:act").identity()["content"]
    )
    assert load_agent("hf:~nobody-has-this-name/model").identity()


def test_a_checkpoint_is_hashed_by_its_content(tmp_path):
    hashes = []
    for weights in (b"one", b"two", b"one"):
        (tmp_path / "model.safetensors").write_bytes(weights)
        hashes.append(load_agent(f"hf:{tmp_path}").identity()["content"])
    assert hashes[0] == hashes[2] != hashes[1]


def test_a_passed_policy_is_known_by_the_values_that_it_carries():
    def act(observation, margin=0):
        return str(margin)

    def closure(margin):
        return lambda observation: act(observation, margin)

    class Player:
        def __init__(self, margin):
            self.margin = margin

        def __call__(self, observation):
            return act(observation, self.margin)

    for make in (lambda margin: partial(act, margin=margin), closure, Player):
        one, same, other = (load_agent(make(margin)).identity() for margin in (1, 1, "sk-secret"))
        assert one == same != other
        assert "sk-secret" not in str(other)


@pytest.mark.slow
def test_a_partner_from_a_file_unpickles_in_another_process():
    env = gymnasium.make("sotopia_env/Social-v0", partner=f"py:{content('agents')}/my_policy.py:act?margin=3")
    env.reset(seed=0)
    env.step("Hello.")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step('Well?')[0])"
    there = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(env), capture_output=True, check=True)
    assert there.stdout.decode().strip() == str(env.step("Well?")[0])


def test_a_checkpoint_without_its_prefix_is_not_taken_for_a_provider(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("runs/sft", "openai/gpt-4o"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "runs/sft/adapter_config.json").touch()
    for folder in ("runs", "runs/sft", str(tmp_path)):
        with pytest.raises(InputError, match=f"write hf:{folder}"):
            load_agent(folder)
    for name in ("openai/gpt-4o", "vertex_ai/claude-3-5-sonnet@20240620", "cloudflare/@cf/meta/llama"):
        assert load_agent(name).models[0].name == name


@pytest.mark.parametrize("game", GAMES)
def test_the_template_makes_legal_moves_in_every_game(game, tmp_path):
    agents = [f"py:{content('agents')}/my_policy.py:act", "scripted:conceder"]
    turns = run(game, agents, tmp_path, episodes=2)["agents"]["agent_0"]["turns"]
    assert turns["moves"] > 0 == turns["illegal_moves"]
