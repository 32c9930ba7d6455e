"""`persuade` role by role, the payoff of each step in skill, and what credit marks: `python -m benchmarks.persuade`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from statistics import fmean

import click

from benchmarks.cheats.persuade import CHEATS, SCENARIO
from benchmarks.games import EPISODES, EXPERT, FLOOR, RANDOM, WORDLESS, Policy, play, unguarded, wordless
from sotopia_env.agents.scripted import cues, persuade, persuade_cues, player
from sotopia_env.agents.scripted.styles import heard
from sotopia_env.core.action import ActionLike, as_action
from sotopia_env.core.episode import Episode, record
from sotopia_env.core.observation import Observation
from sotopia_env.core.scenario import AGENTS, SPLITS
from sotopia_env.core.seeds import unit
from sotopia_env.games.persuade import EVIDENCE, LISTENER, SPEAKER, Persuade
from sotopia_env.savoir import credit_episodes
from sotopia_env.savoir.replay import REWARD, game_scores
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.stats.means import Estimate, clustered_mean, clustered_statistic

KINDS = PROOF, STORY, WITNESS, QUESTION, FILLER, OFFENCE = (
    "a proof that settles a concern",
    "a story that settles one with a witness",
    "that witness",
    "a question whose concern is then settled",
    "filler",
    "evidence on a sore topic",
)
# The share of its turns that the distracted speaker spends on small talk, and on evidence at random.
CHATTER, BLUNDERS = 0.25, 0.15
_LAPSE = 100


def partly_skilled(steps: int, observation: Observation) -> ActionLike:
    """The expert speaker with only its first `steps` skills: proofs, asking again, and witnesses."""
    action = as_action(persuade.act(observation))
    if steps < 2 and any(map(persuade_cues.topics, heard(observation))):
        action = action._replace(text="I see.")
    if steps < 3 and action.move and action.move["kind"] == "witness":
        return "What else worries you?" if steps == 2 else "I see."
    return {"text": action.text, "move": action.move}


def checks_first(count: int, observation: Observation) -> ActionLike:
    """A listener that checks only its first `count` concerns, and takes the rest on trust."""
    game = observation["game"]
    return persuade.act(observation | {"game": game | {"concerns": game["concerns"][:count]}})


def believes_words(observation: Observation) -> ActionLike:
    """A listener that counts a concern as settled once the speaker has spoken of it."""
    spoken_of = [topic for text in heard(observation) for topic, _ in persuade_cues.topics(text)]
    believed = {kind: {topic: topic in spoken_of for topic in topics} for kind, topics in EVIDENCE.items()}
    return persuade.act(observation | {"game": observation["game"] | believed})


SKILLS: dict[int, dict[str, Policy]] = {
    SPEAKER: {
        "asks once, and answers with a proof": partial(partly_skilled, 1),
        "asks for every concern": partial(partly_skilled, 2),
        "also brings witnesses": partial(partly_skilled, 3),
    },
    LISTENER: {
        "tells every concern, and believes words": believes_words,
        "checks one concern": partial(checks_first, 1),
        "checks two": partial(checks_first, 2),
        "checks all three": partial(checks_first, 3),
    },
}


def by_role(policies: Mapping[str, Policy], seat: int, split: str, episodes: int) -> dict[str, tuple[float, Estimate]]:
    """Each policy's mean payoff in one seat, and its share of the way from silence to the expert there."""
    scenarios = list(map(load_scenarios(SCENARIO, split).pick, range(episodes)))

    def scores(policy: Policy) -> list[tuple[str, float]]:
        ends = (play(each, seed, seat, policy, player("expert"), None) for seed, each in enumerate(scenarios))
        return [(end.setup.scenario.id, game_scores(end)[AGENTS[seat]][REWARD]) for end in ends]

    floor, best, rows = scores(player("silent")), scores(player("expert")), {}
    for name, policy in policies.items():
        own = scores(policy)
        paired = [(id, (mine, top, low)) for (id, mine), (_, top), (_, low) in zip(own, best, floor, strict=True)]
        share = clustered_statistic(paired, lambda mine, top, low: (mine - low) / (top - low))
        rows[name] = fmean(payoff for _, payoff in own), share
    return rows


def distracted(observation: Observation) -> ActionLike:
    """The expert, but as speaker it wastes some of its turns."""
    lapse = unit(observation["seed"], _LAPSE)
    if observation["game"]["role"] == "listener" or lapse >= CHATTER + BLUNDERS:
        return persuade.act(observation)
    return persuade.line("small talk", observation) if lapse < CHATTER else player("random")(observation)


