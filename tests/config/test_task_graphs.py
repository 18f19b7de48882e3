"""Tests the YAML of CUDA-Q QEC 0.9: task graphs, the new keys of chunks, and Stim error models."""

import itertools
import re

import numpy as np
import pymatching
import pytest
import stim
import yaml
from gnuradio import qec
from server_support import identity, run_server, server, write_config
from window_support import memory

from support import ROOT, decode, gr_qec, pack, run_block, unpack

FINAL, NOT_READY = 1, 4
MAPPINGS = {"syndrome_mapping": [{"id": FINAL, "type": "final"}]}
MATCHING = {"type": "pymatching", "merge_strategy": "smallest_weight"}


def flat(rows):
    return [int(index) for row in rows for index in [*row, -1]]


def chunks_of(code, distance, p):
    """Returns a memory experiment as dem_chunks, with a phase for each round that differs."""
    model = memory(code, distance=distance, rounds=6, p=p)
    circuit = stim.Circuit(model.circuit.text())
    edges = pymatching.Matching.from_stim_circuit(circuit).edges()
    hits = [sorted({one, other} - {None}) for one, other, _ in edges]
    widths, starts = model.circuit.round_sizes(), np.cumsum([0, *model.round_sizes(), 0])
    ends = np.cumsum([0, *widths])
    units = np.eye(circuit.num_measurements, dtype=bool)
    parities = (
        circuit.compile_m2d_converter().convert(measurements=units, append_observables=True).T
    )
    phases = []
    for name, at in {"before0": 0, "before1": 1, "bulk": 2, "after0": 5, "after1": 6}.items():
        own = [k for k, hit in enumerate(hits) if starts[at] <= hit[0] < starts[at + 1]]

        def rows(first, end, effects=hits, own=own):
            return flat(
                [n for n, k in enumerate(own) if t in effects[k]] for t in range(first, end)
            )

        seams = {"prev_round": starts[at : at + 2], "next_round": starts[at + 1 : at + 3]}
        reads = parities[starts[at] : starts[at + 1], ends[max(at - 1, 0)] :]
        spec = {
            "num_faults": len(own),
            "error_rates": [edges[k][2]["error_probability"] for k in own],
            "seam_specs": [{"name": n, "spec": {"H_sparse": rows(*r)}} for n, r in seams.items()],
            "O_sparse": rows(0, 1, [edge[2]["fault_ids"] for edge in edges]),
            "D_sparse": flat(map(np.flatnonzero, reads)),
        }
        phases.append({"name": name, "spec": spec})
    spec |= {
        "num_measurements": widths[-1],
        "m2o_sparse": flat([*np.nonzero(parities[-1, ends[-2] :])]),
    }
    names = [phase["name"] for phase in phases]
    links = [*itertools.pairwise(names), ("bulk", "bulk")]
    return {
        "seam": {"from": "next_round", "to": "prev_round"},
        "measurements_per_round": widths[0],
        "connections": [{"from": a, "to": b} for a, b in links],
        "phases": phases,
        "observable_names": ["Z"],
    }


def parallel(size, **keys):
    node = {"id": "w", "type": "parallel_window", "commit_rounds": size, "buffer_rounds": size}
    return node | {"inner": MATCHING} | keys


def graph(nodes, *edges, **keys):
    links = [dict(zip(["from", "to"], edge.split(), strict=True)) for edge in edges]
    return {"nodes": nodes, "edges": links} | keys


def with_readout(node, **readout):
    nodes = [node, {"id": "r", "type": "logical_readout"} | readout, {"id": "x", "type": "xor"}]
    edges = ["measurements w", "dets r", "w output.corrections", "w x.a", "r x.b", "x output.l"]
    return graph(nodes, *edges)


def failures(endpoint, code, distance, p, rounds, count, logical=True):
    """Returns the number of wrong shots of the served decoder, and of whole-shot matching."""
    model = memory(code, distance=distance, rounds=rounds, p=p)
    circuit = stim.Circuit(model.circuit.text())
    bits = circuit.compile_sampler(seed=rounds).sample(count)
    converter = circuit.compile_m2d_converter()
    detectors, flips = converter.convert(measurements=bits, separate_observables=True)
    options = {"round_bits": model.circuit.round_sizes(), "logical": logical}
    block = qec.remote_decoder(bits.shape[1], 1, endpoint=endpoint, final_mapping=FINAL, **options)
    served = unpack(run_block(block, [pack(bits.astype(np.uint8))])[0], 1)
    whole = decode(model, detectors.astype(np.uint8), "pymatching").observables
    return int((served != (0 if logical else flips)).sum()), int((whole != flips).sum())


