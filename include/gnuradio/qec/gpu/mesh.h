// A mesh drives several devices, its members, as one: it has queues, events and buffers that span
// them.
//
// Any thread may make any call. If a queue, a range or a size does not fit the mesh, the call
// throws std::invalid_argument and enqueues nothing.

#pragma once

#include <gnuradio/qec/gpu/device.h>

#include <optional>
#include <span>
#include <vector>

namespace gr::qec::gpu {

//! \brief The index of one of a mesh's queues, from 0.
enum class queue_id : uint32_t {};

//! \brief A half-open range of a mesh's members. By default it has them all.
struct member_range {
    /// The index of the first member.
    size_t begin = 0;
    /// The index after the last member. Without it, the range runs to the mesh's end.
    std::optional<size_t> end;
};

//! \brief Says whether only queues may wait for an event, or the host too.
enum class event_scope { queues_only, queues_and_host };

/*!
 * \brief Says how written data is distributed over a range of members.
 *
 * Sharded data is cut into one shard for each member, of which the last may be short. Replicated
 * data goes to each member whole.
 */
enum class layout { sharded, replicated };

//! \brief A point in the work of one mesh queue, on a range of members.
class QEC_API mesh_event {
public:
    //! \brief Returns whether the work before the event has finished. It throws as wait_for() does.
    bool query() const { return wait_for({}); }
    /*!
     * \brief Waits for the work before the event, and throws that work's error if it had one.
     * \param limit The longest time to wait.
     * \return Whether the work has finished on all the event's members.
     * \throws std::invalid_argument if the event was recorded for queues only.
     */
    bool wait_for(std::chrono::microseconds limit) const;
    //! \brief Waits as wait_for() does, but without a time limit.
    void synchronize() const;

private:
    friend class mesh_queue;
    mesh_event(std::vector<event_ptr> events, event_scope scope);

    /// The event of each member in the range.
    std::vector<event_ptr> d_points;
    event_scope d_scope;
};

namespace detail {
struct mesh_state;
}

/*!
 * \brief An allocation of the same size, called a shard, on each member of a mesh.
 *
 * Copies of a buffer share its memory, and may be dropped while work still uses it. Once the last
 * copy is gone and the work enqueued by then has finished, the next transfer, allocate() or
 * finish() frees the memory.
 */
class QEC_API mesh_buffer {
public:
    //! \brief Returns the size of each member's shard.
    size_t shard_bytes() const { return d_shard_bytes; }
    /*!
     * \brief Returns the address of a shard, in its member's memory.
     * \param member The member's index in the mesh.
     */
    uint8_t* address(size_t member) const;

private:
    friend class mesh;
    friend class mesh_queue;
    mesh_buffer() = default;

    std::weak_ptr<detail::mesh_state> d_owner;
    size_t d_shard_bytes = 0;
    std::shared_ptr<const std::vector<memory>> d_shards;
};

//! \brief The result of mesh_queue::read(): bytes that may still be on their way to the host.
class QEC_API mesh_reading {
public:
    //! \brief Returns the event that finishes when the bytes have arrived.
    const mesh_event& landed() const { return d_landed; }
    //! \brief Waits for the bytes and returns them. They are valid as long as this object lives.
    std::span<const uint8_t> get() const;

private:
    friend class mesh_queue;
    mesh_reading(mesh_event landed, memory bytes, size_t size);

    mesh_event d_landed;
    memory d_bytes;
    size_t d_size;
};

/*!
 * \brief Runs work in order on each member, asynchronously to the caller and to the mesh's other
 * queues.
 */
class QEC_API mesh_queue {
public:
    mesh_queue(const mesh_queue&) = delete;
    mesh_queue& operator=(const mesh_queue&) = delete;

