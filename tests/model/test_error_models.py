"""Unusual and malformed error models, which are loaded and then decoded by matching and by BP."""

import itertools
import math

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import decode, sample

SOLVED, UNEXPLAINED = 0, 2

CLEAN_MODEL = """\
error(0.1) D0 L0
error(0.2) D0 D1
repeat 2 {
    error(0.15) D1 D2 ^ D0 L1
    shift_detectors 1
}
error(0.05) D1 L1
"""
CLEAN_CIRCUIT = """\
R 0 1 2
REPEAT 2 {
    X_ERROR(0.1) 0 1 2
}
M 0 1 2
DETECTOR rec[-3] rec[-2]
DETECTOR rec[-2] rec[-1]
OBSERVABLE_INCLUDE(0) rec[-1]
"""
SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "upper case": lambda text: text.upper().replace("REC", "rec").encode(),
    "lower case": lambda text: text.lower().encode(),
    "comments": lambda text: ("# {é\n" + text.replace("\n", " # a [note} D9\n")).encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def matching():
    return lambda model, shots: decode(model, shots, "pymatching")


@pytest.fixture
def bp(device):
    return lambda model, shots: decode(model, shots, "relay_bp", device=device)


@pytest.fixture(params=["pymatching", "relay_bp"])
def any_decoder(request, device):
    """Decodes with each decoder in turn. Matching runs on the host whatever the device."""
    return lambda model, shots: decode(model, shots, request.param, device=device)


def weight(*probabilities):
    """Returns the weight of a correction that has errors of these probabilities."""
    return sum(math.log((1 - p) / p) for p in probabilities)


def rows(width, *ones):
    """Returns a row of `width` bits for each list of the indices that are 1."""
    bits = np.zeros((len(ones), width), np.uint8)
    for row, indices in zip(bits, ones, strict=True):
        row[list(indices)] = 1
    return bits


def all_shots(width):
    return list(itertools.product((0, 1), repeat=width))


def check(decoder, text, answers):
    """Decodes the syndromes in `answers` with the model in `text`, and checks the results.

    `answers` maps detection events to (flipped observables, weight), or to None if no errors
    explain them.
    """
    model = qec.model.from_dem_text(text)
    result = decoder(model, rows(model.num_detectors, *answers))
    for shot, (events, answer) in enumerate(answers.items()):
        assert result.status[shot] == (SOLVED if answer else UNEXPLAINED), events
        assert result.weight[shot] == pytest.approx(answer[1] if answer else math.inf, abs=1e-4)
        if answer:
            assert np.flatnonzero(result.observables[shot]).tolist() == answer[0], events


def assert_same_results(first, second):
    for field in ("observables", "status", "weight"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field), field)


@pytest.mark.parametrize("line_end", ["\v", "\f", "\x85", "\u2028", "\u2029"])
def test_a_comment_does_not_hide_lines_with_unknown_ends(line_end):
    for parse, text in (
        (qec.model.from_dem_text, CLEAN_MODEL),
        (qec.circuit.from_text, CLEAN_CIRCUIT),
    ):
        with pytest.raises(ValueError, match="lines must end in LF, CRLF or CR"):
            parse(f"# a note\n{text}".replace("\n", line_end) + "\n")
        among_known_ends = parse(f"# a{line_end}note\n{text}")
        assert among_known_ends.num_detectors == parse(text).num_detectors


HYPEREDGE = "error(0.1) D0 D1 D2 L0\nerror(0.01) D0\nerror(0.01) D1\nerror(0.01) D2"


def test_bp_decodes_an_error_on_three_detectors(bp):
    check(bp, HYPEREDGE, {(0, 1, 2): ([0], weight(0.1)), (1,): ([], weight(0.01))})


