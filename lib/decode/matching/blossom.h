#pragma once

// Edmonds' blossom algorithm for minimum-weight perfect matching, written for one warp.
//
// The algorithm is from J. Edmonds, "Paths, trees, and flowers" (1965) and "Maximum matching and a
// polyhedron with 0,1-vertices" (1965). This is its primal-dual form, in which each vertex
// remembers its edge of least slack, as in Z. Galil, "Efficient algorithms for finding maximum
// matching in graphs" (1986). The words region, inner, outer and collision are those of O. Higgott
// and C. Gidney, "Sparse Blossom" (arXiv:2303.15933).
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

#include "decode/matching/distance_table_view.h"
#include "decode/matching/forest.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::matching {

/// Matches the detection events of one shot. `Lanes` is gpu::warp_lanes or a type like it, and all
/// lanes must make each call together. They share the passes over the vertices, and lane 0 alone
/// changes the shape of the forest. Ties go to the lowest vertex, so the result is the same for any
/// number of lanes.
template <class Lanes>
class blossom_solver {
public:
    /// The forest must have `num_vertices` vertices whose `node` is set. The solver initialises
    /// everything else in it.
    QEC_HOST_DEVICE blossom_solver(const distance_table_view& distances, const forest& state,
                                   uint32_t num_vertices)
        : d_distances(distances), d_forest(state), d_num_vertices(num_vertices),
          d_num_regions(num_vertices) {}

    /// Finds the matching. Afterwards, `regions[v].match.outside` is the mate of vertex v, which is
    /// another vertex or `boundary`.
    QEC_HOST_DEVICE void solve() {
        match_nearest();
        for (uint32_t first = 0; first < d_num_vertices; first += Lanes::size) {
            const uint32_t lane_vertex = first + Lanes::rank();
            for (uint32_t candidates =
                     Lanes::ballot(lane_vertex < d_num_vertices && is_unmatched(lane_vertex));
                 candidates != 0; candidates &= candidates - 1)
                if (const uint32_t root = first + gpu::lowest_set_bit(candidates);
                    is_unmatched(root))
                    grow_from(root);
        }
        if (d_num_regions > d_num_vertices)
            gpu::on_leader<Lanes>([&] { open_all_blossoms(); });
    }

private:
    /// The `partial_slack` of a vertex to which no outer vertex has an edge yet.
    static constexpr int32_t unreached = INT32_MAX;
    /// The time of an event that will not happen.
    static constexpr uint32_t never = UINT32_MAX;

    QEC_HOST_DEVICE vertex& vertex_at(uint32_t at) const { return d_forest.vertices[at]; }
    QEC_HOST_DEVICE region& region_at(uint32_t at) const { return d_forest.regions[at]; }
    /// Returns whether the outermost region that contains the vertex has no mate.
    QEC_HOST_DEVICE bool is_unmatched(uint32_t at) const {
        return region_at(vertex_at(at).outermost).match.outside == none;
    }

    /// Calls `body(index, vertex)` once for each vertex, spread over the lanes, and ends with a
    /// barrier.
    template <class Body>
    QEC_HOST_DEVICE void for_each_vertex(Body body) const {
        for (uint32_t at = Lanes::rank(); at < d_num_vertices; at += Lanes::size)
            body(static_cast<index>(at), vertex_at(at));
        Lanes::sync();
    }

    /// Initialises the state greedily. Each vertex grows until it touches the boundary or is
    /// halfway to its nearest neighbour. It is matched if it touches the boundary, or if it is that
    /// neighbour's nearest too. At low noise, this matches most vertices.
    QEC_HOST_DEVICE void match_nearest() const {
        for_each_vertex([&](index at, vertex& current) {
            const distance_table_view::row row = d_distances.rows[current.node];
            int32_t min_length = 2 * row.to_boundary;
            index nearest = boundary;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
            for (uint32_t other = 0; other < d_num_vertices; ++other) {
                const int32_t length = d_distances.length(row, vertex_at(other).node);
                const bool is_nearer = length < min_length && other != at;
                min_length = is_nearer ? length : min_length;
                nearest = is_nearer ? other : nearest;
            }
            current.to_boundary = row.to_boundary;
            current.dual = min_length / 2;
            current.partial_slack = unreached;
            current.nearest = nearest;
            current.outermost = at;
            current.label = unlabelled;
        });
        for_each_vertex([&](index at, const vertex& current) {
            const bool is_matched =
                current.nearest == boundary || vertex_at(current.nearest).nearest == at;
            const region_edge match{at, is_matched ? current.nearest : none};
            region_at(at) = {0, match, {}, none, none, unlabelled};
        });
    }

