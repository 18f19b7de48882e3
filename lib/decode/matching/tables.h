#pragma once

// A model that is prepared for matching on one device. The decoders `matching` and
// `belief_matching` and an ensemble's matchers all start from it. The table search is the matcher
// that looks up the distances between detection events in a table. A gap finder finds the gap
// across one cut, which divides the boundary of the graph in two.

#include "decode/matching/varying_weights.h"
#include "decode/matching/weighted_graph.h"

namespace gr::qec::decode::matching {

/// Returns the expected number of detection events in a shot.
double mean_detection_events(const error_model& model);

/// What a matcher is prepared for.
struct matcher_options {
    bool is_correlated = false;
    /// Whether matched edges will be assembled into errors, as they are in correlated matching.
    bool assembles = false;
    /// The most memory for a distance table. With 0, there is none.
    size_t max_table_bytes = 0;
    /// The most detection events for the table search. By default, it follows from the model.
    std::optional<uint32_t> table_capacity;
    /// The threads that build the table.
    size_t num_threads = 1;
    /// Whether batches may ask for the complementary gap.
    bool finds_gap = false;
    /// The integer that stands for a weight of 1 in the shots' own weights, if that is not the
    /// graph's. No path of such weights may overflow.
    std::optional<double> own_weight_scale;
    /// The rule by which the edges were made, and are made again in each shot if priors vary.
    merge_rule rule = merge_rule::likeliest;
};

/// Owns the tables that a warp reads to match a shot, and sizes its workspaces.
class matching_tables {
public:
    /// `edges` are those of the model's matching graph.
    matching_tables(const error_model& model, const error_mechanisms& edges,
                    const matcher_options& options, gpu::device& device);

    const shot_matcher& view() const { return d_view; }
    /// A finder for each cut of the boundary, if the gap was asked for.
    const std::vector<gap_finder>& gap_finders() const { return d_gap_finders; }
    /// Returns the tables for matching under each shot's own priors. It is null unless the model's
    /// priors vary from shot to shot. Where they do, there is no distance table.
    const varying_view* varying() const { return d_varying ? &*d_varying : nullptr; }
    /// The expected number of detection events in a shot.
    double mean_events() const { return d_mean_events; }
    /// The size of the distance table, or 0 if there is none.
    size_t table_bytes() const { return d_table_bytes; }

    /// The layout of a workspace that no shot outgrows.
    workspace_layout full_layout() const;
    /// The layout of a smaller one, which nearly all of the model's own shots fit.
    workspace_layout usual_layout() const;
    /// The full or the usual layout of a gap finder's workspace.
    workspace_layout gap_layout(bool is_full) const;

private:
    /// Lays out a workspace for that many vertices and queue entries, in a graph with `num_sources`
    /// further nodes.
    workspace_layout layout_for(uint32_t max_vertices, uint32_t max_entries, bool is_full,
                                uint32_t num_sources = 0) const;

    gpu::arena d_arena;
    shot_matcher d_view{};
    std::vector<gap_finder> d_gap_finders;
    std::optional<varying_view> d_varying;
    double d_mean_events;
    size_t d_table_bytes = 0;
};

} // namespace gr::qec::decode::matching
