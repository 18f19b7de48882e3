// Drives PyMatching's flooder and matcher through a shot. The answers are those of PyMatching's own
// function for that, which has three faults:
//
// - It never ends if a region grows past 64 of the heaviest edges. Here, such a shot starts again
//   with smaller integer weights.
// - It cannot be stopped, though a shot's time can grow with the cube of its detection events.
// - It recurses as deep as an alternating tree or a nest of blossoms, which can overflow a thread's
//   stack. Here, a large shot gets a stack that is large enough.

#include "decode/pymatching/sparse_blossom.h"

#include "util/resource_limits.h"

#include <pymatching/sparse_blossom/driver/user_graph.h>

#include <pthread.h>

#include <future>

namespace gr::qec::decode {
namespace {

/// PyMatching's recursion takes less stack than this for each detection event.
constexpr size_t stack_bytes_per_event = 256;
/// Every thread is taken to have this much stack to spare.
constexpr size_t spare_stack_bytes = 1 << 20;
/// PyMatching tracks this many observables as it matches. With more, it searches for the paths.
constexpr size_t max_tracked_observables = 8 * sizeof(pm::obs_int);

/// Runs the task on a new thread whose stack has that size, and returns or throws what it does.
double run_with_stack(size_t stack_bytes, std::packaged_task<double()> task) {
    const auto run = [](void* argument) -> void* {
        (*static_cast<decltype(task)*>(argument))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, run, &task);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), "cannot start a matcher's thread");
    pthread_join(thread, nullptr);
    return task.get_future().get();
}

/// This is thrown to leave a shot when the stop flag has been raised.
struct shot_stopped : std::exception {};

/// This is thrown to leave a shot before a radius can overflow.
struct radius_too_large : std::overflow_error {
    radius_too_large() : std::overflow_error("a region has grown too large for PyMatching") {}
};

/// Rounds all weights of a flooder's or a search's nodes anew, after multiplying them by `factor`.
template <class Node>
void rescale(std::vector<Node>& nodes, double factor) {
    const auto scale = [factor](pm::weight_int& weight) {
        weight = 2 * static_cast<pm::weight_int>(std::round(weight * factor / 2));
    };
    for (Node& node : nodes) {
        std::ranges::for_each(node.neighbor_weights, scale);
        for (std::vector<pm::ImpliedWeight>& rules : node.neighbor_implied_weights)
            std::ranges::for_each(rules, scale, &pm::ImpliedWeight::implied_weight);
    }
}

/// The steps of matching one shot. Each may throw shot_stopped or radius_too_large.
struct shot_steps {
    pm::Mwpm& mwpm;
    std::span<const uint32_t> detection_events;
    gpu::stop_view stop;

    void check_stop() const {
        if (stop.word != nullptr && stop.raised())
            throw shot_stopped();
    }

    /// Grows a region from each detection event until all are matched. Then it calls `take_apart`
    /// on one region of each match, which must remove that match from the graph.
    template <class TakeApart>
    void match(TakeApart take_apart) const {
        pm::GraphFlooder& flooder = mwpm.flooder;
        flooder.queue.cur_time = 0;
        for (const uint32_t detector : detection_events)
            mwpm.create_detection_event(&flooder.graph.nodes[detector]);
        for (pm::FloodCheckEvent next = flooder.dequeue_valid();
             next.tentative_event_type != pm::NO_FLOOD_CHECK_EVENT;
             next = flooder.dequeue_valid()) {
            check_stop();
            // No radius grows faster than the clock.
            if (flooder.queue.cur_time >= sparse_blossom::radius_limit)
                throw radius_too_large();
            if (const pm::MwpmEvent event =
                    flooder.process_tentative_event_returning_mwpm_event(next);
                event.event_type != pm::NO_EVENT)
                mwpm.process_event(event);
        }
        if (mwpm.node_arena.available.size() != mwpm.node_arena.allocated.size())
            throw std::runtime_error("PyMatching left a detection event unmatched");
        for (const uint32_t detector : detection_events)
            if (pm::GraphFillRegion* region = flooder.graph.nodes[detector].region_that_arrived_top)
                take_apart(region);
    }

    /// Matches the shot, and calls `visit` with each edge of the shortest path of each match.
    template <class Visit>
    void for_each_matched_edge(Visit visit) const {
        std::vector<pm::CompressedEdge>& matches = mwpm.flooder.match_edges;
        matches.clear();
        match([&](pm::GraphFillRegion* region) {
            mwpm.shatter_blossom_and_extract_match_edges(region, matches);
        });
        const pm::DetectorNode* nodes = mwpm.flooder.graph.nodes.data();
        for (const pm::CompressedEdge& ends : matches) {
            check_stop();
            mwpm.search_flooder.iter_edges_on_shortest_path_from_middle(
                ends.loc_from - nodes, ends.loc_to != nullptr ? ends.loc_to - nodes : SIZE_MAX,
                visit);
        }
    }

