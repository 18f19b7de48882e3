// Estimates the probabilities of a model's errors from the parities of its detectors.
// prior_estimator.cc explains the method.

#pragma once

#include "model/dem/saved_model.h"
#include "model/learn/herald_correction.h"

#include <map>

namespace gr::qec {

/// All that an estimate needs to know of the shots.
struct parity_moments {
    /// For each row of prior_estimator::sets(), the mean of (-1)^parity.
    std::vector<double> means;
    /// The number of shots, which is above 0. If they have unequal weights, it is the number of
    /// equal ones that would give as precise a mean.
    double num_shots;
};

/// Two detectors that fire together, although no error of the model flips both.
struct missing_correlation {
    uint32_t first;
    uint32_t second;
    /// The probability of an error on both that would explain it.
    double probability;
};

/// Knows which parities to count for a model, and what their means say. It never changes.
class QEC_API prior_estimator {
public:
    /// Without `searches_pairs`, there are far fewer sets to count, and no missing correlation is
    /// found. Throws std::invalid_argument if no error can be learned, or if there is too little
    /// memory.
    prior_estimator(const model& priors, bool searches_pairs);

    /// Returns the model's errors as they were written, with the given probabilities.
    const saved_model& priors() const { return d_priors; }
    /// Returns the sets of detectors whose parities must be counted.
    const util::csr_matrix& sets() const { return d_sets; }
    /// Returns each detector's firing rate under the given priors.
    const std::vector<double>& expected_rates() const { return d_expected_rates; }

    /// Returns the learned probability of each error of priors().
    std::vector<double> probabilities(const parity_moments& observed) const;
    /// Returns the fraction of shots in which each detector fired.
    std::vector<double> observed_rates(const parity_moments& moments) const;
    /// Returns the pairs whose correlation chance cannot explain, with the strongest first.
    std::vector<missing_correlation> missing_correlations(const parity_moments& moments) const;

private:
    /// All errors that flip the same detectors. The shots cannot tell them apart.
    struct hyperedge {
        /// The errors' indices in `d_priors`.
        std::vector<uint32_t> errors;
        /// The sum of the errors' decays, -ln|1 - 2p|.
        double prior_decay = 0;
        /// Hyperedges that differ only by a shift in rounds have the same number here.
        size_t pool = 0;
        /// The row of `d_sets` for each subset of the detectors, by its bit mask. It is empty if
        /// the hyperedge keeps its prior.
        std::vector<uint32_t> subsets;
    };

    /// Adds the sets whose parities must be counted: each detector, and each subset of a hyperedge
    /// that is learned.
    void add_subsets();
    /// Adds the nearby pairs of detectors that share no error, so that missing correlations show.
    void add_unconnected_pairs();
    /// Returns the learned decay of each of some hyperedges of one size, as a multiple of its
    /// prior. `explained` has, for each set, the decay of the larger hyperedges that contain it.
    std::vector<double> learned_ratios(const std::vector<const hyperedge*>& edges,
                                       const parity_moments& moments,
                                       const std::vector<double>& explained) const;
    /// Returns the moment of each of a hyperedge's subsets, if all priors' decays are multiplied by
    /// `scale`.
    std::vector<double> expected_moments(const hyperedge& edge, double scale) const;
    /// Returns the factor by which the shots are noisier than the priors say, or 1 if they are not.
    double excess_noise(const parity_moments& moments) const;

    saved_model d_priors;
    herald_correction d_herald_correction;
    std::vector<double> d_expected_rates;
    /// The hyperedges, by their detectors.
    std::map<std::vector<uint32_t>, hyperedge> d_hyperedges;
    /// The sets of detectors whose parity is counted: the empty set, each detector alone, the
    /// larger subsets of hyperedges, and from `d_first_pair` on, pairs that share no error.
    util::csr_matrix d_sets;
    size_t d_first_pair = 0;
    /// For each set before `d_first_pair`, the prior decay of the learned hyperedges that contain
    /// it.
    std::vector<double> d_prior_decays;
};

/// Returns the errors in Stim's format, a line each, with their decomposition.
QEC_API std::string error_lines(const saved_model& saved);

} // namespace gr::qec
