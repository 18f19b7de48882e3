#include "stream/graph_state.h"

#include "stream/cuda_buffer.h"
#include "stream/log.h"

#include <gnuradio/block.h>
#include <gnuradio/qec/stream/run.h>

#include <cstdio>
#include <future>
#include <list>

namespace gr::qec {
namespace stream {
namespace {

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& known) {
        return known.what();
    } catch (...) {
        return "unknown error";
    }
}

struct failure {
    /// The culprit and the blocks connected to it, since it may be rewired out before long.
    std::vector<std::weak_ptr<gr::block>> witnesses;
    bool ends_flowgraph;
    bool drains;
    std::exception_ptr error;
    std::string message;

    bool has_witness(const std::function<bool(gr::block&)>& is_such) const {
        return std::ranges::any_of(witnesses, [&](const std::weak_ptr<gr::block>& each) {
            const block_sptr block = each.lock();
            return block && is_such(*block);
        });
    }

    bool belongs_to(gr::top_block& flowgraph) const {
        return has_witness(membership_of(flowgraph));
    }
};

/// The errors that nobody has collected yet.
class failures {
public:
    static failures& all() {
        static auto* const instance = [] {
            std::atexit([] { all().exit_if_any(); });
            return new failures();
        }();
        return *instance;
    }

    void add(const gr::block& culprit, failure latest) {
        latest.message = message_of(latest.error);
        log(culprit.alias(), spdlog::level::err, latest.message);
        const std::lock_guard lock(d_mutex);
        d_list.push_back(std::move(latest));
    }

    bool has_drained(gr::top_block& flowgraph) {
        const std::lock_guard lock(d_mutex);
        return std::ranges::any_of(d_list, [&](const failure& each) {
            return each.ends_flowgraph && each.belongs_to(flowgraph) &&
                   !(each.drains && each.has_witness(std::not_fn(ran_to_its_end)));
        });
    }

    std::exception_ptr collect(gr::top_block& flowgraph) {
        const std::lock_guard lock(d_mutex);
        std::exception_ptr first;
        d_list.remove_if([&](const failure& each) {
            if (!each.belongs_to(flowgraph))
                return false;
            first = first ? first : each.error;
            return true;
        });
        return first;
    }

private:
    void exit_if_any() {
        const std::lock_guard lock(d_mutex);
        if (d_list.empty())
            return;
        std::fprintf(stderr, "gr-qec: a flowgraph failed: %s\n", d_list.front().message.c_str());
        std::fflush(nullptr);
        std::_Exit(1);
    }

    std::mutex d_mutex;
    std::list<failure> d_list;
};

} // namespace

std::shared_ptr<graph_state> graph_state::forming() {
    thread_local std::shared_ptr<graph_state> current;
    if (!current || current->d_is_closed)
        current = std::make_shared<graph_state>();
    return current;
}

void graph_state::fail(const block_sptr& culprit, const std::exception_ptr& error, bool drains) {
    if (!drains)
        abandon();
    if (d_has_failed)
        return;
    const std::set<block_sptr> connected = connected_blocks(culprit);
    {
        const std::lock_guard lock(d_mutex);
        if (d_has_failed)
            return;
        if (drains)
            for (const block_sptr& block : connected)
                d_draining.insert(block.get());
        d_has_failed = true;
    }
    failures::all().add(*culprit, {{connected.begin(), connected.end()}, true, drains, error});
    for (const std::weak_ptr<gr::basic_block>& each : d_streamless)
        if (const basic_block_sptr block = each.lock())
            block->_post(pmt::mp("system"), pmt::cons(pmt::mp("done"), pmt::from_long(1)));
}

void graph_state::keep(const block_sptr& culprit, const std::exception_ptr& error) {
    failures::all().add(*culprit, {{culprit}, false, false, error});
}

void graph_state::end_on_failure(gr::block& block) {
    d_streamless.push_back(block.weak_from_this());
}

bool graph_state::should_end(const gr::block* member) const {
    if (d_is_abandoned || !d_has_failed)
        return d_is_abandoned;
    const std::lock_guard lock(d_mutex);
    return !d_draining.contains(member);
}

void graph_state::claim(const std::string& resource, gr::block& claimant) {
    const std::lock_guard lock(d_mutex);
    d_claims[resource][claimant.unique_id()] = cast_to_block_sptr(claimant.to_basic_block());
}

size_t graph_state::num_claims(const std::string& resource) const {
    const std::lock_guard lock(d_mutex);
    const auto claims = d_claims.find(resource);
    // A start that GNU Radio refused leaves its blocks' claims behind.
    return claims == d_claims.end() ? 0
                                    : std::ranges::count_if(claims->second, [](const auto& claim) {
                                          return !claim.second.expired();
                                      });
}

void stop_if_failed(const top_block_sptr& flowgraph) {
    if (failures::all().has_drained(*flowgraph))
        flowgraph->stop();
}

void rethrow_failure(const top_block_sptr& flowgraph) {
    if (const std::exception_ptr error = failures::all().collect(*flowgraph))
        std::rethrow_exception(error);
}

} // namespace stream

void run(const top_block_sptr& flowgraph) {
    flowgraph->start();
    wait(flowgraph);
}

void wait(const top_block_sptr& flowgraph) {
    const std::future<void> ended = std::async(std::launch::async, [&] { flowgraph->wait(); });
    while (ended.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
        stream::stop_if_failed(flowgraph);
    stream::rethrow_failure(flowgraph);
}

} // namespace gr::qec
