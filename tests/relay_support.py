"""Random models for the tests of Relay-BP."""

import numpy as np
from gnuradio import qec

# Each shape is (checks, errors, maximum degree). In turn they have few errors on each check, checks
# that span several warp lanes, more tiles than stay in registers, too much for shared memory, and
# errors on many checks.
SHAPES = [(30, 50, 3), (40, 2000, 4), (1500, 3000, 4), (4000, 20_000, 4), (300, 900, 12)]


def random_problem(seed, num_checks, num_errors, max_degree=4):
    """Returns a random model, and the probability of each column by its checks.

    Its observables mirror its detectors, so a prediction is the syndrome that the chosen errors
    explain.
    """
    random = np.random.default_rng(seed)
    columns = {}
    while len(columns) < num_errors:
        checks = random.choice(num_checks, random.integers(2, max_degree + 1), replace=False)
        columns[tuple(sorted(checks))] = random.uniform(0.3, 1.7) * num_checks / 14 / num_errors
    lines = [
        f"error({p}) " + " ".join(f"D{check} L{check}" for check in checks)
        for checks, p in columns.items()
    ]
    lines += [f"detector D{num_checks - 1}", f"logical_observable L{num_checks - 1}"]
    return qec.model.from_dem_text("\n".join(lines)), columns


def assert_same(first, second):
    """Asserts that two results of `decode` agree exactly in every output."""
    for output in ("observables", "status", "weight", "iterations"):
        np.testing.assert_array_equal(getattr(first, output), getattr(second, output), output)
