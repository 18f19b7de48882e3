#pragma once

#include "util/csr_matrix.h"

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

namespace gr::qec {

/// Independent errors, in order of first appearance. An effect is a sorted list of targets:
/// detector d is target d, and observable k is target num_detectors + k. Effects are distinct and
/// not empty, except in a model_of_columns().
struct mechanisms {
    util::csr_matrix effects;
    std::vector<double> probabilities; ///< Each in (0, 0.5]

    size_t size() const { return probabilities.size(); }
};

/// A model in the one form that every decoder and sampler starts from.
struct error_model {
    uint32_t num_detectors = 0;
    uint32_t num_observables = 0;

    /// Targets that flip in every shot. An error with p > 0.5 is applied here and kept as 1 - p.
    std::vector<uint32_t> deterministic_flips;

    /// Whether a model_of_columns() was given a probability of 0 or above 0.5, so that `errors` no
    /// longer has that column as it was.
    bool has_changed_columns = false;

    /// Whole errors: the parts between `^` separators are XORed.
    mechanisms errors;

    /// The parts between `^` separators, as errors of their own. Empty unless matchable.
    mechanisms parts;
    /// For each written error of several parts, which of `parts` they are, and its probability.
    util::csr_matrix decomposed_errors;
    std::vector<double> decomposed_probabilities;
    /// Empty if no part has more than two detectors.
    std::string why_not_matchable;

    std::span<const uint32_t> detectors_of(std::span<const uint32_t> effect) const;
    /// Counting from observable 0.
    std::vector<uint32_t> observables_of(std::span<const uint32_t> effect) const;
    /// " D0 D3 L1"
    std::string spelled(std::span<const uint32_t> effect) const;
};

/// The probability that exactly one of two independent events happens.
inline double xor_probability(double p, double q) { return p * (1 - q) + q * (1 - p); }

/// ln((1 - p) / p), finite for every p that a `mechanisms` holds.
double weight_of(double p);

/// Brings errors as they were written into that form.
class error_model_builder {
public:
    error_model_builder(uint32_t num_detectors, uint32_t num_observables);

    /// A target may repeat, and then cancels. The parts are reordered.
    void add(double probability, std::span<std::vector<uint32_t>> parts);

    error_model finish() &&;

private:
    /// Merges errors with the same effect as they arrive.
    class merger {
    public:
        explicit merger(mechanisms& into);
        uint32_t add(std::span<const uint32_t> effect, double probability);

    private:
        struct by_effect {
            const util::csr_matrix* effects;
            size_t operator()(uint32_t index) const;
            bool operator()(uint32_t first, uint32_t second) const;
        };
        mechanisms& d_into;
        std::unordered_set<uint32_t, by_effect, by_effect> d_known;
    };

    void add_parts(double probability, std::span<std::vector<uint32_t>> parts);

    error_model d_model;
    merger d_errors{d_model.errors};
    merger d_parts{d_model.parts};
    std::vector<uint32_t> d_whole;
};

/// An error for each effect, in that order. One that never happens keeps its place, with no effect.
/// Throws std::invalid_argument unless each has a probability from 0 to 1.
error_model model_of_columns(uint32_t num_detectors, uint32_t num_observables,
                             const util::csr_matrix& effects,
                             const std::vector<double>& probabilities);

/// The same errors with other probabilities.
error_model with_probabilities(const error_model& model, const std::vector<double>& probabilities);

/// The model of the listed detectors alone, renumbered in that order, which must be rising. Its
/// errors are sorted by their effects, so their order does not depend on the dropped detectors.
error_model restricted(const error_model& model, const std::vector<uint32_t>& kept_detectors);

} // namespace gr::qec
