"""Tests what GRC's editor shows: the definitions, and which values turn a block red and why."""

import os
import re
import shlex

import pytest
import yaml
from gnuradio import gr, qec
from gnuradio.grc.core.utils.epy_block_io import extract
from gnuradio.qec import qec_python

from grc_support import DEFINITIONS, EXAMPLES, drawing_of, errors_in, opened, platform
from support import ROOT

MODELS = {
    "model": ("model", {"distance": 3}),
    "bicycle": ("model", {"code": "bb72", "rounds": 2}),
    "flat": ("variable", {"value": "qec.model.from_dem_text('error(0.1) D0 D1 L0')"}),
}
REQUIRED_VALUES = {"shot_file_source": {"path": os.devnull}, "shot_file_sink": {"path": os.devnull}}
KINDS = sorted(name.removeprefix("qec_") for name in DEFINITIONS)


def ids_of(kind):
    return {parameter["id"] for parameter in DEFINITIONS[f"qec_{kind}"]["parameters"]}


def reasons_of(block):
    """Returns a block's errors, without missing wires and the quoted calls of failed checks."""
    errors = [error for _, error in block.iter_error_messages()]
    reasons = [re.sub(r"^Failed to eval '.*?\)': ", "", error) for error in errors]
    return "\n".join(reason for reason in reasons if reason != "Port is not connected.")


def edited(kind, values, models=MODELS):
    """Returns a flowgraph with one such block, and that block's errors other than missing wires."""
    assert set(values) <= ids_of(kind)
    graph = opened(drawing_of(models | {"edited": (kind, REQUIRED_VALUES.get(kind, {}) | values)}))
    return graph, reasons_of(graph.get_block("edited"))


def construct(graph):
    """Runs the edited block's line of the generated script, and returns the block."""
    block = graph.get_block("edited")
    code = block.templates.render("make") or block.get_var_make().split(" = ", 2)[2]
    return eval(code, graph.namespace | {"shlex": shlex})


def decoding(name, parameters="", **others):
    """Returns the values of a block that has this decoder with these parameters."""
    return {"decoder": name, "parameters": f"dict({parameters})"} | others


def test_every_block_has_a_definition_and_a_reference_entry():
    blocks = [
        name
        for name in qec.__all__
        if gr.gr_python.block in getattr(getattr(qec, name), "__mro__", ())
    ]
    assert {*blocks, "model", "mesh"} == set(KINDS)
    reference = (ROOT / "docs/blocks.md").read_text()
    assert [name for name in blocks if f"## {name}\n" not in reference] == []


@pytest.mark.parametrize("grc", EXAMPLES, ids=lambda path: path.name)
def test_an_example_has_no_unknown_parameter(grc):
    # GRC silently ignores an unknown parameter.
    for block in yaml.safe_load(grc.read_text())["blocks"]:
        known = {parameter["id"] for parameter in platform().blocks[block["id"]].parameters_data}
        if block["id"] == "epy_block":
            known |= {key for key, _ in extract(block["parameters"]["_source_code"]).params}
        assert set(block["parameters"]) <= known


@pytest.mark.parametrize("grc", EXAMPLES, ids=lambda path: path.name)
def test_an_example_opens_without_an_error_from_any_folder(grc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = platform().make_flow_graph(str(grc))
    graph.validate()
    assert errors_in(graph) == ""


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"model"}))
def test_a_block_says_which_parameters_can_change_while_it_runs(kind):
    definition = DEFINITIONS[f"qec_{kind}"]
    callbacks = str(definition["templates"].get("callbacks", ""))
    live = [
        p["label"] for p in definition["parameters"] if re.search(rf"{{ ?{p['id']}\b", callbacks)
    ]
    sentence = definition["documentation"].partition("While the flowgraph runs, ")[2]
    assert sentence.startswith("only" if live else "no parameter can change")
    assert [label for label in live if label not in sentence] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_block_is_filed_documented_and_valid(kind):
    graph, errors = edited(kind, {})
    block = graph.get_block("edited")
    assert errors == ""
    assert (block.category[0], len(block.category)) == ("QEC", 2)
    assert block.documentation[""]
    assert "path" not in block.params or block.params["path"].dtype.startswith("file_")
    assert construct(graph) is not None


@pytest.mark.parametrize("kind", ["decoder", "window_decoder", "decoder_handler"])
def test_a_menu_offers_every_decoder(kind):
    offered = set(edited(kind, {})[0].get_block("edited").params["decoder"].options)
    assert offered - {"auto", "sliding_window"} == {each["name"] for each in qec_python.decoders()}


