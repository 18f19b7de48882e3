// The host back end, which stands in for a GPU. Each queue is a thread, events are real, and
// "device" memory is separate host memory. So code that orders its work wrongly fails here as it
// would on CUDA.

#include "gpu/device.h"
#include "gpu/host/task_queue.h"
#include "gpu/host_memory.h"
#include "util/cpu_cores.h"

#include <fmt/format.h>

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace gr::qec::gpu {
namespace {

/// An event that its queue's thread completes when it gets there.
class host_event final : public event {
public:
    /// Wakes all waiters. They throw `error`, unless it is null.
    void complete(std::exception_ptr error) {
        const std::lock_guard lock(d_mutex);
        d_is_complete = true;
        d_error = std::move(error);
        d_changed.notify_all();
    }

private:
    bool finishes_within(std::chrono::microseconds limit) override {
        std::unique_lock lock(d_mutex);
        if (limit.count() > 0)
            d_changed.wait_for(lock, limit, [this] { return d_is_complete; });
        if (d_error)
            std::rethrow_exception(d_error);
        return d_is_complete;
    }

    std::mutex d_mutex;
    std::condition_variable d_changed;
    bool d_is_complete = false;
    std::exception_ptr d_error;
};

/// A queue that runs its tasks on a thread of its own. After a task has thrown, the queue skips its
/// later tasks and its events carry the error, as a CUDA stream does after a fault. The destructor
/// waits for all tasks.
class host_queue final : public task_queue {
public:
    using task_queue::task_queue;

    ~host_queue() override {
        push({});
        d_thread.join();
    }

    event_ptr record() override {
        auto recorded = std::make_shared<host_event>();
        push([this, recorded] { recorded->complete(d_error); });
        return recorded;
    }

    void wait(const event_ptr& before) override {
        if (!before->seen_finished())
            run([before] { before->wait(); });
    }

    void run(std::function<void()> task) override {
        push([this, task = std::move(task)] {
            try {
                if (!d_error)
                    task();
            } catch (...) {
                d_error = std::current_exception();
            }
        });
    }

private:
    /// Appends a step for the thread to run. An empty step ends the thread.
    void push(std::function<void()> step) {
        const std::lock_guard lock(d_mutex);
        d_steps.push_back(std::move(step));
        d_changed.notify_one();
    }

    /// Waits for the next step, and removes it from the queue.
    std::function<void()> pop() {
        std::unique_lock lock(d_mutex);
        d_changed.wait(lock, [this] { return !d_steps.empty(); });
        std::function<void()> step = std::move(d_steps.front());
        d_steps.pop_front();
        return step;
    }

    std::mutex d_mutex;
    std::condition_variable d_changed;
    std::deque<std::function<void()>> d_steps;
    /// The first error that a task threw. Only the queue's thread uses it.
    std::exception_ptr d_error;
    /// The thread is declared last, so that it starts after all that it uses exists.
    std::thread d_thread{[this] {
        while (const std::function<void()> step = pop())
            step();
    }};
};

/// The host as a device. Its kernels can read all host memory, so pinning does nothing.
class host final : public device {
public:
    host()
        : device("host",
                 {.description = fmt::format("{} CPU cores", util::num_cores()),
                  .memory_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes(),
                  .num_processors = static_cast<int>(util::num_cores()),
                  .granule = page_bytes()}) {}

    std::unique_ptr<queue> make_queue() override { return std::make_unique<host_queue>(*this); }
    memory allocate(size_t bytes) override { return allocate_host(bytes); }
    memory allocate_ring(size_t bytes) override { return allocate_host_ring(bytes); }
    memory pin(memory region, size_t /*bytes*/) override { return region; }
};

} // namespace

bool is_host_event(const event& recorded) {
    return dynamic_cast<const host_event*>(&recorded) != nullptr;
}

device& host_device() {
    // The device is never destroyed, because its users may outlive static destructors.
    static auto* const instance = new host();
    return *instance;
}

} // namespace gr::qec::gpu
