// This file notices the exceptions of stock blocks. GNU Radio logs such an exception and ends that
// one thread without closing its streams, so the block's neighbours would wait for ever.
//
// The log is the only place where the exception can be read, so a sink listens there. If streams
// connect the block to a qec block, their run fails as it would for the qec block's own error.
// Otherwise the error is kept until qec::wait() finds the block in its flowgraph.
//
// With the log turned off, all that can be seen is that a thread has ended before its streams did.
// stop() and lock() do that too, but to all threads. So it is an error if another thread of the run
// still handles messages afterwards, or if the flowgraph ends without having been stopped.

#include "stream/stock_errors.h"

#include "stream/block_lifecycle.h"
#include "stream/cuda_buffer.h"
#include "util/per_process.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/logger.h>
#include <gnuradio/top_block.h>

#include <boost/thread/thread.hpp>
#include <fmt/format.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>

#include <list>

namespace gr::qec::stream {
namespace {

/// An exception of a stock block that no run has taken as its failure.
struct unclaimed_error {
    long block_id;
    std::exception_ptr error;
    /// Whether the block is in a flowgraph, by that flowgraph's id. Finding out is slow.
    std::map<long, bool> is_in_flowgraph;
};

/// A stock block's thread that has ended before its streams did, while the log was off.
struct early_exit {
    std::weak_ptr<flowgraph_state> run;
    long block_id;
    /// How often check_unlogged_errors() has seen it.
    int num_checks = 0;
    /// A message that was sent to each block of the run, by its id. It expires when it is handled.
    std::map<long, std::weak_ptr<pmt::pmt_base>> probes;
};

/// What has been noticed in this process.
struct stock_records {
    /// The mutex guards both lists.
    std::mutex mutex;
    std::list<unclaimed_error> errors;
    std::list<early_exit> exits;
};

/// Fails the run that has the block and closes the block's streams, or else keeps the error. It
/// runs on the block's thread, as that ends.
void report_stock_error(long block_id, const std::exception_ptr& error) {
    for (const std::shared_ptr<flowgraph_state>& run : block_lifecycle::latest_runs()) {
        // A block that threw in start() is not yet marked as threaded. Its flowgraph never starts,
        // so there is no run to end.
        if (const block_sptr block = run->find_block(block_id);
            block && block->detail()->threaded) {
            run->fail(block, error);
            mark_ended(*block);
            return;
        }
    }
    auto& records = util::per_process<stock_records>();
    const std::lock_guard lock(records.mutex);
    records.errors.push_back({block_id, error});
}

/// Reads GNU Radio's line "ERROR thread[thread-per-block[N]: <block NAME(ID)>]: WHAT". The log's
/// own mutex serialises the calls.
class exception_sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
    void sink_it_(const spdlog::details::log_msg& message) override {
        constexpr std::string_view before_name = "<block ";
        constexpr std::string_view after_id = ")>]: ";
        const std::string_view line(message.payload.data(), message.payload.size());
        const size_t id_end = line.find(after_id);
        if (message.logger_name != "thread_body_wrapper" || id_end == std::string_view::npos)
            return;
        const size_t name = line.find(before_name) + before_name.size();
        const size_t name_end = line.rfind('(', id_end);
        const long block_id = std::strtol(line.data() + name_end + 1, nullptr, 10);
        const std::exception_ptr error = std::make_exception_ptr(std::runtime_error(
            fmt::format("the block {} failed: {}", line.substr(name, name_end - name),
                        line.substr(id_end + after_id.size()))));
        // Failing a run writes to the log, which is locked here.
        boost::this_thread::at_thread_exit([=] { report_stock_error(block_id, error); });
    }

