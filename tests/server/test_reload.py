"""Tests what SIGHUP does to a server, on every kind of ring."""

import os
import re
import signal
import threading

import numpy as np
import pytest
import stim
from gnuradio import qec
from gnuradio.qec.cli.server_process import replace_file
from server_support import DISPATCHES, identity, run_server, server, two_sided, write_config

SHOT = [1, 0, 1, 0, 0, 0]
FLIPS, NONE = [1, 0, 1], [0, 0, 0]


def entry(number=0, **keys):
    return {"id": number, "type": "matching", "dem": f"{number}.dem"} | keys


def write_models(folder, *flips):
    for number, each in enumerate(flips):
        replace_file(folder / f"{number}.dem", two_sided(each))


@pytest.mark.parametrize("provider", ["udp", "shm"])
@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_state_survives_and_only_what_changed_is_replaced(tmp_path, device, dispatch, provider):
    write_models(tmp_path, True, True)
    decoders = [entry(n, device=device, check_counter=True, **DISPATCHES[dispatch]) for n in (0, 1)]
    with server(write_config(tmp_path, decoders, provider), "--metrics=0") as started:
        own, other, crossing = started.calls(0), started.calls(1), started.calls(1, 0)
        assert [own.enqueue(SHOT, 0), own.enqueue([0, 1], 1)] == [0, 0]
        assert "0 of 2 decoders changed" in started.reload()
        write_models(tmp_path, False)
        assert "1 of 2 decoders changed" in started.reload()
        # The shot that was under way is decoded with the new priors, and adds nothing.
        assert [own.enqueue([0, 0, 0, 0], 2), own.get(reset=False)] == [0, FLIPS]
        assert [crossing.enqueue(SHOT, 3), crossing.get(reset=False)] == [0, FLIPS]
        assert [other.enqueue(SHOT), other.get(), own.enqueue([0, 1], 4)] == [0, FLIPS, 0]
        write_models(tmp_path, True)
        assert "1 of 2 decoders changed" in started.reload()
        assert [own.enqueue([0, 0, 0, 0], 5), own.get()] == [0, [1, 1, 1]]
        metrics = started.metrics()
        assert [metrics[f"decoder_reloads_total decoder={n}"] for n in (0, 1)] == [2, 0]
        assert metrics["calls_total decoder=0 call=enqueue"] == 6
        assert started.stop().status == 0


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_type_and_the_parameters_may_change(tmp_path, device, dispatch):
    write_models(tmp_path, True)
    keys = DISPATCHES[dispatch] | {"device": device}
    with server(write_config(tmp_path, [entry(type="relay_bp", **keys)], "shm")) as started:
        calls = started.calls()
        assert [calls.enqueue(SHOT), calls.enqueue([0, 1])] == [0, 0]
        write_config(
            tmp_path, [entry(type="bp_osd" if dispatch == "host" else "matching", **keys)], "shm"
        )
        assert "1 of 1" in started.reload()
        assert [calls.enqueue([0, 0, 0, 0]), calls.get()] == [0, [1, 1, 1]]
        hasty = {"pre_iter": 1, "num_sets": 0}
        keys |= {"type": "relay_bp", "decoder_custom_args": hasty, "fail_on_give_up": True}
        replace_file(tmp_path / "0.dem", "error(0.1) D0 D1 L2\ndetector D5\n")
        write_config(tmp_path, [entry(**keys)], "shm")
        assert "1 of 1" in started.reload()
        assert [calls.enqueue(SHOT), calls.get()] == [0, 3]


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_reloads_under_load_lose_no_call_and_mix_no_answer(tmp_path, device, dispatch):
    write_models(tmp_path, True)
    config = write_config(tmp_path, [entry(device=device, **DISPATCHES[dispatch])], "shm")
    with server(config) as started:
        outcomes = []

        def reload_often():
            for count in range(100 if dispatch == "host" else 10):
                write_models(tmp_path, count % 2 == 1)
                outcomes.append(started.reload())

        client, seen = qec.decoder_client(started.endpoint()), set()
        (thread := threading.Thread(target=reload_often)).start()
        total = np.zeros(3, np.uint8)
        while thread.is_alive():
            client.enqueue(0, SHOT[:1])
            client.enqueue(0, SHOT[1:])
            before, total = total, client.get_corrections(0, 3, reset=False)
            seen.add(tuple(before ^ total))
            thread.join(0.0005)
    assert seen == {tuple(FLIPS), tuple(NONE)}
    assert len(outcomes) >= 10
    assert all("1 of 1 decoders changed" in line for line in outcomes)


