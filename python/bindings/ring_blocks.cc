#include "block_class.h"
#include "interpreter_door.h"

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
using core_choice = std::optional<unsigned>;

void answer_with(const py::object& returned, ring::call& request) {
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

ring::handler python_handler(const py::function& handle) {
    // Copied and dropped on threads that do not hold the GIL.
    const std::shared_ptr<py::function> kept(new py::function(handle), [](py::function* last) {
        interpreter_door::enter([last](auto&) { delete last; });
    });
    ring::host_function run = [kept](ring::call& request) {
        request.status = ring::status::internal_error;
        interpreter_door::enter([&](auto&) {
            request.status = ring::status::ok;
            const py::bytes args(reinterpret_cast<const char*>(request.args),
                                 request.num_arg_bytes);
            answer_with((*kept)(args), request);
        });
    };
    return [how = ring::action(run)](const ring::site&) { return how; };
}

void bind_counters(py::module_& module) {
    using ring::counters;
    static constexpr std::pair<const char*, uint64_t counters::*> counts[] = {
        {"calls", &counters::calls},
        {"failed_calls", &counters::failed_calls},
        {"skipped", &counters::skipped},
        {"short_frames", &counters::short_frames},
        {"oversize_frames", &counters::oversize_frames},
        {"truncated_frames", &counters::truncated_frames},
        {"bad_magic_frames", &counters::bad_magic_frames},
        {"unknown_frames", &counters::unknown_frames},
        {"overruns", &counters::overruns},
        {"unsent_replies", &counters::unsent_replies},
        {"fires", &counters::fires},
        {"relaunches", &counters::relaunches}};
    py::class_<counters> bound(module, "ring_counters", "What a dispatcher or a ring has done.");
    for (const auto& [name, count] : counts)
        bound.def_readonly(name, count);
    bound.def_readonly("launch_status", &counters::launch_status)
        .def("latency", &counters::latency, "percent"_a,
             "The seconds from taking a call up to its reply, at this percentile.")
        .def("__repr__", [](const counters& of) {
            std::string text = fmt::format("ring_counters(calls={}", of.calls);
            for (const auto& [name, count] : std::span(counts).subspan(1))
                if (of.*count != 0)
                    text += fmt::format(", {}={}", name, of.*count);
            return text + (of.launch_status != 0
                               ? fmt::format(", launch_status={})", of.launch_status)
                               : ")");
        });
}

/// For tests, which send any bytes at all.
void bind_connection(py::module_& module) {
    py::class_<ring::connection>(module, "ring_connection")
        .def(py::init(&ring::dial))
        .def("try_send",
             [](ring::connection& link, const std::string& frame) {
                 std::vector<uint8_t> padded(frame.size() + sizeof(uint64_t));
                 std::ranges::copy(frame, padded.begin());
                 return link.try_send({padded.data(), frame.size()});
             })
        .def("try_receive",
             [](ring::connection& link) {
                 const std::span<const uint8_t> frame = link.try_receive();
                 return py::bytes(reinterpret_cast<const char*>(frame.data()), frame.size());
             })
        .def("trouble", &ring::connection::trouble);
}

} // namespace

void bind_ring_blocks(py::module_& module) {
    using text = const std::string&;
    PYBIND11_NUMPY_DTYPE(served_call, function_id, request_id, status, num_arg_bytes,
                         num_result_bytes, nanoseconds);
    bind_counters(module);
    bind_connection(module);
    module.def(
        "function_id", [](text name) { return ring::function_id(name.c_str()); }, "name"_a,
        "A function's id on the wire.");

    block_class<ring_transport>(module, "ring_transport", "A ring, and the way into it.")
        .def(py::init([](text provider, const std::vector<std::string>& arguments, core_choice core,
                         bool outlives_faults) {
                 return without_gil([&] {
                     return ring_transport::make(provider, {arguments, core, outlives_faults});
                 });
             }),
             "provider"_a = "local", py::kw_only(), "arguments"_a = py::tuple(),
             "core"_a = py::none(), "outlives_faults"_a = false)
        .def("endpoint", &ring_transport::endpoint, unlocked())
        .def("counters", &ring_transport::counters, unlocked());

    block_class<host_dispatcher>(module, "host_dispatcher", "Serves a ring from a host thread.")
        .def(py::init([](text device, core_choice core) {
                 return host_dispatcher::make({device, core});
             }),
             py::kw_only(), device_argument(), "core"_a = py::none())
        .def("counters", &host_dispatcher::counters);

    block_class<device_dispatcher>(module, "device_dispatcher",
                                   "Serves a ring from a resident kernel.")
        .def(py::init([](text device) { return device_dispatcher::make({device}); }), py::kw_only(),
             device_argument())
        .def("counters", &device_dispatcher::counters);

    block_class<ring_handler>(module, "ring_handler", "Serves a function with a Python callable.")
        .def(py::init([](text function, const py::function& handle, routing_key key) {
                 return ring_handler::make(function, python_handler(handle), {key});
             }),
             "function"_a, "handle"_a, py::kw_only(), "key"_a = py::none());

    block_class<echo_handler>(module, "echo_handler",
                              "Serves a function that returns its arguments.")
        .def(py::init([](text function, routing_key key, text mode, unsigned num_workers) {
                 return echo_handler::make(function, {key, mode, num_workers});
             }),
             "function"_a = "echo", py::kw_only(), "key"_a = py::none(), "mode"_a = "call",
             "num_workers"_a = 1);

    block_class<ring_tap>(module, "ring_tap", "Streams out the calls that a ring has served.")
        .def(py::init([](text function, size_t arg_bytes, size_t result_bytes) {
                 return ring_tap::make({function, arg_bytes, result_bytes});
             }),
             "function"_a = "", py::kw_only(), "arg_bytes"_a = 0, "result_bytes"_a = 0)
        .def("num_dropped", &ring_tap::num_dropped)
        .attr("dtype") = py::dtype::of<served_call>();

    block_class<ring_client>(module, "ring_client", "Makes a call over a ring for each item.")
        .def(py::init([](text function, size_t itemsize, size_t result_bytes, routing_key key,
                         text endpoint, double timeout) {
                 return ring_client::make(function, itemsize, result_bytes,
                                          {key, endpoint, timeout});
             }),
             "function"_a, "itemsize"_a, "result_bytes"_a, py::kw_only(), "key"_a = py::none(),
             "endpoint"_a = "", "timeout"_a = ring_client_options().timeout);
}

} // namespace gr::qec::bindings
