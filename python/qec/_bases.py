"""The base classes of GPU blocks that are written in Python.

They mirror GNU Radio's basic_block, sync_block, decim_block and interp_block. Each holds a C++
`python_block` as its `gateway`, which does the scheduling and calls back into the class.
"""

import gc
import operator
import weakref
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from gnuradio.gr.gateway import gateway_block, py_io_signature

from ._arrays import CudaArrays, HostArrays, stream_address
from .qec_python import is_soaking, python_block


def _signature(ports: Any) -> Any:
    """Converts a list of dtypes, or None for no ports, to GNU Radio's port signature."""
    if isinstance(ports, py_io_signature):
        return ports
    types = list(ports or ())
    return py_io_signature(len(types), len(types), types)


# GRC recognises a block by GNU Radio's base class. That class's constructor is not called, because
# it would make a `gateway` of its own.
class gpu_block(gateway_block):  # type: ignore[misc]
    """The base of a GPU block whose rates may vary.

    Override `general_work`, and `forecast` if needed. The arrays that it gets are those of
    `self.xp`: CuPy's on the block's stream, or NumPy's on the host back end. They are valid until
    the call returns. `produce` and `consume` may be called before the kernel is launched. All other
    methods of a GNU Radio block are available too, and `device()` says where the block runs.

    Args:
        name: The block's name, for logs and errors.
        in_sig: A NumPy dtype for each input, such as [np.float32] or [(np.uint8, 4)], or None for
            no inputs.
        out_sig: A NumPy dtype for each output, or None for no outputs.
        device: Where the block runs: "auto" (a GPU if there is one), "cuda", "cuda:N", "host", a
            partition or a qec.mesh.
        ring_bytes: The size of the circular buffers on the block's connections. 0 chooses it from
            the item size.
    """

    def __init__(
        self, name: str, in_sig: Any, out_sig: Any, *, device: str = "auto", ring_bytes: int = 0
    ) -> None:
        self._in_sig, self._out_sig = _signature(in_sig), _signature(out_sig)
        self._handlers: list[tuple[Any, Callable[[Any], None]]] = []
        self._dtypes: tuple[list[np.dtype[Any]], list[np.dtype[Any]]] | None = None
        self._checks_views = False
        inputs, outputs = self._in_sig.gr_io_signature(), self._out_sig.gr_io_signature()
        self.gateway = python_block(self, name, inputs, outputs, device, ring_bytes)
        if type(self).forecast is not gpu_block.forecast:
            self.gateway._use_python_forecast()

    def __getattr__(self, name: str) -> Any:
        """Forwards GNU Radio's block methods, such as `consume`, to the C++ half."""
        if "gateway" not in self.__dict__:
            raise AttributeError(f"{type(self).__name__} has no {name}: call its base's __init__")
        return getattr(self.gateway, name)

    @property
    def xp(self) -> ModuleType:
        """The array module of this block: cupy on a GPU, and numpy on the host."""
        return self._arrays.module

    @property
    def stream(self) -> Any:
        """The block's CuPy stream, which is current in its calls.

        It is None on the host, and until the block has started.
        """
        return self._arrays.stream

    @cached_property
    def logger(self) -> Any:
        """A GNU Radio logger that is named after the block's alias."""
        return gr.logger(self.alias())

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        """Processes items. A subclass must override it, and call `consume` for what it has read.

        Args:
            input_items: For each input, an array of the items that are available.
            output_items: For each output, an array to fill.

        Returns:
            The number of items written to each output, or gr.WORK_CALLED_PRODUCE, or gr.WORK_DONE.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a general_work()")

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """Returns the number of items that each input must hold before a call.

        By default that follows from the block's relative rate and its history.

        Args:
            noutput_items: The number of items that the call would be asked to produce.
            ninputs: The number of inputs.
        """
        needed = -(-noutput_items * self.relative_rate_d() // self.relative_rate_i())
        return [needed + self.history() - 1] * ninputs

    def wait_for_work(self, stream: Any) -> None:
        """Makes another CUDA stream wait until this call's items are ready.

        Call it in a work function on a GPU, before you use a stream other than the block's.

        Args:
            stream: CuPy's or PyTorch's stream, an object with `__cuda_stream__`, or an address.
        """
        self.gateway._order_stream(stream_address(stream), False)

    def mark_work_done(self, stream: Any) -> None:
        """Makes the blocks that follow wait for this call's work on another CUDA stream.

        Args:
            stream: The stream that was given to `wait_for_work`, after the call's last use of it.
        """
        self.gateway._order_stream(stream_address(stream), True)

    def in_sig(self) -> Any:
        """Returns the signature of the inputs."""
        return self._in_sig

    def out_sig(self) -> Any:
        """Returns the signature of the outputs."""
        return self._out_sig

    def set_msg_handler(self, port: Any, handler: Callable[[Any], None]) -> None:
        """Sets the function that receives the messages of an input port.

        Args:
            port: The port's name, as a PMT symbol.
            handler: It is called with each message, and replaces any earlier handler of the port.
        """
        self.gateway._handle_messages(port)
        self._handlers.insert(0, (port, handler))

    def add_item_tag(self, port: int, *tag: Any, srcid: Any = pmt.PMT_F) -> None:
        """Adds a stream tag to an output.

        Args:
            port: The index of the output.
            *tag: A gr.tag_t, or its absolute offset, key, value and optionally source.
            srcid: The tag's source, if the tag is given by its fields and they do not include it.
        """
        if len(tag) > 1:
            new_tag = gr.tag_t()
            new_tag.offset, new_tag.key, new_tag.value, new_tag.srcid = (*tag, srcid)[:4]
            tag = (new_tag,)
        self.gateway._add_tag(port, *tag)

    def get_tags_in_range(self, port: int, start: int, end: int, key: Any = None) -> list[Any]:
        """Returns the stream tags of an input that lie between two absolute offsets.

        Args:
            port: The index of the input.
            start: The first offset.
            end: The offset after the last.
            key: If given, only tags with this PMT key are returned.
        """
        tags = self.gateway._tags(port, start, end)
        return [tag for tag in tags if key is None or pmt.eqv(tag.key, key)]

    def get_tags_in_window(self, port: int, start: int, end: int, key: Any = None) -> list[Any]:
        """Returns the stream tags of an input, by offsets from this call's first item.

        Args:
            port: The index of the input.
            start: The first offset.
            end: The offset after the last.
            key: If given, only tags with this PMT key are returned.
        """
        first = self.nitems_read(port)
        return self.get_tags_in_range(port, first + start, first + end, key)

    # The methods below are for the C++ half to call.

    @cached_property
    def _arrays(self) -> HostArrays | CudaArrays:
        device = self.gateway.device()
        return HostArrays() if device == "host" else CudaArrays(device)

    def _acquire(self) -> ModuleType:
        """Imports the array module before the start, so that a missing CuPy reaches the caller."""
        self._dtypes = None
        # On a GPU the arrays are cached, so only the host can tell whether the block has kept one.
        self._checks_views = is_soaking() and self.xp is np
        return self.xp

    def _begin(self) -> None:
        """Runs on the block's thread, before its first work call."""
        self._arrays.begin(self.gateway)
        self.start()

    def _handle(self, port: Any, message: Any) -> None:
        """Passes a message to the newest handler of its port."""
        next(handler for name, handler in self._handlers if pmt.eqv(name, port))(message)

    def _forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """Calls `forecast`, and checks what it returns."""
        needed = [operator.index(count) for count in self.forecast(noutput_items, ninputs)]
        if len(needed) != ninputs:
            raise ValueError(f"forecast() gave {len(needed)} counts for {ninputs} inputs")
        return needed

    def _call(self, inputs: list[Any], outputs: list[Any]) -> int:
        """Calls `general_work` with arrays over the ports, and clamps its result to a C int."""
        if self._dtypes is None:
            self._dtypes = (
                self._in_sig.port_types(len(inputs)),
                self._out_sig.port_types(len(outputs)),
            )
        wrap = self._arrays.wrap
        arrays = [wrap(inputs, self._dtypes[0]), wrap(outputs, self._dtypes[1])]
        views = [weakref.ref(a) for side in arrays for a in side] if self._checks_views else []
        count = self.general_work(*arrays)
        if views:
            del arrays
            self._check_none_is_kept(views, len(inputs))
        try:
            return max(-(2**31), min(operator.index(count), 2**31 - 1))
        except TypeError:
            raise TypeError(f"{self.name()} must return a number of items, not {count!r}") from None

    def _check_none_is_kept(self, views: list[weakref.ref[Any]], num_inputs: int) -> None:
        """Raises if an array of the last call still exists, or any slice or view of one does."""
        if any(view() is not None for view in views):
            gc.collect()
        for index, view in enumerate(views):
            if view() is not None:
                port = f"input {index}" if index < num_inputs else f"output {index - num_inputs}"
                raise RuntimeError(
                    f"{self.alias()} kept a view of its {port} past its call: keep a copy instead"
                )


