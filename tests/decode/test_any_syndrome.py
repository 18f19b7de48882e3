"""Tests that no syndrome of any model can hang or crash a decoder, or get a false solution."""

import math

import numpy as np
import pytest
from gnuradio import qec
from gnuradio.qec import qec_python
from interruption_support import AlarmError, alarm_after, star

from ring_support import PATIENCE

DECODERS = {each["name"]: each for each in qec_python.decoders()}
# Each decoder is tried with its defaults, and with correlations if it has them.
SETTINGS = [(name, {}) for name in DECODERS] + [
    (name, {"enable_correlations": True})
    for name, kind in DECODERS.items()
    if any(each["name"] == "enable_correlations" for each in kind["parameters"])
]
SETTINGS += [("relay_bp", {"predecoder": True})]
MATCHERS = [("pymatching", {}), ("pymatching", {"enable_correlations": True}), ("matching", {})]
SHAPES = ["chain", "ring", "tree", "graph", "hypergraph"]
PRIORS = {
    "equal": lambda _: 0.01,
    "spread": lambda random: 10 ** random.uniform(-6, -0.5),
    "extreme": lambda random: random.choice([1e-300, 1e-12, 0.01, 0.5, 0.5, 0.9, 1 - 1e-12]),
}


def random_errors(random, shape, size):
    """Returns errors on that many detectors, each as a list of components."""
    if shape == "hypergraph":
        degrees = random.integers(1, 6, size)
        return [[random.choice(size, degree, replace=False)] for degree in degrees]
    edges = {
        "chain": [[0]] + [[n, n + 1] for n in range(size - 1)],
        "ring": [[n, (n + 1) % size] for n in range(size)],
        "tree": [[n, max(0, n - random.integers(1, 3))] for n in range(1, size)],
        "graph": [random.choice(size, 1 + (n % 20 > 0), replace=False) for n in range(size)],
    }[shape]
    pairs = (random.choice(len(edges), 2, replace=False) for _ in range(size // 10))
    return [[edge] for edge in edges] + [[edges[one], edges[other]] for one, other in pairs]


def remainder(basis, detectors):
    """Reduces a set of detectors by a basis of integers, keyed by their lengths in bits."""
    bits = sum(1 << int(detector) for detector in detectors)
    while bits.bit_length() in basis:
        bits ^= basis[bits.bit_length()]
    return bits


def random_case(seed, shape, priors):
    """Returns a model, shots, the prediction of any solution of each, and which have a solution.

    Each observable is a random parity of detectors, so all errors that explain a syndrome give the
    same prediction, and any others almost surely give another.
    """
    random = np.random.default_rng(seed)
    size = int(random.integers(150, 300) if shape in SHAPES[:3] else random.integers(6, 60))
    # Matchers have another way to find a prediction of more than 64 bits.
    parities = random.integers(2, size=(size, random.choice([40, 70])))
    lines, basis = [f"detector D{size - 1}", f"logical_observable L{parities.shape[1] - 1}"], {}
    for error in random_errors(random, shape, size):
        components = [
            [f"D{n}" for n in detectors]
            + [f"L{n}" for n in np.flatnonzero(parities[detectors].sum(axis=0) % 2)]
            for detectors in error
        ]
        lines.append(f"error({PRIORS[priors](random)}) " + " ^ ".join(map(" ".join, components)))
        if len(error) == 1 and (bits := remainder(basis, error[0])):
            basis[bits.bit_length()] = bits

    rates = np.repeat([0, 1 / size, 3 / size, 0.1, 0.5, 0.9, 1], [1, 4, 8, 4, 4, 2, 1])
    shots = (random.random((len(rates) + 4, size)) < [[rate] for rate in [*rates, 0, 0, 0, 0]]) * 1
    # The last four shots have their events as far from each other and the boundary as can be.
    for shot, events in enumerate([[-1], [0, -1], [0, size // 2], [-1, -2, -3]], len(rates)):
        shots[shot, events] = 1
    has_solution = np.array([not remainder(basis, np.flatnonzero(shot)) for shot in shots])
    return qec.model.from_dem_text("\n".join(lines)), shots, shots @ parities % 2, has_solution


@pytest.mark.parametrize(("name", "parameters"), SETTINGS, ids=str)
def test_every_shot_ends_and_a_solved_one_satisfies_its_syndrome(device, name, parameters):
    num_solved = 0
    for seed, (shape, priors) in enumerate((s, p) for s in SHAPES for p in PRIORS):
        model, shots, predictions, has_solution = random_case(seed, shape, priors)
        try:
            decoder = qec.Decoder(model, name, device=device, **parameters)
        except ValueError as error:
            if shape == "hypergraph" and "cannot decode this model" in str(error):
                continue
            raise
        with alarm_after(PATIENCE):
            got, status = decoder.decode_batch(shots, return_status=True)
        case = f"{shape} with {priors} priors"
        np.testing.assert_array_equal(got[status == 0], predictions[status == 0], case)
        assert not has_solution[status == 2].any(), case
        if DECODERS[name]["never_gives_up"]:
            np.testing.assert_array_equal(status == 0, has_solution, case)
        num_solved += (shots[status == 0].any(axis=1)).sum()
    assert num_solved > 0


def chain(length):
    """Returns a chain of edges that leads from its last detector to the boundary."""
    return qec.model.from_dem_text(
        f"error(0.02) D0 L0\nrepeat {length - 1} {{\nerror(0.02) D0 D1\nshift_detectors 1\n}}"
    )


@pytest.mark.parametrize(("name", "parameters"), MATCHERS, ids=str)
@pytest.mark.parametrize("length", [64, 67, 130, 3000])
def test_a_matcher_follows_a_path_of_any_length(device, name, parameters, length):
    shots = np.zeros((3, length), np.uint8)
    shots[0, -1] = shots[1, -3:] = shots[2, -2:] = 1
    decoder = qec.Decoder(chain(length), name, device=device, **parameters)
    with alarm_after(PATIENCE):
        predictions, weights = decoder.decode_batch(shots, return_weight=True)
    assert predictions.tolist() == [[1], [1], [0]]
    assert weights == pytest.approx(math.log(49) * np.array([length, length - 1, 1]), rel=1e-5)


def test_a_tree_as_deep_as_the_model_does_not_overflow_the_stack():
    # Pairs of neighbours match first. The last detector's alternating tree then takes them all in.
    pair = "error(0.02) D0 D1\nerror(0.01999995) D1 D2\nerror(1e-9) D2\nshift_detectors 2"
    model = qec.model.from_dem_text(f"error(0.1) D0 L0\nrepeat 200000 {{\n{pair}\n}}")
    decoder = qec.Decoder(model, "pymatching", threads=1)
    prediction, weight = decoder.decode(np.ones(400_001, np.uint8), return_weight=True)
    assert prediction.tolist() == [1]
    assert weight == pytest.approx(200_000 * math.log(49) + math.log(9), rel=1e-5)


@pytest.mark.parametrize("correlated", [False, True])
def test_a_signal_ends_one_slow_shot_and_the_decoder_goes_on(correlated):
    model = qec.model.from_dem_text(star(100_000))
    decoder = qec.Decoder(model, "pymatching", enable_correlations=correlated)
    quick = np.arange(model.num_detectors) < 2
    expected = decoder.decode(quick, return_weight=True)
    with pytest.raises(AlarmError), alarm_after(0.2):
        decoder.decode(np.arange(model.num_detectors) < 100_000)
    assert decoder.decode(quick, return_weight=True) == expected
