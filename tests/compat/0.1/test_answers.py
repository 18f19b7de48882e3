"""The decoders' parameters, and the answers and samples that release 0.1 gave."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import qec

DATA = Path(__file__).parent / "data"
BP_ANSWERS = json.loads((DATA / "bp_answers.json").read_text())
SAMPLES = json.loads((DATA / "samples.json").read_text())


def rows_of(path):
    return np.array([list(map(int, row)) for row in Path(path).read_text().split()], np.uint8)


@pytest.mark.parametrize("case", BP_ANSWERS, ids=lambda case: case["id"])
def test_single_precision_gives_the_same_bits(device, case):
    decoder = qec.Decoder(
        "hypergraph.dem", case["decoder"], device=device, precision="single", **case["parameters"]
    )
    shots = rows_of("hypergraph.01")
    flags = {"return_status": True, "return_weight": True, "return_iterations": True}
    predictions, status, weight, iterations = decoder.decode_batch(
        shots, bit_packed_predictions=True, **flags
    )
    assert predictions[:, 0].tolist() == case["predictions"]
    assert status.tolist() == case["status"]
    assert iterations.tolist() == case["iterations"]
    assert weight.tolist() == [float(each) for each in case["weights"]]
    _, _, errors = decoder.decode_batch(shots, return_status=True, return_errors=True)
    assert [np.flatnonzero(row).tolist() for row in errors] == case["errors"]


@pytest.mark.parametrize("name", ["auto", "matching", "pymatching"])
@pytest.mark.parametrize("model", ["surface.dem", "surface.stim"])
def test_plain_matching_gives_the_same_predictions(device, model, name):
    """No stored shot is near a tie, so any exact matcher gives these."""
    predictions = qec.Decoder(model, name, device=device).decode_batch(rows_of("surface.01"))
    assert predictions.tolist() == rows_of("surface_predictions.01").tolist()


@pytest.mark.parametrize("case", SAMPLES, ids=lambda case: case["id"])
def test_a_seed_gives_the_same_shots(outputs_of, device, case):
    source, keywords = case["source"], case["keywords"]
    if isinstance(source, dict):
        source = qec.circuit.builtin(**source)
    elif source.endswith(".stim"):
        source = qec.circuit.from_file(source)
    else:
        source = qec.model.from_dem_file(source)
    if case["block"] != "circuit_sampler":
        keywords = keywords | {"device": device}
        source = qec.model.from_circuit(source) if isinstance(source, qec.circuit) else source
    sampler = getattr(qec, case["block"])(source, **keywords)
    outputs = outputs_of(sampler, count=len(case["sha256"]))
    assert [hashlib.sha256(each).hexdigest() for each in outputs] == case["sha256"]
    assert sampler.seed() == keywords["seed"]


RATES = [0.1, 0.12, 0.15]
RELAY = {"bp_method": 3, "composition": 1, "gamma0": 0.1}
# Between them, these rows give each decoder every parameter that it had.
PARAMETERS = [
    ("pymatching", {"enable_correlations": True, "threads": 1}),
    ("pymatching", {"error_rate_vec": RATES, "merge_strategy": "independent"}),
    ("matching", {"most_fired": 128, "table_bytes": 1 << 20, "threads": 1}),
    ("matching", {"error_rate_vec": RATES, "merge_strategy": "disallow"}),
    ("relay_bp", {"gamma0": 0.1, "gamma_dist_interval": (-0.2, 0.6), "pre_iter": 20, "num_sets": 2,
                  "set_max_iter": 10, "stop_nconv": 2, "stopping_criterion": "nconv", "alpha": 0,
                  "alpha_iteration_scaling_factor": 2, "max_data_value": 50, "seed": 3,
                  "iteration_budget": 100, "precision": "double", "kernel": "generic",
                  "gamma_ensemble_size": 2, "threads": 1}),
    ("relay_bp", {"explicit_gammas": [[0.1, 0.2, 0.3]]}),
    ("bp_osd", {"max_iter": 10, "bp_method": "product_sum", "osd_method": "osd_e", "osd_order": 1,
                "precision": "double", "threads": 1}),
    ("bp_osd", {"bp_method": "minimum_sum", "ms_scaling_factor": 0.9}),
    ("nv-qldpc-decoder", {"error_rate": 0.1, "max_iterations": 20, "iter_per_check": 2,
                          "use_osd": True, "osd_method": 3, "osd_order": 1, "proc_float": "fp64",
                          "use_sparsity": True, "n_threads": 1, "bp_batch_size": 8,
                          "osd_batch_size": 8}),
    ("nv-qldpc-decoder", {**RELAY, "error_rate_vec": RATES, "gamma_dist": [-0.2, 0.6], "bp_seed": 1,
                          "scale_factor": 0.9, "clip_value": 50, "repeatable": True,
                          "srelay_config": {"pre_iter": 10, "num_sets": 2, "stop_nconv": 2,
                                            "stopping_criterion": "NConv"},
                          "iteration_budget": 100, "precision": "single", "kernel": "generic",
                          "gamma_ensemble_size": 2, "threads": 1}),
    ("nv-qldpc-decoder", {**RELAY, "explicit_gammas": [[0.1, 0.2, 0.3]]}),
    ("single_error_lut", {}),
    ("multi_error_lut", {"lut_error_depth": 2}),
]  # fmt: skip


@pytest.mark.parametrize(("name", "parameters"), PARAMETERS)
def test_a_decoder_takes_its_parameters(device, name, parameters):
    decoder = qec.Decoder("line.dem", name, device=device, **parameters)
    assert decoder.name == name
    assert decoder.decode_batch([[0, 0], [1, 0], [1, 1], [0, 1]]).tolist() == [[0], [1], [0], [0]]


@pytest.mark.parametrize("name", ["relay_bp", "bp_osd", "nv-qldpc-decoder"])
def test_a_decoder_takes_a_basis(name):
    decoder = qec.Decoder("surface.stim", name, basis="Z")
    assert np.count_nonzero(decoder.check_matrix.getnnz(axis=1)) == 16


def test_each_parameter_keeps_its_default_and_its_choices(run):
    """A parameter that is stored without a default is free to get another."""
    listed = json.loads(run("gr-qec", "info", "--json").stdout)["decoders"]
    found = {kind["name"]: {each["name"]: each for each in kind["parameters"]} for kind in listed}
    for name, parameters in json.loads(Path("decoders.json").read_text()).items():
        assert set(parameters) <= set(found[name]), name
        for key, stored in parameters.items():
            assert set(stored.get("choices", [])) <= set(found[name][key]["choices"]), (name, key)
            if "default" in stored:
                assert found[name][key]["default"] == stored["default"], (name, key)