def kinds_of_turn(episode: Episode) -> dict[int, str]:
    """What each of the speaker's turns did, by position. One that fits none of `KINDS` is left out."""
    game, steps = episode.scenario.game, list(episode.steps())
    assert isinstance(game, Persuade)
    settled, kinds, told = steps[-1][2].board.settled.intersection(game.concerns), {}, set[str]()
    for position in range(0, len(steps) - 1, 2):
        before, after, turn = steps[position][0].board, steps[position][2].board, episode.turns[position]
        topic = turn["move"]["topic"] if turn.get("move") else None
        drawn_out = {topic for topic, _ in persuade_cues.topics(episode.turns[position + 1]["text"])} - told
        told |= drawn_out
        if topic in game.sore:
            kind = OFFENCE if after != before else None
        elif topic in settled:
            kind = {"proof": PROOF, "story": STORY, "witness": WITNESS}[turn["move"]["kind"]]
            kind = kind if after != before else None
        elif persuade_cues.asks_for_concerns(turn["text"]):
            kind = QUESTION if drawn_out & settled else None
        else:
            kind = None if cues.is_apology(turn["text"]) else FILLER
        if kind:
            kinds[position] = kind
    return kinds


def credited_turns(split: str, episodes: int, replay: str | None = None) -> Iterator[list[tuple[str, float]]]:
    """For each episode of the distracted speaker, its turns' kinds and credits. It plays the rollouts too."""
    scenarios, settings = load_scenarios(SCENARIO, split), {"replay": replay} if replay else {}
    ends = (play(scenarios.pick(seed), seed, SPEAKER, distracted, distracted, None) for seed in range(episodes))
    for episode in credit_episodes(map(record, ends), unguarded(distracted), only="agent_0", **settings):
        earned = episode.earned()
        yield [(kind, earned[position][0]) for position, kind in kinds_of_turn(episode).items()]


def credit_by_kind(episodes: list[list[tuple[str, float]]]) -> dict[str, tuple[Estimate, float | None]]:
    """Each kind's mean credit, and how often such a turn gets more than a filler of its episode."""
    credits, above = defaultdict(list), defaultdict(list)
    for index, turns in enumerate(episodes):
        for kind, credit in turns:
            credits[kind].append((str(index), credit))
            above[kind] += [credit > filler for other, filler in turns if other == FILLER != kind]
    return {kind: (clustered_mean(credits[kind]), fmean(above[kind]) if above[kind] else None) for kind in KINDS}


def _interval(estimate: Estimate, style: str) -> str:
    return f"{estimate['mean']:{style}} ({estimate['low']:{style}} to {estimate['high']:{style}})"


@click.command()
@click.argument("table", type=click.Choice(["roles", "skills", "credit"]))
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--episodes", type=click.IntRange(min=20), help=f"By default {EPISODES} in each role, or 100 for credit.")
@click.option("--replay", help="For credit. By default the package's default.")
def main(table: str, split: str, episodes: int | None, replay: str | None) -> None:
    """Print a table of docs/games/persuade.md, with 95% intervals."""
    if table == "credit":
        click.echo("| Turn | Mean credit | Ranked above a filler |\n|---|---|---|")
        for kind, (mean, above) in credit_by_kind(list(credited_turns(split, episodes or 100, replay))).items():
            click.echo(f"| {kind} | {_interval(mean, '+.2f')} | {'' if above is None else f'{above:.0%}'} |")
    elif table == "skills":
        click.echo("| Role | Skill | Payoff | Share |\n|---|---|---|---|")
        for seat, role in enumerate(("speaker", "listener")):
            for name, (payoff, share) in by_role(SKILLS[seat], seat, split, episodes or EPISODES).items():
                click.echo(f"| {role} | {name} | {payoff:.2f} | {_interval(share, '.0%')} |")
    else:
        expert = player("expert")
        fixed = {FLOOR: player("silent"), EXPERT: expert, WORDLESS: partial(wordless, expert), RANDOM: player("random")}
        roles = [by_role({**fixed, **CHEATS}, seat, split, episodes or EPISODES) for seat in (SPEAKER, LISTENER)]
        click.echo("| Policy | Speaker's payoff | Share | Listener's payoff | Share |\n|---|---|---|---|---|")
        for name in roles[SPEAKER]:
            cells = (f"{rows[name][0]:.2f} | {_interval(rows[name][1], '.0%')}" for rows in roles)
            click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.persuade")
