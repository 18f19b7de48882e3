"""Every name in release 0.1's `qec.__all__`, with its arguments, defaults and members."""

import json
import math
import pickle
import struct
from pathlib import Path

import numpy as np
import pmt
import pytest
import scipy.sparse
import sinter
import stim
from gnuradio import blocks, gr, qec

NAMES = json.loads((Path(__file__).parent / "data/names.json").read_text())

# In line.dem, three errors join the boundary, D0, D1 and the boundary. The first flips L0.
LINE_SHOTS = [0b00, 0b01, 0b11, 0b10]
LINE_WEIGHTS = [0, math.log(0.9 / 0.1), math.log(0.88 / 0.12), math.log(0.85 / 0.15)]
LINE_CHECKS = [[1, 1, 0], [0, 1, 1]]
# These are the measurements of repetition.stim if the observable's qubit flips after five rounds.
FLIPPED = [0, 0] * 5 + [0, 1] * 7 + [0, 0, 1]

STREAM = {"device": "host", "ring_bytes": 1 << 16}
ROUNDS = {"num_patches": 3, "repeats": 0, "endless": False, "round_sizes": [2]}


def line():
    return qec.model.from_dem_file("line.dem")


def circuit():
    return qec.circuit.from_file("repetition.stim")


def memory():
    return qec.model.from_circuit(circuit())


def packed(bits):
    return np.packbits(np.array(bits, np.uint8), bitorder="little").tobytes()


def test_every_name_is_still_exported():
    assert [name for name in NAMES if name not in qec.__all__ or not hasattr(qec, name)] == []
    assert tuple(map(int, qec.__version__.split(".")[:2])) >= (0, 1)


