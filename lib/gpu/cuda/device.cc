// The CUDA back end's devices, queues and events.
//
// A device is a whole GPU or a partition of one. It lends CUDA streams to its queues and CUDA
// events to its events, from pools. All its allocations go through the GPU's registry of persistent
// kernels, which defers freeing them while such a kernel runs.

#include "gpu/cuda/device.h"

#include "gpu/cuda/caps.h"
#include "gpu/cuda/check.h"
#include "gpu/cuda/partition.h"
#include "gpu/cuda/ring.h"
#include "gpu/cuda/small_kernels.h"
#include "gpu/persistent/kernel_registry.h"
#include "util/portable.h"
#include "util/spin_wait.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

namespace gr::qec::gpu {
namespace {

using namespace std::chrono_literals;

/// Streams that share a hardware queue hold each other up. So we ask the driver for all 32 hardware
/// queues, and size the pool to leave one for each stream of persistent kernels, including those
/// that only help others.
constexpr const char* hardware_queues = "32";
constexpr size_t pool_streams = 32 - max_persistent_streams - max_helper_streams;
/// A partition's pool is in proportion to its multiprocessors, but has at least this many streams,
/// so that copies can overlap its kernels.
constexpr size_t min_pool_streams = 3;

/// The host polls for an event, because CUDA's blocking wait has no time limit. It spins for about
/// as long as a short sleep can take. Then it sleeps between polls, for an eighth of the time that
/// it has waited so far, up to `max_sleep`.
constexpr auto spin_time = 200us;
constexpr auto max_sleep = 1ms;

/// A whole GPU, or a partition of one. It is safe to use from any thread.
class cuda_gpu final : public device {
public:
    /// Opens the whole GPU with this CUDA device index.
    explicit cuda_gpu(int index)
        : device(fmt::format("cuda:{}", index), describe(index)), d_index(index), d_whole(*this),
          d_streams(pool_streams) {}

    /// Opens the partition that has the multiprocessors `first` to `last`, inclusive.
    cuda_gpu(cuda_gpu& whole, int first, int last)
        : device(fmt::format("{}/{}-{}", whole.name(), first, last),
                 describe_partition(whole.properties(), int64_t{last} - first + 1)),
          d_index(whole.d_index), d_whole(whole), d_partition(std::in_place, d_index, first, last),
          d_streams(std::max(min_pool_streams, pool_streams * properties().num_processors /
                                                   whole.properties().num_processors)) {}

    device& whole() override { return d_whole; }

    std::unique_ptr<queue> make_queue() override;
    std::unique_ptr<queue> wrap_stream(cudaStream_t stream) override;

    memory allocate(size_t bytes) override {
        activate();
        bytes = util::round_up<size_t>(std::max<size_t>(bytes, 1), 16);
        const auto allocator = [bytes] {
            void* base = nullptr;
            check(cudaMalloc(&base, bytes), fmt::format("allocating {} bytes", bytes));
            return memory(static_cast<uint8_t*>(base), [](uint8_t* address) { cudaFree(address); });
        };
        return zeroed(kernel_registry::of(*this).allocate(bytes, allocator, true), bytes);
    }

    memory allocate_ring(size_t bytes) override {
        activate();
        const auto allocator = [&] { return map_cuda_ring(d_index, bytes); };
        return zeroed(kernel_registry::of(*this).allocate(bytes, allocator), bytes);
    }

    memory pin(memory host, size_t bytes) override {
        activate();
        const std::string doing = fmt::format("pinning {} bytes of host memory", bytes);
        memory pinned = kernel_registry::of(*this).allocate(bytes, [&] {
            constexpr unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
            check(cudaHostRegister(host.get(), bytes, flags), doing);
            return memory(host.get(), [host](uint8_t* address) { cudaHostUnregister(address); });
        });
        void* mapped = nullptr;
        check(cudaHostGetDevicePointer(&mapped, host.get(), 0), doing);
        return {pinned, static_cast<uint8_t*>(mapped)};
    }

