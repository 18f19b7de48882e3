// This file declares the GNU Radio buffer that keeps items in device memory, and the functions
// through which blocks inspect or end their streams.
//
// What relies on the internals of GNU Radio's runtime is in cuda_buffer.cc, resume.cc and
// stock_errors.cc. docs/architecture.md lists those behaviours, and tests/stream/ checks each.

#pragma once

#include "stream/arrival_forecast.h"
#include "stream/edge.h"
#include "stream/flowgraph_state.h"

#include <gnuradio/block.h>
#include <gnuradio/buffer.h>
#include <gnuradio/io_signature.h>

#include <optional>
#include <span>

namespace gr::qec::stream {

class edge_observer;

/// A gr::buffer for any mix of CPU and GPU readers. Its items are in an `edge`, which has a ring
/// buffer on each device that they visit.
///
/// CPU blocks wait for the GPU inside the virtual functions that the scheduler calls, so stock
/// blocks need no change. GPU blocks are ordered by gpu_calls, which knows the items of each call.
class cuda_buffer final : public gr::buffer {
public:
    /// Returns a signature with the same ports, which makes GNU Radio use this buffer for them.
    QEC_API static io_signature::sptr typed(const io_signature::sptr& plain);
    /// Returns whether every port of the signature uses this buffer.
    static bool is_typed(const io_signature::sptr& signature);

    /// Allocates new ring buffers for each of the block's edges, unless a neighbour has done so in
    /// this run. Call it from start(), on the block's own thread, which it marks as belonging to
    /// that block.
    static void begin_run(gr::block& block, const std::shared_ptr<flowgraph_state>& flowgraph);

    /// Gives each input of a GPU block a cuda_buffer. After unlock(), a rewired one has whatever
    /// buffer its new writer had. begin_run() does this too.
    static void replace_stock_inputs(gr::block& block);

    /// Throws std::runtime_error if an input's ring buffer can never hold the required number of
    /// items. GNU Radio would end the block without an error.
    static void check_forecast(gr::block& block, const gr_vector_int& num_required);

    /// These return the buffer of a port, which must be a cuda_buffer. Those of a running GPU block
    /// are.
    static cuda_buffer& of_input(gr::block& block, int port);
    static cuda_buffer& of_output(gr::block& block, int port);

    /// Creates a buffer that has no memory until begin_run(). If it replaces a CPU block's buffer,
    /// `replaced_candidates` holds all of that block's output buffers, because GNU Radio does not
    /// say which port is meant.
    cuda_buffer(int num_items, size_t item_bytes, uint64_t downstream_lcm,
                uint32_t downstream_multiple, const block_sptr& writer,
                std::vector<buffer_sptr> replaced_candidates);

    ~cuda_buffer() override;

    /// Allocates the ring buffers for a run in place of begin_run(), with `items` in them as the
    /// last before the position `end`. The caller sets GNU Radio's indices and counts to match.
    void resume(const std::shared_ptr<flowgraph_state>& flowgraph, int64_t end,
                std::span<const uint8_t> items);
    /// Returns the value of GNU Radio's read or write index at a position in the stream.
    static unsigned index_of(int64_t position);
    /// Returns the number of published items that a reader has not consumed, with its history.
    int num_unread(const gr::buffer_reader& reader) const;

    /// Returns the ring buffers. They exist only after begin_run().
    stream::edge& edge() { return *d_edge; }

    /// Returns the stream position of the first item that this input is offered, including its
    /// history.
    static int64_t read_position(gr::block& block, int port);
    /// Returns the stream position of the next item to be written.
    int64_t write_position() const { return d_num_published; }

    /// Sets the event after which a GPU writer's next items are ready. Call it before producing
    /// them. `is_slow` says that they come from long kernels, such as a decoder's, or wait for
    /// such.
    void set_written(gpu::event_ptr written, bool is_slow) {
        d_written = std::move(written);
        d_is_slow = is_slow;
    }
    bool is_slow() const { return d_is_slow; }

    // GNU Radio's scheduler calls these functions. cuda_buffer.cc describes them.
    /// This overrides a function that GNU Radio has only after release 3.10.12.
    buffer_type get_buffer_type() const; // NOLINT(modernize-use-override)
    int space_available() override;
    void* write_pointer() override;
    const void* _read_pointer(unsigned read_index) override;
    void post_work(int num_items) override;
    void on_lock(gr::thread::scoped_lock& /*lock*/) override {}
    void on_unlock() override {}

private:
    unsigned index_add(unsigned index, unsigned count) override;
    unsigned index_sub(unsigned write_index, unsigned read_index) override;

