#pragma once

// Builds a batch's to-do list on the device, so that a later stage decodes only some of the shots.

#include "decode/api/results.h"
#include "gpu/arena.h"
#include "gpu/for_each.h"

namespace gr::qec::decode {

/// A body for gpu::enqueue_each(), which is called for each position of the to-do list of `from`.
/// It appends the shot there to a new list if `is_selected(shot)`. The new list is for the slice of
/// `count` shots that starts at `first`, and its shots are counted from there.
template <class Predicate>
struct append_selected {
    batch from;
    size_t first;
    size_t count;
    Predicate is_selected;
    uint32_t* list;
    uint32_t* length;

    QEC_HOST_DEVICE void operator()(size_t position) const {
        const size_t shot =
            from.todo.shots != nullptr ? shot_to_do(from, position) - first : position;
        if (shot >= count || !is_selected(shot))
            return;
#ifdef __CUDA_ARCH__
        list[atomicAdd(length, 1)] = shot;
#else
        list[__atomic_fetch_add(length, 1, __ATOMIC_RELAXED)] = shot;
#endif
    }
};

/// The predicate with which a slice gets its part of the whole batch's list.
struct every_shot {
    QEC_HOST_DEVICE bool operator()(size_t /*shot*/) const { return true; }
};

/// Owns the memory of one to-do list.
class shot_selection {
public:
    shot_selection(gpu::arena& memory, size_t max_shots)
        : d_shots(memory.zeros<uint32_t>(max_shots)), d_count(memory.zeros<uint32_t>(1)) {}

    /// Enqueues the listing of those shots still to do that lie in the slice of `count` shots from
    /// `first`, and that the predicate selects. The result is valid until the next call.
    template <class Predicate>
    shot_list enqueue(gpu::queue& queue, const batch& from, size_t first, size_t count,
                      const Predicate& is_selected) const {
        queue.fill(d_count, 0, sizeof(*d_count));
        gpu::enqueue_each(
            queue, from.todo.shots != nullptr ? from.num_shots : count,
            append_selected<Predicate>{from, first, count, is_selected, d_shots, d_count});
        return {d_shots, d_count};
    }

private:
    uint32_t* d_shots;
    uint32_t* d_count;
};

} // namespace gr::qec::decode
