"""The models that cases measure, each with the name that its table gets."""

from typing import Any

from gnuradio import qec

from ..arguments import load_circuit
from .case import Setting

Named = tuple[str, qec.model]

# First solution, with the memory strengths of NVIDIA's studies of the gross code.
GROSS_PARAMETERS: dict[str, Any] = {"gamma0": 0.125, "gamma_dist_interval": (-0.24, 0.66)}


def memory(code: str, **options: Any) -> qec.model:
    return qec.model.from_circuit(qec.circuit.builtin(code, **options))


def surface_code(distance: int, p: float = 0.001, rounds: int = 0) -> Named:
    model = memory("surface", distance=distance, rounds=rounds, p=p)
    return f"surface code, distance {distance}, p = {p}", model


def gross_code(p: float, rounds: int = 0) -> Named:
    return f"gross code, Z only, p = {p}", memory("bb144", rounds=rounds, p=p).one_basis("Z")


def given_model(setting: Setting) -> Named | None:
    if setting.circuit is not None:
        name, model = setting.circuit, qec.model.from_circuit(load_circuit(setting.circuit))
    elif setting.dem is not None:
        name, model = setting.dem, qec.model.from_dem_file(setting.dem)
    else:
        return None
    if model.num_detectors == 0 or model.num_observables == 0:
        raise ValueError(f"'{name}' needs detectors and observables to be measured")
    return name, model


def in_basis(setting: Setting, name: str, model: qec.model) -> Named:
    """`basis` reduces the model and never reaches a decoder, so peers get the same shots."""
    if (basis := setting.parameters.get("basis")) is None:
        return name, model
    return f"{name}, {basis} only", model.one_basis(basis)


def without_basis(setting: Setting) -> dict[str, Any]:
    return {key: value for key, value in setting.parameters.items() if key != "basis"}


def given_or_gross(setting: Setting, p: float, rounds: int = 0) -> Named:
    """In the setting's basis."""
    if given := given_model(setting):
        return in_basis(setting, *given)
    if setting.parameters.get("basis", "Z") != "Z":
        raise ValueError("--decoder_arg basis needs --circuit")
    return gross_code(p, rounds)


def relay_problem(setting: Setting, p: float) -> tuple[str, qec.model, dict[str, Any]]:
    return *given_or_gross(setting, p), GROSS_PARAMETERS | without_basis(setting)