    /// With only one GPU, no other can become current, so each thread selects it only once.
    void activate() const override {
        thread_local bool has_the_only_gpu = false;
        if (!has_the_only_gpu)
            check(cudaSetDevice(d_index), "selecting the GPU");
        has_the_only_gpu = cuda_devices().count == 1;
    }

    /// A stream, which is created on first use, and the number of queues that share it.
    struct pooled_stream {
        cudaStream_t handle = nullptr;
        int num_users = 0;
    };

    /// Creates a non-blocking stream outside the pool. A partition's stream is confined to its
    /// multiprocessors.
    cudaStream_t make_stream(int priority) const {
        activate();
        if (d_partition)
            return d_partition->make_stream(priority);
        cudaStream_t stream = nullptr;
        check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority),
              "creating a stream");
        return stream;
    }

    /// Returns the pool's stream with the fewest users. Pass it to return_to_pool() afterwards.
    pooled_stream& lease_stream() {
        const std::lock_guard lock(d_mutex);
        pooled_stream& least_used =
            *std::ranges::min_element(d_streams, {}, &pooled_stream::num_users);
        if (least_used.handle == nullptr)
            least_used.handle = make_stream(0);
        ++least_used.num_users;
        return least_used;
    }

    void return_to_pool(pooled_stream& stream) {
        const std::lock_guard lock(d_mutex);
        --stream.num_users;
    }

    /// Returns a free CUDA event, or a new one. Pass it to return_to_pool() afterwards.
    cudaEvent_t lease_event() {
        const std::lock_guard lock(d_mutex);
        cudaEvent_t handle = nullptr;
        if (d_free_events.empty()) {
            check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "creating an event");
        } else {
            handle = d_free_events.back();
            d_free_events.pop_back();
        }
        return handle;
    }

    void return_to_pool(cudaEvent_t handle) {
        const std::lock_guard lock(d_mutex);
        d_free_events.push_back(handle);
    }

private:
    static device_properties describe(int index) {
        cudaDeviceProp gpu{};
        check(cudaGetDeviceProperties(&gpu, index), "asking for the GPU's properties");
        return {.description = gpu.name,
                .memory_bytes = gpu.totalGlobalMem,
                .num_processors = gpu.multiProcessorCount,
                .shared_bytes = capped_shared_bytes(gpu.sharedMemPerBlockOptin),
                .granule = cuda_granule(index)};
    }

    static device_properties describe_partition(device_properties whole, int64_t num_processors) {
        whole.description =
            fmt::format("{} multiprocessors of {}", num_processors, whole.description);
        whole.num_processors = static_cast<int>(num_processors);
        return whole;
    }

    /// Fills the region with zeros, waits for that, and returns the region.
    memory zeroed(memory region, size_t bytes) {
        const auto setup = make_queue();
        setup->fill(region.get(), 0, bytes);
        setup->finish();
        return region;
    }

    int d_index;
    /// The GPU that this is a partition of, or this device itself.
    cuda_gpu& d_whole;
    std::optional<cuda_partition> d_partition;
    /// Guards the loading of the for_each() kernels. Only the whole GPU's flag is used.
    std::once_flag d_kernels_loaded;
    /// Guards the two pools.
    std::mutex d_mutex;
    std::vector<pooled_stream> d_streams;
    std::vector<cudaEvent_t> d_free_events;
};

/// An event's position among those of its queue. They finish in order, so what is known of one
/// event also holds for the earlier ones, and saves calls into the driver.
struct event_position {
    /// How many of the queue's events are known to have finished. It is null for a borrowed stream,
    /// whose handle may name several streams, as cudaStreamPerThread does.
    std::shared_ptr<std::atomic<uint64_t>> num_finished;
    /// The event's number, from 1.
    uint64_t number = 0;

