"""Whether this machine can carry out a SAVOIR recipe, found out before any stage is paid for."""

import asyncio
import contextlib
import copy
import shutil
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from sotopia_env.agents.catalog import load_agent, policy
from sotopia_env.core.config import resolve
from sotopia_env.core.errors import FatalModelError, InputError, ModelError
from sotopia_env.core.observation import observe
from sotopia_env.core.rules import start
from sotopia_env.inputs.spec import with_settings
from sotopia_env.models.blocking import wait
from sotopia_env.models.local.backend import require_local
from sotopia_env.models.model import Embedder, Model, load_model
from sotopia_env.models.presets import prefix_of
from sotopia_env.models.types import Reply, Request, Unreachable
from sotopia_env.runs.options import RunOptions
from sotopia_env.training.backend import require_training, trainer_arguments
from sotopia_env.training.config import train_config
from sotopia_env.training.grpo.calls import stored_usage
from sotopia_env.training.grpo.partners import SELF
from sotopia_env.training.output import has_trained, require_own
from sotopia_env.training.pretrained import Pretrained, layer_names, load_policy
from sotopia_env.training.recipes.savoir_file import Recipe
from sotopia_env.training.reward import load_scorer

_HELLO = Request([{"role": "user", "content": "Say hello."}], seed=1, temperature=0.0)


def check_setup(plan: Recipe, out: Path) -> None:
    """Local models are loaded, one at a time. Last, each served model that has not yet answered gets a request."""
    require_training()
    require_local()
    with _about("evaluate"):
        for each, partner in product(plan.exams, plan.partners):
            if prefix_of(partner) == "scripted":  # It may not know the game.
                policy(partner)(observe(start(each.scenarios[0]), 1))
    for stage, settings in (("sft", plan.sft), ("reward", plan.reward), ("grpo", plan.grpo)):
        with _about(stage):
            trainer_arguments(train_config(settings), out)
    policies = ["sft", *(f"grpo-{method}-{seed}" for method, seed in product(plan.methods, plan.seeds))]
    sizes = dict.fromkeys(policies, _policy_size(plan))
    if not plan.is_online:
        sizes |= dict.fromkeys((f"reward-{method}" for method in plan.methods), _reward_size(plan))
    _check_folder(out, sizes)
    running, served = resolve(RunOptions, plan.running), {}
    answered = {row["model"] for usage in stored_usage(out) for row in usage["models"]}
    may_call = 0 not in (running["max_calls"], running["max_total_tokens"], running["max_cost"])
    for place, model in _models(plan):
        with _about(place):
            model.prepare()
        if may_call and not model.local and model.name not in answered:
            served[model] = place
    for model, place in served.items():
        with _about(f"{place}: {model.name}"):
            _check_served(model, running)


@contextlib.contextmanager
def _about(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, ModelError) as error:
        raise InputError(f"the recipe cannot start. {place}: {error}") from None


def _policy_size(plan: Recipe) -> int:
    with _about("model"):
        model, _ = load_policy(Pretrained.of(plan.model), train_config(plan.sft))
    for stage, config in (("sft", train_config(plan.sft)), ("grpo", train_config(plan.grpo))):
        with _about(stage):
            if config["lora"] or config["layers"]:
                layer_names(model, config)
    return int(model.num_parameters())


def _reward_size(plan: Recipe) -> int:
    with _about("reward"):
        model, *_ = load_scorer(Pretrained.of(plan.reward["model"]), config := train_config(plan.reward))
        if config["lora"] or config["layers"]:
            layer_names(model, config)
    return int(model.num_parameters())


def _check_folder(out: Path, sizes: dict[str, int]) -> None:
    """`sizes` are the parameters of each trainer's model, by stage. A model is saved in float32."""
    for stage in sizes:
        require_own(out / stage)
    nearest = next(each for each in (out, *out.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}. Give another folder.") from None
    needed = sum(4 * size for stage, size in sizes.items() if not has_trained(out / stage))
    if needed > (free := shutil.disk_usage(nearest).free):
        raise InputError(
            f"the recipe's models need {needed / 1e9:.3g} GB, and the disk of {out} has {free / 1e9:.3g} GB free. "
            "Free some space, or give another folder."
        )


def _models(plan: Recipe) -> Iterator[tuple[str, Model]]:
    """Every model that plays or judges, and where the recipe names it. Those that are needed last come first."""
    named = {
        "evaluate": [with_settings(plan.model, **plan.sampling), *plan.partners],
        "credit": plan.credit.get("agents", ()),
        "play": plan.play["agents"],
    }
    for place, specs in named.items():
        for spec in specs:
            if spec != SELF:
                yield from ((place, model) for model in load_agent(spec).models)
    if "rater" in plan.credit:
        yield "credit", load_model(plan.credit["rater"])
    for model in plan.judge.models if plan.judge else ():
        yield "judge", copy.copy(model)  # A copy does not keep the weights loaded.


def _check_served(model: Model, running: RunOptions) -> None:
    """Only a failure that would stop a stage counts: a wrong key or name, no connection, or a cap that cannot work."""
    call = model.backend.embed(["Hello."]) if isinstance(model, Embedder) else model.backend.complete(_HELLO)
    try:
        reply: Reply = wait(asyncio.wait_for(call, running["timeout"]))
    except (FatalModelError, Unreachable):
        raise
    except (ModelError, TimeoutError):
        return
    if running["max_cost"] is not None and reply.cost is None:
        raise InputError(
            "its price is unknown, so cost cannot be capped. "
            "Add ?input_price=X&output_price=Y (dollars for a million tokens), or cap calls instead."
        )
