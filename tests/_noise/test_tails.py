"""The tail test by itself."""

import numpy as np
import pytest

from boosthuber._noise.tails import tail_limit

SMOOTH = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1.2, n),
    "Student": lambda rng, n: rng.standard_t(3, n),
    "Pareto": lambda rng, n: rng.pareto(1.2, n),
}


def beyond(values):
    distances = values - np.median(values)
    distances /= np.median(np.abs(distances))
    return distances > tail_limit(distances)


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("name", SMOOTH)
def test_a_smooth_tail_seldom_has_a_gap(name, rows):
    rng = np.random.default_rng(0)
    flagged = np.array([beyond(SMOOTH[name](rng, rows)).sum() for _ in range(200)])
    assert np.mean(flagged > 0) < 0.08
    assert np.mean(flagged > 0.02 * rows) < 0.03


@pytest.mark.parametrize("wrong", [1, 10, 200, 600])
def test_a_group_beyond_a_gap_is_found_whole(wrong):
    values = np.random.default_rng(0).normal(size=2000)
    values[:wrong] += 25
    found = beyond(values)
    assert found[:wrong].all()
    assert found[wrong:].sum() <= 1


def test_one_wild_label_does_not_draw_the_limit_out():
    distances = np.random.default_rng(0).normal(size=2000) / 0.6745
    assert tail_limit(np.r_[distances, 1e100]) < 20


def test_a_sample_leaves_room_for_the_rows_outside_it():
    distances = np.random.default_rng(0).standard_t(4, 2000)
    assert tail_limit(distances, sampled_share=0.01) > 1.5 * tail_limit(distances)
