// Sorts a matching graph's edges to the boundary into sides, such that a path from one side to
// another changes the logical class. A search through each connected component first moves the
// observables onto those edges.

#include "decode/matching/boundary_sides.h"

#include "util/random.h"

#include <fmt/format.h>

#include <map>
#include <optional>

namespace gr::qec::decode::matching {
namespace {

/// Returns the XOR of a random word for each observable of an effect, so that any number of them
/// can be compared at once.
uint64_t logical_class_of(const error_model& model, std::span<const uint32_t> effect) {
    uint64_t logical_class = 0;
    for (const uint32_t observable : model.observables_of(effect))
        if (observable < model.num_observables - model.num_marker_observables)
            logical_class ^= util::random_bits(0, observable, 0, 0).first;
    return logical_class;
}

} // namespace

boundary_sides::boundary_sides(const error_model& model, const error_mechanisms& edges)
    : of_edge(edges.size()) {
    util::csr_matrix ends;
    for (size_t edge = 0; edge < edges.size(); ++edge)
        ends.push_back(model.detectors_of(edges.effects[edge]));
    const util::csr_matrix edges_at = util::transposed(ends, model.num_detectors);

    // This is the class of a path to each detector from the first of its connected component.
    std::vector<std::optional<uint64_t>> path_classes(model.num_detectors);
    for (uint32_t first = 0; first < model.num_detectors; ++first) {
        if (path_classes[first])
            continue;
        path_classes[first] = 0;
        std::map<uint64_t, uint32_t> sides;
        for (std::vector<uint32_t> to_visit{first}; !to_visit.empty();) {
            const uint32_t detector = to_visit.back();
            to_visit.pop_back();
            std::optional<uint32_t> own_side;
            for (const uint32_t edge : edges_at[detector]) {
                const uint64_t reached = path_classes[detector].value_or(0) ^
                                         logical_class_of(model, edges.effects[edge]);
                if (ends[edge].size() == 1) {
                    of_edge[edge] = sides.try_emplace(reached, sides.size()).first->second;
                    if (own_side.value_or(of_edge[edge]) != of_edge[edge])
                        flaw = fmt::format("two edges from D{} to the boundary flip different "
                                           "observables, and matching keeps only one",
                                           detector);
                    own_side = of_edge[edge];
                } else if (const uint32_t other = ends[edge][0] ^ ends[edge][1] ^ detector;
                           !path_classes[other]) {
                    path_classes[other] = reached;
                    to_visit.push_back(other);
                } else if (path_classes[other] != reached && flaw.empty()) {
                    flaw = fmt::format("a loop of edges through D{} flips an observable without "
                                       "touching the boundary, as in a toric code",
                                       detector);
                }
            }
        }
        max_sides = std::max<uint32_t>(max_sides, sides.size());
    }
}

std::string why_matching_has_no_gap(const error_model& model) {
    std::string flaw = boundary_sides(model, model.components).flaw;
    for (size_t error = 0; error < model.errors.size() && flaw.empty(); ++error)
        if (const auto effect = model.errors.effects[error];
            model.detectors_of(effect).empty() && logical_class_of(model, effect) != 0)
            flaw = fmt::format("an error flips L{} and no detector",
                               model.observables_of(effect).front());
    return flaw.empty() ? flaw : flaw + ". Use ensemble.";
}

} // namespace gr::qec::decode::matching
