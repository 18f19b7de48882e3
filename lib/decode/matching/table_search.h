#pragma once

// The blossom solver's search for the model's own weights, which looks every distance up in a
// table. Each vertex remembers its edge of least slack, as in Z. Galil, "Efficient algorithms for
// finding maximum matching in graphs" (1986), so each event takes one pass over all vertices. That
// suits a warp for up to some hundreds of vertices. Ties go to the lowest vertex.

#include "decode/matching/blossom.h"
#include "decode/matching/distance_table_view.h"

namespace gr::qec::decode::matching {

/// One detection event of the shot. It takes an odd number of words, so that a warp which reads one
/// field of neighbouring vertices has no bank conflicts.
struct table_vertex {
    /// The detector's node in the distance table.
    uint32_t node;
    /// The vertex's dual variable plus the duals of all blossoms that contain it, as of time 0.
    int32_t dual;
    /// The minimum of `length - dual` over the outer vertices of other outermost regions. Less this
    /// vertex's own `dual`, it is the slack at time 0 of its least-slack edge.
    int32_t partial_slack;
    /// The outer vertex that gives that minimum. During the greedy initialisation, it is the
    /// nearest vertex or `boundary`.
    uint16_t nearest;
    /// The outermost region that contains the vertex. It is the vertex itself if no blossom does.
    uint16_t outermost;
    /// The label for which `dual` is stored. It follows that of the outermost region.
    tree_label label;
    /// One entry of the work list of vertices or regions. The list only borrows this space, and the
    /// entry has nothing to do with this vertex.
    uint16_t work_list_entry;
};

static_assert(sizeof(table_vertex) % 8 == 4);

/// A forest of such vertices, with the one field that they have no room for.
struct table_forest : forest<table_vertex> {
    /// For each vertex, the length of the shortest path from its node to the boundary.
    int32_t* to_boundary;

    QEC_HOST_DEVICE static constexpr size_t bytes_for(size_t max_vertices) {
        return forest::bytes_for(max_vertices) + max_vertices * sizeof(int32_t);
    }
    /// Returns a forest without vertices in bytes_for(max_vertices) of memory.
    QEC_HOST_DEVICE static table_forest in(uint8_t* memory, uint32_t max_vertices) {
        return {forest::in(memory, max_vertices),
                reinterpret_cast<int32_t*>(memory + forest::bytes_for(max_vertices))};
    }
};

/// Tells the blossom solver what next happens to its growing tree, from the distance table. It also
/// keeps the vertices' duals, and traces the matched paths.
template <class Lanes>
class table_search {
public:
    using vertex = table_vertex;
    using index = forest<vertex>::index;

    /// Each vertex of the forest must have its `node` set, and nothing else need be initialised.
    QEC_HOST_DEVICE table_search(const distance_table_view& distances, const table_forest& initial)
        : state(initial), d_distances(distances) {}

    /// Initialises the state greedily. Each vertex grows until it touches the boundary or is
    /// halfway to its nearest neighbour. It is matched if it touches the boundary, or if it is that
    /// neighbour's nearest too. At low noise, this matches most vertices.
    QEC_HOST_DEVICE void match_greedily() const {
        for_each_vertex([&](index at, vertex& current) {
            const distance_table_view::row row = d_distances.rows[current.node];
            int32_t min_length = 2 * row.to_boundary;
            index nearest = boundary;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
            for (uint32_t other = 0; other < state.num_vertices; ++other) {
                const int32_t length = d_distances.length(row, vertex_at(other).node);
                const bool is_nearer = length < min_length && other != at;
                min_length = is_nearer ? length : min_length;
                nearest = is_nearer ? other : nearest;
            }
            state.to_boundary[at] = row.to_boundary;
            current.dual = min_length / 2;
            current.partial_slack = unreached;
            current.nearest = nearest;
            current.outermost = at;
            current.label = unlabelled;
        });
        for_each_vertex([&](index at, const vertex& current) {
            const bool is_matched =
                current.nearest == boundary || vertex_at(current.nearest).nearest == at;
            const region_edge<index> match{at, is_matched ? current.nearest : none};
            region_at(at) = {0, match, {}, none, none, unlabelled};
        });
    }

