#pragma once

// Finds the matched edges of one shot, as code for both back ends. The table search, which looks up
// the distances between detection events in a table, serves the model's own weights where it can.
// The local search, which grows a region around each event through the graph, serves everything
// else. A forest is the state of the blossom algorithm for one shot.
//
// Correlated matching matches twice, with discounts in between. The discounts overshoot, because
// one matched edge discounts several others at once, though a single error can have only one of
// them. So where the two matchings predict different observables, a third one has half the
// discounts. If that sides with the first, the second and the third are each assembled into whole
// errors, and the lighter is kept.

#include "decode/common/syndrome_map.h"
#include "decode/matching/discounts.h"
#include "decode/matching/table_search.h"
#include "decode/matching/workspace.h"

namespace gr::qec::decode::matching {

/// Gives correlated matching the discounts and the errors' weights of the model's own priors.
struct model_priors {
    QEC_HOST_DEVICE static void discount(const discounted_weights& weights,
                                         const discount_rules_view& rules, uint32_t matched) {
        weights.apply(rules, matched);
    }
    QEC_HOST_DEVICE static model_error_weights error_weights() { return {}; }
};

/// Views of all that a warp needs to know of the model. All lanes must make each call together.
struct shot_matcher {
    /// Gives the sizes of a shot, the parity rules, and the prediction when no error is chosen.
    qec::decode::syndrome_map syndrome_map;
    /// A bit for each detector that flips in every shot, padded to whole words.
    const uint32_t* deterministic_detectors;
    graph_view graph;
    /// The integer length that stands for a weight, ln((1 - p) / p), of 1.
    double scale;
    distance_table_view distances;
    /// The most detection events that the table search takes. It is 0 if there is no table.
    uint32_t table_capacity;
    /// The rules by which a matched edge discounts others. They are set only for correlated
    /// matching.
    discount_rules_view rules;
    /// The tables that turn matched edges into whole errors. They are set only where that is done.
    assembly_view assembly;

    QEC_HOST_DEVICE bool is_correlated() const { return rules.first_rules != nullptr; }

    /// Returns whether some set of edges explains the shot. No other shot may be matched.
    template <class Lanes>
    QEC_HOST_DEVICE bool is_solvable(const uint8_t* detectors) const {
        return Lanes::ballot(syndrome_map.breaks_a_rule(detectors, Lanes::rank(), Lanes::size)) ==
               0;
    }

    /// Matches a shot once with the local search, and has some lane call `flip(edge, is_undone)`
    /// for each edge of the result. An edge of negative weight is flipped beforehand, and
    /// `is_undone` marks a second call for it. Each lane adds its share of the paths' weight to
    /// `weight`. Returns false if the shot outgrows the workspace, or the batch is stopped.
    ///
    /// `own_weights` is null for the model's weights, or has an even weight for each edge.
    template <class Lanes, class Flip>
    QEC_HOST_DEVICE bool match_once(const uint8_t* detectors, const workspace& memory,
                                    const int32_t* own_weights, gpu::stop_view stop,
                                    int64_t& weight, Flip flip) const {
        flag_detection_events<Lanes>(detectors, memory.flags());
        if (own_weights != nullptr)
            flip_negative_edges<Lanes>(own_weights, memory.flags(), flip);
        const shot_weights weights{own_weights != nullptr ? own_weights : graph.weights};
        return search<Lanes>(weights, memory, stop, weight,
                             [&](uint32_t edge) { flip(edge, weights.of_edge[edge] < 0); });
    }

