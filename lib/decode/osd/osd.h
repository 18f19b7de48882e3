#pragma once

// Ordered-statistics decoding (OSD) as a stage. It solves shots from marginals that an earlier
// stage has written, and has no belief propagation of its own. decoder.h describes the algorithm.

#include "decode/api/decoder.h"
#include "decode/common/tanner_graph.h"
#include "decode/osd/search.h"

namespace gr::qec::decode::osd {

/// That method with the parameter `osd_order`, which is refused if the search would be too long.
search search_of(search::kind method, const parameter_set& parameters);

/// Plans a stage that reads a batch's detectors and marginals. It uses the parameter `threads`.
/// Throws std::invalid_argument for a graph with too many checks.
std::unique_ptr<plan> make_plan(const tanner_graph& graph, const search& settings,
                                const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode::osd
