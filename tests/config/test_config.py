"""Tests the server's YAML: what it means, what is refused, and its export to CUDA-Q."""

import copy
import re

import numpy as np
import pytest
import yaml
from gnuradio import qec
from server_support import identity, run_server, server, write_config

from support import fuzz, run_block, unpack


def phase(name, rates, **spec):
    return {"name": name, "spec": {"num_faults": len(rates), "error_rates": rates} | spec}


def band(name, rows):
    return {"name": name, "spec": {"H_sparse": rows}}


# This is a repetition code of three bits. Its middle phase has measurement errors too.
CHUNKS = {
    "seam": {"from": "next", "to": "last"},
    "connections": [{"from": a, "to": b} for a, b in ["bc", "bb", "ab"]],
    "num_rounds": 4,
    "phases": [
        phase("a", [0.01], H_sparse=[0, -1, -1], O_sparse=[-1]),
        phase(
            "b",
            [0.1, 0.2, 0.3],
            O_sparse=[0, -1],
            seam_specs=[band("next", [2, -1, -1]), band("last", [0, 1, 2, -1, 1, -1])],
        ),
        phase("c", [0.4], O_sparse=[0, -1], seam_specs=[band("last", [-1, 0, -1])]),
    ],
}


def chunked(kind="pymatching", **changes):
    return {"id": 0, "type": kind, "dem_chunks": copy.deepcopy(CHUNKS) | changes}


def exported(folder, decoders, **transport):
    """Returns the parsed result of the server's --export for those decoders."""
    done = run_server(write_config(folder, decoders, **transport), "--export=-")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)


def test_chunks_expand_to_these_matrices(tmp_path):
    (flat,) = exported(tmp_path, [chunked()])["decoders"]
    assert (flat["block_size"], flat["syndrome_size"]) == (8, 8)
    checks = [[0], [], [0, 1, 2, 3], [2], [3, 4, 5, 6], [5], [6], [7]]
    assert flat["H_sparse"] == [index for row in checks for index in [*row, -1]]
    assert flat["O_sparse"] == [1, 4, 7, -1]
    assert flat["D_sparse"] == [0, -1, 1, -1] + [x for j in range(2, 8) for x in (j - 2, j, -1)]
    rates = flat["decoder_custom_args"]["error_rate_vec"]
    assert rates == [0.01, 0.1, 0.2, 0.3, 0.1, 0.2, 0.3, 0.4]
    own = chunked() | {"decoder_custom_args": {"error_rate_vec": [0.25] * 8}, "block_size": 0}
    (flat,) = exported(tmp_path, [own])["decoders"]
    assert flat["decoder_custom_args"]["error_rate_vec"] == [0.25] * 8


def test_repeats_empty_observables_and_a_flat_form_beside_chunks(tmp_path):
    odd = {"H_sparse": [0, 0, -1, 1, -1, 2, -1], "O_sparse": [0, 1, 1, -1, -1, 2, -1]}
    odd["D_sparse"] = [0, -1, 1, -1, 2, 4, 4, -1]
    decoders = [identity(7, **odd, dem_chunks=CHUNKS), chunked("single_error_lut")]
    with server(write_config(tmp_path, decoders)) as started:
        calls = started.calls(7)
        for bits, flips in [([1, 0, 0], [1, 0]), ([0, 1, 0], [0, 0]), ([0, 0, 1], [0, 1])]:
            assert [calls.enqueue(bits), calls.get(2)] == [0, 4]
            assert [calls.enqueue([1, 1]), calls.get(2)] == [0, flips]
        calls = started.calls(0)
        assert [calls.enqueue([0, 0, 1, 0, 1, 0, 1, 0]), calls.get(1)] == [0, [1]]
        warnings = started.stop().stderr
    assert "dem_chunks: is not used, since H_sparse is given" in warnings


def test_by_default_the_first_of_parallel_edges_gives_the_observables(tmp_path):
    decoder = {"id": 0, "type": "pymatching", "block_size": 2, "syndrome_size": 1}
    decoder |= {"H_sparse": [0, 1, -1], "O_sparse": [1, -1], "D_sparse": [0, -1]}
    decoder["decoder_custom_args"] = {"error_rate_vec": [0.1, 0.0001]}
    with server(write_config(tmp_path, [decoder])) as started:
        assert [started.calls().enqueue([1]), started.calls().get(1)] == [0, [0]]


