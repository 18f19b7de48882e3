#pragma once

// Finds the complementary gap of a shot that has been decoded, as code for both back ends.
// gap_solver.h has the algorithm. Only the detection events of the connected components that have
// another logical class are matched, under the weights of the decoder's last matching. The table
// search looks up the distances between detection events in a table, while the local search grows a
// region around each event through the graph.
//
// The decoder has left an upper bound in the shot's gap, which is 0 or infinite. A finder lowers
// that to the gap across its own cut of the boundary. Most models need only one cut.

#include "decode/matching/gap_solver.h"
#include "decode/matching/shot_decoder.h"

namespace gr::qec::decode::matching {

/// Returns an even weight that is `shift` bits shorter than an even weight.
QEC_HOST_DEVICE inline int32_t shortened(int32_t weight, uint32_t shift) {
    return weight >> shift & ~1;
}

/// A shot's weights, each of which is shortened.
template <class Weights>
struct shortened_weights {
    Weights whole;
    uint32_t shift;

    QEC_HOST_DEVICE int32_t operator[](uint32_t edge) const {
        return shortened(whole[edge], shift);
    }
};

/// The distances under the model's own weights, once the boundary is cut. There is one source.
struct gap_table_view {
    /// The most vertices that the table search takes. It is 0 if there is no table.
    uint32_t capacity;
    /// The finder's distance table. It has no paths to walk, and a row's `to_boundary` is the
    /// distance to the nearer side.
    distance_table_view distances;
    /// For each node of the table, the distance to the far side.
    const int32_t* to_far_side;
    /// The source's node. The node after it is out of reach of all others.
    uint32_t source;
};

/// Views of one cut of the boundary, in a device's memory. All lanes must make each call together.
struct gap_finder {
    /// The matching graph, followed by nodes for the sources, which have no arcs.
    graph_view uncut;
    /// The arcs of the same nodes, with the near side's edges leading to the sources.
    const uint32_t* cut_first_arcs;
    const arc* cut_arcs;
    uint32_t num_sources;
    /// A bit for each detector whose connected component has edges to both sides.
    const uint32_t* matched_detectors;
    /// The tree grows further than those of a matching, so weights may have to lose some bits.
    uint32_t shift;
    /// The weight, ln((1 - p) / p), that a shortened length of 1 stands for.
    double nats_per_length;
    gap_table_view table;

    /// Returns the scratch memory of lower_with_table().
    QEC_HOST_DEVICE size_t table_scratch_bytes() const {
        return table_forest::bytes_for(table.capacity);
    }

    /// Lowers the shot's gap under the model's own weights. Returns false, and writes nothing, if
    /// the shot is beyond the table.
    template <class Lanes>
    QEC_HOST_DEVICE bool lower_with_table(const shot_matcher& matcher, const batch& shots,
                                          size_t shot, uint8_t* scratch) const {
        if (shots.gap[shot] == 0)
            return true;
        const uint8_t* detectors = shots.detectors + shot * matcher.syndrome_map.detector_bytes;
        auto state = table_forest::in(scratch, table.capacity);
        const uint32_t num_events = gpu::list_set_bits<Lanes>(
            matcher.num_words(), table.capacity,
            [&](uint32_t word) {
                return matcher.detection_events_in(detectors, word) & matched_detectors[word];
            },
            [&](uint32_t at, uint32_t detector) {
                state.vertices[at].node = table.distances.nodes[detector];
            });
        state.num_vertices = num_events + 1;
        if (state.num_vertices >= table.capacity)
            return false;
        gpu::on_leader<Lanes>([&] { state.vertices[num_events].node = table.source + 1; });
        table_search<Lanes> search(table.distances, state);
        const uint32_t length = gap_solver<Lanes, table_search<Lanes>>(search, 1).find([&] {
            gpu::on_leader<Lanes>([&] { state.vertices[num_events].node = table.source; });
            for (uint32_t at = Lanes::rank(); at < state.num_vertices; at += Lanes::size)
                state.to_boundary[at] = table.to_far_side[state.vertices[at].node];
        });
        return lower<Lanes>(shots, shot, length);
    }

    /// Lowers the shot's gap with the local search. `inputs` is what the decoder had for the shot.
    /// Returns false, and writes nothing, if the shot outgrows the workspace or the batch is
    /// stopped.
    template <class Lanes, bool IsCorrelated, class Priors = model_priors>
    QEC_HOST_DEVICE bool lower_with_search(const shot_matcher& matcher, const batch& shots,
                                           size_t shot, const workspace& memory,
                                           const search_inputs& inputs,
                                           const Priors& priors = {}) const {
        if (shots.gap[shot] == 0)
            return true;
        const uint8_t* detectors = shots.detectors + shot * matcher.syndrome_map.detector_bytes;
        const int32_t* base = inputs.own_weights != nullptr ? inputs.own_weights : uncut.weights;
        uint32_t length = never;
        if constexpr (IsCorrelated) {
            const discounted_weights weights{base, memory.edges(2), memory.discounts()};
            if (apply_discounts<Lanes>(matcher, detectors, weights, inputs, memory, shots.stop,
                                       priors)) {
                matcher.flag_detection_events<Lanes>(detectors, memory.flags());
                length = search<Lanes>(matcher, weights, memory, shots.stop);
            }
            weights.take_back<Lanes>();
        } else {
            matcher.flag_detection_events<Lanes>(detectors, memory.flags());
            if (inputs.own_weights != nullptr)
                matcher.flip_negative_edges<Lanes>(base, memory.flags(), [](uint32_t, bool) {});
            length = search<Lanes>(matcher, shot_weights{base}, memory, shots.stop);
        }
        return lower<Lanes>(shots, shot, length);
    }

