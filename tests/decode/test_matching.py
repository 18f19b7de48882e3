"""Tests the decoder `matching` against exhaustive search and PyMatching, and its CPU fallback."""

import json

import numpy as np
import pytest
from gnuradio import gr, qec
from server_support import DISPATCHES, server, write_config

from ring_support import eventually
from support import decode, decode_summary, gr_qec, pack, run_block, sample

REGRESSION = "pymatching/surface_code_rotated_memory_x_13_0.01"


def surface(distance, p, **more):
    return qec.model.from_circuit(qec.circuit.builtin("surface", distance=distance, p=p, **more))


def weigh(model, packed, name, **options):
    """Returns each shot's weight, and the number of shots that went to the CPU fallback."""
    block = qec.decoder(model, name, outputs=["weight"], **options)
    return run_block(block, [packed])[0].view(np.float64)[:, 0], block.shots_sent_to_cpu()


def assert_exact(model, packed, **options):
    """Asserts that every weight is PyMatching's, and returns the number of fallback shots."""
    weights, num_sent = weigh(model, packed, "matching", **options)
    np.testing.assert_array_equal(weights, weigh(model, packed, "pymatching")[0])
    return num_sent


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


@pytest.mark.parametrize("seed", range(12))
def test_every_syndrome_of_a_small_graph_gets_its_lightest_explanation(device, seed):
    model, checks, probabilities = random_graph(np.random.default_rng(seed), 11)
    syndromes = np.arange(2**11)
    masks = (1 << np.arange(11)) @ checks
    lightest = np.full(2**11, np.inf)
    lightest[np.bitwise_xor.reduce(masks[probabilities > 0.5], initial=0)] = 0
    for mask, p in zip(masks, probabilities, strict=True):
        lightest = np.minimum(lightest, lightest[syndromes ^ mask] + abs(np.log((1 - p) / p)))
    shots = syndromes[:, None] >> np.arange(11) & 1
    result = decode(model, shots, "matching", device=device)
    np.testing.assert_allclose(result.weight, lightest, atol=1e-4)
    np.testing.assert_array_equal(result.status, np.where(np.isfinite(lightest), 0, 2))
    assert_explains(result, shots, checks, probabilities)


@pytest.mark.parametrize("seed", range(12))
def test_dense_shots_of_a_random_graph_get_pymatchings_weight(device, seed):
    random = np.random.default_rng(100 + seed)
    model, checks, probabilities = random_graph(random, 150)
    errors = random.random((400, checks.shape[1])) < random.uniform(0, 0.5, (400, 1))
    shots = errors @ checks.T % 2
    assert assert_exact(model, pack(shots), device=device, most_fired=150) == 0
    assert_explains(decode(model, shots, "matching", device=device), shots, checks, probabilities)


@pytest.mark.parametrize(
    ("device", "distance", "count"),
    [("host", 5, 20_000), ("host", 13, 2000)]
    + [pytest.param("cuda", each, 1_000_000, marks=pytest.mark.gpu) for each in (5, 13, 17)],
)
def test_the_surface_code_gets_pymatchings_weight_on_every_shot(device, distance, count):
    model = surface(distance, 0.001)
    shots = run_block(qec.model_sampler(model, num_shots=count, seed=1), num_outputs=2)[0]
    assert assert_exact(model, shots, device=device) < count / 100


def test_the_regression_set_and_sycamore_get_pymatchings_weights(data, device):
    model = qec.model.from_dem_file(data / f"{REGRESSION}.dem")
    shots = np.fromfile(data / f"{REGRESSION}_1000_shots.b8", np.uint8).reshape(1000, -1)
    count = None if device == "cuda" else 200
    assert assert_exact(model, shots[:count, : model.detector_bytes], device=device) == 0

    folder = data / "sycamore/d5_r15"
    model = qec.model.from_dem_file(folder / "circuit_detector_error_model.dem")
    shots = np.fromfile(folder / "detection_events.b8", np.uint8).reshape(-1, model.detector_bytes)
    assert assert_exact(model, shots, device=device) < len(shots) / 100


