"""The public functions that offer our decoders to sinter.

sinter is an optional dependency, so it is imported only when they are called.
"""

import copy
from typing import Any

from ._native import decoders


def sinter_name(name: str, *, samples: bool) -> str:
    """Returns a decoder's key in `sinter_decoders()`, which also names it in sinter's results."""
    return f"gr-qec-{name}" + "-sampler" * samples


def sinter_decoder(
    name: str = "auto", *, samples: bool = False, device: str = "auto", **parameters: Any
) -> Any:
    """Returns one of our decoders as a value for sinter's `custom_decoders`.

    Args:
        name: A decoder that `gr-qec info` lists, or "auto".
        samples: Whether shots are also sampled and counted on `device`, and not by Stim.
        device: Where to decode, as for qec.Decoder.
        **parameters: The decoder's parameters.

    Raises:
        ValueError: If no decoder has that name.
    """
    from ._sinter_classes import CountingDecoder, DeviceSampler, PlainDecoder

    never_gives_up = {"auto": False} | {row["name"]: row["never_gives_up"] for row in decoders()}
    if name not in never_gives_up:
        raise ValueError(f"unknown decoder '{name}': use one of {', '.join(never_gives_up)}")
    parameters = copy.deepcopy(parameters)
    if samples:
        return DeviceSampler(name, device, parameters)
    entry_class = PlainDecoder if never_gives_up[name] else CountingDecoder
    return entry_class(name, device, parameters)


def sinter_decoders() -> dict[str, Any]:
    """Returns every decoder with its defaults, as a dictionary for sinter's `custom_decoders`.

    The keys are gr-qec-NAME, and gr-qec-NAME-sampler for the variant that also samples. The NAME
    correlated_matching stands for `matching` with `enable_correlations`.
    """
    entries = {}
    for samples in (False, True):
        entries[sinter_name("correlated_matching", samples=samples)] = sinter_decoder(
            "matching", samples=samples, enable_correlations=True
        )
        for name in ("auto", *(row["name"] for row in decoders())):
            entries[sinter_name(name, samples=samples)] = sinter_decoder(name, samples=samples)
    return entries
