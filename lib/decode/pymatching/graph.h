#pragma once

// Turns a model and a decoder's parameters into a weighted matching graph. The decoders
// `pymatching` and `matching` both use this, so that they match on the same edges and weights.

#include "decode/common/syndrome_map.h"
#include "model/dem/matching_graph.h"
#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/model/model.h>

#include <memory>

namespace pm {
class UserGraph; // NOLINT(readability-identifier-naming)
}

namespace gr::qec::decode {

/// The parameter that says how parallel edges are merged.
inline constexpr const char* merge_strategy_key = "merge_strategy";
parameter_spec merge_strategy_parameter();
inline bool has_merge_strategy(const parameter_set& parameters) {
    return parameters.has(merge_strategy_key);
}
/// Returns the rule for merging parallel edges that the parameters ask for.
merge_rule merge_rule_of(const parameter_set& parameters);

/// The parameter that asks for correlated matching.
inline constexpr const char* correlations_key = "enable_correlations";
inline parameter_spec correlations_parameter() {
    return {correlations_key, parameter_type::flag, false,
            "Match twice, reweighting by the errors that were decomposed"};
}
inline bool has_correlations(const parameter_set& parameters) {
    return parameters.get<bool>(correlations_key);
}

/// Returns why the model cannot be matched and what to do instead, or an empty string if it can. It
/// serves as a factory's `refusal`.
std::string why_not_matchable(const model& model);

/// Returns the errors to match. They are the model's own, unless `error_rate_vec` is given: then
/// they are a copy with those probabilities, which is stored in `reweighted`. For a decomposed
/// model, with_written_rates() must have taken that parameter.
const error_model& model_to_match(const model& model, const parameter_set& parameters,
                                  std::optional<error_model>& reweighted);

/// Returns an edge for each pair of detectors, or detector and boundary, that some component of an
/// error flips, in order of first appearance. Of parallel components the likeliest is kept, unless
/// `merge_strategy` is given. Throws bad_parameter if that is "disallow" and there are any. Throws
/// std::invalid_argument if there is not enough memory to plan a matcher on the edges.
error_mechanisms matching_edges(const error_model& model, const parameter_set& parameters);

/// Returns the syndrome map of a decoder that chooses among those edges and reads all detectors.
syndrome_map_tables syndrome_map_of_edges(const error_model& model, const error_mechanisms& edges);

/// Returns the largest factor by which the edges' weights may be multiplied and rounded, if no
/// region's radius may reach `radius_limit`. A path that a matching needs is then shorter than that
/// if it leads to the boundary, and otherwise shorter than twice that.
double max_weight_scale(const error_model& model, const error_mechanisms& edges,
                        double radius_limit);

/// The even integers to which the edges' weights are rounded. They are those that PyMatching would
/// choose, with the heaviest edge just below 2^25, unless that takes a larger scale than
/// `max_scale`.
struct integer_weights {
    integer_weights(const error_mechanisms& edges, double max_scale);

    /// The integer weight of each edge.
    std::vector<uint32_t> of_edge;
    /// The factor from a weight, ln((1 - p) / p), to its integer.
    double scale;
};

/// Returns PyMatching's graph of those edges. With `correlated`, it also holds the reweighting
/// rules that the model's decomposed errors imply.
std::unique_ptr<pm::UserGraph>
make_pymatching_graph(const error_model& model, const error_mechanisms& edges, bool correlated);

} // namespace gr::qec::decode