    void flush_() override {}
};

/// Returns a message for a block's "system" port that changes nothing.
pmt::pmt_t idle_message() { return pmt::cons(pmt::mp("done"), pmt::from_long(0)); }

/// Has the block's thread record an early_exit if it ends before its streams do. A stock block has
/// no hook for that, but its thread takes this message first of all, and releases it.
void watch_thread(gr::block& block, const std::weak_ptr<flowgraph_state>& run) {
    const auto at_exit = [run, id = block.unique_id(), ports = std::weak_ptr(block.detail())] {
        const block_detail_sptr detail = ports.lock();
        if (!detail || detail->done())
            return;
        auto& records = util::per_process<stock_records>();
        const std::lock_guard lock(records.mutex);
        records.exits.push_back({run, id});
    };
    const pmt::pmt_t message = idle_message();
    const auto on_release = [message, at_exit, ports = std::weak_ptr(block.detail())](auto*) {
        const block_detail_sptr detail = ports.lock();
        if (detail && detail->threaded && pthread_equal(detail->thread, pthread_self()) != 0)
            boost::this_thread::at_thread_exit(at_exit);
    };
    block._post(pmt::mp("system"), pmt::pmt_t(message.get(), on_release));
}

/// Returns whether some thread of the run has shown that it was not told to end. The threads are
/// asked only at the second call, by when stop() or lock() would have told them all.
bool is_run_going_on(early_exit& exit, const flowgraph_state& run) {
    if (++exit.num_checks == 2) {
        for (const block_sptr& block : run.blocks()) {
            const pmt::pmt_t probe = idle_message();
            exit.probes[block->unique_id()] = probe;
            block->_post(pmt::mp("system"), probe);
        }
    }
    return std::ranges::any_of(exit.probes, [&](const auto& probe) {
        return probe.second.expired() && run.find_block(probe.first);
    });
}

} // namespace

void listen_for_stock_errors() {
    static std::once_flag added;
    std::call_once(added, [] {
        const auto sink = std::make_shared<exception_sink>();
        sink->set_level(spdlog::level::err);
        gr::logging::singleton().add_default_sink(sink);
    });
}

void watch_stock_blocks(const std::set<block_sptr>& blocks, flowgraph_state& run) {
    listen_for_stock_errors();
    if (gr::logging::singleton().default_level() > spdlog::level::err)
        for (const block_sptr& block : blocks)
            if (block_lifecycle::of(*block) == nullptr)
                watch_thread(*block, run.weak_from_this());
}

/// Fails the run of any of this flowgraph's stock blocks whose thread has died unlogged.
void check_unlogged_errors(gr::top_block& flowgraph, bool has_ended) {
    auto& records = util::per_process<stock_records>();
    const std::lock_guard lock(records.mutex);
    const bool was_stopped = !records.exits.empty() && is_stopped(flowgraph);
    records.exits.remove_if([&](early_exit& exit) {
        const std::shared_ptr<flowgraph_state> run = exit.run.lock();
        const block_sptr block = run ? run->find_block(exit.block_id) : nullptr;
        if (!block || run->has_failed() || run->is_stopped() || has_reached_end(*block))
            return true;
        if (was_stopped || !containment_test(flowgraph)(*block) ||
            !(has_ended || is_run_going_on(exit, *run)))
            return false;
        const std::runtime_error error(fmt::format(
            "the block {} failed: set GNU Radio's log level to error to see why", block->name()));
        run->fail(block, std::make_exception_ptr(error));
        return true;
    });
}

/// Returns the first exception of this flowgraph's stock blocks that no run has taken as its own
/// failure, or null.
std::exception_ptr unclaimed_stock_error(gr::top_block& flowgraph, bool should_forget) {
    auto& records = util::per_process<stock_records>();
    const std::lock_guard lock(records.mutex);
    std::exception_ptr first;
    records.errors.remove_if([&](unclaimed_error& unclaimed) {
        const auto [known, is_new] = unclaimed.is_in_flowgraph.try_emplace(flowgraph.unique_id());
        if (is_new)
            known->second = containment_test_by_id(flowgraph)(unclaimed.block_id);
        if (known->second && !first)
            first = unclaimed.error;
        return known->second && should_forget;
    });
    return first;
}

} // namespace gr::qec::stream
