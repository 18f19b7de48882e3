"""Tests served decoders that work in windows: CUDA-Q's sliding ones, parallel and endless ones."""

import numpy as np
import pytest
import stim
import yaml
from gnuradio import qec
from server_support import run_server, server, write_config
from window_support import decode_in_windows, memory

from ring_support import serving
from support import decode

NOT_READY = 4


def measured(model, count):
    """Returns measurements that Stim has sampled, and their detectors."""
    circuit = stim.Circuit(model.circuit.text())
    bits = circuit.compile_sampler(seed=3).sample(count)
    shots = circuit.compile_m2d_converter().convert(measurements=bits, append_observables=False)
    return bits.astype(np.uint8), shots.astype(np.uint8)


def in_pieces(client, bits, random):
    """Enqueues the bits in pieces of random sizes."""
    for piece in np.split(bits, np.unique(random.integers(1, len(bits), random.integers(20)))):
        client.enqueue(0, piece)


def answers_of(handler, shots, num_observables):
    """Serves the handler, and returns its corrections for each shot."""
    transport, random = qec.ring_transport("shm"), np.random.default_rng(1)
    with serving(transport, {qec.host_dispatcher(): [handler]}):
        client = qec.decoder_client(transport.endpoint())
        got = []
        for bits in shots:
            in_pieces(client, bits, random)
            got.append(client.get_corrections(0, num_observables))
    return np.array(got)


@pytest.mark.parametrize(
    ("code", "name", "options", "lengths"),
    [
        ({"distance": 3, "p": 0.02}, "matching", {}, [*range(4, 27), 300]),
        ({"distance": 7}, "pymatching", {}, [7, 100]),
        ({"code": "bb72", "p": 0.002}, "relay_bp", {"basis": "Z", "num_sets": 5}, [6, 41]),
    ],
    ids=["quick windows", "slow ones", "relay_bp"],
)
def test_an_endless_decoder_gives_the_blocks_answers_at_any_length(
    device, code, name, options, lengths
):
    code, options = {"p": 0.008} | code, options | {"device": device}
    written = memory(rounds=5, **code)
    handler = qec.decoder_handler(written, name, windows={"endless": True, "threads": 3}, **options)
    shots, expected = [], []
    for rounds in lengths:
        model = memory(rounds=rounds, **code)
        bits, detectors = measured(model, 40 if name == "matching" else 12)
        shots += list(bits)
        expected += list(decode_in_windows(model, detectors, name, **options)[0])
    np.testing.assert_array_equal(answers_of(handler, shots, written.num_observables), expected)
    assert handler.counts().decodes == len(shots)
    assert 0 < np.mean(expected) < 1


def test_a_known_length_in_parallel_windows_of_detectors_or_measurements():
    model = memory(distance=3, rounds=50, p=0.01)
    bits, detectors = measured(model, 50)
    expected = decode_in_windows(model, detectors, "pymatching", step=4, buffer=2)[0]
    for shots, takes_detectors in ((bits, False), (detectors, True)):
        windows = {"step": 4, "buffer": 2}
        handler = qec.decoder_handler(model, windows=windows, takes_detectors=takes_detectors)
        np.testing.assert_array_equal(answers_of(handler, shots, 1), expected)


def endless_config(folder, distance=3, **windows):
    model = memory(distance=distance, p=0.01)
    (folder / "memory.stim").write_text(model.circuit.text())
    keys = {"id": 0, "type": "pymatching", "circuit": "memory.stim"}
    return write_config(folder, [keys | {"windows": {"endless": True} | windows}], "shm")


def test_a_get_ends_an_endless_shot_only_where_one_can_end_and_only_with_a_reset(tmp_path):
    model = memory(distance=3, rounds=40, p=0.01)
    bits, detectors = measured(model, 20)
    expected = decode_in_windows(model, detectors, "pymatching")[0].tolist()
    with server(endless_config(tmp_path)) as running:
        calls = running.calls()
        for shot, answer in zip(bits, expected, strict=True):
            assert (calls.enqueue(shot[:50]), calls.reset()) == (0, 0)
            assert (calls.enqueue(shot[:160]), calls.get(1)) == (0, NOT_READY)
            assert calls.enqueue(shot[160:169]) == 0
            assert calls.get(1, reset=False) in ([0], [1])
            assert calls.enqueue(shot[169:]) == 0
            assert (calls.get(1, reset=False), calls.get(1), calls.get(1)) == (
                answer,
                answer,
                NOT_READY,
            )


