// The functions that bind each group of classes of `gnuradio.qec.qec_python`, the extension module
// of all that needs GNU Radio.

#pragma once

#include "helpers.h"

namespace gr::qec::bindings {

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
/// Binds what lets the gr-qec command show the warnings of GNU Radio's log.
void bind_log(py::module_& module);
/// Binds the block that learns priors.
void bind_prior_learner(py::module_& module);
/// Binds the classes on which `qec.mesh` is built.
void bind_mesh(py::module_& module);
/// Binds the C++ half of a GPU block that is written in Python.
void bind_python_block(py::module_& module);
/// Binds the measurements behind `gr-qec soak` and `gr-qec bench`.
void bind_recording(py::module_& module);
void bind_stress(py::module_& module);

} // namespace gr::qec::bindings
