#include "stream/graph_state.h"

#include "stream/cuda_buffer.h"
#include "stream/log.h"

#include <gnuradio/block.h>
#include <gnuradio/qec/stream/run.h>

#include <cstdio>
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

    void add(const block_sptr& culprit, const std::exception_ptr& error, std::string message) {
        const std::lock_guard lock(d_mutex);
        d_list.push_back({culprit, error, std::move(message)});
    }

    std::exception_ptr collect(gr::top_block& flowgraph) {
        const std::lock_guard lock(d_mutex);
        std::exception_ptr first;
        d_list.remove_if([&](const failure& each) {
            const block_sptr culprit = each.culprit.lock();
            if (!culprit || !is_member(flowgraph, *culprit))
                return false;
            first = first ? first : each.error;
            return true;
        });
        return first;
    }

private:
    struct failure {
        std::weak_ptr<gr::block> culprit;
        std::exception_ptr error;
        std::string message;
    };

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

void graph_state::fail(const block_sptr& culprit, const std::exception_ptr& error,
                       std::set<const gr::block*> draining) {
    if (draining.empty())
        abandon();
    {
        const std::lock_guard lock(d_mutex);
        if (d_has_failed)
            return;
        d_draining = std::move(draining);
        d_has_failed = true;
    }
    std::string message = message_of(error);
    log(culprit->alias(), spdlog::level::err, message);
    failures::all().add(culprit, error, std::move(message));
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
    flowgraph->wait();
    stream::rethrow_failure(flowgraph);
}

} // namespace gr::qec
