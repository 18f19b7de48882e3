// This file implements cuda_buffer, the gr::buffer that keeps a stream's items in device memory. It
// holds most of what relies on the internals of GNU Radio's runtime. docs/architecture.md lists
// those behaviours, and tests/stream/ checks each.
//
// The items are in an `edge`, which has a ring buffer on each device that they visit. A null device
// means the host memory that CPU blocks use. The design rests on these invariants:
//
// - GNU Radio's read and write indices only count items. An address is computed from the item's
//   position in the stream, so the ring buffers can be allocated in start(), when all readers are
//   known.
// - An item is published when its kernel has been enqueued, which may be long before it is written.
//   A GPU block's queue waits for it, and a CPU block's thread waits in _read_pointer(). A CPU
//   writer waits for its space in write_pointer().
// - GNU Radio runs each block on a thread of its own, so the calling thread identifies the reader.

#include "stream/cuda_buffer.h"

#include "stream/alarm.h"
#include "stream/block_lifecycle.h"
#include "stream/run_observer.h"
#include "util/mutex_owner.h"
#include "util/per_process.h"
#include "util/portable.h"
#include "util/spin_wait.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/prefs.h>
#include <gnuradio/top_block.h>

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <thread>

namespace gr::qec::stream {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// GNU Radio's indices count items modulo this number. They are never used as addresses, so a ring
/// buffer's size need not be known when readers attach, nor be a multiple of the item size.
constexpr unsigned index_period = 1U << 30;

/// A writer is offered one ring buffer divided by this at a time, so that writing, copying and
/// reading overlap.
constexpr int calls_per_ring = 4;

/// Returns how long an edge counts as busy after items have moved on it, which is the preference
/// qec/awake_us. Throws std::invalid_argument if that is out of range.
std::chrono::microseconds configured_busy_time() {
    constexpr long max_us = 100'000; // A spinning block sees no stop or message.
    const long time = gr::prefs::singleton()->get_long("qec", "awake_us", 100);
    if (time < 0 || time > max_us)
        throw std::invalid_argument(
            fmt::format("the preference qec/awake_us must be from 0 to {}, not {}", max_us, time));
    return std::chrono::microseconds(time);
}

/// A trickle is a write of at most max_trickle_bytes for which no reader is spinning. It wakes up
/// to max_woken_blocks downstream blocks at once, rather than each in turn, and they spin for up to
/// woken_spin_time until the items reach them.
constexpr size_t max_trickle_bytes = 64 << 10;
constexpr size_t max_woken_blocks = 8;
constexpr auto woken_spin_time = 400us;

/// The device of the block that runs on this thread. It is null unless that is a GPU block.
thread_local gpu::device* this_thread_device = nullptr;
/// The life cycle of the block that runs on this thread. It is null unless that is a qec block.
thread_local block_lifecycle* this_thread_lifecycle = nullptr;

/// This guards the connections between blocks and buffers. Blocks start in parallel, and rewire
/// each other's buffers as they do.
struct wiring_mutex : std::mutex {};

/// Returns a GPU block's device, or null for a CPU block.
gpu::device* device_of(const gr::block& block) {
    const block_lifecycle* lifecycle = block_lifecycle::of(block);
    return lifecycle != nullptr ? lifecycle->device() : nullptr;
}

/// Returns the block's ring_bytes option, or 0 if it has not set one.
size_t requested_ring_bytes_of(const gr::block& block) {
    const block_lifecycle* lifecycle = block_lifecycle::of(block);
    return lifecycle != nullptr ? lifecycle->ring_bytes() : 0;
}

/// Returns the size of a ring buffer for which no block has requested one. Beside a GPU, it holds
/// tens of milliseconds of shots, so that one slow shot stalls nothing.
size_t default_ring_bytes(size_t item_bytes, bool touches_cuda) {
    return touches_cuda ? std::clamp<size_t>(item_bytes << 21, 2 << 20, 64 << 20)
                        : std::clamp<size_t>(item_bytes << 15, 256 << 10, 16 << 20);
}

/// Returns the size of a ring buffer that holds what a GPU block has in flight, within a limit.
size_t bytes_in_flight(const gr::block& reader, size_t item_bytes) {
    const block_lifecycle* lifecycle = block_lifecycle::of(reader);
    return std::min<size_t>(lifecycle != nullptr ? lifecycle->items_in_flight() * item_bytes : 0,
                            256 << 20);
}

/// Returns the smallest output space with which the block's work() can be called.
int min_call_size_of(gr::block& writer) {
    return std::max(writer.output_multiple(), writer.min_noutput_items());
}

/// Returns whether any reader of any of the block's outputs has not yet ended.
bool has_readers_left(const gr::block& writer) {
    for (int port = 0; port < num_outputs(writer); ++port) {
        const buffer_sptr output = writer.detail()->output(port);
        for (size_t reader = 0; reader < output->nreaders(); ++reader)
            if (!has_reached_end(*output->reader(reader)->link()))
                return true;
    }
    return false;
}

/// Wakes the block's thread, and makes the scheduler look at its inputs again.
void notify_input_changed(block_detail& block) {
    tpb_detail& scheduling = block.d_tpb;
    {
        const gr::thread::scoped_lock lock(scheduling.mutex);
        scheduling.input_changed = true;
    }
    scheduling.input_cond.notify_one();
}

/// Returns the number of items from one index to a later one.
unsigned distance(unsigned from, unsigned to) { return (to - from) % index_period; }

/// Raises a CPU writer's limit on the items of a call, to suit the ring buffer that replaces its
/// stock buffer. GNU Radio limits such calls to the stock buffer's size, and marks that limit as
/// the user's. A limit of about that size is therefore taken to be GNU Radio's own, and any other
/// is kept.
void raise_call_limit(gr::block& writer, const block_sptr& reader, int stock_items,
                      size_t item_bytes) {
    const auto stock_bytes =
        2 * static_cast<size_t>(gr::prefs::singleton()->get_long("DEFAULT", "buffer_size", 32768));
    const int limit = writer.max_noutput_items();
    if (limit < std::max(2, static_cast<int>(stock_bytes / item_bytes)) || limit > stock_items)
        return;
    gpu::device* device = device_of(*reader);
    const size_t requested_bytes =
        requested_ring_bytes_of(*reader) != 0
            ? requested_ring_bytes_of(*reader)
            : default_ring_bytes(item_bytes, device && device->is_cuda());
    const size_t ring_bytes =
        util::round_up(requested_bytes, device ? device->properties().granule : 1);
    writer.set_max_noutput_items(
        static_cast<int>(std::clamp<size_t>(ring_bytes / item_bytes / 2, limit, index_period)));
}

/// The factory that an io_signature names to make GNU Radio create cuda_buffers.
class cuda_buffer_type final : public gr::buffer_type_base {
public:
    cuda_buffer_type() : buffer_type_base("gr::qec::cuda_buffer") {}

