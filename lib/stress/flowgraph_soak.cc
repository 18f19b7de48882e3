// This file implements one run of the soak of a user's flowgraph, on either back end.
//
// Each edge gets a recorder, which is one more reader and copies the items to host memory. Each GPU
// block gets a checker, which runs every call on private copies of its ports. A copy has a guard on
// either side, and holds poison except while its call runs. So a block that reads outside its call,
// or leaves output unwritten, outputs something that depends on the poison, and that differs from
// the reference run. A block that writes where it must not is caught directly, by comparing that
// memory before and after the call.

#include "stress/flowgraph_soak.h"

#include "gpu/host_memory.h"
#include "stream/cuda_buffer.h"
#include "stress/rounding.h"
#include "stress/soak/soak_kernels.h"

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <random>

namespace gr::qec::stress {

/// The state that a run shares with the observers of its blocks and edges.
struct soak_run::shared_state {
    explicit shared_state(run_settings given) : settings(std::move(given)) {}

    const run_settings settings;
    /// In a reference run, a block holds this for the whole of a call.
    std::timed_mutex turn;
    /// Once this is set, nothing more is recorded or checked.
    std::atomic<bool> is_finished{false};
    /// This guards `first_broken_rule`.
    std::mutex mutex;
    std::optional<broken_rule> first_broken_rule;
};

namespace {

/// An edge's record holds this much, or one ring if that is more.
constexpr size_t min_record_bytes = 16 << 20;
/// A call gets at most this much of a port, unless it needs more, since all of it is copied.
constexpr size_t max_call_bytes = 256 << 10;
/// A guard holds one item, but no less than the first size and no more than the second.
constexpr size_t min_guard_bytes = 256;
constexpr size_t max_guard_bytes = 64 << 10;
/// How often a waiting block checks whether it should stop.
constexpr std::chrono::milliseconds soak_poll_period(20);

/// Waits for an event, and returns whether its work succeeded. The flowgraph reports an error.
bool succeeds(gpu::event& finished) {
    try {
        finished.wait();
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

} // namespace

/// Draws what differs from call to call. Without a seed, it gives the choices of a reference run.
class call_randomiser {
public:
    /// `index` tells the users of one seed apart.
    call_randomiser(std::optional<uint64_t> seed, size_t index)
        : d_is_reference(!seed), d_random(seed.value_or(0) * 1'000'003 + index) {}

    bool is_reference() const { return d_is_reference; }

    /// Returns a size from `min_items` to `max_items`. Half of the sizes are spread evenly over the
    /// orders of magnitude, and the others are the largest, so that the flowgraph makes progress.
    int size(int min_items, int max_items, size_t item_bytes) {
        if (max_items <= min_items)
            return max_items;
        max_items = std::clamp(static_cast<int>(max_call_bytes / item_bytes), min_items, max_items);
        if (d_is_reference || d_random() % 2 == 0)
            return max_items;
        const double exponent = std::uniform_real_distribution()(d_random);
        return min_items - 1 + static_cast<int>(std::pow(max_items - min_items + 1, exponent));
    }

    /// Returns the value of every byte that a call must not use.
    uint8_t poison() { return d_is_reference ? 0 : static_cast<uint8_t>(1 + d_random() % 255); }

    /// Keeps the queue busy for up to half a millisecond, in a quarter of the calls.
    void enqueue_random_pause(gpu::queue& queue) {
        if (!d_is_reference && d_random() % 4 == 0)
            enqueue_pause(queue, std::chrono::microseconds(d_random() % 500));
    }

private:
    const bool d_is_reference;
    std::mt19937_64 d_random;
};

/// Copies an edge's items to host memory. When that is full it holds the writer back, so that no
/// block ever reads an item that was not recorded.
class edge_recorder final : public stream::edge_observer {
public:
    edge_recorder(gr::block& writer, int port, gpu::device* device, size_t ring_bytes,
                  const call_randomiser& random, std::shared_ptr<soak_run::shared_state> shared)
        : d_edge{writer.unique_id(),
                 writer.alias(),
                 writer.name(),
                 port,
                 static_cast<size_t>(writer.output_signature()->sizeof_stream_item(port)),
                 {}},
          d_capacity(std::max(min_record_bytes, ring_bytes)), d_record(d_capacity),
          d_random(random), d_shared(std::move(shared)) {
        if (device != nullptr) {
            d_record.seen_by(*device);
            d_queue = device->make_queue();
        }
    }
    edge_recorder(const edge_recorder&) = delete;
    edge_recorder& operator=(const edge_recorder&) = delete;
    ~edge_recorder() override { finish(); }

    std::pair<long, int> key() const { return {d_edge.block_id, d_edge.port}; }
    uint64_t num_items() const { return d_num_bytes / d_edge.item_bytes; }
    bool is_full() const { return d_is_full; }

    /// Tells the recorder its position among the run's edges, which is final before items flow.
    void set_index(size_t index) { d_index = index; }

    void adjust(std::span<uint8_t> items) override {
        const std::vector<std::string>& references = d_shared->settings.reference_items;
        if (d_edge.item_bytes % sizeof(float) == 0 && d_index < references.size())
            undo_rounding(items, references[d_index], d_num_bytes);
    }

    int limit_space(int min_items, int num_free) override {
        const auto num_left = static_cast<int>((d_capacity - d_num_bytes) / d_edge.item_bytes);
        d_is_full = num_left < min_items;
        num_free = std::min(num_free, num_left);
        // A CPU block keeps its call sizes, since the rounding of VOLK's kernels depends on them.
        return d_queue ? d_random.size(min_items, num_free, d_edge.item_bytes) : num_free;
    }

    gpu::event_ptr on_items(std::span<const uint8_t> items,
                            const gpu::event_ptr& written) override {
        const std::lock_guard lock(d_mutex);
        if (d_shared->is_finished)
            return nullptr;
        const size_t num_bytes = std::min(items.size(), d_capacity - d_num_bytes);
        uint8_t* to = d_record.host() + d_num_bytes.fetch_add(num_bytes);
        if (!d_queue) {
            std::memcpy(to, items.data(), num_bytes);
            return nullptr;
        }
        d_queue->wait(written);
        d_queue->copy(to, items.data(), num_bytes);
        return d_last_copy = d_queue->record();
    }

    /// Waits for the copies, and returns the record. It is empty if the writer's work failed.
    recorded_edge finish() {
        const std::lock_guard lock(d_mutex);
        const bool is_valid = !d_last_copy || succeeds(*d_last_copy);
        d_edge.items = {d_record.host(), is_valid ? d_num_bytes.load() : 0};
        return d_edge;
    }

private:
    recorded_edge d_edge;
    /// The size of d_record, in bytes.
    const size_t d_capacity;
    gpu::shared_region d_record;
    call_randomiser d_random;
    const std::shared_ptr<soak_run::shared_state> d_shared;
    /// The queue of the copies. It is null if the writer is a CPU block.
    std::unique_ptr<gpu::queue> d_queue;
    std::atomic<size_t> d_index{0};
    std::atomic<size_t> d_num_bytes{0};
    std::atomic<bool> d_is_full{false};
    /// This keeps finish() and on_items() apart.
    std::mutex d_mutex;
    gpu::event_ptr d_last_copy;
};

/// Runs a GPU block's calls on guarded copies of their ports, and checks what they wrote.
class call_checker final : public stream::call_observer {
public:
    call_checker(gr::block& block, gpu::device& device, std::function<bool()> should_stop,
                 const call_randomiser& random, std::shared_ptr<soak_run::shared_state> shared)
        : d_block(block), d_alias(block.alias()), d_device(device),
          d_should_stop(std::move(should_stop)), d_random(random), d_shared(std::move(shared)) {}

    int choose_size(int min_items, int max_items, size_t item_bytes) override {
        return d_random.size(min_items, max_items, item_bytes);
    }

    int run_call(gpu::queue& queue, const stream::call_memory& ports,
                 const std::function<int(stream::call_memory&)>& work) override {
        std::unique_lock turn(d_shared->turn, std::defer_lock);
        while (d_random.is_reference() && !turn.try_lock_for(soak_poll_period))
            if (d_should_stop())
                return 0;
        staged_call call = lay_out(ports);
        stream::call_memory copies = addresses_in(call);
        const uint8_t poison = d_random.poison();

        d_random.enqueue_random_pause(queue);
        queue.fill(call.memory->on_device.get(), poison, call.num_bytes);
        for (size_t port = 0; port < ports.inputs.size(); ++port)
            queue.copy(copies.inputs[port].data(), ports.inputs[port].data(),
                       ports.inputs[port].size());
        enqueue_snapshot(queue, call, call.memory->before);
        finish_if_reference(queue);

        const int result = work(copies);

        // Only the produced items go back, since the next call may write the rest on another queue.
        for (size_t port = 0; port < ports.outputs.size(); ++port)
            queue.copy(ports.outputs[port].data(), copies.outputs[port].data(),
                       copies.outputs[port].size());
        enqueue_snapshot(queue, call, call.memory->after);
        queue.fill(call.memory->on_device.get(), poison, call.num_bytes);
        call.finished = queue.record();
        finish_if_reference(queue);
        const std::lock_guard lock(d_mutex);
        d_unchecked.push_back(std::move(call));
        return result;
    }

    void before_launches(gpu::queue& queue, const stream::call_memory& ports) override {
        if (d_last_poisoning)
            queue.wait(d_last_poisoning);
        d_random.enqueue_random_pause(queue);
        for (const std::span<uint8_t> space : ports.outputs)
            queue.fill(space.data(), d_random.poison(), space.size());
        d_last_poisoning = queue.record();
    }

    /// Waits for the calls so far, and checks them.
    void finish() {
        const std::lock_guard lock(d_mutex);
        for (const staged_call& call : d_unchecked)
            if (succeeds(*call.finished))
                check(call);
    }

private:
    /// The memory of one call, and two places on the host for snapshots of it.
    struct call_buffers {
        size_t capacity;
        gpu::memory on_device;
        gpu::shared_region before;
        gpu::shared_region after;
    };

    /// Where the copy of one port lies in a call's memory. The four offsets are in bytes, and bound
    /// the first guard, the items and the second guard.
    struct staged_port {
        bool is_input;
        int port;
        size_t item_bytes;
        /// The position in the stream of the first item. It is negative in an initial history.
        int64_t first_item;
        size_t begin, items_begin, items_end, end;

        /// Returns the ranges of offsets that the block must not change.
        std::vector<std::pair<size_t, size_t>> read_only_ranges() const {
            if (is_input)
                return {{begin, end}};
            return {{begin, items_begin}, {items_end, end}};
        }
    };

    /// The copies of all ports' items that one call of work() is given in place of the real ones.
    struct staged_call {
        std::vector<staged_port> ports;
        size_t num_bytes = 0;
        call_buffers* memory = nullptr;
        gpu::event_ptr finished;
    };

    /// Places a copy of each port, with the alignment that the port has in its ring.
    staged_call lay_out(const stream::call_memory& ports) {
        staged_call call;
        const auto add = [&](bool is_input, int port, std::span<uint8_t> items, int64_t first) {
            const size_t item_bytes =
                (is_input ? d_block.input_signature() : d_block.output_signature())
                    ->sizeof_stream_item(port);
            const size_t guard =
                util::round_up(std::min(item_bytes, max_guard_bytes), min_guard_bytes);
            const size_t begin = call.num_bytes + guard +
                                 reinterpret_cast<uintptr_t>(items.data()) % min_guard_bytes;
            const size_t end = util::round_up(begin + items.size() + guard, min_guard_bytes);
            call.ports.push_back({is_input, port, item_bytes, first, call.num_bytes, begin,
                                  begin + items.size(), end});
            call.num_bytes = end;
        };
        for (int port = 0; port < std::ssize(ports.inputs); ++port)
            add(true, port, ports.inputs[port],
                static_cast<int64_t>(d_block.nitems_read(port)) - d_block.history() + 1);
        for (int port = 0; port < std::ssize(ports.outputs); ++port)
            add(false, port, ports.outputs[port],
                static_cast<int64_t>(d_block.nitems_written(port)));
        call.memory = &buffers_for(call.num_bytes);
        return call;
    }

    static stream::call_memory addresses_in(const staged_call& call) {
        stream::call_memory copies;
        for (const staged_port& port : call.ports)
            (port.is_input ? copies.inputs : copies.outputs)
                .emplace_back(call.memory->on_device.get() + port.items_begin,
                              port.items_end - port.items_begin);
        return copies;
    }

    /// Checks the calls that have finished, and returns buffers that no other call uses. The latest
    /// call's are never reused, so that a pointer which the block kept from it leads to poison.
    call_buffers& buffers_for(size_t num_bytes) {
        const std::lock_guard lock(d_mutex);
        for (; d_unchecked.size() > 1 && d_unchecked.front().finished->wait_for({});
             d_unchecked.pop_front()) {
            if (!d_shared->is_finished)
                check(d_unchecked.front());
            d_free.push_back(d_unchecked.front().memory);
        }
        const auto found = std::ranges::find_if(
            d_free, [&](const call_buffers* buffers) { return buffers->capacity >= num_bytes; });
        if (found != d_free.end()) {
            call_buffers& buffers = **found;
            d_free.erase(found);
            return buffers;
        }
        const size_t capacity = std::bit_ceil(std::max(num_bytes, max_call_bytes));
        d_buffers.push_back({capacity, d_device.allocate(capacity), gpu::shared_region(capacity),
                             gpu::shared_region(capacity)});
        d_buffers.back().before.seen_by(d_device);
        d_buffers.back().after.seen_by(d_device);
        return d_buffers.back();
    }

    static void enqueue_snapshot(gpu::queue& queue, const staged_call& call,
                                 const gpu::shared_region& to) {
        for (const staged_port& port : call.ports)
            for (const auto& [begin, end] : port.read_only_ranges())
                queue.copy(to.host() + begin, call.memory->on_device.get() + begin, end - begin);
    }

    void finish_if_reference(gpu::queue& queue) const {
        if (!d_random.is_reference())
            return;
        const gpu::event_ptr finished = queue.record();
        while (!finished->wait_for(soak_poll_period) && !d_should_stop()) {
        }
    }

    /// Reports the first byte that a finished call changed but must not have.
    void check(const staged_call& call) const {
        const uint8_t* before = call.memory->before.host();
        const uint8_t* after = call.memory->after.host();
        for (const staged_port& port : call.ports) {
            for (const auto& [begin, end] : port.read_only_ranges()) {
                if (std::equal(before + begin, before + end, after + begin))
                    continue;
                const size_t offset =
                    std::mismatch(before + begin, before + end, after + begin).first - before;
                const std::lock_guard lock(d_shared->mutex);
                if (!d_shared->first_broken_rule)
                    d_shared->first_broken_rule = {d_alias, describe(port, offset)};
                return;
            }
        }
    }

    /// Describes the fault of a block that changed the byte at `offset`, which it may not write.
    static std::string describe(const staged_port& port, size_t offset) {
        const auto item_at = [&](size_t at) {
            return port.first_item +
                   static_cast<int64_t>((at - port.items_begin) / port.item_bytes);
        };
        if (offset >= port.items_begin && offset < port.items_end)
            return fmt::format("wrote to item {} of its input {}, but inputs are read-only",
                               item_at(offset), port.port);
        return fmt::format("wrote {} its {} {}, in a call that was given items {} to {}",
                           offset < port.items_begin ? "before the start of" : "past the end of",
                           port.is_input ? "input" : "output", port.port, port.first_item,
                           item_at(port.items_end) - 1);
    }

    /// The block is used only during its own calls, because the checker may outlive it.
    gr::block& d_block;
    const std::string d_alias;
    gpu::device& d_device;
    const std::function<bool()> d_should_stop;
    call_randomiser d_random;
    const std::shared_ptr<soak_run::shared_state> d_shared;
    /// The end of before_launches()'s latest fill. That may cover the output of the next call,
    /// which may be on another queue.
    gpu::event_ptr d_last_poisoning;

    /// This guards the three lists.
    std::mutex d_mutex;
    /// Buffers are never freed during a run, since a faulty block may still have a pointer to one.
    std::deque<call_buffers> d_buffers;
    std::vector<call_buffers*> d_free;
    /// The calls that have been enqueued but not checked, oldest first.
    std::deque<staged_call> d_unchecked;
};

soak_run::soak_run(run_settings settings)
    : d_shared(std::make_shared<shared_state>(std::move(settings))) {}

std::vector<uint64_t> soak_run::item_counts() const {
    const std::lock_guard lock(d_mutex);
    std::vector<uint64_t> counts(d_recorders.size());
    std::ranges::transform(d_recorders, counts.begin(), &edge_recorder::num_items);
    return counts;
}

/// Returns whether some edge's recorder is full.
bool soak_run::is_full() const {
    const std::lock_guard lock(d_mutex);
    return std::ranges::any_of(d_recorders, &edge_recorder::is_full);
}

std::optional<broken_rule> soak_run::first_broken_rule() const {
    const std::lock_guard lock(d_shared->mutex);
    return d_shared->first_broken_rule;
}

std::vector<recorded_edge> soak_run::finish() {
    d_shared->is_finished = true;
    const std::lock_guard lock(d_mutex);
    for (const std::shared_ptr<call_checker>& checker : d_checkers)
        checker->finish();
    std::vector<recorded_edge> edges(d_recorders.size());
    std::ranges::transform(d_recorders, edges.begin(), &edge_recorder::finish);
    return edges;
}

size_t soak_run::ring_bytes(size_t own_bytes) {
    if (d_shared->settings.max_ring_bytes == 0 || own_bytes <= d_shared->settings.max_ring_bytes)
        return own_bytes;
    d_has_shrunk_rings = true;
    return d_shared->settings.max_ring_bytes;
}

std::shared_ptr<stream::edge_observer>
soak_run::observe_edge(gr::block& writer, int port, gpu::device* device, size_t ring_bytes) {
    const std::lock_guard lock(d_mutex);
    auto recorder = std::make_shared<edge_recorder>(
        writer, port, device, ring_bytes,
        call_randomiser(d_shared->settings.seed, 2 * d_recorders.size()), d_shared);
    d_recorders.insert(
        std::ranges::upper_bound(d_recorders, recorder->key(), {}, &edge_recorder::key), recorder);
    for (size_t index = 0; index < d_recorders.size(); ++index)
        d_recorders[index]->set_index(index);
    return recorder;
}

std::shared_ptr<stream::call_observer>
soak_run::observe_calls(gr::block& block, gpu::device& device, std::function<bool()> should_stop) {
    const std::lock_guard lock(d_mutex);
    return d_checkers.emplace_back(std::make_shared<call_checker>(
        block, device, std::move(should_stop),
        call_randomiser(d_shared->settings.seed, 2 * d_checkers.size() + 1), d_shared));
}

/// Returns whether the block with that alias has left items in an input stream.
bool has_unread_input(const std::string& alias) {
    const block_sptr reader =
        cast_to_block_sptr(global_block_registry.block_lookup(pmt::intern(alias)));
    for (int port = 0; port < reader->detail()->ninputs(); ++port)
        if (stream::has_items_left(*reader, port, [] { return true; }))
            return true;
    return false;
}

} // namespace gr::qec::stress
