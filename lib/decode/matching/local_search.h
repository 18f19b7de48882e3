#pragma once

// The blossom solver's search for any weights and any size of graph. It needs no table, because the
// regions find each other by flooding the matching graph. Its work follows the size of each tree,
// and not the number of detection events in the shot.

#include "decode/matching/flood.h"

namespace gr::qec::decode::matching {

/// The search's scratch memory, which need not be initialised.
struct search_memory {
    uint32_t max_vertices;
    /// The memory of a local_forest of `max_vertices`.
    uint8_t* forest;
    /// An element for each vertex.
    uint32_t* work_list;
    flood_memory flood;
};

/// Tells the blossom solver what next happens to its growing tree, by flooding the matching graph.
/// It also keeps the vertices' duals, and traces the matched paths.
template <class Lanes, class Weights>
class local_search {
public:
    /// The flags' `has_claim` must hold the shot's detection events, and `is_outer` must be 0.
    QEC_HOST_DEVICE local_search(const graph_view& graph, const Weights& weights,
                                 const search_memory& memory, gpu::stop_view stop)
        : state(local_forest::in(memory.forest, memory.max_vertices)), d_graph(graph),
          d_memory(memory), d_flood(graph, weights, memory.flood, stop) {}

    /// Makes a vertex for each detection event. Returns false if there are too many.
    QEC_HOST_DEVICE bool list_vertices() {
        state.num_vertices = gpu::list_set_bits<Lanes>(
            util::ceil_div(d_graph.num_nodes, 32U), d_memory.max_vertices,
            [&](uint32_t word) { return d_memory.flood.flags[word].has_claim; },
            [&](uint32_t at, uint32_t node) {
                state.vertices[at].home = node;
                d_flood.claim_on(node) = {at, 0};
            });
        return state.num_vertices <= d_memory.max_vertices;
    }

    /// Finds the initial duals and matching. Each vertex grows until it reaches another node, or is
    /// halfway to a neighbouring vertex. It is matched if it touches the boundary, or if it and
    /// that neighbour stop at each other.
    QEC_HOST_DEVICE void match_greedily() const {
        for_each_vertex([&](uint32_t at, local_vertex& current) {
            // A key is twice the radius, plus 1 at a free node, so that a tie goes to a match.
            uint32_t min_key = never;
            uint32_t nearest = 0;
            const uint32_t end = d_graph.first_arcs[current.home + 1];
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
            for (uint32_t index = d_graph.first_arcs[current.home]; index < end; ++index) {
                const arc along = d_graph.arcs[index];
                const uint32_t weight = d_flood.weight_of(along.edge);
                const uint32_t key = along.to == boundary_node     ? 2 * weight
                                     : d_flood.has_claim(along.to) ? weight
                                                                   : 2 * weight + 1;
                nearest = key < min_key ? along.to : nearest;
                min_key = key < min_key ? key : min_key;
            }
            current = {current.home, static_cast<int32_t>(min_key / 2), at, unlabelled, false};
            work_list(at) = min_key % 2 != 0           ? none
                            : nearest == boundary_node ? boundary
                                                       : d_flood.claim_on(nearest).owner;
        });
        for_each_vertex([&](uint32_t at, const local_vertex& /*current*/) {
            const uint32_t nearest = work_list(at);
            const bool is_kept = nearest >= boundary || work_list(nearest) == at;
            state.regions[at] = {0, {at, is_kept ? nearest : none}, {}, none, none, unlabelled};
        });
    }

    /// Advances the time to the next thing that happens to the tree, and returns that.
    QEC_HOST_DEVICE tree_event<uint32_t> next_event() {
        copy_labels();
        return d_flood.next_event(state, true);
    }

    /// The solver calls this when it has labelled two regions, or the root as both.
    QEC_HOST_DEVICE void on_labelled(uint32_t one, uint32_t other) { d_changed = {one, other}; }
    /// The solver calls this when it has shrunk a cycle into a new blossom.
    QEC_HOST_DEVICE void on_shrunk(uint32_t /*blossom*/) { d_changed = {none, none}; }

    /// Leaves the blossom's vertices unlabelled in its children, so that all get their labels anew.
    QEC_HOST_DEVICE void before_expanding(uint32_t blossom) const {
        for_each_listed([&](uint32_t at, local_vertex& current) {
            if (current.outermost == blossom) {
                current.outermost = state.child_containing(at, blossom);
                relabel(current, unlabelled);
            }
        });
    }