    /// Creates an output buffer for `writer`. If `owner` is another block, it is a reader for which
    /// GNU Radio replaces the writer's stock buffer, without saying on which port.
    buffer_sptr make_buffer(int num_items, size_t item_bytes, uint64_t lcm, uint32_t multiple,
                            block_sptr writer, block_sptr owner) const override {
        std::vector<buffer_sptr> candidates;
        if (writer != owner) {
            for (int port = 0; port < writer->detail()->noutputs(); ++port)
                candidates.push_back(writer->detail()->output(port));
            raise_call_limit(*writer, owner, num_items, item_bytes);
        }
        return std::make_shared<cuda_buffer>(num_items, item_bytes, lcm, multiple, writer,
                                             std::move(candidates));
    }
};

const cuda_buffer_type buffer_type_instance;

} // namespace

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
buffer_type cuda_buffer::get_buffer_type() const { return buffer_type_instance; }

/// Returns a signature with the same ports, which makes GNU Radio use this buffer for them.
io_signature::sptr cuda_buffer::typed(const io_signature::sptr& plain) {
    // A replacement buffer takes its type from the reader's output signature, so an empty signature
    // is typed too. Later GNU Radio releases keep no item size for it, but still ask for one.
    std::vector<int> sizes = plain->sizeof_stream_items();
    if (sizes.empty())
        sizes.push_back(1);
    return io_signature::makev(plain->min_streams(), plain->max_streams(), sizes,
                               gr_vector_buffer_type(sizes.size(), buffer_type_instance));
}

/// Returns whether every port of the signature uses this buffer.
bool cuda_buffer::is_typed(const io_signature::sptr& signature) {
    return std::ranges::all_of(signature->stream_buffer_types(), [](const buffer_type_base& type) {
        return type == buffer_type_instance;
    });
}

