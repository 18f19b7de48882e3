"""Tests meshes: their queues, events and buffers, and decoding on several members."""

import json
import pickle
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from gnuradio import gr, qec
from gnuradio.qec.cli.bench.meshes import quartered
from gnuradio.qec.qec_python import device_name
from interruption_support import AlarmError, alarm_after
from server_support import identity, run_server, server, write_config

from ring_support import PATIENCE
from support import decode, decode_summary, gr_qec, pack, run_block, sample, unpack

FIRST, SECOND = qec.queue_id(0), qec.queue_id(1)


@pytest.fixture
def mesh(device):
    """A mesh of about four partitions of a GPU, or of four host workers."""
    return qec.mesh(quartered(device_name(device)))


@pytest.fixture(scope="module")
def problem():
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.004))
    return model, sample(model, 60_000, device="host")[0]


def test_work_on_one_queue_sees_what_another_wrote(mesh):
    if "cuda" in mesh:
        pytest.importorskip("cupy")
    copies, work = mesh.queue(FIRST), mesh.queue(SECOND)
    values, scale = mesh.allocate((2, 3), np.int32), mesh.allocate(1, np.int32)
    data = np.arange(21, dtype=np.int32).reshape(7, 3)
    copies.write(values, data)
    copies.write(scale, np.int32([10]), replicated=True, members=range(1, 4))
    work.wait(copies.record())

    def step(member, shard, factor):
        shard *= factor
        shard += member

    work.run(step, values, scale, members=range(3))
    expected = np.vstack([0 * data[:2], 10 * data[2:4] + 1, 10 * data[4:6] + 2, data[6], [0] * 3])
    assert (work.read(values).get() == expected).all()
    assert (work.read(values, members=2).get() == expected[4:6]).all()


def test_the_host_can_ask_and_wait_with_a_limit():
    queue, gate = qec.mesh("host,host").queue(FIRST), threading.Event()
    queue.run(lambda _: gate.wait(60), members=1)
    event = queue.record(host=True)
    assert queue.record(host=True, members=0).synchronize()
    assert not event.query()
    assert not event.synchronize(0.01)
    gate.set()
    queue.finish()
    assert event.query()


@pytest.mark.parametrize(
    ("step", "error", "cause"),
    [
        (lambda m, q, b: m.queue(qec.queue_id(2)), ValueError, "no queue 2"),
        (lambda m, q, b: m.queue(0), TypeError, "queue_id"),
        (lambda m, q, b: q.record(members=range(1, 3)), ValueError, r"0 to 1 .* range\(1, 3\)"),
        (lambda m, q, b: q.read(b, members=-1), ValueError, "not -1"),
        (lambda m, q, b: q.record().synchronize(), ValueError, "for queues only"),
        (lambda m, q, b: q.write(b, np.zeros(4)), ValueError, "float64"),
        (lambda m, q, b: q.write(b, np.zeros(5, np.uint8)), ValueError, "3 to 4 bytes, not 5"),
        (lambda m, q, b: q.run(print, qec.mesh(m).allocate(1)), ValueError, "another mesh"),
        (lambda m, q, b: m.allocate((2, 0)), ValueError, "shape"),
        (lambda m, q, b: qec.mesh(["host", "cuda:0/5-3"]), ValueError, "cuda:0/5-3"),
        (lambda m, q, b: qec.copy(1, device="host,tpu"), ValueError, "unknown device 'tpu'"),
        (lambda m, q, b: (q.run(lambda _: 1 / 0), q.finish()), RuntimeError, "0 failed: ZeroDiv"),
        (lambda m, q, b: (q.run(lambda _: q.finish()), q.finish()), RuntimeError, "cannot wait"),
    ],
)
def test_a_mistake_names_its_cause(step, error, cause):
    mesh = qec.mesh("host,host")
    with pytest.raises(error, match=cause):
        step(mesh, mesh.queue(FIRST), mesh.allocate(2))