    /// The solver calls this when it has expanded a blossom into its children.
    QEC_HOST_DEVICE void on_expanded(uint32_t blossom) {
        d_changed = {none, none};
        d_flood.wake_neighbours_of(blossom, state.now);
    }

    /// Leaves every region unlabelled, and every dual at its true value.
    QEC_HOST_DEVICE void dissolve_tree() {
        for_each_listed([&](uint32_t at, local_vertex& current) {
            // Of a region's vertices, only the one at which its match leaves clears its label.
            if (state.regions[current.outermost].match.inside == at)
                state.set_label(current.outermost, unlabelled);
            relabel(current, unlabelled);
            current.is_listed = false;
        });
        d_num_listed = 0;
        d_flood.end_tree(false);
    }

    /// Lends the solver an index for each vertex, once the last tree has been dissolved.
    QEC_HOST_DEVICE uint32_t& work_list(uint32_t position) const {
        return d_memory.work_list[position];
    }

    /// Has some lane call `visit` with each edge on the paths of the finished matching, and adds
    /// the edge's weight to that lane's `weight`. Returns false if the flood gave up.
    template <class Visit>
    QEC_HOST_DEVICE bool trace_paths(Visit visit, int64_t& weight) {
        const auto take = [&](uint32_t edge) {
            weight += d_flood.weight_of(edge);
            visit(edge);
        };
        // Most paths are one edge. The vertices of the others are listed for a search.
        uint32_t num_left = 0;
        for (uint32_t first = 0; first < state.num_vertices; first += Lanes::size) {
            const uint32_t at = first + Lanes::rank();
            const bool leads_pair = at < state.num_vertices && mate_of(at) > at;
            const uint32_t edge = leads_pair ? tight_edge_to_mate(at) : none;
            if (edge != none)
                take(edge);
            const uint32_t left = Lanes::ballot(leads_pair && edge == none);
            if (leads_pair && edge == none)
                work_list(num_left + gpu::count_lower_lanes<Lanes>(left)) = at;
            num_left += gpu::count_ones(left);
        }
        if (num_left == 0)
            return true;
        for (uint32_t word = Lanes::rank(); 32 * word < d_graph.num_nodes; word += Lanes::size)
            d_memory.flood.flags[word].has_claim = 0;
        Lanes::sync();
        for (uint32_t position = 0; position < num_left; ++position)
            if (!find_path(work_list(position), take))
                return false;
        return true;
    }

    local_forest state;

private:
    static constexpr uint32_t none = local_forest::none;
    static constexpr uint32_t boundary = local_forest::boundary;

    /// These call `body(index, vertex)` for each vertex of the shot or of the tree, spread over the
    /// lanes, and end with a barrier.
    template <class Body>
    QEC_HOST_DEVICE void for_each_vertex(Body body) const {
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < state.num_vertices; at += Lanes::size)
            body(at, state.vertices[at]);
        Lanes::sync();
    }
    template <class Body>
    QEC_HOST_DEVICE void for_each_listed(Body body) const {
        QEC_KEEP_LOOP
        for (uint32_t position = Lanes::rank(); position < d_num_listed; position += Lanes::size)
            body(work_list(position), state.vertices[work_list(position)]);
        Lanes::sync();
    }

    /// Changes a vertex's label, and adjusts its stored dual so that the radius stays the same.
    QEC_HOST_DEVICE void relabel(local_vertex& vertex, tree_label label) const {
        vertex.dual = advanced(vertex.dual, vertex.label - label, state.now);
        vertex.label = label;
    }

