// Simple kernel launches for both back ends. A body is a function object whose call operator is
// marked QEC_HOST_DEVICE. It is copied, so it holds plain pointers to its data.

#pragma once

#include "gpu/device.h"
#include "util/portable.h"
#include "util/thread_pool.h"

#include <gnuradio/qec/gpu/team.h>

#include <algorithm>

namespace gr::qec::gpu {

/// Enqueues a CUDA kernel that calls `body(index)` for every index below `count`, in any order. It
/// is defined in cuda/launch.cuh, so a .cu file must instantiate it for each body that a .cc file
/// uses.
template <class Body>
void for_each(queue& on, size_t count, const Body& body);

/// Enqueues one CUDA thread block of `Body::num_threads` threads, each of which calls `body(team)`.
/// A .cu file must instantiate it, as for for_each().
template <class Body>
void for_team(queue& on, const Body& body);

/// Enqueues `body(team)` on either back end. The team is a thread block on a GPU, and one thread on
/// the host.
template <class Body>
void enqueue_team(queue& on, const Body& body) {
    if constexpr (util::with_cuda)
        if (on.owner().is_cuda())
            return for_team(on, body);
    on.run([=] { body(team{}); });
}

/// Enqueues `body(index)` for every index below `count`, on either back end. On the host, each
/// thread takes `grain` indices at a time.
template <class Body>
void enqueue_each(queue& on, size_t count, const Body& body, size_t grain = size_t{1} << 22) {
    if constexpr (util::with_cuda)
        if (on.owner().is_cuda())
            return for_each(on, count, body);
    on.run([=] {
        util::parallel_for(util::ceil_div(count, grain), 1, util::num_cores(),
                           [&](size_t, size_t chunk) {
                               // The compiler knows that no store changes a local copy, and need
                               // not reload its fields.
                               const Body local = body;
                               const size_t end = std::min(count, (chunk + 1) * grain);
                               for (size_t index = chunk * grain; index < end; ++index)
                                   local(index);
                           });
    });
}

} // namespace gr::qec::gpu