/// Throws std::runtime_error if an input's ring buffer can never hold the required number of items.
void cuda_buffer::check_forecast(gr::block& block, const gr_vector_int& num_required) {
    for (int port = 0; port < std::ssize(num_required); ++port) {
        const int max_items = input_capacity(block, port);
        if (of_input(block, port).d_edge && num_required[port] > max_items)
            throw std::runtime_error(fmt::format(
                "{} needs {} items on input {}, but its ring holds {}: raise ring_bytes",
                block.alias(), num_required[port], port, max_items));
    }
}

cuda_buffer::cuda_buffer(int num_items, size_t item_bytes, uint64_t downstream_lcm,
                         uint32_t downstream_multiple, const block_sptr& writer,
                         std::vector<buffer_sptr> replaced_candidates)
    : gr::buffer(buffer_mapping_type::double_mapped, num_items, item_bytes, downstream_lcm,
                 downstream_multiple, writer),
      d_replaced_candidates(std::move(replaced_candidates)), d_writer_device(device_of(*writer)) {
    d_bufsize = num_items;
    // spin_while_blocked() asks who holds the mutex.
    util::make_error_checking(d_mutex.native_handle());
}

cuda_buffer::~cuda_buffer() {
    // A forked child leaks the ring buffers, since the threads of their queues are in the parent.
    if (d_flowgraph && d_flowgraph->is_inherited())
        std::ignore = d_edge.release();
}

cuda_buffer& cuda_buffer::of_input(gr::block& block, int port) {
    return static_cast<cuda_buffer&>(*block.detail()->input(port)->buffer());
}

cuda_buffer& cuda_buffer::of_output(gr::block& block, int port) {
    return static_cast<cuda_buffer&>(*block.detail()->output(port));
}

// --- Wiring ---

/// Gives each input of a GPU block a cuda_buffer, where rewiring has left it one of GNU Radio's
/// own.
void cuda_buffer::replace_stock_inputs(gr::block& block) {
    const std::lock_guard lock(util::per_process<wiring_mutex>());
    for (int port = 0; device_of(block) != nullptr && port < num_inputs(block); ++port) {
        const buffer_sptr current = block.detail()->input(port)->buffer();
        if (std::dynamic_pointer_cast<cuda_buffer>(current))
            continue;
        const block_sptr writer = current->link();
        const auto replacement = std::make_shared<cuda_buffer>(
            current->bufsize(), current->get_sizeof_item(), current->get_downstream_lcm_nitems(),
            current->get_max_reader_output_multiple(), writer, std::vector<buffer_sptr>{});
        writer->detail()->set_output(port_of(*writer, *current), replacement);
        replacement->take_readers_from(current);
    }
}

/// Allocates new ring buffers for each of the block's edges, unless a neighbour has done so in this
/// run.
void cuda_buffer::begin_run(gr::block& block, const std::shared_ptr<flowgraph_state>& flowgraph) {
    replace_stock_inputs(block);
    const std::lock_guard lock(util::per_process<wiring_mutex>());
    const block_detail_sptr ports = block.detail();
    this_thread_device = device_of(block);
    this_thread_lifecycle = block_lifecycle::of(block);

    std::vector<buffer_sptr> buffers;
    for (int port = 0; port < ports->ninputs(); ++port)
        buffers.push_back(ports->input(port)->buffer());
    for (int port = 0; port < ports->noutputs(); ++port)
        buffers.push_back(ports->output(port));

    for (const buffer_sptr& buffer : buffers) {
        auto* qec_buffer = dynamic_cast<cuda_buffer*>(buffer.get());
        if (qec_buffer != nullptr && std::exchange(qec_buffer->d_flowgraph, flowgraph) != flowgraph)
            qec_buffer->make_edge();
    }
}

/// Allocates the ring buffers for a run in place of begin_run(), with `items` in them as the last
/// before the position `end`.
void cuda_buffer::resume(const std::shared_ptr<flowgraph_state>& flowgraph, int64_t end,
                         std::span<const uint8_t> items) {
    const std::lock_guard lock(util::per_process<wiring_mutex>());
    const size_t num_items = items.size() / d_sizeof_item;
    d_flowgraph = flowgraph;
    make_edge(num_items);
    if (num_items > 0)
        d_edge->preload({end - static_cast<int64_t>(num_items), end}, items.data());
    d_num_published = end;
}

