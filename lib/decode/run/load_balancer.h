#pragma once

#include "gpu/device.h"

#include <deque>

namespace gr::qec::decode {

/// Sizes the batches of members that take turns, so that each member's take equally long, which is
/// when each gets shots by its speed. It needs no clock: a member whose batch is overtaken by
/// another's gets less.
class load_balancer {
public:
    /// From a guess at their speeds.
    explicit load_balancer(std::vector<double> speeds);

    /// How many the member takes, of what the fastest would.
    size_t of(size_t member, size_t num_shots);
    void add(size_t member, gpu::event_ptr finished);

private:
    struct call {
        size_t member;
        gpu::event_ptr finished;
        bool is_overtaken = false;
    };

    void learn();
    void rescale();

    /// The largest is 1.
    std::vector<double> d_weights;
    std::deque<call> d_calls;
};

} // namespace gr::qec::decode
