// This file implements the state that the qec blocks of one run of a flowgraph share, and keeps
// their errors until the flowgraph's owner collects them.
//
// A block cannot reach its top block, so the errors of all flowgraphs go into one list for the
// process. Each is matched to its flowgraph later, by the blocks that it names.

#include "stream/flowgraph_state.h"

#include "stream/cuda_buffer.h"
#include "stream/log.h"
#include "util/per_process.h"

#include <gnuradio/block.h>
#include <gnuradio/top_block.h>

#include <boost/thread/thread.hpp>

#include <cstdio>
#include <list>
#include <thread>

namespace gr::qec::stream {
namespace {

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& exception) {
        return exception.what();
    } catch (...) {
        return "unknown error";
    }
}

/// An error that a block has reported.
struct failure {
    /// The blocks by which the error's flowgraph is recognised. If the error ends the flowgraph,
    /// they include all that streams connect to the failed block, since that may soon be
    /// disconnected.
    std::vector<std::weak_ptr<gr::block>> blocks;
    /// This is false for an error that the flowgraph survives.
    bool ends_flowgraph;
    /// Whether `blocks` finish their input before the flowgraph is stopped.
    bool should_drain;
    std::exception_ptr error;
    std::string message;

    /// Returns whether any of `blocks` still exists and satisfies the predicate.
    bool has_block(const std::function<bool(gr::block&)>& predicate) const {
        return std::ranges::any_of(blocks, [&](const std::weak_ptr<gr::block>& weak_block) {
            const block_sptr block = weak_block.lock();
            return block && predicate(*block);
        });
    }

    bool belongs_to(gr::top_block& flowgraph) const {
        return has_block(containment_test(flowgraph));
    }
};

/// The errors of all flowgraphs that nobody has collected yet. If any are left when the process
/// exits, it prints the first and exits with status 1.
class uncollected_errors {
public:
    /// Returns this process's list. A forked child starts with an empty one.
    static uncollected_errors& all() {
        static std::once_flag registered;
        std::call_once(registered, [] { std::atexit([] { all().exit_if_any(); }); });
        return util::per_process<uncollected_errors>();
    }

    /// Logs an error under the name of the block that met it, and keeps it.
    void add(const gr::block& failed_block, failure latest) {
        latest.message = message_of(latest.error);
        log(failed_block.alias(), spdlog::level::err, latest.message);
        const std::lock_guard lock(d_mutex);
        d_failures.push_back(std::move(latest));
    }

    /// Returns whether an error has ended this flowgraph, and no block is still finishing its
    /// input.
    bool needs_stop(gr::top_block& flowgraph) {
        const std::lock_guard lock(d_mutex);
        return std::ranges::any_of(d_failures, [&](const failure& recorded) {
            return recorded.ends_flowgraph && recorded.belongs_to(flowgraph) &&
                   !(recorded.should_drain && recorded.has_block(std::not_fn(has_reached_end)));
        });
    }

    /// Removes all of this flowgraph's errors, and returns the first, or null if there was none.
    std::exception_ptr collect(gr::top_block& flowgraph) {
        const std::lock_guard lock(d_mutex);
        std::exception_ptr first;
        d_failures.remove_if([&](const failure& recorded) {
            if (!recorded.belongs_to(flowgraph))
                return false;
            first = first ? first : recorded.error;
            return true;
        });
        return first;
    }

private:
    /// Prints the first failure and ends the process with status 1, if there is any failure.
    void exit_if_any() {
        const std::lock_guard lock(d_mutex);
        if (d_failures.empty())
            return;
        std::fprintf(stderr, "gr-qec: a flowgraph failed: %s\n",
                     d_failures.front().message.c_str());
        std::fflush(nullptr);
        std::_Exit(1);
    }

    std::mutex d_mutex;
    std::list<failure> d_failures;
};

} // namespace

/// Returns the state of the flowgraph whose check_topology() calls are running on this thread.
std::shared_ptr<flowgraph_state> flowgraph_state::for_topology_check() {
    thread_local std::shared_ptr<flowgraph_state> current;
    if (!current || current->d_is_closed || current->is_inherited())
        current = std::make_shared<flowgraph_state>();
    return current;
}

/// Counts the calling thread, which is a qec block's, as running until it exits.
void flowgraph_state::count_thread() {
    ++d_num_threads;
    boost::this_thread::at_thread_exit([self = shared_from_this()] { --self->d_num_threads; });
}