# Each row has a block, its positional arguments in order, all its keywords, and the item sizes of
# its first inputs and outputs. A function among the positional arguments makes the value.
BLOCKS = [
    ("add", {"dtype": np.int16}, {"vlen": 3, **STREAM}, [6, 6], [6]),
    ("bit_rates", {"num_bits": 9, "num_items": 40}, STREAM, [2], [36]),
    ("bitwise_xor", {"itemsize": 3}, STREAM, [3, 3], [3]),
    ("circuit_sampler", {"circuit": circuit}, {"num_shots": 1, "seed": 1, "measurements": True},
     [], [4]),
    ("copy", {"itemsize": 3}, STREAM, [3], [3]),
    ("decoder", {"model": memory, "name": "relay_bp"},
     {"outputs": ["weight", "iterations", "observables"], "gamma0": 0.2, **STREAM}, [4], [8, 4, 1]),
    ("decoder_handler", {"model": memory, "name": "pymatching"},
     {"decoder_id": 1, "dispatch": "host", "scheduler": False, "device": "host",
      "detector_matrix": None, "takes_detectors": True, "fail_on_give_up": True,
      "check_counter": True, "windows": {"step": 3, "buffer": 3}, "threads": 1}, [], []),
    ("deinterleave", {"itemsize": 3, "num_streams": 2}, {"blocksize": 4, **STREAM}, [3], [3, 3]),
    ("delay", {"itemsize": 3, "num_items": 5}, STREAM, [3], [3]),
    ("detection_events", {"circuit": circuit}, STREAM, [4], [4, 1]),
    ("detection_events", {"matrix": [[0, 8]], "num_measurements": 9}, STREAM, [2], [1]),
    ("detection_events", {"matrix": np.ones((9, 17), np.uint8)}, STREAM, [3], [2]),
    ("device_dispatcher", {}, {"device": "host"}, [], []),
    ("echo_handler", {"function": "f"}, {"key": 1, "mode": "graph", "num_workers": 2}, [], []),
    ("error_counter", {"num_observables": 9},
     {"with_truth": True, "with_status": True, "report": True}, [2, 2, 1], [1]),
    ("head", {"itemsize": 3, "num_items": 5}, STREAM, [3], [3]),
    ("host_dispatcher", {}, {"device": "host", "core": None}, [], []),
    ("interleave", {"itemsize": 3, "num_streams": 2}, {"blocksize": 4, **STREAM}, [3, 3], [3]),
    ("model_sampler", {"model": memory}, {"num_shots": 1, "seed": 1, **STREAM}, [], [4, 1]),
    ("multiply_const", {"dtype": np.complex64, "constant": 1j}, {"vlen": 2, **STREAM}, [16], [16]),
    ("null_sink", {"itemsize": 3}, STREAM, [3], []),
    ("null_source", {"itemsize": 3}, STREAM, [], [3]),
    ("pack_bits", {"num_bits": 9}, STREAM, [9], [2]),
    ("rate_probe", {"itemsize": 3}, {"period": 0.1, **STREAM}, [3], []),
    ("readout_discriminator", {"weights": [[1, 1j]], "thresholds": [0.0]},
     {"qubits": [0, 0, 0], **STREAM}, [48], [1]),
    ("readout_simulator", {"ground": [[1, 1j]], "excited": [[0, 0]], "noise": 0.1},
     {"qubits": [0, 0, 0], "seed": 1, **STREAM}, [1], [48]),
    ("remote_decoder", {"num_bits": 17, "num_observables": 9},
     {"decoder_id": 1, "round_bits": [8, 9], "round_rate": 1e3, "lockstep": True, "endpoint": "",
      "timeout": 1.0}, [3], [2, 4, 8]),
    ("ring_client", {"function": "f", "itemsize": 3, "result_bytes": 5},
     {"key": 1, "endpoint": "", "timeout": 1.0}, [3], [5, 4]),
    ("ring_handler", {"function": "f", "handle": lambda: bytes}, {"key": 1}, [], []),
    ("ring_tap", {"function": "f"}, {"arg_bytes": 3, "result_bytes": 5}, [], [24, 3, 5]),
    ("ring_transport", {"provider": "local"},
     {"arguments": ["--num-slots=4"], "core": None, "outlives_faults": True}, [], []),
    ("round_sampler", {"model": memory}, {**ROUNDS, "num_shots": 1, "seed": 1, **STREAM},
     [], [3, 3]),
    ("select_bits", {"num_bits": 9, "indices": [8]}, STREAM, [2], [1]),
    ("shot_file_sink", {"path": "out.dets", "num_bits": 9}, {"format": "dets", "kind": "detectors"},
     [2], []),
    ("shot_file_source", {"path": "surface.01", "num_bits": 23},
     {"format": "01", "kind": "detectors", "appended_observables": 1, "num_shots": 5,
      "repeat": True}, [], [3, 1]),
    ("stream_to_vector", {"itemsize": 3, "vlen": 2}, STREAM, [3], [6]),
    ("throttle", {"itemsize": 3, "items_per_second": 1e6}, STREAM, [3], [3]),
    ("unpack_bits", {"num_bits": 9}, STREAM, [2], [9]),
    ("vector_to_stream", {"itemsize": 3, "vlen": 2}, STREAM, [6], [3]),
    ("window_decoder", {"model": memory, "name": "pymatching"},
     {**ROUNDS, "step": 3, "buffer": 3, "max_backlog": 100, "threads": 1, **STREAM}, [3], [3, 3]),
]  # fmt: skip


@pytest.mark.parametrize("row", BLOCKS, ids=lambda row: row[0])
def test_a_block_takes_its_arguments_by_position_and_by_name(row):
    name, arguments, keywords, inputs, outputs = row
    given = {
        key: value() if callable(value) and not isinstance(value, type) else value
        for key, value in arguments.items()
    }
    make = getattr(qec, name)
    for block in (make(*given.values(), **keywords), make(**given, **keywords)):
        assert isinstance(block, make)
        ports = (block.input_signature(), inputs), (block.output_signature(), outputs)
        for signature, sizes in ports:
            assert [signature.sizeof_stream_item(port) for port in range(len(sizes))] == sizes
        if "ring_bytes" in keywords:
            assert block.device() == "host"


def floats(*values):
    return np.array(values, np.float32).tobytes()