def serve(folder, decoders, **top):
    return server(
        write_config(folder, decoders, "shm", top=MAPPINGS | top, args=["--num-slots=256"])
    )


def test_a_file_like_the_generators_is_as_accurate_as_whole_shots(tmp_path):
    artifacts = {
        "memory_model": {"dem_chunks": chunks_of("surface", 5, 0.007) | {"num_rounds": 41}}
    }
    threads = {"async_streaming": True, "async_num_workers": 2, "async_queue_capacity": 8}
    nodes = [parallel(5, output="corrections", max_in_flight=2)]
    pipeline = graph(nodes, "measurements w", "w output", **threads)
    decoder = {"id": 0, "dem_chunks": "memory_model", "task_graph": pipeline}
    with serve(tmp_path, [decoder], data_artifacts=artifacts) as running:
        served, whole = failures(running.endpoint(), "surface", 5, 0.007, 40, 2000, logical=False)
        assert running.calls().logical() == 2
    assert whole > 200
    assert served == pytest.approx(whole, rel=0.1)


SLIDING = {"id": "w", "type": "sliding_window", "inner": MATCHING}
GUARDED = SLIDING | {"window_size": 10, "step_size": 3, "start_guard": 2, "end_guard": 5}
FUSION = {"type": "nv-fusion-decoder", "num_threads": 2, "fusion_strategy": "brickwall"}


@pytest.mark.parametrize(
    ("pipeline", "num_rounds", "lengths"),
    [
        (graph([parallel(4, gap_rounds=2, output="corrections_and_logical")]), 9, [4, 5, 13, 30]),
        (with_readout(parallel(4, inner=FUSION)), None, [4, 25]),
        (with_readout(GUARDED | {"arbitrary_length": True}), 9, [4, 11, 12, 25]),
        (with_readout(GUARDED), 21, [20]),
        (with_readout({"id": "w", "type": "pymatching", "window_size": 6}), None, [17]),
        (with_readout(SLIDING | {"type": "single_window", "window_size": 13}), None, [12]),
    ],
    ids=["parallel", "fusion", "any length", "sliding", "a decoder's name", "single"],
)
def test_each_kind_of_window_gives_logical_measurements(tmp_path, pipeline, num_rounds, lengths):
    chunks = chunks_of("repetition", 3, 0.03) | {"num_rounds": num_rounds}
    with serve(tmp_path, [{"id": 0, "dem_chunks": chunks, "task_graph": pipeline}]) as running:
        for rounds in lengths:
            served, whole = failures(running.endpoint(), "repetition", 3, 0.03, rounds, 500)
            assert 10 < whole < 200
            assert abs(served - whole) <= 2 + whole / 10, rounds
        calls = running.calls()
        assert [calls.enqueue([0] * 10, mapping=FINAL), calls.get(1), calls.logical()] == [0, 3, 3]


def test_the_short_form_slides_and_a_node_may_run_bp(device, tmp_path):
    short = {"type": "sliding_window", "inner_type": "pymatching"}
    inner = {"type": "nv-qldpc-decoder", "use_osd": True, "use_sparsity": True}
    common = {"id": 0, "dem_chunks": chunks_of("repetition", 3, 0.03), "device": device}
    for pipeline in (short, graph([parallel(4, inner=inner)])):
        with serve(tmp_path, [common | {"task_graph": pipeline}]) as running:
            served, whole = failures(running.endpoint(), "repetition", 3, 0.03, 22, 300, False)
        assert served == pytest.approx(whole, rel=0.25)


