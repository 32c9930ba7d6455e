"""Parsing only: a loaded agent has not yet touched its model, and no string here names a file to run or read."""

import contextlib
import re
from typing import Literal

import pytest

from sotopia_env import InputError
from sotopia_env.agents.catalog import load_agent
from sotopia_env.inputs.spec import read_settings, split_spec, with_settings
from sotopia_env.models.model import load_model
from tests.properties.inputs import growth, holds, soup

STARTS = ("", "hf:", "hf:org/model", "m@http://127.0.0.1/v1", "org/model", "scripted:", "scripted:random", "social:")
VALUES = (*"-.%&=? 019", "%26", "%ff", "%E6%98%AF", "1e999", "nan", "true", "compact", "steps", "int8")
KEYS = ("temperature", "top_p", "max-tokens", "label", "seed", "votes", "think", "prompt", "dtype", "base_url", "roles")
TOKENS = (*STARTS, *VALUES, *KEYS, *"@:/[]#", "http://", "@https://", "human")
NAMES_A_FILE = re.compile(r"py:|pool|prompts|ml|smol|~", re.I)


def any_string_is_refused_or_split_the_same_when_written_again(rng):
    spec = soup(rng, TOKENS)
    with contextlib.suppress(InputError):
        parts = split_spec(spec)
        assert split_spec(with_settings(spec)) == parts, spec


def any_value_is_read_back(rng):
    settings = {key.replace("-", "_"): soup(rng, TOKENS, 4) for key in KEYS if not rng.randrange(4)}
    assert split_spec(with_settings("org/model?kept=1", **settings)) == ("org/model", {"kept": "1"} | settings)


def any_string_is_an_agent_or_an_input_error(rng):
    query = "&".join(f"{rng.choice(KEYS)}={soup(rng, VALUES, 2)}" for _ in range(rng.randrange(3)))
    spec = f"{rng.choice(STARTS)}{soup(rng, TOKENS, 2)}?{query}"
    for load in () if NAMES_A_FILE.search(spec) else (load_agent, load_model):
        with contextlib.suppress(InputError):
            loaded = load(spec)
            for model in getattr(loaded, "models", [loaded]):
                assert "backend" not in vars(model)
                assert (model.settings.temperature or 0) >= 0 and 0 < (model.settings.top_p or 1) <= 1, spec


def a_password_is_refused_and_not_shown(rng):
    start = rng.choice(("m", "social:m", "", "org/m"))
    spec = f"{start}@http://me:SECRET@127.0.0.1/v1?{soup(rng, (*VALUES, *KEYS), 5)}"
    if not NAMES_A_FILE.search(spec):
        with pytest.raises(InputError) as refusal:
            load_agent(spec)
        assert "SECRET" not in str(refusal.value), spec


PROPERTIES = (
    any_string_is_refused_or_split_the_same_when_written_again,
    any_value_is_read_back,
    any_string_is_an_agent_or_an_input_error,
    a_password_is_refused_and_not_shown,
)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(check):
    holds(check, 150)


def test_a_per_cent_sign_is_kept_or_refused_and_never_garbled():
    assert split_spec("m?label=50%")[1] == {"label": "50%"}
    with pytest.raises(InputError, match="%25"):
        split_spec("m?label=top10%best")


def test_a_policy_gets_the_choice_that_it_declares():
    def act(observation, mode: Literal["Soft", "Hard"] = "Soft", level: Literal[1, 2] = 1): ...

    assert read_settings(act, {"mode": "hard", "level": "2"}, "act") == {"mode": "Hard", "level": 2}
    with pytest.raises(InputError, match="Choose from: 1, 2"):
        read_settings(act, {"level": "3"}, "act")


def test_a_number_is_a_number_beside_an_annotation_that_cannot_be_read():
    def act(observation: "Unknown", limit: "int | None" = None): ...  # noqa: F821

    assert read_settings(act, {"limit": "5"}, "act") == {"limit": 5}


def test_time_is_linear():
    assert growth(split_spec, "%26 ", 1000, before="m?label=") < 4