/// Returns the value of GNU Radio's read or write index at a position in the stream.
unsigned cuda_buffer::index_of(int64_t position) {
    return static_cast<unsigned>(position) % index_period;
}

int cuda_buffer::num_unread(const gr::buffer_reader& reader) const {
    return static_cast<int>(distance(reader.get_read_index(), d_write_index));
}

/// Moves every reader of `old` to this buffer, with its history and its sample delay.
void cuda_buffer::take_readers_from(const buffer_sptr& old) {
    const buffer_sptr self = link()->detail()->output(port_of(*link(), *this));
    while (old->nreaders() > 0) {
        const gr::buffer_reader* reader = old->reader(0);
        const block_sptr block = reader->link();
        int port = 0;
        while (block->detail()->input(port).get() != reader)
            ++port;
        block->detail()->set_input(port,
                                   buffer_add_reader(self, reader->items_available(), block,
                                                     static_cast<int>(reader->sample_delay())));
    }
}

/// Repairs two things whenever a reader attaches. GNU Radio refuses readers of mixed kinds by
/// remembering a transfer type, so this clears that. It also replaces a CPU block's buffer once for
/// each GPU reader, which strands the readers attached before, so this moves them here.
void cuda_buffer::adopt_attached_readers() {
    d_transfer_type = transfer_type::DEFAULT_INVALID;
    const std::vector<buffer_sptr> candidates = std::exchange(d_replaced_candidates, {});
    if (!candidates.empty())
        take_readers_from(candidates.at(port_of(*link(), *this)));
}

/// Allocates the ring buffers for a run. Their size is the writer's request, or else the readers'
/// largest, or else the default. It is raised to hold twice the smallest call of each block, with
/// its history, and to hold `min_items`.
void cuda_buffer::make_edge(size_t min_items) {
    const block_sptr writer = link();
    const int port = port_of(*writer, *this);
    writer->expand_minmax_buffer(port);
    double needed_items = std::max(2.0 * min_call_size_of(*writer),
                                   static_cast<double>(writer->min_output_buffer(port)));
    std::vector<gpu::device*> reader_devices;
    size_t requested_bytes = 0;
    bool touches_cuda = d_writer_device != nullptr && d_writer_device->is_cuda();
    for (const gr::buffer_reader* reader : d_readers) {
        const block_sptr block = reader->link();
        const double items_per_call = std::ceil(block->output_multiple() / block->relative_rate());
        needed_items = std::max(needed_items, 2 * (items_per_call + block->history() - 1));
        requested_bytes = std::max(requested_bytes, requested_ring_bytes_of(*block));
        reader_devices.push_back(device_of(*block));
        touches_cuda |= reader_devices.back() != nullptr && reader_devices.back()->is_cuda();
    }
    requested_bytes =
        requested_ring_bytes_of(*writer) != 0 ? requested_ring_bytes_of(*writer) : requested_bytes;
    if (requested_bytes == 0) {
        requested_bytes = default_ring_bytes(d_sizeof_item, touches_cuda);
        for (const gr::buffer_reader* reader : d_readers)
            requested_bytes =
                std::max(requested_bytes, bytes_in_flight(*reader->link(), d_sizeof_item));
    }
    const std::shared_ptr<run_observer> observer = current_observer();
    const size_t bytes =
        std::max(observer ? observer->ring_bytes(requested_bytes) : requested_bytes,
                 std::max(static_cast<size_t>(needed_items), min_items) * d_sizeof_item);
    if (bytes / d_sizeof_item > index_period / 2)
        throw std::invalid_argument(fmt::format("a ring of {} bytes would hold more than {} items",
                                                bytes, index_period / 2));

    d_busy_time = configured_busy_time();
    const bool may_spin = d_busy_time > 0us && util::max_spinning_threads() > 0;
    d_forecast.reset(may_spin ? 2 * d_busy_time : clock::duration::max());
    d_edge.reset();
    d_num_published = d_offered_end = 0;
    d_edge = std::make_unique<stream::edge>(d_sizeof_item, bytes, d_writer_device, reader_devices);
    // The scheduler takes d_bufsize to be the capacity plus one, and refuses a forecast beyond the
    // capacity.
    d_bufsize = d_edge->capacity() + 1;
    d_observer = observer ? observer->observe_edge(*writer, port, d_writer_device, bytes) : nullptr;
}