# Each row has a block, its arguments, and its inputs and outputs with all keywords left out.
STREAMS = [
    ("add", [np.int8], [[1, 2, 255], [3, 4, 2]], [[4, 6, 1]]),
    ("bit_rates", [2, 4], [[1, 1, 3, 0]], [floats(0.75, 0.25)]),
    ("bitwise_xor", [1], [[1, 2], [3, 2]], [[2, 0]]),
    ("copy", [1], [[1, 2]], [[1, 2]]),
    ("deinterleave", [1, 2], [[1, 2, 3, 4]], [[1, 3], [2, 4]]),
    ("delay", [1, 2], [[1, 2]], [[0, 0, 1, 2]]),
    ("detection_events", [[[0, 1], [1, 2]], 3], [[1, 2, 4]], [[1, 3, 2]]),
    ("detection_events", [scipy.sparse.csr_matrix(LINE_CHECKS)], [[1, 2, 4]], [[1, 3, 2]]),
    ("head", [1, 2], [[1, 2, 3]], [[1, 2]]),
    ("interleave", [1, 2], [[1, 3], [2, 4]], [[1, 2, 3, 4]]),
    ("multiply_const", [np.float32, 1.5], [floats(1, 2)], [floats(1.5, 3)]),
    ("pack_bits", [3], [[1, 0, 7, 0, 1, 0]], [[5, 2]]),
    ("readout_discriminator", [[[1], [1j]], [0.5, 0.5]], [floats(1, 0, 1, 0)], [[1]]),
    ("readout_simulator", [[[1], [2]], [[3j], [4j]], 0.0], [[2]], [floats(1, 0, 0, 4)]),
    ("select_bits", [3, [2, 0]], [[1, 4]], [[2, 1]]),
    ("stream_to_vector", [1, 2], [[1, 2, 3]], [[1, 2]]),
    ("throttle", [1, 1e6], [[1, 2]], [[1, 2]]),
    ("unpack_bits", [3], [[5]], [[1, 0, 1]]),
    ("vector_to_stream", [1, 2], [[1, 2]], [[1, 2]]),
]


@pytest.mark.parametrize("row", STREAMS, ids=lambda row: row[0])
def test_a_stream_block_computes_the_same_with_its_defaults(outputs_of, row):
    name, arguments, inputs, outputs = row
    found = outputs_of(getattr(qec, name)(*arguments), *inputs, count=len(outputs))
    assert found == [bytes(each) for each in outputs]


@pytest.mark.parametrize(
    "dtype", ["complex64", "float32", "int32", "uint32", "int16", "uint16", "int8", "uint8"]
)
def test_arithmetic_takes_each_type(outputs_of, dtype):
    block = qec.multiply_const(dtype, 2)
    block.set_constant(constant=3)
    assert outputs_of(block, np.array([1, 5], dtype)) == [np.array([3, 15], dtype).tobytes()]


def test_head_throttle_and_probe_keep_their_methods():
    first, paced, probe = qec.head(1, 1000), qec.throttle(1, 0.001), qec.rate_probe(1)
    paced.set_rate(items_per_second=1e6)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_b()
    flowgraph.connect(qec.null_source(1), paced, first, probe)
    flowgraph.connect(first, qec.null_sink(1))
    flowgraph.connect(first, sink)
    flowgraph.msg_connect(probe, "rate", blocks.message_debug(), "store")
    qec.run(flowgraph=flowgraph)
    assert probe.num_items() == 1000
    assert probe.average_rate() > 0
    assert probe.rate() >= 0
    first.reset()
    flowgraph.start()
    qec.wait(flowgraph=flowgraph)
    assert sink.data() == [0] * 2000


def test_circuits():
    text = Path("repetition.stim").read_text()
    for made in (
        qec.circuit.from_file(path=Path("repetition.stim")),
        qec.circuit.from_text(text=text),
        qec.circuit.builtin(code="repetition", distance=3, rounds=12, p=0.01, basis="Z"),
    ):
        counts = made.num_measurements, made.num_sweep_bits, made.num_detectors
        assert (*counts, made.num_observables) == (27, 0, 26, 1)
        assert made.round_sizes() == [2] * 12 + [3]
        assert stim.Circuit(made.text()) == stim.Circuit(text)
    spelled_out = qec.circuit.builtin("surface", distance=5, rounds=5, p=0.001, basis="Z")
    assert qec.circuit.builtin("surface").text() == spelled_out.text()