@pytest.mark.parametrize("is_async", [False, True])
def test_gets_in_mid_shot_give_and_consume_the_committed_corrections(tmp_path, is_async):
    pipeline = graph([parallel(2, gap_rounds=2)], async_streaming=is_async)
    decoder = {"id": 0, "dem_chunks": chunks_of("repetition", 3, 0.01), "task_graph": pipeline}
    with serve(tmp_path, [decoder]) as running:
        calls = running.calls()
        # The last data qubit, which the observable reads, flips in the first round.
        assert [calls.enqueue([0, 1] * 4), calls.get(1)] == [0, NOT_READY]
        assert [calls.enqueue([0, 1] * 4), calls.get(1, reset=False)] == [0, [1]]
        assert calls.get(1, reset=False) == (NOT_READY if is_async else [1])
        assert [calls.enqueue([0, 1] * 4), calls.enqueue([0])] == [0, 0]
        assert calls.get(1, reset=False) == ([1] if is_async else NOT_READY)
        assert [calls.enqueue([1] + [0, 1] * 4), calls.get(1), calls.get(1)] == [0, [1], NOT_READY]
        assert [calls.enqueue([0, 1] * 4), calls.get(1)] == [0, [0]]
        assert [calls.enqueue([0, 0, 1], mapping=FINAL), calls.enqueue([1] * 99)] == [0, 0]
        assert [calls.get(1, reset=False), calls.get(1), calls.get(1)] == [[0], [0], NOT_READY]
        assert [calls.enqueue([0, 1] * 4 + [0, 0, 1], mapping=FINAL), calls.get(1)] == [0, [1]]


def without_type(decoder):
    return {key: value for key, value in decoder.items() if key != "type"}


def test_outputs_are_xored_and_concatenated(tmp_path):
    single = {"type": "single_window", "inner": {"type": "multi_error_lut"}}
    first_bit = {"stim_dem": "error(0.1) D0 L2", "D_sparse": [0, -1]}
    nodes = [single | {"id": "a", "inner": MATCHING}, single | first_bit | {"id": "b"}]
    nodes += [{"id": "x", "type": "xor", "num_inputs": 2}]
    edges = ["measurements a", "measurements b", "a x.in_0", "b x.in_1", "x output", "b output"]
    decoders = [without_type(identity(task_graph=graph(nodes, *edges)))]
    short = {"type": "sliding_window", "inner_type": "pymatching"}
    decoders += [without_type(identity(1, task_graph=short, error_rate_vec=[0.1] * 3))]
    with serve(tmp_path, decoders) as running:
        calls = running.calls()
        assert [calls.enqueue([1, 1]), calls.get(6), calls.enqueue([0])] == [0, NOT_READY, 0]
        assert calls.get(6) == [1, 1, 1, 0, 0, 1]
        calls = running.calls(1)
        assert [calls.enqueue([1, 0, 1]), calls.enqueue([1, 1, 0]), calls.get()] == [
            0,
            0,
            [0, 1, 1],
        ]
        assert [calls.enqueue([0] * 4), calls.get()] == [0, 3]


def test_a_graph_is_reloaded_recorded_and_replayed(tmp_path):
    def decoders(p, flipped, size=3):
        windows = {"id": 0, "dem_chunks": chunks_of("repetition", 3, p)}
        node = {"id": "a", "type": "single_window", "inner": MATCHING, "D_sparse": [0, -1, 1, -1]}
        node["stim_dem"] = (
            f"error({0.2 if flipped else 0.001}) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1"
        )
        whole = {"id": 1, "task_graph": graph([node], "measurements a", "a output")}
        return [windows | {"task_graph": with_readout(parallel(size))}, whole]

    def write(*arguments):
        return write_config(tmp_path, decoders(*arguments), "shm", top=MAPPINGS)

    path = tmp_path / "calls"
    with server(write(0.01, True), f"--record={path}") as running:
        windows, whole = running.calls(0), running.calls(1)
        assert "0 of 2 decoders changed" in running.reload()
        assert [windows.enqueue([1, 0] * 20), whole.enqueue([1])] == [0, 0]
        assert windows.logical() == NOT_READY
        write(0.02, False)
        assert "2 of 2 decoders changed" in running.reload()
        assert [whole.enqueue([0]), whole.get(1)] == [0, [0]]
        assert windows.enqueue([1, 0] * 20 + [1, 0, 0], mapping=FINAL) == 0
        assert isinstance(windows.get(1), list)
        write(0.02, False, 4)
        assert "changing a task graph's nodes, edges or threads needs a restart" in running.reload()
    with server(write(0.02, False)) as running:
        replay = gr_qec(
            "replay", "--recording", path, "--endpoint", running.endpoint(), "--flat_out"
        )
    assert re.match(rb"7 calls in .*: 0 answers differ", replay.stdout)
    shots = gr_qec(
        "convert",
        "--recording",
        path,
        "--decoder_id",
        0,
        "--measurements",
        "--out",
        "-",
        "--out_format",
        "01",
    )
    assert shots.stdout == b"10" * 40 + b"100\n"


