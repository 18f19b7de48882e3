#pragma once

// The library's own form of a detector error model, and the ways to build one.
//
// An error's effect is the set of detectors and observables that it flips. A decomposed error is
// written as several components, which Stim's format separates with `^`. A model is matchable if no
// component flips more than two detectors.

#include "util/csr_matrix.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

namespace gr::qec {

/// A list of independent errors, in order of first appearance.
struct error_mechanisms {
    /// Each error's effect, as a sorted list of targets. Detector d is target d, and observable k
    /// is target num_detectors + k. Effects are distinct and not empty, except in a
    /// model_of_columns().
    util::csr_matrix effects;
    /// Each error's probability, which is above 0 and at most 0.5.
    std::vector<double> probabilities;

    size_t size() const { return probabilities.size(); }
};

/// The errors as they were written: the `error` lines of a flattened model, or the columns of a
/// matrix. None is merged or dropped, even if its probability is 0, so an error's index here is
/// stable whatever the probabilities are.
struct written_errors {
    /// In `targets`, this stands between two components of an error, as `^` does in Stim's format.
    static constexpr uint32_t separator = UINT32_MAX;
    /// In `merged`, this marks an error that flips nothing, or whose probability is 0 or 1.
    static constexpr uint32_t no_error = UINT32_MAX;

    /// Each error's probability, from 0 to 1.
    std::vector<double> probabilities;
    /// The targets of each error's components. Within a component they are sorted and distinct.
    util::csr_matrix targets;
    /// For each error, the entry of error_model::errors that it was merged into.
    std::vector<uint32_t> merged;
    /// For each error, its entries of error_model::components. It has no rows unless the model is
    /// matchable.
    util::csr_matrix components;

    size_t size() const { return probabilities.size(); }
};

/// A model in the one form that every decoder and sampler starts from.
struct error_model {
    uint32_t num_detectors = 0;
    uint32_t num_observables = 0;
    /// This many of the observables, at their end, only mark which errors a decoder chose. They are
    /// no part of a solution's logical class.
    uint32_t num_marker_observables = 0;

    /// Targets that flip in every shot. An error with p > 0.5 is applied here and kept as 1 - p.
    std::vector<uint32_t> deterministic_flips;

    /// Whether a model_of_columns() was given a probability of 0 or above 0.5, so that `errors` no
    /// longer has that column as it was.
    bool has_changed_columns = false;

    /// Whether it is a model_of_columns(), in which `errors` and `written` have the same indices.
    bool is_matrix = false;

    /// The errors before any merging.
    written_errors written;

    /// The whole errors, each of which has the XOR of its components' effects. Errors with the same
    /// effect are merged, except in a model_of_columns().
    error_mechanisms errors;

    /// The components that flip some detector, as errors of their own. It is empty unless the model
    /// is matchable.
    error_mechanisms components;
    /// Why the model is not matchable. It is empty if no component has more than two detectors.
    std::string why_not_matchable;

    /// The written errors whose probabilities each shot brings, in the order of its row of priors.
    /// Their probabilities here are only nominal, and are above 0 and at most 0.5.
    std::vector<uint32_t> varying;

    /// The heralds, in rising order, if the model is a piece of a larger one. A piece may not show
    /// which of its detectors are heralds. heralds_of() finds those of any model.
    std::optional<std::vector<uint32_t>> known_heralds;

    /// Calls `visit` for each written error that has several components. The arguments are its
    /// entries of `components` and its probability, which is folded to at most 0.5.
    template <class Visit>
    void for_each_decomposed(Visit visit) const {
        for (size_t error = 0; error < written.components.size(); ++error)
            if (const double p = written.probabilities[error]; written.components[error].size() > 1)
                visit(written.components[error], std::min(p, 1 - p));
    }
    /// Returns whether the model is matchable, and some written error has several components.
    bool is_decomposed() const;

    /// Returns the detectors of an effect, which are its first targets.
    std::span<const uint32_t> detectors_of(std::span<const uint32_t> effect) const;
    /// Returns the observables of an effect, numbered from 0.
    std::vector<uint32_t> observables_of(std::span<const uint32_t> effect) const;
    /// Returns an effect in Stim's format, with a space before each target, such as " D0 D3 L1".
    std::string targets_text(std::span<const uint32_t> effect) const;
};

/// The probability that exactly one of two independent events happens.
inline double xor_probability(double p, double q) { return p * (1 - q) + q * (1 - p); }

/// Returns an error's weight, ln((1 - p) / p). It is finite for every p above 0 and at most 0.5.
double weight_of(double p);

/// Builds an error_model from errors as they were written, one at a time.
class error_model_builder {
public:
    error_model_builder(uint32_t num_detectors, uint32_t num_observables);

    /// Adds an error, given the targets of each of its components. A target that appears twice
    /// cancels. The call sorts the components' targets in place, and may clear some components.
    void add(double probability, std::span<std::vector<uint32_t>> error_components);

    /// Returns the model, and leaves the builder unusable.
    error_model finish() &&;

private:
    /// Merges errors with the same effect as they arrive.
    class merger {
    public:
        explicit merger(error_mechanisms& into);
        /// Appends the error, or merges it into an earlier one with its effect. Returns its index.
        uint32_t add(std::span<const uint32_t> effect, double probability);

    private:
        /// Hashes and compares the indices of errors by their effects.
        struct by_effect {
            const util::csr_matrix* effects;
            size_t operator()(uint32_t index) const;
            bool operator()(uint32_t first, uint32_t second) const;
        };
        error_mechanisms& d_into;
        std::unordered_set<uint32_t, by_effect, by_effect> d_known;
    };

    /// Adds an error's components to the model's, and returns their indices there. Two equal
    /// components cancel, and one without detectors is left out. It returns none once the model is
    /// not matchable.
    std::vector<uint32_t> add_components(double probability,
                                         std::span<std::vector<uint32_t>> error_components);

    error_model d_model;
    merger d_errors{d_model.errors};
    merger d_components{d_model.components};
    /// Scratch space for the targets of the error that is being added.
    std::vector<uint32_t> d_targets;
};

/// Returns the model of a check matrix, which has one error for each row of `effects`, in that
/// order and unmerged. An error that never varies keeps its index, with an empty effect. Throws
/// std::invalid_argument unless each error has a probability from 0 to 1.
error_model model_of_columns(uint32_t num_detectors, uint32_t num_observables,
                             const util::csr_matrix& effects,
                             const std::vector<double>& probabilities);

/// Returns the model's whole errors with other probabilities, as a model_of_columns(). The
/// deterministic flips are kept.
error_model with_probabilities(const error_model& model, const std::vector<double>& probabilities);

/// The model of the listed detectors alone, renumbered in that order, which must be rising. Its
/// errors are sorted by their effects, so their order does not depend on the dropped detectors. The
/// varying errors keep their order.
error_model restrict_to_detectors(const error_model& model,
                                  const std::vector<uint32_t>& kept_detectors);

} // namespace gr::qec
