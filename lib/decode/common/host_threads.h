#pragma once

// The parameter `threads`, and the loop over a batch's shots, for decoders that run on the host.

#include "decode/api/results.h"
#include "util/thread_pool.h"
#include <gnuradio/qec/decode/parameter_set.h>

namespace gr::qec::decode {

/// Declares the parameter `threads`.
inline parameter_spec threads_parameter() {
    return {"threads",  parameter_type::integer,
            int64_t{0}, "CPU threads for a batch on the host; 0 is one for each core",
            0,          1024};
}

/// Returns the value of `threads`, or the number of CPU cores if that is 0.
inline size_t num_threads(const parameter_set& parameters) {
    const int64_t requested = parameters.get<int64_t>("threads");
    return requested > 0 ? requested : util::num_cores();
}

/// Returns the number of batches to keep in flight. Two keep the CPU cores busy through each one's
/// tail. But a stated number of threads is a ceiling, so then there is only one.
inline size_t num_host_workers(const parameter_set& parameters) {
    return parameters.get<int64_t>("threads") > 0 ? 1 : 2;
}

/// Calls `body(thread, shot)` for each shot that the batch has still to do, until it is stopped. At
/// most `max_threads` threads take `grain` shots at a time.
inline void for_each_shot(const batch& shots, size_t grain, size_t max_threads,
                          const util::loop_body& body) {
    util::parallel_for(num_to_do(shots), grain, max_threads, [&](size_t thread, size_t position) {
        if (!shots.stop.raised())
            body(thread, shot_to_do(shots, position));
    });
}

} // namespace gr::qec::decode
