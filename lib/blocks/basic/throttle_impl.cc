// Implements the throttle block, which copies items no faster than a given rate.

#include "blocks/basic/copying_block.h"
#include "blocks/control_port.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/throttle.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>

namespace gr::qec {
namespace {

using namespace std::chrono_literals;

/// Paces items with a token bucket: credit grows at the given rate, and each item that is copied
/// spends one unit of it.
class throttle_impl final : public throttle, public copying_block {
public:
    throttle_impl(size_t itemsize, double items_per_second, const stream_options& options)
        : gr::block("throttle", ports_of(itemsize), ports_of(itemsize)), copying_block(options) {
        set_rate(items_per_second);
        add_number_port(*this, "rate", [this](double rate) { set_rate(rate); });
    }

    void set_rate(double items_per_second) final {
        if (!(items_per_second > 0) || !std::isfinite(items_per_second))
            throw std::invalid_argument(
                fmt::format("items_per_second must be above 0, not {}", items_per_second));
        d_rate = items_per_second;
    }

private:
    using clock = std::chrono::steady_clock;
    using seconds = std::chrono::duration<double>;

    /// A fast stream waits for this much time's worth of items, and copies them as one batch.
    static constexpr seconds batch_time = 1ms;
    /// Credit is capped at this much time's worth, which limits the burst after a stall.
    static constexpr seconds max_credit_time = 100ms;
    /// The block sleeps at most this long in a call, so that it notices a stop or a message.
    static constexpr seconds max_sleep = 10ms;

    void begin() override {
        d_credit = 1;
        d_credit_time = clock::now();
    }

    /// Sleeps until there is credit for a batch, and returns the number of items that it spends the
    /// credit on. Returns 0 if that takes longer than max_sleep, or the flowgraph stops first.
    int admit(int num_items) override {
        while (!should_stop()) {
            const double rate = d_rate;
            const clock::time_point now = clock::now();
            d_credit =
                std::min(d_credit + rate * seconds(now - std::exchange(d_credit_time, now)).count(),
                         1 + rate * max_credit_time.count());
            const double min_batch = std::clamp<double>(rate * batch_time.count(), 1, num_items);
            if (d_credit >= min_batch) {
                const auto count = static_cast<int>(std::min<double>(d_credit, num_items));
                d_credit -= count;
                return count;
            }
            const seconds wait((min_batch - d_credit) / rate);
            std::this_thread::sleep_for(std::min(wait, max_sleep));
            if (wait > max_sleep)
                break;
        }
        return 0;
    }

    /// The rate in items per second. It is atomic because any thread may call set_rate().
    std::atomic<double> d_rate;
    /// The number of items that may be copied without waiting.
    double d_credit = 0;
    /// When d_credit was last brought up to date.
    clock::time_point d_credit_time;
};

} // namespace

throttle::sptr throttle::make(size_t itemsize, double items_per_second,
                              const stream_options& options) {
    return gnuradio::make_block_sptr<throttle_impl>(itemsize, items_per_second, options);
}

} // namespace gr::qec
