"""Tests --record, and the commands that replay and convert what it writes."""

import json
import os
import re
import resource
import signal
import struct
import time

import numpy as np
import pytest
import stim
from gnuradio import qec
from gnuradio.qec import qec_python
from recording_support import CALL, DECODER, START, Record, calls_of, file_of, records_of
from server_support import (
    DISPATCHES,
    identity,
    reset_frame,
    run_server,
    server,
    two_sided,
    write_config,
)

from ring_support import eventually, frame
from support import ROOT, fuzz, gr_qec

STORED = ROOT / "tests/compat/recording-1/calls.rec"


def report_of(*arguments, status=0):
    done = gr_qec(*arguments, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def send_shots(calls, count, counter=0, reset=True):
    for shot in range(count):
        bits = [int(shot % 3 == bit) for bit in range(3)]
        assert calls.enqueue(bits[:1], counter + 2 * shot) == 0
        assert calls.enqueue(bits[1:], counter + 2 * shot + 1) == 0
        assert isinstance(calls.get(reset=reset), list)


def replayed(path, *endpoints):
    """Replays a recording flat out, without the command's start-up time."""
    recording = qec_python.recording()
    recording.read(path)
    return recording.replay(dict(enumerate(endpoints)), True, 10)


@pytest.mark.parametrize(
    ("dispatch", "provider"),
    [*((each, "shm") for each in DISPATCHES), ("host", "udp"), ("persistent", "udp")],
)
def test_every_frame_is_recorded_and_replays_alike(tmp_path, device, dispatch, provider):
    decoders = [identity(n, device=device, **DISPATCHES[dispatch]) for n in (0, 1)]
    config, path = write_config(tmp_path, decoders, provider), tmp_path / "calls"
    began = time.time_ns()
    with server(config, f"--record={path}") as started:
        own, crossing = started.calls(0), started.calls(1, 0)
        assert [own.enqueue([0, 1], request_id=5, timestamp=2**40), crossing.enqueue([0])] == [0, 0]
        assert [own.get(), own.get()] == [[0, 1, 0], 4]
        own.send(b"rubbish")
        assert own.status_of(frame("absent", b"abc", request_id=9)) == 2
        assert [
            own.status_of(reset_frame(8)),
            own.reset(arg_len=9),
            own.enqueue([1], count=99),
        ] == [1, 2, 2]
        assert [own.get(), own.reset()] == [3, 0]
        send_shots(own, 100)
        send_shots(started.calls(1), 10, reset=False)
        assert started.stop().status == 0
    calls = calls_of(path.read_bytes())
    assert len(calls) == 11 + 330
    assert all(began < call.time < time.time_ns() for call in calls)
    ordered = sorted(
        (c for c in calls if c.number and c.args[0] == 0), key=lambda call: call.number
    )
    assert [call.number for call in ordered] == list(range(1, 309))
    assert [call.status for call in ordered[:8]] == [0, 0, 0, 4, 2, 2, 3, 0]
    assert [call.effects for call in ordered[:8]] == [0, 1, 2, 0, 0, 0, 0, 2]
    first = ordered[0]
    assert (first.function, first.request_id, first.timestamp) == (
        qec.function_id("enqueue_syndromes"),
        5,
        2**40,
    )
    assert (first.args, first.nanoseconds > 0) == (struct.pack("<qqqqB", 0, 0, 0, 2, 2), True)
    assert [ordered[1].ring, ordered[2].ring, ordered[2].result] == [1, 0, b"\2"]
    others = sorted((c.status, c.refusal, c.args) for c in calls if not c.number)
    assert others == [(-1, 2, b""), (1, 0, struct.pack("<q", 8)), (2, 5, b"abc")]

    with server(config) as started:
        for _ in range(2):
            result = replayed(path, started.endpoint(0), started.endpoint(1))
            assert (result["compared"], result["different"]) == (len(calls) - 4, 0)


def test_replay_keeps_the_pace_and_reports_other_answers(tmp_path):
    (tmp_path / "a.dem").write_text(two_sided(True))
    config = write_config(tmp_path, [{"id": 3, "type": "pymatching", "dem": "a.dem"}])
    path = tmp_path / "calls"
    with server(config, f"--record={path}") as started:
        calls = started.calls(3)
        assert [calls.enqueue([1, 0, 1, 0, 0, 0]), calls.get()] == [0, [1, 0, 1]]
        (tmp_path / "a.dem").write_text(two_sided(False))
        started.reload()
        assert [calls.enqueue([1, 0, 1, 0, 0, 0]), calls.get()] == [0, [0, 0, 0]]
    records = records_of(path.read_bytes())
    assert [record.kind for record in records].count(DECODER) == 2
    with server(config) as started:
        replay = ["replay", "--recording", path, "--endpoint", started.words["port"]]
        for delay, flags in [(0.5, []), (1000, ["--flat_out"])]:
            late = records[-1]._replace(time=records[-1].time + int(1e9 * delay))
            path.write_bytes(file_of([*records[:-1], late]))
            report = report_of(*replay, *flags, status=1)
            assert (0 if flags else delay) < report["seconds"] < 1000
        assert (report["compared"], report["different"], report["reloads"]) == (4, 1, 1)
        assert b"decoder 3, call 2: 0x00, recorded as 0x05" in gr_qec(*replay, "--flat_out").stdout
        assert "--shots does not go with --recording" in gr_qec(*replay, "--shots", 1).stderr


@pytest.mark.parametrize("reset", [True, False])
def test_rotation_bounds_the_disk_and_each_file_replays_alone(tmp_path, reset):
    config, path = write_config(tmp_path, [identity(check_counter=True)]), tmp_path / "calls"
    flags = [f"--record={path}", "--record-size=4096", "--record-files=3"]
    with server(config, *flags) as started:
        send_shots(started.calls(), 200, reset=reset)
    files = sorted(tmp_path.glob("calls*"))
    assert [file.name for file in files] == ["calls", "calls.1", "calls.2"]
    assert [3900 < file.stat().st_size <= 4096 for file in files[1:]] == [True, True]
    numbers = [call.number for file in files[::-1] for call in calls_of(file.read_bytes())]
    assert numbers == list(range(numbers[0], 601))
    assert read(tmp_path, b"".join(file.read_bytes() for file in files)) == (len(numbers), [])
    newest = path.read_bytes()
    with server(config, *flags) as started:
        assert files[1].read_bytes() == newest
        result = replayed(files[2], started.endpoint())
        assert (result["compared"] > 30, result["different"]) == (True, 0)
    assert "from different runs" in gr_qec("convert", "--recording", *files).stderr


def test_a_replay_goes_on_after_missing_calls(tmp_path):
    config, path = write_config(tmp_path, [identity(check_counter=True)]), tmp_path / "calls"
    with server(config, f"--record={path}") as started:
        send_shots(started.calls(), 10, reset=False)
    records = records_of(path.read_bytes())
    del records[9], records[20:25]
    path.write_bytes(file_of(records))
    with server(config) as started:
        result = replayed(path, started.endpoint())
    assert (result["compared"], result["different"]) == (7 + 10 + 3, 0)


def test_files_that_are_not_its_own_are_left_alone(tmp_path):
    config, path = write_config(tmp_path, [identity()]), tmp_path / "calls"
    (tmp_path / "notes.2").write_text("results")
    (tmp_path / "link").symlink_to(tmp_path / "target")
    os.mkfifo(tmp_path / "pipe")
    with server(config, f"--record={path}"):
        for flags, cause in [
            ([f"--record={config}"], "is not a recording"),
            ([f"--record={tmp_path}/notes"], "notes.2' is not a recording"),
            ([f"--record={path}"], "another server is recording"),
            ([f"--record={tmp_path}/link"], "is a link"),
            ([f"--record={tmp_path}/pipe"], "cannot write"),
            ([f"--record={tmp_path}/absent/calls"], "No such file"),
            ([f"--record={tmp_path}"], "Is a directory"),
            (["--record=-"], "--record needs a file"),
            (["--record-files=2"], "need --record=FILE"),
            ([f"--record={path}", "--record-size=1G"], "--record-size must be a number"),
        ]:
            done = run_server(config, *flags)
            assert (done.returncode, cause in done.stderr, "READY" in done.stdout) == (
                1,
                True,
                False,
            )
    assert (tmp_path / "notes.2").read_text() == "results"


def recorded_and_dropped(started):
    metrics = started.metrics()
    return [metrics[f"recording_calls_total result={each}"] for each in ("written", "dropped")]


def test_a_full_disk_drops_and_counts_calls_until_it_has_room(tmp_path):
    config, path = write_config(tmp_path, [identity()]), tmp_path / "calls"
    with server(config, f"--record={path}", "--metrics=0") as started:
        unlimited = resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, (2000, unlimited[1]))
        send_shots(calls := started.calls(), 50)
        assert "File too large" in started.await_log("the recording dropped")
        eventually(lambda: sum(recorded_and_dropped(started)) == 150)
        written, dropped = recorded_and_dropped(started)
        resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, unlimited)
        send_shots(calls, 5)
        eventually(lambda: recorded_and_dropped(started) == [written + 15, dropped])
        report = report_of("convert", "--recording", path)
        assert (report["calls"], report["dropped"]) == (written + 15, dropped)
        assert report["warnings"] == [
            f"the server had dropped {dropped:.0f} calls by the end of the recording"
        ]
        # Deleting the file is the obvious way to make room.
        path.unlink()
        send_shots(calls, 1)
        assert started.stop().status == 0
    assert len(calls_of(path.read_bytes())) == 3


