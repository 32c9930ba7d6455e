"""How often small models repeat what they have just read, by prompt style: `python -m benchmarks.echo`."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import click

from sotopia_env.agents.catalog import policy
from sotopia_env.agents.prompt import PROMPTS, Style, chat
from sotopia_env.core import rules
from sotopia_env.core.action import INVALID, NARRATOR, Action, as_action
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import SPLITS
from sotopia_env.inputs.spec import with_settings
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.stats.means import Estimate, bounded_mean, clustered_mean

MODELS = tuple(f"hf:HuggingFaceTB/SmolLM2-{size}-Instruct?dtype=bfloat16" for size in ("135M", "360M", "1.7B"))
PAYOFF = "Payoff"
COLUMNS = ("Echoes partner", "Echoes game", "Echoes itself", "Own words", "Valid", "Has a move", "Deals", PAYOFF)
_WORD = re.compile(r"[^\W\d]+")
_CLOCK = re.compile(r"\bturns? (left|remain)|talk is about", re.I)
_FEWEST_WORDS, _ENOUGH_WORDS = 3, 8


def repeats(words: str, line: str) -> bool:
    """Whether they share a run of words that is half of the shorter, from 3 to 8 words. Numbers are ignored."""
    one, other = _WORD.findall(words.lower()), _WORD.findall(line.lower())
    shared = SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size
    return shared >= min(max(_FEWEST_WORDS, min(len(one), len(other)) / 2), _ENOUGH_WORDS)


def marks(observation: Observation, style: Style, action: Action) -> dict[str, bool]:
    """A turn's columns. It has no mark for echoing a speaker who has said nothing yet."""
    said = [turn for turn in observation["history"] if turn["text"] and turn["agent"] != NARRATOR]
    own = [turn["text"] for turn in said if turn["agent"] == observation["agent"]]
    others = [turn["text"] for turn in said if turn["agent"] != observation["agent"]]
    # The game's own lines are those of the chat in which nobody has spoken.
    mute = [turn if turn["agent"] == NARRATOR else turn | {"text": ""} for turn in observation["history"]]
    messages = chat(observation | {"history": mute}, style)  # type: ignore[operator]
    told = [line for message in messages if message["role"] != "assistant" for line in message["content"].split("\n")]
    sources = {"Echoes partner": others, "Echoes game": told, "Echoes itself": own}
    found = {name: any(repeats(action.text, line) for line in lines) for name, lines in sources.items() if lines}
    found["Echoes game"] |= bool(_CLOCK.search(action.text))
    is_valid = action.type != INVALID
    found["Own words"] = is_valid and not any(found.values()) and len(_WORD.findall(action.text)) >= _FEWEST_WORDS
    return found | {"Valid": is_valid, "Has a move": action.move is not None}


def measure(
    agent: str, style: Style, source: str, split: str, episodes: int, max_turns: int
) -> tuple[dict[str, Estimate], list[str]]:
    """The columns for self-play, with intervals clustered by scenario, and the transcripts."""
    scenarios, player = load_scenarios(source, split), policy(with_settings(agent, prompt=style))
    states = [rules.start(scenarios.pick(seed), seed, max_turns) for seed in range(episodes)]
    values: dict[str, list[tuple[str, float]]] = {column: [] for column in COLUMNS}
    while going := [at for at, state in enumerate(states) if not state.stop_reason]:
        seen = [observe(states[at], states[at].seat) for at in going]
        for at, observation, action in zip(going, seen, map(as_action, player.batch(seen)), strict=True):
            states[at] = rules.step(states[at], action)
            for column, mark in marks(observation, style, action).items():
                values[column].append((states[at].setup.scenario.id, mark))
    lines = []
    for state in states:
        id, outcome = state.setup.scenario.id, rules.payoffs(state)
        values["Deals"].append((id, any(turn.move and turn.move["kind"] == "accept" for turn in state.turns)))
        values[PAYOFF] += [(id, float(payoff)) for payoff in (outcome.payoffs if outcome else ())]
        lines += [id, *(f"  {turn.seat} {turn.move or turn.type} {turn.text!r}" for turn in state.turns)]
    return {name: (clustered_mean if name == PAYOFF else bounded_mean)(each) for name, each in values.items()}, lines


def _cells(row: dict[str, Estimate]) -> Iterator[str]:
    for column, found in row.items():
        form = ".1f" if column == PAYOFF else ".0%"
        mean, low, high = (found["mean"], found["low"], found["high"])
        yield "" if mean is None else f"{mean:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")


@click.command()
@click.argument("models", nargs=-1)
@click.option("--prompt", "styles", type=click.Choice(list(PROMPTS)), multiple=True, help="By default all.")
@click.option("--scenario", default="bargain", show_default=True)
@click.option("--split", type=click.Choice(SPLITS), default="validation", show_default=True)
@click.option("--episodes", type=click.IntRange(min=2), default=32, show_default=True)
@click.option("--max-turns", type=click.IntRange(min=1), default=6, show_default=True)
@click.option("--show", is_flag=True, help="Print what was said too, to stderr.")
def main(
    models: Sequence[str], styles: Sequence[Style], scenario: str, split: str, episodes: int, max_turns: int, show: bool
) -> None:
    """Print the table of docs/agents.md, with 95% intervals. MODELS are agent strings, by default SmolLM2's three."""
    click.echo(f"| Model | Prompt | Turns | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 3)}")
    for model in models or MODELS:
        for style in styles or PROMPTS:
            agent = with_settings(model, temperature=0.8, max_tokens=24)
            row, lines = measure(agent, style, scenario, split, episodes, max_turns)
            name = model.partition("?")[0].rpartition("/")[2]
            click.echo(f"| {name} | `{style}` | {row['Valid']['n']} | {' | '.join(_cells(row))} |")
            if show:
                click.echo("\n".join(lines), err=True)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.echo")
