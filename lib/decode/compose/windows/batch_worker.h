#pragma once

#include "decode/compose/windows/batch_kernels.h"
#include "decode/compose/windows/window_plan.h"

// Parallel windows in batches, over a stream of rounds on a device. The stream advances in strides:
// a leading window with the gap before it, or a shot's last window. A call decodes the leading
// window before its first stride again, so it depends on no other call.

namespace gr::qec::decode::windows {

/// A stride. Rounds are counted through all shots.
class stride_cursor {
public:
    explicit stride_cursor(const window_plan& plan)
        : d_layout(&plan.layout()), d_length(plan.rounds().num_rounds),
          d_num_leading(d_layout->num_leading(d_length)) {}

    uint64_t shot_start() const { return d_shot_start; }
    uint64_t index() const { return d_index; }
    bool is_last() const { return d_index == d_num_leading; }

    /// It commits rounds from `first_output()`, and needs those from `first_input()`.
    uint64_t first_input() const;
    uint64_t first_output() const;
    uint64_t end_output() const;
    uint64_t end_input() const;

    void advance() {
        d_shot_start += is_last() ? d_length : 0;
        d_index = is_last() ? 0 : d_index + 1;
    }

private:
    const layout* d_layout;
    uint64_t d_length;
    uint64_t d_num_leading;
    uint64_t d_shot_start = 0;
    uint64_t d_index = 0;
};

struct round_batch {
    /// From the stride's first_input().
    const uint8_t* rounds;
    size_t num_rounds;
    /// From its first_output(), with room for so many. A window's last committed round gets its
    /// flips and its status, and all others zeros. `status` may be null.
    uint8_t* flips;
    uint8_t* status;
    size_t output_capacity;
    gpu::stop_view stop;
};

/// One queue's memory and workers. Its last call must have finished before the next.
class batch_worker {
public:
    batch_worker(window_plan& plan, size_t num_patches);

    /// No stride needs more rounds of input, or commits more.
    static size_t longest_stride(const window_plan& plan);
    /// No call takes more.
    size_t max_rounds() const { return d_max_rounds; }

    /// Takes as many strides as it can, and moves `next` past them.
    void enqueue(gpu::queue& queue, stride_cursor& next, const round_batch& buffers);

private:
    /// The windows of one kind in a call.
    struct group {
        std::unique_ptr<worker> kind_worker;
        std::vector<window_position> windows;
        bool is_dependent = false;
    };

    void decode(gpu::queue& queue, const window_kind& kind, const window_position* windows,
                const round_batch& buffers);

    window_plan& d_plan;
    const size_t d_num_patches;
    const size_t d_item_bytes;
    size_t d_max_strides;
    size_t d_max_rounds;
    std::vector<group> d_groups;

    gpu::arena d_memory;
    gpu::shared_region d_host_positions{nullptr, 0};
    window_position* d_device_positions;
    uint8_t* d_carried_defects;
    /// The arrays in which the windows of one kind are the shots of a batch.
    batch d_shots;
};

} // namespace gr::qec::decode::windows
