#pragma once

#include "model/dem/error_model.h"

namespace gr::qec {

/// The fewest parts that lead from the boundary back to it and flip one of the first observables.
/// It is 0 if none do, or if the model is not matchable.
size_t graph_distance(const error_model& model);

} // namespace gr::qec