RELAY = {"bp_method": 3, "composition": 1, "gamma0": 0.1, "gamma_dist": [-0.24, 0.66]}
RELAY["srelay_config"] = {"num_sets": 3, "stopping_criterion": "NConv", "stop_nconv": 2}


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("pymatching", {}),
        ("multi_error_lut", {"lut_error_depth": 2}),
        ("nv-qldpc-decoder", RELAY | {"basis": "Z"}),
    ],
)
def test_a_circuits_export_gives_the_same_answers(tmp_path, kind, arguments):
    code = qec.circuit.builtin("surface", distance=3, p=0.01)
    code = qec.circuit.from_text(code.text() + "\nM 0")
    (tmp_path / "code.stim").write_text(code.text())
    decoder = {"id": 3, "type": kind, "circuit": "code.stim", "decoder_custom_args": arguments}
    config = write_config(tmp_path, [decoder | {"device": "host"}], "udp", args=["--num-slots=4"])
    done = run_server(config, f"--export={tmp_path}/flat.yaml")
    assert (done.returncode, done.stdout) == (0, "")
    assert "device: is left out" in done.stderr
    flat = yaml.safe_load((tmp_path / "flat.yaml").read_text())
    assert flat["transport"] == {"provider": "udp", "args": ["--num-slots=4"]}
    assert not {"circuit", "device"} & set(flat["decoders"][0])
    (shots,) = run_block(qec.circuit_sampler(code, num_shots=300, seed=1, measurements=True))
    answers = []
    for path in (config, tmp_path / "flat.yaml"):
        with server(path, CUDA_VISIBLE_DEVICES="") as started:
            client = qec.remote_decoder(
                code.num_measurements, 1, decoder_id=3, endpoint=started.endpoint()
            )
            answers.append(unpack(run_block(client, [shots])[0], 1))
    assert np.array_equal(*answers)
    assert 10 < answers[0].sum() < 150


def refusal(config, *flags):
    """Asserts that the server refuses a configuration, and returns its error message."""
    done = run_server(config, "--timeout=1", *flags)
    assert done.returncode == 1
    assert "READY" not in done.stdout
    return re.search("^ERROR: (.*)", done.stderr, re.MULTILINE)[1]


def arguments(kind, **keys):
    return identity(0, kind, decoder_custom_args=keys)


def without(decoder, key):
    return {name: value for name, value in decoder.items() if name != key}


