// Implements graph capture, and the host back end's graphs. A graph here is what it is in CUDA:
// work that is recorded once and launched many times. CUDA's own are in cuda/graph.cc.

#include "gpu/graph.h"

#include "gpu/host/task_queue.h"
#include "util/portable.h"

#include <stdexcept>

namespace gr::qec::gpu {
namespace {

/// A list of tasks that can be run many times. During capture it is also the queue, which stores
/// each task instead of running it.
class host_graph final : public graph, public task_queue {
public:
    using task_queue::task_queue;

    void launch(queue& on) override { on.run(d_run_all); }
    void* handle() override { return &d_run_all; }

private:
    event_ptr record() override { throw std::logic_error("a graph cannot record an event"); }
    void wait(const event_ptr& /*before*/) override {
        throw std::logic_error("a graph cannot wait for an event");
    }
    void run(std::function<void()> task) override { d_tasks.push_back(std::move(task)); }

    std::vector<std::function<void()>> d_tasks;
    /// Runs all the tasks in order. Its address is the graph's handle.
    std::function<void()> d_run_all = [this] {
        for (const std::function<void()>& task : d_tasks)
            task();
    };
};

} // namespace

std::unique_ptr<graph> graph::capture(device& owner, const std::function<void(queue&)>& enqueue,
                                      [[maybe_unused]] launcher launched_by) {
    if constexpr (util::with_cuda)
        if (owner.is_cuda())
            return capture_cuda_graph(owner, enqueue, launched_by);
    auto recorded = std::make_unique<host_graph>(owner);
    enqueue(*recorded);
    return recorded;
}

} // namespace gr::qec::gpu