def test_a_bad_reload_is_logged_and_changes_nothing(tmp_path):
    write_models(tmp_path, True, True)
    good = [entry(0), entry(1)]
    (tmp_path / "broken.dem").write_text("error(0.1) D0 X1\n")
    (tmp_path / "longer.dem").write_text(two_sided(True, 4))
    (tmp_path / "wider.dem").write_text(two_sided(True) + "error(0.1) D0 D1 L3\n")
    rows = [3, -1, 4, -1, 5, -1, 0, -1, 1, -1, 2, -1]
    with server(config := write_config(tmp_path, good), "--metrics=0") as started:
        write_models(tmp_path, False)
        cases = [
            (entry(1, dem="absent.dem"), "absent.dem.*No such file"),
            (entry(1, dem="broken.dem"), "broken.dem"),
            (entry(1, type="absent"), "absent"),
            (entry(1, decoder_custom_args={"absent": 1}), "absent"),
            (entry(1, dem="longer.dem"), "changing the number of detectors needs a restart"),
            (entry(1, dem="wider.dem"), "changing the number of observables"),
            (entry(1, D_sparse=rows), "changing how the enqueued bits make the detectors"),
            (entry(1, dispatch="shared"), "changing the dispatch"),
            (entry(1, check_counter=True), "changing check_counter"),
            (entry(1, gap=True), "changing whether there is a gap"),
            (entry(1, windows={"step": 2}), "changing the windows"),
            (entry(2, dem="1.dem"), "adding a decoder needs a restart"),
        ]
        for second, cause in cases:
            write_config(tmp_path, [good[0], second])
            assert re.search(
                rf"old decoders go on serving: {config}:\d+: .*{cause}", started.reload()
            )
        write_config(tmp_path, good[:1])
        assert "removing a decoder needs a restart" in started.reload()
        write_config(tmp_path, good, "shm")
        assert "changing decoder 0's ring needs a restart" in started.reload()
        config.write_text("decoders: [")
        assert "the reload failed" in started.reload()
        config.unlink()
        assert "No such file" in started.reload()
        calls = started.calls()
        assert [calls.enqueue(SHOT), calls.get()] == [0, FLIPS]
        assert started.metrics()["last_reload_successful"] == 0

        write_config(tmp_path, good[::-1])
        assert "1 of 2 decoders changed" in started.reload()
        assert [calls.enqueue(SHOT), calls.get()] == [0, NONE]
        metrics = started.metrics()
        assert (metrics["last_reload_successful"], metrics["reloads_total result=failure"]) == (
            1,
            16,
        )


def test_a_circuit_takes_learned_priors_from_a_dem_beside_it(tmp_path):
    lines = "X_ERROR(0.1) 0\nX_ERROR(0.2) 1\nM 0 1\nDETECTOR rec[-1] rec[-2]\n"
    (tmp_path / "a.stim").write_text(lines + "OBSERVABLE_INCLUDE(0) rec[-2]")
    (tmp_path / "0.dem").write_text("error(0.3) D0 L0\nerror(0.2) D0")
    (tmp_path / "wide.dem").write_text("error(0.3) D0 D1 L0")
    first = {"id": 0, "type": "matching", "circuit": "a.stim"}
    with server(write_config(tmp_path, [first])) as started:
        calls = started.calls()
        assert [calls.enqueue([0, 1]), calls.get(1)] == [0, [0]]
        write_config(tmp_path, [first | {"dem": "0.dem"}])
        assert "1 of 1 decoders changed" in started.reload()
        assert [calls.enqueue([0, 1]), calls.get(1)] == [0, [1]]
        for keys, cause in [
            ({"dem": "wide.dem"}, "1 detectors and 1 observables, but the error model has 2 and 1"),
            ({"dem": "0.dem", "D_sparse": [0, -1]}, "does not go with circuit"),
        ]:
            write_config(tmp_path, [first | keys])
            assert cause in started.reload()


def repetition(data_noise, rounds=20):
    """Returns a code of three bits. The first flips with that probability, and the others often."""
    round_text = f"X_ERROR({data_noise}) 0\nX_ERROR(0.3) 1 2\nMZZ(0.001) 0 1 1 2\n"
    return (
        f"R 0 1 2\n{round_text}DETECTOR(0, 0) rec[-2]\nDETECTOR(1, 0) rec[-1]\n"
        f"REPEAT {rounds} {{\nSHIFT_COORDS(0, 1)\n{round_text}"
        "DETECTOR(0, 0) rec[-2] rec[-4]\nDETECTOR(1, 0) rec[-1] rec[-3]\n}\n"
        "SHIFT_COORDS(0, 1)\nM 0 1 2\nDETECTOR(0, 0) rec[-3] rec[-2] rec[-5]\n"
        "DETECTOR(1, 0) rec[-2] rec[-1] rec[-4]\nOBSERVABLE_INCLUDE(0) rec[-3]\n"
    )


def test_windows_change_over_in_an_endless_shot_and_between_other_shots(tmp_path):
    """One detection event beside the first bit flips the observable only under the first priors."""
    circuit, windows = tmp_path / "code.stim", {"step": 3, "buffer": 3}
    circuit.write_text(repetition(0.3, 100))
    common = {"type": "pymatching", "circuit": circuit.name}
    decoders = [
        {"id": 0, "windows": windows | {"endless": True}} | common,
        {"id": 1, "windows": windows} | common,
    ]
    with server(write_config(tmp_path, decoders)) as started:
        endless, fixed = started.calls(0), started.calls(1)
        # Each half of the shot has one such event.
        first_half = [0, 0] * 10 + [1, 0] * 40
        second_half = [1, 0] * 30 + [0, 0] * 21 + [0, 0, 0]
        assert [endless.enqueue(first_half), fixed.enqueue(first_half)] == [0, 0]
        replace_file(circuit, repetition(0.001, 100))
        assert "2 of 2" in started.reload()
        assert [endless.enqueue(second_half), endless.get(1)] == [0, [1]]
        assert [fixed.enqueue(second_half), fixed.get(1)] == [0, [0]]
        for calls in (endless, fixed):
            assert [calls.enqueue(first_half + [1, 0] * 51 + [1, 0, 0]), calls.get(1)] == [0, [0]]
        replace_file(circuit, repetition(0.001, 100).replace("R 0 1 2", "R 0 1 2\nM 0"))
        assert "other rounds" in started.reload()


