#pragma once

// Grows the blossom algorithm's outer regions through the matching graph, node by node, to find
// their next collision. This is the flooder of O. Higgott and C. Gidney, "Sparse Blossom"
// (arXiv:2303.15933), for one tree at a time and with a lane for each edge of a node. It reads only
// the edges that a region touches, so the weights may differ in every shot.
//
// Each vertex has a radius, which is its total dual, and a home, which is its detector's node. A
// claim on a node names a vertex and the distance from that vertex's home. The claim's depth is the
// radius less that distance. These invariants hold between events:
// - A node that lies strictly within some vertex's radius has the deepest claim possible.
// - Any other node has no claim, or one of depth 0 or less, which counts as none. So a shrinking
//   region need not release its nodes. The exception is a home, which is never claimed again.
// - Each node that an outer region covers has an entry in the queue, or will be given one by the
//   scan of a neighbour that is due now. No event of an entry's node is before the entry's time.
// - Each inner region has an entry at one of its homes, for the time at which its dual reaches 0.

#include "decode/common/team_atomics.h"
#include "decode/matching/blossom.h"
#include "decode/matching/event_queue.h"
#include "decode/matching/free_arcs.h"
#include "decode/matching/graph_view.h"

#include <gnuradio/qec/gpu/stop_view.h>

namespace gr::qec::decode::matching {

/// One detection event of the shot.
struct alignas(16) local_vertex {
    uint32_t home;
    /// The radius, as of time 0.
    int32_t dual;
    /// The outermost region that contains the vertex. It is the vertex itself if no blossom does.
    uint32_t outermost;
    /// The label for which `dual` is stored. It follows that of the outermost region.
    tree_label label;
    /// Whether the vertex is in the list of those that the present tree has reached.
    bool is_listed;
};
using local_forest = forest<local_vertex>;

/// Two flags for each of 32 nodes.
struct alignas(8) node_flags {
    /// Whether the node's claim belongs to this shot. Otherwise it is not initialised.
    uint32_t has_claim;
    /// Whether the node has an entry for an outer region of the present tree.
    uint32_t is_outer;
};

/// A claim on a node: the vertex whose radius covers it, and its distance from that vertex's home.
struct alignas(8) claim {
    uint32_t owner;
    int32_t distance;
};

/// What an entry of the queue stands for.
struct flood_entry {
    uint32_t node;
    /// The edge by which the node was reached. It means nothing for a home.
    uint32_t edge;
    /// The blossom outside the outer regions that the node touched at its last scan. It is `none`
    /// if there was none, and `several_blossoms` if there were several.
    uint32_t touched_blossom;
};

/// The flood's scratch memory, which need not be initialised.
struct flood_memory {
    /// An element for every 32 nodes.
    node_flags* flags;
    /// An element for each node.
    claim* claims;
    uint32_t max_entries;
    flood_entry* entries;
    /// The memory of an event_queue of `max_entries`.
    uint32_t* times;
};

/// An event, and where in the graph it happens.
struct flood_event : tree_event<uint32_t> {
    /// The outer region's node, and its arc that has become tight. They are set only for a
    /// collision across an edge, and for a touch of the boundary.
    uint32_t node;
    uint32_t arc_index;
};

/// `Weights` gives an edge's weight by its operator[]. All lanes must make each call together,
/// unless its comment says otherwise.
template <class Lanes, class Weights>
class flood {
public:
    QEC_HOST_DEVICE flood(const graph_view& graph, const Weights& weights,
                          const flood_memory& memory, gpu::stop_view stop)
        : d_graph(graph), d_weights(weights), d_memory(memory), d_stop(stop),
          d_queue(memory.times, memory.max_entries) {}

    /// These three return whether a node has a claim, that claim, and an edge's weight. Any lane
    /// may call them by itself.
    QEC_HOST_DEVICE bool has_claim(uint32_t node) const {
        return (d_memory.flags[node / 32].has_claim >> node % 32 & 1) != 0;
    }
    QEC_HOST_DEVICE claim& claim_on(uint32_t node) const { return d_memory.claims[node]; }
    QEC_HOST_DEVICE int32_t weight_of(uint32_t edge) const { return d_weights[edge]; }

