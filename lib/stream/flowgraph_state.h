// This file declares the state that the qec blocks of a running flowgraph share, and the functions
// that keep their errors for whoever waits for the flowgraph. A run lasts from start() or unlock()
// until the blocks' threads have ended.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/runtime_types.h>

#include <unistd.h>

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <typeindex>
#include <vector>

namespace gr::qec::stream {

/// The state that the qec blocks share during one run of one flowgraph: whether it has failed, and
/// the objects through which blocks find each other. It exists because a GNU Radio block cannot
/// reach its top block.
class flowgraph_state : public std::enable_shared_from_this<flowgraph_state> {
public:
    /// Returns the state of the flowgraph whose check_topology() calls are running on this thread.
    /// GNU Radio checks all of a flowgraph's blocks on one thread and then starts them, so the
    /// blocks that call this on one thread before close() belong together.
    static std::shared_ptr<flowgraph_state> for_topology_check();
    /// Admits no more blocks, so that the next for_topology_check() creates a new state.
    void close() { d_is_closed = true; }

    /// Counts the calling thread, which is a qec block's, as running until it exits.
    void count_thread();
    /// Returns how many of the counted threads are running.
    int num_threads() const { return d_num_threads; }
    /// Returns whether the thread of any qec block has yet to exit.
    bool is_running() const { return d_num_threads > 0; }
    /// Returns whether the run is that of a process from which this one was forked.
    bool is_inherited() const { return d_process != getpid(); }
    /// Throws std::runtime_error, saying that `block` is in use, unless the run ends within a
    /// moment, as it does after a stop().
    void check_has_ended(const gr::block& block) const;

    /// Records that the flowgraph was stopped. Until then, its blocks cannot tell that from lock().
    void mark_stopped() { d_is_stopped = true; }
    bool is_stopped() const { return d_is_stopped; }
    /// Records that a later run has taken over the blocks, and forgets them.
    void supersede();
    bool is_superseded() const { return d_is_superseded; }

    /// Records `block` and all blocks that streams connect to it, and calls `set_up` with them,
    /// unless an earlier call has done so. Calls take turns. Each qec block calls it from start().
    void add_blocks(const block_sptr& block,
                    const std::function<void(const std::set<block_sptr>&)>& set_up);
    /// Returns the unique ids of the recorded blocks.
    std::vector<long> block_ids() const;
    /// Returns the recorded block with that id, or null if there is none, or if it has since been
    /// destroyed or started in another flowgraph.
    block_sptr find_block(long id) const;
    /// Returns all blocks that find_block() finds.
    std::vector<block_sptr> blocks() const;

    /// Tells the flowgraph's blocks to end. The first error is logged and kept for qec::wait(), and
    /// later ones are dropped. With `should_drain`, the blocks that streams connect to
    /// `failed_block` first finish their input. Otherwise all work in flight is abandoned.
    void fail(const block_sptr& failed_block, const std::exception_ptr& error,
              bool should_drain = false);
    /// Logs an error and keeps it for qec::wait(), but lets the flowgraph go on.
    static void record_error(const block_sptr& failed_block, const std::exception_ptr& error);
    bool has_failed() const { return d_has_failed; }
    /// Returns whether `block` must stop working now. That is so if the run was abandoned, or if it
    /// has failed and the block is not one of those that finish their input.
    bool should_end(const gr::block* block) const;

    /// Has fail() end `block` with a "done" message. A block without streams needs this, because it
    /// has no work() in which to notice a failure. Call it from check_topology().
    void end_on_failure(gr::block& block);

    /// Declares that enqueued work may never be completed. From then on, no CPU block may read what
    /// a GPU block writes.
    void abandon() { d_is_abandoned = true; }
    bool is_abandoned() const { return d_is_abandoned; }

    /// Records that a block uses a named resource, such as a file, so that blocks can detect
    /// conflicts.
    void claim(const std::string& resource, gr::block& claimant);
    /// Returns the number of blocks that have claimed `resource` and still exist.
    size_t num_claims(const std::string& resource) const;

    /// Returns this run's only T, which the first call creates. Blocks find one another through it.
    /// It takes no lock, so call it only from check_topology(), or within add_blocks().
    template <class T>
    std::shared_ptr<T> get_or_create() {
        std::shared_ptr<void>& instance = d_shared_objects[typeid(T)];
        if (!instance)
            instance = std::make_shared<T>();
        return std::static_pointer_cast<T>(instance);
    }

private:
    std::atomic<bool> d_is_closed{false};
    std::atomic<bool> d_has_failed{false};
    std::atomic<bool> d_is_abandoned{false};
    std::atomic<bool> d_is_stopped{false};
    std::atomic<bool> d_is_superseded{false};
    /// The number of qec blocks' threads that have started and not yet exited.
    std::atomic<int> d_num_threads{0};
    const pid_t d_process = getpid();
    /// This is held throughout add_blocks().
    std::mutex d_set_up_mutex;
    /// This guards d_blocks, d_draining and d_claims.
    mutable std::mutex d_mutex;
    /// The qec blocks, and all that streams connect to them, by their unique ids. Each has the
    /// object that holds its ports, which GNU Radio replaces when a flowgraph starts the block.
    std::map<long, std::pair<std::weak_ptr<gr::block>, std::weak_ptr<gr::block_detail>>> d_blocks;
    /// The blocks that finish their input although the flowgraph has failed.
    std::set<const gr::block*> d_draining;
    /// The blocks that were given to end_on_failure().
    std::vector<std::weak_ptr<gr::basic_block>> d_streamless_blocks;
    /// The claimants of each resource, by their unique ids.
    std::map<std::string, std::map<long, std::weak_ptr<gr::block>>> d_claims;
    std::map<std::type_index, std::shared_ptr<void>> d_shared_objects;
};

/// Returns whether an error has ended this flowgraph, and no block is still finishing its input.
bool needs_stop(gr::top_block& flowgraph);

/// Forgets all errors that were kept for this flowgraph, and returns the first, or null.
std::exception_ptr collect_error(gr::top_block& flowgraph);

} // namespace gr::qec::stream
