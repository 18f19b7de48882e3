"""Tests the decoding server as a process: its flags, output lines, signals and rings."""

import os
import re
import signal
import socket
import time

import pytest
import yaml
from gnuradio import gr, qec
from interruption_support import star
from server_support import (
    DISPATCHES,
    PREFIX,
    enqueue_frame,
    identity,
    run_server,
    server,
    write_config,
)

from ring_support import eventually, frame
from support import ROOT, gr_qec, pack, sample

PROVIDERS = ROOT / "build/tests/providers"
OUR_UDP = ROOT / "build/lib/gnuradio-qec/libcudaq-realtime-bridge-udp.so"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_the_lines_from_start_to_stop(tmp_path, how):
    config = write_config(tmp_path, [identity(4, "pymatching"), identity(2)])
    with server(config, "--num-slots=8", "--unknown", QEC_DECODING_SERVER_STATS="1") as started:
        own, via_other_ring = started.calls(4), started.calls(4, 2)
        assert [own.reset(), own.enqueue([1]), own.enqueue([0, 0]), own.get(2)] == [0, 0, 0, 2]
        assert [via_other_ring.enqueue([0, 0, 1]), started.calls(2).get()] == [0, [0, 0, 1]]
        started.process.send_signal(signal.SIGUSR1)
        assert re.search(
            r"calls=5 p50_us=\S+ p99_us=\S+ p999_us=\S+ max_us=", started.read_until(PREFIX)
        )
        started.read_until(PREFIX + "LATENCY decoder=2")
        ended = started.stop(how)
    assert ended.status == 0
    assert "ignores the argument --unknown" in ended.stderr
    first, second = started.words["ring4"], started.words["ring2"]
    assert [line.removeprefix(PREFIX) for line in started.lines if "LATENCY" not in line] == [
        "Configured 2 decoder(s); decoder 0 type: pymatching; transport: udp",
        f"READY port={first} transport=udp ring4={first} ring2={second}",
        "DECODER_STATS id=4 decodes=1 enqueues=2 corrections=1 resets=1 errors=1",
        "DECODER_STATS id=2 decodes=1 enqueues=1 corrections=1 resets=0 errors=0",
        "RING decoder=4 dispatched=5",
        "RING decoder=2 dispatched=1",
        "DISPATCHED count=6",
        "MAX_CONCURRENT_DECODERS count=1",
    ]
    assert [each["decoder"] for each in started.counted("LATENCY")] == [4, 2, 4, 2]


def test_a_sole_device_ring_has_lines_of_its_own(tmp_path, device):
    config = write_config(tmp_path, [identity(dispatch="device_graph", device=device)], "shm")
    with server(config) as started:
        assert [started.calls().enqueue([1, 0, 0]), started.calls().get()] == [0, [1, 0, 0]]
        assert started.stop().status == 0
    name = started.words["name"]
    assert [line.removeprefix(PREFIX) for line in started.lines[:-1]] == [
        "Configured 1 decoder(s); decoder 0 type: single_error_lut; transport: udp",
        f"ENDPOINT transport=shm name={name}",
        "READY device_graph",
    ]
    assert not os.path.exists(f"/dev/shm/gr-qec-{name}")


def test_the_timeout_the_check_and_wrong_flags(tmp_path):
    config = write_config(tmp_path, [identity()])
    done = run_server(config, "--timeout=1")
    assert (done.returncode, "DISPATCHED count=0" in done.stdout) == (0, True)
    done = run_server(config, "--check", "--transport=shm")
    assert (done.returncode, done.stdout.splitlines()[-1][-14:]) == (0, "transport: shm")
    assert "Usage: " in (done := run_server(config, "-h")).stdout
    assert done.returncode == 1
    for path, flags, cause in [
        (config, ["--timeout=soon"], "--timeout must be a number"),
        (config, ["--timeout", "5"], "--timeout needs a value"),
        (config, ["--slot-size=0"], "--slot-size must be"),
        (config, ["--check", "--transport=absent"], "cannot load the provider 'absent'"),
        (config, ["--check=true"], "--check takes no value"),
        (config, ["--check", "--num-slots=0"], "--num-slots must be"),
        (config, ["--check", "--bind=127.1"], "'127.1' is not an IPv4 address"),
        (config, ["--check", "--transport=shm", "--name=a/b"], "name is 1 to 200 letters"),
        (config, ["--check", "--slot-size=56"], "hold no enqueue.*at least 57"),
        (config, [f"--transport={OUR_UDP}", "--slot-size=56"], "hold no enqueue"),
        (config, ["--transport=local"], "no other process can reach"),
        (tmp_path / "absent.yaml", [], "absent.yaml.*No such file"),
        (tmp_path, [], "directory|folder"),
    ]:
        done = run_server(path, *flags)
        assert (done.returncode, "READY" in done.stdout) == (1, False)
        assert re.search(f"ERROR: .*(?:{cause})", done.stderr)