    bool is_known_finished() const { return num_finished && *num_finished >= number; }
    /// Returns whether this event has finished whenever `other` has.
    bool is_implied_by(const event_position& other) const {
        return num_finished && num_finished == other.num_finished && number <= other.number;
    }
};

/// An event on a CUDA stream. The queue that creates it also records it.
class cuda_event final : public event {
public:
    cuda_event(cuda_gpu& gpu, cudaStream_t stream, event_position position)
        : d_gpu(gpu), d_stream(stream), d_position(std::move(position)),
          d_handle(gpu.lease_event()) {}
    ~cuda_event() override { d_gpu.return_to_pool(d_handle); }

    cudaEvent_t handle() const { return d_handle; }
    cudaStream_t stream() const { return d_stream; }
    const event_position& position() const { return d_position; }

private:
    bool finishes_within(std::chrono::microseconds limit) override {
        using clock = std::chrono::steady_clock;
        const clock::time_point began = clock::now();
        if (has_finished())
            return true;
        if (limit > 0us &&
            util::spin_until(began + std::min(limit, spin_time), [this] { return has_finished(); }))
            return true;
        for (clock::duration waited; (waited = clock::now() - began) < limit;) {
            std::this_thread::sleep_for(std::min<clock::duration>(waited / 8, max_sleep));
            if (has_finished())
                return true;
        }
        return false;
    }

    /// Asks the driver if need be, without waiting. Throws if the work has failed.
    bool has_finished() const {
        if (d_position.is_known_finished())
            return true;
        const cudaError_t status = cudaEventQuery(d_handle);
        if (status != cudaErrorNotReady)
            check(status, "running queued work");
        // Two threads may store out of order, which only forgets what the later event showed.
        if (status == cudaSuccess && d_position.num_finished)
            *d_position.num_finished = d_position.number;
        return status == cudaSuccess;
    }

    cuda_gpu& d_gpu;
    cudaStream_t d_stream;
    const event_position d_position;
    cudaEvent_t d_handle;
};

/// A queue on a stream from the device's pool, or on a borrowed stream that the caller owns.
class cuda_queue : public queue {
public:
    explicit cuda_queue(cuda_gpu& gpu)
        : queue(gpu), d_gpu(gpu),
          d_stream(gpu.lease_stream()), d_last_recorded{
                                            std::make_shared<std::atomic<uint64_t>>(0)} {}
    cuda_queue(cuda_gpu& gpu, cudaStream_t borrowed)
        : queue(gpu), d_gpu(gpu), d_borrowed{borrowed, 1}, d_stream(d_borrowed) {}
    ~cuda_queue() override { d_gpu.return_to_pool(d_stream); }

    event_ptr record() override {
        const std::lock_guard lock(d_mutex);
        ++d_last_recorded.number;
        auto recorded = std::make_shared<cuda_event>(d_gpu, stream(), d_last_recorded);
        check(cudaEventRecord(recorded->handle(), d_stream.handle), "recording an event");
        return recorded;
    }

    void wait(const event_ptr& before) override {
        if (before->seen_finished())
            return;
        const auto* native = dynamic_cast<const cuda_event*>(before.get());
        if (native == nullptr)
            return before->wait();
        const std::lock_guard lock(d_mutex);
        // A stream already follows its own events, and those that its last wait implies. But a
        // borrowed handle may name another stream by now, so it skips only finished events.
        const bool is_ordered =
            &d_stream != &d_borrowed && (native->stream() == d_stream.handle ||
                                         native->position().is_implied_by(d_last_awaited));
        if (is_ordered || native->position().is_known_finished())
            return;
        check(cudaStreamWaitEvent(stream(), native->handle()), "ordering two streams");
        d_last_awaited = native->position();
    }