    /// Brings the vertices of the regions that have changed up to date. Those that are new to the
    /// tree are listed, and the flood gets the entries that its invariants ask for.
    QEC_HOST_DEVICE void copy_labels() {
        const bool is_within_tree = d_changed.one == none;
        const bool has_blossom =
            d_changed.one >= state.num_vertices || d_changed.other >= state.num_vertices;
        // A blossom has no list of its vertices, so all that may be its own are tried.
        const uint32_t count = is_within_tree                     ? d_num_listed
                               : has_blossom                      ? state.num_vertices
                               : d_changed.one == d_changed.other ? 1
                                                                  : 2;
        QEC_KEEP_LOOP
        for (uint32_t first = 0; first < count; first += Lanes::size) {
            const uint32_t position = first + Lanes::rank();
            uint32_t at = none;
            local_vertex current{};
            bool is_new = false;
            bool needs_entry = false;
            if (position < count) {
                at = is_within_tree  ? work_list(position)
                     : has_blossom   ? position
                     : position == 0 ? d_changed.one
                                     : d_changed.other;
                current = state.vertices[at];
                if (const uint32_t parent = state.regions[current.outermost].parent_blossom;
                    parent != none)
                    state.vertices[at].outermost = current.outermost = parent;
                if (const local_forest::region& region = state.regions[current.outermost];
                    region.label != current.label) {
                    is_new = !current.is_listed;
                    needs_entry = region.label == outer ||
                                  (region.label == inner && region.match.inside == at);
                    relabel(current, region.label);
                    current.is_listed = true;
                    state.vertices[at] = current;
                }
            }
            const uint32_t new_lanes = Lanes::ballot(is_new);
            if (is_new)
                work_list(d_num_listed + gpu::count_lower_lanes<Lanes>(new_lanes)) = at;
            d_num_listed += gpu::count_ones(new_lanes);
            d_flood.add_entries(needs_entry, current.home, none, current.label == outer);
        }
        Lanes::sync();
    }

    QEC_HOST_DEVICE uint32_t mate_of(uint32_t at) const { return state.regions[at].match.outside; }

    /// Returns the edge from a vertex to its mate if the radii prove that it is a shortest path,
    /// and otherwise `none`. The radii of two vertices in one blossom overlap, and so prove
    /// nothing.
    QEC_HOST_DEVICE uint32_t tight_edge_to_mate(uint32_t at) const {
        const local_vertex current = state.vertices[at];
        const uint32_t mate = mate_of(at);
        const local_vertex goal =
            mate == boundary ? local_vertex{boundary_node, 0, none} : state.vertices[mate];
        uint32_t edge = none;
        const uint32_t end = d_graph.first_arcs[current.home + 1];
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
        for (uint32_t index = d_graph.first_arcs[current.home]; index < end; ++index)
            if (const arc along = d_graph.arcs[index]; along.to == goal.home)
                edge = along.edge;
        const bool is_tight = edge != none && goal.outermost != current.outermost &&
                              d_flood.weight_of(edge) - current.dual == goal.dual;
        return is_tight ? edge : none;
    }

    /// Finds a shortest path from a vertex to its mate, by growing both from nothing in a graph
    /// without claims. Lane 0 calls `take` with each edge. Returns false if the flood gave up.
    template <class Take>
    QEC_HOST_DEVICE bool find_path(uint32_t start, Take take) {
        const uint32_t mate = mate_of(start);
        const uint32_t num_ends = mate == boundary ? 1 : 2;
        const uint32_t start_home = state.vertices[start].home;
        const uint32_t mate_home = mate == boundary ? boundary_node : state.vertices[mate].home;
        Lanes::sync();
        for (uint32_t first = 0; first < num_ends; first += Lanes::size) {
            const uint32_t side = first + Lanes::rank();
            const uint32_t at = side == 0 ? start : mate;
            const uint32_t home = side == 0 ? start_home : mate_home;
            if (side < num_ends) {
                state.vertices[at] = {home, 0, at, outer, false};
                d_flood.claim_on(home) = {at, 0};
            }
            d_flood.add_entries(side < num_ends, home, none, true);
        }
        state.now = 0;
        const flood_event meeting = d_flood.next_event(state, mate == boundary);
        if (meeting.vertex == none)
            return false;

        // The path runs from the edge on which they met back to each home.
        const arc across = d_graph.arcs[meeting.arc_index];
        uint32_t node = meeting.node;
        uint32_t other_side = across.to;
        uint32_t end = d_flood.num_stored();
        for (uint32_t edge = across.edge;;) {
            if (Lanes::rank() == 0)
                take(edge);
            if (node == start_home || node == mate_home) {
                node = other_side;
                other_side = start_home;
                end = d_flood.num_stored();
            }
            if (node == start_home || node == mate_home)
                break;
            edge = d_flood.edge_into(node, end);
            node ^= d_graph.ends[edge].one ^ d_graph.ends[edge].other;
        }
        d_flood.end_tree(true);
        return true;
    }

    const graph_view& d_graph;
    const search_memory d_memory;
    flood<Lanes, Weights> d_flood;
    /// The number of vertices that the present tree has reached. They are in the work list.
    uint32_t d_num_listed = 0;
    /// The two regions that have just been labelled. They are `none` after a change to a blossom,
    /// which concerns only vertices that are listed.
    struct {
        uint32_t one;
        uint32_t other;
    } d_changed{none, none};
};

} // namespace gr::qec::decode::matching
