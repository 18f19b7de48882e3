#pragma once

#include "model/error_model.h"

#include <pymatching/sparse_blossom/driver/user_graph.h>

namespace gr::qec::decode {

/// PyMatching's graph of a matchable model's parts. Of several parts on the same detectors, the
/// likeliest is the edge. With `correlated`, edges carry the weights that they imply for others.
std::unique_ptr<pm::UserGraph> make_matching_graph(const error_model& model, bool correlated);

} // namespace gr::qec::decode
