#include "stream/cuda_buffer.h"

#include "stream/member.h"
#include "util/portable.h"
#include "util/spin_wait.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/prefs.h>
#include <gnuradio/top_block.h>

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <thread>

namespace gr::qec::stream {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// GNU Radio's indices only count items here, modulo this. Addresses come from the item's number,
/// so a ring's size need not be known when readers attach, nor be a multiple of the item size.
constexpr unsigned index_period = 1U << 30;

/// A writer gets a part of the ring at a time, so that writing, copying and reading overlap.
constexpr int calls_per_ring = 4;

/// An edge counts as busy for this long after items have moved on it.
std::chrono::microseconds configured_busy_time() {
    constexpr long max_us = 100'000; // since a block sees no stop or message meanwhile
    const long time = gr::prefs::singleton()->get_long("qec", "awake_us", 100);
    if (time < 0 || time > max_us)
        throw std::invalid_argument(
            fmt::format("the preference qec/awake_us must be from 0 to {}, not {}", max_us, time));
    return std::chrono::microseconds(time);
}

/// When a few bytes come after a quiet spell, this many of the blocks on their way wake side by
/// side rather than in turn, and wait for them this long.
constexpr size_t max_trickle_bytes = 64 << 10;
constexpr size_t max_woken_blocks = 8;
constexpr auto woken_spin_time = 400us;

/// Null unless this is the thread of a GPU block.
thread_local gpu::device* this_thread_device = nullptr;
thread_local block_lifecycle* this_thread_lifecycle = nullptr;

/// Blocks start in parallel, and rewire each other's buffers as they do.
std::mutex wiring_mutex;

gpu::device* device_of(const gr::block& block) {
    const block_lifecycle* lifecycle = block_lifecycle::of(block);
    return lifecycle != nullptr ? lifecycle->device() : nullptr;
}

size_t requested_ring_bytes_of(const gr::block& block) {
    const block_lifecycle* lifecycle = block_lifecycle::of(block);
    return lifecycle != nullptr ? lifecycle->ring_bytes() : 0;
}

/// On a GPU, room for tens of milliseconds of shots, so that a slow one stalls nothing.
size_t default_ring_bytes(size_t item_bytes, bool touches_cuda) {
    return touches_cuda ? std::clamp<size_t>(item_bytes << 21, 2 << 20, 64 << 20)
                        : std::clamp<size_t>(item_bytes << 15, 256 << 10, 16 << 20);
}

int min_call_size_of(gr::block& writer) {
    return std::max(writer.output_multiple(), writer.min_noutput_items());
}

bool has_readers_left(const gr::block& writer) {
    for (int port = 0; port < num_outputs(writer); ++port) {
        const buffer_sptr output = writer.detail()->output(port);
        for (size_t reader = 0; reader < output->nreaders(); ++reader)
            if (!has_reached_end(*output->reader(reader)->link()))
                return true;
    }
    return false;
}

bool is_held_by_this_thread(gr::thread::mutex& mutex) {
    thread_local const pid_t self = gettid();
    return std::atomic_ref(mutex.native_handle()->__data.__owner).load() == self;
}

/// Makes the scheduler look at the block's inputs again.
void notify_input_changed(gr::block& block) {
    tpb_detail& scheduling = block.detail()->d_tpb;
    {
        const gr::thread::scoped_lock lock(scheduling.mutex);
        scheduling.input_changed = true;
    }
    scheduling.input_cond.notify_one();
}

unsigned distance(unsigned from, unsigned to) { return (to - from) % index_period; }

/// GNU Radio limits a CPU block's calls to the stock buffer's size, and marks that limit as the
/// user's. A limit in that range is taken to be GNU Radio's own, and raised to suit the new ring.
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

class cuda_buffer_type final : public gr::buffer_type_base {
public:
    cuda_buffer_type() : buffer_type_base("gr::qec::cuda_buffer") {}

    /// With `writer != owner` this replaces a CPU block's stock buffer, on a port that is not
    /// named.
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

int port_of(gr::block& writer, const gr::buffer* buffer) {
    int port = 0;
    while (writer.detail()->output(port).get() != buffer)
        ++port;
    return port;
}

} // namespace

io_signature::sptr cuda_buffer::typed(const io_signature::sptr& plain) {
    // A replacement takes its type from the reader's output signature, so an empty one is typed
    // too. Later releases keep no size for it, but still ask for one.
    std::vector<int> sizes = plain->sizeof_stream_items();
    if (sizes.empty())
        sizes.push_back(1);
    return io_signature::makev(plain->min_streams(), plain->max_streams(), sizes,
                               gr_vector_buffer_type(sizes.size(), buffer_type_instance));
}

bool cuda_buffer::is_typed(const io_signature::sptr& signature) {
    return std::ranges::all_of(signature->stream_buffer_types(), [](const buffer_type_base& type) {
        return type == buffer_type_instance;
    });
}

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
}

