#include "stream/gpu_block.h"

#include <fmt/format.h>

namespace gr::qec::stream {
namespace {

using namespace std::chrono_literals;

/// Enough to hide the scheduler's hops, and few enough that a source does not run far ahead.
constexpr size_t least_calls_in_flight = 4;
constexpr auto stop_check_period = 20ms;
/// On a stop, work gets this many periods to finish before it is told to give up.
constexpr int periods_of_grace = 5;

} // namespace

gpu::device& open_device(const std::string& placement) {
    gpu::device& device = gpu::open_device(placement);
    static std::once_flag said;
    if (placement == "auto")
        std::call_once(said, [&] {
            log("qec", spdlog::level::info,
                fmt::format("device auto is {} ({})", device.name(),
                            device.is_cuda() ? device.properties().description
                                             : gpu::cuda_devices().why_none));
        });
    return device;
}

gpu_block::gpu_block(gpu::device& device, size_t ring_bytes, size_t num_queues)
    : d_device(device), d_ring_bytes(ring_bytes), d_queues(num_queues),
      d_in_flight(std::max(num_queues, least_calls_in_flight)) {}

void gpu_block::make_queues() {
    for (std::unique_ptr<gpu::queue>& each : d_queues)
        each = d_device.make_queue();
    std::ranges::fill(d_in_flight, nullptr);
    d_stop = std::make_unique<gpu::stop_flag>(d_device);
}

int gpu_block::call(int num_items, gr_vector_const_void_star& inputs,
                    gr_vector_void_star& outputs) {
    const auto num_inputs = static_cast<int>(inputs.size());
    const auto num_outputs = static_cast<int>(outputs.size());
    gpu::event_ptr& oldest = d_in_flight[d_num_calls % d_in_flight.size()];
    if (oldest && !oldest->wait_for(0us)) {
        while (!oldest->wait_for(stop_check_period))
            if (should_stop())
                return 0;
        // More input has come meanwhile, so ask the scheduler again. It would put a source to
        // sleep.
        if (num_inputs > 0)
            return 0;
    }

    // All calls in flight must fit in the input rings.
    for (int port = 0; port < num_inputs; ++port) {
        const auto share = static_cast<int>(cuda_buffer::of_input(*this, port).edge().capacity() /
                                            std::ssize(d_in_flight));
        num_items = std::min(num_items, std::max(1, share / output_multiple()) * output_multiple());
    }
    const auto read_range = [&](int port) {
        const int64_t first = cuda_buffer::read_position(*this, port);
        return item_range{first, first + fixed_rate_noutput_to_ninput(num_items)};
    };
    for (int port = 0; port < num_inputs; ++port) {
        const edge& from = cuda_buffer::of_input(*this, port).edge();
        from.before_read(queue(), read_range(port));
        inputs[port] = from.address(&d_device, read_range(port).begin);
    }
    for (int port = 0; port < num_outputs; ++port) {
        cuda_buffer& to = cuda_buffer::of_output(*this, port);
        to.edge().before_write(queue(), {to.write_position(), to.write_position() + num_items});
    }

    const int count = work(num_items, inputs, outputs);

    oldest = queue().record();
    for (int port = 0; port < num_inputs; ++port)
        cuda_buffer::of_input(*this, port).edge().after_read(&d_device, read_range(port), oldest);
    for (int port = 0; port < num_outputs; ++port)
        cuda_buffer::of_output(*this, port).set_written(oldest);
    ++d_num_calls;
    return count;
}

void gpu_block::drain(bool is_complete) {
    // A call that threw may have left work on its queue, after its last event.
    std::exception_ptr error;
    int grace = periods_of_grace;
    for (const std::unique_ptr<gpu::queue>& each : d_queues) {
        try {
            for (const gpu::event_ptr last = each->record(); !last->wait_for(stop_check_period);) {
                if ((!is_complete || should_stop()) && --grace <= 0) {
                    graph().abandon();
                    d_stop->raise();
                }
            }
        } catch (...) {
            error = error ? error : std::current_exception();
        }
    }
    if (error)
        std::rethrow_exception(error);
}

} // namespace gr::qec::stream
