#pragma once

#include <gnuradio/qec/api.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

// Use these classes, but do not derive from them. This header needs neither GNU Radio nor CUDA, so
// .cu files can include it.

struct CUstream_st;

namespace gr::qec::gpu {

class device;

/// A point in a queue's work. It is recorded once, so a wait for it can never form a cycle.
class QEC_API event {
public:
    virtual ~event() = default;

    /// Waits at most `limit` and says whether the work before this point has finished.
    /// Throws that work's error, if it had one.
    bool wait_for(std::chrono::microseconds limit);
    void wait();

    /// Whether an earlier wait saw it finish. Costs no call into the driver.
    bool seen_finished() const { return d_finished.load(std::memory_order_acquire); }

private:
    virtual bool finishes_within(std::chrono::microseconds limit) = 0;

    std::atomic<bool> d_finished{false};
};
using event_ptr = std::shared_ptr<event>;

/// Runs work in order, apart from the caller. Only finish(), and at times wait(), blocks.
class QEC_API queue {
public:
    explicit queue(device& owner) : d_owner(owner) {}
    queue(const queue&) = delete;
    queue& operator=(const queue&) = delete;
    virtual ~queue() = default;

    device& owner() const { return d_owner; }

    virtual event_ptr record() = 0;

    /// Holds later work back until the event, which may be another device's. A CUDA queue has no
    /// way to wait for the host back end, so there the caller waits.
    virtual void wait(const event_ptr& before) = 0;

    /// Copies between any two of this device's memory and the host's.
    virtual void copy(void* to, const void* from, size_t bytes) = 0;
    virtual void fill(void* to, uint8_t value, size_t bytes) = 0;

    /// The host back end's kernel launch. What the task throws, later events throw.
    virtual void run(std::function<void()> task);

    /// The CUDA back end's stream. Makes its GPU the calling thread's current one.
    virtual CUstream_st* stream();

    void finish() { record()->wait(); }

private:
    device& d_owner;
};

/// Owns an allocation. Release it only when no queue uses it any more.
using memory = std::shared_ptr<uint8_t>;

struct device_properties {
    std::string description;
    size_t memory_bytes = 0;
    int num_processors = 0;  ///< Multiprocessors, or cores
    size_t shared_bytes = 0; ///< The most shared memory that one thread block can have
    size_t granule = 0;      ///< Rings are multiples of this
};

/// A GPU, a partition of one, or the host standing in for one. Devices live as long as the process.
class QEC_API device {
public:
    device(std::string name, device_properties properties)
        : d_name(std::move(name)), d_properties(std::move(properties)) {}
    device(const device&) = delete;
    device& operator=(const device&) = delete;
    virtual ~device() = default;

    /// "host", "cuda:N" or "cuda:N/FIRST-LAST".
    const std::string& name() const { return d_name; }
    bool is_cuda() const { return d_name != "host"; }
    const device_properties& properties() const { return d_properties; }

    /// The GPU of a partition, whose memory all its partitions share. Else the device itself.
    virtual device& whole() { return *this; }

    /// Makes a GPU the calling thread's current one.
    virtual void activate() const {}

    virtual std::unique_ptr<queue> make_queue() = 0;

    /// A queue on a CUDA stream of this GPU that the caller owns, and keeps for as long.
    virtual std::unique_ptr<queue> wrap_stream(CUstream_st* stream);

    /// Zeroed device memory, padded to whole 16-byte words.
    virtual memory allocate(size_t bytes) = 0;

    /// Zeroed device memory that is mapped twice, end to end. `bytes` is a multiple of the granule.
    virtual memory allocate_ring(size_t bytes) = 0;

    /// Lets queues copy to and from host memory without staging, for as long as the result lives.
    /// The result is the address by which kernels reach that memory.
    virtual memory pin(memory host, size_t bytes) = 0;

private:
    std::string d_name;
    device_properties d_properties;
};

/// The device for "auto", "cuda", "cuda:N" or "host". "auto" is the first GPU, else the host.
/// "cuda:N/FIRST-LAST" is a partition: those multiprocessors, and without LAST all from FIRST on.
/// Throws std::invalid_argument for any other text, and for a device that is not there.
QEC_API device& open_device(const std::string& placement);

} // namespace gr::qec::gpu
