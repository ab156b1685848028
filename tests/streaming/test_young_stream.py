"""A young stream skips the reviews that could not find a lasting change."""

import numpy as np
import pytest

from sciforest.streaming.bursts import ALARM, QUIET, has_lasted, sure_calm


@pytest.mark.parametrize("n_seen", [256, 900, 960, 1003, 5000, 10_000])
def test_no_change_can_have_lasted_within_the_calm(n_seen):
    rng, n_skips = np.random.default_rng(0), 0
    for _ in range(40):
        grades = np.full(n_seen, QUIET)
        run = max(192, n_seen // 5) // 20 + rng.integers(-2, 3)  # about as many as a quarter needs
        start = n_seen - run - rng.integers(4 * run)
        grades[start : start + run] = ALARM
        calm = sure_calm(grades, n_seen)
        worst = np.append(grades, np.full(calm, ALARM))
        assert not any(has_lasted(worst[:n], n) for n in range(n_seen, n_seen + calm + 1))
        n_skips += calm > 0
    assert 0 < n_skips < 40
