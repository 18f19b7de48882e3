#pragma once

// Runs PyMatching's sparse blossom algorithm on one shot at a time, in a way that can be stopped.

#include <gnuradio/qec/gpu/stop_view.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace pm {
class UserGraph; // NOLINT(readability-identifier-naming)
struct Mwpm;     // NOLINT(readability-identifier-naming)
} // namespace pm

namespace gr::qec::decode {

/// Holds one thread's copy of a graph, with PyMatching's state.
class sparse_blossom {
public:
    /// The graph must outlive this object. With `correlated`, each shot is matched twice, and the
    /// graph's rules reweight its edges in between.
    sparse_blossom(pm::UserGraph& graph, bool correlated);
    ~sparse_blossom();

    /// These estimate the memory of a copy of a graph, for each of its nodes, its edges and its
    /// reweighting rules. They were measured on surface and repetition codes.
    static constexpr size_t bytes_per_node = 380;
    static constexpr size_t bytes_per_edge = 280;
    static constexpr size_t bytes_per_rule = 140;
    /// Returns an estimate of the memory that each object with these arguments takes.
    static double bytes_for(pm::UserGraph& graph, bool correlated);

    /// Matches the detection events, which some set of edges must explain. It flips the entries of
    /// `flips`, one for each observable, as those edges do, and returns their integer weight. It
    /// returns nothing if `stop` was raised first. A `stop` without a flag is never raised.
    std::optional<int64_t> decode(std::span<const uint32_t> detection_events,
                                  std::span<uint8_t> flips, gpu::stop_view stop);

private:
    /// Copies the graph. Throws std::invalid_argument if there is not enough memory.
    void build();

    pm::UserGraph& d_graph;
    const bool d_is_correlated;
    /// It is null after a shot that was left unfinished, whose regions were still in it.
    std::unique_ptr<pm::Mwpm> d_mwpm;
};

} // namespace gr::qec::decode
