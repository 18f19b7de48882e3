#pragma once

// Builds the tables with which matched edges are assembled into whole errors.

#include "decode/matching/assembly.h"
#include "gpu/arena.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode::matching {

/// Returns the tables of a matchable model, in the arena's memory.
assembly_view upload_assembly(const error_model& model, gpu::arena& into);

} // namespace gr::qec::decode::matching
