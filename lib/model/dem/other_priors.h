#pragma once

// Makes copies of a model that have other probabilities, or whose probabilities vary from shot to
// shot. Errors are numbered as they were written, so their numbers do not depend on probabilities.
// A copy keeps its source's circuit, rounds and decompositions, and no circuit is analysed again.

#include "model/dem/model_data.h"

namespace gr::qec {

/// Returns the probability of each of the model's errors as written.
QEC_API const std::vector<double>& written_priors(const model& source);

/// Throws std::invalid_argument unless there is a probability for each error as written.
QEC_API void check_priors(const model& source, std::span<const double> priors);

/// Returns the model with those probabilities. It throws what check_priors() does.
QEC_API model with_priors(const model& source, const std::vector<double>& priors);

/// Returns the model for a decoder whose shots each bring the probabilities of the errors
/// `varying`. Throws std::invalid_argument unless those are distinct errors of the model.
QEC_API model with_varying_priors(const model& source, const std::vector<uint32_t>& varying);

/// Returns the errors that vary from shot to shot, without analysing a circuit that has none.
QEC_API std::span<const uint32_t> varying_errors(const model& source);

/// Returns a probability that stands in for a varying one while a decoder is planned. It is above 0
/// and at most 0.5, so the error keeps its place in every table and is no deterministic flip.
double nominal_probability(double probability);

/// Returns a probability for each error as written, given one for each of `model.errors`. Written
/// errors with one effect share its probability in the proportion that they had.
std::vector<double> shared_among_written(const error_model& model,
                                         const std::vector<double>& probabilities);

} // namespace gr::qec