    /// Advances the time to the earliest event. Of several, it returns that of the lowest vertex.
    QEC_HOST_DEVICE tree_event<index> next_event() {
        // Usually one vertex has become outer. Its edges are relaxed in the pass that finds the
        // event.
        const uint32_t first_new = propagate_labels();
        const bool has_new = first_new < d_num_outer;
        outer_vertex newest{};
        QEC_KEEP_LOOP
        for (uint32_t position = first_new; position < d_num_outer; ++position) {
            newest = outer_vertex_at(position);
            if (position + 1 < d_num_outer)
                for_each_vertex([&](index /*at*/, vertex& current) { relax(current, newest); });
        }
        uint32_t min_time = never;
        uint32_t first = never;
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < state.num_vertices; at += Lanes::size) {
            vertex& current = vertex_at(at);
            if (has_new)
                relax(current, newest);
            uint32_t time = never;
            if (current.label != inner)
                time = gpu::smaller(collision_time(current), boundary_time(current, at));
            else if (current.outermost >= state.num_vertices)
                time = region_at(current.outermost).dual;
            first = time < min_time ? at : first;
            min_time = time < min_time ? time : min_time;
        }
        Lanes::sync();
        state.now = Lanes::reduce_min(min_time);
        const index at = Lanes::reduce_min(min_time == state.now ? first : never);
        const vertex& current = vertex_at(at);
        if (current.label == inner)
            return {at, none};
        return {at, boundary_time(current, at) == state.now ? boundary : current.nearest};
    }

    /// These two do nothing, because next_event() copies all labels anyway.
    QEC_HOST_DEVICE void on_labelled(index /*one*/, index /*other*/) const {}
    QEC_HOST_DEVICE void on_expanded(index /*blossom*/) const {}

    /// The solver calls this when it has shrunk a cycle into a new blossom.
    QEC_HOST_DEVICE void on_shrunk(index blossom) const {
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

    /// Moves the blossom's vertices into its children, before the solver expands it.
    QEC_HOST_DEVICE void before_expanding(index blossom) const {
        for_each_vertex([&](index at, vertex& current) {
            if (current.outermost == blossom)
                current.outermost = state.child_containing(at, blossom);
        });
    }

    /// Leaves every region unlabelled, and every dual at its true value.
    QEC_HOST_DEVICE void dissolve_tree() {
        for_each_vertex([&](index at, vertex& current) {
            // Of a region's vertices, only the one at which its match leaves clears its label.
            if (current.label != unlabelled && region_at(current.outermost).match.inside == at)
                state.set_label(current.outermost, unlabelled);
            current.dual = advanced(current.dual, current.label, state.now);
            current.label = unlabelled;
            current.partial_slack = unreached;
        });
        d_num_outer = 0;
    }

    /// Lends the solver an index for each vertex, once the last tree has been dissolved.
    QEC_HOST_DEVICE index& work_list(uint32_t position) const {
        return vertex_at(position).work_list_entry;
    }

    /// Returns whether the table holds every path of the finished matching, which proves that it
    /// has the minimum weight.
    QEC_HOST_DEVICE bool has_all_paths() const {
        bool lacks_path = false;
        if (d_distances.may_lack_paths)
            for_each_pair([&](uint32_t /*from*/, uint32_t /*to*/, int32_t length) {
                lacks_path |= length == max_path_length;
            });
        return Lanes::ballot(lacks_path) == 0;
    }

    /// Has some lane call `visit` with each edge on the paths of the finished matching. Returns
    /// this lane's share of their total weight.
    template <class Visit>
    QEC_HOST_DEVICE int64_t trace_paths(Visit visit) const {
        int64_t weight = 0;
        for_each_pair([&](uint32_t from, uint32_t to, int32_t length) {
            weight += length;
            d_distances.walk(from, to, visit);
        });
        return weight;
    }

    table_forest state;

private:
    static constexpr index none = forest<vertex>::none;
    static constexpr index boundary = forest<vertex>::boundary;
    /// The `partial_slack` of a vertex to which no outer vertex has an edge yet.
    static constexpr int32_t unreached = INT32_MAX;

    QEC_HOST_DEVICE vertex& vertex_at(uint32_t at) const { return state.vertices[at]; }
    QEC_HOST_DEVICE region<index>& region_at(uint32_t at) const { return state.regions[at]; }

    /// Calls `body(index, vertex)` once for each vertex, spread over the lanes, and ends with a
    /// barrier.
    template <class Body>
    QEC_HOST_DEVICE void for_each_vertex(Body body) const {
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < state.num_vertices; at += Lanes::size)
            body(static_cast<index>(at), vertex_at(at));
        Lanes::sync();
    }

