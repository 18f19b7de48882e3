#pragma once

// Turns heralded noise into priors that vary from shot to shot, for decoders that match.
//
// A herald is a detector that fires when one of a few disjoint errors has happened, such as the I,
// X, Y and Z of an erased qubit. If it has fired, each component of those errors has its share of
// their total probability, which is a half for an erasure. Otherwise none of them has happened.

#include "model/dem/model_data.h"

namespace gr::qec {

/// For each of several sums of probabilities, the terms that are fixed and those that vary.
struct probability_sums {
    std::vector<double> fixed;
    /// Each sum's terms among the varying errors of the original model, by their positions there.
    util::csr_matrix columns;
};

/// A model whose heralds have become varying errors, and the rule for those errors' priors.
struct heralded_model {
    /// The rewritten model. Its first varying errors are those of the original model. Then there is
    /// one for each component of each herald's errors. A herald itself is left with a boundary edge
    /// of weight 0.
    qec::model model;
    /// For each of those later errors, its herald.
    std::vector<uint32_t> heralds;
    /// If the herald has fired, such an error has the probability `shares / totals`.
    probability_sums shares;
    probability_sums totals;
};

/// Rewrites the model so that its heralds set the priors of varying errors. Returns nothing unless
/// the model is matchable and has heralds.
std::optional<heralded_model> with_heralds_as_priors(const model& source);

} // namespace gr::qec
