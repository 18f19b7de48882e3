// This file declares what the server does on SIGHUP: it rereads the configuration, and replaces the
// decoders that have changed while their rings go on serving.

#pragma once

#include "server/decoder_blocks.h"
#include "server/deployment.h"
#include "server/entry_changes.h"

#include <condition_variable>
#include <thread>

namespace gr::qec::server {

/// Reloads on a thread of its own, one reload at a time. A reload first builds all new decoders, so
/// a fault in the files changes nothing. It logs its outcome.
class reloader {
public:
    /// Is called on that thread after a decoder has been replaced, with its index.
    using listener = std::function<void(size_t index)>;

    /// `decoders` must have started. All arguments must outlive this object.
    reloader(const deployment& plan, const std::vector<decoder_blocks>& decoders,
             const server_options& options, listener on_replaced);

    /// Asks for a reload. All requests that come during one lead to a single further one.
    void request();
    /// Ends the thread if it is idle, or becomes so in a moment. Otherwise it returns false, and
    /// the process must exit without destroying anything, since building a decoder cannot be
    /// interrupted.
    bool finish();

    // Any thread may call the remaining functions.

    uint64_t num_succeeded() const { return d_num_succeeded; }
    uint64_t num_failed() const { return d_num_failed; }
    /// Returns whether the server serves what its files said at the last reload.
    bool is_up_to_date() const { return d_is_up_to_date; }
    /// Returns how often the decoder with that index has been replaced.
    uint32_t num_replacements(size_t index) const { return d_num_replacements[index]; }

private:
    /// This is the thread's body.
    void await_requests(const std::stop_token& stop);
    /// Does one reload, and returns how many decoders it replaced. Throws if it fails.
    size_t reload();
    /// Puts in a decoder that served_decoder::plan_replacement() has planned.
    void replace(size_t index, const std::function<void()>& exchange);

    const deployment& d_plan;
    const std::vector<decoder_blocks>& d_decoders;
    const server_options& d_options;
    const listener d_on_replaced;
    /// The entry with which each decoder now runs.
    std::vector<loaded_entry> d_entries;

    std::atomic<uint64_t> d_num_succeeded{0};
    std::atomic<uint64_t> d_num_failed{0};
    std::atomic<bool> d_is_up_to_date{true};
    std::vector<std::atomic<uint32_t>> d_num_replacements;

    /// It guards the two flags.
    std::mutex d_mutex;
    std::condition_variable_any d_changed;
    bool d_is_requested = false;
    bool d_is_reloading = false;
    std::jthread d_thread{[this](const std::stop_token& stop) { await_requests(stop); }};
};

} // namespace gr::qec::server
