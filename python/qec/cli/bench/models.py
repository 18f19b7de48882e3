"""The error models that benchmark cases decode: the user's, or a built-in default."""

from typing import Any

from gnuradio import qec

from gr_qec.cli.arguments import load_circuit

from .case import Settings

# A model, with its title for the table.
NamedModel = tuple[str, qec.model]

# Relay-BP stops at its first solution, and has the memory strengths of NVIDIA's studies of the
# gross code.
GROSS_PARAMETERS: dict[str, Any] = {"gamma0": 0.125, "gamma_dist_interval": (-0.24, 0.66)}


def memory_model(code: str, **options: Any) -> qec.model:
    """Returns the model of a built-in memory experiment."""
    return qec.model.from_circuit(qec.circuit.builtin(code, **options))


def surface_code(distance: int, p: float = 0.001, rounds: int = 0) -> NamedModel:
    """Returns the label and the model of a memory experiment on the surface code."""
    model = memory_model("surface", distance=distance, rounds=rounds, p=p)
    return f"surface code, distance {distance}, p = {p}", model


def gross_code(p: float, rounds: int = 0) -> NamedModel:
    """Returns the label and the Z-basis model of a memory experiment on the gross code."""
    return f"gross code, Z only, p = {p}", memory_model("bb144", rounds=rounds, p=p).one_basis("Z")


def user_model(settings: Settings) -> NamedModel | None:
    """Returns the model of --circuit or --dem, or None if neither was given."""
    if settings.circuit is not None:
        name, model = settings.circuit, qec.model.from_circuit(load_circuit(settings.circuit))
    elif settings.dem is not None:
        name, model = settings.dem, qec.model.from_dem_file(settings.dem)
    else:
        return None
    if model.num_detectors == 0 or model.num_observables == 0:
        raise ValueError(f"'{name}' needs detectors and observables to be measured")
    return name, model


def in_basis(settings: Settings, name: str, model: qec.model) -> NamedModel:
    """Reduces a model to the basis of `--decoder_arg basis`, if there is one.

    That parameter is applied here and not by a decoder, so that peers get the same shots.
    """
    if (basis := settings.parameters.get("basis")) is None:
        return name, model
    return f"{name}, {basis} only", model.one_basis(basis)


def without_basis(settings: Settings) -> dict[str, Any]:
    """Returns the decoder parameters other than `basis`, which `in_basis` applies."""
    return {key: value for key, value in settings.parameters.items() if key != "basis"}


def user_or_gross_model(settings: Settings, p: float, rounds: int = 0) -> NamedModel:
    """Returns the user's model in the chosen basis, or else the gross code's Z detectors."""
    if named := user_model(settings):
        return in_basis(settings, *named)
    if settings.parameters.get("basis", "Z") != "Z":
        raise ValueError("--decoder_arg basis needs --circuit")
    return gross_code(p, rounds)


def relay_bp_problem(settings: Settings, p: float) -> tuple[str, qec.model, dict[str, Any]]:
    """Returns the title, the model and the decoder parameters for a case that uses Relay-BP."""
    return *user_or_gross_model(settings, p), GROSS_PARAMETERS | without_basis(settings)