def test_a_backlog_past_the_bound_holds_the_client_up_and_is_reported(tmp_path):
    model = memory(distance=7, rounds=3000, p=0.01)
    bits, detectors = measured(model, 1)
    with server(endless_config(tmp_path, 7, max_backlog=10, threads=1)) as running:
        client = qec.decoder_client(running.endpoint())
        client.enqueue(0, bits[0])
        answer = client.get_corrections(0, 1)
        running.process.terminate()
        line = running.read_until("QEC_DECODING_SERVER_BACKLOG")
        assert "past its max_backlog of 10" in running.process.stderr.read()
    counts = {key: int(value) for key, value in (word.split("=") for word in line.split()[1:])}
    assert counts["overruns"] > 0
    assert 10 < counts["most_rounds"] <= 40
    np.testing.assert_array_equal([answer], decode_in_windows(model, detectors, "pymatching")[0])


SIZES = [2, *[5] * 7, 2]
LAYER_OF = np.repeat(range(len(SIZES)), SIZES)


def layered_matrices():
    """Returns checks and observables whose columns span one layer or two, in CUDA-Q's order."""
    random, columns = np.random.default_rng(2), {(row,) for row in range(len(LAYER_OF))}
    while len(columns) < 110:
        layer = random.integers(len(SIZES) - 1)
        near = np.flatnonzero((layer == LAYER_OF) | (layer + 1 == LAYER_OF))
        columns.add(tuple(sorted(random.choice(near, random.integers(2, 4), replace=False))))
    ordered = sorted(columns, key=lambda rows: (LAYER_OF[rows[0]], LAYER_OF[rows[-1]], rows))
    checks = np.array([[row in rows for rows in ordered] for row in range(len(LAYER_OF))], np.uint8)
    return checks, random.integers(0, 2, (6, len(ordered)), np.uint8)


def sliding_by_hand(checks, syndromes, size, step, start, end):
    """Returns the errors that a table of depth 2 commits, by the rules that CUDA-Q documents."""
    first, last = (np.array([pick(LAYER_OF[x > 0]) for x in checks.T]) for pick in (min, max))
    errors = np.zeros((len(syndromes), checks.shape[1]), np.uint8)
    for low in range(0, len(SIZES) - size + 1, step):
        rows = (low <= LAYER_OF) & (low + size > LAYER_OF)
        held = ((last if start else first) >= low) & ((first if end else last) < low + size)
        left = (syndromes + errors @ checks.T) % 2
        inner = qec.Decoder(
            checks[rows][:, held], "multi_error_lut", priors=0.01, lut_error_depth=2
        )
        chosen = np.zeros_like(errors)
        chosen[:, held] = inner.decode_batch(left[:, rows], return_errors=True)[1]
        errors ^= chosen * (((last if start else first) < low + step) | (low + size == len(SIZES)))
    return errors


def sliding_config(checks, observables, **arguments):
    def flat(matrix):
        return [int(index) for row in matrix for index in [*np.flatnonzero(row), -1]]

    matrices = {"H_sparse": checks, "O_sparse": observables, "D_sparse": np.eye(len(checks))}
    keys = {"error_rate_vec": [0.01] * checks.shape[1], "inner_decoder_name": "multi_error_lut"}
    keys |= {"num_syndromes_per_round": 5, "num_boundary_syndromes": 2}
    keys |= {"inner_decoder_params": {"lut_error_depth": 2}} | arguments
    return {
        "id": 0,
        "type": "sliding_window",
        "block_size": checks.shape[1],
        "syndrome_size": len(checks),
        "decoder_custom_args": {key: value for key, value in keys.items() if value is not None},
    } | {key: flat(matrix) for key, matrix in matrices.items()}