// --- The scheduler's hooks ---

/// Runs `action`, and fails the flowgraph if it throws. An exception that reached the scheduler
/// would end one thread and leave the flowgraph hanging.
template <class Action>
void cuda_buffer::run_guarded(Action action) {
    try {
        action();
    } catch (const std::exception&) {
        d_flowgraph->fail(link(), std::current_exception());
    }
}

/// Converts one of GNU Radio's indices, which wrap round, to a position in the stream.
int64_t cuda_buffer::position_of(unsigned index) const {
    const int64_t published = d_num_published;
    return published - distance(index, static_cast<unsigned>(published));
}

int64_t cuda_buffer::read_position(gr::block& block, int port) {
    return of_input(block, port).position_of(block.detail()->input(port)->get_read_index());
}

/// Advances an index. GNU Radio calls this whenever items are produced or consumed, so it also
/// marks the edge as busy, unless the next items are known to come much later.
unsigned cuda_buffer::index_add(unsigned index, unsigned count) {
    d_busy_until = clock::now() + (d_forecast.is_steady() ? 0us : d_busy_time);
    ++d_num_index_moves;
    return (index + count) % index_period;
}

/// Spins while `is_blocked` holds, for as long as the edge is busy or until `min_deadline`, because
/// the scheduler would otherwise put the block to sleep. The scheduler holds the buffer's mutex, so
/// this releases it meanwhile to let the other end move. It returns at once if the calling thread
/// does not hold the mutex.
void cuda_buffer::spin_while_blocked(const std::function<bool()>& is_blocked,
                                     clock::time_point min_deadline) {
    gr::thread::mutex& buffer_mutex = *mutex();
    const auto deadline = [&] { return std::max(min_deadline, d_busy_until.load()); };
    while (is_blocked() && !d_done && clock::now() < deadline() &&
           util::is_held_by_this_thread(buffer_mutex.native_handle())) {
        const unsigned seen = d_num_index_moves;
        buffer_mutex.unlock();
        if (this_thread_lifecycle != nullptr)
            this_thread_lifecycle->on_idle();
        if (!util::spin_until(deadline(),
                              [&] { return d_num_index_moves != seen && buffer_mutex.try_lock(); }))
            return buffer_mutex.lock();
    }
}

/// Prepares a reader that has no items for the next write of a steady source, and returns the time
/// until which it should spin. Before the write's window, the reader may sleep, and an alarm brings
/// it back here. The scheduler does that sleep, so messages and other inputs still wake the block.
clock::time_point cuda_buffer::expect_next_write() {
    const std::optional<arrival_forecast::window> window = d_forecast.next_window();
    const block_sptr reader = window ? calling_reader() : nullptr;
    if (!reader)
        return {};
    if (clock::now() < window->begin) {
        run_guarded([&] {
            set_alarm(window->begin, [ports = reader->detail()] { notify_input_changed(*ports); });
        });
        return {};
    }
    d_forecast.record_awake();
    return window->end;
}

/// Wakes the blocks that new items will pass through, breadth first, and makes them spin until the
/// items come. The search goes no further than a CPU block.
void cuda_buffer::wake_downstream_blocks() {
    std::vector<cuda_buffer*> edges{this};
    size_t num_woken = 0;
    for (size_t next = 0; next < edges.size(); ++next) {
        edges[next]->d_busy_until = clock::now() + woken_spin_time;
        for (const gr::buffer_reader* reader : edges[next]->d_readers) {
            if (++num_woken > std::min(max_woken_blocks, util::max_spinning_threads()))
                return;
            const block_sptr block = reader->link();
            notify_input_changed(*block->detail());
            for (int port = 0; device_of(*block) != nullptr && port < num_outputs(*block); ++port)
                edges.push_back(&of_output(*block, port));
        }
    }
}

/// Returns the number of items that a reader is offered. GNU Radio also calls this when a reader
/// attaches, just after it sets the transfer type, which is how that case is recognised.
unsigned cuda_buffer::index_sub(unsigned write_index, unsigned read_index) {
    if (d_transfer_type != transfer_type::DEFAULT_INVALID) {
        adopt_attached_readers();
        return distance(read_index, write_index);
    }
    if (const auto is_empty = [&] { return d_write_index == read_index; }; is_empty())
        spin_while_blocked(is_empty,
                           d_forecast.is_steady() ? expect_next_write() : clock::time_point());
    const unsigned count = distance(read_index, d_write_index);
    const bool awaits_downloads =
        d_writer_device != nullptr && this_thread_device == nullptr && calling_reader() != nullptr;
    return awaits_downloads ? limit_to_next_download(count) : count;
}

