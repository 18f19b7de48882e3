// Implements meshes, which drive several devices, the members, as one. A mesh queue is an ordinary
// queue on each member, and a mesh event is an event on each. Transfers go through pinned staging
// memory.
//
// The caller may drop a buffer while work still uses it. So the mesh retains such memory, and the
// staging memory, with the events after which it can be released, and checks those events in later
// calls.

#include <gnuradio/qec/gpu/mesh.h>

#include "gpu/host/task_queue.h"
#include "gpu/mesh/staging_pool.h"
#include "gpu/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>

namespace gr::qec::gpu {
namespace {

constexpr size_t max_queues = 16;
/// A transfer waits for its queue's oldest one when the queue retains more staging memory than
/// this, in bytes or in regions. That keeps a fast caller from running far ahead.
constexpr size_t max_retained_bytes = size_t{256} << 20;
constexpr size_t max_retained_regions = 1024;

/// Throws std::invalid_argument unless a mesh of this size has the member.
void check_member(size_t member, size_t size) {
    if (member >= size)
        throw std::invalid_argument(
            fmt::format("there is no member {}: the mesh has 0 to {}", member, size - 1));
}

/// Returns whether all the events have ended, and waits up to `limit` for each. Work that has
/// failed has ended too. Its error is left for whoever waits for its queue.
bool has_ended(const std::vector<event_ptr>& events, std::chrono::microseconds limit = {}) {
    return std::ranges::all_of(events, [limit](const event_ptr& member_event) {
        try {
            return member_event->wait_for(limit);
        } catch (...) {
            return true;
        }
    });
}

/// Waits until all the events have ended, and ignores their errors. It calls `while_waiting`,
/// unless that is null, twenty times a second.
void await_end(const std::vector<event_ptr>& events, const std::function<void()>& while_waiting) {
    while (!has_ended(events, std::chrono::milliseconds(50)))
        if (while_waiting)
            while_waiting();
}

/// Returns the device that pins the staging memory: the first GPU among the members, or the host if
/// there is none. Memory that one GPU has pinned serves them all.
device& pinning_device(const std::vector<device*>& members) {
    const auto found = std::ranges::find_if(members, &device::is_cuda);
    return found != members.end() ? **found : host_device();
}

} // namespace

/// The members, queues and retained memory of a mesh. Buffers refer to it weakly, since they may
/// outlive it.
struct detail::mesh_state {
    /// Memory that enqueued work may still use.
    struct retained_memory {
        std::shared_ptr<const void> allocation;
        /// The size that counts towards the queue's limit. It is 0 for a buffer.
        size_t bytes;
        /// The memory is released when all these events have ended.
        std::vector<event_ptr> last_uses;
        /// The queue whose transfer uses this staging memory. It is null for a buffer, which any
        /// queue may use.
        const mesh_queue* user;
    };

    const std::vector<device*> members;
    const std::function<void()> while_waiting;
    staging_pool staging{pinning_device(members)};
    /// Guards `retained`, which is ordered oldest first.
    std::mutex mutex;
    std::list<retained_memory> retained;
    std::vector<std::unique_ptr<mesh_queue>> queues;

    mesh_state(const std::string& placement, const mesh_options& options)
        : members(open_members(placement)), while_waiting(options.while_waiting) {
        const size_t num_queues = options.num_queues;
        if (num_queues == 0 || num_queues > max_queues)
            throw std::invalid_argument(
                fmt::format("a mesh has 1 to {} queues, not {}", max_queues, num_queues));
        while (queues.size() < num_queues)
            queues.emplace_back(new mesh_queue(*this));
    }

