#pragma once

#include "model/error_model.h"
#include <gnuradio/qec/decode/parameter_set.h>

#include <memory>

namespace pm {
class UserGraph; // NOLINT(readability-identifier-naming)
}

namespace gr::qec::decode {

parameter_spec merge_strategy_parameter();

/// An edge for each pair of detectors, or detector and boundary, that some part flips, in order of
/// first appearance. Of parallel parts the likeliest wins, unless `merge_strategy` is given.
mechanisms matching_edges(const error_model& model, const parameter_set& parameters);

std::unique_ptr<pm::UserGraph> make_matching_graph(const error_model& model,
                                                   const mechanisms& edges, bool correlated);

} // namespace gr::qec::decode
