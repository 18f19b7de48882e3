#pragma once

// Belief matching as a member of an ensemble, as code for both back ends. The member's own priors
// go into the first stage, and its matched edges are assembled into the model's errors.

#include "decode/api/member.h"
#include "decode/matching/belief/propagation.h"
#include "decode/matching/shot_matcher.h"

namespace gr::qec::decode::matching::belief {

/// Some consecutive tasks of one call, for which the rows of weights have room. It is a list of
/// tasks as the first stage takes it.
struct member_chunk {
    member_tasks all;
    size_t first_task;
    uint32_t capacity;
    /// A row of priors for each member.
    const int16_t* priors;
    /// If priors vary from shot to shot, a row for each member of what it adds to their LLRs.
    const double* noise = nullptr;

    /// The number of tasks. It reads the device's memory, so only that device may call it.
    QEC_HOST_DEVICE uint32_t size() const {
        const size_t total = all.size();
        return total > first_task ? gpu::smaller<size_t>(total - first_task, capacity) : 0;
    }
    QEC_HOST_DEVICE const batch& shots() const { return all.shots; }
    QEC_HOST_DEVICE propagation_task at(const propagation_view& problem, uint32_t position) const {
        const size_t task = first_task + position;
        const size_t first = size_t{all.member_of(task)} * problem.num_errors;
        return {all.shot_of(task), priors + first, position,
                noise != nullptr ? noise + first : nullptr};
    }
};

/// Matches the task at that position of the chunk under its row of `weights`, and writes its
/// solution. Returns false if the shot outgrows the workspace, or the batch is stopped. All lanes
/// must call it together.
template <class Lanes, bool MayVary = true>
QEC_HOST_DEVICE bool solve_task(const shot_matcher& matcher, const member_chunk& chunk,
                                uint32_t position, const int32_t* weights,
                                const workspace& memory) {
    const size_t task = chunk.first_task + position;
    const solution_rows& solutions = chunk.all.solutions;
    const uint8_t* detectors =
        chunk.shots().detectors + chunk.all.shot_of(task) * matcher.syndrome_map.detector_bytes;
    uint32_t& length = solutions.lengths[task];
    const bool is_solvable = matcher.is_solvable<Lanes>(detectors);
    gpu::on_leader<Lanes>([&] { length = is_solvable ? 0 : solution_rows::unexplained; });
    if (!is_solvable)
        return true;

    const edge_set matched = memory.edges(0);
    matched.clear<Lanes>();
    int64_t weight = 0;
    bool is_unusable = false;
    const auto take = [&](uint32_t error, int32_t /*weight*/) {
        const uint32_t at = team_add(length, 1);
        is_unusable |= error == absent || at >= solutions.capacity;
        if (!is_unusable)
            solutions.row(task)[at] = error;
    };
    const double* llrs = llrs_of_shot<MayVary>(chunk.shots(), chunk.all.shot_of(task));
    const bool is_done =
        matcher.match_once<Lanes>(detectors, memory,
                                  weights + size_t{position} * matcher.graph.num_edges,
                                  chunk.shots().stop, weight,
                                  [&](uint32_t edge, bool /*is_undone*/) { matched.flip(edge); }) &&
        (llrs != nullptr
             ? assemble_errors<Lanes>(matcher.assembly, matched, memory.offers(), take,
                                      shot_error_weights<const double*>{llrs})
             : assemble_errors<Lanes>(matcher.assembly, matched, memory.offers(), take));
    if (Lanes::ballot(is_unusable) != 0 || !is_done)
        gpu::on_leader<Lanes>([&] { length = solution_rows::none_found; });
    return is_done;
}

} // namespace gr::qec::decode::matching::belief
