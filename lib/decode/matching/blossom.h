#pragma once

// Edmonds' blossom algorithm for minimum-weight perfect matching, written for one warp.
//
// The algorithm is from J. Edmonds, "Paths, trees, and flowers" (1965) and "Maximum matching and a
// polyhedron with 0,1-vertices" (1965). This is its primal-dual form. The words region, inner,
// outer and collision are those of O. Higgott and C. Gidney, "Sparse Blossom" (arXiv:2303.15933).
//
// The graph is the complete graph of a shot's detection events, and an edge's length is the
// distance between its ends in the matching graph. Any number of vertices may be matched to the
// boundary. A region is a vertex or a blossom, which is an odd cycle of regions. Each region has a
// dual variable, which can be pictured as its radius. The slack of an edge is its length less the
// duals of all regions that contain exactly one of its ends, and the edge is tight if that is 0.
//
// The solver grows one alternating tree at a time, from an unmatched root. As time passes, the
// tree's outer regions grow and its inner regions shrink, both at the rate 1. Time jumps from one
// event to the next, until an event matches the root. These invariants hold between events:
// - No edge has a negative slack, and no blossom has a negative dual.
// - Every matched edge, every edge of the tree and every edge of a blossom's cycle is tight.
// - The total duals of the tree's vertices have one parity, because all lengths are even. So two
//   outer regions always collide at an integer time.
//
// Once every vertex is matched, the first two invariants prove that the matching has the minimum
// weight.
//
// The solver never reads a distance. A search tells it of each event: table_search.h looks
// distances up, and local_search.h finds them in the matching graph, under any weights.

#include "decode/matching/forest.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::matching {

/// The next thing to happen to a growing tree.
template <class Index>
struct tree_event {
    /// The vertex to which it happens. It is `none` if the search had to give up.
    Index vertex;
    /// The outer vertex with which it collides, or `boundary` if it is outer and touches that. It
    /// is `none` if the vertex lies in an inner blossom whose dual has reached 0.
    Index other;
};

/// Matches the detection events of one shot. `Lanes` is gpu::warp_lanes or a type like it, and all
/// lanes must make each call together. Lane 0 alone changes the shape of the forest, and the result
/// is the same for any number of lanes.
///
/// A `Search` owns the forest, as its member `state`, and keeps each vertex's dual, label and
/// outermost region up to date. It has these functions:
/// - match_greedily() gives every vertex a feasible dual and a region, and may match some.
/// - next_event() advances `state.now` to the earliest event, and returns it.
/// - on_labelled(a, b) follows the labelling of two regions, or of the root as both.
/// - on_shrunk(blossom), before_expanding(blossom) and on_expanded(blossom) go with those steps.
/// - dissolve_tree() leaves every region unlabelled and every dual at its true value.
/// - work_list(position) lends an index for each vertex, once the last tree has been dissolved.
template <class Lanes, class Search>
class blossom_solver {
public:
    QEC_HOST_DEVICE explicit blossom_solver(Search& search)
        : d_search(search), d_forest(search.state), d_num_regions(d_forest.num_vertices) {}

    /// Finds the matching, and returns false if the search gave up. Afterwards,
    /// `regions[v].match.outside` is the mate of vertex v, which is another vertex or `boundary`.
    QEC_HOST_DEVICE bool solve() {
        d_search.match_greedily();
        if (!match_the_rest())
            return false;
        if (d_num_regions > d_forest.num_vertices)
            gpu::on_leader<Lanes>([&] { open_all_blossoms(); });
        return true;
    }

protected:
    using forest_type = decltype(Search::state);
    using index = typename forest_type::index;
    using region_edge = typename forest_type::region_edge;
    static constexpr index none = forest_type::none;
    static constexpr index boundary = forest_type::boundary;

    /// Grows a tree from each unmatched vertex. Returns false if the search gave up.
    QEC_HOST_DEVICE bool match_the_rest() {
        for (uint32_t first = 0; first < d_forest.num_vertices; first += Lanes::size) {
            const uint32_t lane_vertex = first + Lanes::rank();
            for (uint32_t candidates = Lanes::ballot(lane_vertex < d_forest.num_vertices &&
                                                     is_unmatched(lane_vertex));
                 candidates != 0; candidates &= candidates - 1)
                if (const uint32_t root = first + gpu::lowest_set_bit(candidates);
                    is_unmatched(root) && !grow_from(root))
                    return false;
        }
        return true;
    }