/// Limits a CPU reader's offer to the items that have reached the host, plus the next download. If
/// it were offered all published items, it would wait for the newest batch, and the GPU would run
/// out of work meanwhile.
unsigned cuda_buffer::limit_to_next_download(unsigned num_available) {
    if (!d_edge || num_available == 0)
        return num_available;
    const auto announced = static_cast<int64_t>(d_abs_write_offset);
    // A reader that did not take the last offer may need more items, as may one at the end of the
    // stream.
    const bool offers_all = d_done || d_offer_is_untaken;
    const int64_t end =
        offers_all ? announced : std::min(announced, d_edge->end_of_next_download());
    d_offered_end = std::max<int64_t>(d_offered_end, end);
    const int64_t held_back = std::min<int64_t>(announced - d_offered_end, num_available);
    if (held_back > 0) {
        d_offer_is_untaken = true;
        notify_input_changed(*calling_reader()->detail());
    }
    return num_available - held_back;
}

/// Returns the reader whose thread is calling, or null if the caller is not a reader's thread.
block_sptr cuda_buffer::calling_reader() const {
    for (const gr::buffer_reader* reader : d_readers)
        if (block_sptr block = reader->link();
            block->detail()->threaded &&
            pthread_equal(block->detail()->thread, pthread_self()) != 0)
            return block;
    return nullptr;
}

/// Returns the number of items that the slowest reader has yet to consume.
unsigned cuda_buffer::max_unread() const {
    unsigned max_items = 0;
    for (const gr::buffer_reader* reader : d_readers)
        max_items = std::max(max_items, distance(reader->get_read_index(), d_write_index));
    return max_items;
}

/// Recomputes how much space the writer is offered at once. A block may raise its smallest call as
/// it runs, as one for tagged streams does. If the ring buffer is too small for that, this fails
/// the flowgraph and returns false.
bool cuda_buffer::update_call_size(const block_sptr& writer) {
    const int min_items = min_call_size_of(*writer);
    d_max_items_per_call =
        std::max(min_items, static_cast<int>(d_edge->capacity() / calls_per_ring));
    if (min_items <= d_edge->capacity() / 2)
        return true;
    const std::runtime_error error(
        fmt::format("{} needs room for twice {} items, but its ring holds {}: raise ring_bytes",
                    writer->alias(), min_items, d_edge->capacity()));
    d_flowgraph->fail(writer, std::make_exception_ptr(error));
    d_bufsize = INT_MAX; // Otherwise the scheduler would throw, and then hang.
    return false;
}

/// Returns whether the writer must end, because the flowgraph has failed or all its readers have
/// ended. GNU Radio would end it only when the ring buffer is full, which can take a slow source
/// hours.
bool cuda_buffer::should_end(const gr::block& writer) const {
    return (d_flowgraph->has_failed() && d_flowgraph->should_end(&writer)) ||
           (d_done && !has_readers_left(writer));
}

/// Returns the number of items that the writer may write now, and prunes the tags that all readers
/// have passed. Returning 0 with d_done set makes the scheduler end the writer.
int cuda_buffer::space_available() {
    if (!d_edge) {
        // Every start() has returned, and none has allocated this buffer's ring buffers.
        if (!std::exchange(d_done, true) && !d_flowgraph) {
            const std::logic_error error("start() must call that of its gpu_ports, at either end");
            std::make_shared<flowgraph_state>()->fail(link(), std::make_exception_ptr(error));
        }
        return 0;
    }
    if (const block_sptr writer = link(); !update_call_size(writer) || should_end(*writer)) {
        d_done = true;
        return 0;
    }
    spin_while_blocked([this] { return max_unread() == d_edge->capacity(); });
    uint64_t min_items_read = UINT64_MAX;
    for (const gr::buffer_reader* reader : d_readers)
        min_items_read = std::min(min_items_read, reader->nitems_read());
    if (!d_readers.empty() && min_items_read != d_last_min_items_read)
        prune_tags(std::exchange(d_last_min_items_read, min_items_read));
    const int num_free =
        std::min(d_max_items_per_call, static_cast<int>(d_edge->capacity() - max_unread()));
    if (!d_observer)
        return num_free;
    const block_sptr writer = link();
    return d_observer->limit_space(
        util::round_up(min_call_size_of(*writer), writer->output_multiple()), num_free);
}

