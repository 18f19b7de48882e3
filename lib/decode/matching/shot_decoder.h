#pragma once

// Turns the matched edges of one shot into its outputs, as code for both back ends. All lanes must
// make each call together. The table search looks up the distances between detection events in a
// table, while the local search grows a region around each event through the graph. A forest is the
// state of the blossom algorithm for one shot.

#include "decode/api/results.h"
#include "decode/matching/shot_matcher.h"

namespace gr::qec::decode::matching {

/// Flips the observables of an edge in a prediction. Each lane may call it by itself.
QEC_HOST_DEVICE inline void flip_observables(const graph_view& graph, uint32_t edge,
                                             uint8_t* prediction) {
    QEC_KEEP_LOOP
    for (uint32_t at = graph.flips.begin(edge); at < graph.flips.end(edge); ++at)
        util::atomic_flip_bit(prediction, graph.flips.entries[at]);
}

/// Calls `match(detectors, weight)` if the shot is solvable, and writes the outputs unless that
/// returns false. `match` flips the bits of `prediction`, and sets each lane's share of the weight.
template <class Lanes, class Match>
QEC_HOST_DEVICE bool match_and_write(const shot_matcher& matcher, const batch& shots, size_t shot,
                                     uint8_t* prediction, Match match) {
    const syndrome_map& map = matcher.syndrome_map;
    const uint8_t* detectors = shots.detectors + shot * map.detector_bytes;
    QEC_KEEP_LOOP
    for (uint32_t byte = Lanes::rank(); byte < map.observable_bytes; byte += Lanes::size)
        prediction[byte] = map.deterministic_observables[byte];
    int64_t weight = 0;
    const bool is_solvable = matcher.is_solvable<Lanes>(detectors);
    // A gap_finder lowers this bound afterwards.
    if (shots.gap != nullptr && Lanes::rank() == 0)
        shots.gap[shot] = is_solvable ? HUGE_VALF : 0;
    if (is_solvable && !match(detectors, weight))
        return false;
    Lanes::sync();
    QEC_KEEP_LOOP
    for (uint32_t byte = Lanes::rank(); shots.observables != nullptr && byte < map.observable_bytes;
         byte += Lanes::size)
        shots.observables[shot * map.observable_bytes + byte] = prediction[byte];
    weight = gpu::reduce<Lanes>(weight, [](int64_t a, int64_t b) { return a + b; });
    if (Lanes::rank() == 0)
        write_result(shots, shot, is_solvable ? shot_status::solved : shot_status::unexplained,
                     static_cast<double>(weight) / matcher.scale);
    return true;
}

/// Returns the scratch memory of the table search: the forest, then the prediction or a counter.
QEC_HOST_DEVICE inline size_t table_scratch_bytes(const shot_matcher& matcher) {
    return util::round_up<size_t>(table_forest::bytes_for(matcher.table_capacity) +
                                      matcher.syndrome_map.observable_bytes + 4,
                                  16);
}

/// Decodes one shot of the batch by plain matching with the table. Returns false, and writes
/// nothing, if the shot is beyond the table.
template <class Lanes>
QEC_HOST_DEVICE bool decode_with_table(const shot_matcher& matcher, const batch& shots, size_t shot,
                                       uint8_t* scratch) {
    uint8_t* prediction = scratch + table_forest::bytes_for(matcher.table_capacity);
    return match_and_write<Lanes>(
        matcher, shots, shot, prediction, [&](const uint8_t* detectors, int64_t& weight) {
            return matcher.match_with_table<Lanes>(detectors, scratch, weight, [&](uint32_t edge) {
                flip_observables(matcher.graph, edge, prediction);
            });
        });
}

/// What an earlier stage has worked out, with a row for each shot of the batch. Either may be null.
struct search_inputs {
    /// For plain matching, a weight for each edge, which is even and not 0. The weight that is
    /// written is then that of the chosen edges in the model.
    const int32_t* own_weights;
    /// For correlated matching, the rows of list_first_edges().
    uint32_t* first_edges;

    /// Returns the rows from that shot on.
    QEC_HOST_DEVICE search_inputs of_shot(const shot_matcher& matcher, size_t shot) const {
        return {own_weights != nullptr ? own_weights + shot * matcher.graph.num_edges : nullptr,
                first_edges != nullptr ? first_edges + shot * (1 + matcher.table_capacity)
                                       : nullptr};
    }
};

/// Decodes one shot of the batch with the local search. `inputs` starts with the shot's own rows.
/// Returns false, and writes nothing, if the shot outgrows the workspace or the batch is stopped.
template <class Lanes, bool IsCorrelated>
QEC_HOST_DEVICE bool decode_with_search(const shot_matcher& matcher, const batch& shots,
                                        size_t shot, const workspace& memory,
                                        const search_inputs& inputs) {
    const graph_view& graph = matcher.graph;
    uint8_t* prediction = memory.prediction();
    const auto match = [&](const uint8_t* detectors, int64_t& weight) {
        if constexpr (IsCorrelated) {
            const uint32_t result = matcher.match_correlated<Lanes>(
                detectors, memory, graph.weights, inputs.first_edges, shots.stop, weight);
            if (result != absent)
                memory.edges(result).for_each<Lanes>(
                    [&](uint32_t edge) { flip_observables(graph, edge, prediction); });
            // Where the second matching is overruled, the answer's class is not the lightest.
            if (result == 0 && shots.gap != nullptr && Lanes::rank() == 0)
                shots.gap[shot] = 0;
            return result != absent;
        } else {
            int64_t own_weight = 0;
            return matcher.match_once<Lanes>(detectors, memory, inputs.own_weights, shots.stop,
                                             own_weight, [&](uint32_t edge, bool is_undone) {
                                                 flip_observables(graph, edge, prediction);
                                                 weight += is_undone ? -graph.weights[edge]
                                                                     : graph.weights[edge];
                                             });
        }
    };
    return match_and_write<Lanes>(matcher, shots, shot, prediction, match);
}

/// Decodes one shot of the batch by all the steps that the matcher has, in a workspace that no shot
/// outgrows. `table_scratch` has table_scratch_bytes(), and `inputs` has room for the first edges.
template <class Lanes>
QEC_HOST_DEVICE void decode_shot(const shot_matcher& matcher, const batch& shots, size_t shot,
                                 uint8_t* table_scratch, const workspace& memory,
                                 search_inputs inputs) {
    const bool has_table = matcher.table_capacity > 0 && inputs.own_weights == nullptr;
    if (!matcher.is_correlated()) {
        if (!has_table || !decode_with_table<Lanes>(matcher, shots, shot, table_scratch))
            decode_with_search<Lanes, false>(matcher, shots, shot, memory, inputs);
        return;
    }
    if (has_table)
        matcher.list_first_edges<Lanes>(shots.detectors +
                                            shot * matcher.syndrome_map.detector_bytes,
                                        table_scratch, inputs.first_edges);
    else
        inputs.first_edges = nullptr;
    decode_with_search<Lanes, true>(matcher, shots, shot, memory, inputs);
}

} // namespace gr::qec::decode::matching
