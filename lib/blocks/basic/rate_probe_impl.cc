// Implements the rate_probe block, a sink that measures a stream's throughput.

#include "blocks/ports.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/blocks/rate_probe.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <atomic>
#include <chrono>
#include <cmath>

namespace gr::qec {
namespace {

/// Counts items without reading them. work() writes the figures, and other threads read them
/// through atomics.
class rate_probe_impl final : public rate_probe, public gpu_sync_block {
public:
    rate_probe_impl(size_t itemsize, const rate_probe_options& options)
        : gr::block("rate_probe", ports_of(itemsize), no_ports()), gpu_sync_block(options.stream),
          d_period(options.period) {
        if (!(d_period > 0) || !std::isfinite(d_period))
            throw std::invalid_argument(fmt::format("period must be above 0, not {}", d_period));
        message_port_register_out(d_port);
        stream::gpu_calls::of(*this).follow_every_batch();
    }

    uint64_t num_items() const override { return d_num_items; }
    /// The stored rate is updated only when items arrive, so an idle stream is reported as 0.
    double rate() const override {
        const std::chrono::duration<double> idle_time = clock::now() - d_last_item_time.load();
        return idle_time.count() > d_period ? 0 : d_rate.load();
    }
    double average_rate() const override { return d_average_rate; }

private:
    using clock = std::chrono::steady_clock;

    void begin() override {
        if (stream::has_resumed(*this))
            return;
        d_run_start = d_period_start = clock::now();
        d_num_items = d_num_before_period = 0;
        d_rate = d_average_rate = 0;
    }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star&) override {
        // Items are offered as soon as their work is enqueued. Waiting for the queue counts them
        // only once that work has finished.
        if (!finish_queue())
            return 0;
        const clock::time_point now = clock::now();
        const auto seconds_since = [&](clock::time_point then) {
            return std::chrono::duration<double>(now - then).count();
        };
        const uint64_t total = d_num_items + num_items;
        d_average_rate = static_cast<double>(total) / seconds_since(d_run_start);
        if (seconds_since(d_period_start) >= d_period) {
            d_rate = static_cast<double>(total - std::exchange(d_num_before_period, total)) /
                     seconds_since(std::exchange(d_period_start, now));
            pmt::pmt_t report = pmt::make_dict();
            report = pmt::dict_add(report, pmt::mp("rate_avg"), pmt::from_double(d_average_rate));
            report = pmt::dict_add(report, pmt::mp("rate_now"), pmt::from_double(d_rate));
            message_port_pub(d_port, report);
        }
        d_last_item_time = now;
        d_num_items = total;
        return num_items;
    }

    /// The name of the message port on which the rates are published.
    const pmt::pmt_t d_port = pmt::mp("rate");
    /// The shortest time over which d_rate is measured, in seconds.
    const double d_period;
    clock::time_point d_run_start;
    clock::time_point d_period_start;
    std::atomic<clock::time_point> d_last_item_time;
    /// The value of d_num_items when the current period started.
    uint64_t d_num_before_period = 0;
    /// The number of items counted in this run.
    std::atomic<uint64_t> d_num_items{0};
    /// The items per second in the last complete period.
    std::atomic<double> d_rate{0};
    /// The items per second from the start of the run to the latest item.
    std::atomic<double> d_average_rate{0};
};

} // namespace

rate_probe::sptr rate_probe::make(size_t itemsize, const rate_probe_options& options) {
    return gnuradio::make_block_sptr<rate_probe_impl>(itemsize, options);
}

} // namespace gr::qec