class gpu_sync_block(gpu_block):
    """The base of a GPU block that outputs one item for each input item. Override `work`.

    Args:
        name: The block's name, for logs and errors.
        in_sig: A NumPy dtype for each input, such as [np.float32] or [(np.uint8, 4)], or None for
            no inputs.
        out_sig: A NumPy dtype for each output, or None for no outputs.
        device: Where the block runs: "auto" (a GPU if there is one), "cuda", "cuda:N", "host", a
            partition or a qec.mesh.
        ring_bytes: The size of the circular buffers on the block's connections. 0 chooses it from
            the item size.

    Examples:
        >>> import numpy as np
        >>> from gnuradio import blocks, gr, qec
        >>> class square(qec.gpu_sync_block):
        ...     def __init__(self):
        ...         super().__init__("square", [np.int32], [np.int32], device="host")
        ...
        ...     def work(self, input_items, output_items):
        ...         self.xp.square(input_items[0], out=output_items[0])
        ...         return len(output_items[0])
        >>> sink, flowgraph = blocks.vector_sink_i(), gr.top_block()
        >>> flowgraph.connect(blocks.vector_source_i([1, 2, 3]), square(), sink)
        >>> qec.run(flowgraph)
        >>> sink.data()
        [1, 4, 9]
    """

    def __init__(
        self, name: str, in_sig: Any, out_sig: Any, *, device: str = "auto", ring_bytes: int = 0
    ) -> None:
        super().__init__(name, in_sig, out_sig, device=device, ring_bytes=ring_bytes)
        self.gateway._fix_rates(1, 1)

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        """Processes items. A subclass must override it. The inputs are consumed for it.

        Args:
            input_items: For each input, an array of the items that the outputs need, with history.
            output_items: For each output, an array to fill.

        Returns:
            The number of items written to each output, or gr.WORK_DONE.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a work()")

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        """Calls `work` with the same input_items and output_items. Override that instead."""
        return self.work(input_items, output_items)


class gpu_decim_block(gpu_sync_block):
    """The base of a GPU block that outputs one item for every `decim` inputs. Override `work`.

    Args:
        name: The block's name, for logs and errors.
        in_sig: A NumPy dtype for each input, such as [np.float32] or [(np.uint8, 4)], or None for
            no inputs.
        out_sig: A NumPy dtype for each output, or None for no outputs.
        decim: The number of input items for each output item.
        device: Where the block runs: "auto" (a GPU if there is one), "cuda", "cuda:N", "host", a
            partition or a qec.mesh.
        ring_bytes: The size of the circular buffers on the block's connections. 0 chooses it from
            the item size.
    """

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
    """The base of a GPU block that outputs `interp` items for each input. Override `work`.

    Args:
        name: The block's name, for logs and errors.
        in_sig: A NumPy dtype for each input, such as [np.float32] or [(np.uint8, 4)], or None for
            no inputs.
        out_sig: A NumPy dtype for each output, or None for no outputs.
        interp: The number of output items for each input item.
        device: Where the block runs: "auto" (a GPU if there is one), "cuda", "cuda:N", "host", a
            partition or a qec.mesh.
        ring_bytes: The size of the circular buffers on the block's connections. 0 chooses it from
            the item size.
    """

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