WRONG_ANYWHERE = {
    "device": "gpu",
    "ring_bytes": -1,
    "vlen": 2**30 + 1,
    "seed": 0.5,
    "key": -1,
    "core": 0.5,
    "num_shots": -1,
    "num_bits": 2**30 + 1,
    "num_patches": 0,
    "decoder_id": 2**32,
    "timeout": 0,
    "model": 5,
}


@pytest.mark.parametrize(("key", "value"), WRONG_ANYWHERE.items())
def test_every_block_that_has_a_common_parameter_checks_it(key, value):
    kinds = [kind for kind in KINDS if key in ids_of(kind)]
    assert kinds
    assert [kind for kind in kinds if not edited(kind, {key: value})[1]] == []


SLIDING = "inner_decoder_name='relay_bp', window_size=2, "
# Each row has a kind of block, its values, and some of what the editor must say.
REFUSED = [
    ("decoder", decoding("relay"), "unknown decoder 'relay'"),
    ("decoder", decoding("sliding_window"), "use the block window_decoder"),
    ("decoder", {"parameters": "[1]"}, "must be a dictionary"),
    ("decoder", decoding("relay_bp", "sets=3"), "no parameter 'sets'"),
    ("decoder", decoding("relay_bp", "num_sets='many'"), "num_sets must be a whole number"),
    ("decoder", decoding("relay_bp", "gamma_ensemble_size=9"), "from 1 to 8"),
    ("decoder", decoding("relay_bp", "gamma_dist_interval=[1, 0]"), "a low and a high"),
    ("decoder", decoding("relay_bp", "precision='half'", device="host"), "needs a GPU"),
    ("decoder", decoding("relay_bp", "basis='Z'", model="flat"), "circuit"),
    ("decoder", decoding("bp_osd", "osd_method='osd_e', osd_order=17"), "at most 16"),
    ("decoder", decoding("nv-qldpc-decoder", "composition=1"), "needs bp_method 3 or 5"),
    ("decoder", decoding("matching", "threads=-1"), "threads must be"),
    ("decoder", decoding("auto", "num_sets=3"), "no parameter 'num_sets'"),
    ("decoder", decoding("auto", "most_fired=200", device="host"), "no parameter 'most_fired'"),
    ("decoder", decoding("matching", model="bicycle"), "cannot decode this model"),
    ("decoder", decoding("auto", num_outputs=4), "no iterations"),
    ("decoder", decoding("pymatching", outputs="status, marginals"), "no marginals"),
    ("decoder", {"outputs": "status, erors"}, "not [status, erors]"),
    ("decoder", {"outputs": "detectors"}, "outputs must be some of"),
    ("decoder", {"device": "gpu"}, "unknown device"),
    ("null_sink", {"device": "gpu", "num_inputs": 3}, "unknown device"),
    ("window_decoder", decoding("pymatching", "alpha=1"), "no parameter 'alpha'"),
    ("window_decoder", decoding("relay_bp", "explicit_gammas=[0.1]"), "not go with windows"),
    ("window_decoder", {"round_sizes": [5, 5]}, "make 10 detectors"),
    ("window_decoder", {"round_sizes": [12], "endless": True}, "rounds that repeat"),
    ("window_decoder", {"step": 2**16 + 1}, "step"),
    ("round_sampler", {"model": "flat"}, "give round_sizes"),
    ("round_sampler", {"repeats": -1}, "repeats"),
    ("decoder_handler", decoding("bp_osd", "max_iter=0.5"), "max_iter must be"),
    ("decoder_handler", decoding("pymatching", dispatch="shared"), "dispatch must be host"),
    (
        "decoder_handler",
        decoding("pymatching", dispatch="device_graph"),
        "dispatch must be host",
    ),
    ("decoder_handler", {"windows": "dict(steps=2)"}, "no parameter 'steps'"),
    ("decoder_handler", {"windows": "{}", "dispatch": "shared"}, "dispatch must be host"),
    ("decoder_handler", {"detector_matrix": [[0]]}, "make 1 detectors"),
    ("decoder_handler", {"detector_matrix": 5}, "a list of measurements"),
    ("decoder_handler", decoding("sliding_window"), "inner_decoder_name"),
    ("decoder_handler", decoding("sliding_window", SLIDING + "step_size=3"), "step_size"),
    (
        "decoder_handler",
        decoding("sliding_window", SLIDING + "inner_decoder_params=dict(sets=3)"),
        "no parameter 'sets'",
    ),
    ("model", {"code": "toric"}, "no built-in circuit"),
    ("model", {"distance": -1}, "the distance must be"),
    ("model", {"p": 0.6}, "from 0 to 0.5"),
    ("model", {"source": "dem", "path": "absent.dem"}, "no file"),
    ("mesh", {"members": "host,,host"}, "has no name"),
    ("mesh", {"num_queues": 17}, "from 1 to 16"),
    ("copy", {"device": "cuda:0/7-3"}, "before its first"),
    ("copy", {"device": "cuda:-1"}, "unknown device"),
    ("circuit_sampler", {"model": "flat"}, "made from a circuit"),
    ("detection_events", {"source": "matrix", "num_measurements": 2}, "from 0 to 1, not 2"),
    ("shot_file_source", {"path": ""}, "choose a file"),
    ("shot_file_source", {"path": ROOT / "absent.b8"}, "no file"),
    ("shot_file_source", {"repeat": True}, "regular file"),
    ("shot_file_sink", {"path": ROOT / "absent/saved.01"}, "no folder"),
    ("shot_file_sink", {"format": "digits"}, "digits"),
    ("multiply_const", {"type": "byte", "constant": 256}, "constant"),
    ("multiply_const", {"type": "byte", "constant": -129}, "constant"),
    ("throttle", {"items_per_second": "float('inf')"}, "items_per_second"),
    ("rate_probe", {"period": 0}, "period"),
    ("keep_m_in_n", {"m": 3}, "m <= n"),
    ("keep_m_in_n", {"offset": 2}, "offset"),
    ("repeat", {"count": 0}, "count"),
    ("vector_source", {"vlen": 2}, "3 numbers do not make whole items of 2"),
    ("vector_source", {"data": [], "repeat": True}, "no numbers to repeat"),
    ("noise_source", {"amplitude": -1}, "amplitude"),
    ("convert", {"interleaved": True}, "needs one real type"),
    ("convert", {"scale": "float('nan')"}, "scale"),
    ("fft", {"window": [1, 1]}, "must have 1024 numbers, not 2"),
    ("fft", {"size": 2, "window": "[1, 1j]"}, "finite real numbers"),
    ("readout_demodulator", {"frequencies": []}, "the number of frequencies"),
    ("readout_demodulator", {"num_points": 3}, "must divide Samples"),
    ("readout_demodulator", {"num_points": 500, "window": [1]}, "must have 2 numbers"),
    ("readout_demodulator", {"interleaved": True}, "needs a real Input Type"),
    ("readout_demodulator", {"sample_rate": 0}, "sample_rate"),
    ("interleave", {"blocksize": 2**30}, "blocksize"),
    ("stream_to_vector", {"type": "float", "num_items": 2**29}, "num_items"),
    ("select_bits", {"indices": [8]}, "indices"),
    ("readout_discriminator", {"weights": [[1, 1], [1]], "thresholds": [0, 0]}, "one length"),
    ("readout_discriminator", {"thresholds": "[float('nan')]"}, "thresholds"),
    ("readout_discriminator", {"qubits": [1]}, "from 0 to 0"),
    ("soft_discriminator", {"num_samples": 3}, "not one or more measurements of 3"),
    ("soft_discriminator", {"excited": [[1, 1], [1, 1]]}, "give 1 rows"),
    ("soft_discriminator", {"qubits": [1]}, "from 0 to 0"),
    ("readout_priors", {"model": "flat"}, "made from a circuit"),
    ("readout_priors", {"decoder_model": "flat"}, "the model has 2 detectors"),
    ("prior_learner", {"update_shots": 0}, "update_shots"),
    ("readout_simulator", {"excited": [[1]]}, "1 rows of 2 samples"),
    ("readout_simulator", {"ground": "[[0, float('inf')]]"}, "not finite"),
    ("ring_transport", {"arguments": "--slot-size=23"}, "from 24"),
    ("ring_transport", {"arguments": "--num-slots=65536 --slot-size=1025"}, "64 MiB"),
    ("ring_transport", {"arguments": "'--num-slots"}, "quotation"),
    ("ring_transport", {"provider": "udp", "arguments": "--port=65536"}, "--port must"),
    ("ring_transport", {"provider": "udp", "arguments": "--port"}, "needs a value"),
    ("ring_transport", {"provider": "udp", "arguments": "--slot-size=65508"}, "to 65507"),
    ("ring_transport", {"provider": "udp", "arguments": "--bind=here"}, "IPv4"),
    ("ring_transport", {"provider": "shm", "arguments": "--name=a/b"}, "letters"),
    ("ring_client", {"function": "", "itemsize": 3}, "itemsize"),
    ("ring_tap", {"arg_bytes": 2**19 + 1}, "arg_bytes"),
    ("ring_handler", {"handle": 5}, "callable"),
    ("remote_decoder", {"round_bits": [24, 0]}, "round_bits"),
]


