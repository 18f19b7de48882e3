"""Turns the keywords with which PyMatching and `ldpc` describe a check matrix into our matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._models import Matrices, matrices_of

# Within these limits, a weight comes back from its probability to at least four decimal places.
_MIN_WEIGHT, _MAX_WEIGHT = -25.0, 700.0
# The keywords that only a check matrix takes. A decoder may have its own `error_rate`.
MATRIX_KEYWORDS = (
    "weights",
    "error_channel",
    "repetitions",
    "timelike_weights",
    "measurement_error_probabilities",
)


def _probabilities_of(weights: Any, keyword: str) -> NDArray[np.float64]:
    """Returns the probabilities whose weights, ln((1 - p) / p), are the given ones."""
    values = np.asarray(weights, np.float64)
    if not ((values >= _MIN_WEIGHT) & (values <= _MAX_WEIGHT)).all():
        raise ValueError(
            f"{keyword} must be from {_MIN_WEIGHT:g} to {_MAX_WEIGHT:g}: scale all weights down"
        )
    return np.asarray(1 / (1 + np.exp(values)))


def _only_one(given: dict[str, Any]) -> tuple[str, Any]:
    """Returns the one keyword that is not None with its value, or else "" and None."""
    chosen = [(keyword, value) for keyword, value in given.items() if value is not None]
    if len(chosen) > 1:
        raise ValueError(f"give {chosen[0][0]} or {chosen[1][0]}, not both")
    return chosen[0] if chosen else ("", None)


def _repeated(one_round: Matrices, repetitions: int, measurement_priors: Any) -> Matrices:
    """Returns the matrices of several rounds, between which each check may be measured wrongly.

    Check i of round t is detector t * num_checks + i. The columns of each round come first, and
    then the measurement errors, round by round.
    """
    from scipy import sparse

    num_checks, num_columns = one_round.checks.shape
    try:
        wrong_readings = np.broadcast_to(np.array(measurement_priors, np.float64), num_checks)
    except ValueError:
        raise ValueError(
            "timelike_weights or measurement_error_probabilities must be one number, or one for "
            f"each of the {num_checks} checks"
        ) from None
    steps = sparse.eye(repetitions, repetitions - 1) + sparse.eye(repetitions, repetitions - 1, -1)
    timelike = sparse.kron(steps, sparse.eye(num_checks))
    spacelike = sparse.kron(sparse.eye(repetitions), one_round.checks)
    # Without observables, a prediction is the total correction of all rounds.
    flips = one_round.observables if one_round.observables.shape[0] else sparse.eye(num_columns)
    no_flips = sparse.csc_matrix((flips.shape[0], timelike.shape[1]))
    return Matrices(
        sparse.hstack([spacelike, timelike], "csc", np.uint8),
        sparse.hstack([*[sparse.csc_matrix(flips)] * repetitions, no_flips], "csc", np.uint8),
        np.concatenate([*[one_round.priors] * repetitions, *[wrong_readings] * (repetitions - 1)]),
    )


def default_to_ldpcs_precision(keywords: dict[str, Any]) -> None:
    """Selects double precision for a call in ldpc's form that gives all errors one `error_rate`.

    Equal priors make min-sum meet ties, and other precisions settle those differently from ldpc.
    """
    if "error_rate" in keywords and "kernel" not in keywords:
        keywords.setdefault("precision", "double")


def matrices_from_keywords(
    checks: Any, observables: Any, priors: Any, keywords: dict[str, Any]
) -> tuple[Matrices, int]:
    """Returns the user's matrices and their number of rounds.

    It removes from `keywords` those that it has used, which leaves the decoder's parameters.
    """
    given = {keyword: keywords.pop(keyword, None) for keyword in MATRIX_KEYWORDS}
    columns = {"priors": priors} | {key: given[key] for key in ("weights", "error_channel")}
    keyword, priors = _only_one(columns)
    if keyword == "weights":
        priors = _probabilities_of(priors, keyword)
    elif priors is None:
        priors = keywords.pop("error_rate", None)
    one_round = matrices_of(checks, observables, priors)

    repetitions = 1 if given["repetitions"] is None else given["repetitions"]
    if not isinstance(repetitions, int | np.integer) or repetitions < 1:
        raise ValueError(f"repetitions must be a whole number of at least 1, not {repetitions!r}")
    keyword, measured = _only_one(
        {key: given[key] for key in ("timelike_weights", "measurement_error_probabilities")}
    )
    if repetitions == 1:
        return one_round, 1
    # Its own checks of the matrices give clearer errors than SciPy would.
    one_round.model()
    if keyword != "measurement_error_probabilities":
        measured = _probabilities_of(1 if measured is None else measured, "timelike_weights")
    return _repeated(one_round, int(repetitions), measured), int(repetitions)
