"""Tests `gr-qec replay`, and its parser of the syndromes that CUDA-Q saves."""

import json

import numpy as np
import pytest
from gnuradio import qec
from gnuradio.qec.cli.playback import Answers, Script
from gnuradio.qec.cli.replay import describe, summarise
from gnuradio.qec.cli.saved_syndromes import parse
from hypothesis import given, settings
from hypothesis import strategies as st
from server_support import DISPATCHES, identity, run_server, server, write_config

from support import gr_qec

# These are two shots of two logical qubits, each with rounds of 2, 2 and 9 bits.
BITS = np.random.default_rng(1).integers(2, size=(2, 2, 13))


def saved(dialect, bits=BITS, corrections=(0, 1)):
    """Returns the text of a saved file, in the dialect "widths", "flat" or "padded"."""
    lines, count = ["NUM_DATA 9", f"NUM_LOGICAL {bits.shape[1]}"], 0
    for number, shot in enumerate(bits):
        lines.append(f"SHOT_START {number}")
        for bits_of_round in (each for qubit in shot for each in np.split(qubit, [2, 4])):
            width = len(bits_of_round)
            lines += {"widths": [f"ROUND_START {count} {width}"], "flat": []}.get(
                dialect, [f"ROUND_START {count}"]
            )
            lines += [*bits_of_round, *[0] * (-width % 8 if dialect == "padded" else 0)]
            count += 1
    return "".join(f"{x}\n" for x in [*lines, "CORRECTIONS_START", *corrections, "CORRECTIONS_END"])


@pytest.mark.parametrize(
    ("dialect", "given_bits", "rounds"),
    [
        ("widths", None, [2, 2, 9]),
        ("padded", [2], [2, 2, 9]),
        ("padded", [2, 2, 9], [2, 2, 9]),
        ("flat", None, [13]),
        ("flat", [4], [4, 4, 5]),
    ],
)
@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_each_dialect_gives_the_same_shots(dialect, given_bits, rounds, encoding):
    text = saved(dialect) if encoding == "ascii" else saved(dialect).replace("\n", " \r\n\r\n")
    recording = parse(text.encode(encoding), "f", given_bits)
    assert np.array_equal(recording.bits, BITS)
    assert (recording.round_bits, recording.corrections.tolist()) == (rounds, [0, 1])


@pytest.mark.parametrize(
    ("text", "given_bits", "cause"),
    [
        (saved("padded"), None, "f:4: rounds are padded to whole bytes: give --round_bits"),
        (saved("padded"), [1], "f:4: a 1 stands in the padding"),
        (saved("padded").replace("DATA 9", "DATA 10"), [9], "may have 9 bits or 10"),
        (saved("widths").replace("START 1 2", "START 1 3"), None, "f:7: 2 bits follow, not 3"),
        (saved("widths").replace("START 7 2", "START 8 2"), None, "round 8 stands where 7"),
        (saved("flat").replace("SHOT_START 1", "SHOT_START 2"), None, "shot 2 stands where 1"),
        (saved("flat").replace("SHOT_START 1", "SHOT_START 1\n1"), None, "27 bits follow, not 26"),
        (saved("flat").replace("SHOT_START 1", "2"), None, "f:30: '2' does not belong"),
        (saved("flat").replace("LOGICAL 2", "LOGICAL 3"), None, "3 decoders cannot share 26"),
        (saved("flat", corrections=[1]), None, "1 corrections follow, but there are 2 shots"),
        (saved("flat").removesuffix("CORRECTIONS_END\n"), None, "has no CORRECTIONS_END"),
        (saved("flat") * 2, None, "'NUM_DATA 9' does not belong"),
        ("", None, "f has no SHOT_START"),
    ],
    ids=range(13),
)
def test_a_wrong_file_is_refused_with_its_line(text, given_bits, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text.encode(), "f", given_bits)


LINES = st.sampled_from(sorted(set(saved("widths").split("\n") + saved("padded").split("\n"))))
NUMBERED = st.builds(
    "{} {}".format, st.sampled_from(["NUM_LOGICAL", "ROUND_START 0"]), st.integers()
)


@settings(max_examples=1000)
@given(
    st.sampled_from(["widths", "padded", "flat"]),
    st.lists(
        st.tuples(st.integers(0, 160), st.integers(0, 40), LINES | NUMBERED | st.text()), max_size=3
    ),
    st.sampled_from([None, [2], [2, 2, 9], [8, 5]]),
)
def test_no_edit_upsets_the_parser(dialect, edits, given_bits):
    lines = saved(dialect).split("\n")
    for first, count, line in edits:
        lines[first : first + count] = [line]
    try:
        recording = parse("\n".join(lines).encode(), "f", given_bits)
    except ValueError as error:
        recording, message = None, str(error)
    if recording is None:
        assert message.startswith(("f:", "f has no", "f is not text", "--round_bits has"))
    else:
        assert recording.bits.shape[2] == sum(recording.round_bits)
        assert min(recording.round_bits) > 0
        assert recording.bits.max() <= 1


def replay(*arguments, status=0, **options):
    """Runs the command, and returns its JSON summary with its standard error under "stderr"."""
    done = gr_qec("replay", "--json", *arguments, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout or "{}") | {"stderr": done.stderr}


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_cudaqs_saved_shots_give_the_recorded_answers(data, tmp_path, device, dispatch):
    config = data / "cudaq/config_multi_err_lut.yml"
    if dispatch != "host":
        keys = "".join(
            f"    {k}: {v}\n" for k, v in (DISPATCHES[dispatch] | {"device": device}).items()
        )
        text = config.read_text().replace("    type:", keys + "    type:")
        (config := tmp_path / "moved.yml").write_text(
            text.removesuffix("...\n") + "transport: {provider: udp}"
        )
    with server(config) as started:
        shots = ["--syndromes", data / "cudaq/syndromes_multi_err_lut.txt", "--round_bits", 24]
        summary = replay(*shots, "--endpoint", started.words["port"], "--out", tmp_path / "out")
    assert (summary["shots"], summary["mistakes"], summary["failed"]) == (100, 0, 0)
    assert set((tmp_path / "out").read_text().split()) == {"0", "1"}
    assert run_server(data / "cudaq/decoding_server_config.yaml", "--check").returncode == 0