    void copy(void* to, const void* from, size_t bytes) override {
        if (bytes > 0)
            check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "starting a copy");
    }

    void fill(void* to, uint8_t value, size_t bytes) override {
        check(cudaMemsetAsync(to, value, bytes, stream()), "starting a fill");
    }

    cudaStream_t stream() override {
        d_gpu.activate();
        return d_stream.handle;
    }

private:
    cuda_gpu& d_gpu;
    /// Holds a borrowed stream, and is otherwise unused.
    cuda_gpu::pooled_stream d_borrowed;
    /// Refers to an element of the device's pool, or to `d_borrowed`.
    cuda_gpu::pooled_stream& d_stream;
    /// Keeps the two positions below in step with the stream, if several threads use the queue.
    std::mutex d_mutex;
    /// The positions of the last event that this queue recorded, and of the last that it waited
    /// for.
    event_position d_last_recorded;
    event_position d_last_awaited;
};

/// A queue that owns a stream of the highest priority, outside the pool.
class private_queue final : public cuda_queue {
public:
    explicit private_queue(cuda_gpu& gpu) : private_queue(gpu, high_priority_stream(gpu)) {}
    ~private_queue() override { cudaStreamDestroy(d_owned_stream); }

private:
    private_queue(cuda_gpu& gpu, cudaStream_t owned_stream)
        : cuda_queue(gpu, owned_stream), d_owned_stream(owned_stream) {}

    static cudaStream_t high_priority_stream(const cuda_gpu& gpu) {
        gpu.activate();
        int lowest = 0;
        int highest = 0;
        check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "asking for the priorities");
        return gpu.make_stream(highest);
    }

    cudaStream_t d_owned_stream;
};

std::unique_ptr<queue> cuda_gpu::make_queue() {
    // The kernels are loaded with the first queue, because opening a device must not create a CUDA
    // context.
    std::call_once(d_whole.d_kernels_loaded, [this] {
        activate();
        load_small_kernels();
    });
    return std::make_unique<cuda_queue>(*this);
}

std::unique_ptr<queue> cuda_gpu::wrap_stream(cudaStream_t stream) {
    return std::make_unique<cuda_queue>(*this, stream);
}

} // namespace

/// Returns a queue with a stream of its own, which has the highest priority.
std::unique_ptr<queue> make_private_cuda_queue(device& gpu) {
    return std::make_unique<private_queue>(static_cast<cuda_gpu&>(gpu));
}

bool cuda_can_access(device& gpu, const void* address) {
    gpu.activate();
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, address), "asking where an address is");
    return attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address;
}

void check_cuda(int status, std::string_view doing) {
    check(static_cast<cudaError_t>(status), doing);
}

size_t cuda_memory_in_use(device& gpu) {
    gpu.activate();
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return total - free;
}

cuda_availability count_cuda_devices() {
    // The driver reads this when it starts. A value that the user has set is kept.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", hardware_queues, 0);
    int driver_version = 0;
    if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0)
        return {0, "no NVIDIA driver is installed"};
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        return {0, cudaGetErrorString(status)};
    return {count, count == 0 ? "the driver sees no GPU" : ""};
}

device& cuda_device(int index, const processor_range& processors) {
    static std::mutex mutex;
    // The devices are never destroyed: GNU Radio blocks may outlive static destructors, and the
    // CUDA runtime may not.
    static auto* const whole_gpus = new std::map<int, cuda_gpu>();
    static auto* const partitions = new std::map<std::tuple<int, int, int>, cuda_gpu>();
    const std::lock_guard lock(mutex);
    cuda_gpu& whole = whole_gpus->try_emplace(index, index).first->second;
    const int last_of_gpu = whole.properties().num_processors - 1;
    const int first = processors.first;
    const int last = processors.last.value_or(last_of_gpu);
    if (first == 0 && last == last_of_gpu)
        return whole;
    whole.activate();
    return partitions->try_emplace({index, first, last}, whole, first, last).first->second;
}

} // namespace gr::qec::gpu