    /// Grows an alternating tree from an unmatched vertex until that vertex is matched. It then
    /// dissolves the tree, which leaves every region unlabelled and every dual at its true value.
    QEC_HOST_DEVICE void grow_from(uint32_t root) {
        d_forest.now = 0;
        d_num_outer = 0;
        gpu::on_leader<Lanes>([&] { d_forest.set_label(root, outer); });
        do
            propagate_labels();
        while (!handle_event(next_event()));

        for_each_vertex([&](index at, vertex& current) {
            // Of a region's vertices, only the one at which its match leaves clears its label.
            if (current.label != unlabelled && region_at(current.outermost).match.inside == at)
                d_forest.set_label(current.outermost, unlabelled);
            current.dual += current.label * d_forest.now;
            current.label = unlabelled;
            current.partial_slack = unreached;
        });
    }

    /// Copies to each vertex the label of its outermost region. The vertices that have thereby
    /// become outer are appended to the work list, and their edges to all others are relaxed.
    QEC_HOST_DEVICE void propagate_labels() {
        const uint32_t num_old_outer = d_num_outer;
        for (uint32_t first = 0; first < d_num_vertices; first += Lanes::size) {
            const uint32_t at = first + Lanes::rank();
            bool becomes_outer = false;
            if (at < d_num_vertices) {
                vertex& current = vertex_at(at);
                const tree_label label = region_at(current.outermost).label;
                becomes_outer = label == outer && current.label != outer;
                current.dual += (current.label - label) * d_forest.now;
                current.label = label;
            }
            const uint32_t new_outer_mask = Lanes::ballot(becomes_outer);
            if (becomes_outer)
                vertex_at(d_num_outer +
                          gpu::count_ones(new_outer_mask & ((1U << Lanes::rank()) - 1)))
                    .work_list_entry = at;
            d_num_outer += new_outer_mask != 0 ? gpu::count_ones(new_outer_mask) : 0;
        }
        Lanes::sync();
        for (uint32_t position = num_old_outer; position < d_num_outer; ++position) {
            const index from = vertex_at(position).work_list_entry;
            const distance_table_view::row row = d_distances.rows[vertex_at(from).node];
            const int32_t dual = vertex_at(from).dual;
            const index outermost = vertex_at(from).outermost;
            for_each_vertex([&](index /*at*/, vertex& current) {
                relax(current, d_distances.length(row, current.node) - dual, from, outermost);
            });
        }
    }

    /// Makes the edge from the outer vertex `from` the least-slack edge of `to`, if it has less
    /// slack than the present one and joins two different outermost regions.
    QEC_HOST_DEVICE static void relax(vertex& to, int32_t partial_slack, index from,
                                      index from_outermost) {
        if (partial_slack < to.partial_slack && from_outermost != to.outermost) {
            to.partial_slack = partial_slack;
            to.nearest = from;
        }
    }

    /// Returns the time at which the vertex's least-slack edge becomes tight. The vertex must not
    /// be inner. If it is outer, both ends of the edge grow, so the slack falls twice as fast.
    QEC_HOST_DEVICE static uint32_t collision_time(const vertex& current) {
        const uint32_t gap =
            static_cast<uint32_t>(current.partial_slack) - static_cast<uint32_t>(current.dual);
        return current.partial_slack == unreached ? never : current.label == outer ? gap / 2 : gap;
    }
    /// Returns the time at which the vertex touches the boundary. Only an outer vertex ever does.
    QEC_HOST_DEVICE static uint32_t boundary_time(const vertex& current) {
        return current.label == outer ? current.to_boundary - current.dual : never;
    }

    /// Advances the time to the earliest event, and returns the lowest vertex that has an event
    /// then. An event is a collision, a touch of the boundary, or an inner blossom's dual reaching
    /// 0.
    QEC_HOST_DEVICE index next_event() {
        uint32_t min_time = never;
        uint32_t first = never;
        for (uint32_t at = Lanes::rank(); at < d_num_vertices; at += Lanes::size) {
            const vertex& current = vertex_at(at);
            uint32_t time = never;
            if (current.label != inner)
                time = collision_time(current) < boundary_time(current) ? collision_time(current)
                                                                        : boundary_time(current);
            else if (current.outermost >= d_num_vertices)
                time = region_at(current.outermost).dual;
            first = time < min_time ? at : first;
            min_time = time < min_time ? time : min_time;
        }
        const uint32_t now = Lanes::reduce_min(min_time);
        d_forest.now = static_cast<int32_t>(now);
        return Lanes::reduce_min(min_time == now ? first : never);
    }

