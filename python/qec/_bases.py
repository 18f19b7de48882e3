"""The bases of GPU blocks that are written in Python. They follow GNU Radio's four."""

import operator
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from gnuradio.gr.gateway import gateway_block, py_io_signature

from ._arrays import CudaArrays, HostArrays, stream_address
from .qec_python import python_block


def _signature(given: Any) -> Any:
    if isinstance(given, py_io_signature):
        return given
    types = list(given or ())
    return py_io_signature(len(types), len(types), types)


# GRC knows a block by GNU Radio's base class. Its constructor is not called: `gateway` is ours.
class gpu_block(gateway_block):  # type: ignore[misc]
    """A GPU block whose rates may vary. Write `general_work`, and `forecast` if need be.

    Its arrays are those of `self.xp`: CuPy on the block's stream, or NumPy on the host back end.
    They are valid until the call returns. `produce` and `consume` may come before the launch.
    """

    def __init__(
        self, name: str, in_sig: Any, out_sig: Any, *, device: str = "auto", ring_bytes: int = 0
    ) -> None:
        self._in_sig, self._out_sig = _signature(in_sig), _signature(out_sig)
        self._handlers: list[tuple[Any, Callable[[Any], None]]] = []
        self._dtypes: tuple[list[np.dtype[Any]], list[np.dtype[Any]]] | None = None
        signatures = (each.gr_io_signature() for each in (self._in_sig, self._out_sig))
        self.gateway = python_block(self, name, *signatures, device, ring_bytes)
        if type(self).forecast is not gpu_block.forecast:
            self.gateway._ask_owner_for_forecasts()

    def __getattr__(self, name: str) -> Any:
        if "gateway" not in self.__dict__:
            raise AttributeError(f"{type(self).__name__} has no {name}: call its base's __init__")
        return getattr(self.gateway, name)

    @property
    def xp(self) -> ModuleType:
        """The module of this block's arrays: cupy or numpy."""
        return self._arrays.module

    @property
    def stream(self) -> Any:
        """While it runs on a GPU, the block's CuPy stream, which is the current one. Else None."""
        return self._arrays.stream

    @cached_property
    def logger(self) -> Any:
        return gr.logger(self.alias())

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a general_work()")

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """The items that each input must hold. By default it follows the rate and the history."""
        needed = -(-noutput_items * self.relative_rate_d() // self.relative_rate_i())
        return [needed + self.history() - 1] * ninputs

    def wait_for_work(self, stream: Any) -> None:
        """In a call on a GPU, before you use another stream than the block's."""
        self.gateway._order(stream_address(stream), False)

    def mark_work_done(self, stream: Any) -> None:
        """After the call's last use of that stream."""
        self.gateway._order(stream_address(stream), True)

    def in_sig(self) -> Any:
        return self._in_sig

    def out_sig(self) -> Any:
        return self._out_sig

    def set_msg_handler(self, port: Any, handler: Callable[[Any], None]) -> None:
        self.gateway._handle_messages(port)
        self._handlers.insert(0, (port, handler))

    def add_item_tag(self, port: int, *tag: Any, srcid: Any = pmt.PMT_F) -> None:
        """Takes a gr.tag_t, or its offset, key, value and optionally source."""
        if len(tag) > 1:
            made = gr.tag_t()
            made.offset, made.key, made.value, made.srcid = (*tag, srcid)[:4]
            tag = (made,)
        self.gateway._add_tag(port, *tag)

    def get_tags_in_range(self, port: int, start: int, end: int, key: Any = None) -> list[Any]:
        tags = self.gateway._tags(port, start, end)
        return [tag for tag in tags if key is None or pmt.eqv(tag.key, key)]

    def get_tags_in_window(self, port: int, start: int, end: int, key: Any = None) -> list[Any]:
        first = self.nitems_read(port)
        return self.get_tags_in_range(port, first + start, first + end, key)

    # The C++ half calls what follows.

    @cached_property
    def _arrays(self) -> HostArrays | CudaArrays:
        device = self.gateway.device()
        return HostArrays() if device == "host" else CudaArrays(device)

    def _acquire(self) -> ModuleType:
        self._dtypes = None
        return self.xp

    def _begin(self) -> None:
        self._arrays.begin(self.gateway)
        self.start()

    def _handle(self, port: Any, message: Any) -> None:
        next(handler for name, handler in self._handlers if pmt.eqv(name, port))(message)

    def _forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        needed = [operator.index(count) for count in self.forecast(noutput_items, ninputs)]
        if len(needed) != ninputs:
            raise ValueError(f"forecast() gave {len(needed)} counts for {ninputs} inputs")
        return needed

    def _call(self, inputs: list[Any], outputs: list[Any]) -> int:
        if self._dtypes is None:
            self._dtypes = (
                self._in_sig.port_types(len(inputs)),
                self._out_sig.port_types(len(outputs)),
            )
        wrap = self._arrays.wrap
        count = self.general_work(wrap(inputs, self._dtypes[0]), wrap(outputs, self._dtypes[1]))
        try:
            return max(-(2**31), min(operator.index(count), 2**31 - 1))
        except TypeError:
            raise TypeError(f"{self.name()} must return a number of items, not {count!r}") from None


class gpu_sync_block(gpu_block):
    """A GPU block that makes one item for each that it takes. Write `work`."""

    def __init__(
        self, name: str, in_sig: Any, out_sig: Any, *, device: str = "auto", ring_bytes: int = 0
    ) -> None:
        super().__init__(name, in_sig, out_sig, device=device, ring_bytes=ring_bytes)
        self.gateway._fix_rates(1, 1)

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a work()")

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        return self.work(input_items, output_items)


class gpu_decim_block(gpu_sync_block):
    """A GPU block that makes one item for every `decim` that it takes. Write `work`."""

    def __init__(
        self,
        name: str,
        in_sig: Any,
        out_sig: Any,
        decim: int,
        *,
        device: str = "auto",
        ring_bytes: int = 0,
    ) -> None:
        super().__init__(name, in_sig, out_sig, device=device, ring_bytes=ring_bytes)
        self.gateway._fix_rates(1, decim)


class gpu_interp_block(gpu_sync_block):
    """A GPU block that makes `interp` items for each that it takes. Write `work`."""

    def __init__(
        self,
        name: str,
        in_sig: Any,
        out_sig: Any,
        interp: int,
        *,
        device: str = "auto",
        ring_bytes: int = 0,
    ) -> None:
        super().__init__(name, in_sig, out_sig, device=device, ring_bytes=ring_bytes)
        self.gateway._fix_rates(interp, 1)
