// Stores and restores circuits and models. A model is restored by building it again from its errors
// as they were written, so that its merging, its components and its order all come out the same.

#include "model/dem/saved_model.h"

#include "model/circuit/circuit_data.h"
#include "model/dem/decomposition_repair.h"
#include "model/dem/model_data.h"
#include "model/limits.h"

#include <limits>
#include <sstream>

namespace gr::qec {
namespace {

/// Throws std::invalid_argument unless every offset, target and probability is in range.
void check_saved_model(const saved_model& saved) {
    limits::detectors.check(saved.num_detectors, "the stored model");
    limits::observables.check(saved.num_observables, "the stored model");
    const auto is_target = [&](uint32_t target) {
        return target < saved.num_detectors + saved.num_observables ||
               (target == written_errors::separator && !saved.is_matrix);
    };
    const std::vector<uint32_t>& starts = saved.targets.starts;
    if (starts.size() != saved.probabilities.size() + 1 || !std::ranges::is_sorted(starts) ||
        starts.back() != saved.targets.entries.size() ||
        !std::ranges::all_of(saved.targets.entries, is_target) ||
        !std::ranges::all_of(saved.probabilities, [](double p) { return p >= 0 && p <= 1; }))
        throw std::invalid_argument("the stored model is damaged");
}

/// Builds the model of errors that may have several components.
error_model build_saved_errors(const saved_model& saved) {
    error_model_builder builder(saved.num_detectors, saved.num_observables);
    for (size_t error = 0; error < saved.probabilities.size(); ++error) {
        std::vector<std::vector<uint32_t>> components = written_components(saved.targets[error]);
        builder.add(saved.probabilities[error], components);
    }
    return with_repaired_decompositions(std::move(builder).finish());
}

} // namespace

/// Returns the circuit in Stim's format, with every digit of its probabilities.
std::string exact_text(const circuit& source) {
    std::ostringstream text;
    text.precision(std::numeric_limits<double>::max_digits10);
    text << circuit_data::of(source).stim << '\n';
    return text.str();
}

saved_model save_model(const model& source) {
    const error_model& dem = model_data::of(source).get_error_model();
    return {dem.num_detectors,         dem.num_observables, dem.is_matrix,
            dem.written.probabilities, dem.written.targets, source.round_sizes()};
}

model restore_model(const saved_model& saved) {
    check_saved_model(saved);
    return model_data::handle_for(saved.is_matrix
                                      ? model_of_columns(saved.num_detectors, saved.num_observables,
                                                         saved.targets, saved.probabilities)
                                      : build_saved_errors(saved),
                                  saved.round_sizes);
}

bool is_from_matrices(const model& source) {
    return !source.circuit() && model_data::of(source).get_error_model().is_matrix;
}

} // namespace gr::qec
