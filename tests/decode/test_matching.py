"""Tests the decoder `matching` against exhaustive search and PyMatching."""

import json

import numpy as np
import pytest
from gnuradio import qec
from server_support import DISPATCHES, server, write_config

from support import decode, gr_qec, pack, run_block, sample

REGRESSION = "pymatching/surface_code_rotated_memory_x_13_0.01"


def surface(distance, p, **more):
    return qec.model.from_circuit(qec.circuit.builtin("surface", distance=distance, p=p, **more))


def weigh(model, packed, name, **options):
    block = qec.decoder(model, name, outputs=["weight"], **options)
    return run_block(block, [packed])[0].view(np.float64)[:, 0]


def assert_exact(model, packed, **options):
    """Asserts that every weight is PyMatching's."""
    weights = weigh(model, packed, "matching", **options)
    np.testing.assert_array_equal(weights, weigh(model, packed, "pymatching"))


@pytest.fixture(params=[{}, {"table_bytes": 0}], ids=["table", "search"])
def search(request):
    """The parameters that select the table search or the local search."""
    return request.param


def random_graph(random, num_nodes):
    """Returns a model, its check matrix and its probabilities.

    Each edge flips an observable of its own. There are ties, and weights of 0 and below.
    """
    distributions = [random.uniform(1e-4, 0.49, 1000), [0.1], [0.5, 0.2, 0.01], [0.7, 0.1, 1e-9]]
    pool = distributions[random.integers(len(distributions))]
    pairs = random.integers(num_nodes, size=(int(num_nodes * random.uniform(1, 3)), 2))
    edges = sorted({(a, b) for a, b in np.sort(pairs).tolist() if a != b})
    edges += [(a,) for a in random.choice(num_nodes, random.integers(4), replace=False)]
    checks = np.zeros((num_nodes, len(edges)), np.uint8)
    for column, edge in enumerate(edges):
        checks[list(edge), column] = 1
    probabilities = random.choice(pool, len(edges))
    rows = [np.flatnonzero(row).tolist() for row in checks]
    model = qec.model.from_matrices(rows, [[k] for k in range(len(edges))], probabilities)
    return model, checks, probabilities


