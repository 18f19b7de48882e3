#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/runtime_types.h>

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <typeindex>
#include <vector>

namespace gr::qec::stream {

/// What the qec blocks of one run of one flowgraph share, since a block cannot reach its top block.
class graph_state : public std::enable_shared_from_this<graph_state> {
public:
    /// For check_topology(). GNU Radio checks all of a flowgraph's blocks on one thread and then
    /// starts them, so the blocks that ask on this thread until close() belong together.
    static std::shared_ptr<graph_state> for_topology_check();
    void close() { d_is_closed = true; }

    /// Logs and keeps the first error, and tells the graph's blocks to end. With `drains`, those
    /// connected to the culprit go on to the end of their input; else work in flight is abandoned.
    void fail(const block_sptr& failed_block, const std::exception_ptr& error,
              bool should_drain = false);
    /// Logs and keeps an error that the flowgraph outlives.
    static void keep(const block_sptr& failed_block, const std::exception_ptr& error);
    bool has_failed() const { return d_has_failed; }
    bool should_end(const gr::block* block) const;

    /// For a block without streams, which has no work() in which to notice.
    void end_on_failure(gr::block& block);

    /// Work that was announced may never be done, so no CPU block may read what a GPU block writes.
    void abandon() { d_is_abandoned = true; }
    bool is_abandoned() const { return d_is_abandoned; }

    /// Lets blocks find that they want the same thing, such as a file.
    void claim(const std::string& resource, gr::block& claimant);
    size_t num_claims(const std::string& resource) const;

    /// For check_topology(): the one T of this run, through which blocks find one another.
    template <class T>
    std::shared_ptr<T> common() {
        std::shared_ptr<void>& instance = d_shared_objects[typeid(T)];
        if (!instance)
            instance = std::make_shared<T>();
        return std::static_pointer_cast<T>(instance);
    }

private:
    std::atomic<bool> d_is_closed{false};
    std::atomic<bool> d_has_failed{false};
    std::atomic<bool> d_is_abandoned{false};
    mutable std::mutex d_mutex;
    std::set<const gr::block*> d_draining;
    std::vector<std::weak_ptr<gr::basic_block>> d_streamless_blocks;
    std::map<std::string, std::map<long, std::weak_ptr<gr::block>>> d_claims;
    std::map<std::type_index, std::shared_ptr<void>> d_shared_objects;
};

/// For whoever waits on a flowgraph, now and then: after an error, stops the stock blocks that no
/// stream ends.
QEC_API void stop_if_failed(const top_block_sptr& flowgraph);

/// Throws the kept error of this flowgraph, if there is one, and forgets it.
QEC_API void rethrow_failure(const top_block_sptr& flowgraph);

} // namespace gr::qec::stream