    /// Lowers the shot's gap by all the steps that the finder has, in a workspace that no shot
    /// outgrows. `inputs` is what decode_shot() was given, which must have just decoded the shot.
    template <class Lanes>
    QEC_HOST_DEVICE void lower_gap(const shot_matcher& matcher, const batch& shots, size_t shot,
                                   uint8_t* table_scratch, const workspace& memory,
                                   search_inputs inputs) const {
        if (matcher.table_capacity == 0 || inputs.own_weights != nullptr)
            inputs.first_edges = nullptr;
        if (matcher.is_correlated())
            lower_with_search<Lanes, true>(matcher, shots, shot, memory, inputs);
        else if (table.capacity == 0 || inputs.own_weights != nullptr ||
                 !lower_with_table<Lanes>(matcher, shots, shot, table_scratch))
            lower_with_search<Lanes, false>(matcher, shots, shot, memory, inputs);
    }

private:
    /// Lowers the shot's gap to that length. Returns false if the length is `never`.
    template <class Lanes>
    QEC_HOST_DEVICE bool lower(const batch& shots, size_t shot, uint32_t length) const {
        if (length == never)
            return false;
        gpu::on_leader<Lanes>([&] {
            shots.gap[shot] =
                gpu::smaller(shots.gap[shot], static_cast<float>(length * nats_per_length));
        });
        return true;
    }

    /// Applies the discounts of correlated matching's first pass, which it repeats unless the
    /// inputs list its edges. Returns false if that search gave up.
    template <class Lanes, class Priors>
    QEC_HOST_DEVICE static bool
    apply_discounts(const shot_matcher& matcher, const uint8_t* detectors,
                    const discounted_weights& weights, const search_inputs& inputs,
                    const workspace& memory, gpu::stop_view stop, const Priors& priors) {
        const auto apply = [&](uint32_t edge) { priors.discount(weights, matcher.rules, edge); };
        weights.discounted.clear<Lanes>();
        if (inputs.first_edges != nullptr && inputs.first_edges[0] != absent) {
            QEC_KEEP_LOOP
            for (uint32_t at = Lanes::rank(); at < inputs.first_edges[0]; at += Lanes::size)
                apply(inputs.first_edges[1 + at]);
            return true;
        }
        const edge_set matched = memory.edges(0);
        matched.clear<Lanes>();
        int64_t weight = 0;
        if (!matcher.match_once<Lanes>(detectors, memory, inputs.own_weights, stop, weight,
                                       [&](uint32_t edge, bool) { matched.flip(edge); }))
            return false;
        matched.for_each<Lanes>(apply);
        return true;
    }

    /// Returns the gap of the detection events that the workspace's flags hold, or `never`.
    template <class Lanes, class Weights>
    QEC_HOST_DEVICE uint32_t search(const shot_matcher& matcher, const Weights& weights,
                                    const workspace& memory, gpu::stop_view stop) const {
        // Returns the bits of a word that stand for the nodes below `end`.
        const auto bits_below = [](uint32_t end, uint32_t word) {
            return end / 32 > word ? ~0U : end / 32 == word ? (1U << end % 32) - 1 : 0;
        };
        node_flags* const flags = memory.flags();
        QEC_KEEP_LOOP
        for (uint32_t word = Lanes::rank(); 32 * word < uncut.num_nodes; word += Lanes::size) {
            const uint32_t events =
                word < matcher.num_words() ? flags[word].has_claim & matched_detectors[word] : 0;
            const uint32_t sources =
                bits_below(uncut.num_nodes, word) & ~bits_below(matcher.graph.num_nodes, word);
            flags[word] = {events | sources, 0};
        }
        Lanes::sync();

        graph_view graph = uncut;
        local_search<Lanes, shortened_weights<Weights>> local(graph, {weights, shift},
                                                              memory.for_search(), stop);
        if (!local.list_vertices() || local.state.num_vertices == memory.layout.max_vertices)
            return never;
        return gap_solver<Lanes, decltype(local)>(local, num_sources).find([&] {
            graph.first_arcs = cut_first_arcs;
            graph.arcs = cut_arcs;
        });
    }
};

} // namespace gr::qec::decode::matching
