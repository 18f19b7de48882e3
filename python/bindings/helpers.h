// What the two extension modules share: conversions of Python's models, circuits and decoder
// parameters, the formatting of docstrings, and releasing the GIL.

#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <forward_list>

namespace gr::qec::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

/// Releases the GIL for the length of a bound call. Calls that may block or take long need it.
using releases_gil = py::call_guard<py::gil_scoped_release>;

/// Returns `make()`, and releases the GIL meanwhile. It is for a call that takes long, but whose
/// arguments or result need the GIL, such as a constructor.
template <class Make>
auto without_gil(Make make) {
    const py::gil_scoped_release release;
    return make();
}

/// Converts all that `qec.Decoder` takes as a model, except a check matrix: a `qec.model`, a
/// `qec.circuit`, a Stim circuit or error model, or a path. Anything else raises a TypeError.
inline model to_model(const py::handle& source) {
    return py::module_::import("gr_qec._models").attr("model_of")(source).cast<model>();
}

/// Returns whether `source` is a `qec.circuit` or a Stim circuit.
inline bool is_circuit(const py::handle& source) {
    // Stim's class is recognised by its attributes, so that Stim need not be installed.
    return py::isinstance<circuit>(source) ||
           (py::hasattr(source, "detector_error_model") && py::hasattr(source, "num_qubits"));
}

/// Converts a `qec.circuit` or a Stim circuit. Anything else raises a TypeError.
inline circuit to_circuit(const py::handle& source) {
    if (!is_circuit(source))
        throw py::type_error("expected a qec.circuit or a stim.Circuit, not " +
                             std::string(py::str(py::type::of(source))));
    return py::isinstance<circuit>(source) ? source.cast<circuit>()
                                           : circuit::from_text(py::str(source));
}

/// Converts one keyword's value. A value of an unsupported type becomes its repr(), so that the
/// decoder refuses it with a message that names the type which the parameter takes.
inline parameter_value to_parameter(const py::handle& value) {
    if (py::isinstance<py::str>(value))
        return value.cast<std::string>();
    const py::array array = py::array::ensure(value);
    const char kind = array ? array.dtype().kind() : 'O';
    if (kind != 'b' && kind != 'i' && kind != 'u' && kind != 'f')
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
    if (number > py::int_(INT64_MAX))
        return py::repr(number).cast<std::string>();
    return number.cast<int64_t>();
}

/// Converts Python keywords to decoder parameters. A value may be a number, a string, or an array
/// of any shape, which is flattened. None leaves the parameter at its default. The key `b` of a
/// nested dictionary `a` becomes the parameter "a.b".
inline parameter_map to_parameters(const py::dict& keywords) {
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

/// Returns UTF-8 as a Python string, with the replacement character for any invalid bytes.
inline py::str lenient_str(const std::string& text) {
    return py::bytes(text).attr("decode")("utf-8", "replace");
}

/// Turns an indented raw string literal into a docstring, which stays valid until the process ends.
/// The placeholders `{device}` and `{ring_bytes}` become the entries for those two arguments, which
/// many blocks share, and `{model_forms}` says what a model may be given as.
inline const char* doc(const char* literal) {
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