@pytest.mark.parametrize("tail", ["", " ^ D3"])
def test_matching_refuses_an_error_on_three_detectors_and_names_the_way_out(tail):
    model = qec.model.from_dem_text(f"error(0.2) D3\nerror(0.1) D0 D1 D2 L0{tail}")
    with pytest.raises(ValueError, match=r"error\(0\.1\) D0 D1 D2 L0.*relay_bp.*decompose"):
        qec.decoder(model, "pymatching")


def test_a_circuit_is_decomposed_for_matching(matching):
    circuit = qec.circuit.builtin("surface", distance=3, p=0.01)
    reference = stim.Circuit(circuit.text())
    with pytest.raises(ValueError, match="detectors at once"):
        qec.decoder(qec.model.from_dem_text(str(reference.detector_error_model())), "pymatching")
    shots = reference.compile_detector_sampler(seed=1).sample(300)
    ours = matching(qec.model.from_circuit(circuit), shots)
    stims = matching(str(reference.detector_error_model(decompose_errors=True)), shots)
    assert ours.observables.any()
    np.testing.assert_array_equal(ours.observables, stims.observables)
    np.testing.assert_allclose(ours.weight, stims.weight, atol=1e-4)


def test_a_circuit_that_cannot_be_decomposed_goes_to_the_ensemble():
    text = "E(0.1) X0 X1 X2\nM 0 1 2\nDETECTOR rec[-1]\nDETECTOR rec[-2]\nDETECTOR rec[-3]"
    model = qec.model.from_circuit(qec.circuit.from_text(text))
    with pytest.raises(ValueError, match=r"cannot decompose.*relay_bp"):
        qec.decoder(model, "pymatching")
    assert qec.decoder(model).decoder_name() == "ensemble"


SEPARATED = "error(0.1) D0 D1 L0 ^ D1 D2 L1"


def test_matching_takes_separated_components_as_edges(matching):
    one, both = weight(0.1), weight(0.1, 0.1)
    check(matching, SEPARATED, {(0, 1): ([0], one), (1, 2): ([1], one), (0, 2): ([0, 1], both)})


def test_bp_takes_the_xor_of_separated_components(bp):
    check(bp, SEPARATED, {(0, 2): ([0, 1], weight(0.1)), (0, 1): None, (1, 2): None})