def test_a_file_that_is_emptied_in_place_starts_again(tmp_path):
    path = tmp_path / "calls"
    with server(write_config(tmp_path, [identity()]), f"--record={path}", "--metrics=0") as started:
        calls = started.calls()
        send_shots(calls, 5)
        eventually(lambda: recorded_and_dropped(started) == [15, 0])
        os.truncate(path, 0)
        send_shots(calls, 2)
        assert started.stop().status == 0
    assert report_of("convert", "--recording", path)["calls"] == 6


def test_the_refusal_of_a_small_record_size_names_one_that_serves(tmp_path):
    entries = [{"id": n, "type": "pymatching", "circuit": "a.stim"} for n in range(3)]
    (tmp_path / "a.stim").write_text(qec.circuit.builtin("surface", rounds=12).text())
    flags = write_config(tmp_path, entries), f"--record={tmp_path}/calls"
    size = re.search(r"must be at least (\d+)", run_server(*flags, "--record-size=4096").stderr)[1]
    with server(*flags, f"--record-size={size}") as started:
        assert started.stop().status == 0


def test_a_disk_that_hangs_holds_up_neither_a_call_nor_the_stop(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    unread = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    with server(write_config(tmp_path, [identity()]), f"--record={path}") as started:
        send_shots(started.calls(), 1000)
        ended = started.stop()
    os.close(unread)
    assert (ended.status, "calls: the disk does not keep up" in ended.stderr) == (0, True)


def test_a_killed_servers_recording_converts_for_decode_and_learn(tmp_path):
    circuit = stim.Circuit(qec.circuit.builtin("surface", distance=3, p=0.01).text())
    circuit.to_file(tmp_path / "a.stim")
    shots = circuit.compile_sampler(seed=1).sample(300)
    events = circuit.compile_m2d_converter().convert(measurements=shots, append_observables=False)
    config = write_config(tmp_path, [{"id": 0, "type": "pymatching", "circuit": "a.stim"}], "shm")
    path, out = tmp_path / "calls", tmp_path / "shots"
    with server(config, f"--record={path}", "--metrics=0") as started:
        client, answers = qec.decoder_client(started.endpoint()), []
        for shot in shots:
            client.enqueue(0, shot[:13])
            client.enqueue(0, shot[13:])
            answers.append(str(client.get_corrections(0, 1)[0]))
        client.enqueue(0, shots[0, :13])
        client.enqueue(0, shots[0, 13:])
        eventually(lambda: recorded_and_dropped(started)[0] == 902)
        started.stop(signal.SIGKILL)
    os.truncate(path, path.stat().st_size - 5)
    convert = ["convert", "--recording", path, "--out", out]
    report = report_of(*convert, "--measurements", "--out_format", "hits")
    assert ["cut short" in report["warnings"][0], "1 enqueues" in report["warnings"][1]] == [
        True,
        True,
    ]
    assert (stim.read_shot_data_file(path=out, format="hits", num_measurements=33) == shots).all()
    assert report_of(*convert)["shots"] == 300
    assert (stim.read_shot_data_file(path=out, format="b8", num_detectors=24) == events).all()
    source = ["--circuit", tmp_path / "a.stim", "--in", out]
    assert gr_qec("decode", *source, "--decoder", "pymatching").stdout.decode().split() == answers
    assert b"error(" in gr_qec("learn", *source).stdout


def test_endless_shots_convert_by_their_length(tmp_path):
    circuit = qec.circuit.builtin("repetition", distance=3, rounds=20)
    (tmp_path / "a.stim").write_text(circuit.text())
    decoder = {"id": 0, "type": "pymatching", "circuit": "a.stim", "windows": {"endless": True}}
    path = tmp_path / "calls"
    with server(write_config(tmp_path, [decoder]), f"--record={path}") as started:
        calls = started.calls()
        for length in (43, 63, 43):
            assert [calls.enqueue([0] * (length - 1)), calls.enqueue([1]), calls.get(1)][:2] == [
                0,
                0,
            ]
    convert = ["convert", "--recording", path, "--out", "-", "--out_format", "hits"]
    assert "give --measurements" in gr_qec(*convert).stderr
    assert "one of 43 (2 shots), 63 (1 shots)" in gr_qec(*convert, "--measurements").stderr
    assert gr_qec(*convert, "--measurements", "--bits", 43).stdout == b"42\n42\n"


def read(tmp_path, data):
    (path := tmp_path / "file").write_bytes(data)
    recording = qec_python.recording()
    recording.read(path)
    return len(recording.columns()["time"]), recording.warnings


def test_a_file_that_is_cut_anywhere_gives_its_whole_records(tmp_path):
    data = STORED.read_bytes()
    records = records_of(data)
    ends = np.cumsum([12] + [24 + len(record.body) for record in records])[1:]
    call_ends = ends[[record.kind == CALL for record in records]]
    for length in range(ends[6]):
        count, warnings = read(tmp_path, data[:length])
        assert (count, bool(warnings)) == ((call_ends <= length).sum(), length not in ends)
    count, warnings = read(tmp_path, data[: ends[5] + 10] + bytes(4096))
    assert (count, "cut short" in warnings[0]) == ((call_ends <= ends[5]).sum(), True)
    assert read(tmp_path, file_of([*records, Record(99, 0, 0, b"later")])) == (len(call_ends), [])


def test_a_damaged_or_foreign_file_is_refused_with_the_cause(tmp_path):
    data = STORED.read_bytes()
    records = records_of(data)
    for changed, cause in [
        (data[:500] + bytes([data[500] ^ 1]) + data[501:], r"damaged at byte \d+: .*checksum"),
        (data[:8] + b"\2" + data[9:], "format version 2, but this release"),
        (data.replace(b"\n", b"\r\n"), "changed as if it were text"),
        (b"\x1f\x8b" + data, "compressed"),
        (b"decoders: []\n", "is not a recording"),
        (data + data, "the same part"),
        (file_of(records[1:]), "one start record"),
        (file_of([each for each in records if each.kind in (START, CALL)]), "does not describe"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(tmp_path, changed)
    assert "the same part" in gr_qec("convert", "--recording", STORED, STORED).stderr


def test_a_damaged_size_is_not_taken_for_a_cut(tmp_path):
    data = STORED.read_bytes()
    starts = np.cumsum([12] + [24 + len(record.body) for record in records_of(data)])
    for start in starts[:-2]:
        changed = bytearray(data)
        changed[start + 2] ^= 1
        with pytest.raises(ValueError, match=f"damaged at byte {start}: a record's size"):
            read(tmp_path, bytes(changed))


def test_the_reader_survives_fuzzing(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    (corpus / "stored").write_bytes(STORED.read_bytes())
    report = fuzz(
        tmp_path,
        ["tests/recording/reader_fuzzer.cc", unit_of(tmp_path)],
        ["-lfmt", "-DQEC_WITH_CUDA=0"],
        ["-runs=10000", corpus],
    )
    assert "Done 10000 runs" in report


def unit_of(folder):
    """Writes one file with the reader's sources, which compiles faster than they do apart."""
    lines = [f'#include "recording/{name}.cc"\n' for name in ("format", "reader", "shots")]
    (path := folder / "unit.cc").write_text("".join(lines))
    return path