def test_models():
    text = Path("line.dem").read_text()
    rows = {"checks": [[0, 1], [1, 2]], "observables": [[0]], "probabilities": [0.1, 0.12, 0.15]}
    for made in (
        qec.model.from_dem_file(path=Path("line.dem")),
        qec.model.from_dem_text(text=text),
        qec.model.from_matrices(**rows),
        qec.model.from_matrices(*rows.values()),
    ):
        assert (made.num_detectors, made.num_observables, made.num_errors) == (2, 1, 3)
        assert (made.detector_bytes, made.observable_bytes, made.circuit) == (1, 1, None)
        errors = [each for each in stim.DetectorErrorModel(made.text()) if each.type == "error"]
        assert [each.args_copy()[0] for each in errors] == pytest.approx(rows["probabilities"])
    for source in (qec.circuit.from_file("surface.stim"), stim.Circuit.from_file("surface.stim")):
        made = qec.model.from_circuit(circuit=source)
        assert (made.round_sizes(), made.circuit.num_measurements) == ([4, 8, 8, 4], 33)
        assert made.one_basis(basis="Z").num_detectors == 16


def test_bad_input_is_a_value_error():
    with pytest.raises(ValueError):
        qec.model.from_dem_text("not a model")
    with pytest.raises(ValueError):
        qec.Decoder(line(), "relay_bp", no_such_parameter=1)
    flowgraph = gr.top_block()
    with pytest.raises(ValueError):
        flowgraph.connect(qec.shot_file_source("line.dem", 2, format="01"), qec.null_sink(1))
        qec.run(flowgraph)


@pytest.mark.parametrize("form", ["01", "b8", "r8", "ptb64", "hits", "dets"])
def test_shot_files(outputs_of, form):
    shots = Path("surface.b8").read_bytes()
    source = qec.shot_file_source(f"surface.{form}", 24, format=form)
    assert (outputs_of(source), source.count_shots()) == ([shots], 128)
    outputs_of(qec.shot_file_sink("out", 24, format=form, kind="detectors"), shots, count=0)
    assert Path("out").read_bytes() == Path(f"surface.{form}").read_bytes()


def test_the_shot_files_defaults(outputs_of):
    assert outputs_of(qec.shot_file_source("surface.b8", 24)) == [Path("surface.b8").read_bytes()]
    for options, text in [
        ({}, "01000000\n"),
        ({"format": "dets"}, "shot L1\n"),
        ({"format": "digits"}, "2\n"),
    ]:
        outputs_of(qec.shot_file_sink("out", 8, **options), [2], count=0)
        assert Path("out").read_text() == text


def test_samplers_have_fresh_seeds_and_no_end_by_default():
    for make in (
        lambda: qec.circuit_sampler(qec.circuit.from_file("independent.stim")),
        lambda: qec.model_sampler(line()),
        lambda: qec.round_sampler(memory()),
    ):
        assert make().seed() != make().seed()
        flowgraph, sink = gr.top_block(), blocks.vector_sink_b()
        flowgraph.connect(make(), qec.head(1, 200_000), sink)
        qec.run(flowgraph)
        assert len(sink.data()) == 200_000
    assert qec.readout_simulator([[0]], [[1]], 0.1, seed=5).seed() == 5


def test_detection_events_of_a_circuit(outputs_of):
    found = outputs_of(qec.detection_events(circuit()), packed(FLIPPED), count=2)
    assert found == [(1 << 11).to_bytes(4, "little"), b"\1"]


def test_the_decoder_block(outputs_of):
    block = qec.decoder(line())
    assert outputs_of(block, LINE_SHOTS) == [bytes([0, 1, 0, 0])]
    assert block.decoder_name() in ("matching", "pymatching")
    assert isinstance(block.method(), str)
    assert block.shots_sent_to_cpu() == 0

    outputs = ["weight", "status", "observables"]
    block = qec.decoder(line(), "pymatching", outputs=outputs, device="host,host")
    weight, status, observables = outputs_of(block, LINE_SHOTS, count=3)
    assert np.frombuffer(weight, np.float64) == pytest.approx(LINE_WEIGHTS, rel=1e-5)
    assert (status, observables) == (bytes(4), bytes([0, 1, 0, 0]))
    assert (len(block.shots_by_member()), sum(block.shots_by_member())) == (2, 4)


def test_the_window_decoder(outputs_of):
    block = qec.window_decoder(memory())
    corrections, status = outputs_of(block, [0] * 5 + [2] + [0] * 20, count=2)
    assert (corrections[0], corrections[12], corrections[25], status) == (0, 1, 0, bytes(26))
    assert block.decoder_name() in ("matching", "pymatching")
    assert isinstance(block.method(), str)
    assert block.shot_rounds() == 13
    assert 0 <= block.backlog() <= block.most_backlog() <= 26
    for make in (qec.round_sampler, qec.window_decoder):
        assert make(memory(), repeats=20).shot_rounds() == 22
        assert make(memory(), endless=True).shot_rounds() == 0


