// Bounds the radius of a matcher's regions with Dijkstra's algorithm. A region never grows past the
// boundary. Where there is no boundary, it never covers every detection event of its connected
// component, because it holds an odd number of them and the component an even number. So it is
// smaller than the component's diameter, which is at most twice the distance from any one detector
// to the farthest.

#include "decode/pymatching/region_radius.h"

#include <array>
#include <cmath>
#include <queue>

namespace gr::qec::decode {

double max_region_radius(const error_model& model, const error_mechanisms& edges) {
    const uint32_t boundary_node = model.num_detectors;
    util::csr_matrix ends;
    for (size_t index = 0; index < edges.size(); ++index) {
        const auto detectors = model.detectors_of(edges.effects[index]);
        ends.push_back(
            std::array{detectors[0], detectors.size() == 2 ? detectors[1] : boundary_node});
    }
    const util::csr_matrix edges_at = util::transposed(ends, boundary_node + 1);

    std::vector<double> distances(boundary_node + 1, HUGE_VAL);
    const auto distance_to_farthest = [&](uint32_t source) {
        using entry = std::pair<double, uint32_t>;
        std::priority_queue<entry, std::vector<entry>, std::greater<>> queue;
        double farthest = distances[source] = 0;
        for (queue.emplace(0, source); !queue.empty();) {
            const auto [distance, node] = queue.top();
            queue.pop();
            if (distance > distances[node])
                continue;
            farthest = distance;
            for (const uint32_t index : edges_at[node]) {
                const uint32_t next = ends[index][0] ^ ends[index][1] ^ node;
                if (const double length = distance + weight_of(edges.probabilities[index]);
                    length < distances[next])
                    queue.emplace(distances[next] = length, next);
            }
        }
        return farthest;
    };

    double radius = distance_to_farthest(boundary_node);
    for (uint32_t detector = 0; detector < model.num_detectors; ++detector)
        if (std::isinf(distances[detector]) && !edges_at[detector].empty())
            radius = std::max(radius, 2 * distance_to_farthest(detector));
    return radius;
}

} // namespace gr::qec::decode
