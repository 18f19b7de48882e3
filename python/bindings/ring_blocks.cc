// Binds the blocks of the ring path (transports, dispatchers, handlers, taps and clients) and
// their counters, and adapts a Python callable to a ring handler.

#include "block_class.h"
#include "interpreter_guard.h"

#include "ring/client/connection.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/echo_handler.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>
#include <gnuradio/qec/blocks/ring_client.h>
#include <gnuradio/qec/blocks/ring_handler.h>
#include <gnuradio/qec/blocks/ring_tap.h>
#include <gnuradio/qec/blocks/ring_transport.h>
#include <pybind11/numpy.h>

#include <fmt/format.h>

namespace gr::qec::bindings {
namespace {

using routing_key = std::optional<uint64_t>;
using optional_core = std::optional<unsigned>;
using handler_callable = hinted<py::function, "typing.Callable[[bytes], typing.Any]">;

/// Fills in a call's reply from what a Python handler returned: None for no result, an int for the
/// status, or any buffer for the result. Throws a TypeError for anything else, and a ValueError for
/// a result that does not fit a slot.
void write_reply(const py::object& returned, ring::call& request) {
    if (returned.is_none())
        return;
    if (py::isinstance<py::int_>(returned) && !py::isinstance<py::bool_>(returned)) {
        request.status = returned.cast<int32_t>();
        return;
    }
    if (PyObject_CheckBuffer(returned.ptr()) == 0)
        throw py::type_error("a handler must return bytes, an array, a status or None, not " +
                             py::repr(returned).cast<std::string>());
    const auto result = py::memoryview(returned).attr("tobytes")().cast<std::string>();
    if (result.size() > request.result_capacity)
        throw py::value_error(fmt::format(
            "a handler returned {} bytes, but the ring's slots hold {}: raise --slot-size",
            result.size(), request.result_capacity));
    request.num_result_bytes = result.copy(reinterpret_cast<char*>(request.result), result.size());
}

/// Wraps a Python callable as a handler for a host dispatcher. Once Python has begun to shut down,
/// its calls get the status `internal_error`.
ring::handler python_handler(const py::function& handle) {
    // Threads that do not hold the GIL copy and drop the handler, so only the deleter takes it.
    const std::shared_ptr<py::function> callable(
        new py::function(handle),
        [](py::function* unused) { interpreter_guard::enter([unused](auto&) { delete unused; }); });
    ring::host_function run = [callable](ring::call& request) {
        request.status = ring::status::internal_error;
        interpreter_guard::enter([&](auto&) {
            request.status = ring::status::ok;
            const py::bytes args(reinterpret_cast<const char*>(request.args),
                                 request.num_arg_bytes);
            write_reply((*callable)(args), request);
        });
    };
    return [action = ring::action(run)](const ring::site&) { return action; };
}

void bind_counters(py::module_& module) {
    using ring::counters;
    /// One counter, with its attribute's name and docstring.
    struct field {
        const char* name;
        uint64_t counters::*count;
        const char* docstring;
    };
    static constexpr field fields[] = {
        {"calls", &counters::calls, "The number of calls that reached a handler."},
        {"failed_calls", &counters::failed_calls,
         "The number of calls whose handler gave a status other than 0."},
        {"skipped", &counters::skipped,
         "The number of frames that were left to another dispatcher."},
        {"short_frames", &counters::short_frames,
         "The number of frames that were shorter than a header."},
        {"oversize_frames", &counters::oversize_frames,
         "The number of frames that were, or claimed to be, longer than a slot."},
        {"truncated_frames", &counters::truncated_frames,
         "The number of frames that were shorter than their header said."},
        {"bad_magic_frames", &counters::bad_magic_frames,
         "The number of frames with a wrong magic number."},
        {"unknown_frames", &counters::unknown_frames,
         "The number of frames whose function or key has no handler."},
        {"overruns", &counters::overruns, "The number of requests that a udp transport lost."},
        {"unsent_replies", &counters::unsent_replies,
         "The number of replies that a udp transport lost."},
        {"fires", &counters::fires, "The number of CUDA graphs that a device dispatcher launched."},
        {"relaunches", &counters::relaunches,
         "The number of times that a device dispatcher relaunched itself."}};
    py::class_<counters> bound(
        module, "ring_counters",
        "A snapshot of what a dispatcher or a ring has done in the current or the last run.");
    for (const auto& [name, count, docstring] : fields)
        bound.def_readonly(name, count, docstring);
    bound
        .def_readonly("launch_status", &counters::launch_status,
                      "CUDA's error code for the last graph launch that failed, or 0.")
        .def("latency", &counters::latency, "percent"_a, doc(R"(
            Returns a percentile of the seconds from when the dispatcher picks up a call until it
            replies. It overestimates by at most 7%.

            Args:
                percent: The percentile, from 0 to 100.
        )"))
        .def("__repr__", [](const counters& self) {
            std::string text = fmt::format("ring_counters(calls={}", self.calls);
            for (const auto& [name, count, docstring] : std::span(fields).subspan(1))
                if (self.*count != 0)
                    text += fmt::format(", {}={}", name, self.*count);
            return text + (self.launch_status != 0
                               ? fmt::format(", launch_status={})", self.launch_status)
                               : ")");
        });
}

/// Binds a raw client connection, through which tests send arbitrary bytes as frames.
void bind_connection(py::module_& module) {
    py::class_<ring::connection>(module, "ring_connection")
        .def(py::init(&ring::connect_to), "endpoint"_a)
        .def(
            "try_send",
            [](ring::connection& link, const py::bytes& sent) {
                const std::string frame = sent;
                std::vector<uint8_t> padded(frame.size() + sizeof(uint64_t));
                std::ranges::copy(frame, padded.begin());
                return link.try_send({padded.data(), frame.size()});
            },
            "frame"_a)
        .def("try_receive",
             [](ring::connection& link) {
                 const std::span<const uint8_t> frame = link.try_receive();
                 return py::bytes(reinterpret_cast<const char*>(frame.data()), frame.size());
             })
        .def("trouble", &ring::connection::failure_reason);
}

} // namespace

void bind_ring_blocks(py::module_& module) {
    using text = const std::string&;
    PYBIND11_NUMPY_DTYPE(served_call, function_id, request_id, status, num_arg_bytes,
                         num_result_bytes, nanoseconds);
    bind_counters(module);
    bind_connection(module);
    module.def(
        "function_id", [](text name) { return ring::function_id(name.c_str()); }, "name"_a, doc(R"(
            Returns the 32-bit id that stands for a function in a request's header.

            Args:
                name: The function's name, such as "enqueue_syndromes".
        )"));

    block_class<ring_transport>(module, "ring_transport", doc(R"(
            A ring, with the transport that carries requests to it.

            Connect clients to its message input "ring", and its message output "ring" to
            dispatchers and taps. It ends when its last client block ends. Without one, it serves
            until the flowgraph is stopped.

            Examples:
                >>> from gnuradio import blocks, gr, qec
                >>> client, ring = qec.ring_client("echo", 4, 4), qec.ring_transport()
                >>> dispatcher, sink = qec.host_dispatcher(), blocks.vector_sink_i()
                >>> flowgraph = gr.top_block()
                >>> flowgraph.connect(blocks.vector_source_i([1, 2, 3]), client, sink)
                >>> flowgraph.msg_connect(client, "ring", ring, "ring")
                >>> flowgraph.msg_connect(ring, "ring", dispatcher, "ring")
                >>> flowgraph.msg_connect(dispatcher, "calls", qec.echo_handler(), "calls")
                >>> qec.run(flowgraph)
                >>> sink.data()
                [1, 2, 3]
        )"))
        .def(
            py::init([](text provider, const string_sequence& arguments, optional_core core,
                        bool outlives_faults) {
                return without_gil([&] {
                    return ring_transport::make(provider, {arguments.value, core, outlives_faults});
                });
            }),
            "provider"_a = "local", py::kw_only(), "arguments"_a = py::tuple(),
            "core"_a = py::none(), "outlives_faults"_a = false, doc(R"(
            Args:
                provider: "local" (this process), "udp", "shm", or the name or path of another
                    provider.
                arguments: The provider's flags, such as "--port=5000" or "--slot-size=512".
                core: The CPU core on which the thread that moves frames spins. With None it sleeps
                    when idle. A ring has that thread only if several dispatchers share it, or a
                    device dispatcher serves "udp".
                outlives_faults: For a ring with a device dispatcher. If true, then once a
                    dispatcher has failed, the ring answers every call with status 3 and the
                    flowgraph keeps running.
        )"))
        .def("endpoint", &ring_transport::endpoint, releases_gil(),
             "Returns the line that clients connect with, such as 'transport=udp port=5000'.")
        .def("counters", &ring_transport::counters, releases_gil(),
             "Returns the counters of the whole ring, for the current or the last run.");

    block_class<host_dispatcher>(module, "host_dispatcher", doc(R"(
            A block that serves a ring from a host thread.

            Connect a qec.ring_transport to its message input "ring", and its message output "calls"
            to handlers. qec.ring_transport has an example.
        )"))
        .def(py::init([](text device, optional_core core) {
                 return host_dispatcher::make({device, core});
             }),
             py::kw_only(), device_argument(), "core"_a = py::none(), doc(R"(
            Args:
                device: Where the handlers that are CUDA graphs run: "auto", "cuda", "cuda:N",
                    "host" or a partition.
                core: The CPU core on which the thread spins. With None it sleeps when idle.
        )"))
        .def("counters", &host_dispatcher::counters,
             "Returns the dispatcher's counters, for the current or the last run.");

    block_class<device_dispatcher>(module, "device_dispatcher", doc(R"(
            A block that serves a ring from a persistent kernel.

            Its ports are those of qec.host_dispatcher. If a handler is a CUDA graph, the kernel
            launches that graph from the device.
        )"))
        .def(py::init([](text device) { return device_dispatcher::make({device}); }), py::kw_only(),
             device_argument(), doc(R"(
            Args:
                {device}
        )"))
        .def("counters", &device_dispatcher::counters,
             "Returns the dispatcher's counters, for the current or the last run.");

    block_class<ring_handler>(module, "ring_handler", doc(R"(
            A block that serves a function with a Python callable.

            Connect a qec.host_dispatcher to its message input "calls".
        )"))
        .def(py::init([](text function, const handler_callable& handle, routing_key key) {
                 return ring_handler::make(function, python_handler(handle.value), {key});
             }),
             "function"_a, "handle"_a, py::kw_only(), "key"_a = py::none(), doc(R"(
            Args:
                function: The name of the function to serve.
                handle: It is called on the dispatcher's thread, with the payload as bytes. It
                    returns the result as bytes or an array, None for no result, or an int as the
                    status. If it raises an exception, the call gets status 3 and the flowgraph
                    ends.
                key: The only routing key to serve. With None, the handler serves every key that has
                    no handler of its own.
        )"));

    block_class<echo_handler>(module, "echo_handler", doc(R"(
            A block that serves a function which returns its payload, to try a ring or to measure
            it.

            Connect a dispatcher to its message input "calls".
        )"))
        .def(py::init([](text function, routing_key key, text mode, unsigned num_workers) {
                 return echo_handler::make(function, {key, mode, num_workers});
             }),
             "function"_a = "echo", py::kw_only(), "key"_a = py::none(), "mode"_a = "call",
             "num_workers"_a = 1, doc(R"(
            Args:
                function: The name of the function to serve.
                key: The only routing key to serve. With None, the handler serves every key that has
                    no handler of its own.
                mode: Where a call runs: "call" (in the dispatcher's loop), "graph" (as a CUDA
                    graph), "block" (on the dispatcher's whole thread block) or "kernel" (in a
                    persistent kernel of its own). The last two need a device dispatcher.
                num_workers: The number of calls that may run at once, as graphs or in kernels.
        )"));

    block_class<ring_tap>(module, "ring_tap", doc(R"(
            A source that outputs a record of each call that a ring has served. It never delays a
            reply.

            Connect a qec.ring_transport to its message input "ring". The first output has records
            of the NumPy type ring_tap.dtype, with the fields function_id, request_id, status,
            num_arg_bytes, num_result_bytes and nanoseconds.
        )"))
        .def(py::init([](text function, size_t arg_bytes, size_t result_bytes) {
                 return ring_tap::make({function, arg_bytes, result_bytes});
             }),
             "function"_a = "", py::kw_only(), "arg_bytes"_a = 0, "result_bytes"_a = 0, doc(R"(
            Args:
                function: The only function whose calls are output. The default outputs all.
                arg_bytes: If not 0, a further output has this many bytes of each payload, padded
                    with zeros.
                result_bytes: If not 0, a further output has this many bytes of each result, padded
                    with zeros.
        )"))
        .def("num_dropped", &ring_tap::num_dropped,
             "Returns the number of calls that were overwritten before the tap read them.")
        .attr("dtype") = py::dtype::of<served_call>();

    block_class<ring_client>(module, "ring_client", doc(R"(
            A block that sends each input item as one call over a ring. qec.ring_transport has an
            example.

            Outputs, in the order of the input: the results (unless result_bytes is 0), then the
            int32 statuses. If the status output is not connected, a failed call ends the flowgraph
            with an error.
        )"))
        .def(py::init([](text function, size_t itemsize, size_t result_bytes, routing_key key,
                         text endpoint, double timeout) {
                 return ring_client::make(function, itemsize, result_bytes,
                                          {key, endpoint, timeout});
             }),
             "function"_a, "itemsize"_a, "result_bytes"_a, py::kw_only(), "key"_a = py::none(),
             "endpoint"_a = "", "timeout"_a = ring_client_options().timeout, doc(R"(
            Args:
                function: The name of the function to call. If it is empty, the first 4 bytes of
                    each item are the function id.
                itemsize: The size of an input item, in bytes.
                result_bytes: The size that every result must have.
                key: A routing key to put before the item in each payload, or None.
                endpoint: The endpoint of a udp or shm transport. If it is empty, connect the
                    message output "ring" to a qec.ring_transport.
                timeout: The seconds without a reply after which the flowgraph ends with an error.
        )"));
}

} // namespace gr::qec::bindings