PARALLEL = arguments("pymatching", merge_strategy="disallow") | {"H_sparse": [0, 1, -1, 2, -1, -1]}
WRONG = [
    (identity(colour=1), "colour", "is not a key here"),
    (identity(colour=None), "colour", "is not a key here"),
    (without(identity(), "D_sparse"), "", "needs the key D_sparse"),
    ({"id": 0, "type": "auto"}, "", "needs a model"),
    (identity(-1), "id", "from 0 to 4294967295, not '-1'"),
    (identity(block_size=3.5), "block_size", "whole number"),
    (identity(syndrome_size=4), "H_sparse", "has 3 rows, but syndrome_size is 4"),
    (identity(H_sparse=[0, -1, 3, -1, 2, -1]), "H_sparse", "row 1 has '3'.*block_size"),
    (identity(O_sparse=[0, -1, 1]), "O_sparse", "must end with -1"),
    (identity(O_sparse="0 -1"), "O_sparse", "must be a list"),
    (identity(D_sparse=[0, -1, -1, 2, -1]), "D_sparse", "row 1 is empty"),
    (identity(dispatch="gpu"), "dispatch", "unknown dispatch 'gpu'"),
    (identity(0, "pymatching", dispatch="device_graph"), "dispatch", "runs on the CPU"),
    (identity(scheduler=True), "scheduler", "needs the dispatch device_graph"),
    (identity(cuda_device_id=99), "cuda_device_id", "'cuda:99' is not available"),
    (identity(core=9999), "core", "not one of this process's"),
    (identity(check_counter="perhaps"), "check_counter", "true or false"),
    (identity(0, "trt_decoder"), "type", "'trt_decoder' is not supported"),
    (identity(0, "chromobius"), "type", "'chromobius' is not supported"),
    (identity(0, "guess"), "type", "unknown decoder 'guess'"),
    (identity(dispatch=None), "dispatch", "must be one value, not nothing"),
    (identity(check_counter=None), "check_counter", "true or false, not nothing"),
    (arguments("pymatching", bogus=None), "bogus", "no parameter 'bogus'"),
    (arguments("pymatching", bogus={}), "bogus", "no parameter 'bogus'"),
    (arguments("pymatching", srelay_config={}), "srelay_config", "no parameter"),
    (arguments("pymatching", error_rate_vec=None), "error_rate_vec", "must be a list.*not ''"),
    (arguments("nv-qldpc-decoder", srelay_config={"num_sets": None}), "num_sets", "whole number"),
    (identity("0x-0"), "id", "not '0x-0'"),
    (identity(O_sparse=[0, "0x-1"]), "O_sparse", "row 0 has '0x-1'"),
    (identity(O_sparse=[0, "+-1"]), "O_sparse", "row 0 has '.-1'"),
    (identity(**{"<<": {"core": 0}}), "<<", "merges are not supported"),
    (arguments("sliding_window", window_size=2), "decoder_custom_args", "needs error_rate_vec"),
    (arguments("single_error_lut", lut_error_depth=1), "lut_error_depth", "it takes none"),
    (arguments("multi_error_lut", lut_error_depth=4), "lut_error_depth", "at most the 3 errors"),
    (arguments("pymatching", error_rate_vec=[0.1]), "error_rate_vec", "has 1 numbers"),
    (arguments("pymatching", error_rate_vec=[0.1, "x"]), "error_rate_vec", "'x' is not a number"),
    (arguments("nv-qldpc-decoder", osd_method=4), "osd_method", "from 0 to 3"),
    (arguments("nv-qldpc-decoder", srelay_config={"legs": 1}), "srelay_config.legs", "no param"),
    (
        arguments("nv-qldpc-decoder", explicit_gammas=[[0], [0], [0]]),
        "explicit_gammas",
        "rows of 1",
    ),
    (PARALLEL, "merge_strategy", "merge_strategy is disallow, but two errors flip just D0"),
    (identity(0, "pymatching", H_sparse=[0, -1] * 3), "type", "column 0 flips 3 detectors"),
    ({"id": 0, "type": "auto", "dem": "absent.dem"}, "dem", "absent.dem.*No such file"),
    (identity(dem="x.dem"), "block_size", "does not go with dem"),
    (chunked() | {"O_sparse": [0, -1]}, "O_sparse", "does not go with dem_chunks"),
    (chunked(num_rounds=2), "num_rounds", "from 3 to"),
    (chunked(num_rounds=2**24), "dem_chunks", "expands to over"),
    (chunked(connections=[{"from": a, "to": b} for a, b in ["ab", "ba"]]), "connections", "cycle"),
    (chunked(connections=[{"from": a, "to": b} for a, b in ["ab", "ac"]]), "connections[1]", "bra"),
    (chunked(connections=[{"from": a, "to": b} for a, b in ["ca"]]), "phases[2].spec", "0 outgo"),
    (chunked(connections=[{"from": "a", "to": "z"}]), "to", "no phase 'z'"),
]


@pytest.mark.parametrize(("decoder", "key", "cause"), WRONG, ids=[each[2] for each in WRONG])
def test_a_wrong_decoder_is_refused_with_its_line_key_and_cause(tmp_path, decoder, key, cause):
    config = write_config(tmp_path, [identity(5), decoder])
    file, line, path, why = re.match(r"(.*?):(\d+): (\S+): (.*)", refusal(config)).groups()
    assert file == str(config)
    assert path.startswith("decoders[1]")
    assert path.endswith(key or "decoders[1]")
    outer = path.split(".")[1] if key else "id"
    assert int(line) == 9 + list(decoder).index(outer)
    assert re.search(cause, why)


