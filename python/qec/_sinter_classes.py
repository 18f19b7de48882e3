"""The names under which the pickles of release 0.1 find the classes of sinter's entries."""

from gr_qec._sinter_classes import CountingDecoder, DeviceSampler, PlainDecoder

__all__ = ["CountingDecoder", "DeviceSampler", "PlainDecoder"]
