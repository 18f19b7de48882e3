#pragma once

// Finds an ensemble's complementary gap, once every shot has its answer.
//
// The gap is the difference in weight between the two lightest logical classes among the solutions
// that the ensemble has pooled. The members of an easy shot all find the same class, so forced
// members look for another. A forced member decodes a model with one more detector, which is a
// parity of the observables, and its shot has the opposite of the answer's parity there. So every
// gap belongs to a solution that was found.
//
// Each shot gets a forced member for each parity, and those with a small gap get more.

#include "decode/api/decoder.h"
#include "decode/compose/ensemble_gap_step.h"

#include <functional>

namespace gr::qec::decode::ensemble {

/// The forced members of one model on one device, and the order in which they run.
class gap_plan {
public:
    /// A stage has at most this many members.
    static constexpr uint32_t max_stage_members = 2;

    /// A shot with a small gap gets `max_members` forced members for each parity. On the host, they
    /// use the parameter `threads`.
    gap_plan(const error_model& model, uint32_t max_members, const parameter_set& parameters,
             gpu::device& device);

private:
    friend class gap_worker;

    /// Some members of one parity, for the shots whose gap so far is at most `max_gap`.
    struct stage {
        uint32_t parity;
        uint32_t first_member;
        uint32_t num_members;
        float max_gap;
    };

    gpu::arena d_tables;
    const uint8_t* d_error_parities = nullptr;
    /// The forced members of each parity.
    std::vector<std::unique_ptr<member_plan>> d_members;
    std::vector<stage> d_stages;
};

/// Owns the memory of the forced members for one queue.
class gap_worker {
public:
    /// `ensemble` has the memory of the ensemble's own steps, for `capacity` shots, and `solutions`
    /// has a stage's rows. `rule` is how the ensemble chooses its answers.
    gap_worker(const gap_plan& plan, const step_context& ensemble, const solution_rows& solutions,
               const exit_rule& rule, size_t capacity, gpu::arena& memory);

    /// Enqueues all stages for the shots, which the ensemble must have just answered. The state of
    /// a shot that had no members must be all zeros.
    void enqueue(gpu::queue& queue, const batch& shots,
                 const std::function<void(const gap_step&)>& enqueue_step) const;

    /// The most shots that the next batch should have, so that no launch holds a GPU for long.
    size_t most_shots() const;

private:
    const gap_plan& d_plan;
    /// The fields that are the same in every step.
    gap_step d_step;
    /// Two to-do lists, which the stages use in turn, and the length of each stage's list.
    std::array<uint32_t*, 2> d_lists;
    uint32_t* d_counts;
    std::vector<std::unique_ptr<member_worker>> d_members;
};

} // namespace gr::qec::decode::ensemble
