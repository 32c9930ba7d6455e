"""`sotopia-env train grpo`."""

from typing import Any

import click

from sotopia_env.cli import options
from sotopia_env.cli.train import run_and_print, tuning, with_questions


# The library owns every default, so an option that is not given is None, and is not passed on.
@click.command()
@click.argument("runs", metavar="[DIR...]", nargs=-1)
@click.option("--scenario", metavar="S", help="Play whole episodes of this, in place of the turns of runs.")
@options.questions()
@options.split
@click.option("--max-turns", type=options.COUNT, help="Of a whole episode. The default is 20.")
@click.option("--reward", help="A reward model's folder, or py:FILE:ATTR. The default is the episode's own reward.")
@click.option("--partner", multiple=True, metavar="AGENT", help="Repeat it for a pool. The default is self.")
@click.option("--league", type=options.COUNT, metavar="STEPS", help="A snapshot joins the partners this often.")
@click.option("--draw", help="Among the partners: uniform (the default), or hard, to favour those that pay least.")
@click.option("--follower", metavar="AGENT", help="Takes the policy's seat in rollouts. The default is self.")
@click.option("--rollouts", type=options.COUNT, help="From each sampled turn. The default is 1.")
@options.judging
@click.option("--weights", metavar="LIST", help="Such as goal=1,secret=0.5. The default is the payoff, or else goal.")
@click.option("--group", type=int, help="Samples that are compared. The default is 8, and a batch is two groups.")
@click.option("--beta", type=float, help="The weight of the KL penalty. The default is 0.04.")
@click.option("--temperature", type=float, help="The default is 1.")
@click.option("--max-tokens", type=options.COUNT, help="Of one reply. The default is 96.")
@click.option("--constrain/--no-constrain", default=True, help="In a game, sample only legal moves.")
@click.option("--prompt", metavar="STYLE", help="full or compact. The default is what the model was trained on.")
@click.option("--only", multiple=True, metavar="AGENT", help="Train only in this seat, such as agent_0.")
@click.option("--label", multiple=True, help="Only the turns of the player with this label.")
@click.option("--allow-test", is_flag=True, default=None, help="Use scenarios of a test split too.")
@tuning
@options.as_json
def grpo(judges: tuple[str, ...], dimensions: str | None, samples: int, **settings: Any) -> None:
    """Reinforce the better of a group of sampled turns, or of whole episodes."""
    from sotopia_env.training.grpo.run import train_grpo

    run_and_print(train_grpo, judge=options.make_judge(judges, dimensions, samples), **with_questions(**settings))