    /// Moves every reader of `old` to this buffer, with its history and its sample delay.
    void take_readers_from(const buffer_sptr& old);
    /// Repairs two things whenever a reader attaches.
    void adopt_attached_readers();
    /// Allocates the ring buffers for a run.
    void make_edge(size_t min_items = 0);
    /// Converts one of GNU Radio's indices, which wrap round, to a position in the stream.
    int64_t position_of(unsigned index) const;
    /// Returns the number of items that the slowest reader has yet to consume.
    unsigned max_unread() const;
    /// Recomputes how much space the writer is offered at once.
    bool update_call_size(const block_sptr& writer);
    /// Returns whether the writer must end, because the flowgraph has failed or all its readers
    /// have ended.
    bool should_end(const gr::block& writer) const;
    /// Limits a CPU reader's offer to the items that have reached the host, plus the next download.
    unsigned limit_to_next_download(unsigned num_available);
    /// Runs `action`, and fails the flowgraph if it throws.
    template <class Action>
    void run_guarded(Action action);
    /// Returns the reader whose thread is calling, or null if the caller is not a reader's thread.
    block_sptr calling_reader() const;
    /// Spins while `is_blocked` holds, for as long as the edge is busy or until `min_deadline`.
    void spin_while_blocked(const std::function<bool()>& is_blocked,
                            std::chrono::steady_clock::time_point min_deadline = {});
    /// Prepares a reader that has no items for the next write of a steady source.
    std::chrono::steady_clock::time_point expect_next_write();
    /// Wakes the blocks that new items will pass through, breadth first, and makes them spin until
    /// the items come.
    void wake_downstream_blocks();
    void show_to_observer(item_range items);

    /// The writer's former output buffers, by port. They are kept until the first reader attaches.
    std::vector<buffer_sptr> d_replaced_candidates;
    /// The writer's device, or null if the writer is a CPU block.
    gpu::device* const d_writer_device;
    /// The run for which d_edge was allocated.
    std::shared_ptr<flowgraph_state> d_flowgraph;
    std::unique_ptr<stream::edge> d_edge;
    /// This is null except during a soak.
    std::shared_ptr<edge_observer> d_observer;
    /// The largest space that the writer is offered at once.
    int d_max_items_per_call = 0;

    /// The number of items that the writer has passed to d_edge.
    std::atomic<int64_t> d_num_published{0};
    /// The event that ends a GPU writer's current call. It is null until set_written().
    gpu::event_ptr d_written;
    std::atomic<bool> d_is_slow{false};

    /// CPU readers have been offered the items before this position, and wait for those downloads.
    std::atomic<int64_t> d_offered_end{0};
    /// This is true from when items are held back from a CPU reader until one asks for its read
    /// pointer.
    std::atomic<bool> d_offer_is_untaken{false};

    /// Until this time, a block that must wait for the other end of the edge spins instead of
    /// sleeping.
    std::atomic<std::chrono::steady_clock::time_point> d_busy_until;
    /// This counts the moves of the read and write indices. A spinning block watches it.
    std::atomic<unsigned> d_num_index_moves{0};
    /// How long the edge counts as busy after items have moved on it.
    std::chrono::microseconds d_busy_time{};
    arrival_forecast d_forecast;
};

/// Closes the streams of a block whose work() will never be called, so that its neighbours end too.
void end_without_work(gr::block& block);

/// Marks a block as done although it has not returned WORK_DONE, and wakes its neighbours so that
/// they end too. Call it on the block's thread.
void mark_ended(gr::block& block);

/// Ends the calling thread, which must be the block's, by throwing boost::thread_interrupted. The
/// block's streams are closed only if the flowgraph `has_failed`, because after the top block's
/// stop() or lock() they must stay open for the next run.
[[noreturn]] void end_calling_block(gr::block& block, bool has_failed);

/// These return the numbers of connected ports of a block in a started flowgraph.
int num_inputs(const gr::block& block);
int num_outputs(const gr::block& block);

/// Returns the number of the output of `writer` that uses `buffer`. There must be one.
int port_of(gr::block& writer, const gr::buffer& buffer);

/// Returns the largest number of items that this input can be offered.
int input_capacity(const gr::block& block, int port);

/// Returns the number of items that this input still holds, or nothing if its stream is still open.
std::optional<int> items_left_at_end(const gr::block& block, int port);

/// Returns whether the block has reached the end of its streams. A block that was stopped has not.
bool has_reached_end(gr::block& block);

/// Returns whether this input's writer has ended, and the block has consumed all its items.
bool is_input_exhausted(gr::block& block, int port);

/// Returns whether this input has items that the block never consumed. It waits until some arrive,
/// the writer ends, or `stop_waiting` returns true. Call it from stop(), or after the run.
QEC_API bool has_items_left(gr::block& block, int port, const std::function<bool()>& stop_waiting);

/// Returns whether a block that reads one of this block's outputs has ended. The scheduler then
/// ends this block too, as soon as its work() returns.
bool has_reader_ended(gr::block& block);

/// Returns `block` and all blocks that streams connect to it, directly or through others.
std::set<block_sptr> connected_blocks(const block_sptr& block);

/// Returns a function that says whether a block is in the flowgraph, as that is connected now.
std::function<bool(gr::block&)> containment_test(gr::top_block& flowgraph);
/// Like containment_test(), for a block's unique id. It is slower, but also right for a flowgraph
/// that has been rewired since its last run.
std::function<bool(long)> containment_test_by_id(gr::top_block& flowgraph);

/// Returns whether the flowgraph has been stopped, or never started. One that is locked, or has
/// ended by itself, has not.
bool is_stopped(gr::top_block& flowgraph);

} // namespace gr::qec::stream