def assert_explains(result, shots, checks, probabilities):
    """Asserts that each solved shot's edges explain its syndrome, and have the reported weight."""
    solved = result.status == 0
    assert ((result.observables @ checks.T % 2) == shots)[solved].all()
    chosen = result.observables ^ (probabilities > 0.5)
    weights = chosen @ np.abs(np.log((1 - probabilities) / probabilities))
    np.testing.assert_allclose(result.weight[solved], weights[solved], atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_every_syndrome_of_a_small_graph_gets_its_lightest_explanation(device, search, seed):
    model, checks, probabilities = random_graph(np.random.default_rng(seed), 11)
    syndromes = np.arange(2**11)
    masks = (1 << np.arange(11)) @ checks
    lightest = np.full(2**11, np.inf)
    lightest[np.bitwise_xor.reduce(masks[probabilities > 0.5], initial=0)] = 0
    for mask, p in zip(masks, probabilities, strict=True):
        lightest = np.minimum(lightest, lightest[syndromes ^ mask] + abs(np.log((1 - p) / p)))
    shots = syndromes[:, None] >> np.arange(11) & 1
    result = decode(model, shots, "matching", device=device, **search)
    np.testing.assert_allclose(result.weight, lightest, atol=1e-4)
    np.testing.assert_array_equal(result.status, np.where(np.isfinite(lightest), 0, 2))
    assert_explains(result, shots, checks, probabilities)


@pytest.mark.parametrize("seed", range(8))
def test_dense_shots_of_a_random_graph_get_pymatchings_weight(device, search, seed):
    random = np.random.default_rng(100 + seed)
    model, checks, probabilities = random_graph(random, 150)
    errors = random.random((400, checks.shape[1])) < random.uniform(0, 0.5, (400, 1))
    shots = errors @ checks.T % 2
    assert_exact(model, pack(shots), device=device, most_fired=150, **search)
    assert_explains(
        decode(model, shots, "matching", device=device, **search), shots, checks, probabilities
    )


@pytest.mark.parametrize(
    ("device", "distance", "count"),
    [("host", 5, 20_000), ("host", 13, 2000)]
    + [pytest.param("cuda", each, 1_000_000, marks=pytest.mark.gpu) for each in (5, 13)]
    + [pytest.param("cuda", 25, 50_000, marks=pytest.mark.gpu)],
)
def test_the_surface_code_gets_pymatchings_weight_on_every_shot(device, distance, count):
    model = surface(distance, 0.001)
    shots = run_block(qec.model_sampler(model, num_shots=count, seed=1), num_outputs=2)[0]
    assert_exact(model, shots, device=device)


def test_the_regression_set_and_sycamore_get_pymatchings_weights(data, device, search):
    model = qec.model.from_dem_file(data / f"{REGRESSION}.dem")
    shots = np.fromfile(data / f"{REGRESSION}_1000_shots.b8", np.uint8).reshape(1000, -1)
    count = None if device == "cuda" else 200
    assert_exact(model, shots[:count, : model.detector_bytes], device=device, **search)

    folder = data / "sycamore/d5_r15"
    model = qec.model.from_dem_file(folder / "circuit_detector_error_model.dem")
    shots = np.fromfile(folder / "detection_events.b8", np.uint8).reshape(-1, model.detector_bytes)
    assert_exact(model, shots[: None if device == "cuda" else 10_000], device=device, **search)


@pytest.mark.parametrize("limit", [{"most_fired": 12}, {"most_fired": 0}, {"table_bytes": 20_000}])
def test_a_shot_beyond_the_table_goes_to_the_local_search(device, limit):
    model = surface(5, 0.005)
    shots = sample(model, 1500)[0]
    assert (shots.sum(axis=1) > 12).sum() > 100
    assert_exact(model, pack(shots), device=device, **limit)


def test_a_path_too_long_for_the_table_goes_to_the_local_search(device):
    chain = qec.model.from_dem_text("".join(f"error(0.1) D{k} D{k + 1} L0\n" for k in range(99)))
    shots = np.zeros((2, 100), np.uint8)
    shots[0, [0, 99]] = shots[1, [0, 10]] = 1
    result = decode(chain, shots, "matching", device=device)
    assert result.observables.tolist() == [[1], [0]]
    np.testing.assert_allclose(result.weight, np.array([99, 10]) * np.log(9), rtol=1e-6)


def test_shots_far_noisier_than_their_model_take_the_spare_workspaces(device, search):
    shots = pack(sample(surface(9, 0.03), 2000 if device == "cuda" else 50)[0])
    assert_exact(surface(9, 0.0005), shots, device=device, **search)


def test_results_do_not_depend_on_order_batching_or_the_back_end(device, search):
    model = surface(5, 0.008)
    shots = sample(model, 4000)[0]
    forward = decode(model, shots, "matching", device="host", threads=1, **search)
    backward = decode(model, shots[::-1], "matching", device=device, ring_bytes=1, **search)
    np.testing.assert_array_equal(forward.observables, backward.observables[::-1])


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_server_gives_the_streams_answers(device, dispatch, tmp_path):
    model = surface(3, 0.02, rounds=4)
    (dem := tmp_path / "graph.dem").write_text(
        "\n".join(line for line in model.text().splitlines() if line.count(" D") <= 2)
    )
    model = qec.model.from_dem_file(dem)
    shots = sample(model, 100)[0]
    expected = decode(model, shots, "matching", most_fired=5).observables
    keys = {"id": 0, "type": "matching", "dem": dem.name, "device": device}
    keys |= {"decoder_custom_args": {"most_fired": 5}} | DISPATCHES[dispatch]
    with server(write_config(tmp_path, [keys], "shm")) as running:
        calls = running.calls()
        assert [(calls.enqueue(shot), calls.get(1)) for shot in shots] == [
            (0, each) for each in expected.tolist()
        ]
    assert 0 < (shots.sum(axis=1) > 5).sum() < len(shots)


def test_the_benchmark_compares_with_pymatching_on_the_users_shots(device, tmp_path):
    circuit = ["--circuit", "surface:distance=3,p=0.01", "--device", device]
    detectors, truth = sample(surface(3, 0.01), 300)
    pack(detectors).tofile(tmp_path / "shots.b8")
    np.savetxt(tmp_path / "truth.01", truth, "%d")
    files = ["--in", tmp_path / "shots.b8", "--obs_in", tmp_path / "truth.01"]
    done = gr_qec("bench", "matching", *circuit, *files, "--seconds", 0.1, "--json")
    assert done.returncode == 0, done.stderr
    ours, *_, theirs = json.loads(done.stdout)["cases"][0]["rows"]
    assert (ours["distinct_shots"], ours["other_weights"], ours["sent_to_cpu"]) == (300, 0, 0)
    assert abs(ours["failures"] - theirs["failures"]) < 5 < ours["failures"]


def test_auto_is_matching_on_a_gpu_and_pymatching_on_the_host(device):
    model = surface(3, 0.01)
    on_gpu = device == "cuda"
    assert qec.Decoder(model, device=device).name == ("matching" if on_gpu else "pymatching")
    assert (
        qec.Decoder(model, device=f"host,{device}").name == qec.Decoder(model, device=device).name
    )
    correlated = qec.Decoder(model, device=device, enable_correlations=True)
    assert correlated.name == qec.Decoder(model, device=device).name


def test_a_path_of_many_thousand_edges_is_traced(device):
    length = 100_000
    chain = "".join(f"error(0.1) D{k} D{k + 1} L0\n" for k in range(length - 1))
    shot = np.zeros((1, length), np.uint8)
    shot[0, [0, -1]] = 1
    result = decode(chain, shot, "matching", device=device)
    assert result.observables.tolist() == [[1]]
    assert result.weight[0] == pytest.approx((length - 1) * np.log(9), rel=1e-4)