@pytest.mark.parametrize(("kind", "values", "said"), REFUSED, ids=str)
def test_the_editor_refuses_what_the_constructor_does(kind, values, said):
    graph, errors = edited(kind, values)
    assert said in errors
    with pytest.raises((ValueError, TypeError)):
        construct(graph)


@pytest.mark.parametrize(
    ("kind", "values", "said"),
    [
        ("ring_transport", {"arguments": "--slots=4"}, "does not take --slots"),
        ("ring_client", {"endpoint": "transport=tcp port=5000"}, "use a port, HOST:PORT"),
        ("ring_client", {"endpoint": "transport=udp"}, "needs its port"),
        ("ring_client", {"endpoint": "transport=shm"}, "name is"),
        ("ring_client", {"endpoint": "transport=shm name=mine port=1"}, "unknown 'port=1'"),
        ("remote_decoder", {"endpoint": 65536}, "port must"),
        ("remote_decoder", {"endpoint": "here:5000"}, "IPv4"),
        ("echo_handler", {"mode": "graph", "num_workers": 65}, "num_workers"),
    ],
    ids=str,
)
def test_the_editor_refuses_what_only_a_run_would_show(kind, values, said):
    assert said in edited(kind, values)[1]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("decoder", decoding("relay_bp", "basis='Z', stop_nconv=5", num_outputs=4)),
        ("decoder", decoding("auto", "num_sets=3", model="bicycle", num_outputs=4)),
        ("decoder", decoding("auto", "enable_correlations=True", device="host, host")),
        ("decoder", decoding("multi_error_lut", "lut_error_depth=2")),
        ("decoder", decoding("nv-qldpc-decoder", "error_rate_vec=[0.01] * model.num_errors")),
        (
            "decoder",
            decoding(
                "nv-qldpc-decoder",
                "bp_method=3, composition=1, gamma0=0.1, srelay_config=dict(num_sets=2), "
                "explicit_gammas=[[0.1], [0.2]]",
                model="flat",
            ),
        ),
        ("window_decoder", {"endless": True, "repeats": -1}),
        ("window_decoder", {"model": "flat", "round_sizes": [1]}),
        ("decoder_handler", {"windows": "dict(endless=True, step=4)"}),
        ("decoder_handler", decoding("auto", "most_fired=200", dispatch="shared", device="cuda")),
        (
            "decoder_handler",
            decoding("sliding_window", SLIDING + "inner_decoder_params=dict(num_sets=3)"),
        ),
        ("decoder", decoding("relay_bp", "precision='half', kernel='fitted'", device="cuda:7")),
        ("copy", {"device": "cuda:0/0-7,cuda:0/8-"}),
        ("mesh", {"members": "cuda:6, cuda:7"}),
        ("multiply_const", {"type": "byte", "constant": -128}),
        ("multiply_const", {"type": "complex", "constant": "1j"}),
        ("echo_handler", {"num_workers": -1, "key": 2**64 - 1}),
        ("readout_simulator", {"qubits": [0, 0], "seed": 7}),
        ("ring_transport", {"provider": "udp", "arguments": "--bind=localhost --slot-size=65507"}),
        ("ring_transport", {"arguments": "--num-slots=1 --slot-size=24 --first-count=9"}),
        ("ring_client", {"endpoint": "transport=shm name=mine"}),
        ("remote_decoder", {"endpoint": "127.0.0.1:5000", "round_bits": [4, 20]}),
    ],
    ids=str,
)
def test_the_editor_takes_what_the_constructor_does_or_would_with_a_gpu(kind, values):
    graph, errors = edited(kind, values)
    assert errors == ""
    if "cuda" not in str(values):
        assert construct(graph) is not None