cuda_buffer& cuda_buffer::of_input(gr::block& block, int port) {
    return static_cast<cuda_buffer&>(*block.detail()->input(port)->buffer());
}

cuda_buffer& cuda_buffer::of_output(gr::block& block, int port) {
    return static_cast<cuda_buffer&>(*block.detail()->output(port));
}

// --- Wiring ---

void cuda_buffer::begin_run(gr::block& block, const std::shared_ptr<graph_state>& graph) {
    const std::lock_guard lock(wiring_mutex);
    const block_detail_sptr ports = block.detail();
    this_thread_device = device_of(block);
    this_thread_lifecycle = block_lifecycle::of(block);

    std::vector<buffer_sptr> buffers;
    for (int port = 0; port < ports->ninputs(); ++port) {
        const buffer_sptr current = ports->input(port)->buffer();
        // After unlock(), a block that was rewired has whatever buffer its new writer had.
        if (this_thread_device != nullptr && !std::dynamic_pointer_cast<cuda_buffer>(current)) {
            const block_sptr writer = current->link();
            const auto replacement = std::make_shared<cuda_buffer>(
                current->bufsize(), current->get_sizeof_item(),
                current->get_downstream_lcm_nitems(), current->get_max_reader_output_multiple(),
                writer, std::vector<buffer_sptr>{});
            writer->detail()->set_output(port_of(*writer, current.get()), replacement);
            replacement->take_readers_from(current);
        }
        buffers.push_back(ports->input(port)->buffer());
    }
    for (int port = 0; port < ports->noutputs(); ++port)
        buffers.push_back(ports->output(port));

    for (const buffer_sptr& buffer : buffers) {
        auto* qec_buffer = dynamic_cast<cuda_buffer*>(buffer.get());
        if (qec_buffer != nullptr && std::exchange(qec_buffer->d_graph, graph) != graph)
            qec_buffer->make_edge();
    }
}