def test_a_readout_may_have_a_model_without_faults(tmp_path):
    specs = {"any": {"num_measurements": 1}, "end": {"num_measurements": 2}}
    specs["end"]["m2o_sparse"] = flat([[0], [1], [0, 1]])
    chunks = {"seam": {"from": "a", "to": "b"}, "phases_supply_D_sparse": True}
    chunks["connections"] = [{"from": "any", "to": to} for to in specs]
    chunks["phases"] = [{"name": n, "spec": {"num_faults": 0} | spec} for n, spec in specs.items()]
    pipeline = with_readout(SLIDING | {"type": "single_window"}, dem_chunks=chunks)
    with serve(tmp_path, [without_type(identity(task_graph=pipeline))]) as running:
        calls = running.calls()
        assert [calls.enqueue([1, 1, 0], mapping=FINAL), calls.logical(0, 3)] == [0, [0, 1, 1]]


def test_plain_decoders_take_the_new_models_and_export_them(tmp_path):
    text = "error(0.1) D0 ^ D1 L0\nerror(0.01) D0\nerror(0.01) D1"
    (tmp_path / "a.dem").write_text(text)
    artifacts = {"file": {"stim_dem_path": "a.dem"}, "text": {"stim_dem": text}}
    common = {"type": "pymatching", "D_sparse": [0, -1, 1, -1], "block_size": 3}
    models = [{"stim_dem": text}, {"stim_dem_path": "a.dem"}, {"stim_dem": "file"}]
    decoders = [common | model | {"id": number} for number, model in enumerate(models)]
    parallel_edges = {"H_sparse": [0, 1, -1, 2, -1], "O_sparse": [1, -1], "syndrome_size": 2}
    arguments = {"decoder_custom_args": {"merge_strategy": "smallest_weight"}}
    decoders += [common | parallel_edges | arguments | {"id": 3, "error_rate_vec": [0.1, 0.2, 0.1]}]
    decoders += [{"id": 4, "type": "pymatching", "dem_chunks": "memory"}]
    artifacts["memory"] = {"dem_chunks": chunks_of("repetition", 3, 0.01) | {"num_rounds": 5}}
    config = write_config(tmp_path, decoders, top=MAPPINGS | {"data_artifacts": artifacts})
    assert run_server(config, f"--export={tmp_path}/flat.yaml").returncode == 0
    for path in (config, tmp_path / "flat.yaml"):
        with server(path, "--host-loop=unified") as running:
            for calls in map(running.calls, range(3)):
                assert [calls.enqueue([1, 1]), calls.get(1)] == [0, [1]]
                # The first error is one edge, so the lightest answer does not use half of it.
                assert [calls.enqueue([0, 1], mapping=FINAL), calls.get(1)] == [0, [0]]
            assert [running.calls(3).enqueue([1, 0]), running.calls(3).get(1)] == [0, [1]]
            calls = running.calls(4)
            assert [calls.enqueue([0, 1] * 4 + [0, 0, 1]), calls.get(1)] == [0, [1]]


def test_fusion_is_our_matching_and_splits_errors(tmp_path):
    decoder = {"id": 0, "type": "nv-fusion-decoder", "stim_dem": "error(0.1) D0 ^ D1 L0"}
    decoder |= {"D_sparse": [0, -1, 1, -1], "decoder_custom_args": {"block_leaf_size": 8}}
    with serve(tmp_path, [decoder]) as running:
        assert [running.calls().enqueue([0, 1]), running.calls().get(1)] == [0, [1]]
        assert "decoder 0 is matching" in running.stop().stderr


