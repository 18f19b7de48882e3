// What all files of the extension module `qec_python` share: the function that binds each group of
// classes, and helpers for docstrings and decoder parameters.

#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

namespace gr::qec::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

/// Releases the GIL for the length of a bound call. Calls that may block or take long need it.
using releases_gil = py::call_guard<py::gil_scoped_release>;

/// Binds `circuit` and `model`. It must come before the functions that name those types.
void bind_model(py::module_& module);
/// Binds the blocks that read, write, sample, decode and count shots.
void bind_blocks(py::module_& module);
/// Binds the blocks that discard and count shots by their gaps.
void bind_postselection(py::module_& module);
/// Binds the general GPU blocks: copying, arithmetic, bit operations and qubit readout.
void bind_stream_blocks(py::module_& module);
/// Binds the blocks of soft readout.
void bind_soft_readout(py::module_& module);
/// Binds the blocks of the ring path: transports, dispatchers, handlers, clients and taps.
void bind_ring_blocks(py::module_& module);
/// Binds the blocks and the client that serve and call decoders over a ring.
void bind_service(py::module_& module);
/// Binds the argument checks that GRC's editor runs.
void bind_checks(py::module_& module);
/// Binds what the gr-qec command needs beyond the public blocks.
void bind_command_line(py::module_& module);
/// Binds decoding without a flowgraph, on which `qec.Decoder` is built.
void bind_decoding(py::module_& module);
/// Binds the block that learns priors, and the learner on which `qec.learn_priors` is built.
void bind_learning(py::module_& module);
/// Binds the device queries, and the classes on which `qec.mesh` is built.
void bind_devices(py::module_& module);
/// Binds the C++ half of a GPU block that is written in Python.
void bind_python_block(py::module_& module);
/// Binds the measurements behind `gr-qec soak` and `gr-qec bench`.
void bind_recording(py::module_& module);
void bind_stress(py::module_& module);

/// Converts all that `qec.Decoder` takes as a model, except a check matrix: a `qec.model`, a
/// `qec.circuit`, a Stim circuit or error model, or a path. Anything else raises a TypeError.
model to_model(const py::handle& source);
/// Returns whether `source` is a `qec.circuit` or a Stim circuit.
bool is_circuit(const py::handle& source);
/// Converts a `qec.circuit` or a Stim circuit. Anything else raises a TypeError.
circuit to_circuit(const py::handle& source);

/// Converts Python keywords to decoder parameters. A value may be a number, a string, or an array
/// of any shape, which is flattened. None leaves the parameter at its default. The key `b` of a
/// nested dictionary `a` becomes the parameter "a.b".
parameter_map to_parameters(const py::dict& keywords);

/// Turns an indented raw string literal into a docstring, which stays valid until the process ends.
/// The placeholders `{device}` and `{ring_bytes}` become the entries for those two arguments, which
/// many blocks share, and `{model_forms}` says what a model may be given as.
const char* doc(const char* literal);

} // namespace gr::qec::bindings
