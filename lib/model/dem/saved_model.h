// The forms in which circuits and models are stored, as in a Python pickle. Unlike their text(),
// these lose nothing: what is restored decodes exactly as the original does.

#pragma once

#include "util/csr_matrix.h"

#include <gnuradio/qec/model/model.h>

namespace gr::qec {

/// A model that has no circuit, as the errors that it was made from.
struct saved_model {
    size_t num_detectors = 0;
    size_t num_observables = 0;
    /// Whether the errors are the columns of a check matrix, which are never merged.
    bool is_matrix = false;
    std::vector<double> probabilities;
    /// Each error's detectors and observables, with written_errors::separator between its
    /// components.
    util::csr_matrix targets;
    std::vector<size_t> round_sizes;
};

/// Returns the circuit in Stim's format, with every digit of its probabilities.
QEC_API std::string exact_text(const circuit& source);

/// Returns the errors of a model. For a model that has a circuit, store that instead.
QEC_API saved_model save_model(const model& source);
/// Makes the model that was saved. Throws std::invalid_argument if `saved` is inconsistent.
QEC_API model restore_model(const saved_model& saved);

/// Returns whether the model was made by model::from_matrices().
QEC_API bool is_from_matrices(const model& source);

} // namespace gr::qec
