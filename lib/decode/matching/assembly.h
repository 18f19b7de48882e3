#pragma once

// Assembles a set of matched edges into the model's whole errors, and so finds how likely the set
// really is. Each edge starts as its lone error, which is that edge alone. Then, greedily by the
// weight that it saves, a joint error, which has two or three components, takes the place of its
// edges. So an edge is part of one error only, although correlated matching lets it lighten the
// edges of several.

#include "decode/common/shot_priors.h"
#include "decode/matching/edge_set.h"

namespace gr::qec::decode::matching {

/// The likeliest error that is one edge alone.
struct alignas(8) lone_error {
    /// Its index among the model's errors. It is `absent` if the edge occurs only with others.
    uint32_t error;
    int32_t weight;
};

/// An error with two or three components, which is lighter than their lone errors together.
struct alignas(16) joint_error {
    /// The edges of its components. The third repeats the second if there are only two.
    uint32_t edges[3];
    /// The weight that it saves.
    int32_t gain;
};

/// A view of the tables for one model. Weights are in steps of 1/1024.
struct assembly_view {
    static constexpr double weight_steps = 1024;

    /// There is one for each edge.
    const lone_error* lone_errors;
    /// The joint errors are sorted by their first edges. Those of an edge run from
    /// `first_joints[edge]` up to `first_joints[edge + 1]`.
    const uint32_t* first_joints;
    const joint_error* joints;
    /// The index of each joint error among the model's errors.
    const uint32_t* joint_indices;
    uint32_t num_joints;
    /// For each edge, a linear hash of the true observables that it flips. It is exact for up
    /// to 32.
    const uint32_t* classes;
    /// For each edge, the errors that are that edge alone. It is set only if priors vary, and
    /// `joints` then also has the errors that save nothing under the model's own.
    util::csr_view lone_candidates;
};

/// Gives assemble_errors() the weights that the errors have in the model.
struct model_error_weights {
    /// Returns the error that is that edge alone.
    QEC_HOST_DEVICE static lone_error lone_of(const assembly_view& tables, uint32_t edge) {
        return tables.lone_errors[edge];
    }
    /// Returns the weight that an error of several edges saves by taking their place.
    QEC_HOST_DEVICE static int32_t gain_of(const assembly_view& /*tables*/, uint32_t /*index*/,
                                           const joint_error& joint) {
        return joint.gain;
    }
    QEC_HOST_DEVICE static bool saves_weight(const assembly_view& /*tables*/, uint32_t /*index*/) {
        return true;
    }
};

/// Gives it those of one shot, in which `llrs[error]` is an error's ln((1 - p) / p).
template <class Llrs>
struct shot_error_weights {
    Llrs llrs;

    QEC_HOST_DEVICE int32_t weight_of(uint32_t error) const {
        return static_cast<int32_t>(
            llr_in_units(llrs[error], impossible_llr, 1 / assembly_view::weight_steps));
    }
    /// Returns the lightest error, under this shot's priors, that is the edge alone.
    QEC_HOST_DEVICE lone_error lone_of(const assembly_view& tables, uint32_t edge) const {
        const util::csr_view candidates = tables.lone_candidates;
        lone_error best{absent, tables.lone_errors[edge].weight};
        QEC_KEEP_LOOP
        for (uint32_t at = candidates.begin(edge); at < candidates.end(edge); ++at)
            if (const int32_t weight = weight_of(candidates.entries[at]);
                best.error == absent || weight < best.weight)
                best = {candidates.entries[at], weight};
        return best;
    }
    QEC_HOST_DEVICE int32_t gain_of(const assembly_view& tables, uint32_t index,
                                    const joint_error& /*joint*/) const {
        const uint32_t* edges = tables.joints[index].edges;
        int32_t gain = -weight_of(tables.joint_indices[index]);
        QEC_KEEP_LOOP
        for (uint32_t at = 0; at < (edges[2] == edges[1] ? 2U : 3U); ++at)
            gain += lone_of(tables, edges[at]).weight;
        return gain;
    }
    QEC_HOST_DEVICE bool saves_weight(const assembly_view& tables, uint32_t index) const {
        return gain_of(tables, index, tables.joints[index]) > 0;
    }
};

/// The joint errors whose edges are all in the set, in scratch memory that need not be initialised.
struct offer_list {
    uint32_t capacity;
    /// The first word counts the offers, and each later one is the index of a joint error.
    uint32_t* words;
};

/// Assembles a set of edges, and uses it up. Some lane calls `take(error, weight)` for each error
/// of the result, where `error` may be `absent`. Returns false if there are more offers than the
/// list holds. All lanes must call it together.
template <class Lanes, class Take, class Weights = model_error_weights>
QEC_HOST_DEVICE bool assemble_errors(const assembly_view& tables, const edge_set& edges,
                                     const offer_list& offers, Take take, Weights weights = {}) {
    const auto fits = [&](const joint_error& joint) {
        return edges.has(joint.edges[1]) && edges.has(joint.edges[0]) && edges.has(joint.edges[2]);
    };
    gpu::on_leader<Lanes>([&] { offers.words[0] = 0; });
    edges.for_each<Lanes>([&](uint32_t edge) {
        QEC_KEEP_LOOP
        for (uint32_t at = tables.first_joints[edge]; at < tables.first_joints[edge + 1]; ++at)
            if (fits(tables.joints[at]) && weights.saves_weight(tables, at))
                if (const uint32_t position = team_add(offers.words[0], 1);
                    position < offers.capacity)
                    offers.words[1 + position] = at;
    });
    const uint32_t num_offers = offers.words[0];
    if (num_offers > offers.capacity)
        return false;

    // The list has no fixed order, so a tie goes to the lowest joint error.
    for (;;) {
        uint32_t best = absent;
        uint32_t best_rank = absent;
        QEC_KEEP_LOOP
        for (uint32_t position = Lanes::rank(); position < num_offers; position += Lanes::size) {
            const uint32_t at = offers.words[1 + position];
            const joint_error joint = tables.joints[at];
            if (!fits(joint))
                continue;
            const uint32_t rank = INT32_MAX - weights.gain_of(tables, at, joint);
            if (rank < best_rank || (rank == best_rank && at < best)) {
                best = at;
                best_rank = rank;
            }
        }
        const uint32_t least_rank = Lanes::reduce_min(best_rank);
        if (least_rank == absent)
            break;
        best = Lanes::reduce_min(best_rank == least_rank ? best : absent);
        gpu::on_leader<Lanes>([&] {
            const joint_error joint = tables.joints[best];
            int32_t weight = -weights.gain_of(tables, best, joint);
            for (const uint32_t edge : joint.edges) {
                weight += edges.has(edge) ? weights.lone_of(tables, edge).weight : 0;
                edges.words[edge / 32] &= ~(1U << edge % 32);
            }
            take(tables.joint_indices[best], weight);
        });
    }

    edges.for_each<Lanes>([&](uint32_t edge) {
        const lone_error lone = weights.lone_of(tables, edge);
        take(lone.error, lone.weight);
    });
    return true;
}

} // namespace gr::qec::decode::matching
