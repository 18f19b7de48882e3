#pragma once

#include <gnuradio/qec/decode/parameters.h>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

namespace gr::qec::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

/// For calls that may take long.
using unlocked = py::call_guard<py::gil_scoped_release>;

void bind_model(py::module_& module);
void bind_blocks(py::module_& module);
void bind_stream_blocks(py::module_& module);
void bind_ring_blocks(py::module_& module);
void bind_service(py::module_& module);
void bind_checks(py::module_& module);
void bind_decoding(py::module_& module);
void bind_devices(py::module_& module);
void bind_python_block(py::module_& module);
void bind_stress(py::module_& module);

/// Takes numbers, text and arrays of any shape. None leaves a parameter at its default. A key
/// `b` of a dictionary `a` is the parameter "a.b".
parameter_map to_parameters(const py::dict& given);

} // namespace gr::qec::bindings
