// Finds the shortest path through the matching graph that starts and ends at the boundary and flips
// an observable. For each observable, it searches breadth first over pairs of a node and a parity.

#include "model/dem/graph_distance.h"

#include <algorithm>
#include <array>

namespace gr::qec {

size_t graph_distance(const error_model& model) {
    constexpr uint32_t max_observables = 16;
    const uint32_t boundary = model.num_detectors;
    util::csr_matrix ends;
    for (size_t component = 0; component < model.components.size(); ++component) {
        const auto detectors = model.detectors_of(model.components.effects[component]);
        ends.push_back(std::array{detectors[0], detectors.size() > 1 ? detectors[1] : boundary});
    }
    const util::csr_matrix components_at = util::transposed(ends, boundary + 1);

    size_t min_distance = 0;
    for (uint32_t observable = 0; observable < std::min(model.num_observables, max_observables);
         ++observable) {
        // A state is twice a node, plus 1 if the path to it flips the observable. The goal is the
        // last state, which is the boundary with a flip.
        const uint32_t start = 2 * boundary;
        std::vector<uint32_t> steps(start + 2);
        std::vector<uint32_t> queue{start};
        for (size_t at = 0; at < queue.size(); ++at) {
            const uint32_t node = queue[at] / 2;
            for (const uint32_t component : components_at[node]) {
                const bool flips = std::ranges::binary_search(model.components.effects[component],
                                                              boundary + observable);
                const uint32_t next = 2 * (ends[component][0] ^ ends[component][1] ^ node) +
                                      (queue[at] + (flips ? 1 : 0)) % 2;
                if (steps[next] == 0 && next != start) {
                    steps[next] = steps[queue[at]] + 1;
                    queue.push_back(next);
                }
            }
        }
        if (steps.back() != 0 && (min_distance == 0 || steps.back() < min_distance))
            min_distance = steps.back();
    }
    return min_distance;
}

} // namespace gr::qec