@pytest.mark.parametrize(
    ("size", "step", "start", "end"),
    [
        (1, 1, False, True),
        (3, 2, False, True),
        (3, 1, True, True),
        (5, 2, False, False),
        (9, 1, False, True),
    ],
)
def test_sliding_window_follows_cudaqs_rules(tmp_path, size, step, start, end):
    checks, observables = layered_matrices()
    syndromes = (np.random.default_rng(4).random((150, checks.shape[1])) < 0.025) @ checks.T % 2
    expected = sliding_by_hand(checks, syndromes, size, step, start, end) @ observables.T % 2
    keys = {"window_size": size, "step_size": step}
    keys |= {"straddle_start_round": start, "straddle_end_round": end}
    config = write_config(tmp_path, [sliding_config(checks, observables, **keys)])
    assert run_server(config, f"--export={tmp_path}/flat.yaml").returncode == 0
    with server(tmp_path / "flat.yaml") as running:
        client, random = qec.decoder_client(running.endpoint()), np.random.default_rng(5)
        for syndrome, answer in zip(syndromes, expected, strict=True):
            in_pieces(client, syndrome, random)
            np.testing.assert_array_equal(client.get_corrections(0, 6), answer)


def export_of_sliding(folder, name, keys):
    decoder = sliding_config(
        *layered_matrices(), inner_decoder_name=name, inner_decoder_params=keys
    )
    return run_server(write_config(folder, [decoder]), "--export=-")


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("relay_bp", {}, "inner_decoder_name: cannot be exported: CUDA-Q knows Relay-BP as"),
        ("nv-qldpc-decoder", {"iteration_budget": 9}, "params.iteration_budget: cannot be"),
        ("nv-qldpc-decoder", {"gamma_ensemble_size": 3}, "1, 2, 4 and 8 only"),
        ("nv-qldpc-decoder", {"depth": 2}, "params.depth: nv-qldpc-decoder has no parameter"),
    ],
)
def test_an_inner_decoder_that_cudaq_lacks_is_not_exported(tmp_path, name, keys, words):
    done = export_of_sliding(tmp_path, name, keys)
    assert done.returncode == 1
    assert words in done.stderr


def test_the_export_fits_an_inner_decoders_keys_to_cudaqs(tmp_path):
    theirs = {"bp_method": 2, "gamma0": 0.5}
    done = export_of_sliding(tmp_path, "nv-qldpc-decoder", theirs | {"kernel": "fitted"})
    assert done.returncode == 0, done.stderr
    (flat,) = yaml.safe_load(done.stdout)["decoders"]
    assert flat["decoder_custom_args"]["inner_decoder_params"] == theirs | {"use_sparsity": True}
    assert "inner_decoder_params.kernel: is left out" in done.stderr


@pytest.mark.parametrize("size", [1, 3])
def test_sliding_window_decodes_a_loop_as_it_does_the_same_rounds_written_out(size):
    looped = memory(distance=3, rounds=20, p=0.005)
    text = str(stim.Circuit(looped.circuit.text()).flattened())
    flat, bits = qec.model.from_circuit(qec.circuit.from_text(text)), measured(looped, 200)[0]
    keys = {"inner_decoder_name": "pymatching", "window_size": size}
    handlers = [qec.decoder_handler(each, "sliding_window", **keys) for each in (looped, flat)]
    np.testing.assert_array_equal(*(answers_of(each, bits, 1) for each in handlers))


def test_an_endless_step_that_short_shots_would_exhaust_is_refused_at_once():
    with pytest.raises(ValueError, match="too long for endless"):
        qec.decoder_handler(memory("repetition"), windows={"endless": True, "step": 300})


