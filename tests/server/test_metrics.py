"""Tests a server's metrics, its health and its log of failures."""

import json
import re
import shutil
import socket
import subprocess
import urllib.request

import pytest
from server_support import DISPATCHES, enqueue_frame, identity, run_server, server, write_config

from ring_support import eventually, frame
from support import ROOT

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z "


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_every_call_failure_and_detection_event_is_counted(tmp_path, device, dispatch):
    keys = DISPATCHES[dispatch] | {"device": device, "check_counter": True, "fail_on_give_up": True}
    with server(
        write_config(tmp_path, [identity(7, **keys), identity(1)]), "--metrics=0"
    ) as started:
        calls = started.calls(7)
        assert [calls.get(), calls.enqueue([0, 1, 0]), calls.get()] == [4, 0, [0, 1, 0]]
        assert [calls.enqueue([1, 1, 1]), calls.get(), calls.reset()] == [0, 3, 0]
        assert [calls.enqueue([0] * 4), calls.reset(), calls.enqueue([0], 9)] == [0, 0, 6]
        for _ in range(50):
            assert calls.enqueue([0], mapping=5) == 2
        calls.send(b"rubbish")
        assert calls.status_of(frame("absent")) == 2
        wanted = {
            "calls_total decoder=7 call=enqueue": 54,
            "calls_total decoder=7 call=get": 3,
            "calls_total decoder=7 call=reset": 2,
            "calls_total decoder=1 call=get": 0,
            "decodes_total decoder=7": 2,
            "give_ups_total decoder=7": 1,
            "detectors_total decoder=7": 6,
            "detection_events_total decoder=7": 4,
            "firing_ratio decoder=7": 4 / 6,
            "call_duration_seconds_count decoder=7": 59,
            "call_duration_seconds_bucket decoder=7 le=+Inf": 59,
            "bad_frames_total decoder=7 fault=bad_magic": 1,
            "bad_frames_total decoder=7 fault=unknown": 1,
            "decoder_healthy decoder=7": 1,
        }
        statuses = {0: 6, 1: 0, 2: 50, 3: 1, 4: 1, 6: 1}
        wanted |= {f"replies_total decoder=7 status={key}": n for key, n in statuses.items()}
        causes = {"gave_up": 1, "overrun": 1, "counter": 1, "malformed": 50, "unexplained": 0}
        wanted |= {f"failures_total decoder=7 cause={key}": n for key, n in causes.items()}
        eventually(lambda: started.metrics().get("firing_ratio decoder=7") == 4 / 6)
        eventually(lambda: started.metrics()["bad_frames_total decoder=7 fault=unknown"])
        metrics = started.metrics()
        assert {name: metrics[name] for name in wanted} == wanted
        assert 0 < metrics["call_duration_seconds_sum decoder=7"] < 59
        log = started.stop().stderr
    assert all(re.match(TIME, line) for line in log.splitlines())
    for cause in ("it gave up on a shot", "more bits than were left", "out of sequence"):
        assert len(re.findall(f"decoder 7 failed: .*{cause}", log)) == 1
    malformed = re.findall(r"decoder 7 failed(?: (\d+) times)?: an enqueue was malformed", log)
    assert len(malformed) <= 2
    assert sum(int(count or 1) for count in malformed) == 50


def test_windows_have_a_backlog_and_a_firing_rate(tmp_path):
    chain = "".join(f"error(0.1) D{n} D{n + 1}\n" for n in range(199))
    (tmp_path / "a.dem").write_text(chain + "error(0.1) D0 L0\n")
    windows = {"round_sizes": [1] * 200, "step": 3, "buffer": 3}
    # Windows this slow are handed to other threads.
    slow = {"stopping_criterion": "all", "num_sets": 100}
    decoder = {"id": 0, "type": "relay_bp", "dem": "a.dem", "device": "host", "windows": windows}
    config = write_config(tmp_path, [decoder | {"decoder_custom_args": slow}])
    with server(config, "--metrics=0") as started:
        assert started.calls().enqueue([1, 1, 0, 0] * 50) == 0
        metrics = started.metrics()
        started.stop()
    assert metrics["backlog_rounds decoder=0"] == 0
    assert (
        metrics["max_backlog_rounds decoder=0"] == started.counted("BACKLOG")[0]["most_rounds"] > 0
    )
    assert metrics["detectors_total decoder=0"] == 200
    assert metrics["detection_events_total decoder=0"] == 100


