#pragma once

#include "model/rounds/rounds.h"

// Which windows a shot is decoded in. Each sees some rounds and commits the errors that it chooses
// in its core. What those errors flip outside the core, its seams, is carried to other windows.
//
// A shot is a row of leading windows and then a last one, and a layout is one of two:
//
//     sliding    [core|buffer]                 each window waits for the one before
//                     [core|buffer]
//     parallel   [buffer|core|buffer]          no leading window waits for any; a gap between two
//                        [gap][buffer|core|buffer]    cores waits for both, and commits all it has

namespace gr::qec::decode::windows {

struct window {
    /// The rounds that it sees.
    uint64_t first;
    uint64_t end;
    uint64_t commit_first;
    uint64_t commit_end;
    /// Whether it may choose errors that reach beyond its first round, or its last.
    bool is_open_before = false;
    bool is_open_after = false;
    /// It commits the errors that end in its core, and not all that touch it.
    bool commits_by_last_round = false;
    /// Whether it takes other windows' seams.
    bool is_dependent = true;
    /// The last window may start before its core, so that it has one size for shots of any length.
    /// Those rounds have been explained, and it sees them as silent.
    bool is_last = false;

    uint32_t num_masked() const {
        return is_last ? static_cast<uint32_t>(commit_first - first) : 0;
    }
};

/// CUDA-Q's sliding windows.
struct sliding_shape {
    uint64_t size;
    bool straddles_start;
    bool straddles_end;
};

class layout {
public:
    /// The ends of a shot are taken to be at least so long that nearly all models' are no longer.
    /// Windows then lie alike whether or not a period was found, and whatever rounds are made from.
    layout(const round_model& rounds, uint64_t step, uint64_t buffer)
        : d_step(step), d_buffer(buffer),
          d_first_commit_extra(std::max<uint64_t>(rounds.period.empty() ? 0 : rounds.head.size(),
                                                  rounds.max_error_span + 2)),
          d_tail(std::max<uint64_t>(rounds.tail.size(), rounds.max_error_span + 2)) {}
    layout(uint64_t step, const sliding_shape& shape)
        : d_step(step), d_buffer(shape.size - step), d_sliding(shape) {}

    bool is_parallel() const { return !d_sliding; }
    uint64_t step() const { return d_step; }
    uint64_t buffer() const { return d_buffer; }
    uint64_t tail() const { return d_tail; }

    /// In a shot of that length, or of any longer one.
    uint64_t num_leading(uint64_t length) const {
        return length < min_split_length() ? 0 : 1 + (length - min_split_length()) / stride();
    }

    /// A shorter shot is one window.
    uint64_t min_split_length() const { return leading(0).end + d_tail; }

    window leading(uint64_t index) const {
        const uint64_t commit_end = d_first_commit_extra + (index + 1) * stride();
        const uint64_t commit_first = index == 0 ? 0 : commit_end - d_step;
        if (d_sliding)
            return {.first = commit_first,
                    .end = commit_end + d_buffer,
                    .commit_first = commit_first,
                    .commit_end = commit_end,
                    .is_open_before = d_sliding->straddles_start,
                    .is_open_after = d_sliding->straddles_end,
                    .commits_by_last_round = d_sliding->straddles_start};
        return {.first = commit_first - std::min(commit_first, d_buffer),
                .end = commit_end + d_buffer,
                .commit_first = commit_first,
                .commit_end = commit_end,
                .is_open_before = true,
                .is_open_after = true,
                .is_dependent = false};
    }

    bool has_gap_before(uint64_t index) const { return is_parallel() && index > 0; }

    window gap_before(uint64_t index) const {
        const uint64_t end = leading(index).commit_first;
        return {end - d_step, end, end - d_step, end};
    }

    window last(uint64_t length) const {
        const uint64_t count = num_leading(length);
        const uint64_t commit_first = count == 0 ? 0 : leading(count - 1).commit_end;
        const uint64_t size = stride() + d_buffer + d_tail - 1;
        return {.first = d_sliding || count == 0 ? commit_first : length - size,
                .end = length,
                .commit_first = commit_first,
                .commit_end = length,
                .is_open_before = d_sliding && d_sliding->straddles_start,
                .is_last = true};
    }

    /// From one leading window to the next.
    uint64_t stride() const { return d_sliding ? d_step : 2 * d_step; }

private:
    uint64_t d_step;
    uint64_t d_buffer;
    /// The first core is longer by this, so that the last window never sees the head.
    uint64_t d_first_commit_extra = 0;
    /// The rounds at the end that no leading window sees.
    uint64_t d_tail = 1;
    std::optional<sliding_shape> d_sliding;
};

} // namespace gr::qec::decode::windows
