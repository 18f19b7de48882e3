// These tests check what gpu_block and its fixed-rate subclasses promise to the author of a block.

#include "kernels/row_copy.h"
#include "on_each_device.h"
#include "stream/test_blocks.h"

#include <gnuradio/qec/blocks/copy.h>

namespace gr::qec::test::of_gpu_block {
namespace {

QEC_ON_EACH_DEVICE(block_base);

using namespace std::chrono_literals;

constexpr int size = 24;
constexpr uint64_t num_items = 240'000;

stream_options small_rings(const gpu::device& device) { return {device.name(), 1 << 16}; }

/// Repeats each item three times if Base interpolates, or keeps the last of every three if it
/// decimates.
template <class Base>
class by_threes final : public Base {
public:
    explicit by_threes(const gpu::device& device)
        : gr::block("by_threes", ports_of(size), ports_of(size)), Base(small_rings(device), 3) {}

private:
    int work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        constexpr size_t one = size;
        const auto* in = static_cast<const uint8_t*>(inputs[0]);
        auto* out = static_cast<uint8_t*>(outputs[0]);
        enqueue_pause(this->queue(), 200us);
        if constexpr (std::is_same_v<Base, gpu_decim_block>)
            kernels::enqueue(this->queue(), {out, one, in + 2 * one, 3 * one, one, size_t(count)});
        else
            for (const size_t copy : {0, 1, 2})
                kernels::enqueue(this->queue(),
                                 {out + copy * one, 3 * one, in, one, one, size_t(count) / 3});
        return count;
    }
};

/// A general block whose work() is a function that the test supplies. Its forecast is always
/// `num_needed`.
class scripted final : public gpu_block {
public:
    using script = std::function<int(scripted&, int count, const void* in, void* out)>;

    scripted(const gpu::device& device, script work, int num_needed = 1)
        : gr::block("scripted", ports_of(size), ports_of(size)), gpu_block(small_rings(device)),
          d_work(std::move(work)), d_num_needed(num_needed) {}

    void copy_slowly(gpu::queue& target, int count, const void* in, void* out) const {
        enqueue_pause(target, 500us);
        kernels::enqueue_copy(target, out, in, size_t{1} * count * size);
    }

    using gpu_block::mark_work_done;
    using gpu_block::queue;
    using gpu_block::wait_for_work;

private:
    void need(int /*count*/, gr_vector_int& required) override { required[0] = d_num_needed; }

    int work(int count, gr_vector_int& available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        return d_work(*this, std::min(count, available[0]), inputs[0], outputs[0]);
    }

    script d_work;
    int d_num_needed;
};

TEST_P(block_base, interpolates_and_decimates_with_tags_in_place) {
    const auto sink = run_between_patterns(
        {make<by_threes<gpu_interp_block>>(device()), make<by_threes<gpu_decim_block>>(device())},
        size, num_items);
    EXPECT_EQ(sink->num_seen, num_items);
    EXPECT_EQ(sink->num_wrong, 0);
    EXPECT_EQ(sink->num_tags, num_items / 1000);
}

TEST_P(block_base, lets_consume_produce_and_the_launch_come_in_any_order) {
    // The letters stand for consume, launch and produce.
    std::string order = "clp";
    do {
        const auto block =
            make<scripted>(device(), [&](scripted& self, int count, const void* in, void* out) {
                for (const char step : order) {
                    if (step == 'l')
                        self.copy_slowly(self.queue(), count, in, out);
                    else
                        step == 'c' ? self.consume(0, count) : self.produce(0, count);
                }
                return gr::block::WORK_CALLED_PRODUCE;
            });
        const auto sink = run_between_patterns({block}, size, num_items);
        EXPECT_EQ(sink->num_seen, num_items) << order;
        EXPECT_EQ(sink->num_wrong, 0) << order;
        EXPECT_EQ(sink->num_tags, num_items / 1000) << order;
    } while (std::ranges::next_permutation(order).found);
}

TEST_P(block_base, orders_a_queue_of_the_blocks_own) {
    const auto own_queue = device().make_queue();
    const auto block =
        make<scripted>(device(), [&](scripted& self, int count, const void* in, void* out) {
            self.wait_for_work(*own_queue);
            self.copy_slowly(*own_queue, count, in, out);
            self.mark_work_done(*own_queue);
            self.consume_each(count);
            return count;
        });
    const auto slow = make<adder>(device(), size, adder_options{.max_pause = 2ms});
    const auto sink =
        run_between_patterns({slow, block, copy::make(size, {GetParam()})}, size, num_items);
    EXPECT_EQ(sink->num_seen, num_items);
    EXPECT_EQ(sink->num_wrong, 0);
}

TEST_P(block_base, names_a_blocks_mistakes) {
    const auto error = [](const scripted::script& work, int num_needed = 1) {
        return error_between_patterns(make<scripted>(device(), work, num_needed), size);
    };
    const auto idle = [](auto&&...) { return 0; };
    expect_phrase(error([](auto&, int, auto...) { return INT_MAX; }), "but was offered");
    expect_phrase(error([](auto& self, auto...) { return self.consume(0, INT_MAX), 0; }),
                  "consumed 2147483647 items on port 0");
    expect_phrase(error([](auto& self, auto...) { return self.produce(1, 1), 0; }),
                  "port 1, which it lacks");
    expect_phrase(error([](gr::block& self, auto...) { return self.consume(0, 1), 0; }),
                  "freed items that the call still reads");
    expect_phrase(error(idle, 1 << 20), "raise ring_bytes");
}

} // namespace
} // namespace gr::qec::test::of_gpu_block