def test_the_environment(tmp_path):
    core = min(os.sched_getaffinity(0))
    environment = {
        "QEC_DECODING_SERVER_HOP_STATS": "total",
        "QEC_DECODING_SERVER_HOP_STATS_CSV": str(tmp_path / "hops.csv"),
        "QEC_DECODING_SERVER_CPU_DMA_LATENCY_US": "soon",
        "QEC_PIN_DISPATCHER": str(core),
        "CUDAQ_QEC_DEBUG_DECODER": "y",
        "CUDAQ_LOG_LEVEL": "warn",
    }
    config = write_config(tmp_path, [identity(0), identity(1)])
    with server(config, **environment) as started:
        calls = started.calls(1)
        assert [calls.enqueue([0, 1, 0], request_id=7), calls.get(2, request_id=8)] == [0, 2]
        assert started.calls(0).reset() == 0
        threads = map(int, os.listdir(f"/proc/{started.process.pid}/task"))
        assert [os.sched_getaffinity(each) for each in threads].count({core}) >= 2
        eventually(lambda: (tmp_path / "hops.csv").read_text().count("\n") == 4)
        ended = started.stop()
    assert ended.status == 0
    assert "WARNING: QEC_DECODING_SERVER_CPU_DMA_LATENCY_US is not held" in ended.stderr
    assert ended.stderr.count("\n") == 1
    assert "[DecoderStats] id=1 fired=1 status=0 flipped=1" in started.lines
    assert any(
        line.startswith("QEC_HOP_STATS decoder=1 stage=total calls=2 ") for line in started.lines
    )
    hops = (tmp_path / "hops.csv").read_text()
    assert re.search(r"1,enqueue_syndromes,7,0,\d+\n(.*\n)?1,get_corrections,8,2,\d+", hops)
    for wrong in ("x", f"{core} 3"):
        assert "QEC_PIN_DISPATCHER must be" in run_server(config, QEC_PIN_DISPATCHER=wrong).stderr
    assert "QEC_PIN_DISPATCHER: core 9999" in run_server(config, QEC_PIN_DISPATCHER="9999").stderr
    done = run_server(config, "--timeout=1", QEC_DECODING_SERVER_HOP_STATS_CSV=config)
    assert (done.returncode, "CSV would overwrite" in done.stderr) == (1, True)
    assert "H_sparse" in config.read_text()


def test_the_hop_log_never_overwrites_the_model_of_a_task_graph(tmp_path):
    model = tmp_path / "node.dem"
    model.write_text("error(0.1) D0 L0")
    node = {"id": "whole", "type": "single_window", "inner": {"type": "pymatching"}}
    node |= {"stim_dem_path": model.name, "D_sparse": [0, -1]}
    config = write_config(tmp_path, [{"id": 0, "task_graph": {"nodes": [node]}}])
    done = run_server(config, "--timeout=1", QEC_DECODING_SERVER_HOP_STATS_CSV=model)
    assert (done.returncode, "CSV would overwrite" in done.stderr) == (1, True)
    assert model.read_text() == "error(0.1) D0 L0"


def test_the_check_opens_no_ring(tmp_path):
    config = write_config(tmp_path, [identity()])
    with server(config) as started:
        done = run_server(config, "--check", f"--port={started.words['port']}", "--mtu=9")
    assert (done.returncode, "ignores the argument --mtu=9" in done.stderr) == (0, True)


