#pragma once

// Ensembles of Relay-BP decoders. The members decode the same shot, and differ only in their
// per-column memory strengths; `batch::chain` says which member a batch is for. Of the members that
// solve a shot, the one with the fewest iterations wins, and the lowest number breaks a tie. If
// none solves it, member 0's result stands.

#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// An ensemble's sizes and scratch memory, with the logic that picks the winner on either back end.
struct ensemble {
    uint32_t num_members;
    /// If member 0 ends a shot within this many iterations, all members would give the same result.
    uint32_t common_iterations;
    /// The length of a shot's row of predicted observables.
    uint32_t observable_bytes;
    /// The length of a shot's row of marginals.
    uint32_t num_errors;
    /// Scratch memory for the members' outputs. For a batch it has an entry for each shot, and for
    /// a single shot it has an entry for each member.
    batch results;

    /// The problem's ensemble, with no scratch memory yet.
    static ensemble of(const problem& problem);
    /// Returns a copy whose `results` has `count` entries, allocated from `memory`.
    ensemble with_capacity(size_t count, gpu::arena& memory, bool has_marginals = false) const;

    /// Copies entry `index` of `results` over that shot's outputs in `best`, if it is the first
    /// result or a better one. `best` must have a status and iterations.
    QEC_HOST_DEVICE void consider(size_t index, bool is_first, const batch& best,
                                  size_t shot) const {
        constexpr auto solved = static_cast<uint8_t>(shot_status::solved);
        if (!is_first &&
            (results.status[index] != solved ||
             (best.status[shot] == solved && best.iterations[shot] <= results.iterations[index])))
            return;
        best.status[shot] = results.status[index];
        best.iterations[shot] = results.iterations[index];
        if (best.weight != nullptr)
            best.weight[shot] = results.weight[index];
        for (uint32_t byte = 0; best.observables != nullptr && byte < observable_bytes; ++byte)
            best.observables[shot * observable_bytes + byte] =
                results.observables[index * observable_bytes + byte];
        for (uint32_t error = 0; best.marginals != nullptr && error < num_errors; ++error)
            best.marginals[shot * num_errors + error] =
                results.marginals[index * num_errors + error];
    }

    /// Copies a single shot's status to every member, so that it stands for those that never
    /// finish. One thread calls this before the members run.
    QEC_HOST_DEVICE void prepare(const batch& one_shot) const {
        for (uint32_t member = 0; num_members > 1 && member < num_members; ++member)
            results.status[member] = *one_shot.status;
    }

    /// Writes the best result of the first `num_run` members to the shot's outputs. One thread
    /// calls this after they have run.
    QEC_HOST_DEVICE void pick_winner(const batch& one_shot, uint32_t num_run) const {
        uint32_t iterations = 0;
        batch best = one_shot;
        best.iterations = best.iterations != nullptr ? best.iterations : &iterations;
        for (uint32_t member = 0; num_members > 1 && member < num_run; ++member)
            consider(member, member == 0, best, 0);
    }

    /// Decodes a single shot with one member after another, by calling `decode` with a batch for
    /// each. All threads of the block call this. The shot must have a status.
    template <class Decode>
    QEC_HOST_DEVICE void run(const batch& one_shot, gpu::team block, Decode decode) const {
        if (block.rank == 0)
            prepare(one_shot);
        uint32_t member = 0;
        do {
            batch member_batch = one_shot;
            if (num_members > 1)
                member_batch = {1,
                                one_shot.detectors,
                                results.observables + size_t{member} * observable_bytes,
                                results.status + member,
                                results.weight + member,
                                results.iterations + member,
                                one_shot.stop,
                                member};
            block.sync();
            decode(member_batch);
            block.sync();
        } while (++member < num_members && results.iterations[0] > common_iterations);
        if (block.rank == 0)
            pick_winner(one_shot, member);
    }
};

/// A predicate for building a to-do list, which selects the shots on which the members can differ.
struct needs_other_members {
    /// The iterations that member 0 took.
    const uint32_t* iterations;
    uint32_t common_iterations;

    QEC_HOST_DEVICE bool operator()(size_t shot) const {
        return iterations[shot] > common_iterations;
    }
};

/// A body for gpu::enqueue_each(), which is called for each position of the to-do list of `best`.
/// It keeps the latest member's result for that shot if it is better.
struct keep_winners {
    ensemble members;
    batch best;

    QEC_HOST_DEVICE void operator()(size_t position) const {
        if (const size_t shot = shot_to_do(best, position); shot < best.num_shots)
            members.consider(shot, false, best, shot);
    }
};

} // namespace gr::qec::decode::bp