    /// Records an event on every queue of every member. It skips a GPU that has failed, which takes
    /// no event and runs nothing.
    std::vector<event_ptr> record_on_all_queues() const {
        std::vector<event_ptr> ends;
        for (const std::unique_ptr<mesh_queue>& one_queue : queues) {
            for (const std::unique_ptr<gpu::queue>& on : one_queue->d_queues) {
                try {
                    ends.push_back(on->record());
                } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch)
                }
            }
        }
        return ends;
    }

    /// Releases the retained memory whose work has ended, without waiting.
    void release_ended() {
        // This is declared before the lock, so that the memory is freed after the mutex is
        // unlocked.
        std::list<retained_memory> ended;
        const std::lock_guard lock(mutex);
        // A queue's work ends in order. So once one of its entries has not ended, the driver need
        // not be asked about the later ones.
        std::vector<const mesh_queue*> busy;
        for (auto next = retained.begin(); next != retained.end();) {
            const auto item = next++;
            if (std::ranges::count(busy, item->user) > 0)
                continue;
            if (has_ended(item->last_uses))
                ended.splice(ended.end(), retained, item);
            else
                busy.push_back(item->user);
        }
    }

    /// Keeps the memory until its work has ended. If its queue now retains too much, this returns
    /// the events of the queue's oldest entry, for the caller to wait for. Otherwise it returns
    /// none.
    std::vector<event_ptr> retain(retained_memory added) {
        const mesh_queue* owner = added.user;
        release_ended();
        const std::lock_guard lock(mutex);
        retained.push_back(std::move(added));
        const retained_memory* oldest = nullptr;
        size_t bytes = 0;
        size_t count = 0;
        for (const retained_memory& item : retained) {
            if (item.user == owner) {
                bytes += oldest != nullptr ? item.bytes : 0;
                oldest = count++ == 0 ? &item : oldest;
            }
        }
        return bytes > max_retained_bytes || count > max_retained_regions
                   ? oldest->last_uses
                   : std::vector<event_ptr>();
    }
};

mesh_event::mesh_event(std::vector<event_ptr> events, event_scope scope)
    : d_points(std::move(events)), d_scope(scope) {}

bool mesh_event::wait_for(std::chrono::microseconds limit) const {
    using namespace std::chrono;
    if (d_scope == event_scope::queues_only)
        throw std::invalid_argument(
            "the event was recorded for queues only: record it for the host too, to wait there");
    const auto began = steady_clock::now();
    return std::ranges::all_of(d_points, [&](const event_ptr& member_event) {
        const auto waited = duration_cast<microseconds>(steady_clock::now() - began);
        return member_event->wait_for(std::clamp<microseconds>(limit - waited, 0us, 24h * 365));
    });
}

void mesh_event::synchronize() const {
    while (!wait_for(std::chrono::seconds(1))) {
    }
}

uint8_t* mesh_buffer::address(size_t member) const {
    check_member(member, d_shards->size());
    return (*d_shards)[member].get();
}

mesh_reading::mesh_reading(mesh_event landed, memory bytes, size_t size)
    : d_landed(std::move(landed)), d_bytes(std::move(bytes)), d_size(size) {}

std::span<const uint8_t> mesh_reading::get() const {
    d_landed.synchronize();
    return {d_bytes.get(), d_size};
}

mesh_queue::mesh_queue(detail::mesh_state& owner) : d_owner(owner) {
    for (device* member : owner.members)
        d_queues.push_back(member->make_queue());
}

/// Returns the range's begin and end.
std::pair<size_t, size_t> mesh_queue::bounds_of(const member_range& members) const {
    const size_t end = members.end.value_or(d_queues.size());
    if (members.begin >= end || end > d_queues.size())
        throw std::invalid_argument(
            fmt::format("the range [{}, {}) is empty or not within the mesh's members [0, {})",
                        members.begin, end, d_queues.size()));
    return {members.begin, end};
}

/// Throws if the buffer belongs to another mesh.
void mesh_queue::check_owner(const mesh_buffer& buffer) const {
    if (buffer.d_owner.lock().get() != &d_owner)
        throw std::invalid_argument("the buffer belongs to another mesh");
}

void mesh_queue::write(const mesh_buffer& to, std::span<const uint8_t> data, layout data_layout,
                       const member_range& members) {
    check_owner(to);
    const auto [begin, end] = bounds_of(members);
    const size_t shard = to.shard_bytes();
    const size_t stride = data_layout == layout::sharded ? shard : 0;
    const size_t before_last = (end - begin - 1) * stride;
    if (data.size() <= before_last || data.size() > before_last + shard)
        throw std::invalid_argument(
            fmt::format("{} data for {} shards of {} bytes must have {} to {} bytes, not {}",
                        data_layout == layout::sharded ? "sharded" : "replicated", end - begin,
                        shard, before_last + 1, before_last + shard, data.size()));
    const memory staged = d_owner.staging.allocate(data.size());
    std::ranges::copy(data, staged.get());
    for (size_t member = begin, first = 0; member < end; ++member, first += stride)
        d_queues[member]->copy(to.address(member), staged.get() + first,
                               std::min(shard, data.size() - first));
    await_end(d_owner.retain(
                  {staged, data.size(), record(event_scope::queues_only, members).d_points, this}),
              d_owner.while_waiting);
}

