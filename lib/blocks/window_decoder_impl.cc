// This file implements the window_decoder block, which decodes a stream of rounds in parallel
// windows. Each call to work() enqueues a batch of windows on the next of the block's queues. A
// scan then turns the flips and the status of each window into running totals for its shot. A
// leading window is any window but the last one and those that fill the gaps between parallel
// windows.

#include "blocks/decoder_warnings.h"
#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "decode/compose/windows/batch_worker.h"
#include "kernels/segmented_scan.h"
#include "model/dem/model_data.h"
#include "stream/cuda_buffer.h"
#include "stream/gpu_calls.h"
#include "stream/log.h"
#include "stream/placement.h"

#include <gnuradio/qec/blocks/window_decoder.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

using decode::windows::batch_worker;
using decode::windows::stride_cursor;
using decode::windows::window_plan;

/// The block advances in strides, each of which is a leading window with the gap before it, or a
/// shot's last window. It leaves on its input the rounds that the next stride will read again.
class window_decoder_impl final : public window_decoder, public gpu_block {
public:
    window_decoder_impl(const model& model, std::unique_ptr<window_plan> plan,
                        const window_decoder_options& options)
        : gr::block("window_decoder",
                    ports_of(checked_size("num_patches", options.rounds.num_patches,
                                          plan->rounds().row_bytes)),
                    listed_ports({checked_size("num_patches", options.rounds.num_patches,
                                               model.observable_bytes()),
                                  checked_size("num_patches", options.rounds.num_patches)},
                                 1)),
          gpu_block({plan->first_decoder().device->name(), options.stream.ring_bytes}, num_queues),
          d_source_file(model_data::of(model).origin), d_plan(std::move(plan)),
          d_num_patches(options.rounds.num_patches), d_max_backlog(options.max_backlog),
          d_next(*d_plan) {
        // A round is output before it is consumed, since a later window still reads it. So tags
        // cannot be propagated.
        set_tag_propagation_policy(TPP_DONT);
        set_min_noutput_items(static_cast<int>(batch_worker::longest_stride(*d_plan)));
    }

    std::string decoder_name() const override { return d_plan->first_decoder().kind->name; }
    std::string method() const override { return d_plan->method(); }
    uint64_t shot_rounds() const override {
        return d_plan->rounds().num_rounds == endless_rounds ? 0 : d_plan->rounds().num_rounds;
    }
    uint64_t backlog() const override { return d_backlog; }
    uint64_t most_backlog() const override { return d_peak_backlog; }

private:
    /// This is as many as a block has calls in flight, so a worker's previous call has always
    /// finished.
    static constexpr size_t num_queues = 4;

    void acquire() override {
        using enum kernels::segmented_scan_body::scan_operator;
        claim_file(*this, d_source_file);
        d_stop = stream::gpu_calls::of(*this).make_stop_flag().view();
        while (d_workers.size() < num_queues)
            d_workers.emplace_back(*d_plan, d_num_patches);
        for (auto port = static_cast<int>(d_scans.size()); port < 2; ++port)
            d_scans.emplace_back(where(), port == 0 ? exclusive_or : one_wins,
                                 output_signature()->sizeof_stream_item(port),
                                 d_plan->rounds().num_rounds, d_workers.front().max_rounds());
    }

