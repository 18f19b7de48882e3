#include "kernels/row_copy.h"
#include "on_each_device.h"
#include "stream/test_blocks.h"

#include <gnuradio/qec/stream/gpu_ports.h>

namespace gr::qec::test::of_gpu_ports {
namespace {

QEC_ON_EACH_DEVICE(ports);

using namespace std::chrono_literals;

constexpr int size = 24;

enum class slip { none, signature, topology, start, wait, mark, throws, throws_uncaught };

/// A copy that derives from GNU Radio's general block, and may get one step wrong.
class outsider final : public gr::block {
public:
    outsider(const gpu::device& device, slip mistake)
        : block("outsider", gpu_ports::signature(ports_of(size)),
                mistake == slip::signature ? ports_of(size) : gpu_ports::signature(ports_of(size))),
          d_ports(*this, {device.name(), 1 << 16}), d_queue(d_ports.where().make_queue()),
          d_slip(mistake) {}

    bool check_topology(int, int) override {
        return d_slip == slip::topology || d_ports.check_topology();
    }
    bool start() override { return d_slip == slip::start || d_ports.start(); }
    bool stop() override { return d_ports.stop(); }

    int general_work(int count, gr_vector_int&, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override try {
        if (d_slip != slip::wait)
            d_ports.wait_for_work(*d_queue, count);
        if (d_slip == slip::throws || d_slip == slip::throws_uncaught)
            throw std::domain_error("broken on purpose");
        if (d_slip != slip::wait) {
            d_ports.consume(0, count);
            enqueue_pause(*d_queue, 500us);
            kernels::enqueue_copy(*d_queue, outputs[0], inputs[0], size_t{1} * count * size);
        }
        if (d_slip != slip::mark)
            d_ports.mark_work_done(*d_queue);
        return count;
    } catch (...) {
        if (d_slip == slip::throws_uncaught)
            throw;
        return d_ports.fail();
    }

private:
    gpu_ports d_ports;
    std::unique_ptr<gpu::queue> d_queue;
    slip d_slip;
};

TEST_P(ports, put_a_block_of_another_base_on_the_device) {
    constexpr uint64_t num_items = 240'000;
    const auto sink =
        run_between_patterns({make<outsider>(device(), slip::none), make<adder>(device(), size),
                              make<outsider>(device(), slip::none)},
                             size, num_items);
    EXPECT_EQ(sink->num_seen, num_items);
    EXPECT_EQ(sink->num_wrong, 0);
}

TEST_P(ports, name_the_step_that_was_left_out) {
    const auto error = [](slip mistake) {
        return error_between_patterns(make<outsider>(device(), mistake), size);
    };
    EXPECT_THROW(make<outsider>(device(), slip::signature), std::logic_error);
    expect_phrase(error(slip::topology), "check_topology() must call");
    expect_phrase(error(slip::start), "start() must call");
    expect_phrase(error(slip::wait), "must follow wait_for_work()");
    expect_phrase(error(slip::mark), "before mark_work_done()");
    expect_phrase(error(slip::throws), "broken on purpose");
    expect_phrase(error(slip::throws_uncaught), "work() threw");
}

} // namespace
} // namespace gr::qec::test::of_gpu_ports
