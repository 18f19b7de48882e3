#pragma once

#include "gpu/device.h"
#include "util/portable.h"
#include "util/thread_pool.h"

#include <gnuradio/qec/gpu/team.h>

#include <algorithm>

namespace gr::qec::gpu {

/// Enqueues a CUDA kernel that calls `body(index)` for every index below `count`. It is defined in
/// launch.cuh, so a .cu file instantiates it for each body that a .cc file uses.
template <class Body>
void for_each(queue& on, size_t count, const Body& body);

/// Enqueues one thread block of `Body::num_threads`, which calls `body(team)`. As above.
template <class Body>
void for_team(queue& on, const Body& body);

/// As for_team(), on either back end.
template <class Body>
void enqueue_team(queue& on, const Body& body) {
    if constexpr (util::with_cuda)
        if (on.owner().is_cuda())
            return for_team(on, body);
    on.run([=] { body(team{}); });
}

/// As for_each(), on either back end. On the host, a thread takes `grain` indices at a time.
template <class Body>
void enqueue_each(queue& on, size_t count, const Body& body, size_t grain = size_t{1} << 22) {
    if constexpr (util::with_cuda)
        if (on.owner().is_cuda())
            return for_each(on, count, body);
    on.run([=] {
        util::parallel_for(
            util::ceil_div(count, grain), 1, util::num_cores(), [&](size_t, size_t chunk) {
                const Body local = body; // which the compiler knows that no store changes
                const size_t end = std::min(count, (chunk + 1) * grain);
                for (size_t index = chunk * grain; index < end; ++index)
                    local(index);
            });
    });
}

} // namespace gr::qec::gpu
