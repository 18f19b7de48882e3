#pragma once

#include "decode/common/syndrome_map.h"
#include "model/dem/error_model.h"
#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/model/model.h>

#include <memory>

namespace pm {
class UserGraph; // NOLINT(readability-identifier-naming)
}

namespace gr::qec::decode {

inline constexpr const char* merge_strategy_key = "merge_strategy";
parameter_spec merge_strategy_parameter();
inline bool has_merge_strategy(const parameter_set& parameters) {
    return parameters.has(merge_strategy_key);
}

/// A factory's refusal.
std::string why_not_matchable(const model& model);

/// The model's own, or with `error_rate_vec` a copy in `reweighted`.
const error_model& tables_to_match(const model& model, const parameter_set& parameters,
                                   std::optional<error_model>& reweighted);

/// An edge for each pair of detectors, or detector and boundary, that some part flips, in order of
/// first appearance. Of parallel parts the likeliest wins, unless `merge_strategy` is given.
mechanisms matching_edges(const error_model& model, const parameter_set& parameters);

syndrome_map_tables syndrome_map_of_edges(const error_model& model, const mechanisms& edges);

/// The even integers to which PyMatching rounds the weights.
struct integer_weights {
    explicit integer_weights(const mechanisms& edges);

    std::vector<uint32_t> of_edge;
    /// What a weight of 1 becomes.
    double scale;
};

std::unique_ptr<pm::UserGraph> make_matching_graph(const error_model& model,
                                                   const mechanisms& edges, bool correlated);

} // namespace gr::qec::decode