def test_a_mesh_can_be_dropped_by_its_own_work_or_left_busy_at_exit():
    script = """
import time
from gnuradio import qec
def start(seconds):
    mesh = qec.mesh("host,host")
    for _ in range(3):
        mesh.queue(qec.queue_id(0)).run(lambda *_: (time.sleep(seconds), mesh), mesh.allocate(1))
start(0.01)
time.sleep(0.3)
start(0.1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_mesh_is_its_own_placement():
    mesh = pickle.loads(pickle.dumps(qec.mesh(["host", " host"], num_queues=3)))
    assert (mesh, mesh.members, mesh.num_queues) == ("host,host", ("host", "host"), 3)
    assert qec.copy(1, device=mesh).device() == "host"


@pytest.mark.parametrize("name", ["relay_bp", "ensemble", "belief_matching", "pymatching"])
def test_a_decoder_over_a_mesh_gives_one_devices_answers_in_order(problem, mesh, device, name):
    model, shots = problem
    expected = decode(model, shots, name, device=device)
    outputs = ["observables", "weight"]
    block = qec.decoder(model, name, outputs=outputs, device=mesh, ring_bytes=4096)
    observables, weight = run_block(block, [pack(shots)], 2)
    assert (unpack(observables, 1) == expected.observables).all()
    assert (weight.view(np.float64)[:, 0] == expected.weight).all()
    assert sum(block.shots_by_member()) == len(shots)
    assert min(block.shots_by_member()) > 0
    assert block.device() == ("host,host,host,host" if name == "pymatching" else mesh)
    arrays = qec.Decoder(model, name, device=mesh)
    assert (arrays.decode_batch(shots) == expected.observables).all()


@pytest.mark.gpu
def test_a_gpu_beside_the_host_decodes_in_single_precision(problem):
    model, shots = problem
    mixed, alone = (decode(model, shots, "relay_bp", device=x) for x in ("cuda,host", "host"))
    assert (mixed.weight == alone.weight).all()
    assert (mixed.iterations == alone.iterations).all()


@pytest.mark.gpu
def test_blocks_that_share_multiprocessors_are_warned_of(capfd):
    first, second, *_ = quartered("cuda:0").split(",")
    for other, is_shared in [(second, False), ("cuda:0", True)]:
        flowgraph = gr.top_block()
        head = qec.head(1, 10, device=other)
        flowgraph.connect(qec.null_source(1, device=first), head, qec.null_sink(1, device=first))
        qec.run(flowgraph)
        assert ("share multiprocessors" in "".join(capfd.readouterr())) == is_shared


def test_the_commands_take_a_mesh(mesh, device):
    common = ["--circuit", "surface:distance=3,p=0.01", "--shots", 3000, "--seed", 1]
    common += ["--decoder", "relay_bp"]
    several, one = (decode_summary(*common, "--device", each) for each in (mesh, device))
    assert several["device"] == mesh
    assert several["mistakes"] == one["mistakes"] > 0
    soak = gr_qec("soak", "--seconds", 1, "--chain", 4, "--branches", 2, "--json", "--device", mesh)
    assert soak.returncode == 0, soak.stderr
    assert json.loads(soak.stdout)["device"] == mesh
    refused = gr_qec("bench", "device_loop", "--device", mesh)
    assert refused.returncode == 2
    assert "mesh" in refused.stderr


def test_the_bench_compares_a_mesh_with_one_device_and_a_busy_ring_with_an_idle_one(
    device, tmp_path
):
    dem = tmp_path / "surface.dem"
    dem.write_text(qec.model.from_circuit(qec.circuit.builtin("surface", distance=3)).text())
    flags = ["--dem", dem, "--seconds", 0.1, "--json", "--device", device]
    done = gr_qec("bench", "mesh", "isolation", *flags)
    assert done.returncode == 0, done.stderr
    sharded, isolation = (case["rows"] for case in json.loads(done.stdout)["cases"])
    assert [row["what"].count(",") for row in sharded] == [0, 3]
    assert sharded[0]["processors"] == sharded[1]["processors"]
    assert sharded[1]["differing_shots"] == 0 < sharded[1]["distinct_shots"]
    assert len(isolation) == (2 if device == "host" else 4)
    assert all(row["calls"] > 0 for row in isolation)


def test_a_servers_decoders_take_a_meshs_members_in_turn(mesh, tmp_path):
    on_device = [identity(number, dispatch="device_graph") for number in range(3)]
    config = write_config(tmp_path, [*on_device, identity(3, device=["host", "host"])], "shm")
    config.write_text(config.read_text() + f"device: [{', '.join(mesh.members[:2])}]\n")
    with server(config, CUDAQ_LOG_LEVEL="info") as running:
        for number in range(4):
            calls = running.calls(number)
            assert (calls.enqueue([0, 0, 1]), calls.get()) == (0, [0, 0, 1])
        devices = re.findall(r"decoder \d is \w+ on (\S+)", running.stop().stderr)
    assert devices == [*mesh.members[:2], mesh.members[0], "host"]

    config.write_text(config.read_text().replace(f"[{mesh.members[0]},", "[cuda:0/9-8,"))
    refused = run_server(config)
    assert refused.returncode == 1
    assert re.search(rf"{len(config.read_text().splitlines())}.*device.*cuda:0/9-8", refused.stderr)


def test_a_signal_ends_each_wait_for_a_queue_that_is_behind(device):
    mesh, is_released = qec.mesh(f"host,{device}"), threading.Event()
    queue, values = mesh.queue(FIRST), mesh.allocate(1)
    queue.run(lambda _: is_released.wait(PATIENCE) or pytest.fail("still held"), members=0)
    transfers = [lambda: queue.write(values, np.uint8([7, 8])), lambda: queue.read(values)]
    waits = [queue.finish, lambda: [queue.wait(queue.record()), queue.finish()]]
    # However slow the machine, the queue is full once it has taken no write in a whole second.
    written = [None]
    while written:
        written.clear()
        with pytest.raises(AlarmError), alarm_after(1):
            written.extend(transfers[0]() for _ in range(2000))
    for call in [*transfers, *waits]:
        with pytest.raises(AlarmError), alarm_after(0.1):
            call()
    is_released.set()
    assert queue.read(values).get().tolist() == [7, 8]


@pytest.mark.parametrize("ending", ["queue.finish()", "del mesh, queue"])
def test_ctrl_c_ends_a_program_whose_mesh_has_endless_work(ending):
    script = f"""
import signal, threading
from gnuradio import qec
mesh = qec.mesh("host")
queue = mesh.queue(qec.queue_id(0))
queue.run(lambda member: threading.Event().wait())
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.1)
{ending}
threading.Event().wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert done.stderr.endswith(b"KeyboardInterrupt\n")
