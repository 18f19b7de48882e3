#include "model/dem/graph_distance.h"

#include <algorithm>
#include <array>

namespace gr::qec {

size_t graph_distance(const error_model& model) {
    constexpr uint32_t most_observables = 16;
    const uint32_t boundary = model.num_detectors;
    util::csr_matrix ends;
    for (size_t part = 0; part < model.parts.size(); ++part) {
        const auto detectors = model.detectors_of(model.parts.effects[part]);
        ends.push_back(std::array{detectors[0], detectors.size() > 1 ? detectors[1] : boundary});
    }
    const util::csr_matrix parts_at = util::transposed(ends, boundary + 1);

    size_t least = 0;
    for (uint32_t index = 0; index < std::min(model.num_observables, most_observables); ++index) {
        // A state is twice a node, plus whether the way there flips the observable.
        const uint32_t start = 2 * boundary;
        std::vector<uint32_t> steps(start + 2);
        std::vector<uint32_t> queue{start};
        for (size_t at = 0; at < queue.size(); ++at) {
            const uint32_t node = queue[at] / 2;
            for (const uint32_t part : parts_at[node]) {
                const bool flips =
                    std::ranges::binary_search(model.parts.effects[part], boundary + index);
                const uint32_t next =
                    2 * (ends[part][0] ^ ends[part][1] ^ node) + (queue[at] + (flips ? 1 : 0)) % 2;
                if (steps[next] == 0 && next != start) {
                    steps[next] = steps[queue[at]] + 1;
                    queue.push_back(next);
                }
            }
        }
        if (steps.back() != 0 && (least == 0 || steps.back() < least))
            least = steps.back();
    }
    return least;
}

} // namespace gr::qec