    /// Runs correlated matching from those weights, none of which is negative. Returns the index of
    /// the workspace's set of edges that holds the result, or `absent` where match_once() would
    /// return false. Each lane's `weight` is set to its share of the second matching's, under its
    /// discounts.
    ///
    /// `first_edges` may be null, or a row that list_first_edges() has written.
    template <class Lanes, class Priors = model_priors>
    QEC_HOST_DEVICE uint32_t match_correlated(const uint8_t* detectors, const workspace& memory,
                                              const int32_t* base_weights,
                                              const uint32_t* first_edges, gpu::stop_view stop,
                                              int64_t& weight, const Priors& priors = {}) const {
        edge_set{memory.edges(0).words, 3 * memory.layout.edge_set_words}.clear<Lanes>();
        const discounted_weights weights{base_weights, memory.edges(2), memory.discounts()};
        const uint32_t num_listed = first_edges != nullptr ? first_edges[0] : absent;
        for (uint32_t at = Lanes::rank(); num_listed != absent && at < num_listed;
             at += Lanes::size) {
            memory.edges(0).flip(first_edges[1 + at]);
            weights.apply(rules, first_edges[1 + at]);
        }
        bool is_done = true;
        bool is_in_doubt = false;
        // The third matching's edges take the place of the first one's.
        QEC_KEEP_LOOP
        for (uint32_t pass = num_listed != absent ? 1 : 0;; ++pass) {
            const edge_set matched = memory.edges(pass % 2);
            int64_t pass_weight = 0;
            flag_detection_events<Lanes>(detectors, memory.flags());
            is_done = search<Lanes>(weights, memory, stop, pass_weight,
                                    [&](uint32_t edge) { matched.flip(edge); });
            weight = pass == 1 ? pass_weight : weight;
            is_in_doubt = is_done && pass > 0 && have_other_classes<Lanes>(memory);
            if (!is_done || pass == 2 || (pass == 1 && !is_in_doubt))
                break;
            if (pass == 0) {
                matched.for_each<Lanes>(
                    [&](uint32_t edge) { priors.discount(weights, rules, edge); });
            } else {
                weights.halve<Lanes>();
                memory.edges(0).clear<Lanes>();
            }
        }
        weights.take_back<Lanes>();
        return !is_done      ? absent
               : is_in_doubt ? lighter_matching<Lanes>(memory, priors.error_weights())
                             : 1;
    }

    /// Runs correlated matching's first pass with the table. The row gets the number of matched
    /// edges and then up to `table_capacity` of them, or `absent` if the shot is beyond that.
    /// `scratch` holds the table search's forest, and one word more.
    template <class Lanes>
    QEC_HOST_DEVICE void list_first_edges(const uint8_t* detectors, uint8_t* scratch,
                                          uint32_t* row) const {
        auto& count =
            *reinterpret_cast<uint32_t*>(scratch + table_forest::bytes_for(table_capacity));
        gpu::on_leader<Lanes>([&] { count = 0; });
        int64_t weight = 0;
        const bool is_done =
            is_solvable<Lanes>(detectors) &&
            match_with_table<Lanes>(detectors, scratch, weight, [&](uint32_t edge) {
                if (const uint32_t at = team_add(count, 1); at < table_capacity)
                    row[1 + at] = edge;
            });
        gpu::on_leader<Lanes>(
            [&] { row[0] = is_done && count <= table_capacity ? count : absent; });
    }

    /// Matches under the model's weights, has some lane call `visit` with each matched edge, and
    /// sets that lane's share of `weight`. Returns false, having visited nothing, if the shot has
    /// too many detection events or needs a path that the table lacks.
    template <class Lanes, class Visit>
    QEC_HOST_DEVICE bool match_with_table(const uint8_t* detectors, uint8_t* scratch,
                                          int64_t& weight, Visit visit) const {
        auto state = table_forest::in(scratch, table_capacity);
        state.num_vertices = gpu::list_set_bits<Lanes>(
            num_words(), table_capacity,
            [&](uint32_t word) { return detection_events_in(detectors, word); },
            [&](uint32_t at, uint32_t detector) {
                state.vertices[at].node = distances.nodes[detector];
            });
        if (state.num_vertices > table_capacity)
            return false;
        table_search<Lanes> search(distances, state);
        blossom_solver<Lanes, table_search<Lanes>>(search).solve();
        if (!search.has_all_paths())
            return false;
        weight = search.trace_paths(visit);
        return true;
    }

private:
    friend struct gap_finder;

    QEC_HOST_DEVICE uint32_t num_words() const { return util::ceil_div(graph.num_nodes, 32U); }

