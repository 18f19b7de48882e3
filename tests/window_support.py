"""Converts between shots and streams of rounds, for the tests of windows."""

import math

import numpy as np
import stim
from gnuradio import qec

from support import pack, run_block, unpack


def memory(code="surface", **options):
    """Returns the model of a built-in memory experiment."""
    return qec.model.from_circuit(qec.circuit.builtin(code, **options))


def as_rounds(shots, sizes, num_patches=1):
    """Converts shots to items that hold a round for each patch. Patches take the shots in turn."""
    rows = np.zeros((len(shots), len(sizes), (max(sizes) + 7) // 8), np.uint8)
    for index, bits in enumerate(np.split(shots, np.cumsum(sizes)[:-1], axis=1)):
        rows[:, index, : (bits.shape[1] + 7) // 8] = pack(bits)
    rows = rows.reshape(-1, num_patches, *rows.shape[1:]).swapaxes(1, 2)
    return np.ascontiguousarray(rows).reshape(-1, num_patches * rows.shape[-1])


def by_shot(items, num_rounds, num_patches=1):
    """Undoes `as_rounds`, and returns an array that is indexed by shot, round and byte."""
    rows = items.reshape(-1, num_rounds, num_patches, items.shape[1] // num_patches)
    return rows.swapaxes(1, 2).reshape(-1, num_rounds, rows.shape[-1])


def decode_in_windows(model, shots, name="auto", *, sizes=None, num_patches=1, **options):
    """Returns each shot's prediction and status, from the window decoder block."""
    sizes = sizes or model.round_sizes()
    block = qec.window_decoder(model, name, num_patches=num_patches, **options)
    outputs = run_block(block, [as_rounds(shots, sizes, num_patches)], 2)
    flips, status = (by_shot(each, len(sizes), num_patches)[:, -1] for each in outputs)
    return unpack(flips, model.num_observables), status[:, 0]


def banded_model(seed, sizes, *, max_degree, reach=1, certain=False):
    """Returns a random model with rounds of those sizes, whose errors span `reach` more rounds.

    Its observables mirror its detectors, so a prediction is the syndrome that it explains.
    """
    random, starts = np.random.default_rng(seed), np.cumsum([0, *sizes])
    columns = {(detector,) for detector in range(starts[-1])}
    for round in range(len(sizes)):
        near = np.arange(starts[round], starts[min(round + reach + 1, len(sizes))])
        for _ in range(2 * sizes[round]):
            degree = min(len(near), random.integers(2, max_degree + 1))
            columns.add(tuple(sorted(random.choice(near, degree, replace=False))))
    lines = [
        f"error({0.97 if certain and index % 17 == 0 else random.uniform(0.005, 0.03)}) "
        + " ".join(f"D{each} L{each}" for each in column)
        for index, column in enumerate(sorted(columns))
    ]
    for round, size in enumerate(sizes):
        lines += [f"detector({bit}, {round}) D{starts[round] + bit}" for bit in range(size)]
    return qec.model.from_dem_text("\n".join(lines))


def honeycomb(width, height, cycles, p):
    """Returns the circuit of a honeycomb code on a torus, whose cycles have three rounds each.

    The qubits form a brick wall. `width` is a multiple of 6, and `height` is even. Noiseless
    measurements of all bricks, and of a loop round the torus, start and end the experiment.
    """

    def pauli(colour, *sites):
        product = stim.PauliString(width * height)
        for x, y in sites:
            product[x % width + width * (y % height)] = "XYZ"[colour % 3]
        return product

    sites = [(x, y) for x in range(width) for y in range(height)]
    corners = [(x, y) for x, y in sites if (x + y) % 2 == 0]
    edges = [((x + 1) % 3, pauli(x + 1, (x, y), (x + 1, y))) for x, y in sites]
    edges += [((x + 2) % 3, pauli(x + 2, (x, y), (x, y + 1))) for x, y in corners]
    bricks = [pauli(x, *((x + i, y + j) for i in range(3) for j in range(2))) for x, y in corners]
    loop = math.prod((pauli(x + 2, (x, 0)) for x in range(width)), start=pauli(0))
    circuit = stim.Circuit()

    def measure(product, noise=0):
        circuit.append("MPP", stim.target_combined_paulis(product), noise)
        return circuit.num_measurements - 1

    def targets(measurements):
        return [stim.target_rec(each - circuit.num_measurements) for each in measurements]

    def compare(brick, measurements):
        circuit.append("DETECTOR", targets(latest[brick] + measurements))
        latest[brick] = measurements

    first_loop, latest, before = measure(loop), [[measure(brick)] for brick in bricks], []
    for round in range(3 * cycles):
        circuit.append("DEPOLARIZE1", range(width * height), p)
        now = [({*e.pauli_indices()}, measure(e, p)) for colour, e in edges if colour == round % 3]
        for brick, (x, _) in enumerate(corners):
            if before and x % 3 == (round + 1) % 3:
                qubits = {*bricks[brick].pauli_indices()}
                compare(brick, [index for pair, index in before + now if pair <= qubits])
        before = now
    last_loop, final = measure(loop), [measure(brick) for brick in bricks]
    for brick, measurement in enumerate(final):
        compare(brick, [measurement])
    circuit.append("OBSERVABLE_INCLUDE", targets([first_loop, last_loop]), 0)
    return circuit
