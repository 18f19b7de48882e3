// Devices, queues, events and memory, on the CUDA back end and on the host back end.
//
// Use these classes, but do not derive from them. This header needs neither GNU Radio nor CUDA, so
// .cu files can include it.

#pragma once

#include <gnuradio/qec/api.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

struct CUstream_st;

namespace gr::qec::gpu {

class device;

/*!
 * \brief A point in a queue's work, like a CUDA event.
 *
 * An event is recorded only once, so waits for events can never form a cycle.
 */
class QEC_API event {
public:
    virtual ~event() = default;

    /*!
     * \brief Waits for the work before this point, and throws that work's error if it had one.
     * \param limit The longest time to wait. With 0, the call only asks.
     * \return Whether the work has finished.
     */
    bool wait_for(std::chrono::microseconds limit);
    //! \brief Waits as wait_for() does, but without a time limit.
    void wait();

    //! \brief Returns whether an earlier wait saw the work finish, without calling the driver.
    bool seen_finished() const { return d_finished.load(std::memory_order_acquire); }

private:
    /// The back end's implementation of wait_for().
    virtual bool finishes_within(std::chrono::microseconds limit) = 0;

    std::atomic<bool> d_finished{false};
};
using event_ptr = std::shared_ptr<event>;

/*!
 * \brief Runs work in order, asynchronously to the caller, like a CUDA stream.
 *
 * Only finish() blocks the caller, and wait() in the one case that it describes.
 */
class QEC_API queue {
public:
    explicit queue(device& owner) : d_owner(owner) {}
    queue(const queue&) = delete;
    queue& operator=(const queue&) = delete;
    virtual ~queue() = default;

    //! \brief Returns the device that runs the work.
    device& owner() const { return d_owner; }

    //! \brief Returns an event that finishes when all work enqueued so far has finished.
    virtual event_ptr record() = 0;

    /*!
     * \brief Holds later work back until an event has finished.
     *
     * A CUDA queue has no way to wait for an event of the host back end, so in that case the caller
     * waits instead.
     * \param before The event, which may be another device's.
     */
    virtual void wait(const event_ptr& before) = 0;

    /*!
     * \brief Enqueues a copy. Both buffers must stay valid until it has finished.
     * \param to The destination, in this device's memory or the host's.
     * \param from The source, in this device's memory or the host's.
     * \param bytes The number of bytes, which may be 0.
     */
    virtual void copy(void* to, const void* from, size_t bytes) = 0;
    /*!
     * \brief Enqueues the filling of device memory with one value.
     * \param to The first byte to set.
     * \param value The value of every byte.
     * \param bytes The number of bytes.
     */
    virtual void fill(void* to, uint8_t value, size_t bytes) = 0;

    /*!
     * \brief Enqueues a task, which is the host back end's form of a kernel launch.
     * \param task The function to call. If it throws, the queue skips its later work, and its later
     *     events throw the same error when they are waited for.
     * \throws std::logic_error on a CUDA queue.
     */
    virtual void run(std::function<void()> task);

    /*!
     * \brief Returns the queue's CUDA stream, and makes its GPU the calling thread's current one.
     * \throws std::logic_error on the host back end.
     */
    virtual CUstream_st* stream();

    //! \brief Waits for all work enqueued so far, and throws its error if it had one.
    void finish() { record()->wait(); }

private:
    device& d_owner;
};

//! \brief Owns an allocation. Release it only when no queue uses it any more.
using memory = std::shared_ptr<uint8_t>;

//! \brief The description and the limits of a device.
struct device_properties {
    /// A name for people to read, such as the GPU's model.
    std::string description;
    /// The total memory of the GPU, or of the host.
    size_t memory_bytes = 0;
    /// The number of multiprocessors, or of CPU cores on the host.
    int num_processors = 0;
    /// The most shared memory that one thread block can have. It is 0 on the host.
    size_t shared_bytes = 0;
    /// The unit in which memory is mapped, in bytes. A ring's size is a multiple of it.
    size_t granule = 0;
};

/*!
 * \brief A GPU, a partition of one, or the host standing in for one.
 *
 * Get one from open_device(). Devices live as long as the process.
 */
class QEC_API device {
public:
    device(std::string name, device_properties properties)
        : d_name(std::move(name)), d_properties(std::move(properties)) {}
    device(const device&) = delete;
    device& operator=(const device&) = delete;
    virtual ~device() = default;

    //! \brief Returns "host", "cuda:N" or "cuda:N/FIRST-LAST".
    const std::string& name() const { return d_name; }
    //! \brief Returns whether this is a GPU or a partition of one.
    bool is_cuda() const { return d_name != "host"; }
    //! \brief Returns the device's description and limits.
    const device_properties& properties() const { return d_properties; }

    /*!
     * \brief Returns the GPU of a partition, whose memory all its partitions share. Any other
     * device returns itself.
     */
    virtual device& whole() { return *this; }

    //! \brief Makes this GPU the calling thread's current one. It does nothing on the host.
    virtual void activate() const {}

    //! \brief Returns a new queue. On a GPU, queues share a pool of CUDA streams.
    virtual std::unique_ptr<queue> make_queue() = 0;

    /*!
     * \brief Returns a queue that puts its work on the caller's own CUDA stream.
     * \param stream A stream of this GPU, which must outlive the queue.
     * \throws std::invalid_argument on the host back end.
     */
    virtual std::unique_ptr<queue> wrap_stream(CUstream_st* stream);

    /*!
     * \brief Allocates zeroed device memory.
     * \param bytes The size. The allocation is padded to a multiple of 16 bytes.
     * \throws std::runtime_error if there is not enough memory.
     */
    virtual memory allocate(size_t bytes) = 0;

    /*!
     * \brief Allocates zeroed device memory that is mapped twice, end to end, so that an access may
     * run past the end and wrap around.
     * \param bytes The size of one mapping, which must be a multiple of device_properties::granule.
     * \throws std::runtime_error if there is not enough memory.
     */
    virtual memory allocate_ring(size_t bytes) = 0;

    /*!
     * \brief Pins host memory, so that queues copy to and from it without staging.
     * \param host The memory, which the result keeps alive.
     * \param bytes Its size.
     * \return The address by which kernels reach the memory. It stays pinned while the result
     *     lives.
     */
    virtual memory pin(memory host, size_t bytes) = 0;

private:
    std::string d_name;
    device_properties d_properties;
};

/*!
 * \brief Returns the device of the given name.
 * \param placement "auto", "cuda", "cuda:N", "cuda:N/FIRST-LAST" or "host". "auto" is the first GPU
 *     if there is one, and otherwise the host. "cuda:N/FIRST-LAST" is a partition with those
 *     multiprocessors. Without LAST, it has all from FIRST on.
 * \throws std::invalid_argument for any other text, and for a device that is not there.
 */
QEC_API device& open_device(const std::string& placement);

} // namespace gr::qec::gpu