ONE = "\ndecoders: [{id: 0, type: auto, dem: a.dem}]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", ":1: a configuration must be a map"),
        ("syndrome_mapping: [{id: 16}]" + ONE, "id: must be a whole number from 0 to 15"),
        ("syndrome_mapping: [{id: 1}, {id: 1}]" + ONE, r"\[1\].id: is given twice"),
        ("syndrome_mapping: [{id: 1, type: last}]" + ONE, "one of bulk, final, not 'last'"),
        ("syndrome_mapping: [{id: 1, vps: [[1]]}]" + ONE, "vps: must be"),
        ("decoders: []", ":1: decoders: must list 1 to 256"),
        ("decoders:\n  - id: 0\n    id: 1", r":3: decoders\[0\].id: is given twice"),
        ("decoders:\n  - {id: 0\nx", r":\d: this is not YAML"),
        ("decoders: []\n---\ndecoders: []", ":3: there is more after"),
        ("decoders:\n\t- id: 0\n\t  type: auto", "line 2 is indented with a tab"),
        ("decoders:\n  - id: 0\n  \xa0 type: auto", ":3: this line has a no-break space"),
        ("decoders:\r  - id: 0\r    id: 1", r":3: decoders\[0\].id: is given twice"),
        (",", ":1: there is more after"),
        ("[" * 100_000, "this is not YAML"),
        ("decoders: [{id: 0, type: auto, decoder_custom_args: &a {b: *a}}]", "one key too many"),
    ],
    ids=range(15),
)
def test_wrong_yaml_is_refused(tmp_path, text, cause):
    (tmp_path / "wrong.yaml").write_text(text)
    assert re.search(cause, refusal(tmp_path / "wrong.yaml"))


@pytest.mark.parametrize(
    ("keys", "name"), [("{max_iterations:50}", "max_iterations:50"), ("{clip_value: 0,625}", "625")]
)
@pytest.mark.parametrize("flag", ["--check", "--export=-"])
def test_a_slip_in_a_flow_map_is_refused(tmp_path, keys, name, flag):
    config = write_config(tmp_path, [identity(0, "nv-qldpc-decoder")])
    config.write_text(f"{config.read_text()}    decoder_custom_args: {keys}")
    assert f"has no parameter '{name}'" in refusal(config, flag)


def test_empty_maps_pass_and_what_is_not_used_gets_a_warning(tmp_path):
    decoders = [
        arguments("nv-qldpc-decoder", srelay_config={}),
        arguments("nv-qldpc-decoder", srelay_config=None, gamma0=0.5) | {"id": 1},
        identity(0x10, decoder_custom_args=None) | {"id": "0x10"},
    ]
    done = run_server(write_config(tmp_path, decoders, device_graph={"provider": "shm"}), "--check")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"WARNING: .*?:(\d+): (.*)", done.stderr) == [
        ("26", "transport.device_graph: is not used, since every decoder's dispatch is host"),
        ("17", "decoders[1].decoder_custom_args.gamma0: is not used by bp_method 0"),
    ]


def test_ids_must_differ_and_rings_must_fit(tmp_path):
    assert ":9: decoders[1].id: 4 is taken, in line 2" in refusal(
        write_config(tmp_path, [identity(4), identity(4)])
    )
    many = [identity(number, dispatch="device_graph", device="host") for number in range(33)]
    assert "decoders[32].dispatch: host has room for 32" in refusal(write_config(tmp_path, many))
    many = [each | {"scheduler": True} for each in many]
    assert "decoders[8].scheduler: host has room for 8" in refusal(write_config(tmp_path, many))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_may_come_from_windows(tmp_path, encoding):
    config = write_config(tmp_path, [identity()])
    config.write_text("# café\n" + config.read_text(), encoding=encoding, newline="\r\n")
    assert run_server(config, "--check").returncode == 0


def test_what_would_change_the_answers_or_the_input_is_not_exported(tmp_path):
    for decoder, cause in [
        (identity(check_counter=True), "check_counter: cannot be exported"),
        (arguments("nv-qldpc-decoder", gamma_ensemble_size=3), "1, 2, 4 and 8 only"),
        (arguments("nv-qldpc-decoder", bp_method=2), "gamma0 is needed"),
        (arguments("nv-qldpc-decoder", kernel="best"), "one of auto, fitted, generic"),
        (identity(0, "relay_bp"), "knows Relay-BP as nv-qldpc-decoder"),
        ({"id": 0, "type": "auto", "circuit": "odd.stim"}, "detector 0 is 1 when"),
    ]:
        (tmp_path / "odd.stim").write_text("X 0\nX_ERROR(0.1) 0\nM 0\nDETECTOR rec[-1]")
        assert cause in refusal(write_config(tmp_path, [decoder]), "--export=-")
    config = write_config(tmp_path, [identity()])
    assert "would overwrite" in refusal(config, f"--export={config}")
    assert "H_sparse" in config.read_text()


