#pragma once

// The interface between the decoder `ensemble` and its members.
//
// A member is a small decoder whose priors are perturbed in a way that its number fixes. A member
// kind is a stage that runs some members on the shots of a to-do list, and writes each solution as
// a list of errors. The ensemble's driver and its synthesis know nothing else about a kind.

#include "decode/api/results.h"

#include <gnuradio/qec/gpu/device.h>

#include <memory>
#include <string>

namespace gr::qec::decode {

/// Solutions in the device's memory, in rows of one size. A solution is a set of indices into
/// error_model::errors, in any order and each at most once. Together with the model's deterministic
/// flips, those errors give exactly the shot's detectors. Each of them flips some detector.
struct solution_rows {
    /// This length says that the member found no solution, or none that fits a row.
    static constexpr uint32_t none_found = UINT32_MAX;
    /// This length says that no set of the model's errors gives the shot.
    static constexpr uint32_t unexplained = UINT32_MAX - 1;

    /// The most errors in a row. It is at least the number of detectors, so any set of independent
    /// errors fits.
    uint32_t capacity;
    /// The number of errors in each row, or one of the two constants above.
    uint32_t* lengths;
    uint32_t* errors;

    QEC_HOST_DEVICE uint32_t* row(size_t index) const { return errors + index * capacity; }
};

/// The work of one call: the members from `first_member` on, for each shot that `shots` has still
/// to do. Each pair of a shot and a member is a task, and task k writes row k of `solutions`.
struct member_tasks {
    /// A member reads its inputs, its to-do list and its stop flag, and writes none of its outputs.
    batch shots;
    uint32_t first_member;
    uint32_t num_members;
    solution_rows solutions;

    /// The number of tasks. It reads the device's memory, so only that device may call it.
    QEC_HOST_DEVICE size_t size() const { return num_to_do(shots) * num_members; }
    /// The task's shot, as an index into the batch.
    QEC_HOST_DEVICE size_t shot_of(size_t task) const {
        return shot_to_do(shots, task / num_members);
    }
    QEC_HOST_DEVICE uint32_t member_of(size_t task) const {
        return first_member + static_cast<uint32_t>(task % num_members);
    }
};

/// Runs members for one queue, and owns the scratch memory for that.
class member_worker {
public:
    virtual ~member_worker() = default;

    /// Enqueues the tasks. It neither waits nor allocates, and is quick if the list is empty. A
    /// solution depends only on the model, the shot and the member's number, and is the same on
    /// both back ends. Once the stop flag is raised, a task may leave its row as it was.
    virtual void enqueue(gpu::queue& queue, const member_tasks& tasks) = 0;

    /// The most shots that the next batch should have, so that no launch holds a GPU for much more
    /// than a tenth of a second. It is judged by what the last calls cost.
    virtual size_t most_shots() const { return SIZE_MAX; }
};

/// One kind of member, prepared for a model on a device. It never changes. Member 0 has the model's
/// own priors.
class member_plan {
public:
    virtual ~member_plan() = default;

    /// Makes a worker for calls of at most `max_tasks` tasks.
    virtual std::unique_ptr<member_worker> make_worker(size_t max_tasks) const = 0;

    /// A phrase that tells people what the members are, such as "correlated matchers".
    std::string method;
    /// About how many tasks the device finishes in a second. It sizes the first batches.
    double tasks_per_second = 1000;
};

} // namespace gr::qec::decode
