#pragma once

#include <gnuradio/qec/gpu/device.h>

#include <optional>
#include <span>
#include <vector>

// Several devices as one. A queue, a range or a size that does not fit the mesh throws
// std::invalid_argument, and enqueues nothing. Any thread may make any call.

namespace gr::qec::gpu {

enum class queue_id : uint32_t {};

/// The members from `begin` up to, but not with, `end`. All, by default.
struct member_range {
    size_t begin = 0;
    std::optional<size_t> end;
};

enum class event_scope { queues_only, queues_and_host };

/// Sharded data is cut into a shard for each member of the range, of which the last may be short.
/// Replicated data goes to each whole.
enum class layout { sharded, replicated };

/// A point in one queue's work on some members.
class QEC_API mesh_event {
public:
    /// These throw the error of the work before it, and std::invalid_argument if it was recorded
    /// for queues only.
    bool query() const { return wait_for({}); }
    bool wait_for(std::chrono::microseconds limit) const;
    void synchronize() const;

private:
    friend class mesh_queue;
    mesh_event(std::vector<event_ptr> events, event_scope scope);

    std::vector<event_ptr> d_points;
    event_scope d_scope;
};

namespace detail {
struct mesh_state;
}

/// As many bytes on each member. Once it is gone and the work enqueued by then has finished, the
/// next transfer, allocate() or finish() frees them.
class QEC_API mesh_buffer {
public:
    size_t shard_bytes() const { return d_shard_bytes; }
    /// In that member's memory.
    uint8_t* address(size_t member) const;

private:
    friend class mesh;
    friend class mesh_queue;
    mesh_buffer() = default;

    std::weak_ptr<detail::mesh_state> d_owner;
    size_t d_shard_bytes = 0;
    std::shared_ptr<const std::vector<memory>> d_shards;
};

/// Bytes on their way to the host.
class QEC_API mesh_reading {
public:
    const mesh_event& landed() const { return d_landed; }
    /// Waits for them. They last as long as this.
    std::span<const uint8_t> get() const;

private:
    friend class mesh_queue;
    mesh_reading(mesh_event landed, memory bytes, size_t size);

    mesh_event d_landed;
    memory d_bytes;
    size_t d_size;
};

/// Runs work in order on each member, apart from the caller and from the mesh's other queues.
class QEC_API mesh_queue {
public:
    mesh_queue(const mesh_queue&) = delete;
    mesh_queue& operator=(const mesh_queue&) = delete;

    /// Takes a copy of the data, and waits only while much of it has yet to leave.
    void write(const mesh_buffer& to, std::span<const uint8_t> data, layout data_layout,
               const member_range& members = {});
    /// The members' shards, end to end.
    mesh_reading read(const mesh_buffer& from, const member_range& members = {});

    /// Calls `enqueue` for each member at once, to put that member's work on the queue it is given.
    void run(const std::function<void(queue& on, size_t member)>& enqueue,
             const member_range& members = {});

    mesh_event record(event_scope scope, const member_range& members = {});
    /// Holds the later work of these members back, until all of the event's have reached it. A GPU
    /// cannot wait for a host member, so there the caller waits.
    void wait(const mesh_event& before, const member_range& members = {});

    void finish();

private:
    friend struct detail::mesh_state;
    explicit mesh_queue(detail::mesh_state& owner);

    std::pair<size_t, size_t> bounds_of(const member_range& members) const;
    void check_owner(const mesh_buffer& buffer) const;

    detail::mesh_state& d_owner;
    std::vector<std::unique_ptr<queue>> d_queues;
};

struct mesh_options {
    size_t num_queues = 2;
};

/// Whole GPUs, partitions of one, or host workers. Its destructor waits for its work.
class QEC_API mesh {
public:
    /// `members` is a list for open_device(), with commas: "cuda:0,cuda:1" or "host,host,host".
    explicit mesh(const std::string& members, const mesh_options& options = {});
    mesh(const mesh&) = delete;
    mesh& operator=(const mesh&) = delete;
    ~mesh();

    /// Its members' names, for the `device` of a block.
    std::string name() const;
    size_t size() const;
    device& member(size_t index) const;

    size_t num_queues() const;
    mesh_queue& queue(queue_id id) const;

    /// Zeroed.
    mesh_buffer allocate(size_t shard_bytes) const;

private:
    std::shared_ptr<detail::mesh_state> d_state;
};

} // namespace gr::qec::gpu