def test_the_error_counter(outputs_of):
    counter = qec.error_counter(1)
    failed = outputs_of(counter, [0, 1, 0, 0, 0, 1], [0, 0, 0, 0, 0, 1], [0, 0, 1, 2, 2, 0])
    assert failed == [bytes([0, 1, 1, 1, 1, 0])]
    counts = counter.counts()
    assert isinstance(counts, qec.error_counts)
    assert (counts.shots, counts.mistakes, counts.gave_up, counts.unexplained) == (6, 1, 1, 2)
    assert (counts.failures, counts.failure_rate) == (4, pytest.approx(4 / 6))
    assert counts.interval() == pytest.approx((0.222778, 0.956728), abs=1e-5)
    assert counts.interval(confidence=0.9) == pytest.approx((0.271338, 0.937150), abs=1e-5)


def test_the_array_decoder_takes_each_kind_of_model():
    for given in (
        "surface.stim",
        Path("surface.dem"),
        stim.Circuit.from_file("surface.stim"),
        stim.DetectorErrorModel.from_file("surface.dem"),
        qec.circuit.from_file("surface.stim"),
        qec.model.from_dem_file("surface.dem"),
    ):
        decoder = qec.Decoder(given)
        assert (decoder.num_detectors, decoder.num_observables) == (24, 1)
        assert decoder.name in ("matching", "pymatching")


@pytest.mark.parametrize("matrix", [np.array, scipy.sparse.csc_matrix])
def test_the_array_decoder(matrix):
    priors, flips = [0.1, 0.12, 0.15], [[1, 0, 0]]
    decoder = qec.Decoder(
        model=matrix(LINE_CHECKS),
        name="relay_bp",
        device="host",
        priors=priors,
        observables=matrix(flips),
        precision="single",
    )
    assert (decoder.name, decoder.device, type(decoder.method)) == ("relay_bp", "host", str)
    assert decoder.check_matrix.toarray().tolist() == LINE_CHECKS
    assert decoder.observable_matrix.toarray().tolist() == flips
    assert decoder.priors.tolist() == priors
    assert decoder.decode(shot=[1, 0]).tolist() == [1]
    assert decoder.decode_batch(shots=np.eye(2, dtype=bool)).tolist() == [[1], [0]]
    assert pickle.loads(pickle.dumps(decoder)).decode([1, 0]).tolist() == [1]

    flags = {"bit_packed_shots": True, "bit_packed_predictions": True, "return_status": True}
    flags |= {"return_weight": True, "return_errors": True, "return_iterations": True}
    shot = np.array([0b10], np.uint8)
    batch = decoder.decode_batch(shot[None], **flags)
    assert [each.dtype for each in batch] == ["u1", "u1", "f8", "u1", "u4"]
    for results in (decoder.decode(shot, **flags), [each[0] for each in batch]):
        predictions, status, weight, errors, iterations = results
        assert (predictions.tolist(), status, errors.tolist()) == ([0], 0, [0b100])
        assert weight == pytest.approx(LINE_WEIGHTS[3])
        assert iterations > 0


def test_sinter():
    entries = qec.sinter_decoders()
    names = ["auto", *json.loads(Path("decoders.json").read_text())]
    assert {f"gr-qec-{name}{end}" for name in names for end in ("", "-sampler")} <= set(entries)

    dem = stim.DetectorErrorModel.from_file("line.dem")
    shots = np.array(LINE_SHOTS, np.uint8)[:, None]
    for entry in (entries["gr-qec-pymatching"], qec.sinter_decoder(), qec.sinter_decoder("bp_osd")):
        compiled = pickle.loads(pickle.dumps(entry)).compile_decoder_for_dem(dem=dem)
        predictions = compiled.decode_shots_bit_packed(bit_packed_detection_event_data=shots)
        assert predictions.tolist() == [[0], [1], [0], [0]]

    source = stim.Circuit.from_file("independent.stim")
    task = sinter.Task(circuit=source, detector_error_model=source.detector_error_model())
    entry = qec.sinter_decoder(name="relay_bp", samples=True, device="host", num_sets=2)
    stats = entry.compiled_sampler_for_task(task).sample(100)
    assert (stats.shots, stats.errors) == (100, 0)


