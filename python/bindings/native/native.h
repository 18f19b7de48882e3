// The functions that bind each group of classes of `gr_qec._native`, the extension module of all
// that needs no GNU Radio.

#pragma once

#include "../helpers.h"
#include "../interruption.h"
#include "../type_hints.h"

namespace gr::qec::bindings {

/// Binds `circuit` and `model`. It must come before the functions that name those types.
void bind_model(py::module_& module);
/// Binds the registry of decoders, and the decoding of arrays on which `Decoder` is built.
void bind_decoding(py::module_& module);
/// Binds the sources of shots, and the pipeline that decodes and counts them.
void bind_pipeline(py::module_& module);
/// Binds the learner on which `learn_priors` is built.
void bind_batch_learner(py::module_& module);
/// Binds the queries about devices.
void bind_devices(py::module_& module);
/// Binds the reading of text files.
void bind_text(py::module_& module);

} // namespace gr::qec::bindings
