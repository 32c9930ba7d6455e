import numpy as np
import pytest
from scipy import integrate, stats

from sotopia_env.stats.means import ClusteredMean
from sotopia_env.stats.strata import anytime_quantile, stratified_mean


def test_whole_rows_give_the_usual_clustered_interval():
    values, clusters = np.random.default_rng(0).normal(size=(3, 9)), np.array([0, 0, 0, 1, 2, 2, 3, 4, 4])
    plain = ClusteredMean()
    for value, cluster in zip(values.mean(axis=0), clusters, strict=True):
        plain.add(value, cluster)
    assert stratified_mean(values, clusters).interval() == pytest.approx([plain.estimate()[k] for k in ("low", "high")])


def test_a_thin_row_weighs_as_much_as_a_whole_one_and_widens_the_interval():
    values = np.array([[1, 1, 1, 1], [4, 6, np.nan, np.nan], [np.nan] * 4])
    mean = stratified_mean(values, np.arange(4))
    assert (mean.value, mean.stderr, mean.clusters) == pytest.approx((3, 0.5, 2))
    assert stratified_mean(values[:, 1:], np.arange(3)).interval() == (None, None)
    assert stratified_mean(values[2:], np.arange(4)) is None


def test_intervals_cover_with_uneven_gaps():
    rng, clusters = np.random.default_rng(0), np.arange(40) // 2
    values = rng.normal(size=(1000, 3, 40)) + rng.normal(size=(1000, 1, 20))[..., clusters] + [[-3], [0], [3]]
    values[rng.random(values.shape) < [[0], [0.2], [0.6]]] = np.nan
    intervals = [stratified_mean(each, clusters).interval() for each in values]
    assert 0.93 < np.mean([low < 0 < high for low, high in intervals]) < 0.975


@pytest.mark.parametrize("size", [8, 30])
def test_at_the_anytime_quantile_the_mixture_likelihood_ratio_is_20(size):
    t = anytime_quantile(size)
    effects = np.linspace(-1, 3, 400)
    density = stats.nct.pdf(t, size - 1, effects * np.sqrt(size)) * stats.norm.pdf(effects, scale=0.5)
    assert integrate.trapezoid(density, effects) / stats.t.pdf(t, size - 1) == pytest.approx(20, rel=1e-3)


def test_looking_after_every_value_keeps_the_error_rate_where_a_t_test_loses_it():
    values, sizes = np.random.default_rng(0).normal(size=(2000, 300)), np.arange(2, 301)
    means, squares = values.cumsum(axis=1)[:, 1:] / sizes, (values**2).cumsum(axis=1)[:, 1:] / sizes
    t = abs(means) / np.sqrt((squares - means**2) / (sizes - 1))
    assert 0.02 < (t > [anytime_quantile(size) for size in sizes]).any(axis=1).mean() < 0.05
    assert (t > stats.t.ppf(0.975, sizes - 1)).any(axis=1).mean() > 0.3