    /// Appends an entry, which is due now, for each lane that `wants` one. The node's claim must be
    /// set before the next event is sought.
    QEC_HOST_DEVICE void add_entries(bool wants, uint32_t node, uint32_t edge, bool is_outer) {
        const uint32_t wanting = Lanes::ballot(wants);
        if (wanting == 0)
            return;
        Lanes::sync();
        const uint32_t position = d_num_entries + gpu::count_lower_lanes<Lanes>(wanting);
        if (wants && position < d_memory.max_entries) {
            d_memory.entries[position] = {node, edge, none};
            if (is_outer) {
                team_or(d_memory.flags[node / 32].has_claim, 1U << node % 32);
                team_or(d_memory.flags[node / 32].is_outer, 1U << node % 32);
            }
        }
        d_num_entries += gpu::count_ones(wanting);
        Lanes::sync();
    }

    /// Advances the forest's time to the next event, and returns that. It gives up if the entries
    /// outgrow their memory, if the batch is stopped, or if no event will ever happen.
    QEC_HOST_DEVICE flood_event next_event(local_forest& state, bool heeds_boundary) {
        for (;;) {
            uint32_t position = d_queue.size();
            if (position == d_num_entries && d_queue.earliest() != never) {
                state.now = d_queue.earliest();
                position = d_queue.take();
            } else if (position == d_num_entries || d_num_entries > d_memory.max_entries ||
                       should_stop(position)) {
                return {{none, none}};
            }
            if (const flood_event event = scan(state, position, heeds_boundary);
                event.vertex != none && d_num_entries <= d_memory.max_entries)
                return event;
        }
    }

    /// Makes the nodes that touched an inner blossom due now. Once it has been expanded, some of
    /// its children no longer shrink, and so are hit sooner.
    QEC_HOST_DEVICE void wake_neighbours_of(uint32_t blossom, uint32_t now) {
        d_queue.wake(now, [&](uint32_t position) {
            const uint32_t touched = d_memory.entries[position].touched_blossom;
            return touched == blossom || touched == several_blossoms;
        });
    }

    /// Returns the edge by which the outer regions reached a node that is not a home. It looks only
    /// at the entries before `end`, and lowers that to the node's own. A node is reached from an
    /// earlier entry, so a walk back to a home reads each entry once.
    QEC_HOST_DEVICE uint32_t edge_into(uint32_t node, uint32_t& end) const {
        for (;; end -= Lanes::size) {
            const uint32_t back = 1 + Lanes::rank();
            const uint32_t found =
                Lanes::ballot(back <= end && d_memory.entries[end - back].node == node);
            if (found != 0) {
                end -= 1 + gpu::lowest_set_bit(found);
                return d_memory.entries[end].edge;
            }
        }
    }

    /// The number of entries that are in memory.
    QEC_HOST_DEVICE uint32_t num_stored() const {
        return gpu::smaller(d_num_entries, d_memory.max_entries);
    }

    /// Empties the queue for the next tree. The claims stay unless it `drops_claims`, which is for
    /// a graph that has no claims but this tree's.
    QEC_HOST_DEVICE void end_tree(bool drops_claims) {
        Lanes::sync();
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < num_stored(); at += Lanes::size) {
            node_flags& flags = d_memory.flags[d_memory.entries[at].node / 32];
            team_and(flags.is_outer, 0);
            if (drops_claims)
                team_and(flags.has_claim, 0);
        }
        d_num_entries = 0;
        d_queue.clear();
        Lanes::sync();
    }

private:
    static constexpr uint32_t none = local_forest::none;
    static constexpr uint32_t boundary = local_forest::boundary;
    static constexpr uint32_t several_blossoms = none - 1;
    /// This bit in an arc's rank puts an arrival after any collision at the same time.
    static constexpr uint32_t arrival_rank = 1U << 31;

    /// What will happen on one arc of an outer node, if no label changes before.
    struct arc_outlook {
        /// The time from now until it happens. It is `never` if nothing will.
        uint32_t delay;
        /// The vertex that the region hits, `boundary`, or `none` if it arrives at a free node.
        uint32_t hit = none;
        /// Whether the far node is covered by an outer region already, and only lacks an entry.
        bool lacks_entry = false;
        /// The blossom that covers the far node and is not outer, or `none`.
        uint32_t blossom = none;
    };

