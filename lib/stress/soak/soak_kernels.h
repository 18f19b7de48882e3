// This file defines the kernels of the stream soak's blocks, for both back ends.

#pragma once

#include "gpu/for_each.h"
#include "gpu/stop_flag.h"

namespace gr::qec::stress {

/// Keeps the queue busy for `length`, or until the stop flag, if one is given, is raised.
void enqueue_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop = {});
/// This is the CUDA half of enqueue_pause(). It launches one thread that spins.
void launch_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop);

/// The body of a kernel that computes out[k] = in[k] + 2 in[k + lead], where k counts words.
struct two_tap_body {
    const uint32_t* in;
    uint32_t* out;
    size_t lead;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        out[index] = in[index] + 2 * in[index + lead];
    }
};

/// In a repeated stream, item i of the original stream appears 1 + i % 3 times in a row. This
/// returns the position of an original item's first copy.
QEC_HOST_DEVICE constexpr uint64_t repeated_index(uint64_t original) {
    return original / 3 * 6 + (original % 3 == 2 ? 3 : original % 3);
}

/// Returns the original item of which an item of the repeated stream is a copy.
QEC_HOST_DEVICE constexpr uint64_t original_index(uint64_t repeated) {
    return repeated / 6 * 3 + (repeated % 6 >= 3 ? 2 : (repeated % 6 + 1) / 2);
}

/// The body of a kernel that turns an original stream into a repeated one, or back if `is_inverse`.
/// The inverse reads every copy, so a wrong copy gives a wrong output. Its index counts output
/// words.
struct rate_jitter_body {
    bool is_inverse;
    size_t item_words;
    /// The stream positions of the items at `in` and at `out`.
    uint64_t first_in, first_out;
    const uint32_t* in;
    uint32_t* out;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint64_t item = first_out + index / item_words;
        const uint64_t source = is_inverse ? repeated_index(item) : original_index(item);
        const uint32_t* word = in + (source - first_in) * item_words + index % item_words;
        uint32_t value = *word;
        for (uint64_t repeat = 1; is_inverse && repeat <= item % 3; ++repeat)
            value += 3 * (word[repeat * item_words] - *word);
        out[index] = value;
    }
};

} // namespace gr::qec::stress
