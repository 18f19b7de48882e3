#pragma once

// Builds the tables that belief matching's first stage, its belief propagation, reads.

#include "decode/matching/belief/propagation.h"
#include "gpu/arena.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode::matching::belief {

/// Lays out the Tanner graph of a matchable model's whole errors in the arena's memory. `map` reads
/// all the model's detectors.
propagation_view upload_propagation(const error_model& model, const syndrome_map& map,
                                    uint32_t num_iterations, gpu::arena& into);

} // namespace gr::qec::decode::matching::belief
