"""Decodes quantum error correction on a GPU, or on the CPU if there is none.

Start with `Decoder`, which decodes arrays of shots. This package needs no GNU Radio. Where that is
installed, `gnuradio.qec` offers the same objects beside its blocks.
"""

from . import _native
from ._decoder import Decoder
from ._learn import learn_priors
from ._native import circuit, model
from ._sinter import sinter_decoder, sinter_decoders

__version__: str = _native.version

__all__ = ["Decoder", "circuit", "learn_priors", "model", "sinter_decoder", "sinter_decoders"]
