#pragma once

// Shares a stream's shots among the members of a mesh, in proportion to their speeds.

#include "gpu/device.h"

#include <deque>

namespace gr::qec::decode {

class multi_device_decoder;

/// Returns a first guess at the relative speeds of the mesh's members, in which a multiprocessor
/// counts as four CPU cores.
std::vector<double> guessed_speeds(const multi_device_decoder& planned);

/// Sizes the batches of members that take turns, so that every member's batches take equally long.
/// It needs no clock: when a batch is overtaken by a later one on another member, its own member
/// gets smaller batches from then on.
class load_balancer {
public:
    /// Takes a first guess at the members' relative speeds.
    explicit load_balancer(std::vector<double> speeds);

    /// Returns how many shots the member should take, if the fastest member would take `num_shots`.
    /// It first learns from the batches that have finished.
    size_t share_of(size_t member, size_t num_shots);
    /// Records that a batch has been enqueued on the member. `finished` is the event at its end.
    void record_batch(size_t member, gpu::event_ptr finished);

private:
    /// A batch that has not yet been seen to finish.
    struct pending_batch {
        size_t member;
        gpu::event_ptr finished;
        /// Whether its member has already been penalised for it, which happens only once.
        bool is_overtaken = false;
    };

    /// Lowers a member's weight for each of its batches that has newly been overtaken, and forgets
    /// the batches that have finished.
    void update_weights();
    /// Scales the weights so that the largest is 1, and keeps each above a small minimum.
    void rescale();

    /// Each member's estimated speed, relative to the fastest.
    std::vector<double> d_weights;
    /// The batches in flight, oldest first.
    std::deque<pending_batch> d_pending;
};

} // namespace gr::qec::decode