    QEC_HOST_DEVICE auto& region_at(uint32_t at) const { return d_forest.regions[at]; }
    /// Returns whether the outermost region that contains the vertex has no mate.
    QEC_HOST_DEVICE bool is_unmatched(uint32_t at) const {
        return region_at(d_forest.outermost_of(at)).match.outside == none;
    }

    /// Grows an alternating tree from an unmatched vertex until that vertex is matched. Returns
    /// false if the search gave up.
    QEC_HOST_DEVICE bool grow_from(uint32_t root) {
        d_forest.now = 0;
        gpu::on_leader<Lanes>([&] { d_forest.set_label(root, outer); });
        d_search.on_labelled(root, root);
        for (;;) {
            const tree_event<index> event = d_search.next_event();
            if (event.vertex == none)
                return false;
            if (handle(event))
                break;
        }
        d_search.dissolve_tree();
        return true;
    }

    /// Handles an event, and returns whether the root is now matched:
    /// - An inner blossom whose dual is 0 is expanded.
    /// - An outer vertex that touches the boundary is matched to it, which augments the matching.
    /// - Two outer regions that collide close an odd cycle, which becomes a blossom.
    /// - An unlabelled region that is unmatched, or matched to the boundary, is matched to the
    ///   outer region that hit it, which augments the matching.
    /// - Any other unlabelled region joins the tree as inner, and its mate joins as outer.
    QEC_HOST_DEVICE bool handle(tree_event<index> event) {
        const index hit = d_forest.outermost_of(event.vertex);
        const region_edge edge{event.vertex, event.other};
        if (event.other == none) {
            expand(hit);
        } else if (event.other == boundary) {
            gpu::on_leader<Lanes>([&] { d_forest.augment(edge); });
            return true;
        } else if (region_at(hit).label == outer) {
            shrink(edge);
        } else if (const index mate = region_at(hit).match.outside; mate >= boundary) {
            gpu::on_leader<Lanes>([&] {
                region_at(hit).match = edge;
                d_forest.augment(edge.reversed());
            });
            return true;
        } else {
            const index child = d_forest.outermost_of(mate);
            gpu::on_leader<Lanes>([&] {
                region_at(hit).tree_or_cycle_edge = edge;
                d_forest.set_label(hit, inner);
                d_forest.set_label(child, outer);
            });
            d_search.on_labelled(hit, child);
        }
        return false;
    }

    /// Returns a region that is not in use.
    QEC_HOST_DEVICE index new_blossom() {
        const index blossom = d_free_regions != none ? d_free_regions : d_num_regions++;
        d_free_regions = d_free_regions != none ? region_at(d_free_regions).next : none;
        return blossom;
    }

    /// Forms an outer blossom from the cycle that a tight edge between two outer regions closes.
    QEC_HOST_DEVICE void shrink(region_edge edge) {
        const index blossom = new_blossom();
        gpu::on_leader<Lanes>([&] { d_forest.shrink(edge, blossom); });
        d_search.on_shrunk(blossom);
    }

    /// Replaces an inner blossom by its children, and puts its region on the free list.
    QEC_HOST_DEVICE void expand(index blossom) {
        Lanes::sync();
        d_search.before_expanding(blossom);
        gpu::on_leader<Lanes>([&] {
            d_forest.expand(blossom);
            region_at(blossom).next = d_free_regions;
            region_at(blossom).match.inside = none;
        });
        d_free_regions = blossom;
        d_search.on_expanded(blossom);
    }

    /// Opens all remaining blossoms from the outside in, so that each vertex's own region holds its
    /// match. One lane calls this. It uses the work list as a stack of the blossoms still to open.
    QEC_HOST_DEVICE void open_all_blossoms() const {
        uint32_t num_closed = 0;
        for (uint32_t blossom = d_forest.num_vertices; blossom < d_num_regions; ++blossom)
            if (region_at(blossom).match.inside != none &&
                region_at(blossom).parent_blossom == none)
                d_search.work_list(num_closed++) = blossom;
        while (num_closed > 0) {
            const index base = d_forest.open(d_search.work_list(--num_closed));
            index child = base;
            do {
                if (child >= d_forest.num_vertices)
                    d_search.work_list(num_closed++) = child;
                child = region_at(child).next;
            } while (child != base);
        }
    }

    Search& d_search;
    forest_type& d_forest;
    /// The number of entries of `regions` that have been used, which includes those on the free
    /// list.
    uint32_t d_num_regions;
    /// The head of the free list of regions whose blossoms were expanded. It is linked by `next`.
    index d_free_regions = none;
};

} // namespace gr::qec::decode::matching