/// Returns the address of the next item on the writer's device. For a CPU writer, it first waits
/// until the GPU has read the items that the call may overwrite.
void* cuda_buffer::write_pointer() {
    if (!d_edge)
        return nullptr;
    d_written = nullptr;
    if (d_writer_device == nullptr) {
        run_guarded([this] {
            // If the counts differ, unlock() has zeroed GNU Radio's, and no qec block is left on
            // this edge to call begin_run().
            if (d_abs_write_offset != static_cast<uint64_t>(d_num_published)) {
                d_edge->drop_reader_rings();
                d_num_published = static_cast<int64_t>(d_abs_write_offset);
            }
            d_edge->before_host_write({d_num_published, d_num_published + d_max_items_per_call});
        });
    }
    return d_edge->address(d_writer_device, d_num_published);
}

/// Publishes the items that the writer has just produced, which starts their copies to other
/// devices.
void cuda_buffer::post_work(int num_items) {
    const item_range items{d_num_published, d_num_published + num_items};
    const bool is_small = num_items * d_sizeof_item <= max_trickle_bytes;
    const clock::time_point now = clock::now();
    const bool is_awaited = d_forecast.record_write(now, is_small);
    const bool is_trickle = is_small && !is_awaited && now > d_busy_until.load();
    if (is_trickle && d_busy_time > 0us && util::max_spinning_threads() > 1)
        wake_downstream_blocks();
    run_guarded([&] {
        if (d_writer_device != nullptr && !d_written)
            throw std::logic_error("it produced items before mark_work_done()");
        if (d_observer && d_writer_device == nullptr)
            d_observer->adjust(
                {d_edge->address(nullptr, items.begin), items.size() * d_sizeof_item});
        d_edge->publish(items, d_written);
        if (d_observer)
            show_to_observer(items);
    });
    d_num_published = items.end;
}

/// Lets the observer read the writer's new items, as one more reader on the writer's device.
void cuda_buffer::show_to_observer(item_range items) {
    const gpu::event_ptr read = d_observer->on_items(
        {d_edge->address(d_writer_device, items.begin), items.size() * d_sizeof_item}, d_written);
    if (read)
        d_edge->after_read(d_writer_device, items, read);
}

/// Returns the address of an item on the calling reader's device. For a CPU reader of a GPU block,
/// it first waits until the offered items have been downloaded.
const void* cuda_buffer::_read_pointer(unsigned read_index) {
    if (!d_edge)
        return nullptr;
    const int64_t first = position_of(read_index);
    if (this_thread_device != nullptr)
        return d_edge->address(this_thread_device, first);
    if (d_writer_device != nullptr && calling_reader() != nullptr &&
        device_of(*calling_reader()) == nullptr) {
        d_offer_is_untaken = false;
        run_guarded([&] { d_edge->before_host_read({first, d_offered_end}); });
        // The items may never have been written, and ending its thread is the only way to keep a
        // stock block from reading them. The scheduler has marked the block's earlier inputs as in
        // use, so those are released first.
        if (d_flowgraph->is_abandoned()) {
            const block_detail_sptr ports = calling_reader()->detail();
            for (int port = 0; ports->input(port)->buffer().get() != this; ++port)
                ports->input(port)->buffer()->decrement_active();
            end_calling_block(*calling_reader(), d_flowgraph->has_failed());
        }
    }
    return d_edge->address(nullptr, first);
}

// --- What blocks need to know about their flowgraph ---

/// Closes the streams of a block whose work() will never be called, so that its neighbours end too.
void end_without_work(gr::block& block) {
    const std::lock_guard lock(util::per_process<wiring_mutex>());
    for (int port = 0; port < block.detail()->ninputs(); ++port)
        block.detail()->input(port)->set_done(true);
    for (int port = 0; port < block.detail()->noutputs(); ++port)
        block.detail()->output(port)->set_done(true);
}

/// Marks a block as done although it has not returned WORK_DONE, and wakes its neighbours so that
/// they end too.
void mark_ended(gr::block& block) {
    block.detail()->set_done(true);
    block.detail()->d_tpb.notify_neighbors(block.detail().get());
    block.notify_msg_neighbors();
}

