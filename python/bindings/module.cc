// The entry point of the extension module `qec_python`, and the helpers that all of its files
// share: the conversion of Python keywords to decoder parameters, and the formatting of docstrings.

#include "bindings.h"

#include "stream/supervise.h"
#include "util/portable.h"

#include <gnuradio/top_block.h>
#include <pybind11/numpy.h>

#include <forward_list>

namespace gr::qec::bindings {
namespace {

/// Converts one keyword's value. A value of an unsupported type becomes its repr(), so that the
/// decoder refuses it with a message that names the type which the parameter takes.
parameter_value to_parameter(const py::handle& value) {
    if (py::isinstance<py::str>(value))
        return value.cast<std::string>();
    const py::array array = py::array::ensure(value);
    const char kind = array ? array.dtype().kind() : 'O';
    if (kind != 'b' && kind != 'i' && kind != 'f' && (kind != 'u' || array.itemsize() == 8))
        return py::repr(value).cast<std::string>();
    if (array.ndim() > 0) {
        const auto numbers = py::array_t<double, py::array::c_style | py::array::forcecast>(array);
        return std::vector<double>(numbers.data(), numbers.data() + numbers.size());
    }
    const py::object number = array.attr("item")();
    if (kind == 'b')
        return number.cast<bool>();
    if (kind == 'f')
        return number.cast<double>();
    return number.cast<int64_t>();
}

} // namespace

parameter_map to_parameters(const py::dict& keywords) {
    parameter_map parameters;
    for (const auto& [name, value] : keywords) {
        if (py::isinstance<py::dict>(value))
            for (auto& [inner_name, inner_value] : to_parameters(value.cast<py::dict>()))
                parameters[name.cast<std::string>() + "." + inner_name] = std::move(inner_value);
        else if (!value.is_none())
            parameters[name.cast<std::string>()] = to_parameter(value);
    }
    return parameters;
}

const char* doc(const char* literal) {
    static std::forward_list<std::string> docstrings;
    const py::object dedented = py::module_::import("inspect").attr("cleandoc")(literal);
    const py::object expanded = dedented.attr("format")(
        "device"_a = "device: Where the block runs: \"auto\" (a GPU if there is one), \"cuda\", "
                     "\"cuda:N\",\n"
                     "        \"host\", a partition such as \"cuda:0/0-7\", or a qec.mesh.",
        "model_forms"_a = "It may be a qec.model, a qec.circuit, a\n"
                          "        Stim circuit or error model, or the path of one.",
        "ring_bytes"_a =
            "ring_bytes: The size of the circular buffers on the block's connections.\n"
            "        0 chooses it from the item size.");
    return docstrings.emplace_front(expanded.cast<std::string>()).c_str();
}

} // namespace gr::qec::bindings

PYBIND11_MODULE(qec_python, module) {
    using namespace gr::qec;
    using namespace pybind11::literals;
    pybind11::module_::import("gnuradio.gr");
    bindings::bind_model(module);
    bindings::bind_blocks(module);
    bindings::bind_postselection(module);
    bindings::bind_stream_blocks(module);
    bindings::bind_soft_readout(module);
    bindings::bind_learning(module);
    bindings::bind_ring_blocks(module);
    bindings::bind_service(module);

    // The rest is private to the Python package.
    bindings::bind_checks(module);
    bindings::bind_command_line(module);
    bindings::bind_decoding(module);
    bindings::bind_devices(module);
    bindings::bind_python_block(module);
    bindings::bind_recording(module);
    bindings::bind_stress(module);
    module.attr("version") = QEC_VERSION;
    module.attr("built_with_cuda") = util::with_cuda;
    const bindings::releases_gil releases_gil;
    module.def("prepare_to_start", &stream::prepare_to_start, releases_gil, "flowgraph"_a);
    module.def("has_stock_error", &stream::has_stock_error, releases_gil, "flowgraph"_a);
    module.def("check_not_inherited", &stream::check_not_inherited, "flowgraph"_a);
    module.def("is_any_flowgraph_running", &stream::is_any_flowgraph_running);
    module.def("supervise", &stream::supervise, releases_gil, "flowgraph"_a);
    module.def("rethrow_failure", &stream::rethrow_failure, "flowgraph"_a);
}