    /// Matches the shot, and applies the reweighting rules of each edge that an odd number of the
    /// matched paths use.
    void reweight() const {
        // Each edge is its higher node and its lower one, which is -1 for the boundary.
        std::vector<std::pair<int64_t, int64_t>> used;
        const pm::SearchDetectorNode* nodes = mwpm.search_flooder.graph.nodes.data();
        for_each_matched_edge([&](const pm::SearchGraphEdge& step) {
            const pm::SearchDetectorNode* neighbor =
                step.detector_node->neighbors[step.neighbor_index];
            const int64_t from = step.detector_node - nodes;
            const int64_t to = neighbor != nullptr ? neighbor - nodes : -1;
            used.emplace_back(std::max(from, to), std::min(from, to));
        });
        std::ranges::sort(used);
        for (size_t at = 0; at < used.size(); ++at) {
            if (at + 1 < used.size() && used[at] == used[at + 1]) {
                ++at;
                continue;
            }
            mwpm.flooder.graph.reweight_for_edge(used[at].first, used[at].second);
            mwpm.search_flooder.graph.reweight_for_edge(used[at].first, used[at].second);
        }
    }

    /// Matches the shot, flips the observables that the matching flips, and returns its weight.
    int64_t predict(std::span<uint8_t> flips) const {
        pm::MatchingResult total;
        if (flips.size() <= max_tracked_observables) {
            match([&](pm::GraphFillRegion* region) {
                total += mwpm.shatter_blossom_and_extract_matches(region);
            });
            for (size_t observable = 0; observable < flips.size(); ++observable)
                flips[observable] ^= total.obs_mask >> observable & 1;
            return total.weight;
        }
        for_each_matched_edge([&](const pm::SearchGraphEdge& step) {
            const pm::SearchDetectorNode& node = *step.detector_node;
            for (const size_t observable : node.neighbor_observable_indices[step.neighbor_index])
                flips[observable] ^= 1;
            total.weight += node.neighbor_weights[step.neighbor_index];
        });
        return total.weight;
    }

    /// Removes all that an unfinished shot has left in the graph.
    void clear() const {
        for (pm::DetectorNode& node : mwpm.flooder.graph.nodes)
            node.reset();
        mwpm.flooder.queue.reset();
        mwpm.search_flooder.reset();
        const auto renew = [](auto& arena) {
            std::destroy_at(&arena);
            std::construct_at(&arena);
        };
        renew(mwpm.node_arena);
        renew(mwpm.flooder.region_arena);
    }

    void undo_reweighting() const {
        mwpm.flooder.graph.undo_reweights();
        mwpm.search_flooder.graph.undo_reweights();
    }

    /// Takes all the steps, and returns the weight in units of ln((1 - p) / p). The graph is ready
    /// for the next shot even if this throws.
    double decode(bool is_correlated, std::span<uint8_t> flips) const {
        try {
            if (is_correlated)
                reweight();
            const int64_t weight = predict(flips);
            undo_reweighting();
            return static_cast<double>(weight) / mwpm.flooder.graph.normalising_constant;
        } catch (...) {
            undo_reweighting();
            clear();
            throw;
        }
    }
};

} // namespace

sparse_blossom::sparse_blossom(pm::UserGraph& graph, bool correlated, double safe_scale)
    : d_graph(graph), d_is_correlated(correlated), d_safe_scale(safe_scale), d_fine(copy_graph()) {}

sparse_blossom::~sparse_blossom() = default;

double sparse_blossom::bytes_for(pm::UserGraph& graph, bool correlated) {
    size_t num_rules = 0;
    for (const pm::UserEdge& each : graph.edges)
        num_rules += each.implied_weights_for_other_edges.size();
    // The search for paths has a second copy of the graph.
    const size_t num_copies =
        correlated || graph.get_num_observables() > max_tracked_observables ? 2 : 1;
    return static_cast<double>(num_copies *
                               (bytes_per_node * graph.nodes.size() +
                                bytes_per_edge * graph.edges.size() + bytes_per_rule * num_rules));
}

std::unique_ptr<pm::Mwpm> sparse_blossom::copy_graph() const {
    util::check_memory(bytes_for(d_graph, d_is_correlated), "a thread's matching graph");
    return std::make_unique<pm::Mwpm>(d_graph.to_mwpm(pm::NUM_DISTINCT_WEIGHTS, d_is_correlated));
}

/// Returns the copy of the graph with coarser weights, for shots whose regions grow too large. The
/// first call makes it.
pm::Mwpm& sparse_blossom::coarse() {
    if (!d_coarse) {
        d_coarse = copy_graph();
        double& scale = d_coarse->flooder.graph.normalising_constant;
        rescale(d_coarse->flooder.graph.nodes, d_safe_scale / scale);
        rescale(d_coarse->search_flooder.graph.nodes, d_safe_scale / scale);
        scale = d_safe_scale;
    }
    return *d_coarse;
}

std::optional<double> sparse_blossom::decode(std::span<const uint32_t> detection_events,
                                             std::span<uint8_t> flips, gpu::stop_view stop) {
    const auto run = [&] {
        try {
            return shot_steps{*d_fine, detection_events, stop}.decode(d_is_correlated, flips);
        } catch (const radius_too_large&) {
            return shot_steps{coarse(), detection_events, stop}.decode(d_is_correlated, flips);
        }
    };
    const size_t stack_bytes = stack_bytes_per_event * detection_events.size();
    try {
        return stack_bytes <= spare_stack_bytes ? run()
                                                : run_with_stack(spare_stack_bytes + stack_bytes,
                                                                 std::packaged_task<double()>(run));
    } catch (const shot_stopped&) {
        return std::nullopt;
    }
}

} // namespace gr::qec::decode