def test_another_provider_has_its_own_arguments():
    assert edited("ring_transport", {"provider": "theirs", "arguments": "--lanes=4"})[1] == ""


def test_a_matrix_needs_no_model():
    assert edited("detection_events", {"source": "matrix"}, models={})[1] == ""


def test_a_model_follows_its_file(tmp_path):
    for last in (0, 10):
        (tmp_path / "line.dem").write_text(f"error(0.1) D{last} L0")
        graph, _ = edited("model", {"source": "dem", "path": tmp_path / "line.dem"})
        assert graph.namespace["edited"].num_detectors == last + 1


def test_a_large_model_is_checked_without_finding_its_errors():
    # Finding the errors would fail, since the model's detectors are random.
    text = "REPEAT 10001 {\nRX 0\nM 0\nDETECTOR rec[-1]\n}\nOBSERVABLE_INCLUDE(0) rec[-1]"
    value = f"qec.model.from_circuit(qec.circuit.from_text({text!r}))"
    large = {"model": ("variable", {"value": value})}
    assert edited("decoder", decoding("auto", "threads=2"), large)[1] == ""
    assert "no parameter" in edited("decoder", decoding("auto", "thread=2"), large)[1]
    graph, _ = edited("decoder", {"outputs": "status, weight"}, large)
    block = graph.get_block("edited")
    assert ([port.vlen for port in block.sources], reasons_of(block)) == ([1] * len(OUTPUTS), "")


