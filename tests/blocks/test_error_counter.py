"""Tests the block that counts logical failures."""

import numpy as np
import pytest
from gnuradio import qec

from support import run_block


def count(num_observables, *inputs, **options):
    """Runs a counter on those inputs, and returns its counts."""
    counter = qec.error_counter(num_observables, **options)
    run_block(counter, [np.array(each, np.uint8).reshape(len(each), -1) for each in inputs], 0)
    return counter.counts()


def test_unsolved_shots_are_failures_counted_apart_even_if_they_guess_right():
    predicted = [[0, 0], [1, 0], [0, 1], [0, 0], [1, 0], [0, 0], [0, 0xFE]]
    counts = count(9, predicted, [[0, 0]] * 7, [0, 0, 0, 1, 1, 2, 0])
    assert (counts.shots, counts.mistakes, counts.gave_up, counts.unexplained) == (7, 2, 2, 1)
    assert (counts.failures, counts.failure_rate) == (5, 5 / 7)


def test_either_the_truth_or_the_status_may_be_left_out():
    assert count(1, [0, 1, 1], [1, 1, 1], with_status=False).mistakes == 1
    assert count(1, [0, 1, 1], with_truth=False).gave_up == 2
    with pytest.raises(ValueError, match="needs the truth, the status or both"):
        qec.error_counter(1, with_truth=False, with_status=False)


@pytest.mark.parametrize("failures", [0, 1, 17, 200])
def test_the_interval_is_clopper_pearsons(failures):
    stats = pytest.importorskip("scipy.stats")
    counts = count(1, [1] * failures + [0] * (200 - failures), with_truth=False)
    for confidence in (0.95, 0.5):
        expected = stats.binomtest(failures, 200).proportion_ci(confidence)
        assert counts.interval(confidence) == pytest.approx(tuple(expected))


def test_an_input_that_is_no_status_is_an_error():
    with pytest.raises(ValueError, match="shot 2 has status 3"):
        count(1, [0, 3], with_truth=False)


def test_inputs_of_different_lengths_are_reported(capfd):
    assert count(1, [0] * 3, [0] * 5, with_status=False).shots == 3
    assert "ended after 3 shots, but the truth input has more" in "".join(capfd.readouterr())
    count(1, [0] * 3, [0] * 3, with_status=False)
    assert "has more" not in "".join(capfd.readouterr())


def test_its_output_marks_each_failure():
    columns = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 2]], np.uint8)
    (failed,) = run_block(qec.error_counter(1), list(columns[:, :, None]))
    assert failed[:, 0].tolist() == [0, 1, 1, 1]
