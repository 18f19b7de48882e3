#include "bindings.h"

#include "stream/graph_state.h"
#include "util/portable.h"

#include <gnuradio/top_block.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

parameter_value to_parameter(const py::handle& value) {
    if (py::isinstance<py::str>(value))
        return value.cast<std::string>();
    const py::array array = py::array::ensure(value);
    const char kind = array ? array.dtype().kind() : 'O';
    if (kind != 'b' && kind != 'i' && kind != 'f' && (kind != 'u' || array.itemsize() == 8))
        return py::repr(value)
            .cast<std::string>(); // which the decoder refuses, naming what it takes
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

parameter_map to_parameters(const py::dict& given) {
    parameter_map parameters;
    for (const auto& [name, value] : given) {
        if (py::isinstance<py::dict>(value))
            for (auto& [inner, each] : to_parameters(value.cast<py::dict>()))
                parameters[name.cast<std::string>() + "." + inner] = std::move(each);
        else if (!value.is_none())
            parameters[name.cast<std::string>()] = to_parameter(value);
    }
    return parameters;
}

} // namespace gr::qec::bindings

PYBIND11_MODULE(qec_python, module) {
    using namespace gr::qec;
    pybind11::module_::import("gnuradio.gr");
    bindings::bind_model(module);
    bindings::bind_blocks(module);
    bindings::bind_stream_blocks(module);
    bindings::bind_ring_blocks(module);
    bindings::bind_service(module);

    // For the package's own use.
    bindings::bind_checks(module);
    bindings::bind_decoding(module);
    bindings::bind_devices(module);
    bindings::bind_python_block(module);
    bindings::bind_stress(module);
    module.attr("version") = QEC_VERSION;
    module.attr("built_with_cuda") = util::with_cuda;
    module.def("stop_if_failed", &stream::stop_if_failed, bindings::unlocked());
    module.def("rethrow_failure", &stream::rethrow_failure);
}