def test_each_logical_qubit_goes_to_its_decoders_port(tmp_path, monkeypatch):
    wide = {"D_sparse": [0, -1, 1, -1, 12, -1], "decoder_custom_args": {"lut_error_depth": 3}}
    decoders = [identity(number, "multi_error_lut", **wide) for number in (0, 1)]
    (tmp_path / "saved").write_text(saved("widths"))
    flags = ["--syndromes", tmp_path / "saved", "--out", tmp_path / "out"]
    with server(write_config(tmp_path, decoders)) as started:
        assert "give the server's port" in replay(*flags, status=2)["stderr"]
        monkeypatch.setenv("QEC_DECODING_SERVER_PORT", started.words["ring0"])
        monkeypatch.setenv("QEC_DECODING_SERVER_PORT_1", started.words["ring1"])
        failed = replay(*flags, status=1)
        assert (failed["statuses"], failed["mistakes"]) == ({"2": 4}, 0)
        assert "wrong number of observables" in failed["stderr"]
        assert (failed["latency_us"], (tmp_path / "out").read_text()) == (None, "??\n??\n")
        assert "cannot write" in replay(*flags, "--out", tmp_path / "no/out", status=2)["stderr"]
        (tmp_path / "out").write_text("1" * 99)
        assert replay(*flags, "--observables", 3)["mistakes"] == 1
        (tmp_path / "log").write_text("earlier\n")
        with open(tmp_path / "log", "a") as log:
            appending = [*flags[:2], "--observables", 3, "--out", f"/dev/fd/{log.fileno()}"]
            assert replay(*appending, pass_fds=[log.fileno()])["warnings"] == []
        started.stop()
    wanted = ["".join(map(str, shot[:, [0, 1, 12]].ravel())) for shot in BITS]
    assert (tmp_path / "log").read_text().split() == ["earlier", *wanted]
    assert (tmp_path / "out").read_text().split() == wanted
    assert [each["dispatched"] for each in started.counted("RING")] == [30, 30]


def test_more_decoders_than_an_shm_ring_takes_clients_play_in_turns(tmp_path):
    wide = {"D_sparse": [0, -1, 1, -1, 12, -1], "decoder_custom_args": {"lut_error_depth": 3}}
    decoders = [identity(number, "multi_error_lut", **wide) for number in range(18)]
    bits = np.random.default_rng(2).integers(2, size=(2, 18, 13))
    flags = ["--syndromes", "-", "--observables", 3, "--round_rate", 10, "--out", "-"]
    with server(write_config(tmp_path, decoders, "shm")) as started:
        text = saved("widths", bits).encode()
        done = gr_qec("replay", *flags, "--endpoint", started.endpoint(), stdin=text)
    assert done.returncode == 0, done.stderr
    wanted = ["".join(map(str, shot[:, [0, 1, 12]].ravel())) for shot in bits]
    assert done.stdout.decode().splitlines() == wanted
    assert "play in 2 turns\n2 shots of 3 rounds" in done.stderr


def test_only_answered_shots_are_timed_and_judged():
    truth, status = np.zeros((3, 1), np.uint8), np.array([0, 3, 0], np.int32)
    script = Script([truth], [1], 1, truth)
    summary = summarise(script, [Answers(truth + 1, status, np.array([1e-6, 5, 2e-6]))], 1)
    assert (summary["mistakes"], summary["latency_us"]["max"]) == (2, pytest.approx(2))
    assert "2 of them were answered\n2 mistakes" in describe(summary, script)


def test_a_circuit_or_a_model_is_played_at_a_rate_and_mistakes_are_counted(tmp_path):
    code = qec.circuit.builtin("surface", distance=3, p=0.01)
    (tmp_path / "code.stim").write_text(code.text())
    (tmp_path / "code.dem").write_text(qec.model.from_circuit(code).one_basis("Z").text())
    decoders = [{"id": 0, "type": "auto", "circuit": "code.stim"}]
    decoders += [{"id": 1, "type": "auto", "dem": "code.dem"}]
    with server(write_config(tmp_path, decoders), "--transport=shm") as started:
        flags = ["--shots", 500, "--seed", 1, "--endpoint", started.endpoint()]
        paced = replay("--circuit", tmp_path / "code.stim", "--round_rate", 10_000, *flags)
        direct = replay(
            "--dem", tmp_path / "code.dem", "--decoder_id", 1, "--round_bits", 4, *flags
        )
        text = gr_qec("replay", "--circuit", tmp_path / "code.stim", *flags).stdout.decode()
    assert paced["seconds"] >= 1999 / 10_000
    assert f"\n{paced['mistakes']} mistakes\nlast round to answer, in µs: p50 " in text
    for summary in (paced, direct):
        assert (summary["shots"], summary["rounds"], summary["failed"]) == (500, 4, 0)
        assert 10 < summary["mistakes"] < 70
        assert list(summary["latency_us"]) == ["p50", "p99", "p99.9", "max"]
    assert (
        "cannot open the ring" in replay("--dem", tmp_path / "code.dem", *flags, status=2)["stderr"]
    )
