#pragma once

// Builds the tables from which a kernel works out the merged probabilities of one shot. An event
// here is that an odd number of some written errors happen, such as those with one effect.

#include "decode/common/shot_priors.h"
#include "gpu/arena.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode {

/// For each event, the probability from its fixed errors and the list of its varying ones, in the
/// host's memory.
struct merged_priors_tables {
    /// `written` has a row for each event, which lists its errors in `model.written`.
    merged_priors_tables(const error_model& model, const util::csr_matrix& written);

    /// Returns the tables whose events are the entries of `model.errors`.
    static merged_priors_tables of_errors(const error_model& model);
    /// Returns the tables whose events are the entries of `model.components`.
    static merged_priors_tables of_components(const error_model& model);

    merged_priors upload(gpu::arena& into) const {
        return {into.upload(fixed), into.upload(columns)};
    }

    std::vector<double> fixed;
    util::csr_matrix columns;
};

} // namespace gr::qec::decode
