"""Bradley-Terry strengths: i beats j with probability `expit(strength[i] - strength[j])`."""

import numpy as np

from sotopia_env.stats.strata import Floats


def bradley_terry(wins: Floats) -> tuple[Floats, Floats | None]:
    """Strengths that sum to 0, and their clustered standard errors, from `wins[cluster, i, j]`. A draw is half a win.

    If some players never lose to the rest, the likelihood has no maximum. One draw is then added to each pair, which
    keeps the order and makes the gaps finite, and there are no errors.
    """
    from scipy.optimize import minimize
    from scipy.sparse.csgraph import connected_components
    from scipy.special import log_expit

    total = wins.sum(axis=0)
    separated = connected_components(total > 0, connection="strong")[0] > 1
    if separated:
        total = total + (1 - np.eye(len(total))) / 2
    shares = total / total.sum()
    # Only differences are identified, so the squared sum pins the level and moves nothing else.
    strengths: Floats = minimize(  # type: ignore[no-untyped-call]
        lambda at: at.sum() ** 2 / 2 - (shares * log_expit(at[:, None] - at)).sum(),
        np.zeros(len(total)),
        jac=lambda at: at.sum() - _surplus(shares, at),
        hess=lambda at: 1 + _information(shares, at),
        method="trust-exact",
        options={"gtol": 1e-10},
    ).x
    if separated or len(wins) < 2:
        return strengths, None
    influence = _surplus(wins, strengths) @ np.linalg.pinv(_information(total, strengths), 1e-12, hermitian=True)
    return strengths, np.linalg.norm(influence, axis=0) * np.sqrt(len(wins) / (len(wins) - 1))


def _chances(strengths: Floats) -> Floats:
    return np.asarray((1 + np.tanh((strengths[:, None] - strengths) / 2)) / 2)


def _surplus(wins: Floats, strengths: Floats) -> Floats:
    """Each player's wins beyond those expected, which is the gradient of the log-likelihood."""
    return np.asarray((wins - (wins + wins.swapaxes(-1, -2)) * _chances(strengths)).sum(axis=-1))


def _information(wins: Floats, strengths: Floats) -> Floats:
    chances = _chances(strengths)
    weights = (wins + wins.T) * chances * chances.T
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)