def test_refused_frames_are_warned_of_at_the_stop(tmp_path):
    config, hops = write_config(tmp_path, [identity()]), tmp_path / "hops.csv"
    with server(config, "--slot-size=57", QEC_DECODING_SERVER_HOP_STATS_CSV=hops) as started:
        calls = started.calls()
        assert [calls.enqueue([0, 1, 0]), calls.status_of(frame("absent"))] == [0, 2]
        with pytest.raises(qec.call_error, match="--slot-size"):
            client = qec.decoder_client(f"localhost:{started.words['port']}")
            client.enqueue(0, [0] * 9)
            client.get_corrections(0, 3)
        warnings = started.stop().stderr
    assert "ring refused 1 frames that were longer than its slots" in warnings
    assert "hops.csv has no line for 1 frames" in warnings


def test_an_unread_output_holds_up_neither_a_ring_nor_the_stop(tmp_path):
    with server(write_config(tmp_path, [identity()]), CUDAQ_QEC_DEBUG_DECODER="1") as started:
        calls = started.calls()
        assert {calls.enqueue([0, 1, 0]) for _ in range(5000)} == {0}
        ended = started.stop()
    assert ended.status == 0
    num_lost = int(re.search(r"not read in time, so it lacks (\d+) lines", ended.stderr)[1])
    assert len(started.lines) + num_lost == 2 + 5000 + 4


ON_DEVICE = identity(1, dispatch="device_graph")


@pytest.mark.parametrize(
    ("decoder", "transport", "flags", "cause"),
    [
        (identity(), "{provider: udp}", ["--transport=udp"], "names the provider udp"),
        (identity(), "{device_graph: {provider: shm}}", ["--transport=udp"], "names the provider"),
        (ON_DEVICE, "{args: []}", [], "device_graph needs its provider in the YAML"),
        (identity(), "{args: []}", ["--transport=gpu_roce"], "gpu_roce needs its provider"),
        (ON_DEVICE, "{provider: udp}", ["--port=0"], "not on the command line: --port=0"),
        (ON_DEVICE, "{provider: udp, args: [--gpu=0]}", [], "args cannot have --gpu"),
        (identity(), "{provider: udp, port: 5}", [], "transport.port: is not a key"),
    ],
)
def test_a_conflict_over_the_transport_is_refused(tmp_path, decoder, transport, flags, cause):
    config = write_config(tmp_path, [decoder])
    config.write_text(config.read_text().split("transport:")[0] + f"transport: {transport}")
    done = run_server(config, *flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(rf"ERROR: {config}:\d+: .*{cause}", done.stderr)


def test_each_ring_gets_its_provider_and_its_arguments(tmp_path):
    special = {"provider": "shm", "args": [f"--name=server-{os.getpid()}"]}
    decoders = [identity(0), *(identity(n, dispatch="device_graph", device="host") for n in (1, 2))]
    config = write_config(tmp_path, decoders, args=["--slot-size=128"], device_graph=special)
    with server(config) as started:
        assert started.words["slot-size"] == "128"
        names = [started.words[f"name{number}"] for number in (1, 2)]
        assert names == [f"server-{os.getpid()}", f"server-{os.getpid()}-2"]
        endpoints = {n + 1: f"transport=shm name={name}" for n, name in enumerate(names)}
        client = qec.decoder_client(started.words["port"], endpoints=endpoints)
        for number in range(3):
            client.enqueue(number, [0, 1, 0])
            assert client.get_corrections(number, 3).tolist() == [0, 1, 0]
        assert started.stop().status == 0
    assert [each["dispatched"] for each in started.counted("RING")] == [2, 2, 2]
    assert started.counted("DISPATCHED") == [{"count": 2}]
    config = write_config(tmp_path, decoders[:1], args=["--slot-size=128"])
    with server(config, "--slot-size=512", "--num-slots=4") as started:
        assert (started.words["slot-size"], started.words["num-slots"]) == ("128", "4")


def test_a_fixed_port_counts_up_and_a_taken_one_is_refused(tmp_path):
    config = write_config(tmp_path, [identity(0), identity(9)])

    def free_pair():
        with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=one.type) as other:
            one.bind(("127.0.0.1", 0))
            try:
                other.bind(("127.0.0.1", one.getsockname()[1] + 1))
            except OSError:
                return None
            return one.getsockname()[1]

    port = eventually(free_pair)
    with server(config, f"--port={port}") as started:
        assert (started.words["ring0"], started.words["ring9"]) == (str(port), str(port + 1))
        done = run_server(config, f"--port={port}")
        assert (done.returncode, "in use" in done.stderr) == (1, True)