void cuda_buffer::take_readers_from(const buffer_sptr& old) {
    const buffer_sptr self = link()->detail()->output(port_of(*link(), this));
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

/// GNU Radio replaces a CPU block's buffer once for each GPU reader, which strands the readers
/// attached before. It also refuses readers of mixed kinds, by remembering a transfer type.
void cuda_buffer::adopt_attached_readers() {
    d_transfer_type = transfer_type::DEFAULT_INVALID;
    const std::vector<buffer_sptr> candidates = std::exchange(d_replaced_candidates, {});
    if (!candidates.empty())
        take_readers_from(candidates.at(port_of(*link(), this)));
}

void cuda_buffer::make_edge() {
    const block_sptr writer = link();
    const int port = port_of(*writer, this);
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
    const size_t bytes = std::max(
        requested_bytes != 0 ? requested_bytes : default_ring_bytes(d_sizeof_item, touches_cuda),
        static_cast<size_t>(needed_items) * d_sizeof_item);
    if (bytes / d_sizeof_item > index_period / 2)
        throw std::invalid_argument(fmt::format("a ring of {} bytes would hold more than {} items",
                                                bytes, index_period / 2));

    d_busy_time = configured_busy_time();
    d_edge.reset();
    d_num_published = d_offered_end = 0;
    d_edge = std::make_unique<stream::edge>(d_sizeof_item, bytes, d_writer_device, reader_devices);
    // The scheduler takes this for the capacity plus one, and so refuses a forecast beyond it.
    d_bufsize = d_edge->capacity() + 1;
}

// --- The scheduler's hooks ---

/// An exception from a hook would end one thread and leave the flowgraph hanging.
template <class Action>
void cuda_buffer::run_guarded(Action action) {
    try {
        action();
    } catch (const std::exception&) {
        d_graph->fail(link(), std::current_exception());
    }
}

int64_t cuda_buffer::position_of(unsigned index) const {
    const int64_t published = d_num_published;
    return published - distance(index, static_cast<unsigned>(published));
}

int64_t cuda_buffer::read_position(gr::block& block, int port) {
    return of_input(block, port).position_of(block.detail()->input(port)->get_read_index());
}

unsigned cuda_buffer::index_add(unsigned index, unsigned count) {
    d_busy_until = clock::now() + d_busy_time;
    ++d_num_index_moves;
    return (index + count) % index_period;
}

/// Before the scheduler puts a block to sleep, on a busy edge: waits a moment for the other end.
void cuda_buffer::spin_while_blocked(const std::function<bool()>& is_blocked) {
    gr::thread::mutex& buffer_mutex = *mutex();
    while (is_blocked() && !d_done && clock::now() < d_busy_until.load() &&
           is_held_by_this_thread(buffer_mutex)) {
        const unsigned seen = d_num_index_moves;
        buffer_mutex.unlock();
        if (this_thread_lifecycle != nullptr)
            this_thread_lifecycle->on_idle();
        if (!util::spin_until(d_busy_until,
                              [&] { return d_num_index_moves != seen && buffer_mutex.try_lock(); }))
            return buffer_mutex.lock();
    }
}

void cuda_buffer::wake_downstream_blocks() {
    std::vector<cuda_buffer*> edges{this};
    size_t num_woken = 0;
    for (size_t next = 0; next < edges.size(); ++next) {
        edges[next]->d_busy_until = clock::now() + woken_spin_time;
        for (const gr::buffer_reader* reader : edges[next]->d_readers) {
            if (++num_woken > std::min(max_woken_blocks, util::max_spinning_threads()))
                return;
            const block_sptr block = reader->link();
            notify_input_changed(*block);
            for (int port = 0; device_of(*block) != nullptr && port < num_outputs(*block); ++port)
                edges.push_back(&of_output(*block, port));
        }
    }
}

/// Called when a reader attaches, just after the transfer type is set, and for the items that a
/// reader has available.
unsigned cuda_buffer::index_sub(unsigned write_index, unsigned read_index) {
    if (d_transfer_type != transfer_type::DEFAULT_INVALID) {
        adopt_attached_readers();
        return distance(read_index, write_index);
    }
    spin_while_blocked([&] { return d_write_index == read_index; });
    const unsigned count = distance(read_index, d_write_index);
    const bool awaits_downloads =
        d_writer_device != nullptr && this_thread_device == nullptr && calling_reader() != nullptr;
    return awaits_downloads ? limit_to_next_download(count) : count;
}

/// Offers a CPU reader only what has landed and the download after it. Offered all that is
/// announced, it would wait for the newest batch, and the GPU would run dry meanwhile.
unsigned cuda_buffer::limit_to_next_download(unsigned num_available) {
    if (!d_edge || num_available == 0)
        return num_available;
    const auto announced = static_cast<int64_t>(d_abs_write_offset);
    // A reader that did not take the last offer may need more, as may one at the end of the stream.
    const bool offers_all = d_done || d_offer_is_untaken;
    const int64_t end =
        offers_all ? announced : std::min(announced, d_edge->end_of_next_download());
    d_offered_end = std::max<int64_t>(d_offered_end, end);
    const int64_t held_back = std::min<int64_t>(announced - d_offered_end, num_available);
    if (held_back > 0) {
        d_offer_is_untaken = true;
        notify_input_changed(*calling_reader());
    }
    return num_available - held_back;
}

block_sptr cuda_buffer::calling_reader() const {
    for (const gr::buffer_reader* reader : d_readers)
        if (block_sptr block = reader->link();
            block->detail()->threaded &&
            pthread_equal(block->detail()->thread, pthread_self()) != 0)
            return block;
    return nullptr;
}

unsigned cuda_buffer::max_unread() const {
    unsigned max_items = 0;
    for (const gr::buffer_reader* reader : d_readers)
        max_items = std::max(max_items, distance(reader->get_read_index(), d_write_index));
    return max_items;
}

/// A block may raise its least call as it runs, as one of tagged streams does. Fails the flowgraph
/// and returns false if the ring is too small for that.
bool cuda_buffer::update_call_size(const block_sptr& writer) {
    const int min_items = min_call_size_of(*writer);
    d_max_items_per_call =
        std::max(min_items, static_cast<int>(d_edge->capacity() / calls_per_ring));
    if (min_items <= d_edge->capacity() / 2)
        return true;
    const std::runtime_error error(
        fmt::format("{} needs room for twice {} items, but its ring holds {}: raise ring_bytes",
                    writer->alias(), min_items, d_edge->capacity()));
    d_graph->fail(writer, std::make_exception_ptr(error));
    d_bufsize = INT_MAX; // or the scheduler would throw, and hang
    return false;
}

/// GNU Radio would end it only when the ring is full, which a slow source takes hours to do.
bool cuda_buffer::should_end(const gr::block& writer) const {
    return (d_graph->has_failed() && d_graph->should_end(&writer)) ||
           (d_done && !has_readers_left(writer));
}

int cuda_buffer::space_available() {
    if (!d_edge) {
        // All start() calls have returned, and none has begun the run here.
        if (!std::exchange(d_done, true) && !d_graph) {
            const std::logic_error error("start() must call that of its gpu_ports, at either end");
            std::make_shared<graph_state>()->fail(link(), std::make_exception_ptr(error));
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
    return std::min(d_max_items_per_call, static_cast<int>(d_edge->capacity() - max_unread()));
}

void* cuda_buffer::write_pointer() {
    if (!d_edge)
        return nullptr;
    d_written = nullptr;
    if (d_writer_device == nullptr) {
        run_guarded([this] {
            // unlock() has zeroed the counters, and no qec block is left here to begin the run.
            if (d_abs_write_offset != static_cast<uint64_t>(d_num_published)) {
                d_edge->drop_reader_rings();
                d_num_published = static_cast<int64_t>(d_abs_write_offset);
            }
            d_edge->before_host_write({d_num_published, d_num_published + d_max_items_per_call});
        });
    }
    return d_edge->address(d_writer_device, d_num_published);
}

void cuda_buffer::post_work(int num_items) {
    const item_range items{d_num_published, d_num_published + num_items};
    const bool is_trickle =
        num_items * d_sizeof_item <= max_trickle_bytes && clock::now() > d_busy_until.load();
    if (is_trickle && d_busy_time > 0us && util::max_spinning_threads() > 1)
        wake_downstream_blocks();
    run_guarded([&] {
        if (d_writer_device != nullptr && !d_written)
            throw std::logic_error("it produced items before mark_work_done()");
        d_edge->publish(items, d_written);
    });
    d_num_published = items.end;
}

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
        // This is the only way to keep a stock block from the items that it is about to be given.
        if (d_graph->is_abandoned()) {
            const block_detail_sptr ports = calling_reader()->detail();
            for (int port = 0; ports->input(port)->buffer().get() != this; ++port)
                ports->input(port)->buffer()->decrement_active();
            end_calling_block(*calling_reader(), d_graph->has_failed());
        }
    }
    return d_edge->address(nullptr, first);
}

// --- What blocks need to know about their graph ---

void end_without_work(gr::block& block) {
    const std::lock_guard lock(wiring_mutex);
    for (int port = 0; port < block.detail()->ninputs(); ++port)
        block.detail()->input(port)->set_done(true);
    for (int port = 0; port < block.detail()->noutputs(); ++port)
        block.detail()->output(port)->set_done(true);
}

void mark_ended(gr::block& block) {
    block.detail()->set_done(true);
    block.detail()->d_tpb.notify_neighbors(block.detail().get());
    block.notify_msg_neighbors();
}

void end_calling_block(gr::block& block, bool has_failed) {
    if (has_failed)
        mark_ended(block);
    throw boost::thread_interrupted();
}

int num_inputs(const gr::block& block) { return block.detail()->ninputs(); }
int num_outputs(const gr::block& block) { return block.detail()->noutputs(); }

int input_capacity(const gr::block& block, int port) {
    return block.detail()->input(port)->max_possible_items_available();
}

std::optional<int> items_left_at_end(const gr::block& block, int port) {
    const buffer_reader_sptr input = block.detail()->input(port);
    return input->done() ? std::optional(input->items_available()) : std::nullopt;
}

bool has_reached_end(gr::block& block) { return block.detail() && block.detail()->done(); }

bool has_run_dry(gr::block& block, int port) {
    return has_reached_end(*block.detail()->input(port)->buffer()->link()) &&
           !has_items_left(block, port, [] { return true; });
}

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

std::set<block_sptr> connected_blocks(const block_sptr& block) {
    const std::lock_guard lock(wiring_mutex);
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
    // A line for each edge: "alias:port->alias:port".
    const std::string edges =
        fmt::format("\n{}\n{}", flowgraph.edge_list(), flowgraph.msg_edge_list());
    // stop() empties those lists. The drawing costs more: it has a line for each block, "id [...]".
    if (edges == "\n\n")
        return [drawing = dot_graph(flowgraph.to_top_block())](gr::block& block) {
            return drawing.find(fmt::format("\n{} [", block.unique_id())) != std::string::npos;
        };
    return [edges](gr::block& block) {
        return edges.find(fmt::format("\n{}:", block.alias())) != std::string::npos ||
               edges.find(fmt::format("->{}:", block.alias())) != std::string::npos;
    };
}

} // namespace gr::qec::stream
