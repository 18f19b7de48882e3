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
    /// PyMatching keeps the radius of a nest of blossoms in 32 signed bits. If that overflows, it
    /// never finishes the shot.
    static constexpr int64_t radius_limit = int64_t{1} << 31;

    /// The graph must outlive this object. With `correlated`, each shot is matched twice, and the
    /// graph's rules reweight its edges in between. `safe_scale` is a factor from weights to
    /// integers with which no radius reaches `radius_limit`.
    sparse_blossom(pm::UserGraph& graph, bool correlated, double safe_scale);
    ~sparse_blossom();

    /// These estimate the memory of a copy of a graph, for each of its nodes, its edges and its
    /// reweighting rules. They were measured on surface and repetition codes.
    static constexpr size_t bytes_per_node = 380;
    static constexpr size_t bytes_per_edge = 280;
    static constexpr size_t bytes_per_rule = 140;
    /// Returns an estimate of the memory that each object with these arguments takes.
    static double bytes_for(pm::UserGraph& graph, bool correlated);

    /// Matches the detection events, which some set of edges must explain. It flips the entries of
    /// `flips`, one for each observable, as those edges do, and returns their weight. It
    /// returns nothing if `stop` was raised first. A `stop` without a flag is never raised.
    std::optional<double> decode(std::span<const uint32_t> detection_events,
                                 std::span<uint8_t> flips, gpu::stop_view stop);

private:
    /// Copies the graph. Throws std::invalid_argument if there is not enough memory.
    std::unique_ptr<pm::Mwpm> copy_graph() const;
    /// Returns `d_coarse`, which the first call makes.
    pm::Mwpm& coarse();

    pm::UserGraph& d_graph;
    const bool d_is_correlated;
    const double d_safe_scale;
    /// The copy with PyMatching's own integer weights, on which every shot starts.
    const std::unique_ptr<pm::Mwpm> d_fine;
    /// The copy with the safe scale, for the shots whose regions grow too large on the other.
    std::unique_ptr<pm::Mwpm> d_coarse;
};

} // namespace gr::qec::decode
