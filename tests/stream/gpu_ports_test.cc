// These tests check that gpu_ports puts a block with another base class on a device, and names any
// step that the block leaves out.

#include "kernels/row_copy.h"
#include "on_each_device.h"
#include "stream/test_blocks.h"

#include <gnuradio/qec/stream/gpu_ports.h>

namespace gr::qec::test::of_gpu_ports {
namespace {

QEC_ON_EACH_DEVICE(ports);

using namespace std::chrono_literals;

constexpr int size = 24;

/// The step that a ports_copy leaves out, or the way in which its work() throws.
enum class mistake { none, signature, topology, start, wait, mark, throws, throws_uncaught };

/// A copy block that derives from gr::block, and makes the given mistake.
class ports_copy final : public gr::block {
public:
    ports_copy(const gpu::device& device, mistake injected)
        : block("ports_copy", gpu_ports::signature(ports_of(size)),
                injected == mistake::signature ? ports_of(size)
                                               : gpu_ports::signature(ports_of(size))),
          d_ports(*this, {device.name(), 1 << 16}), d_queue(d_ports.where().make_queue()),
          d_mistake(injected) {}

    bool check_topology(int, int) override {
        return d_mistake == mistake::topology || d_ports.check_topology();
    }
    bool start() override { return d_mistake == mistake::start || d_ports.start(); }
    bool stop() override { return d_ports.stop(); }

    int general_work(int count, gr_vector_int&, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override try {
        if (d_mistake != mistake::wait)
            d_ports.wait_for_work(*d_queue, count);
        if (d_mistake == mistake::throws || d_mistake == mistake::throws_uncaught)
            throw std::domain_error("broken on purpose");
        if (d_mistake != mistake::wait) {
            d_ports.consume(0, count);
            enqueue_pause(*d_queue, 500us);
            kernels::enqueue_copy(*d_queue, outputs[0], inputs[0], size_t{1} * count * size);
        }
        if (d_mistake != mistake::mark)
            d_ports.mark_work_done(*d_queue);
        return count;
    } catch (...) {
        if (d_mistake == mistake::throws_uncaught)
            throw;
        return d_ports.fail();
    }

private:
    gpu_ports d_ports;
    std::unique_ptr<gpu::queue> d_queue;
    mistake d_mistake;
};

TEST_P(ports, put_a_block_of_another_base_on_the_device) {
    constexpr uint64_t num_items = 240'000;
    const auto sink = run_between_patterns({make<ports_copy>(device(), mistake::none),
                                            make<adder>(device(), size),
                                            make<ports_copy>(device(), mistake::none)},
                                           size, num_items);
    EXPECT_EQ(sink->num_seen, num_items);
    EXPECT_EQ(sink->num_wrong, 0);
}

TEST_P(ports, name_the_step_that_was_left_out) {
    const auto error = [](mistake injected) {
        return error_between_patterns(make<ports_copy>(device(), injected), size);
    };
    EXPECT_THROW(make<ports_copy>(device(), mistake::signature), std::logic_error);
    expect_phrase(error(mistake::topology), "check_topology() must call");
    expect_phrase(error(mistake::start), "start() must call");
    expect_phrase(error(mistake::wait), "must follow wait_for_work()");
    expect_phrase(error(mistake::mark), "before mark_work_done()");
    expect_phrase(error(mistake::throws), "broken on purpose");
    expect_phrase(error(mistake::throws_uncaught), "work() threw");
}

} // namespace
} // namespace gr::qec::test::of_gpu_ports