@pytest.mark.parametrize("kind", ["copy", "null_sink"])
def test_a_reason_follows_the_edits_and_goes_when_the_block_is_not_in_use(kind):
    graph, _ = edited(kind, {"num_inputs": 2} if kind == "null_sink" else {})
    block = graph.get_block("edited")
    for device in ("gpu", "gpu", "host", "gpu"):
        block.params["device"].set_value(device)
        graph.rewrite()
        graph.validate()
        assert reasons_of(block).count("unknown device") == (device == "gpu")
    for state in ("disabled", "bypassed"):
        block.state = state
        assert "unknown device" not in errors_in(graph)


def test_no_definition_asserts_a_check():
    # The assert would always fail, since a check returns False.
    assert [name for name, each in DEFINITIONS.items() if "_grc" in str(each.get("asserts"))] == []


OUTPUTS = [field.name for field in qec_python.fields() if not field.is_input]


def test_the_decoders_ports_are_the_table_of_fields():
    definition = DEFINITIONS["qec_decoder"]
    inputs = [port["label"] for port in definition["inputs"] if port["domain"] != "message"]
    assert inputs == [field.name for field in qec_python.fields() if field.is_input]
    assert [port["label"] for port in definition["outputs"]] == OUTPUTS
    for name in OUTPUTS:
        graph, _ = edited("decoder", decoding("relay_bp", outputs=name))
        assert [port.name for port in graph.get_block("edited").active_sources] == [name]


def test_varying_errors_give_a_decoder_a_second_input():
    for varying, sizes in [("[]", []), ("[4, 0, 2]", [12]), ("range(5)", [20])]:
        graph, errors = edited("decoder", {"varying": varying, "device": "host"})
        ports = [port for port in graph.get_block("edited").active_sinks if port.dtype == "float"]
        assert (errors, [port.item_size for port in ports]) == ("", sizes)
        signature = construct(graph).input_signature()
        assert [signature.sizeof_stream_item(k) for k in range(1, signature.max_streams())] == sizes
    assert "names error 1 twice" in edited("decoder", {"varying": "[1, 1]"})[1]


def test_a_decoders_priors_are_checked_and_set_and_follow_their_variable():
    assert "there are 2 priors" in edited("decoder", {"priors": "[0.1, 0.2]"})[1]
    priors = "qec.Decoder(model, device='host').written_priors / 2"
    graph, errors = edited("decoder", {"priors": priors, "device": "host"})
    block = graph.get_block("edited")
    assert errors == ""
    assert block.templates.render("make").strip().endswith(f"\nself.edited.set_priors({priors})")
    assert block.get_callbacks() == [f"self.edited.set_priors({priors})"]


def test_a_decoder_has_its_ports_as_soon_as_it_is_placed():
    graph = opened(drawing_of(MODELS))
    block = graph.new_block("qec_decoder")
    graph.rewrite()
    ports = [(port.name, port.domain, port.dtype) for port in block.active_sources]
    assert ports == [("observables", "qec_gpu", "byte"), ("status", "qec_gpu", "byte")]


def test_a_misspelt_output_hides_no_port_so_that_no_wire_is_lost():
    graph, _ = edited("decoder", {"outputs": "status, erors"})
    assert [port.name for port in graph.get_block("edited").active_sources] == OUTPUTS


