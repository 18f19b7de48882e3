// The blocks that pass items on unchanged.

#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/head.h>
#include <gnuradio/qec/blocks/throttle.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <cmath>
#include <thread>

namespace gr::qec {
namespace {

using namespace std::chrono_literals;

class copier : public gpu_sync_block {
protected:
    using gpu_sync_block::gpu_sync_block;

    /// How many of these items pass now, or WORK_DONE.
    virtual int admit(int num_items) { return num_items; }

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) final {
        const int count = admit(num_items);
        const size_t itemsize = input_signature()->sizeof_stream_item(0);
        if (count > 0)
            kernels::enqueue_copy(queue(), outputs[0], inputs[0], count * itemsize);
        return count;
    }
};

class copy_impl final : public copy, public copier {
public:
    copy_impl(size_t itemsize, const stream_options& options)
        : gr::block("copy", ports_of(itemsize), ports_of(itemsize)), copier(options) {}
};

class head_impl final : public head, public copier {
public:
    head_impl(size_t itemsize, uint64_t num_items, const stream_options& options)
        : gr::block("head", ports_of(itemsize), ports_of(itemsize)), copier(options),
          d_limit(num_items) {}

    void reset() override { d_num_passed = 0; }

private:
    /// At its limit it needs no input to end, so a source that has gone quiet cannot hold it.
    void need(int num_items, gr_vector_int& num_required) override {
        num_required[0] = d_num_passed == d_limit ? 0 : num_items;
        d_is_ending = num_required[0] == 0;
    }

    int admit(int num_items) override {
        if (d_is_ending)
            return WORK_DONE;
        const uint64_t count = std::min<uint64_t>(num_items, d_limit - d_num_passed);
        d_num_passed += count;
        return static_cast<int>(count);
    }

    const uint64_t d_limit;
    std::atomic<uint64_t> d_num_passed{0};
    bool d_is_ending = false;
};

class throttle_impl final : public throttle, public copier {
public:
    throttle_impl(size_t itemsize, double items_per_second, const stream_options& options)
        : gr::block("throttle", ports_of(itemsize), ports_of(itemsize)), copier(options) {
        set_rate(items_per_second);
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

    /// A fast stream goes in batches about this long.
    static constexpr seconds batch_time = 1ms;
    /// After a stall it catches up by at most this.
    static constexpr seconds longest_credit = 100ms;
    static constexpr seconds longest_sleep = 10ms;

    void begin() override {
        d_credit = 1;
        d_credited = clock::now();
    }

    int admit(int num_items) override {
        while (!should_stop()) {
            const double rate = d_rate;
            const clock::time_point now = clock::now();
            d_credit =
                std::min(d_credit + rate * seconds(now - std::exchange(d_credited, now)).count(),
                         1 + rate * longest_credit.count());
            const double wanted = std::clamp<double>(rate * batch_time.count(), 1, num_items);
            if (d_credit >= wanted) {
                const auto count = static_cast<int>(std::min<double>(d_credit, num_items));
                d_credit -= count;
                return count;
            }
            std::this_thread::sleep_for(
                std::min(seconds((wanted - d_credit) / rate), longest_sleep));
        }
        return 0;
    }

    std::atomic<double> d_rate;
    double d_credit = 0;
    clock::time_point d_credited;
};

class delay_impl final : public delay, public gpu_block {
public:
    delay_impl(size_t itemsize, size_t num_items, const stream_options& options)
        : gr::block("delay", ports_of(itemsize), ports_of(itemsize)), gpu_block(options),
          d_itemsize(itemsize), d_delay(static_cast<int>(num_items)) {
        if (constexpr size_t most = size_t{1} << 28; num_items > most)
            throw std::invalid_argument(
                fmt::format("the delay must be at most {} items, not {}", most, num_items));
        // All the zeros fit at once, or a join with an undelayed branch would starve.
        set_min_output_buffer(0, d_delay + d_delay / 2 + 2);
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    int zeros_left() {
        return d_delay - static_cast<int>(std::min<uint64_t>(nitems_written(0), d_delay));
    }

    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = zeros_left() > 0 ? 0 : 1;
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        if (const int zeros = std::min(num_items, zeros_left()); zeros > 0) {
            queue().fill(outputs[0], 0, zeros * d_itemsize);
            return zeros;
        }
        const int count = std::min(num_items, num_available[0]);
        kernels::enqueue_copy(queue(), outputs[0], inputs[0], count * d_itemsize);
        get_tags_in_window(d_tags, 0, 0, count);
        for (tag_t& tag : d_tags) {
            tag.offset += d_delay;
            add_item_tag(0, tag);
        }
        consume_each(count);
        return count;
    }

    const size_t d_itemsize;
    const int d_delay;
    std::vector<tag_t> d_tags;
};

} // namespace

copy::sptr copy::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<copy_impl>(itemsize, options);
}

head::sptr head::make(size_t itemsize, uint64_t num_items, const stream_options& options) {
    return gnuradio::make_block_sptr<head_impl>(itemsize, num_items, options);
}

throttle::sptr throttle::make(size_t itemsize, double items_per_second,
                              const stream_options& options) {
    return gnuradio::make_block_sptr<throttle_impl>(itemsize, items_per_second, options);
}

delay::sptr delay::make(size_t itemsize, size_t num_items, const stream_options& options) {
    return gnuradio::make_block_sptr<delay_impl>(itemsize, num_items, options);
}

} // namespace gr::qec