def test_the_export_needs_no_gpu_and_has_the_keys_that_cudaq_needs(tmp_path):
    relay = without(RELAY, "srelay_config")
    given = [relay | {"kernel": "fitted", "gamma_ensemble_size": 4}, {"gamma_ensemble_size": 1}]
    given += [{"bp_method": 2, "gamma0": 0.5, "use_sparsity": False, "precision": "auto"}]
    common = {"cuda_device_id": 99, "check_counter": False, "fail_on_give_up": False}
    decoders = [
        identity(number, "nv-qldpc-decoder", decoder_custom_args=keys, **common)
        for number, keys in enumerate(given)
    ]
    done = run_server(write_config(tmp_path, decoders), "--export=-")
    assert done.returncode == 0, done.stderr
    flat = yaml.safe_load(done.stdout)["decoders"]
    legs = {"pre_iter": 80, "num_sets": 300, "stopping_criterion": "FirstConv"}
    assert [each.get("decoder_custom_args") for each in flat] == [
        relay | {"use_sparsity": True, "srelay_config": legs, "gamma_ensemble_size": 4},
        None,
        {"bp_method": 2, "gamma0": 0.5, "use_sparsity": True},
    ]
    assert (flat[0]["cuda_device_id"], "check_counter" in flat[0]) == (99, False)
    assert re.findall(r"WARNING: .*args\.(\w+): ", done.stderr) == ["kernel", "gamma_ensemble_size"]


@pytest.mark.parametrize(
    ("keys", "transport", "warnings"),
    [
        ({}, {"provider": "udp", "args": ["--port=0", "--slot-size=512"]}, []),
        ({}, {"provider": "shm"}, ["has no provider shm"]),
        ({}, {"args": ["--bind=127.0.0.2"]}, ["ignores --bind"]),
        ({}, {"args": ["--port=5000"]}, ["given one --port"]),
        ({"dispatch": "device_graph"}, {}, ["all on device_graph"]),
    ],
)
def test_the_export_warns_of_rings_that_only_we_have(tmp_path, keys, transport, warnings):
    config = write_config(tmp_path, [identity(0, **keys), identity(1, **keys)], **transport)
    done = run_server(config, "--export=-")
    assert done.returncode == 0
    for line, ending in zip(done.stderr.splitlines(), warnings, strict=True):
        assert re.fullmatch(rf"WARNING: {config}:\d+: .*CUDA-Q.*{ending}", line)


def test_what_matching_takes_that_cudaqs_refuses(tmp_path):
    """The cases are a rate of 0, a rate above 0.5, and a column with no detector."""
    decoder = arguments("pymatching", error_rate_vec=[0, 0.9, 0.1, 0.1])
    with server(write_config(tmp_path, [decoder | {"block_size": 4}])) as started:
        calls = started.calls()
        for bits, answer in [([0, 1, 1], [0, 1, 1]), ([0, 0, 0], [0, 0, 0]), ([1, 0, 0], 3)]:
            assert [calls.enqueue(bits), calls.get()] == [0, answer]


def test_no_text_upsets_the_parser(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    flat = identity(1, decoder_custom_args=RELAY | {"explicit_gammas": [[1, 2]]})
    node = {"id": "w", "type": "a", "window_size": 3, "arbitrary_length": True}
    edges = [{"from": "dets", "to": "w"}, {"from": "w", "to": "output"}]
    graph = without(chunked(), "type") | {"task_graph": {"nodes": [node], "edges": edges}}
    seeds = [[chunked()], [flat], [graph], [{"id": 0, "type": "a", "dem": "b"}]]
    for index, decoders in enumerate(seeds):
        write_config(tmp_path, decoders, "udp", args=["x"]).rename(corpus / str(index))
    sources = [
        "config/server_config.cc",
        "config/dem_chunks.cc",
        "config/model_keys.cc",
        "config/task_graph.cc",
        "config/task_graph_edges.cc",
        "config/yaml_field.cc",
        "model/io/file.cc",
        "util/resource_limits.cc",
    ]
    (unit := tmp_path / "unit.cc").write_text(
        "".join(f'#include "{source}"\n' for source in sources)
    )
    sources, flags = ["tests/config/config_fuzzer.cc", unit], ["-lyaml-cpp", "-lfmt"]
    report = fuzz(tmp_path, sources, flags, ["-runs=30000", "-max_len=1500", "-timeout=20", corpus])
    assert int(re.search(r"(\d+) were accepted", report)[1]) > 30
