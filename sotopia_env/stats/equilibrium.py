"""The equilibrium mix of a payoff matrix."""

from typing import Any

import numpy as np

from sotopia_env.stats.strata import Floats


def equilibrium(payoffs: Floats) -> Floats:
    """A mix against which no row earns more than the mix itself. `payoffs[i, j]` is what i earns against j.

    Of several such mixes it is the one that pays best. Players that the matrix cannot tell apart share evenly.
    """
    profiles = np.hstack([payoffs, payoffs.T]).round(9)
    _, first, kind, copies = np.unique(profiles, axis=0, return_index=True, return_inverse=True, return_counts=True)
    return np.asarray((_best_paying(payoffs[np.ix_(first, first)]) / copies)[kind.ravel()])


def _best_paying(payoffs: Floats) -> Floats:
    """A mixed-integer program over the mix, whether each player is in it, and the payoff of those who are."""
    import scipy.optimize

    optimize: Any = scipy.optimize
    size = len(payoffs)
    scaled = (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1)
    eye, ones = np.eye(size), np.ones((size, 1))
    none_earns_more = np.hstack([scaled, 0 * eye, -ones]), -np.inf, 0
    members_earn_as_much = np.hstack([-scaled, eye, ones]), -np.inf, 1
    only_members_play = np.hstack([eye, -eye, 0 * ones]), -np.inf, 0
    shares_sum_to_one = [1] * size + [0] * (size + 1), 1, 1
    found = optimize.milp(
        [0] * 2 * size + [-1],
        integrality=[0] * size + [1] * size + [0],
        bounds=(0, 1),
        constraints=[none_earns_more, members_earn_as_much, only_members_play, shares_sum_to_one],
        options={"presolve": False, "mip_rel_gap": 0},
    )
    mix = np.where(found.x[:size] > 1e-6, found.x[:size], 0.0)
    return np.asarray(mix / mix.sum())
