// This file implements the directory of a flowgraph's served decoders. It gives each dispatcher the
// functions for its own decoder, and routes the calls that host threads serve by decoder id.

#include "service/directory.h"

#include <fmt/format.h>

namespace gr::qec::service {

void directory::add(const std::shared_ptr<served_decoder>& decoder) {
    // A start that GNU Radio refused leaves its decoders registered, so one may be added again.
    std::weak_ptr<served_decoder>& registered = d_entries[decoder->setup().id].decoder;
    if (!registered.expired() && registered.lock() != decoder)
        throw std::invalid_argument(
            fmt::format("a flowgraph has two decoders with the id {}", decoder->setup().id));
    registered = decoder;
}

void directory::serve(ring::call& request) {
    const auto found = d_entries.find(request.key());
    const auto decoder = found != d_entries.end() ? found->second.decoder.lock() : nullptr;
    if (request.num_arg_bytes < sizeof(uint64_t) || !decoder) {
        request.status =
            request.num_arg_bytes < sizeof(uint64_t) ? status::bad_request : status::unknown_key;
        return;
    }
    std::atomic<uint32_t>& num_callers = found->second.num_callers;
    // The first caller makes the decoder busy, which may raise the peak.
    if (num_callers++ == 0)
        for (uint32_t num_busy = ++d_num_busy, peak = d_max_busy;
             peak < num_busy && !d_max_busy.compare_exchange_weak(peak, num_busy);) {
        }
    decoder->serve(request);
    if (--num_callers == 0)
        --d_num_busy;
}

/// Returns the functions that one of the decoder's own dispatchers serves: the decoder's calls, and
/// catch-alls that pass calls for other decoders to a host thread.
std::vector<ring::function_plan>
directory::plans_for(const std::shared_ptr<served_decoder>& decoder, bool is_host_dispatcher) {
    const decoder_setup& setup = decoder->setup();
    if (setup.dispatch_mode != dispatch::shared &&
        is_host_dispatcher != (setup.dispatch_mode == dispatch::host))
        throw std::invalid_argument(
            fmt::format("decoder {} is connected to a {} dispatcher, so its dispatch must be {}",
                        setup.id, is_host_dispatcher ? "host" : "device",
                        is_host_dispatcher ? "host or shared" : "device_graph or shared"));
    const ring::handler by_id = [self = shared_from_this()](const ring::site&) -> ring::action {
        return ring::host_function([self](ring::call& request) { self->serve(request); });
    };
    std::vector<ring::function_plan> plans;
    for (const char* name : {enqueue_name, get_name, reset_name, logical_name, gap_name}) {
        const uint32_t function = ring::function_id(name);
        // With `shared`, the host dispatcher serves enqueues, and the device dispatcher the
        // others.
        if (setup.dispatch_mode != dispatch::shared ||
            is_host_dispatcher == (function == enqueue_id)) {
            const ring::handler own_handler = decoder->on_own_ring(function);
            plans.push_back({.name = name,
                             .key = setup.id,
                             .make_action = own_handler ? own_handler : by_id,
                             .accepts_truncated_frames = true,
                             .on_stop = [decoder] { decoder->stop(); }});
        }
        if (d_entries.size() > 1)
            plans.push_back({.name = name, .make_action = by_id, .is_catch_all = true});
    }
    return plans;
}

} // namespace gr::qec::service