    /*!
     * \brief Enqueues a copy from the host to a buffer.
     *
     * The caller waits only while much of what it gave this queue has yet to be transferred.
     * \param to The buffer.
     * \param data The bytes. They are copied before the call returns.
     * \param data_layout Whether each member gets its own shard of the data, or all of it.
     * \param members The members to write to.
     */
    void write(const mesh_buffer& to, std::span<const uint8_t> data, layout data_layout,
               const member_range& members = {});
    /*!
     * \brief Enqueues a copy from a buffer to the host.
     * \param from The buffer.
     * \param members The members to read from.
     * \return Their shards, end to end.
     */
    mesh_reading read(const mesh_buffer& from, const member_range& members = {});

    /*!
     * \brief Enqueues the caller's own work.
     * \param enqueue A function that is called for each member before run() returns. It puts that
     *     member's work on the queue that it is given.
     * \param members The members that get work.
     */
    void run(const std::function<void(queue& on, size_t member)>& enqueue,
             const member_range& members = {});

    /*!
     * \brief Returns an event that finishes when the work enqueued so far has finished.
     * \param scope Whether the host may wait for the event too.
     * \param members The members whose work it covers.
     */
    mesh_event record(event_scope scope, const member_range& members = {});
    /*!
     * \brief Holds later work back until an event has finished on all the event's members.
     *
     * A GPU cannot wait for a host member, so in that case the caller waits instead.
     * \param before The event.
     * \param members The members whose later work is held back.
     */
    void wait(const mesh_event& before, const member_range& members = {});

    //! \brief Waits for this queue's work on all members, and throws its error if it had one.
    void finish();

private:
    friend struct detail::mesh_state;
    explicit mesh_queue(detail::mesh_state& owner);

    /// Returns the range's begin and end. Throws if it is empty or not within the mesh.
    std::pair<size_t, size_t> bounds_of(const member_range& members) const;
    /// Throws if the buffer belongs to another mesh.
    void check_owner(const mesh_buffer& buffer) const;

    detail::mesh_state& d_owner;
    /// The queue on each member.
    std::vector<std::unique_ptr<queue>> d_queues;
};

//! \brief The settings of a mesh.
struct mesh_options {
    /// The number of mesh queues, from 1 to 16.
    size_t num_queues = 2;
    /// If set, this is called twenty times a second while a queue's write(), read(), wait() or
    /// finish() holds up its caller. It may throw to end that wait. A transfer then stays enqueued.
    std::function<void()> while_waiting = nullptr;
};

/*!
 * \brief A set of devices that are driven together: whole GPUs, partitions of one, or host workers.
 *
 * The destructor waits for all its work.
 */
class QEC_API mesh {
public:
    /*!
     * \brief Opens the members, and creates the queues.
     * \param members Names for open_device(), separated by commas, such as "cuda:0,cuda:1" or
     *     "host,host,host". There may be up to 64.
     * \param options The number of queues.
     * \throws std::invalid_argument if a member cannot be opened, or a count is out of range.
     */
    explicit mesh(const std::string& members, const mesh_options& options = {});
    mesh(const mesh&) = delete;
    mesh& operator=(const mesh&) = delete;
    ~mesh();

    /*!
     * \brief Returns the members' names with commas between them, as a block's `device` takes them.
     */
    std::string name() const;
    //! \brief Returns the number of members.
    size_t size() const;
    /*!
     * \brief Returns a member's device.
     * \param index The member's index, below size().
     */
    device& member(size_t index) const;

    //! \brief Returns the number of queues.
    size_t num_queues() const;
    /*!
     * \brief Returns a queue, which lives as long as the mesh.
     * \param id The queue's index, below num_queues().
     */
    mesh_queue& queue(queue_id id) const;

    /*!
     * \brief Allocates a zeroed buffer.
     * \param shard_bytes The size on each member, which must be at least 1.
     */
    mesh_buffer allocate(size_t shard_bytes) const;

private:
    std::shared_ptr<detail::mesh_state> d_state;
};

} // namespace gr::qec::gpu
