// This file decodes parallel windows in batches, over a stream of rounds in a device's memory. A
// leading window is any window but the last one and those that fill the gaps between parallel
// windows.
//
// The stream advances in strides. A stride is a leading window together with the gap before it, or
// else a shot's last window. Each call decodes the leading window before its first stride again,
// for its artificial defects. So calls share no state, and can run side by side.

#pragma once

#include "decode/compose/windows/batch_kernels.h"
#include "decode/compose/windows/window_plan.h"

namespace gr::qec::decode::windows {

/// Points at one stride of a stream of shots. It counts rounds from the start of the stream,
/// through all shots. The plan must outlive it.
class stride_cursor {
public:
    explicit stride_cursor(const window_plan& plan)
        : d_layout(&plan.layout()), d_length(plan.rounds().num_rounds),
          d_num_leading(d_layout->num_leading(d_length)) {}

    /// Returns the first round of the stride's shot.
    uint64_t shot_start() const { return d_shot_start; }
    /// Returns the stride's index within its shot, which is also that of its leading window.
    uint64_t index() const { return d_index; }
    /// Returns whether the stride is the shot's last window.
    bool is_last() const { return d_index == d_num_leading; }

    /// The stride commits the rounds from first_output() up to end_output(). A call that starts
    /// with it reads those from first_input() up to end_input().
    uint64_t first_input() const;
    uint64_t first_output() const;
    uint64_t end_output() const;
    uint64_t end_input() const;

    /// Moves to the next stride, which may be the first of the next shot.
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

/// The buffers of one call, in the memory of the decoder's device.
struct round_batch {
    /// The input, which has `num_rounds` rounds and starts at the first stride's first_input().
    const uint8_t* rounds;
    size_t num_rounds;
    /// The outputs, which start at the first stride's first_output(). The last round of each commit
    /// region gets that window's observable flips and its status, and all other rounds get zeros.
    /// `status` may be null.
    uint8_t* flips;
    uint8_t* status;
    /// The number of rounds that the outputs can hold.
    size_t output_capacity;
    gpu::stop_view stop;
};

/// Holds the scratch memory and the decoders' workers for one queue. Its previous call must have
/// finished on the device before the next is enqueued. The plan must outlive it.
class batch_worker {
public:
    batch_worker(window_plan& plan, size_t num_patches);

    /// Returns a bound on the rounds that one stride reads, and on those that it commits.
    static size_t longest_stride(const window_plan& plan);
    /// Returns a bound on the rounds that one call reads.
    size_t max_rounds() const { return d_max_rounds; }

    /// Enqueues as many strides as the buffers and the decoders allow, which may be none, and moves
    /// `next` past them. It does not wait.
    void enqueue(gpu::queue& queue, stride_cursor& next, const round_batch& buffers);

private:
    /// The windows of one kind in the current call, and the worker that decodes them as one batch.
    struct group {
        std::unique_ptr<worker> kind_worker;
        std::vector<window_position> windows;
        /// Whether they take artificial defects, and so are decoded after the groups that take
        /// none.
        bool is_dependent = false;
    };

    /// Enqueues the gather, the decoder and the scatter for one kind's group. `windows` is the
    /// device's copy of its positions.
    void decode(gpu::queue& queue, const window_kind& kind, const window_position* windows,
                const round_batch& buffers);

    window_plan& d_plan;
    const size_t d_num_patches;
    /// The size of one input round, with all its patches.
    const size_t d_item_bytes;
    /// The most strides, and the most input rounds, that one call takes.
    size_t d_max_strides;
    size_t d_max_rounds;
    /// There is one for each kind of window, by the kind's index.
    std::vector<group> d_groups;

    gpu::arena d_memory;
    /// The positions of the call's windows, group by group, as the host writes them and on the
    /// device.
    gpu::shared_region d_host_positions{nullptr, 0};
    window_position* d_device_positions;
    /// The call's artificial defects, laid out as its input is.
    uint8_t* d_carried_defects;
    /// The arrays in which the windows of one kind are the shots of a batch.
    batch d_shots;
};

} // namespace gr::qec::decode::windows