def test_a_provider_whose_connect_blocks_holds_up_neither_ready_nor_a_signal(tmp_path):
    config = write_config(tmp_path, [identity()])
    trace = f"--trace={tmp_path}/trace"
    with server(
        config, "--transport=blocking", trace, QEC_BRIDGE_PROVIDER_DIR=PROVIDERS
    ) as started:
        assert started.stop().status == 0


def test_32_device_rings_serve_beside_host_rings(tmp_path, device):
    kinds = ["single_error_lut", "nv-qldpc-decoder", "relay_bp"]
    decoders = [
        identity(n, kinds[n % 3], dispatch="device_graph", device=device) for n in range(32)
    ]
    decoders += [identity(number, "pymatching") for number in range(32, 40)]
    with server(write_config(tmp_path, decoders)) as started:
        clients = [started.calls(number) for number in range(40)]
        for lap in range(3):
            flips = [[int((n + lap) % 3 == bit) for bit in range(3)] for n in range(40)]
            assert [each.enqueue(flips[each.decoder]) for each in clients] == [0] * 40
            assert [each.get() for each in clients] == flips
            time.sleep(0.1)
        assert started.stop().status == 0
    assert [each["dispatched"] for each in started.counted("RING")] == [6] * 40


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_an_endless_decode_holds_up_neither_another_ring_nor_the_stop(tmp_path, device, dispatch):
    endless = {"stopping_criterion": "all", "num_sets": 900_000_000, "set_max_iter": 1}
    common = DISPATCHES[dispatch] | {"device": device}
    decoders = [identity(0, "relay_bp", decoder_custom_args=endless, **common)]
    decoders += [identity(1, "relay_bp", **common)]
    with server(write_config(tmp_path, decoders, "shm")) as started:
        stuck, other = started.calls(0), started.calls(1)
        stuck.send(enqueue_frame(0, [1, 0, 0]))
        for _ in range(20):
            stuck.send(b"rubbish")
            assert [other.enqueue([0, 1, 0]), other.get()] == [0, [0, 1, 0]]
            time.sleep(0.015)
        assert stuck.link.try_receive() == b""
        assert started.stop().status == 0


def test_a_signal_stops_the_server_within_one_slow_shot(tmp_path):
    (tmp_path / "star.dem").write_text(star(100_000))
    config = write_config(tmp_path, [{"id": 0, "type": "pymatching", "dem": "star.dem"}], "shm")
    with server(config, "--slot-size=16384") as started:
        started.calls().send(enqueue_frame(0, [1] * 100_000 + [0]))
        time.sleep(0.2)
        assert started.stop().status == 0


def test_a_signal_ends_the_server_though_a_decoder_ignores_it(tmp_path):
    config = write_config(tmp_path, [identity(0, "stuck")])
    with server(config, GR_QEC_DECODER_PATH=str(PROVIDERS / "libstuck_decoder.so")) as started:
        started.calls().send(enqueue_frame(0, [1, 0, 0]))
        time.sleep(0.2)
        stopped = started.stop()
    assert stopped.status == 1
    assert "ERROR: a decoder or a provider did not stop within 5 seconds" in stopped.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("provider", ["udp", "shm"])