/// Ends the calling thread, which must be the block's. The block's streams are closed only if the
/// flowgraph `has_failed`.
void end_calling_block(gr::block& block, bool has_failed) {
    if (has_failed)
        mark_ended(block);
    throw boost::thread_interrupted();
}

int num_inputs(const gr::block& block) { return block.detail()->ninputs(); }
int num_outputs(const gr::block& block) { return block.detail()->noutputs(); }

int port_of(gr::block& writer, const gr::buffer& buffer) {
    int port = 0;
    while (writer.detail()->output(port).get() != &buffer)
        ++port;
    return port;
}

int input_capacity(const gr::block& block, int port) {
    return block.detail()->input(port)->max_possible_items_available();
}

/// Returns the number of items that this input still holds, or nothing if its stream is still open.
std::optional<int> items_left_at_end(const gr::block& block, int port) {
    const buffer_reader_sptr input = block.detail()->input(port);
    return input->done() ? std::optional(input->items_available()) : std::nullopt;
}

/// Returns whether the block has reached the end of its streams.
bool has_reached_end(gr::block& block) { return block.detail() && block.detail()->done(); }

/// Returns whether this input's writer has ended, and the block has consumed all its items.
bool is_input_exhausted(gr::block& block, int port) {
    return has_reached_end(*block.detail()->input(port)->buffer()->link()) &&
           !has_items_left(block, port, [] { return true; });
}

/// Returns whether this input has items that the block never consumed.
bool has_items_left(gr::block& block, int port, const std::function<bool()>& stop_waiting) {
    const buffer_reader_sptr input = block.detail()->input(port);
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        const bool writer_has_ended = has_reached_end(*input->buffer()->link());
        const gr::thread::scoped_lock lock(*input->mutex());
        if (input->buffer()->nitems_written() > input->nitems_read())
            return true;
        if (writer_has_ended || stop_waiting())
            return false;
    }
}

bool has_reader_ended(gr::block& block) {
    for (int port = 0; port < block.detail()->noutputs(); ++port) {
        const buffer_sptr output = block.detail()->output(port);
        const gr::thread::scoped_lock lock(*output->mutex());
        if (output->done())
            return true;
    }
    return false;
}

std::set<block_sptr> connected_blocks(const block_sptr& block) {
    const std::lock_guard lock(util::per_process<wiring_mutex>());
    std::set<block_sptr> seen{block};
    std::vector<block_detail_sptr> to_visit{block->detail()};
    const auto visit = [&](const block_sptr& other) {
        if (seen.insert(other).second)
            to_visit.push_back(other->detail());
    };
    while (!to_visit.empty()) {
        const block_detail_sptr ports = to_visit.back();
        to_visit.pop_back();
        for (int port = 0; port < ports->ninputs(); ++port)
            visit(ports->input(port)->buffer()->link());
        for (int port = 0; port < ports->noutputs(); ++port)
            for (size_t reader = 0; reader < ports->output(port)->nreaders(); ++reader)
                visit(ports->output(port)->reader(reader)->link());
    }
    return seen;
}

std::function<bool(gr::block&)> containment_test(gr::top_block& flowgraph) {
    // These lists have a line for each edge, of the form "alias:port->alias:port".
    const std::string edges =
        fmt::format("\n{}\n{}", flowgraph.edge_list(), flowgraph.msg_edge_list());
    // stop() empties those lists.
    if (edges == "\n\n")
        return [contains = containment_test_by_id(flowgraph)](gr::block& block) {
            return contains(block.unique_id());
        };
    return [edges](gr::block& block) {
        return edges.find(fmt::format("\n{}:", block.alias())) != std::string::npos ||
               edges.find(fmt::format("->{}:", block.alias())) != std::string::npos;
    };
}

std::function<bool(long)> containment_test_by_id(gr::top_block& flowgraph) {
    // The Graphviz drawing has a line for each block, of the form "id [...]".
    return [drawing = dot_graph(flowgraph.to_top_block())](long id) {
        return drawing.find(fmt::format("\n{} [", id)) != std::string::npos;
    };
}

bool is_stopped(gr::top_block& flowgraph) {
    return flowgraph.edge_list().empty() && flowgraph.msg_edge_list().empty();
}

} // namespace gr::qec::stream
