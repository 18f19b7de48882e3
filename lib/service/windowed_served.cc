// This file serves a decoder that decodes in windows while a shot's measurements arrive. It runs on
// host threads. Enqueued bits are assembled into rounds, and each window is decoded once its rounds
// are there, so little is left to do when the shot ends.

#include "decode/api/model_parameters.h"
#include "service/round_assembler.h"
#include "service/window_keys.h"
#include "util/background.h"

#include <fmt/format.h>

namespace gr::qec::service {
namespace {

using decode::windows::live_windows;
using decode::windows::window_plan;

/// A served decoder that shares the usual states, gets and resets, but has its own enqueue. A shot
/// of fixed length ends with its last measurement. An endless one is decoded to its end by a get.
class windowed_served final : public served_decoder {
public:
    windowed_served(const model& model, decoder_setup setup, std::unique_ptr<window_plan> plan,
                    const live_windows::limits& limits)
        : served_decoder(model, std::move(setup), plan->first_decoder(), gpu::host_device()),
          d_plan(std::move(plan)), d_is_endless(d_plan->rounds().num_rounds == endless_rounds),
          d_max_backlog(limits.max_backlog), d_assembler(d_plan->rounds()),
          d_windows(*d_plan, limits, d_view.stop) {
        const round_model& rounds = d_plan->rounds();
        d_view.bits_per_volume =
            d_is_endless ? UINT32_MAX : d_assembler.num_measurements(rounds.num_rounds);
        d_method = d_plan->method();
        if (d_is_endless) {
            const size_t shortest = rounds.head.size() + rounds.period.size() + rounds.tail.size();
            const uint64_t min_bits = d_assembler.num_measurements(shortest);
            d_description_suffix = fmt::format(
                ", for shots of {} + {} k bits", min_bits,
                d_assembler.num_measurements(shortest + rounds.period.size()) - min_bits);
        }
    }

private:
    void drop_shot() override {
        d_assembler.restart();
        d_windows.restart();
    }

    void serve_locked(ring::call& request) override {
        if (request.function_id == enqueue_id)
            return enqueue(request);
        if (request.function_id == logical_id)
            return d_view.get(request);
        const bool is_get = request.function_id == get_id;
        // A get treats an endless shot's measurements so far as a whole shot, if one can end here.
        // The outcome covers the shot from its start, so it replaces the corrections of any earlier
        // get.
        if (is_get && d_is_endless && d_view.status_of_get(request) == status::not_ready &&
            d_assembler.is_at_an_end()) {
            std::fill_n(d_view.corrections, util::item_bytes(d_view.num_observables), 0);
            d_windows.finish(d_assembler.tail(), d_view.outcome);
            d_view.finish_volume();
        }
        d_view.serve(request, {});
        if (request.status == status::ok &&
            (!is_get || decoder_view::header_of<get_header>(request).resets != 0))
            drop_shot();
    }

    /// Adds an enqueue's bits and decodes the windows that they complete. If they end a shot of
    /// fixed length, it also makes the result ready.
    void enqueue(ring::call& request) {
        if (!d_view.admit_enqueue(request))
            return;
        // The base class's mutex already serialises calls, and what follows may throw.
        d_view.unlock();
        const size_t count = decoder_view::header_of<enqueue_header>(request).num_bits;
        d_assembler.add(request.args + sizeof(enqueue_header), count);
        while (const uint8_t* row = d_assembler.next_round())
            if (const uint64_t backlog = d_windows.push(row))
                note_backlog(backlog);
        d_view.state->current_phase = phase::collecting;
        if (d_is_endless || (d_view.state->num_bits += count) < d_view.bits_per_volume)
            return;
        d_windows.finish(d_assembler.tail(), d_view.outcome);
        d_view.finish_volume();
        drop_shot();
    }

    /// Records the peak backlog, in rounds. If the backlog is over its limit, this counts an
    /// overrun, and warns at most every 10 seconds.
    void note_backlog(uint64_t backlog) {
        if (uint64_t& peak = d_view.state->counts.most_backlog; backlog > peak)
            gpu::detail::store_relaxed(d_view.published_counts->most_backlog, peak = backlog);
        if (backlog <= d_max_backlog)
            return;
        d_view.count(&decoder_counts::overruns);
        const auto now = std::chrono::steady_clock::now();
        if (now < d_next_warning)
            return;
        d_next_warning = now + std::chrono::seconds(10);
        d_warn(fmt::format("decoder {} is {} rounds behind, past its max_backlog of {}, so its "
                           "enqueues wait",
                           d_setup.id, backlog, d_max_backlog));
    }

    const std::unique_ptr<window_plan> d_plan;
    const bool d_is_endless;
    const uint64_t d_max_backlog;
    round_assembler d_assembler;
    live_windows d_windows;
    std::chrono::steady_clock::time_point d_next_warning;
};

} // namespace

std::shared_ptr<served_decoder> serve_in_windows(const model& model, decoder_setup setup) {
    served_windows windows = windows_of(model, setup);
    std::unique_ptr<window_plan> plan;
    try {
        plan = std::make_unique<window_plan>(model, std::move(windows.request));
    } catch (const decode::bad_parameter& error) {
        // Give the parameter its full name in the configuration, so that the error can cite its
        // line.
        const bool is_inner_parameter =
            setup.name == sliding_window_name && error.name != decode::error_rates_key;
        const bool is_shape = error.name == "step" || error.name == "buffer";
        const std::string prefix(is_inner_parameter ? inner_decoder_prefix
                                 : is_shape         ? "windows."
                                                    : "");
        throw decode::bad_parameter(prefix + error.name, error.what());
    }
    // Wait for kernels that are still being compiled, since a graph keeps the one that it captured.
    util::await_background();
    // The rounds now hold this map, so the base class need not build its own tables from it.
    setup.measurements.reset();
    return std::make_shared<windowed_served>(model, std::move(setup), std::move(plan),
                                             windows.limits);
}

} // namespace gr::qec::service