    /// Returns whether the stop flag is raised. Reading it is slow, so that is done only at one
    /// `position` in 1,024, which only a large tree reaches.
    QEC_HOST_DEVICE bool should_stop(uint32_t position) const {
        constexpr uint32_t entries_per_check = 1024;
        return position % entries_per_check == entries_per_check - 1 &&
               Lanes::ballot(Lanes::rank() == 0 && d_stop.raised()) != 0;
    }

    /// Looks along one arc of an outer node. `gap` is the arc's weight less the node's depth.
    QEC_HOST_DEVICE arc_outlook look_along(const local_forest& state, uint32_t to, int32_t gap,
                                           uint32_t region, bool heeds_boundary) const {
        const auto arrival = static_cast<uint32_t>(gap);
        if (to == boundary_node)
            return {heeds_boundary ? arrival : never, boundary};
        const node_flags flags = d_memory.flags[to / 32];
        if ((flags.has_claim >> to % 32 & 1) == 0)
            return {arrival};
        const claim theirs = d_memory.claims[to];
        const local_vertex owner = state.vertices[theirs.owner];
        const int32_t depth = advanced(owner.dual, owner.label, state.now) - theirs.distance;
        const uint32_t slack = arrival - static_cast<uint32_t>(depth);
        if ((flags.is_outer >> to % 32 & 1) != 0)
            return {owner.outermost == region ? never : slack / 2, theirs.owner};
        const bool is_home = owner.home == to;
        if (depth <= 0 && !is_home)
            return {arrival};
        if (owner.label == outer)
            return {never, none, true};
        const uint32_t blossom = owner.outermost != theirs.owner ? owner.outermost : none;
        if (owner.label == unlabelled)
            return {slack, theirs.owner, false, blossom};
        // An inner region retreats as fast as this one advances, but never from its home.
        return {is_home ? never : arrival, none, false, blossom};
    }

    /// Schedules the entry of a home that is not outer. If its inner region's dual is 0 now, it
    /// returns that event.
    QEC_HOST_DEVICE flood_event scan_inner(const local_forest& state, uint32_t position,
                                           uint32_t at, const local_vertex& vertex) {
        const local_forest::region& region = state.regions[vertex.outermost];
        const bool is_blossom = vertex.outermost != at;
        const uint32_t time = vertex.label != inner
                                  ? never
                                  : static_cast<uint32_t>(is_blossom ? region.dual : vertex.dual);
        d_queue.schedule(position, time == state.now ? never : time);
        if (time != state.now)
            return {{none, none}};
        if (is_blossom)
            return {{at, none}};
        // A vertex that has shrunk to a point lets its parent and its child touch.
        return {{region.tree_or_cycle_edge.outside, region.match.outside}};
    }

