"""Tests the server as a service: systemd, its stop, what dead servers leave, and idle rings."""

import os
import re
import resource
import signal
import socket
import time
from pathlib import Path

import pytest
from gnuradio import qec
from server_support import identity, run_server, server, write_config

from ring_support import PATIENCE, eventually
from support import ROOT, output_of


def test_systemd_accepts_the_installed_unit(tmp_path):
    install = [
        "-DCMAKE_INSTALL_PREFIX=" + str(tmp_path),
        "-P",
        ROOT / "build/apps/cmake_install.cmake",
    ]
    output_of(tmp_path, "cmake", *install)
    unit = tmp_path / "lib/systemd/system/gr-qec-server.service"
    assert f'ExecStart="{tmp_path}/bin/decoding_server"' in unit.read_text()
    assert "gr-qec-server" not in output_of(tmp_path, "systemd-analyze", "verify", unit)


@pytest.mark.parametrize("prefix", ["/", "@"])
def test_systemd_is_told_of_each_stage(tmp_path, prefix):
    address = prefix + str(tmp_path / "notify")[1:]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0", 1) if prefix == "@" else address)
        manager.settimeout(PATIENCE)

        def next_news():
            return next(
                text for text in iter(lambda: manager.recv(999), 0) if text != b"WATCHDOG=1"
            )

        config = write_config(tmp_path, [identity()])
        with server(config, NOTIFY_SOCKET=address, WATCHDOG_USEC="1000000") as started:
            assert manager.recv(999).startswith(b"READY=1\n")
            assert [manager.recv(999) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            started.process.send_signal(signal.SIGHUP)
            assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", next_news())
            assert next_news().startswith(b"READY=1\n")
            started.process.terminate()
            assert next_news() == b"STOPPING=1"
            assert "stopping, because a signal" in started.stop().stderr


def test_the_timeout_says_that_it_stopped_the_server(tmp_path):
    done = run_server(write_config(tmp_path, [identity()]), "--timeout=1", CUDAQ_LOG_LEVEL="warn")
    assert "the timeout of 1 seconds has passed: give --timeout=0" in done.stderr


def test_a_server_removes_only_the_rings_of_dead_servers(tmp_path):
    config = write_config(tmp_path, [identity()], "shm")
    other = Path(f"/dev/shm/gr-qec-notes-{os.getpid()}")
    other.write_text("results")
    try:
        with server(config) as living:
            with server(config) as dead:
                dead.stop(signal.SIGKILL)
            with server(config):
                assert not os.path.exists(f"/dev/shm/gr-qec-{dead.words['name']}")
            assert [living.calls().reset(), other.read_text()] == [0, "results"]
    finally:
        other.unlink()


@pytest.mark.parametrize("has_read_a_reply", [False, True])
def test_our_udp_client_notices_a_restarted_server(tmp_path, has_read_a_reply):
    config = write_config(tmp_path, [identity()])
    with server(config) as first:
        client = qec.decoder_client(port := first.words["port"])
        client.enqueue(0, [1, 0, 0])
        if has_read_a_reply:
            assert client.get_corrections(0, 3, reset=False).tolist() == [1, 0, 0]
        assert first.calls().get(reset=False) == [1, 0, 0]
    with server(config, f"--port={port}") as second:
        client.enqueue(0, [0, 1, 0])
        with pytest.raises(RuntimeError, match="its server has been restarted"):
            client.get_corrections(0, 3)
        # The old client's calls have not reached the new decoder.
        assert second.calls().get() == 4
        client = qec.decoder_client(port)
        client.enqueue(0, [0, 0, 1])
        assert client.get_corrections(0, 3).tolist() == [0, 0, 1]


def num_wakeups(pid):
    statuses = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s+(\d+)", statuses)))


@pytest.mark.parametrize("provider", ["udp", "shm"])
def test_idle_rings_sleep_and_still_answer(tmp_path, provider):
    """A ring that polled every millisecond would wake ten times as often as this allows."""
    count = 16
    with server(write_config(tmp_path, [identity(n) for n in range(count)], provider)) as started:
        time.sleep(1)
        began, before = time.monotonic(), num_wakeups(started.process.pid)
        time.sleep(0.5)
        wakeups = num_wakeups(started.process.pid) - before
        assert 0 < wakeups < 100 * count * (time.monotonic() - began)
        assert [started.calls(number).reset() for number in range(count)] == [0] * count


def test_a_full_disk_under_the_csv_log_stops_no_ring(tmp_path):
    config, hops = write_config(tmp_path, [identity()]), tmp_path / "hops.csv"
    with server(config, QEC_DECODING_SERVER_HOP_STATS_CSV=hops) as started:
        unlimited = resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, (50, unlimited[1]))
        calls = started.calls()
        assert calls.reset() == 0
        assert "so it will lack calls" in started.await_log("File too large")
        resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, unlimited)
        assert calls.reset(request_id=2) == 0
        eventually(lambda: "\n0,reset_decoder,2,0," in hops.read_text())
        ended = started.stop()
    assert (ended.status, "hops.csv lacks 1 calls" in ended.stderr) == (0, True)
