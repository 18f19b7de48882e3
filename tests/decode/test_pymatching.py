"""Tests the decoder `pymatching` against recorded answers and exhaustive search."""

import itertools

import numpy as np
import pytest
import stim
from gnuradio import qec
from hypothesis import given
from hypothesis import strategies as st

from support import decode, decode_summary, sample

REGRESSION = "pymatching/surface_code_rotated_memory_x_13_0.01"


def read_b8(path, width):
    return stim.read_shot_data_file(path=str(path), format="b8", num_measurements=width)


@pytest.mark.parametrize(("flags", "googles"), [([], 17_811), (["--enable_correlations"], 15_903)])
def test_sycamore_has_googles_number_of_mistakes(data, flags, googles):
    folder = data / "sycamore/d5_r15"
    summary = decode_summary(
        *("--dem", folder / "circuit_detector_error_model.dem"),
        *("--in", folder / "detection_events.b8", "--obs_in", folder / "obs_flips_actual.01"),
        *("--device", "host", *flags),
    )
    assert (summary["decoder"], summary["shots"]) == ("pymatching", 50_000)
    # Google's correlated matcher is not PyMatching's, which makes 1% fewer mistakes.
    assert summary["mistakes"] == pytest.approx(googles, rel=0.012 if flags else 0.003)


@pytest.mark.parametrize(
    ("correlated", "recording"), [(False, "pymatchingv0.7_exact"), (True, "pymatching_correlated")]
)
def test_the_regression_set_gives_its_recorded_answers(data, correlated, recording):
    model = qec.model.from_dem_file(data / f"{REGRESSION}.dem")
    shots = read_b8(data / f"{REGRESSION}_1000_shots.b8", model.num_detectors + 1)[:, :-1]
    result = decode(model, shots, "pymatching", enable_correlations=correlated)
    predictions, weights = (
        np.loadtxt(data / f"{REGRESSION}_1000_shots_no_buckets_{what}_{recording}.txt")
        for what in ("predictions", "weights")
    )
    np.testing.assert_array_equal(result.observables[:, 0], predictions)
    np.testing.assert_allclose(result.weight, weights, rtol=1e-6)


def test_the_small_regression_cases_give_their_recorded_answers(data):
    folder = data / "pymatching"
    summary = decode_summary(
        *("--dem", folder / "negative_weight_circuit.dem", "--in_includes_appended_observables"),
        *("--in", folder / "negative_weight_circuit_1000.b8"),
    )
    assert summary["mistakes"] == 102
    model = qec.model.from_dem_file(folder / "three_errors.dem")
    result = decode(model, read_b8(folder / "three_errors.b8", 2), "pymatching")
    assert result.observables.tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert qec.model.from_dem_file(folder / "tagged_dem.dem").num_errors == 1


EDGES = [(a,) for a in range(5)] + list(itertools.combinations(range(5), 2))


@given(st.dictionaries(st.sampled_from(EDGES), st.floats(0.001, 0.5), max_size=9), st.booleans())
def test_the_weight_is_the_least_of_any_explanation(edges, many_observables):
    lines = [f"error({p}) " + " ".join(f"D{d} L{d}" for d in edge) for edge, p in edges.items()]
    lines += ["detector D4", f"logical_observable L{99 if many_observables else 4}"]
    lightest = np.full(32, np.inf)
    lightest[0] = 0
    for edge, p in edges.items():
        flipped = np.arange(32) ^ sum(1 << d for d in edge)
        lightest = np.minimum(lightest, lightest[flipped] + np.log((1 - p) / p))

    shots = np.arange(32)[:, None] >> np.arange(5) & 1
    result = decode("\n".join(lines), shots, "pymatching")
    solvable = np.isfinite(lightest)
    np.testing.assert_allclose(result.weight, lightest, atol=1e-5)
    np.testing.assert_array_equal(result.status, np.where(solvable, 0, 2))
    np.testing.assert_array_equal(result.observables[solvable, :5], shots[solvable])


@pytest.mark.parametrize("correlated", [False, True])
def test_results_do_not_depend_on_order_batching_or_threads(correlated):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", p=0.008))
    shots = sample(model, 4000)[0]
    forward = decode(model, shots, enable_correlations=correlated, threads=1)
    backward = decode(model, shots[::-1], enable_correlations=correlated, threads=5, ring_bytes=1)
    np.testing.assert_array_equal(forward.observables, backward.observables[::-1])
    np.testing.assert_array_equal(forward.weight, backward.weight[::-1])


@pytest.mark.parametrize(
    ("code", "p", "num_shots"),
    [("surface", 0.003, 40_000), ("repetition", 0.02, 20_000), ("color", 0.001, 6_000)],
)
def test_with_default_settings_failures_fall_as_the_distance_grows(code, p, num_shots):
    failures = [
        decode_summary(
            "--circuit",
            f"{code}:distance={distance},rounds=3,p={p}",
            "--shots",
            num_shots,
            "--seed",
            1,
        )["failures"]
        for distance in (3, 5, 7)
    ]
    assert failures[0] > failures[1] > failures[2]
