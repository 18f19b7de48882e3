#pragma once

#include "stream/edge.h"
#include "stream/graph_state.h"

#include <gnuradio/block.h>
#include <gnuradio/buffer.h>
#include <gnuradio/io_signature.h>

#include <optional>

// All that relies on how GNU Radio's runtime works inside is in cuda_buffer.cc.
// docs/architecture.md lists those behaviours, and tests/stream/ checks each.

namespace gr::qec::stream {

/// An `edge` behind GNU Radio's buffer interface, for any mix of CPU and GPU readers.
///
/// CPU blocks are synchronised in the hooks that the scheduler calls. GPU blocks go through
/// gpu_calls, which knows the range of each call.
class cuda_buffer final : public gr::buffer {
public:
    /// The same ports, using this buffer.
    QEC_API static io_signature::sptr typed(const io_signature::sptr& plain);
    static bool is_typed(const io_signature::sptr& signature);

    /// For start(), on the block's own thread: gives each of its edges fresh rings, once a run.
    static void begin_run(gr::block& block, const std::shared_ptr<graph_state>& graph);

    /// Throws for a forecast that no wait could meet. GNU Radio would end the block quietly.
    static void check_forecast(gr::block& block, const gr_vector_int& num_required);

    static cuda_buffer& of_input(gr::block& block, int port);
    static cuda_buffer& of_output(gr::block& block, int port);

    cuda_buffer(int num_items, size_t item_bytes, uint64_t downstream_lcm,
                uint32_t downstream_multiple, const block_sptr& writer,
                std::vector<buffer_sptr> replaced_candidates);

    stream::edge& edge() { return *d_edge; }

    /// The number of the first item that this input is offered, its history included.
    static int64_t read_position(gr::block& block, int port);
    int64_t write_position() const { return d_num_published; }

    /// For a GPU writer, before it produces: the event after which those items are ready.
    void set_written(gpu::event_ptr written) { d_written = std::move(written); }

    int space_available() override;
    void* write_pointer() override;
    const void* _read_pointer(unsigned read_index) override;
    void post_work(int num_items) override;
    void on_lock(gr::thread::scoped_lock& /*lock*/) override {}
    void on_unlock() override {}

private:
    unsigned index_add(unsigned index, unsigned count) override;
    unsigned index_sub(unsigned write_index, unsigned read_index) override;

    void take_readers_from(const buffer_sptr& old);
    void adopt_attached_readers();
    void make_edge();
    int64_t position_of(unsigned index) const;
    unsigned max_unread() const;
    bool update_call_size(const block_sptr& writer);
    bool should_end(const gr::block& writer) const;
    unsigned limit_to_next_download(unsigned num_available);
    template <class Action>
    void run_guarded(Action action);
    block_sptr calling_reader() const;
    void spin_while_blocked(const std::function<bool()>& is_blocked);
    void wake_downstream_blocks();

    std::vector<buffer_sptr> d_replaced_candidates;
    gpu::device* const d_writer_device;
    std::shared_ptr<graph_state> d_graph;
    std::unique_ptr<stream::edge> d_edge;
    int d_max_items_per_call = 0;

    std::atomic<int64_t> d_num_published{0};
    gpu::event_ptr d_written;

    /// CPU readers have been offered the items before this, and wait for those.
    std::atomic<int64_t> d_offered_end{0};
    std::atomic<bool> d_offer_is_untaken{false};

    /// Until then, a block that must wait for the other end stays awake, watching the count.
    std::atomic<std::chrono::steady_clock::time_point> d_busy_until;
    std::atomic<unsigned> d_num_index_moves{0};
    std::chrono::microseconds d_busy_time{};
};

/// Makes a block that will never be called end at once, and its neighbours after it.
void end_without_work(gr::block& block);

/// On its thread: ends a block that will not return WORK_DONE, and its neighbours after it.
void mark_ended(gr::block& block);

/// Ends the block's thread, from anywhere on it. After tb.stop() or tb.lock() its buffers must stay
/// open for the next run, so they close only if the flowgraph `has_failed`.
[[noreturn]] void end_calling_block(gr::block& block, bool has_failed);

int num_inputs(const gr::block& block);
int num_outputs(const gr::block& block);

/// The most items that this input can be offered.
int input_capacity(const gr::block& block, int port);

/// The items that this input still holds, if its stream has been closed.
std::optional<int> items_left_at_end(const gr::block& block, int port);

/// Whether the block reached the end of its streams, rather than being stopped.
bool has_reached_end(gr::block& block);

/// Whether this input's writer has ended, and the block has taken all its items.
bool has_run_dry(gr::block& block, int port);

/// For stop(): whether this input holds, or is about to get, items that the block never took.
bool has_items_left(gr::block& block, int port, const std::function<bool()>& stop_waiting);

/// The blocks that streams connect to this one, and itself.
std::set<block_sptr> connected_blocks(const block_sptr& block);

/// Tells whether a block is in the flowgraph, as that is now.
std::function<bool(gr::block&)> containment_test(gr::top_block& flowgraph);

} // namespace gr::qec::stream