    /// Looks along all arcs of an entry's node, claims the neighbours that its region has reached,
    /// and schedules the entry. If the node's next event is the next of all, it advances the time
    /// to that, and returns the event unless it is only the arrival at a free node.
    QEC_HOST_DEVICE flood_event scan(local_forest& state, uint32_t position, bool heeds_boundary) {
        const uint32_t node = d_memory.entries[position].node;
        const uint32_t end = d_graph.first_arcs[node + 1];
        const uint32_t begin = d_graph.first_arcs[node];
        const claim own = d_memory.claims[node];
        const local_vertex owner = state.vertices[own.owner];
        if (owner.label != outer)
            return scan_inner(state, position, own.owner, owner);
        const int32_t depth = advanced(owner.dual, outer, state.now) - own.distance;

        // Each lane keeps its earliest arc, and the delay of its second earliest.
        arc_outlook first{never};
        arc first_arc{};
        int32_t first_weight = 0;
        uint32_t first_rank = never;
        uint32_t second_delay = never;
        uint32_t touched = none;
#ifdef __CUDA_ARCH__
        const auto skip_free = [](uint32_t index) { return index; };
#else
        // A single lane first finds the node's two earliest free arcs, and the loop below then
        // skips all free arcs.
        // Simulated warps count no arc as free, so that they take the same steps as a GPU.
        const free_arcs shortcut(d_graph, d_weights, node, depth,
                                 [&](uint32_t to) { return Lanes::size > 1 || has_claim(to); });
        const auto skip_free = [&](uint32_t index) { return shortcut.skip(index); };
        if (!shortcut.empty()) {
            first = {shortcut.first_delay()};
            first_arc = d_graph.arcs[shortcut.first_index()];
            first_weight = d_weights[first_arc.edge];
            first_rank = shortcut.first_index() | arrival_rank;
            second_delay = shortcut.second_delay();
        }
#endif
        QEC_KEEP_LOOP
        for (uint32_t base = skip_free(begin); base < end; base = skip_free(base + Lanes::size)) {
            const uint32_t at = base + Lanes::rank();
            arc_outlook outlook{never};
            arc along{};
            int32_t weight = 0;
            if (at < end) {
                along = d_graph.arcs[at];
                weight = d_weights[along.edge];
                outlook =
                    look_along(state, along.to, weight - depth, owner.outermost, heeds_boundary);
            }
            const bool has_arrived = outlook.delay == 0 && outlook.hit == none;
            if (has_arrived) {
                d_memory.claims[along.to] = {own.owner, own.distance + weight};
                outlook.delay = never;
            }
            add_entries(has_arrived || outlook.lacks_entry, along.to, along.edge, true);
            if (outlook.blossom != none)
                touched = touched == none || touched == outlook.blossom ? outlook.blossom
                                                                        : several_blossoms;
            const uint32_t rank = outlook.hit == none ? at | arrival_rank : at;
            const bool is_first =
                outlook.delay < first.delay || (outlook.delay == first.delay && rank < first_rank);
            const uint32_t later = is_first ? first.delay : outlook.delay;
            second_delay = later < second_delay ? later : second_delay;
            if (is_first) {
                first = outlook;
                first_arc = along;
                first_weight = weight;
                first_rank = rank;
            }
        }
        if (Lanes::ballot(touched != none) != 0)
            note_touched(position, touched);

        const uint32_t delay = Lanes::reduce_min(first.delay);
        const bool has_due_entries = d_num_entries > d_queue.size() + (is_new(position) ? 1 : 0);
        if (delay == never ||
            (delay > 0 && (has_due_entries || state.now + delay > d_queue.earliest()))) {
            d_queue.schedule(position, delay == never ? never : state.now + delay);
            return {{none, none}};
        }

        const uint32_t rank = Lanes::reduce_min(first.delay == delay ? first_rank : never);
        const bool is_mine = first_rank == rank;
        const bool is_arrival = rank >= arrival_rank;
        // A region that is hit may turn inner, and then this one goes on to the far node.
        const uint32_t after_hit = is_arrival ? never : static_cast<uint32_t>(first_weight - depth);
        const uint32_t next_delay = Lanes::reduce_min(!is_mine                   ? first.delay
                                                      : after_hit < second_delay ? after_hit
                                                                                 : second_delay);
        d_queue.schedule(position, next_delay == never ? never : state.now + next_delay);
        state.now += delay;
        if (is_arrival) {
            if (is_mine)
                d_memory.claims[first_arc.to] = {own.owner, own.distance + first_weight};
            add_entries(is_mine, first_arc.to, first_arc.edge, true);
            return {{none, none}};
        }
        const uint32_t hit = Lanes::shuffle(first.hit, (rank - begin) % Lanes::size);
        if (hit == boundary)
            return {{own.owner, boundary}, node, rank};
        return {{hit, own.owner}, node, rank};
    }

    /// Whether the entry is being scanned for the first time.
    QEC_HOST_DEVICE bool is_new(uint32_t position) const { return position == d_queue.size(); }

    /// Records in the entry which blossoms the lanes have seen beside its node.
    QEC_HOST_DEVICE void note_touched(uint32_t position, uint32_t touched) const {
        const uint32_t lowest = Lanes::reduce_min(touched);
        const bool has_others = Lanes::ballot(touched != none && touched != lowest) != 0;
        gpu::on_leader<Lanes>([&] {
            d_memory.entries[position].touched_blossom = has_others ? several_blossoms : lowest;
        });
    }

    const graph_view& d_graph;
    const Weights d_weights;
    const flood_memory d_memory;
    const gpu::stop_view d_stop;
    /// Holds the entries that have been scanned. The later ones are due now.
    event_queue<Lanes> d_queue;
    uint32_t d_num_entries = 0;
};

} // namespace gr::qec::decode::matching