def test_the_manuals_graph_answers_as_it_says(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/task-graphs.md").read_text(), re.DOTALL)[1]
    (tmp_path / "server.yaml").write_text(text)
    with server(tmp_path / "server.yaml") as running:
        client = qec.decoder_client(running.endpoint())
        client.enqueue(0, [0, 0, 1, 1])
        client.enqueue(0, [1, 0], mapping=1)
        assert client.get_corrections(0, 1, reset=False).tolist() == [1]
        assert client.get_logical_measurements(0, 0, 1).tolist() == [0]


CHUNKS = chunks_of("repetition", 3, 0.01)
DEM = {"id": 0, "type": "pymatching", "stim_dem": "error(0.1) D0", "D_sparse": [0, -1]}


def chunked(pipeline, **keys):
    return {"id": 0, "dem_chunks": CHUNKS, "task_graph": pipeline} | keys


def with_phase(index, **keys):
    chunks = yaml.safe_load(yaml.safe_dump(CHUNKS))
    chunks["phases"][index]["spec"] |= keys
    return chunked(graph([parallel(2)]), dem_chunks=chunks)


WRONG = [
    *[
        (chunked(graph([{"id": "n", "type": kind}])), f"node kind '{kind}' is not supported")
        for kind in ("predecoder", "streaming", "ensemble")
    ],
    (chunked(graph([SLIDING | {"type": "mine"}])), "node kind 'mine' is not supported"),
    (chunked(graph([parallel(2, inner={"type": "guess"})])), "inner.type: unknown decoder 'guess'"),
    (chunked(graph([parallel(2, inner=MATCHING | {"x": 1})])), "inner.x: pymatching has no param"),
    (chunked(graph([parallel(2, output="corrected_logical")])), "output: must be one of"),
    (chunked(graph([parallel(0)])), "commit_rounds: must be a whole number from 1"),
    (chunked(graph([parallel(300)])), "commit_rounds: step and buffer are too long"),
    (chunked(graph([parallel(2)], async_worker_cpus=[9999])), "async_worker_cpus: .*not one of"),
    (chunked(graph([GUARDED | {"step_size": 2}])), "step_size must be window_size less both"),
    (chunked(graph([parallel(2)]), type="pymatching"), "type: does not go with task_graph"),
    (chunked(graph([parallel(2)]), dispatch="device_graph"), "dispatch must be host"),
    (chunked({"type": "single_window", "inner_type": "pymatching"}), "needs the key num_rounds"),
    (chunked(graph([parallel(2), parallel(2, id="v")])), "needs the key edges"),
    (chunked(graph([parallel(2)], "measurements w", "w nowhere")), "there is no node 'nowhere'"),
    (chunked(graph([parallel(2)], "measurements w", "w.errors output")), "port 'errors'"),
    (chunked(graph([parallel(2)], "measurements w")), "needs an output with corrections"),
    (chunked(graph([parallel(2), parallel(2, id="v")], "dets w", "w v")), "must be measurements"),
    (chunked(graph([parallel(2), {"id": "x", "type": "xor"}], "dets w", "w x.a")), "its port b"),
    (chunked(with_readout(parallel(2, output="corrections_and_logical"))), "second logical output"),
    (without_type(identity(task_graph=graph([parallel(2)]))), "needs dem_chunks with a repeating"),
    (without_type(identity(task_graph=with_readout(SLIDING))), "a phase has m2o_sparse"),
    (with_phase(2, m2o_sparse=[0, -1]), "repeats, so it cannot have m2o_sparse"),
    (with_phase(2, D_sparse=None), "all phases have it, or none"),
    (with_phase(2, D_sparse=[0, -1, 4, -1]), "reads measurement 4, but the round before it has 2"),
    (with_phase(4, m2o_sparse=[3, -1]), "below the round's number of measurements"),
    (DEM | {"D_sparse": None}, "needs the key D_sparse beside stim_dem"),
    (DEM | {"block_size": 2}, "block_size: is 2, but the model has 1 errors"),
    (DEM | {"error_rate_vec": [0.1]}, "error_rate_vec: does not go with stim_dem"),
    (DEM | {"stim_dem": "absent"}, "data_artifacts has no entry 'absent'"),
    (DEM | {"stim_dem": "binary"}, "binary.edem_path: is not supported"),
    (DEM | {"stim_dem": "error 1"}, "stim_dem: the model"),
    (identity(error_rate_vec=[0.1]), "has 1 numbers, but block_size is 3"),
    (identity(error_rate_vec=[0.1] * 3, decoder_custom_args={"error_rate_vec": [0.1]}), "it once"),
]


@pytest.mark.parametrize(("decoder", "cause"), WRONG, ids=[each[1] for each in WRONG])
def test_refusals_name_the_line_and_the_cause(tmp_path, decoder, cause):
    top = {"data_artifacts": {"binary": {"edem_path": "a.edem"}}}
    done = run_server(write_config(tmp_path, [decoder], top=top), "--check")
    assert done.returncode == 1
    assert re.search(rf"^ERROR: \S+yaml:\d+: [^:]*:? ?.*{cause}", done.stderr, re.MULTILINE)