MEANINGS = {
    "a repeated detector cancels": (
        "error(0.1) D0 D1 D1 L0",
        {(0,): ([0], weight(0.1)), (0, 1): None},
    ),
    "cancelling leaves an edge of four detectors": (
        "error(0.1) D2 D0 D2 D1 L0",
        {(0, 1): ([0], weight(0.1))},
    ),
    "a repeated observable cancels": (
        "error(0.1) D0 L0 L1 L0 L2 L2 L2",
        {(0,): ([1, 2], weight(0.1))},
    ),
    "a repeated component cancels": (
        "error(0.1) D0 L0 ^ D1 L1 ^ D0 L0",
        {(1,): ([1], weight(0.1)), (0,): None},
    ),
    "identical effects merge": (
        "error(0.1) D0 D1 L0\nerror(0.2) L0 D1 D0",
        {(0, 1): ([0], weight(0.1 * 0.8 + 0.2 * 0.9))},
    ),
    "merged errors outweigh a likelier single one": (
        "error(0.1) D0 L0\nerror(0.15) D0\nerror(0.1) D0 L0",
        {(0,): ([0], weight(0.18))},
    ),
    "p = 0 is dropped": (
        "error(0) D0 L0\nerror(0) D0 D1 D2\nerror(0.1) D1",
        {(0,): None, (1,): ([], weight(0.1))},
    ),
    "p = 0.5 weighs nothing": (
        "error(0.5) D0 L0\nerror(0.1) D0 D1",
        {(): ([], 0), (0,): ([0], 0), (1,): ([0], weight(0.1))},
    ),
    "p = 0.5 everywhere": (
        "error(0.5) D0 L0\nerror(0.5) D0 D1",
        {(): ([], 0), (0,): ([0], 0), (1,): ([0], 0), (0, 1): ([], 0)},
    ),
    "p > 0.5 is applied up front": (
        "error(0.9) D0 L0\nerror(0.2) D0 D1",
        {(0,): ([0], 0), (): ([], weight(0.1)), (1,): ([0], weight(0.2))},
    ),
    "p > 0.5 beats another likely error": (
        "error(0.9) D0 L0\nerror(0.8) D0",
        {(): ([0], 0), (0,): ([0], weight(0.2))},
    ),
    "p > 0.5 merges": (
        "error(0.9) D0 L0\nerror(0.2) D0 L0",
        {(0,): ([0], 0), (): ([], weight(0.26))},
    ),
    "p = 1 is a fixed flip": (
        "error(1) D0 D1 D2 L0\nerror(0.1) D0 L1",
        {(0, 1, 2): ([0], 0), (1, 2): ([0, 1], weight(0.1)), (): None},
    ),
    "p = 1 twice cancels": ("error(1) D0 L0\nerror(1) D0 L0", {(): ([], 0), (0,): None}),
    "an undetectable error is accepted": (
        "error(0.1) L0\nerror(0.9) L1\nerror(0.2) D0 L2",
        {(): ([1], 0), (0,): ([1, 2], weight(0.2))},
    ),
    "no errors": ("detector D1\nlogical_observable L0", {(): ([], 0), (1,): None}),
    "no detectors": ("error(0.1) L0", {(): ([], 0)}),
    "no observables": ("error(0.1) D0", {(): ([], 0), (0,): ([], weight(0.1))}),
    "nothing at all": ("", {(): ([], 0)}),
    "untouched detectors": (
        "error(0.1) D1 L0\ndetector D20",
        {(20,): None, (1,): ([0], weight(0.1)), (0,): None, (1, 9): None, (): ([], 0)},
    ),
    "no boundary": (
        "error(0.1) D0 D1 L0\nerror(0.2) D1 D2",
        {(0,): None, (0, 2): ([0], weight(0.1, 0.2)), (0, 1, 2): None, (1, 2): ([], weight(0.2))},
    ),
    "disconnected components": (
        "error(0.1) D0 D1 L0\nerror(0.2) D2 D3\nerror(0.3) D4 L1",
        {(0, 2): None, (0, 1, 4): ([0, 1], weight(0.1, 0.3)), (3, 4): None, (): ([], 0)},
    ),
}


@pytest.mark.parametrize(("text", "answers"), MEANINGS.values(), ids=MEANINGS)
def test_unusual_models_have_their_stated_meaning(any_decoder, text, answers):
    check(any_decoder, text, answers)


@pytest.mark.parametrize("detectors", [(0,), (0, 1)])
@pytest.mark.parametrize("order", [1, -1])
def test_the_likelier_of_parallel_errors_wins_in_any_order(any_decoder, detectors, order):
    targets = " ".join(f"D{index}" for index in detectors)
    lines = [f"error(0.1) {targets} L0", f"error(0.2) {targets} L1"][::order]
    check(any_decoder, "\n".join(lines), {detectors: ([1], weight(0.2))})


def test_matching_breaks_a_tie_of_parallel_errors_alike_in_any_order(matching):
    lines = ["error(0.1) D0 L0", "error(0.1) D0 L1"]
    assert_same_results(*(matching("\n".join(lines[::order]), [[1]]) for order in (1, -1)))


def test_parallel_errors_are_kept_and_identical_ones_counted_once():
    text = "error(0.1) D0 L0\nerror(0.2) D0 L1\nerror(0.3) D0 L1\nerror(0) D0\nerror(1) D1"
    assert qec.model.from_dem_text(text).num_errors == 2


@pytest.mark.parametrize("tiny", [1e-15, 1e-300, 1e-320])
def test_a_tiny_probability_does_not_coarsen_other_weights(any_decoder, tiny):
    text = f"error(0.1) D0 L0\nerror(0.101) D0 L1\nerror(0.2) D1 D2\nerror({tiny}) D3 L0"
    answers = {(0,): ([1], weight(0.101)), (1, 2): ([], weight(0.2)), (3,): ([0], -math.log(tiny))}
    check(any_decoder, text, answers)


