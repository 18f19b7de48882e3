// Learns the probabilities of a model's errors from detection events alone. prior_learner.cc
// explains the method.

#pragma once

#include "model/dem/saved_model.h"

#include <map>
#include <span>

namespace gr::qec {

/// Two detectors that fire together, although no error of the model flips both.
struct missing_correlation {
    uint32_t first;
    uint32_t second;
    /// The probability of an error on both that would explain it.
    double probability;
};

/// Takes any number of shots in constant memory. One thread at a time may use it.
class QEC_API prior_learner {
public:
    /// Throws std::invalid_argument if no error can be learned, or if there is too little memory.
    explicit prior_learner(const model& priors);

    /// Counts packed stream items. Throws std::invalid_argument if the last one is not whole.
    void add(std::span<const uint8_t> shots);
    uint64_t num_shots() const { return d_num_shots; }

    // All of the following throw std::invalid_argument if no shot has been added.

    /// Returns the model's errors as they were written, with the learned probabilities.
    saved_model learned() const;
    /// Returns the fraction of shots in which each detector fired.
    std::vector<double> observed_rates() const;
    /// Returns the pairs whose correlation chance cannot explain, with the strongest first.
    std::vector<missing_correlation> missing_correlations() const;

    /// Returns each detector's firing rate under the given priors.
    const std::vector<double>& expected_rates() const { return d_expected_rates; }

private:
    /// All errors that flip the same detectors. The shots cannot tell them apart.
    struct hyperedge {
        /// The sum of the errors' decays, -ln|1 - 2p|.
        double prior_decay = 0;
        /// Hyperedges that differ only by a shift in rounds have the same number here.
        size_t pool = 0;
        /// The row of `d_sets` for each subset of the detectors, by its bit mask. It is empty if
        /// the hyperedge keeps its prior.
        std::vector<uint32_t> subsets;
    };

    void add_subsets();
    void add_unconnected_pairs();
    /// Returns the mean of (-1)^parity of a row of `d_sets`.
    double moment(uint32_t set) const;
    /// Returns the learned decay of each hyperedge as a multiple of its prior, by its detectors.
    std::map<std::vector<uint32_t>, double> learned_ratios() const;

    saved_model d_priors;
    std::vector<double> d_expected_rates;
    /// The hyperedges, by their detectors.
    std::map<std::vector<uint32_t>, hyperedge> d_hyperedges;
    /// The sets of detectors whose parity is counted: the empty set, each detector alone, the
    /// larger subsets of hyperedges, and from `d_first_pair` on, pairs that share no error.
    util::csr_matrix d_sets;
    size_t d_first_pair = 0;
    /// For each set, the number of shots in which its parity was odd.
    std::vector<uint64_t> d_odd_counts;
    uint64_t d_num_shots = 0;
};

/// Returns the errors in Stim's format, a line each, with their decomposition.
QEC_API std::string error_lines(const saved_model& saved);

} // namespace gr::qec
