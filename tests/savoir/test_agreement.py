import json

import pytest
from click.testing import CliRunner
from scipy.stats import spearmanr

from sotopia_env import InputError, export, import_run
from sotopia_env.cli.credit import labels as command
from sotopia_env.savoir import credit
from sotopia_env.savoir.agreement import compare_labels
from sotopia_env.savoir.methods import METHODS, NEED_RATINGS, WITH_ROLLOUTS
from tests.chat_server import judging
from tests.label_samples import IDA, JUN, PUBLIC, ida, jun, write

COUNTS = ("labelled", "matched", "without_credit", "compared")


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("sotopia_env.stats.means.RESAMPLES", 50)


@pytest.fixture
def labels(tmp_path):
    return write(tmp_path / "labels.jsonl", jun(), ida())


def credited(file, folder, method="discounted"):
    import_run(file, folder / "run")
    credit(folder / "run", method=method)
    return folder / "run"


def full_log(folder, second='said: "My offer:\nforty."', name=JUN):
    """The labelled episode as SOTOPIA logs it, with its passes and the whole of each speech."""
    played = [
        ('said: "Is the map for sale?"', "did nothing"),
        ("did nothing", 'said: "For 60."'),
        (second, "did nothing"),
        ("did nothing", "did nothing"),
        ("[action] pays", "did nothing"),
        ("did nothing", "left the conversation"),
    ]
    steps = [[[name, "Environment", one], [IDA, "Environment", other]] for one, other in played]
    steps[0][:0] = [["Environment", each, f"Scenario: At the pier.\n{each}'s goal: Deal."] for each in (name, IDA)]
    rewards = [[3, {"goal": 8}], [2, {"goal": 5}]]
    return write(folder / "logs.jsonl", {"episode_id": "E1", "raw_messages": steps, "raw_rewards": rewards})


def test_each_figure_on_a_small_file(tmp_path, labels):
    found = compare_labels(credited(labels, tmp_path), labels)
    assert [found[name] for name in COUNTS] == [4, 4, 0, 4]
    ours, people, model = found["credit"], found["people"], found["model"]
    assert ours["pooled"]["mean"] == pytest.approx(spearmanr([6.48, 7.2, 8, 4.5], [0, 2, 2.5, 3]).statistic)
    assert (ours["within"]["mean"], ours["within_undefined"]) == (pytest.approx(1), 1)
    assert (ours["top"]["mean"], ours["top_chance"]) == (1, pytest.approx(1 / 3))
    assert (people["items"], people["within"]["mean"], people["top"]["mean"]) == (3, pytest.approx(0.5), 0)
    assert (model["items"], model["within"]["mean"]) == (3, pytest.approx(-1))


def test_the_latest_credit_counts_and_uniform_credit_has_no_ranking(tmp_path, labels):
    credit(folder := credited(labels, tmp_path), method="uniform")
    found = compare_labels(folder, labels)
    assert found["method"]["name"] == "uniform"
    assert (found["credit"]["within"]["mean"], found["credit"]["within_undefined"]) == (None, 2)
    assert found["credit"]["top"]["mean"] == found["credit"]["top_chance"]


def test_absent_episodes_and_unscored_agents_are_counted(tmp_path):
    folder = credited(write(tmp_path / "part", jun()), tmp_path)
    found = compare_labels(folder, write(tmp_path / "all", jun(), ida(), jun(id="E2")))
    assert [found[name] for name in COUNTS] == [7, 4, 1, 3]


def test_a_run_of_full_logs_gives_the_same(tmp_path, labels):
    folder = credited(full_log(tmp_path), tmp_path / "full")
    assert next(export(folder))["credit"]["agent_0"]["turns"] == [0, 2, 4]
    assert compare_labels(folder, labels) == compare_labels(credited(labels, tmp_path), labels)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"second": 'said: "My offer: forty."'}, "Utterance 1 by Jun Ota is 'My offer:', but"),
        ({"second": "[action] My offer:"}, "Utterance 1 by Jun Ota is"),
        ({"second": "did nothing"}, r"3 utterance\(s\) here and 2"),
        ({"name": "Jun Oda"}, "unknown character 'Jun Ota'"),
    ],
)
def test_another_dialogue_under_the_same_id_is_an_error(tmp_path, labels, change, message):
    with pytest.raises(InputError, match=f"labels.jsonl:1: .*{message}"):
        compare_labels(credited(full_log(tmp_path, **change), tmp_path), labels)


def test_nothing_to_compare_is_an_error(tmp_path, labels):
    import_run(labels, tmp_path / "run")
    with pytest.raises(InputError, match="no credit yet"):
        compare_labels(tmp_path / "run", labels)
    credit(tmp_path / "run", method="uniform")
    with pytest.raises(InputError, match="none of the labelled episodes"):
        compare_labels(tmp_path / "run", write(tmp_path / "other", jun(id="E2")))
    with pytest.raises(InputError, match="no labels by people"):
        compare_labels(tmp_path / "run", write(tmp_path / "empty", jun(rewarded_utterances={})))


@pytest.mark.parametrize(
    "method", [pytest.param(m, marks=[pytest.mark.slow] * (m == "kernel")) for m in METHODS if m != "value"]
)  # a value function needs several scenarios
def test_every_method_works_without_the_partners_record(tmp_path, serve, method):
    if method == "kernel":
        pytest.importorskip("shap")
    import_run(file := write(tmp_path / "labels", jun()), tmp_path / "run")
    settings = {}
    if method in (*WITH_ROLLOUTS, "shapley_only"):
        judge = serve(judging(lambda agent, dimension, prompt: 9 * (dimension == "goal" and "pays" in prompt)))
        settings = {"agents": lambda observation: "hm", "judge": judge.model, "budget": 16, "only": ["agent_0"]}
    if method in NEED_RATINGS:
        settings = {"rater": serve(lambda request: '{"1": 0, "2": 1, "3": 3}').model}
    assert not credit(tmp_path / "run", method=method, **settings)["errors"]
    found = compare_labels(tmp_path / "run", file)
    assert found["compared"] == 3
    assert found["credit"]["top"]["mean"] == pytest.approx(1 / 3 if method == "uniform" else 1)


def test_the_command_prints_a_table_or_json(tmp_path, labels):
    arguments = [str(credited(labels, tmp_path, "uniform")), str(labels)]
    table = CliRunner().invoke(command, arguments, catch_exceptions=False).output
    assert "4 labelled, 4 matched, 0 without credit" in table
    assert "undefined" in table
    assert json.loads(CliRunner().invoke(command, [*arguments, "--json"]).output) == compare_labels(*arguments)


def test_the_public_file_against_a_direct_calculation(tmp_path, data):
    pairs = []
    for record in map(json.loads, (data / PUBLIC).read_text().splitlines()):
        own = [entry for key, entry in record["rewarded_utterances"].items() if key.endswith(record["agent"])]
        for back, (_, _, *people) in enumerate(reversed(own)):
            pairs += [(round(record["score"] * 0.9**back, 9), sum(each.values()) / len(each)) for each in people]
    found = compare_labels(credited(data / PUBLIC, tmp_path), data / PUBLIC)
    assert [found[name] for name in COUNTS] == [259, 259, 0, 259]
    assert found["credit"]["pooled"]["mean"] == pytest.approx(spearmanr(pairs).statistic)
    assert (found["people"]["items"], found["model"]["items"]) == (52, 232)