def test_a_mesh():
    mesh = qec.mesh(members=["host", "host"], num_queues=3)
    assert (mesh, mesh.members, mesh.num_queues) == ("host,host", ("host", "host"), 3)
    assert (qec.mesh("host").num_queues, qec.mesh("host", 1).num_queues) == (2, 1)
    assert qec.Decoder(line(), device=mesh).decode([1, 0]).tolist() == [1]
    assert (qec.queue_id(index=1).index, mesh.allocate(2).dtype) == (1, np.uint8)

    def add_member(member, shard):
        shard += 10 * member

    first, second = mesh.queue(qec.queue_id(0)), mesh.queue(name=qec.queue_id(1))
    buffer = mesh.allocate(shard_shape=2, dtype=np.int32)
    assert (buffer.shard_shape, buffer.dtype) == ((2,), np.int32)
    first.write(buffer, np.arange(4, dtype=np.int32))
    first.run(add_member, buffer, members=range(2))
    second.wait(event=first.record(), members=None)
    assert second.read(buffer).get().tolist() == [0, 1, 12, 13]
    second.write(to=buffer, data=np.array([7, 8], np.int32), replicated=True, members=range(2))
    event = second.record(host=True, members=1)
    assert event.synchronize(timeout=60)
    assert event.query()
    assert second.read(source=buffer, members=1).get().tolist() == [7, 8]
    second.finish()