mesh_reading mesh_queue::read(const mesh_buffer& from, const member_range& members) {
    check_owner(from);
    const auto [begin, end] = bounds_of(members);
    const size_t shard = from.shard_bytes();
    const size_t bytes = (end - begin) * shard;
    const memory staged = d_owner.staging.allocate(bytes);
    for (size_t member = begin; member < end; ++member)
        d_queues[member]->copy(staged.get() + (member - begin) * shard, from.address(member),
                               shard);
    const mesh_event landed = record(event_scope::queues_and_host, members);
    await_end(d_owner.retain({staged, bytes, landed.d_points, this}), d_owner.while_waiting);
    return {landed, staged, bytes};
}

void mesh_queue::run(const std::function<void(queue&, size_t)>& enqueue,
                     const member_range& members) {
    for (auto [member, end] = bounds_of(members); member < end; ++member)
        enqueue(*d_queues[member], member);
}

mesh_event mesh_queue::record(event_scope scope, const member_range& members) {
    std::vector<event_ptr> events;
    run([&](queue& on, size_t) { events.push_back(on.record()); }, members);
    return {std::move(events), scope};
}

void mesh_queue::wait(const mesh_event& before, const member_range& members) {
    run(
        [&](queue& on, size_t) {
            for (const event_ptr& member_event : before.d_points) {
                // A GPU's queue would hold up the caller too, but without calling `while_waiting`.
                if (on.owner().is_cuda() && is_host_event(*member_event))
                    await_end({member_event}, d_owner.while_waiting);
                on.wait(member_event);
            }
        },
        members);
}

void mesh_queue::finish() {
    const mesh_event finished = record(event_scope::queues_and_host);
    await_end(finished.d_points, d_owner.while_waiting);
    finished.synchronize();
    d_owner.release_ended();
}

mesh::mesh(const std::string& members, const mesh_options& options)
    : d_state(std::make_shared<detail::mesh_state>(members, options)) {}

mesh::~mesh() { await_end(d_state->record_on_all_queues(), nullptr); }

std::string mesh::name() const { return placement_of(d_state->members); }
size_t mesh::size() const { return d_state->members.size(); }
size_t mesh::num_queues() const { return d_state->queues.size(); }

device& mesh::member(size_t index) const {
    check_member(index, size());
    return *d_state->members[index];
}

mesh_queue& mesh::queue(queue_id id) const {
    const auto index = static_cast<size_t>(id);
    if (index >= num_queues())
        throw std::invalid_argument(
            fmt::format("there is no queue {}: the mesh has 0 to {}", index, num_queues() - 1));
    return *d_state->queues[index];
}

mesh_buffer mesh::allocate(size_t shard_bytes) const {
    if (shard_bytes == 0)
        throw std::invalid_argument("a buffer's shards need at least a byte");
    d_state->release_ended();
    const auto shards = std::make_shared<std::vector<memory>>();
    for (device* member : d_state->members)
        shards->push_back(member->allocate(shard_bytes));
    mesh_buffer buffer;
    buffer.d_owner = d_state;
    buffer.d_shard_bytes = shard_bytes;
    // When the buffer's last copy goes, the mesh retains the shards until all work enqueued by then
    // has ended. If the mesh is already gone, so is its work.
    buffer.d_shards = {
        shards.get(), [allocation = shards, owner = buffer.d_owner](const void*) mutable {
            if (const std::shared_ptr<detail::mesh_state> state = owner.lock())
                state->retain({std::move(allocation), 0, state->record_on_all_queues(), nullptr});
        }};
    return buffer;
}

} // namespace gr::qec::gpu
