// Implements the bit_rates block. It cuts a stream of packed items into groups of equal length, and
// outputs for each group the fraction of its items that have each bit set.

#include "blocks/ports.h"
#include "gpu/for_each.h"
#include "kernels/bit_counts.h"
#include "stream/block_lifecycle.h"

#include <gnuradio/qec/blocks/bit_rates.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Keeps a counter for each bit on the device and adds items as they arrive, so that no stream
/// buffer has to hold a whole group.
class bit_rates_impl final : public bit_rates, public gpu_block {
public:
    bit_rates_impl(size_t num_bits, size_t num_items, const stream_options& options)
        : gr::block("bit_rates", ports_of(packed_itemsize(num_bits)),
                    ports_of(checked_size("num_bits", num_bits, sizeof(float)))),
          gpu_block(options), d_num_bits(num_bits),
          d_group_size(checked_size("num_items", num_items)),
          d_max_groups(std::clamp<size_t>(max_counters / num_bits, 1, 1024)) {
        set_relative_rate(1, d_group_size);
    }

private:
    /// A call completes no more groups than have this many counters in all, but at least one. This
    /// bounds the size of d_counts.
    static constexpr size_t max_counters = 1 << 20;

    size_t counter_bytes() const { return (d_max_groups + 1) * d_num_bits * sizeof(uint32_t); }

    void acquire() override {
        if (!d_counts)
            d_counts = where().allocate(counter_bytes());
    }

    void begin() override {
        if (stream::has_resumed(*this))
            return;
        queue().fill(d_counts.get(), 0, counter_bytes());
        d_num_counted = 0;
    }

    void need(int /*num_items*/, gr_vector_int& num_required) override { num_required[0] = 1; }

    /// Counts the bits of the available items, and then turns the counters of each group that is
    /// complete into an output item.
    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t max_input =
            std::min<size_t>(num_items, d_max_groups) * d_group_size - d_num_counted;
        const size_t num_consumed = std::min<size_t>(num_available[0], max_input);
        auto* counts = reinterpret_cast<uint32_t*>(d_counts.get());
        const kernels::count_bits_body count{static_cast<const uint8_t*>(inputs[0]),
                                             num_consumed,
                                             d_num_bits,
                                             d_group_size,
                                             d_num_counted,
                                             counts};
        // Tasks share counters, and only a GPU adds to them atomically. The last argument therefore
        // keeps all tasks on one thread of the host back end.
        gpu::enqueue_each(queue(), count.num_tasks(), count, count.num_tasks());
        const size_t num_groups = (d_num_counted + num_consumed) / d_group_size;
        d_num_counted = (d_num_counted + num_consumed) % d_group_size;
        if (num_groups > 0)
            gpu::enqueue_each(queue(), d_num_bits,
                              kernels::bit_rates_body{counts, d_num_bits, d_group_size, num_groups,
                                                      static_cast<float*>(outputs[0])});
        consume_each(static_cast<int>(num_consumed));
        return static_cast<int>(num_groups);
    }

    const size_t d_num_bits;
    /// The number of input items in a group.
    const size_t d_group_size;
    /// The largest number of groups that one call of work() completes.
    const size_t d_max_groups;
    /// A row of `d_num_bits` uint32_t counters for each group of a call, and one more for the
    /// incomplete group after them. Between calls, that group's counters are in the first row.
    gpu::memory d_counts;
    /// The number of items that have been counted in the incomplete group.
    size_t d_num_counted = 0;
};

} // namespace

bit_rates::sptr bit_rates::make(size_t num_bits, size_t num_items, const stream_options& options) {
    return gnuradio::make_block_sptr<bit_rates_impl>(num_bits, num_items, options);
}

} // namespace gr::qec
