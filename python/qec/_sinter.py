"""The entry points for sinter, which is imported only when they are called."""

from typing import Any

from .qec_python import decoders


def sinter_name(name: str, *, samples: bool) -> str:
    return f"gr-qec-{name}" + "-sampler" * samples


def sinter_decoder(
    name: str = "auto", *, samples: bool = False, device: str = "auto", **parameters: Any
) -> Any:
    """A value for sinter's `custom_decoders`. With `samples`, shots are drawn on `device` too."""
    from ._sinter_classes import CountingDecoder, DeviceSampler, PlainDecoder

    never_gives_up = {"auto": False} | {each["name"]: each["never_gives_up"] for each in decoders()}
    if name not in never_gives_up:
        raise ValueError(f"unknown decoder '{name}': use one of {', '.join(never_gives_up)}")
    kind = DeviceSampler if samples else PlainDecoder if never_gives_up[name] else CountingDecoder
    return kind(name, device, parameters)


def sinter_decoders() -> dict[str, Any]:
    """Every decoder with its defaults, as `gr-qec-NAME` and as `gr-qec-NAME-sampler`."""
    return {
        sinter_name(name, samples=samples): sinter_decoder(name, samples=samples)
        for name in ("auto", *(each["name"] for each in decoders()))
        for samples in (False, True)
    }
