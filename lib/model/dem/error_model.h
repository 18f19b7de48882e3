#pragma once

#include "util/csr_matrix.h"

#include <algorithm>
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

/// The errors as they were written: the `error` lines of a flattened model, or the columns of a
/// matrix. None is merged or dropped, even if its probability is 0, so an error's index here is
/// stable whatever the probabilities are.
struct written_errors {
    /// In `targets`, this stands between two parts of an error, as `^` does in Stim's format.
    static constexpr uint32_t separator = UINT32_MAX;
    /// In `merged`, this marks an error that flips nothing, or whose probability is 0 or 1.
    static constexpr uint32_t no_error = UINT32_MAX;

    /// Each error's probability, from 0 to 1.
    std::vector<double> probabilities;
    /// The targets of each error's parts. Within a part they are sorted and distinct.
    util::csr_matrix targets;
    /// For each error, the entry of error_model::errors that it was merged into.
    std::vector<uint32_t> merged;
    /// For each error, its entries of error_model::parts. It has no rows unless the model is
    /// matchable.
    util::csr_matrix parts;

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

    /// Whether it is a model_of_columns(), in which `errors` and `written` have the same indices.
    bool is_matrix = false;

    written_errors written;

    /// Whole errors: the parts between `^` separators are XORed.
    mechanisms errors;

    /// The parts between `^` separators, as errors of their own. Empty unless matchable.
    mechanisms parts;
    /// Empty if no part has more than two detectors.
    std::string why_not_matchable;

    /// Calls `visit` with the entries of `parts` and the probability, at most 0.5, of each written
    /// error that has several parts.
    template <class Visit>
    void for_each_decomposed(Visit visit) const {
        for (size_t error = 0; error < written.parts.size(); ++error)
            if (const double p = written.probabilities[error]; written.parts[error].size() > 1)
                visit(written.parts[error], std::min(p, 1 - p));
    }
    /// Whether the model is matchable, and some written error has several parts.
    bool is_decomposed() const;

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

    /// Returns the parts' entries in `d_model.parts`, or none once the model is not matchable.
    std::vector<uint32_t> add_parts(double probability, std::span<std::vector<uint32_t>> parts);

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