@pytest.mark.parametrize(
    "values",
    [
        decoding(
            "relay_bp", outputs=", ".join(name for name in reversed(OUTPUTS) if name != "gap")
        ),
        decoding("auto", outputs="gap, errors"),
        decoding("bp_osd", "basis='Z'", outputs="marginals weight"),
        decoding("auto", outputs=["errors", "status"]),
        decoding("auto", "enable_correlations=True", outputs="errors"),
        decoding("auto", "num_sets=3", model="bicycle", outputs="observables, marginals"),
        decoding("nv-qldpc-decoder", "error_rate=0.01", outputs="errors, marginals"),
    ],
    ids=str,
)
def test_a_decoders_ports_have_the_sizes_of_the_blocks_outputs(values):
    graph, errors = edited("decoder", values | {"device": "host"})
    sizes = [port.item_size for port in graph.get_block("edited").active_sources]
    assert errors == ""
    signature = construct(graph).output_signature()
    assert sizes == [signature.sizeof_stream_item(i) for i in range(signature.max_streams())]


def test_the_errors_have_one_length_whichever_decoder_auto_means():
    lengths = []
    for values in (decoding("pymatching"), decoding("auto", "most_fired=200")):
        graph, _ = edited("decoder", values | {"outputs": "errors"})
        block = graph.get_block("edited")
        lengths.append(block.active_sources[0].vlen)
        assert reasons_of(block) == ""
    assert lengths[0] == lengths[1] > 1


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        ({}, {}, True),
        ({"decoder_id": 2}, {"decoder_id": "1 + 1"}, True),
        ({"endpoint": "5000"}, {"endpoint": "transport=udp host=localhost port=5000"}, True),
        ({}, {"decoder_id": 1}, False),
        ({}, {"endpoint": "5000"}, False),
        ({"endpoint": "5000"}, {"endpoint": "5001"}, False),
    ],
    ids=str,
)
def test_two_clients_of_one_decoder_are_red_until_one_is_disabled(first, second, is_shared):
    clients = {"first": ("remote_decoder", first), "second": ("remote_decoder", second)}
    graph = opened(drawing_of({"model": MODELS["model"]} | clients))
    for name, other in (("first", "second"), ("second", "first")):
        assert (f"{other} also uses decoder" in reasons_of(graph.get_block(name))) == is_shared
    graph.get_block("second").state = "disabled"
    graph.rewrite()
    graph.validate()
    assert reasons_of(graph.get_block("first")) == ""


@pytest.mark.parametrize(
    ("client", "handler", "said"),
    [
        ({}, {}, "takes 33 measurements for a shot, not 24 bits: to send detectors, set Takes"),
        ({"num_bits": 33}, {"takes_detectors": True}, "set Bits in a Shot to 24"),
        ({}, {"takes_detectors": True}, ""),
        ({"num_bits": "model.circuit.num_measurements"}, {}, ""),
        ({"endpoint": "5000"}, {}, ""),
        ({"num_bits": 8}, {"windows": "dict(endless=True)"}, ""),
    ],
    ids=str,
)
def test_a_client_that_sends_other_bits_than_its_handler_takes_is_red(client, handler, said):
    blocks = {"client": ("remote_decoder", client), "handler": ("decoder_handler", handler)}
    reasons = reasons_of(opened(drawing_of(MODELS | blocks)).get_block("client"))
    assert said in reasons if said else reasons == ""


@pytest.mark.parametrize(
    ("handler", "dispatchers", "said"),
    [
        (("decoder_handler", {}), "host", ""),
        (("decoder_handler", {}), "device", "a Host Dispatcher, and no other, or change its Disp"),
        (("decoder_handler", {"decoder": "relay_bp", "dispatch": "shared"}), "host", "and a Dev"),
        (("decoder_handler", {"decoder": "relay_bp", "dispatch": "shared"}), "host device", ""),
        (("echo_handler", {}), "device", ""),
        (("echo_handler", {"mode": "kernel"}), "host", "connect it to a Device Dispatcher"),
        (("ring_handler", {}), "device", "connect it to a Host Dispatcher"),
    ],
    ids=str,
)
def test_a_handler_on_the_wrong_dispatcher_is_red(handler, dispatchers, said):
    blocks = {f"on_{kind}": (f"{kind}_dispatcher", {}) for kind in dispatchers.split()}
    wires = " ".join(f"{name}:calls>handler:calls" for name in blocks)
    graph = opened(drawing_of(MODELS | blocks | {"handler": handler}, wires))
    reasons = reasons_of(graph.get_block("handler"))
    assert said in reasons if said else reasons == ""