def repetition_model(data_noise_by_round):
    """Returns the errors of repetition(), with its first bit's noise given for each round."""
    circuit = stim.Circuit(repetition(0.25, len(data_noise_by_round) - 1)).flattened()
    pieces = str(circuit).split("X_ERROR(0.25)")
    noisy = "".join(
        f"X_ERROR({p}){text}" for p, text in zip(data_noise_by_round, pieces[1:], strict=True)
    )
    return str(stim.Circuit(pieces[0] + noisy).detector_error_model())


@pytest.mark.parametrize("endless", [False, True])
def test_windows_take_the_mean_of_a_dem_over_the_rounds_that_repeat(tmp_path, endless):
    """The first bit's flip beats the other two's together if its probability is above 0.155."""
    (tmp_path / "code.stim").write_text(repetition(0.001, 41))
    entry = {"id": 0, "type": "matching", "circuit": "code.stim"}
    entry["windows"] = {"step": 3, "buffer": 3, "endless": endless}
    num_rounds = 90 if endless else 42
    with server(write_config(tmp_path, [entry])) as started:
        calls = started.calls()

        def corrections():
            """Returns the answers to one detection event in an even round, and in an odd one."""
            answers = []
            for quiet in (20, 21):
                shot = [0, 0] * quiet + [1, 0] * (num_rounds - quiet) + [1, 0, 0]
                assert calls.enqueue(shot) == 0
                answers += calls.get(1)
            return answers

        assert corrections() == [0, 0]
        write_config(tmp_path, [entry | {"dem": "learned.dem"}])
        for noise, expected in [([0.3, 0.05], [1, 1]), ([0.2, 0.05], [0, 0])]:
            replace_file(tmp_path / "learned.dem", repetition_model(noise * 21))
            assert "1 of 1 decoders changed" in started.reload()
            assert corrections() == expected
        assert "0 of 1 decoders changed" in started.reload()


def test_endless_windows_refuse_a_dem_that_cannot_repeat(tmp_path):
    entry = {"id": 0, "type": "matching", "circuit": "code.stim", "dem": "learned.dem"}
    config = write_config(tmp_path, [entry | {"windows": {"endless": True}}])
    looped, short = repetition(0.001), qec.circuit.builtin("surface", distance=3).text()
    errors = repetition_model([0.1] * 21)
    for circuit, model, cause in [
        (looped, errors + "\nerror(0.1) D10 D30", "an error of round 5 flips something that none"),
        (looped, errors + "\nerror(0.9) D10", "a probability above 0.5"),
        (
            short,
            str(stim.Circuit(short).detector_error_model(decompose_errors=True)),
            "only 4 rounds",
        ),
    ]:
        (tmp_path / "code.stim").write_text(circuit)
        (tmp_path / "learned.dem").write_text(model)
        assert cause in run_server(config, "--check").stderr


def test_windows_of_fixed_length_take_a_dem_beside_a_noiseless_circuit(tmp_path):
    noiseless = stim.Circuit(repetition(0.1, 41)).without_noise()
    (tmp_path / "code.stim").write_text(str(noiseless))
    (tmp_path / "learned.dem").write_text(repetition_model([0.3, 0.05] * 21))
    entry = {"id": 0, "type": "matching", "circuit": "code.stim", "dem": "learned.dem"}
    with server(write_config(tmp_path, [entry | {"windows": {"step": 3, "buffer": 3}}])) as started:
        calls = started.calls()
        for quiet, expected in [(20, 1), (21, 0)]:
            shot = [0, 0] * quiet + [1, 0] * (42 - quiet) + [1, 0, 0]
            assert [calls.enqueue(shot), calls.get(1)] == [0, [expected]]


def test_a_signal_ends_the_server_in_the_middle_of_a_reload(tmp_path):
    config = write_config(tmp_path, [identity()], "shm")
    with server(config) as started:
        config.unlink()
        os.mkfifo(config)
        started.process.send_signal(signal.SIGHUP)
        # This returns once the reload has opened the pipe, from which it then waits to read.
        with config.open("w"):
            assert [started.calls().enqueue([1, 0, 0]), started.calls().get()] == [0, [1, 0, 0]]
            assert started.stop().status == 0
    assert started.counted("RING") == [{"decoder": 0, "dispatched": 2}]
    assert not os.path.exists(f"/dev/shm/gr-qec-{started.words['name']}")
