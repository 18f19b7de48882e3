// This file says which windows a shot is decoded in. A window sees a range of rounds, and commits
// the errors that it chooses in its commit region. The detectors that those errors flip outside
// that region are artificial defects, which are carried to other windows.
//
// A shot is a sequence of leading windows, followed by a last one. There are two layouts:
//
//     sliding    [commit|buffer]
//                       [commit|buffer]
//
//     parallel   [buffer|commit|buffer]
//                              [ gap  ]
//                              [buffer|commit|buffer]
//
// Each sliding window waits for the one before it. No parallel leading window waits for any other.
// The gap between two of their commit regions is a window too, which waits for both and commits all
// that it chooses.

#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec::decode::windows {

/// The extent of one window. Rounds are counted from the shot's start, and ranges are half-open.
struct window {
    /// The rounds that the window sees.
    uint64_t first;
    uint64_t end;
    /// The rounds of its commit region.
    uint64_t commit_first;
    uint64_t commit_end;
    /// Whether it may choose errors that also flip detectors before its first round, or after its
    /// last.
    bool is_open_before = false;
    bool is_open_after = false;
    /// If set, it commits only the errors that end in its commit region, and not all that touch it.
    bool commits_by_last_round = false;
    /// Whether it takes the artificial defects of other windows, and so must wait for them.
    bool is_dependent = true;
    /// Whether it ends the shot. The last window may start before its commit region, so that it has
    /// the same size in shots of any length.
    bool is_last = false;

    /// Returns the number of rounds at the window's start whose detectors are read as 0. They are
    /// those before a last window's commit region, which other windows have already explained.
    uint32_t num_masked() const {
        return is_last ? static_cast<uint32_t>(commit_first - first) : 0;
    }
};

/// The shape of CUDA-Q's sliding windows.
struct sliding_shape {
    /// The number of rounds that a window sees.
    uint64_t size;
    /// Whether a window may choose errors that start before it, or that end after it.
    bool straddles_start;
    bool straddles_end;

    bool operator==(const sliding_shape&) const = default;
};

/// Computes where each window of a shot lies. A `length` is always a shot's number of rounds.
class layout {
public:
    /// Makes a parallel layout. The shot's head and tail are taken to be at least so long that
    /// nearly no model has longer ones. The windows then lie in the same rounds whether or not a
    /// period was found, and whatever the rounds were made from. The first commit region covers the
    /// head, so that the last window never sees that.
    layout(const round_model& rounds, uint64_t step, uint64_t buffer)
        : d_step(step), d_gap(step), d_buffer(buffer),
          d_first_commit_end(std::max<uint64_t>(rounds.period.empty() ? 0 : rounds.head.size(),
                                                rounds.max_error_span + 2) +
                             2 * step),
          d_tail(std::max<uint64_t>(rounds.tail.size(), rounds.max_error_span + 2)),
          d_masks_last(true) {}
    /// Makes a parallel layout whose results may be read in mid-shot. Its commit regions start with
    /// the shot, and no window chooses errors in rounds that have been committed.
    layout(const round_model& rounds, uint64_t step, uint64_t gap, uint64_t buffer)
        : d_step(step), d_gap(gap), d_buffer(buffer), d_first_commit_end(step),
          d_tail(std::max<uint64_t>(rounds.tail.size(), 1)) {}
    /// Makes a sliding layout, in which each window starts `step` rounds after the one before.
    layout(const round_model& rounds, uint64_t step, const sliding_shape& shape)
        : layout(rounds, step, 0, shape.size - step) {
        d_sliding = shape;
    }

    bool is_parallel() const { return !d_sliding; }
    /// Returns whether the last window has one size in all shots that have a leading window.
    bool masks_last() const { return d_masks_last; }
    /// The lengths in rounds of a usual commit region, of a gap, of a buffer region, and of the
    /// shot's tail, which no leading window sees.
    uint64_t step() const { return d_step; }
    uint64_t gap() const { return d_gap; }
    uint64_t buffer() const { return d_buffer; }
    uint64_t tail() const { return d_tail; }

    /// Returns the number of leading windows in a shot of that length. A longer shot starts with
    /// the same ones.
    uint64_t num_leading(uint64_t length) const {
        return length < min_split_length() ? 0 : 1 + (length - min_split_length()) / stride();
    }

    /// Returns the length of the shortest shot that has a leading window. A shorter one is decoded
    /// as a single window.
    uint64_t min_split_length() const { return leading(0).end + d_tail; }

    /// Returns the leading window with that index, which does not depend on the shot's length.
    window leading(uint64_t index) const {
        const uint64_t commit_end = d_first_commit_end + index * stride();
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

    /// Returns the gap between the commit regions of leading windows `index - 1` and `index`.
    window gap_before(uint64_t index) const {
        const uint64_t end = leading(index).commit_first;
        return {end - d_gap, end, end - d_gap, end};
    }

    /// Returns the last window, which commits all rounds after the leading windows' commit regions.
    window last(uint64_t length) const {
        const uint64_t count = num_leading(length);
        const uint64_t commit_first = count == 0 ? 0 : leading(count - 1).commit_end;
        const uint64_t size = stride() + d_buffer + d_tail - 1;
        return {.first = d_masks_last && count > 0 ? length - size : commit_first,
                .end = length,
                .commit_first = commit_first,
                .commit_end = length,
                .is_open_before = d_sliding && d_sliding->straddles_start,
                .is_last = true};
    }

    /// Returns the number of rounds from one leading window to the next.
    uint64_t stride() const { return d_step + d_gap; }

    bool operator==(const layout&) const = default;

private:
    uint64_t d_step;
    /// The number of rounds between two commit regions. It is 0 in a sliding layout.
    uint64_t d_gap;
    uint64_t d_buffer;
    /// The length of the first commit region.
    uint64_t d_first_commit_end;
    /// The number of rounds at the shot's end that no leading window sees.
    uint64_t d_tail;
    bool d_masks_last = false;
    /// The shape of a sliding layout's windows. It is empty in a parallel layout.
    std::optional<sliding_shape> d_sliding;
};

} // namespace gr::qec::decode::windows
