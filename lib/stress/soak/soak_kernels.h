#pragma once

#include "gpu/for_each.h"
#include "gpu/stop_flag.h"

namespace gr::qec::stress {

/// Keeps the queue busy for that long, or until the flag, if there is one, is raised.
void enqueue_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop = {});
void launch_pause(gpu::queue& queue, std::chrono::microseconds length, gpu::stop_view stop);

/// out[k] = in[k] + 2 in[k + lead]
struct two_tap_body {
    const uint32_t* in;
    uint32_t* out;
    size_t lead;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        out[index] = in[index] + 2 * in[index + lead];
    }
};

/// A stuttered stream has item i of the plain one 1 + i % 3 times. These give where an item of one
/// lies in the other.
QEC_HOST_DEVICE constexpr uint64_t repeated_index(uint64_t original) {
    return original / 3 * 6 + (original % 3 == 2 ? 3 : original % 3);
}

QEC_HOST_DEVICE constexpr uint64_t original_index(uint64_t repeated) {
    return repeated / 6 * 3 + (repeated % 6 >= 3 ? 2 : (repeated % 6 + 1) / 2);
}

/// Stutters, or undoes it in a way that needs every repeat to be right. Its index counts words.
struct rate_jitter_body {
    bool is_inverse;
    size_t item_words;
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