    /// Has one lane call `body` for each matched pair, with its two nodes and their distance. The
    /// second node may be `boundary_node`.
    template <class Body>
    QEC_HOST_DEVICE void for_each_pair(Body body) const {
        for_each_vertex([&](index at, const vertex& current) {
            const index mate = region_at(at).match.outside;
            if (mate < at)
                return;
            const uint32_t goal = mate == boundary ? boundary_node : vertex_at(mate).node;
            body(current.node, goal,
                 mate == boundary ? state.to_boundary[at]
                                  : d_distances.length(d_distances.rows[goal], current.node));
        });
    }

    /// Copies to each vertex the label of its outermost region. The vertices that have thereby
    /// become outer are appended to the work list, from the position that it returns.
    QEC_HOST_DEVICE uint32_t propagate_labels() {
        const uint32_t num_old_outer = d_num_outer;
        QEC_KEEP_LOOP
        for (uint32_t first = 0; first < state.num_vertices; first += Lanes::size) {
            const uint32_t at = first + Lanes::rank();
            bool becomes_outer = false;
            if (at < state.num_vertices) {
                vertex& current = vertex_at(at);
                const tree_label label = region_at(current.outermost).label;
                becomes_outer = label == outer && current.label != outer;
                current.dual = advanced(current.dual, current.label - label, state.now);
                current.label = label;
            }
            const uint32_t new_outer_mask = Lanes::ballot(becomes_outer);
            if (becomes_outer)
                vertex_at(d_num_outer + gpu::count_lower_lanes<Lanes>(new_outer_mask))
                    .work_list_entry = at;
            d_num_outer += new_outer_mask != 0 ? gpu::count_ones(new_outer_mask) : 0;
        }
        Lanes::sync();
        return num_old_outer;
    }

    /// What it takes to relax the edges of an outer vertex.
    struct outer_vertex {
        distance_table_view::row row;
        int32_t dual;
        index at;
        index outermost;
    };

    /// Returns the outer vertex at that position of the work list.
    QEC_HOST_DEVICE outer_vertex outer_vertex_at(uint32_t position) const {
        const index at = vertex_at(position).work_list_entry;
        const vertex& found = vertex_at(at);
        return {d_distances.rows[found.node], found.dual, at, found.outermost};
    }

    QEC_HOST_DEVICE void relax(vertex& to, const outer_vertex& from) const {
        relax(to, d_distances.length(from.row, to.node) - from.dual, from.at, from.outermost);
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
    QEC_HOST_DEVICE uint32_t boundary_time(const vertex& current, uint32_t at) const {
        return current.label == outer ? state.to_boundary[at] - current.dual : never;
    }

    const distance_table_view& d_distances;
    /// The number of outer vertices in the tree. They are the first entries of the work list.
    uint32_t d_num_outer = 0;
};

} // namespace gr::qec::decode::matching