    void begin() override {
        const stream::start_conditions& start = stream::gpu_calls::of(*this).how_started();
        if (start.joins_midstream)
            throw std::runtime_error(alias() +
                                     " cannot tell where shots begin once unlock() has rewired its "
                                     "input: stop() and wait() before rewiring");
        if (!start.has_resumed) {
            d_next = stride_cursor(*d_plan);
            d_backlog = d_peak_backlog = 0;
        }
        d_calls_in_flight.clear();
        d_num_committed = d_next.first_output();
        const size_t capacity = stream::input_capacity(*this, 0);
        if (d_max_backlog >= capacity)
            throw std::invalid_argument(fmt::format("{} could not see a backlog of {} rounds, "
                                                    "since its ring holds {}: raise ring_bytes",
                                                    alias(), d_max_backlog, capacity));
    }

    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = static_cast<int>(d_next.end_input() - d_next.first_input());
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const stride_cursor first = d_next;
        note_backlog(first.first_input() + num_available[0]);
        d_workers[queue_index()].enqueue(queue(), d_next,
                                         {.rounds = static_cast<const uint8_t*>(inputs[0]),
                                          .num_rounds = static_cast<size_t>(num_available[0]),
                                          .flips = optional_output(outputs, 0),
                                          .status = optional_output(outputs, 1),
                                          .output_capacity = static_cast<size_t>(num_items),
                                          .stop = d_stop});
        const size_t count = d_next.first_output() - first.first_output();
        // Decoding overlaps with the previous call, but the scans continue from that call's totals.
        if (!d_calls_in_flight.empty())
            queue().wait(d_calls_in_flight.back().first);
        for (size_t port = 0; port < outputs.size(); ++port)
            d_scans[port].enqueue(queue(), optional_output(outputs, port), first.first_output(),
                                  count);
        d_calls_in_flight.emplace_back(queue().record(), d_next.first_output());
        consume_each(static_cast<int>(d_next.first_input() - first.first_input()));
        return static_cast<int>(count);
    }

    /// Updates the backlog, which is the number of rounds that have arrived but whose call has not
    /// finished. If that is too high, it warns, at most every 10 seconds.
    void note_backlog(uint64_t num_arrived) {
        for (; !d_calls_in_flight.empty() && d_calls_in_flight.front().first->wait_for({});
             d_calls_in_flight.pop_front())
            d_num_committed = d_calls_in_flight.front().second;
        d_backlog = num_arrived - d_num_committed;
        d_peak_backlog = std::max<uint64_t>(d_peak_backlog, d_backlog);
        const auto now = std::chrono::steady_clock::now();
        if (d_max_backlog == 0 || d_backlog <= d_max_backlog || now < d_next_warning)
            return;
        d_next_warning = now + std::chrono::seconds(10);
        stream::log(
            alias(), spdlog::level::warn,
            fmt::format("{} rounds behind, past its max_backlog of {}", backlog(), d_max_backlog));
    }

    /// Logs how many rounds got no corrections, if the input ended within a shot.
    void end(bool is_complete) override {
        d_calls_in_flight.clear();
        const std::optional<int> num_left = stream::items_left_at_end(*this, 0);
        if (!is_complete || !num_left)
            return;
        const uint64_t num_arrived = d_next.first_input() + *num_left;
        if (num_arrived > d_next.shot_start() && num_arrived < d_next.end_input())
            stream::log(alias(), shot_rounds() == 0 ? spdlog::level::info : spdlog::level::warn,
                        fmt::format("the input ended within a shot, so its last {} rounds have no "
                                    "corrections",
                                    num_arrived - d_next.first_output()));
    }

    /// The model's file, which no sink of the flowgraph may overwrite.
    std::optional<file_identity> d_source_file;
    const std::unique_ptr<window_plan> d_plan;
    const size_t d_num_patches;
    /// The backlog above which the block warns. With 0 it never does.
    const uint64_t d_max_backlog;
    /// There is one for each queue.
    std::deque<batch_worker> d_workers;
    /// For each output port, the scan that accumulates the windows' results over a shot.
    std::deque<kernels::segmented_scan> d_scans;
    gpu::stop_view d_stop{};
    /// The first stride that has not been enqueued.
    stride_cursor d_next;

    /// For each call that is not known to have finished, the event at its end and the number of
    /// rounds that are committed by then.
    std::deque<std::pair<gpu::event_ptr, uint64_t>> d_calls_in_flight;
    uint64_t d_num_committed = 0;
    /// The backlog as the latest call to work() found it. Other threads read this and its peak.
    std::atomic<uint64_t> d_backlog = 0;
    std::atomic<uint64_t> d_peak_backlog = 0;
    std::chrono::steady_clock::time_point d_next_warning;
};

} // namespace

window_decoder::sptr window_decoder::make(const model& model,
                                          const window_decoder_options& options) {
    auto plan = std::make_unique<window_plan>(
        model, decode::windows::request{.name = options.name,
                                        .parameters = options.parameters,
                                        .rounds = options.rounds,
                                        .step = options.step,
                                        .buffer = options.buffer,
                                        .device = &stream::open_device(options.stream.device)});
    const decode::prepared& first_decoder = plan->first_decoder();
    warn_of_unused_keys(*first_decoder.kind, options.parameters);
    warn_if_unsound(first_decoder);
    stream::log("qec", spdlog::level::info,
                fmt::format("decoding with {} on {}: {}", first_decoder.kind->name,
                            first_decoder.device->name(), plan->method()));
    return gnuradio::make_block_sptr<window_decoder_impl>(model, std::move(plan), options);
}

} // namespace gr::qec