@pytest.mark.parametrize("limit", [{"most_fired": 12}, {"table_bytes": 20_000}, {"table_bytes": 0}])
def test_a_shot_beyond_a_limit_goes_to_pymatching_and_is_counted(device, limit):
    model = surface(5, 0.005)
    shots = sample(model, 1500)[0]
    num_sent = assert_exact(model, pack(shots), device=device, **limit)
    if "most_fired" in limit:
        assert num_sent == (shots.sum(axis=1) > 12).sum() > 100
    assert 0 < num_sent <= shots.any(axis=1).sum()


def test_a_path_too_long_for_the_table_goes_to_pymatching(device):
    chain = qec.model.from_dem_text("".join(f"error(0.1) D{k} D{k + 1} L0\n" for k in range(99)))
    shots = np.zeros((2, 100), np.uint8)
    shots[0, [0, 99]] = shots[1, [0, 9]] = 1
    assert assert_exact(chain, pack(shots), device=device) == 1


def test_results_do_not_depend_on_order_batching_or_the_back_end(device):
    model = surface(5, 0.008)
    shots = sample(model, 4000)[0]
    forward = decode(model, shots, "matching", device="host", threads=1)
    backward = decode(model, shots[::-1], "matching", device=device, ring_bytes=1)
    np.testing.assert_array_equal(forward.observables, backward.observables[::-1])


def test_a_stop_does_not_wait_for_the_shots_that_queue_for_the_cpu(device):
    """A stop that waited would leave every shot that was enqueued decoded.

    Each of these shots takes one CPU thread tens of milliseconds, so the queue holds seconds of
    work. The endless source keeps it full, however late the stop comes.
    """
    model = surface(21, 0.05, rounds=63)
    flowgraph, counter = gr.top_block(), qec.error_counter(1, with_truth=False)
    sampler = qec.model_sampler(model, device=device)
    on_one_cpu_thread = {"most_fired": 0, "table_bytes": 0, "threads": 1}
    decoder = qec.decoder(model, "matching", outputs=["status"], device=device, **on_one_cpu_thread)
    flowgraph.connect(sampler, decoder, counter)
    flowgraph.connect((sampler, 1), qec.null_sink(1, device=device))

    def num_undecoded():
        return sum(decoder.shots_by_member()) - decoder.shots_sent_to_cpu()

    flowgraph.start()
    try:
        eventually(lambda: decoder.shots_sent_to_cpu() > 0 and num_undecoded() >= 32)
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)
    assert num_undecoded() > 0
    # The shots that were skipped must not come out as failures.
    assert counter.counts().failures == 0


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


def test_the_commands_report_the_shots_that_went_to_the_cpu(device, tmp_path):
    circuit = ["--circuit", "surface:distance=3,p=0.01", "--device", device]
    flags = ["--shots", 500, "--decoder", "matching", "--decoder_arg", "most_fired=3"]
    assert 0 < decode_summary(*circuit, *flags)["sent_to_cpu"] < 500

    detectors, truth = sample(surface(3, 0.01), 300)
    pack(detectors).tofile(tmp_path / "shots.b8")
    np.savetxt(tmp_path / "truth.01", truth, "%d")
    files = ["--in", tmp_path / "shots.b8", "--obs_in", tmp_path / "truth.01"]
    done = gr_qec("bench", "matching", *circuit, *files, "--seconds", 0.1, "--json")
    assert done.returncode == 0, done.stderr
    ours, *_, theirs = json.loads(done.stdout)["cases"][0]["rows"]
    assert (ours["distinct_shots"], ours["other_weights"], ours["sent_to_cpu"]) == (300, 0, 0)
    assert abs(ours["failures"] - theirs["failures"]) < 5 < ours["failures"]


def test_auto_is_matching_on_a_gpu_unless_correlations_are_asked_for(device):
    model = surface(3, 0.01)
    on_gpu = device == "cuda"
    assert qec.Decoder(model, device=device).name == ("matching" if on_gpu else "pymatching")
    assert (
        qec.Decoder(model, device=f"host,{device}").name == qec.Decoder(model, device=device).name
    )
    assert qec.Decoder(model, device=device, enable_correlations=True).name == "pymatching"
