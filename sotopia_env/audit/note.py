"""The note that an audit leaves in a run, from which a report says how far the run's judge agrees with people."""

import json
from collections.abc import Mapping
from typing import Any

from sotopia_env.core.errors import InputError
from sotopia_env.runs.records import Folder, run_settings
from sotopia_env.runs.settings import differences
from sotopia_env.runs.store import Store

NOTE = "audit"


def unlike(one: Mapping[str, Any] | None, other: Mapping[str, Any] | None) -> list[str]:
    """How two judges' identities differ. Weights do not count, since the model never sees them."""
    if one is None or other is None:
        return ["one of the two is no judge of ours"]
    seen = [{**each, "dimensions": [d | {"weight": 1} for d in each["dimensions"]]} for each in (one, other)]
    return list(differences(*json.loads(json.dumps(seen))))


def require_same_judge(run: Folder, audited: Mapping[str, Any] | None) -> None:
    if audited is None:
        raise InputError("stored ratings do not say what their judge was shown. To attach an audit, add --judge MODEL.")
    with Store(run) as store:
        own = run_settings(store).get("judge")
    if own is None:
        raise InputError(f"{run} was not scored by a judge of ours, so no other audit applies to it. Drop --attach.")
    if changes := unlike(own, audited):
        told = "; ".join(changes[:3])
        raise InputError(f"{run} has another judge: {told:.400}. Audit with its --judge, --dimensions and --samples.")


def keep_note(run: Folder, summary: Mapping[str, Any], judge: Mapping[str, Any], *, own: bool, changes: Any) -> None:
    """`judge` is one of the summary's, and `own` says that people rated this run's episodes. No rater is named."""
    raters = summary["people"]["raters"]
    note = {key: judge[key] for key in ("items", "episodes", "unscored", "dimensions")} | {
        "judge": judge["name"],
        "source": summary["source"],
        "own_episodes": own,
        "raters": judge["raters"],
        "qualifications": sorted({rater["qualification"] for rater in raters if rater["qualification"]}),
        "changes": changes,
    }
    with Store(run, write=True) as store:
        store.put_note(NOTE, note)