    /// Handles the event of that vertex, and returns whether the root is now matched:
    /// - An inner blossom whose dual is 0 is expanded.
    /// - An outer vertex that touches the boundary is matched to it, which augments the matching.
    /// - Two outer regions that collide close an odd cycle, which becomes a blossom.
    /// - An unlabelled region that is unmatched, or matched to the boundary, is matched to the
    ///   outer region that hit it, which augments the matching.
    /// - Any other unlabelled region joins the tree as inner, and its mate joins as outer.
    QEC_HOST_DEVICE bool handle_event(index at) {
        const vertex event_vertex = vertex_at(at);
        const region_edge edge{at, event_vertex.nearest};
        if (event_vertex.label == inner) {
            expand(event_vertex.outermost);
        } else if (boundary_time(event_vertex) == static_cast<uint32_t>(d_forest.now)) {
            gpu::on_leader<Lanes>([&] { d_forest.augment({at, boundary}); });
            return true;
        } else if (event_vertex.label == outer) {
            shrink(edge);
        } else if (const index mate = region_at(event_vertex.outermost).match.outside;
                   mate >= boundary) {
            gpu::on_leader<Lanes>([&] {
                region_at(event_vertex.outermost).match = edge;
                d_forest.augment(edge.reversed());
            });
            return true;
        } else {
            gpu::on_leader<Lanes>([&] {
                region_at(event_vertex.outermost).tree_or_cycle_edge = edge;
                d_forest.set_label(event_vertex.outermost, inner);
                d_forest.set_label(vertex_at(mate).outermost, outer);
            });
        }
        return false;
    }

    /// Forms an outer blossom from the cycle that a tight edge between two outer regions closes.
    QEC_HOST_DEVICE void shrink(region_edge edge) {
        const index blossom = d_free_regions != none ? d_free_regions : d_num_regions++;
        d_free_regions = d_free_regions != none ? region_at(d_free_regions).next : none;
        gpu::on_leader<Lanes>([&] { d_forest.shrink(edge, blossom); });
        // The vertices of the cycle's regions now lie in the new blossom.
        for_each_vertex([&](index /*at*/, vertex& current) {
            if (region_at(current.outermost).parent_blossom == blossom)
                current.outermost = blossom;
        });
        // A vertex whose least-slack edge now lies within the blossom needs a new one.
        for_each_vertex([&](index /*at*/, vertex& current) {
            if (current.outermost != blossom || current.partial_slack == unreached ||
                vertex_at(current.nearest).outermost != blossom)
                return;
            current.partial_slack = unreached;
            const distance_table_view::row row = d_distances.rows[current.node];
            for (uint32_t position = 0; position < d_num_outer; ++position) {
                const index from = vertex_at(position).work_list_entry;
                if (const vertex& other = vertex_at(from); other.outermost != blossom)
                    relax(current, d_distances.length(row, other.node) - other.dual, from,
                          other.outermost);
            }
        });
    }

    /// Replaces an inner blossom by its children, and puts its region on the free list.
    QEC_HOST_DEVICE void expand(index blossom) {
        Lanes::sync();
        for_each_vertex([&](index at, vertex& current) {
            if (current.outermost == blossom)
                current.outermost = d_forest.child_containing(at, blossom);
        });
        gpu::on_leader<Lanes>([&] {
            d_forest.expand(blossom);
            region_at(blossom).next = d_free_regions;
            region_at(blossom).match.inside = none;
        });
        d_free_regions = blossom;
    }

    /// Opens all remaining blossoms from the outside in, so that each vertex's own region holds its
    /// match. One lane calls this. It uses the work list as a stack of the blossoms still to open.
    QEC_HOST_DEVICE void open_all_blossoms() const {
        uint32_t num_closed = 0;
        for (uint32_t blossom = d_num_vertices; blossom < d_num_regions; ++blossom)
            if (region_at(blossom).match.inside != none &&
                region_at(blossom).parent_blossom == none)
                vertex_at(num_closed++).work_list_entry = blossom;
        while (num_closed > 0) {
            const index base = d_forest.open(vertex_at(--num_closed).work_list_entry);
            index child = base;
            do {
                if (child >= d_num_vertices)
                    vertex_at(num_closed++).work_list_entry = child;
                child = region_at(child).next;
            } while (child != base);
        }
    }

    const distance_table_view& d_distances;
    forest d_forest;
    const uint32_t d_num_vertices;
    /// The number of entries of `regions` that have been used, which includes those on the free
    /// list.
    uint32_t d_num_regions;
    /// The number of outer vertices in the tree. They are the first entries of the work list.
    uint32_t d_num_outer = 0;
    /// The head of the free list of regions whose blossoms were expanded. It is linked by `next`.
    index d_free_regions = none;
};

} // namespace gr::qec::decode::matching