@pytest.mark.parametrize("count", [31, 32, 33, 63, 64, 65, 1000])
def test_every_observable_is_predicted(any_decoder, count):
    text = "".join(f"error(0.1) D{index} L{index}\n" for index in range(count))
    random = np.random.default_rng(count).integers(0, 2, (8, count), np.uint8)
    shots = np.vstack([rows(count, [0], [count - 1], range(count)), random])
    result = any_decoder(text, shots)
    np.testing.assert_array_equal(result.observables, shots)
    np.testing.assert_allclose(result.weight, shots.sum(axis=1) * weight(0.1), rtol=1e-5)


def test_blocks_shifts_coordinates_and_tags_read_as_in_stim(any_decoder):
    text = """
        detector[a tag](0, 1.5) D0
        error[x](0.1) D0 L0
        repeat[outer] 2 {
            repeat 2 {
                error[with { and # inside](0.2) D0 D1
                shift_detectors(0, 1) 1
            }
            error(0.03) D0 L1
        }
        repeat 0 {
            error(0.4) D0 D1 D2
        }
        detector(3) D1
        logical_observable[spare] L3
    """
    reference = stim.DetectorErrorModel(text)
    model = qec.model.from_dem_text(text)
    assert (model.num_detectors, model.num_observables) == (reference.num_detectors, 4)
    shots = all_shots(model.num_detectors)
    assert_same_results(any_decoder(model, shots), any_decoder(str(reference.flattened()), shots))


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_the_spelling_of_a_model_file_changes_nothing(any_decoder, tmp_path, spell):
    (path := tmp_path / "model.dem").write_bytes(spell(CLEAN_MODEL))
    shots = all_shots(4)
    assert_same_results(
        any_decoder(qec.model.from_dem_file(path), shots), any_decoder(CLEAN_MODEL, shots)
    )


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_the_spelling_of_a_circuit_file_changes_nothing(tmp_path, spell):
    (path := tmp_path / "circuit.stim").write_bytes(spell(CLEAN_CIRCUIT))
    assert qec.circuit.from_file(path).text() == CLEAN_CIRCUIT


def nested(depth, body):
    """Returns `body` inside `depth` nested repeat blocks."""
    return "repeat 1 {\n" * depth + f"{body}\n" + "}\n" * depth


PAST_LIMITS = {
    "detectors": (f"detector D{2**24}", f"{2**24 + 1} detectors; the limit is {2**24}"),
    "observables": (f"error(0.1) L{2**16}", f"{2**16 + 1} observables; the limit is {2**16}"),
    "billions of rounds": (
        "repeat 5000000000 {\nerror(0.1) D0\nshift_detectors 1\n}",
        "5000000000 detectors; the limit",
    ),
    "billions of errors": ("repeat 5000000000 {\nerror(0.1) D0\n}", "5000000000 errors; the limit"),
    "billions of empty rounds": ("repeat 5000000000 {\n}", "once unrolled; the limit"),
    "counts that wrap to 0": (
        f"repeat {2**32} {{\nrepeat {2**32} {{\nerror(0.1) D0\n}}\n}}",
        "too many errors",
    ),
    "shifts that wrap to 0": (
        f"repeat 32 {{\nshift_detectors {2**59}\n}}\nerror(0.1) D0",
        "too many detectors",
    ),
    "nesting": (nested(100_000, "error(0.1) D0"), "nested repeat blocks; the limit is 64"),
}


@pytest.mark.parametrize(("text", "message"), PAST_LIMITS.values(), ids=PAST_LIMITS)
def test_a_model_past_a_limit_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        qec.model.from_dem_text(text)


