// This file declares one run of the soak of a user's flowgraph. python/qec/_soak.py makes such runs
// one after another, and compares what they recorded.

#pragma once

#include "stream/run_observer.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

namespace gr::qec::stress {

/// What one edge carried in a run.
struct recorded_edge {
    /// The unique id of the writer, its alias and its name.
    long block_id;
    std::string alias;
    std::string name;
    int port;
    size_t item_bytes;
    /// The edge's first items. They are valid as long as the run object is.
    std::span<const uint8_t> items;
};

/// A call that broke a rule for GPU blocks.
struct broken_rule {
    std::string alias;
    /// What the block did, as words that follow its name.
    std::string description;
};

/// How a run treats the flowgraph.
struct run_settings {
    /// The seed of the call sizes, the pauses and the poison. Without one, the run is a reference:
    /// calls run one at a time, each to its end, on memory that holds zeros.
    std::optional<uint64_t> seed;
    /// No ring is larger than this, unless a block's smallest call needs that. With 0, the rings
    /// have the flowgraph's own sizes.
    size_t max_ring_bytes = 0;
    /// The items of each edge in the reference run, in the order of soak_run::item_counts(). Where
    /// a CPU block's floats differ from these only by rounding, they are replaced by these.
    std::vector<std::string> reference_items;
};

class edge_recorder;
class call_checker;

/// Records the edges of the flowgraph that starts while it is the current observer, and checks the
/// calls of its GPU blocks. Any thread may call its functions.
class QEC_API soak_run final : public stream::run_observer {
public:
    explicit soak_run(run_settings settings);

    /// Returns the number of items so far on each edge, ordered by the writers' ids and ports.
    std::vector<uint64_t> item_counts() const;
    /// Returns whether an edge's record is full. Its writer is then offered no more space.
    bool is_full() const;
    /// Returns whether `max_ring_bytes` has made a ring smaller.
    bool has_shrunk_rings() const { return d_has_shrunk_rings; }
    /// Returns the first broken rule that has been found so far.
    std::optional<broken_rule> first_broken_rule() const;

    /// Ends the recording, waits for the work that was recorded, and returns the edges in the order
    /// of item_counts(). Call it before stopping the flowgraph, which may abandon work in flight.
    std::vector<recorded_edge> finish();

    size_t ring_bytes(size_t own_bytes) override;
    std::shared_ptr<stream::edge_observer>
    observe_edge(gr::block& writer, int port, gpu::device* device, size_t ring_bytes) override;
    std::shared_ptr<stream::call_observer>
    observe_calls(gr::block& block, gpu::device& device,
                  std::function<bool()> should_stop) override;

    /// What the run shares with its recorders and checkers, which may outlive it.
    struct shared_state;

private:
    const std::shared_ptr<shared_state> d_shared;
    std::atomic<bool> d_has_shrunk_rings{false};
    /// This guards the two lists.
    mutable std::mutex d_mutex;
    std::vector<std::shared_ptr<edge_recorder>> d_recorders;
    std::vector<std::shared_ptr<call_checker>> d_checkers;
};

/// Returns whether the block with that alias has left items in an input stream. Its flowgraph must
/// have ended.
QEC_API bool has_unread_input(const std::string& alias);

} // namespace gr::qec::stress