def test_an_endless_circuit_may_end_a_round_at_each_detector():
    data, helpers = " ".join(map(str, range(15))), range(15, 29)
    checks = (
        f"CX {n - 15} {n} {n - 14} {n}\nMR(0.1) {n}\nDETECTOR rec[-1] rec[-15]" for n in helpers
    )
    cycle = "\n".join([f"X_ERROR(0.1) {data}", *checks])
    ends = (f"DETECTOR rec[{-n}] rec[{-n - 1}] rec[{-n - 15}]" for n in range(1, 15))
    lines = [f"M {' '.join(map(str, helpers))}", "REPEAT 90 {", cycle, "}", f"M {data}", *ends]
    text = "\n".join([*lines, "OBSERVABLE_INCLUDE(0) rec[-1]"])
    model = qec.model.from_circuit(qec.circuit.from_text(text))
    bits, detectors = measured(model, 40)
    got = answers_of(qec.decoder_handler(model, windows={"endless": True}), bits, 1)
    np.testing.assert_array_equal(got, decode_in_windows(model, detectors, "pymatching")[0])


def test_sliding_window_takes_a_circuits_own_rounds():
    model = memory(distance=3, rounds=30, p=0.006)
    bits, detectors = measured(model, 400)
    keys = {"inner_decoder_name": "pymatching", "window_size": 10, "step_size": 3}
    got = answers_of(qec.decoder_handler(model, "sliding_window", **keys), bits, 1)
    assert (got != decode(model, detectors, "pymatching").observables).mean() < 0.01 < got.mean()


@pytest.mark.parametrize(
    ("arguments", "keys", "words"),
    [
        ({"inner_decoder_name": None}, {}, "inner_decoder_name must name another decoder"),
        ({"inner_decoder_name": "nope"}, {}, "unknown decoder 'nope'"),
        ({"inner_decoder_params": {"depth": 2}}, {}, "has no parameter 'depth'"),
        ({"error_rate_vec": [0.1]}, {}, "has 1 numbers, but there are 110 errors"),
        ({"num_syndromes_per_round": None}, {}, "num_syndromes_per_round is needed"),
        ({"num_syndromes_per_round": 4}, {}, "does not make the 39 detectors"),
        ({"num_boundary_syndromes": 6}, {}, "must be at most num_syndromes_per_round"),
        ({"window_size": 10}, {}, "window_size is 10, but there are 9 rounds"),
        ({"window_size": 4, "step_size": 2}, {}, "divide the 5 rounds"),
        ({}, {"dispatch": "device_graph"}, "their dispatch must be host"),
        ({}, {"windows": {"endless": True}}, "does not go with sliding_window"),
        ({}, {"windows": {"stride": 3}}, "windows has no parameter 'stride'"),
    ],
)
def test_refusals_name_the_cause(tmp_path, arguments, keys, words):
    config = write_config(tmp_path, [sliding_config(*layered_matrices(), **arguments) | keys])
    done = run_server(config, "--check")
    assert done.returncode == 1
    assert words in done.stderr


def test_correlated_windows_on_threads_give_the_blocks_answers_and_nearly_the_whole_shots():
    model = memory(distance=5, rounds=30, p=0.004, noise="si1000")
    bits, detectors = measured(model, 600)
    options = {"enable_correlations": True, "table_bytes": 0, "device": "host"}
    shape = {"step": 3, "buffer": 4}
    windows = shape | {"endless": True, "threads": 4}
    got = answers_of(qec.decoder_handler(model, "matching", windows=windows, **options), bits, 1)
    block = decode_in_windows(model, detectors, "matching", **options, **shape)[0]
    np.testing.assert_array_equal(got, block)
    whole = decode(model, detectors, "matching", **options).observables
    plain = decode(model, detectors, "matching", device="host").observables
    assert (got != whole).sum() < (plain != whole).sum() / 2


def test_windows_skip_what_flips_no_observable_but_still_notice_an_impossible_syndrome():
    """Each round has an observed detector, an unobserved one, and an unobserved pair."""
    errors = "error(0.1) D0 L0\nerror(0.1) D1\nerror(0.1) D2 D3\nshift_detectors 4"
    model = qec.model.from_dem_text(f"repeat 12 {{\n{errors}\n}}")
    shots = np.zeros((3, 48), np.uint8)
    shots[0, [20, 21]] = shots[1, [21, 22, 23]] = shots[2, 22] = 1
    flips, status = decode_in_windows(model, shots, "matching", sizes=[4] * 12, round_sizes=[4])
    assert (flips[:2, 0].tolist(), status.tolist()) == ([1, 0], [0, 0, 2])