def test_a_model_at_the_limits_is_accepted():
    model = qec.model.from_dem_text(nested(64, f"error(0.1) D{2**24 - 1} L{2**16 - 1}"))
    assert (model.num_detectors, model.num_observables) == (2**24, 2**16)


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("M 0\nREPEAT 5000000000 {\nDETECTOR rec[-1]\n}", "detectors"),
        ("REPEAT 5000000000 {\nM 0\n}", "measurements"),
        ("REPEAT 5000000000 {\nH 0\n}", "once unrolled"),
        (f"M 0\nOBSERVABLE_INCLUDE({2**16}) rec[-1]", "observables"),
        (f"H {2**20}", "qubits"),
        (f"CX sweep[{2**20}] 0", "sweep bits"),
    ],
)
def test_a_circuit_past_a_limit_is_refused(text, what):
    with pytest.raises(ValueError, match=f"{what}; the limit is"):
        qec.circuit.from_text(text)


def test_a_million_detectors_decode(any_decoder):
    last = 10**6 - 1
    text = f"repeat {last} {{\nerror(0.01) D0 D1\nshift_detectors 1\n}}\nerror(0.1) D0 L0"
    check(any_decoder, text, {(last,): ([0], weight(0.1)), (700_000, 700_001): ([], weight(0.01))})


@pytest.mark.parametrize(
    "line",
    [
        "eror(0.1) D0",
        "error(1.5) D0",
        "error(-0.1) D0",
        "error(nan) D0",
        "error(0,1) D0",
        "error D0",
        "error(0.1) X0",
        "error(0.1) D0 ^",
        "error(0.1) D-1",
        "error(0.1",
        "shift_detectors",
    ],
)
def test_a_bad_line_of_a_model_is_named_with_its_file(tmp_path, line):
    (path := tmp_path / "bad.dem").write_text(f"# first\nrepeat 2 {{\n{line}\n}}\n")
    with pytest.raises(ValueError) as caught:
        qec.model.from_dem_file(path)
    assert f"{path}, line 3 ('{line}')" in str(caught.value)


@pytest.mark.parametrize(
    ("load", "contents", "message"),
    [
        (qec.model.from_dem_file, CLEAN_CIRCUIT, " is a circuit, not a detector error model"),
        (qec.circuit.from_file, CLEAN_MODEL, " is a detector error model, not a circuit"),
        (qec.circuit.from_file, "H 0\r\nCX 0\r\n", ", line 2 ('CX 0')"),
        (qec.circuit.from_file, "M 0\nDETECTOR rec[-2]", ": 'DETECTOR rec[-2]' looks back"),
        (qec.model.from_dem_file, "repeat 2 {\nerror(0.1) D0\n", ": Unterminated block"),
        (qec.model.from_dem_file, "\0\1\2", " is not text"),
        (qec.model.from_dem_file, None, "': No such file"),
    ],
    ids=["circuit", "model", "bad gate", "lookback", "open block", "binary", "missing"],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, load, contents, message):
    path = tmp_path / "input"
    if contents is not None:
        path.write_bytes(contents.encode())
    with pytest.raises(ValueError) as caught:
        load(path)
    assert f"{path}{message}" in str(caught.value)


def test_a_circuit_with_a_random_detector_is_refused():
    circuit = qec.circuit.from_text("H 0\nM 0\nDETECTOR rec[-1]")
    with pytest.raises(ValueError, match=r"has no error model.*non-deterministic"):
        qec.decoder(qec.model.from_circuit(circuit))


def test_samples_of_a_model_with_likely_errors_are_all_explained(any_decoder, device):
    text = "error(1) D0 L0\nerror(0.9) D1 D2 L1\nerror(0.5) D3 L2\nerror(0.1) D2 D4 L3"
    model = qec.model.from_dem_text(text)
    shots, truth = sample(model, 2000, device=device)
    np.testing.assert_allclose(truth.mean(axis=0), [1, 0.9, 0.5, 0.1], atol=0.05)
    result = any_decoder(model, shots)
    assert (result.status == SOLVED).all()
    np.testing.assert_array_equal(result.observables, truth)