/// Throws std::runtime_error, saying that `block` is in use, unless the run ends within a moment,
/// as it does after a stop().
void flowgraph_state::check_has_ended(const gr::block& block) const {
    constexpr int max_wait_ms = 250;
    for (int waited_ms = 0; is_running(); ++waited_ms) {
        if (waited_ms == max_wait_ms)
            throw std::runtime_error(block.alias() +
                                     " is in a flowgraph that is still running: stop() that and "
                                     "wait() for it, or make a new block");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

/// Records that a later run has taken over the blocks, and forgets them.
void flowgraph_state::supersede() {
    const std::lock_guard lock(d_mutex);
    d_is_superseded = true;
    d_blocks.clear();
}

void flowgraph_state::add_blocks(const block_sptr& block,
                                 const std::function<void(const std::set<block_sptr>&)>& set_up) {
    const std::lock_guard turn(d_set_up_mutex);
    if (find_block(block->unique_id()))
        return;
    const std::set<block_sptr> connected = connected_blocks(block);
    {
        const std::lock_guard lock(d_mutex);
        for (const block_sptr& added : connected)
            d_blocks[added->unique_id()] = {added, added->detail()};
    }
    set_up(connected);
}

std::vector<long> flowgraph_state::block_ids() const {
    const std::lock_guard lock(d_mutex);
    std::vector<long> ids;
    for (const auto& [id, block] : d_blocks)
        ids.push_back(id);
    return ids;
}

block_sptr flowgraph_state::find_block(long id) const {
    std::unique_lock lock(d_mutex);
    const auto found = d_blocks.find(id);
    if (found == d_blocks.end())
        return nullptr;
    const auto [weak_block, ports] = found->second;
    lock.unlock();
    const block_sptr block = weak_block.lock();
    return block && block->detail() == ports.lock() ? block : nullptr;
}

std::vector<block_sptr> flowgraph_state::blocks() const {
    std::vector<block_sptr> found;
    for (const long id : block_ids())
        if (block_sptr block = find_block(id))
            found.push_back(std::move(block));
    return found;
}

void flowgraph_state::fail(const block_sptr& failed_block, const std::exception_ptr& error,
                           bool should_drain) {
    if (!should_drain)
        abandon();
    if (d_has_failed)
        return;
    const std::set<block_sptr> connected = connected_blocks(failed_block);
    {
        const std::lock_guard lock(d_mutex);
        if (d_has_failed)
            return;
        if (should_drain)
            for (const block_sptr& block : connected)
                d_draining.insert(block.get());
        d_has_failed = true;
    }
    uncollected_errors::all().add(
        *failed_block, {{connected.begin(), connected.end()}, true, should_drain, error});
    // A block without streams ends when GNU Radio's "system" port gets this message.
    for (const std::weak_ptr<gr::basic_block>& weak_block : d_streamless_blocks)
        if (const basic_block_sptr block = weak_block.lock())
            block->_post(pmt::mp("system"), pmt::cons(pmt::mp("done"), pmt::from_long(1)));
}

void flowgraph_state::record_error(const block_sptr& failed_block,
                                   const std::exception_ptr& error) {
    uncollected_errors::all().add(*failed_block, {{failed_block}, false, false, error});
}

/// Has fail() end `block` with a "done" message, which a block without streams needs.
void flowgraph_state::end_on_failure(gr::block& block) {
    d_streamless_blocks.push_back(block.weak_from_this());
}

/// Returns whether `block` must stop working now, because the run was abandoned, or has failed and
/// the block is not one of those that finish their input.
bool flowgraph_state::should_end(const gr::block* block) const {
    if (d_is_abandoned || !d_has_failed)
        return d_is_abandoned;
    const std::lock_guard lock(d_mutex);
    return !d_draining.contains(block);
}

/// Records that a block uses a named resource, such as a file, so that blocks can detect conflicts.
void flowgraph_state::claim(const std::string& resource, gr::block& claimant) {
    const std::lock_guard lock(d_mutex);
    d_claims[resource][claimant.unique_id()] = cast_to_block_sptr(claimant.to_basic_block());
}

/// Returns the number of blocks that have claimed `resource` and still exist.
size_t flowgraph_state::num_claims(const std::string& resource) const {
    const std::lock_guard lock(d_mutex);
    const auto claims = d_claims.find(resource);
    // A start that GNU Radio refused leaves its blocks' claims behind, so only blocks that still
    // exist are counted.
    return claims == d_claims.end() ? 0
                                    : std::ranges::count_if(claims->second, [](const auto& claim) {
                                          return !claim.second.expired();
                                      });
}

/// Returns whether an error has ended this flowgraph, and no block is still finishing its input.
bool needs_stop(gr::top_block& flowgraph) {
    return uncollected_errors::all().needs_stop(flowgraph);
}

std::exception_ptr collect_error(gr::top_block& flowgraph) {
    return uncollected_errors::all().collect(flowgraph);
}

} // namespace gr::qec::stream
