// This file implements reloading: it finds the entries that have changed, plans all their decoders,
// and only then puts them in.

#include "server/reloader.h"

#include "config/graph_builder.h"
#include "gpu/persistent/kernel_registry.h"
#include "server/net/systemd.h"
#include "server/output.h"

#include <fmt/format.h>

namespace gr::qec::server {
namespace {

using config::decoder_config;

/// Returns the index of the decoder with that entry's id. Throws std::invalid_argument if there is
/// none.
size_t index_of(const decoder_config& config, const config::server_config& running) {
    const auto found = std::ranges::find(running.decoders, config.id, &decoder_config::id);
    if (found == running.decoders.end())
        config.at("id").refuse("adding a decoder needs a restart");
    return found - running.decoders.begin();
}

/// Plans the entry's decoder to take the place of `old`, and returns the step that puts it there.
std::function<void()> plan_replacement(service::served_decoder& old, const loaded_entry& entry) {
    std::shared_ptr<service::node_graph> graph;
    if (entry.config.task_graph)
        graph = std::make_shared<service::node_graph>(
            config::plan_task_graph(entry.config, entry.loaded, *old.setup().device));
    return config::with_error_context(entry.config, graph ? "task_graph" : "type", [&] {
        return old.plan_replacement(entry.loaded.model, entry.loaded.setup, graph);
    });
}

} // namespace

reloader::reloader(const deployment& plan, const std::vector<decoder_blocks>& decoders,
                   const server_options& options, listener on_replaced)
    : d_plan(plan), d_decoders(decoders), d_options(options), d_on_replaced(std::move(on_replaced)),
      d_num_replacements(decoders.size()) {
    for (size_t index = 0; index < decoders.size(); ++index) {
        d_entries.push_back({plan.config.decoders[index], plan.loaded[index]});
        // Freeing what reloads leave would pause the device rings.
        gpu::kernel_registry::of(*plan.decoders[index]->prepared_decoder().device)
            .reuse_deferred_frees();
    }
}

void reloader::request() {
    const std::lock_guard lock(d_mutex);
    d_is_requested = true;
    d_changed.notify_all();
}

bool reloader::finish() {
    d_thread.request_stop();
    std::unique_lock lock(d_mutex);
    return d_changed.wait_for(lock, std::chrono::milliseconds(200),
                              [this] { return !d_is_reloading; });
}

void reloader::await_requests(const std::stop_token& stop) {
    std::unique_lock lock(d_mutex);
    while (d_changed.wait(lock, stop, [this] { return d_is_requested; }) &&
           !stop.stop_requested()) {
        d_is_requested = false;
        d_is_reloading = true;
        lock.unlock();
        const auto began = std::chrono::steady_clock::now();
        const auto microseconds =
            std::chrono::duration_cast<std::chrono::microseconds>(began.time_since_epoch());
        notify_systemd(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", microseconds.count()));
        try {
            const size_t count = reload();
            const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
            // The metrics change first, so that whoever reads the log's line finds them current.
            d_is_up_to_date = true;
            ++d_num_succeeded;
            log_info(fmt::format("reloaded {} in {:.2f} s: {} of {} decoders changed",
                                 d_options.config_path, took.count(), count, d_decoders.size()));
            notify_systemd("READY=1\nSTATUS=Serving");
        } catch (const std::exception& error) {
            d_is_up_to_date = false;
            ++d_num_failed;
            log_error(fmt::format("the reload failed, and the old decoders go on serving: {}",
                                  error.what()));
            notify_systemd("READY=1\nSTATUS=Serving, but the last reload failed");
        }
        lock.lock();
        d_is_reloading = false;
        d_changed.notify_all();
    }
}

size_t reloader::reload() {
    deployment next = read_deployment(d_options);
    if (next.config.decoders.size() < d_decoders.size())
        throw std::invalid_argument(d_options.config_path + ": removing a decoder needs a restart");

    /// A decoder whose entry has changed. Calling `exchange` puts its new plan into service.
    struct change {
        size_t index;
        loaded_entry entry;
        std::function<void()> exchange;
    };
    std::vector<change> changes;
    for (size_t entry = 0; entry < next.rings.size(); ++entry) {
        const decoder_config& config = next.config.decoders[entry];
        const size_t index = index_of(config, d_plan.config);
        std::vector<std::string> warnings;
        loaded_entry loaded{config, config::load_decoder(config, warnings)};
        refuse_fixed_changes(d_entries[index], loaded);
        ring_choice& ring = next.rings[entry];
        add_gpu_argument(ring, *d_plan.decoders[index]->setup().device);
        if (ring.provider != d_plan.rings[index].provider ||
            ring.arguments != d_plan.rings[index].arguments)
            ring.origin.refuse(
                fmt::format("changing decoder {}'s ring needs a restart", config.id));
        if (decode_alike(loaded, d_entries[index]))
            continue;
        std::ranges::for_each(warnings, log_warning);
        changes.push_back({index, std::move(loaded)});
    }
    for (change& each : changes)
        each.exchange = plan_replacement(*d_plan.decoders[each.index], each.entry);
    for (change& each : changes) {
        replace(each.index, each.exchange);
        d_entries[each.index] = each.entry;
        if (const std::string& warning = d_plan.decoders[each.index]->prepared_decoder().warning;
            !warning.empty())
            log_warning(each.entry.config.at("type").message(warning));
    }
    return changes.size();
}

void reloader::replace(size_t index, const std::function<void()>& exchange) {
    service::served_decoder& decoder = *d_plan.decoders[index];
    exchange();
    try {
        if (d_decoders[index].dispatch != service::dispatch::host)
            d_decoders[index].runner().rebind();
    } catch (const std::exception& error) {
        exchange();
        throw std::runtime_error(fmt::format("decoder {} and those after it were not replaced: {}",
                                             d_decoders[index].id, error.what()));
    }
    decoder.commit_pending();
    ++d_num_replacements[index];
    log_info("now " + decoder.description());
    d_on_replaced(index);
}

} // namespace gr::qec::server