    /// Returns the detection events among detectors 32 * word to 32 * word + 31, with the
    /// deterministic flips undone. Bits beyond the last detector are 0.
    QEC_HOST_DEVICE uint32_t detection_events_in(const uint8_t* detectors, uint32_t word) const {
        uint32_t bits = deterministic_detectors[word];
        for (uint32_t byte = 0; byte < 4; ++byte)
            if (4 * word + byte < syndrome_map.detector_bytes)
                bits ^= uint32_t{detectors[4 * word + byte]} << 8 * byte;
        const uint32_t num_left = graph.num_nodes - 32 * word;
        return num_left < 32 ? bits & ((1U << num_left) - 1) : bits;
    }

    /// Sets the flags as the local search expects them.
    template <class Lanes>
    QEC_HOST_DEVICE void flag_detection_events(const uint8_t* detectors, node_flags* flags) const {
        Lanes::sync();
        QEC_KEEP_LOOP
        for (uint32_t word = Lanes::rank(); word < num_words(); word += Lanes::size)
            flags[word] = {detection_events_in(detectors, word), 0};
        Lanes::sync();
    }

    /// Flips each edge of negative weight, and the detection events at its ends.
    template <class Lanes, class Flip>
    QEC_HOST_DEVICE void flip_negative_edges(const int32_t* weights, node_flags* flags,
                                             Flip flip) const {
        for (uint32_t edge = Lanes::rank(); edge < graph.num_edges; edge += Lanes::size) {
            if (weights[edge] >= 0)
                continue;
            flip(edge, false);
            const edge_ends ends = graph.ends[edge];
            team_xor(flags[ends.one / 32].has_claim, 1U << ends.one % 32);
            if (ends.other != boundary_node)
                team_xor(flags[ends.other / 32].has_claim, 1U << ends.other % 32);
        }
        Lanes::sync();
    }

    /// Matches the detection events that the workspace's flags hold, and traces their paths.
    template <class Lanes, class Weights, class Visit>
    QEC_HOST_DEVICE bool search(const Weights& weights, const workspace& memory,
                                gpu::stop_view stop, int64_t& weight, Visit visit) const {
        local_search<Lanes, Weights> local(graph, weights, memory.for_search(), stop);
        return local.list_vertices() && blossom_solver<Lanes, decltype(local)>(local).solve() &&
               local.trace_paths(visit, weight);
    }

    /// Returns whether the workspace's first two sets of edges predict different observables.
    template <class Lanes>
    QEC_HOST_DEVICE bool have_other_classes(const workspace& memory) const {
        uint32_t difference = 0;
        memory.edges(0).for_each_word<Lanes>([&](uint32_t word) {
            QEC_KEEP_LOOP
            for (uint32_t bits = memory.edges(0).words[word] ^ memory.edges(1).words[word];
                 bits != 0; bits &= bits - 1)
                difference ^= assembly.classes[32 * word + gpu::lowest_set_bit(bits)];
        });
        return gpu::reduce<Lanes>(difference, [](uint32_t a, uint32_t b) { return a ^ b; }) != 0;
    }

    /// Returns which of those two sets has the lighter whole errors, or `absent` if the workspace
    /// is too small to tell. Greedy assembly is rough, so set 0 must be lighter by a margin.
    template <class Lanes, class Weights>
    QEC_HOST_DEVICE uint32_t lighter_matching(const workspace& memory, Weights weights) const {
        constexpr auto margin = static_cast<int64_t>(assembly_view::weight_steps);
        const edge_set copy = memory.edges(2);
        int64_t saving = 0;
        QEC_KEEP_LOOP
        for (uint32_t index = 0; index < 2; ++index) {
            copy.for_each_word<Lanes>(
                [&](uint32_t word) { copy.words[word] = memory.edges(index).words[word]; });
            if (!assemble_errors<Lanes>(
                    assembly, copy, memory.offers(),
                    [&](uint32_t /*error*/, int32_t weight) {
                        saving += index == 0 ? -weight : weight;
                    },
                    weights))
                return absent;
        }
        return gpu::reduce<Lanes>(saving, [](int64_t a, int64_t b) { return a + b; }) > margin ? 0
                                                                                               : 1;
    }
};

} // namespace gr::qec::decode::matching
