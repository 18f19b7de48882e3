// This file implements the stream path's throughput and latency measurements for `gr-qec bench`.
// The "bare" functions are baselines, which run the same copies and kernels on one queue with no
// flowgraph.

#include "stress/stream_bench.h"

#include "blocks/ports.h"
#include "gpu/host_memory.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/stream/run.h>
#include <gnuradio/sync_block.h>

#include <cstring>
#include <thread>

namespace gr::qec::stress {
namespace {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

/// Returns the seconds that have passed since `then`.
double since(clock::time_point then) { return seconds(clock::now() - then).count(); }

/// A stock CPU source or sink whose work() is a callback. The callback gets the number of items and
/// their address, and returns what work() returns.
class callback_block final : public gr::sync_block {
public:
    using action = std::function<int(int, void*)>;

    callback_block(bool is_source, size_t itemsize, action act)
        : sync_block("bench_end", is_source ? no_ports() : ports_of(itemsize),
                     is_source ? ports_of(itemsize) : no_ports()),
          d_act(std::move(act)) {}

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        return d_act(num_items, inputs.empty() ? outputs[0] : const_cast<void*>(inputs[0]));
    }

private:
    action d_act;
};

block_sptr make_callback_block(bool is_source, size_t itemsize, const callback_block::action& act) {
    return gnuradio::make_block_sptr<callback_block>(is_source, itemsize, act);
}

/// Returns the seconds that `count` calls of `enqueue` take to finish on `queue`, after one call to
/// warm up.
double time_repeats(gpu::queue& queue, size_t count, const std::function<void()>& enqueue) {
    enqueue();
    queue.finish();
    const clock::time_point began = clock::now();
    for (size_t repeat = 0; repeat < count; ++repeat)
        enqueue();
    queue.finish();
    return since(began);
}

/// A pinned host buffer and `length` + 1 device buffers, all of one size. upload() fills the first
/// device buffer, launch() copies each to the next, and download() reads the last. All three only
/// enqueue.
class bare_chain {
public:
    bare_chain(gpu::device& device, size_t length, size_t bytes)
        : d_bytes(bytes), d_host(gpu::allocate_host(bytes)),
          d_pinned(device.pin(d_host, util::round_up(bytes, gpu::page_bytes()))),
          d_queue(device.make_queue()) {
        std::memset(d_host.get(), 0, bytes);
        while (d_buffers.size() <= length)
            d_buffers.push_back(device.allocate(bytes));
    }

    gpu::queue& queue() { return *d_queue; }
    void upload() { d_queue->copy(d_buffers.front().get(), d_host.get(), d_bytes); }
    void download() { d_queue->copy(d_host.get(), d_buffers.back().get(), d_bytes); }

    void launch() {
        for (size_t link = 1; link < d_buffers.size(); ++link)
            kernels::enqueue_copy(*d_queue, d_buffers[link].get(), d_buffers[link - 1].get(),
                                  d_bytes);
    }

private:
    size_t d_bytes;
    gpu::memory d_host;
    gpu::memory d_pinned;
    std::vector<gpu::memory> d_buffers;
    std::unique_ptr<gpu::queue> d_queue;
};

} // namespace

/// Returns a CPU source that never touches its items, as the baselines do not.
block_sptr make_idle_source(size_t itemsize) {
    return make_callback_block(true, itemsize, [](int num_items, void*) { return num_items; });
}

/// Returns a CPU sink that never touches its items.
block_sptr make_idle_sink(size_t itemsize) {
    return make_callback_block(false, itemsize, [](int num_items, void*) { return num_items; });
}

double time_bare_transfers(const std::string& device, bool is_upload, size_t bytes, size_t count) {
    bare_chain bare(gpu::open_device(device), 0, bytes);
    return time_repeats(bare.queue(), count, [&] { is_upload ? bare.upload() : bare.download(); });
}

double time_bare_chain(const std::string& device, size_t length, size_t bytes, size_t count) {
    bare_chain bare(gpu::open_device(device), length, bytes);
    return time_repeats(bare.queue(), count, [&] { bare.launch(); });
}

std::vector<double> flowgraph_latencies(const std::string& device, size_t length, double period,
                                        size_t count) {
    // Each item holds the time at which the source produced it.
    constexpr size_t itemsize = sizeof(clock::time_point);
    std::vector<double> latencies;
    latencies.reserve(count);
    const top_block_sptr flowgraph = make_top_block("latency");
    block_sptr last = make_callback_block(true, itemsize, [=](int, void* out) mutable -> int {
        if (count-- == 0)
            return gr::block::WORK_DONE;
        std::this_thread::sleep_for(seconds(period));
        *static_cast<clock::time_point*>(out) = clock::now();
        return 1;
    });
    const auto append = [&](const block_sptr& next) {
        flowgraph->connect(std::exchange(last, next), 0, next, 0);
    };
    for (size_t link = 0; link < length; ++link)
        append(copy::make(itemsize, {device}));
    append(make_callback_block(false, itemsize, [&](int num_items, void* in) {
        for (const clock::time_point created :
             std::span(static_cast<clock::time_point*>(in), num_items))
            latencies.push_back(since(created));
        return num_items;
    }));
    run(flowgraph);
    return latencies;
}

std::vector<double> bare_latencies(const std::string& device, size_t length, double period,
                                   size_t count) {
    bare_chain bare(gpu::open_device(device), length, sizeof(clock::time_point));
    std::vector<double> latencies(count);
    for (double& latency : latencies) {
        std::this_thread::sleep_for(seconds(period));
        const clock::time_point began = clock::now();
        bare.upload();
        bare.launch();
        bare.download();
        bare.queue().finish();
        latency = since(began);
    }
    return latencies;
}

} // namespace gr::qec::stress