def test_after_a_gpu_fault_device_rings_answer_3_and_host_rings_go_on(tmp_path, provider):
    decoders = [
        identity(number, "nv-qldpc-decoder", device="cuda", **keys)
        for number, keys in enumerate(DISPATCHES.values())
    ]
    config = write_config(tmp_path, [*decoders, identity(4, "pymatching")], provider)
    fault = {"LD_PRELOAD": PROVIDERS / "libgpu_fault.so", "FAULT_TRIGGER": tmp_path / "now"}
    with server(config, **fault) as started:
        clients = [started.calls(number) for number in range(5)]
        for each in clients:
            assert [each.enqueue([0, 1, 0]), each.get()] == [0, [0, 1, 0]]
        (tmp_path / "now").touch()
        eventually(lambda: clients[1].reset() == 3)
        for _ in range(70):
            assert [[each.enqueue([0, 1, 0]), each.get()] for each in clients[:4]] == [[3, 3]] * 4
            assert [clients[4].enqueue([0, 1, 0]), clients[4].get()] == [0, [0, 1, 0]]
        assert started.calls(4, 1).reset() == 3
        ended = started.stop()
    assert ended.status == 1
    assert "ERROR: " in ended.stderr
    assert len(started.counted("RING")) == 5


def test_answers_equal_the_command_lines_on_every_kind_of_ring(tmp_path, device):
    """On a GPU this runs at full size: the gross code, with 100,000 shots on each ring at once."""
    code, count = ("bb144", 100_000) if device == "cuda" else ("bb72", 60)
    bicycle = qec.model.from_circuit(qec.circuit.builtin(code, p=0.002)).one_basis("Z")
    surface = qec.model.from_circuit(qec.circuit.builtin("surface", p=0.005)).one_basis("Z")
    decoders, wanted = [], []
    for number, (name, keys) in enumerate(DISPATCHES.items()):
        model, kind = (surface, "pymatching") if name == "host" else (bicycle, "relay_bp")
        dem, shots, out = (tmp_path / f"{kind}.{end}" for end in ("dem", "b8", "out"))
        if not out.exists():
            dem.write_text(model.text())
            pack(sample(model, count, device=device)[0]).tofile(shots)
            flags = ["--dem", dem, "--in", shots, "--out", out, "--out_format", "b8"]
            assert gr_qec("decode", *flags, "--decoder", kind, "--device", device).returncode == 0
        decoders.append({"id": number, "type": kind, "dem": dem.name, "device": device} | keys)
        wanted.append((model, shots, out))
    with server(write_config(tmp_path, decoders, "shm")) as started:
        flowgraph = gr.top_block()
        for number, (model, shots, _) in enumerate(wanted):
            width, flips = model.num_detectors, model.num_observables
            client = qec.remote_decoder(
                width,
                flips,
                decoder_id=number,
                round_bits=[13, width - 13],
                endpoint=started.endpoint(number),
            )
            sink = qec.shot_file_sink(tmp_path / f"{number}.b8", flips, format="b8")
            flowgraph.connect(qec.shot_file_source(shots, width), client, sink)
        qec.run(flowgraph)
        assert started.stop().status == 0
    for number, (_, _, out) in enumerate(wanted):
        assert (tmp_path / f"{number}.b8").read_bytes() == out.read_bytes()
        assert any(out.read_bytes())
    fired = {"decoder": 2, "fires": count, "relaunches": count, "launch_status": 0}
    assert started.counted("SCHEDULER") == [fired]


COOKBOOK = (ROOT / "docs/server-configuration.md").read_text()


@pytest.mark.parametrize(
    "recipe", re.findall(r"```yaml\n(.*?)```", COOKBOOK, re.DOTALL), ids=range(5)
)
def test_each_recipe_of_the_cookbook_serves(tmp_path, recipe):
    surface = qec.circuit.builtin("surface", distance=3)
    bicycle = qec.model.from_circuit(qec.circuit.builtin("bb72")).one_basis("Z")
    (tmp_path / "surface.stim").write_text(surface.text())
    (tmp_path / "gross.dem").write_text(bicycle.text())
    (tmp_path / "server.yaml").write_text(recipe.replace("=qpu", f"=qpu-{os.getpid()}"))
    with server(tmp_path / "server.yaml", *recipe.splitlines()[0].split()[3:]) as started:
        for decoder in yaml.safe_load(recipe)["decoders"]:
            calls = started.calls(0, decoder["id"])
            width, count = (bicycle.num_detectors, 12) if "dem" in decoder else (33, 1)
            assert [calls.enqueue([0] * width), calls.get(count)] == [0, [0] * count]
