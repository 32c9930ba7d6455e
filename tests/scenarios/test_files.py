import base64
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import Character, Scenario
from sotopia_env.scenarios.images import MAX_IMAGE_BYTES
from sotopia_env.scenarios.library import load_scenarios

SMALLEST = """\
id: late-rent
setting: Two flatmates meet in the kitchen.
relationship: friend
characters:
  - {name: Ana Reyes, goal: Get the rent., secret: Has another flat., public_info: Works nights.}
  - {name: Bo Lind, goal: Win two more weeks.}
"""
LATE_RENT = Scenario(
    "late-rent",
    "Two flatmates meet in the kitchen.",
    (
        Character("Ana Reyes", "Get the rent.", secret="Has another flat.", public_info="Works nights."),
        Character("Bo Lind", "Win two more weeks."),
    ),
    relationship="friend",
)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "rent.yaml").write_text(text, encoding="utf-8")
        return load_scenarios(tmp_path / "rent.yaml")

    return load


@pytest.mark.parametrize(
    "text",
    [
        SMALLEST,
        json.dumps(yaml.safe_load(SMALLEST)),
        json.dumps([yaml.safe_load(SMALLEST)], indent=2),
        yaml.safe_dump({"Scenarios": [yaml.safe_load(SMALLEST)]}),
        SMALLEST.replace("friend", "3"),
        SMALLEST.replace("Ana Reyes", "Ana\xa0Reyes").replace("friend", "ｆｒｉｅｎｄ"),
        SMALLEST.replace("relationship: friend", "Relationship: FRIEND").replace("public_info", "Public Info"),
        SMALLEST + "order: Round-Robin\ntags:\njudge_notes: null\n",
    ],
)
def test_the_smallest_file_however_it_is_written(load, text):
    assert list(load(text)) == [LATE_RENT]


def test_text_fields_keep_what_was_typed(load):
    (scenario,) = load(SMALLEST.replace("late-rent", "007").replace("Get the rent.", "1e3") + "language: no\n")
    assert (scenario.id, scenario.characters[0].goal, scenario.language) == ("007", "1e3", "no")


def test_relationships_by_name(load):
    text = SMALLEST + "  - {name: Cy, goal: Sleep.}\nrelationships: [{between: [cy, Ana Reyes], relationship: 0}]"
    (scenario,) = load(text)
    assert [scenario.between(0, 1), scenario.between(0, 2), scenario.between(1, 2)] == ["friend", "stranger", "friend"]


def test_a_cast_fills_what_a_character_leaves_out(tmp_path, load):
    cast = "cast:\n- {name: ana reyes, age: 31, secret: Cannot swim.}\n- {name: Bo Lind, secret: Is broke., age: 29}"
    (tmp_path / "cast.yaml").write_text(cast)
    (tmp_path / "notes.md").write_text("Not a scenario.")
    alone = load(SMALLEST.replace("weeks.}", "weeks., age: ''}"))
    ana, bo = alone[0].characters
    assert (ana.name, ana.age, ana.secret, bo.secret, bo.age) == (
        "Ana Reyes",
        "31",
        "Has another flat.",
        "Is broke.",
        "",
    )
    assert load_scenarios(tmp_path) == load_scenarios(f"{tmp_path}?id=late-rent") == alone


def test_an_id_is_used_once_in_a_folder(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.yml").write_text(SMALLEST)
    with pytest.raises(InputError, match=r"b.yml:1: the scenario id 'late-rent' is already used at .*a.yml:1"):
        load_scenarios(tmp_path)


def test_images_travel_inside_the_scenario(tmp_path, load):
    url = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    (tmp_path / "photo.jpg").write_bytes(PNG)
    scenarios = load(SMALLEST + f"images: [photo.jpg, '{url.replace('png', 'gif')}']")
    assert scenarios[0].images == (url, url)
    moved = shutil.copytree(tmp_path, tmp_path / "moved")
    assert load_scenarios(moved).identity() == scenarios.identity()


def test_a_large_image_is_refused(tmp_path, load):
    (tmp_path / "big.png").write_bytes(PNG + bytes(MAX_IMAGE_BYTES))
    with pytest.raises(InputError, match=r"rent.yaml:7: image .*big.png.*limit of 5 MB"):
        load(SMALLEST + "images: big.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST.replace("secret", "secert"), ":5: unknown key 'secert'. Did you mean 'secret'"),
        (SMALLEST.replace("characters", "agents"), ":4: unknown key 'agents'. Did you mean 'characters'"),
        (SMALLEST.replace("setting", "settings"), ":2: unknown key 'settings'. Did you mean 'setting'"),
        (SMALLEST.replace("more weeks.", "weeks, or three."), ":6: unknown key 'or three.'.*comma in quotes"),
        (SMALLEST.replace("friend", "freind"), ":3: unknown relationship 'freind'. Did you mean 'friend'"),
        (SMALLEST.replace("friend", "6"), ":3: relationship is 6. Give 0 to 5"),
        (SMALLEST.replace("id: late-rent", "id: ' '"), ":1: 'id' is missing or empty"),
        (SMALLEST.replace(", goal: Win two more weeks.", ""), ":6: 'Bo Lind' has no 'goal'"),
        (SMALLEST.replace("Get the rent.", "[a, b]"), ":5: 'goal' is a list. Give text"),
        (SMALLEST.replace("Bo Lind", "ANA REYES"), ":6: the name 'ana reyes' is already used at .*:5"),
        (SMALLEST.rsplit("  - ", 1)[0], ":4: 1 character.*List 2 to 8"),
        (SMALLEST + "  - Cy\n", ":7: an item of 'characters' is 'Cy'. Give keys with values"),
        (SMALLEST + "ID: other\n", ":7: the key 'id' is given twice"),
        (SMALLEST + "order: fast\n", ":7: unknown order"),
        (SMALLEST + "relationships: [{between: [Ana Reyes, Bo Lund], relationship: 1}]", ":7: unknown character"),
        (SMALLEST + "relationships: [{between: [Ana Reyes], relationship: 1}]", ":7: 'between' takes two"),
        (SMALLEST + "images: [gone.png]", ":7: image .*gone.png: there is no such file"),
        (SMALLEST + "images: [rent.yaml]", ":7: .*is not PNG, JPEG, GIF or WebP"),
        (SMALLEST + "images: ['data:image/png;base64,?']", ":7: .*not base64"),
        (SMALLEST + "images: ['https://example.invalid/a.png']", ":7: .*is not fetched"),
        ("Just some notes.", ":1: this is 'Just some notes.'. Give keys with values, such as 'id'"),
        (SMALLEST + "---\ncast: [{name: Bo Lindh}]", ":6: 'Bo Lind' is not in the cast. Did you mean 'Bo Lindh'"),
        ("cast: [{name: Ana}]", ": there is no scenario here"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_line(load, text, message):
    with pytest.raises(InputError, match=f"rent.yaml{message}"):
        load(text)


def test_the_documented_files_load(load):
    page = (Path(__file__).parents[2] / "docs" / "scenarios.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert [load(example)[0].id for example in examples] == ["late-rent", "the-spare-room"]
