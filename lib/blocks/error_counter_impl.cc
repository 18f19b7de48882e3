// Implements the error_counter block, which counts a decoder's logical failures on the CPU.

#include "blocks/ports.h"
#include "model/limits.h"
#include "pipeline/counting.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/error_counter.h>

#include <fmt/format.h>

namespace gr::qec {
namespace {

/// Returns the block's inputs: the predictions and the true observables if `with_truth`, and then
/// the status if `with_status`. Throws std::invalid_argument if that leaves no input, or if there
/// are too many observables.
io_signature::sptr input_ports(size_t num_observables, const error_counter_options& options) {
    limits::observables.check(num_observables, "the error counter");
    std::vector<int> sizes((options.with_truth ? 2 : 0) + (options.with_status ? 1 : 0),
                           packed_itemsize(num_observables));
    if (options.with_status)
        sizes.back() = sizeof(shot_status);
    if (sizes.empty())
        throw std::invalid_argument("an error counter needs the truth, the status or both");
    return listed_ports(sizes, static_cast<int>(sizes.size()));
}

/// Classifies each shot by its status, and compares the prediction of a solved shot with the truth.
class error_counter_impl final : public error_counter, public stream::cpu_block {
public:
    error_counter_impl(size_t num_observables, const error_counter_options& options)
        : gr::block("error_counter", input_ports(num_observables, options), ports_of(1, 0, 1)),
          d_num_observables(num_observables), d_options(options) {}

    error_counts counts() const override {
        const std::lock_guard lock(d_mutex);
        return d_counts;
    }

private:
    /// Counts into a copy of the totals, so that the lock is not held while shots are compared.
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        error_counts totals = counts();
        uint8_t* failed = optional_output(outputs, 0);
        const auto* statuses = static_cast<const shot_status*>(inputs.back());
        const auto observables = [&](size_t port, size_t shot) {
            return static_cast<const uint8_t*>(inputs[port]) +
                   shot * util::item_bytes(d_num_observables);
        };
        for (int shot = 0; shot < num_items; ++shot) {
            const bool has_failed = pipeline::count_shot(
                totals, d_options.with_status ? statuses[shot] : shot_status::solved,
                d_options.with_truth &&
                    pipeline::is_mispredicted(observables(0, shot), observables(1, shot),
                                              d_num_observables));
            if (failed != nullptr)
                failed[shot] = has_failed ? 1 : 0;
        }
        const std::lock_guard lock(d_mutex);
        d_counts = totals;
        return num_items;
    }

    /// Logs the totals if `report` is set, and warns if the predictions or the truth had shots
    /// left.
    void end(bool is_complete) override {
        const error_counts totals = counts();
        if (d_options.report) {
            const auto [low, high] = totals.interval();
            stream::log(
                alias(), spdlog::level::info,
                fmt::format("{} shots, {} mistakes, {} given up, {} unexplained: failure rate "
                            "{:.3g} (95% interval {:.3g} to {:.3g})",
                            totals.shots, totals.mistakes, totals.gave_up, totals.unexplained,
                            totals.failure_rate(), low, high));
        }
        if (!is_complete || !d_options.with_truth || flowgraph().has_failed())
            return;
        for (const int port : {0, 1})
            if (stream::has_items_left(*this, port, stop_check()))
                stream::log(alias(), spdlog::level::warn,
                            fmt::format("ended after {} shots, but the {} input has more",
                                        totals.shots, port == 0 ? "predictions" : "truth"));
    }

    size_t d_num_observables;
    error_counter_options d_options;
    /// Guards d_counts, which any thread may read while the flowgraph runs.
    mutable std::mutex d_mutex;
    error_counts d_counts;
};

} // namespace

error_counter::sptr error_counter::make(size_t num_observables,
                                        const error_counter_options& options) {
    return gnuradio::make_block_sptr<error_counter_impl>(num_observables, options);
}

} // namespace gr::qec