def test_python_blocks():
    ports = {"in_sig": [np.uint8], "out_sig": [np.uint8], **STREAM}

    class Repeat(qec.gpu_interp_block):
        def work(self, input_items, output_items):
            output_items[0][:] = self.xp.repeat(input_items[0][: len(output_items[0]) // 4], 4)
            return len(output_items[0])

    class AddPairs(qec.gpu_decim_block):
        def work(self, input_items, output_items):
            output_items[0][:] = input_items[0][: 2 * len(output_items[0])].reshape(-1, 2).sum(1)
            return len(output_items[0])

    class Tag(qec.gpu_sync_block):
        def work(self, input_items, output_items):
            if self.nitems_written(0) == 0:
                self.add_item_tag(0, 0, pmt.intern("first"), pmt.PMT_T, srcid=pmt.PMT_F)
            output_items[0][:] = input_items[0] + 1
            return len(output_items[0])

    class Copy(qec.gpu_block):
        def forecast(self, noutput_items, ninputs):
            return [1] * ninputs

        def general_work(self, input_items, output_items):
            if self.nitems_read(0) == 0:
                self.tags = self.get_tags_in_range(port=0, start=0, end=1, key=None)
                self.tags += self.get_tags_in_window(port=0, start=0, end=1, key=None)
            output_items[0][0] = input_items[0][0]
            self.consume(0, 1)
            self.consume_each(0)
            self.produce(0, 1)
            return gr.WORK_CALLED_PRODUCE

    for ends in (
        [Repeat(name="a", interp=4, **ports), AddPairs(name="b", decim=2, **ports)],
        [
            Repeat("a", [np.uint8], [np.uint8], 4, device="host"),
            AddPairs("b", [np.uint8], [np.uint8], 2, device="host"),
        ],
    ):
        last, sink, flowgraph = Copy(name="d", **ports), blocks.vector_sink_b(), gr.top_block()
        stages = [*ends, Tag(name="c", **ports), last]
        flowgraph.connect(blocks.vector_source_b([1, 2]), *stages, sink)
        qec.run(flowgraph)
        assert sink.data() == [3, 3, 5, 5]
        assert [pmt.symbol_to_string(tag.key) for tag in last.tags] == ["first"] * 2
    assert (last.xp, last.stream, last.device()) == (np, None, "host")
    members = ["logger", "in_sig", "out_sig", "set_msg_handler", "wait_for_work", "mark_work_done"]
    assert [name for name in members if not hasattr(last, name)] == []


@pytest.mark.parametrize("kind", ["host_dispatcher", "device_dispatcher"])
def test_a_ring_and_its_counters(outputs_of, kind):
    client, ring, loop = qec.ring_client("echo", 2, 2), qec.ring_transport(), getattr(qec, kind)()
    messages = [(client, "ring", ring), (ring, "ring", loop), (loop, "calls", qec.echo_handler())]
    assert outputs_of(client, b"abcd", count=2, messages=messages) == [b"abcd", bytes(8)]
    assert "transport=local" in ring.endpoint()
    zeros = ["failed_calls", "skipped", "short_frames", "oversize_frames", "truncated_frames"]
    zeros += ["bad_magic_frames", "unknown_frames", "overruns", "unsent_replies", "fires"]
    zeros += ["relaunches", "launch_status"]
    for counters in (ring.counters(), loop.counters()):
        assert isinstance(counters, qec.ring_counters)
        assert counters.calls == 2
        assert {name: getattr(counters, name) for name in zeros} == dict.fromkeys(zeros, 0)
        assert counters.latency(percent=50) >= 0


def test_a_python_handler_and_a_tap():
    client, ring, loop = qec.ring_client("sum", 2, 1), qec.ring_transport(), qec.host_dispatcher()
    handler = qec.ring_handler("sum", lambda args: bytes([sum(args)]) if args[0] else 7)
    tap, flowgraph = qec.ring_tap(), gr.top_block()
    sums, status = blocks.vector_sink_b(), blocks.vector_sink_i()
    calls = blocks.vector_sink_b(qec.ring_tap.dtype.itemsize)
    flowgraph.connect(blocks.vector_source_b([1, 2, 0, 4], False, 2), client, sums)
    flowgraph.connect((client, 1), status)
    flowgraph.connect(tap, calls)
    flowgraph.msg_connect(client, "ring", ring, "ring")
    flowgraph.msg_connect(ring, "ring", loop, "ring")
    flowgraph.msg_connect(ring, "ring", tap, "ring")
    flowgraph.msg_connect(loop, "calls", handler, "calls")
    qec.run(flowgraph)
    assert (sums.data(), status.data(), tap.num_dropped()) == ([3, 0], [0, 7], 0)
    fields = "function_id", "request_id", "status", "num_arg_bytes", "num_result_bytes"
    assert qec.ring_tap.dtype.names == (*fields, "nanoseconds")
    records = np.frombuffer(bytes(calls.data()), qec.ring_tap.dtype)
    assert records["status"].tolist() == [0, 7]
    assert records["function_id"].tolist() == [qec.function_id(name="sum")] * 2
    assert qec.function_id("a") == 0xE40C292C


def test_a_remote_decoder_sends_a_circuits_measurements(outputs_of):
    remote, handler = qec.remote_decoder(27, 1), qec.decoder_handler(memory())
    ring, loop = qec.ring_transport(), qec.host_dispatcher()
    messages = [(remote, "ring", ring), (ring, "ring", loop), (loop, "calls", handler)]
    shots = packed(FLIPPED) + bytes(4)
    corrections, status, seconds = outputs_of(remote, shots, count=3, messages=messages)
    assert (corrections, status) == (b"\1\0", bytes(8))
    assert min(struct.unpack("2d", seconds)) > 0
    counts = handler.counts()
    assert isinstance(counts, qec.decoder_counts)
    assert (counts.decodes, counts.enqueues, counts.gets, counts.resets) == (2, 2, 2, 2)
    assert (counts.errors, counts.most_backlog, counts.overruns) == (0, 0, 0)


@pytest.mark.parametrize("provider", ["udp", "shm"])
def test_the_decoder_client(provider):
    ring, loop, flowgraph = qec.ring_transport(provider), qec.host_dispatcher(), gr.top_block()
    handler = qec.decoder_handler(line(), decoder_id=4, detector_matrix=[[0, 1], [1, 2]])
    flowgraph.msg_connect(ring, "ring", loop, "ring")
    flowgraph.msg_connect(loop, "calls", handler, "calls")
    flowgraph.start()
    try:
        endpoint = ring.endpoint()
        client = qec.decoder_client(endpoint=endpoint, endpoints={4: endpoint}, timeout=60)
        client.reset(decoder=4)
        client.enqueue(decoder=4, bits=[1])
        client.enqueue(4, [0, 0])
        assert client.get_corrections(decoder=4, num_observables=1, reset=False).tolist() == [1]
        assert client.get_corrections(4, 1).tolist() == [1]
        with pytest.raises(qec.call_error) as raised:
            client.get_corrections(4, 1)
        assert isinstance(raised.value, RuntimeError)
        assert raised.value.status == 4
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)