def test_prometheus_scrapes_it_and_the_manual_lists_every_metric(tmp_path):
    require("prometheus")
    require("promtool")
    config = write_config(tmp_path, [identity(0), identity(1)])
    with server(config, "--metrics=0", f"--record={tmp_path}/calls") as started:
        assert started.calls(1).enqueue([0, 1, 0]) == 0
        eventually(lambda: "firing_ratio decoder=1" in started.metrics())
        text = started.fetch("/metrics")[1]
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
        )
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
        manual = (ROOT / "docs/operations.md").read_text()
        assert [
            name for name in re.findall(r"# TYPE (\S+)", text) if f"`{name}`" not in manual
        ] == []

        target = f"127.0.0.1:{started.counted('METRICS')[0]['port']:.0f}"
        job = {
            "job_name": "qec",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [target]}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        command = ["prometheus", *flags, "--web.listen-address=127.0.0.1:0"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            try:
                listening = next(line for line in process.stderr if "Listening on" in line)
                next(line for line in process.stderr if "ready to receive" in line)
                address = re.search(r"address=(\S+)", listening)[1]
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

                def query():
                    with opener.open(
                        f"http://{address}/api/v1/query?query=qec_decodes_total"
                    ) as page:
                        return json.load(page)["data"]["result"]

                found = eventually(query, period=0.2)
            finally:
                process.kill()
    assert {each["metric"]["decoder"]: each["value"][1] for each in found} == {"0": "0", "1": "1"}


def test_the_http_server_keeps_to_loopback_and_survives_bad_clients(tmp_path):
    config = write_config(tmp_path, [identity()])
    with server(config, "--metrics=0") as started:
        port = int(started.counted("METRICS")[0]["port"])
        silent = [socket.create_connection(("127.0.0.1", port)) for _ in range(50)]
        silent[-1].sendall(b"\xff" * 20_000)
        silent[-2].sendall(b"GET /metr")
        assert started.fetch("/healthz") == (200, "ok\n")
        assert started.fetch("/metrics?a=b", "HEAD") == (200, "")
        assert [started.fetch("/")[0], started.fetch("/metrics", "DELETE")[0]] == [404, 405]
        assert silent[0].recv(1) == b""
        for each in silent:
            each.close()
        with open("/proc/net/tcp") as table:
            listening = {row[1] for row in map(str.split, table) if row[3] == "0A"}
        assert {each for each in listening if each.endswith(f":{port:04X}")} == {
            f"0100007F:{port:04X}"
        }
        for value, cause in [
            (port, "cannot listen on TCP port .* in use"),
            ("http", "the port of --metrics must be a number"),
            ("lab:0", "'lab' is not an IP address"),
        ]:
            done = run_server(config, f"--metrics={value}")
            assert (done.returncode, "READY" in done.stdout) == (1, False)
            assert re.search(f"ERROR: {cause}", done.stderr)
    with server(config, "--metrics=127.0.0.2:0") as started:
        assert started.fetch("/healthz", host="127.0.0.2") == (200, "ok\n")


def test_a_stuck_decoder_makes_the_server_unhealthy(tmp_path, device):
    endless = {"stopping_criterion": "all", "num_sets": 900_000_000, "set_max_iter": 1}
    keys = {"decoder_custom_args": endless, "device": device}
    decoders = [
        identity(n, "relay_bp", **keys, **DISPATCHES[how])
        for n, how in enumerate(("host", "persistent"))
    ]
    with server(write_config(tmp_path, [*decoders, identity(2)], "shm"), "--metrics=0") as started:
        stuck = [started.calls(number) for number in (0, 1)]
        for calls in stuck:
            calls.send(enqueue_frame(calls.decoder, [1, 0, 0]))
        eventually(
            lambda: started.fetch("/healthz")[1].count("in one call for over") == 2, period=0.2
        )
        assert started.fetch("/healthz")[0] == 503
        assert [started.metrics()[f"decoder_healthy decoder={n}"] for n in range(3)] == [0, 0, 1]
        assert started.stop().status == 0
