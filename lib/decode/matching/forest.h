#pragma once

// The state of Edmonds' blossom algorithm, and the changes to its shape, which one thread makes.
//
// A region is a vertex or a blossom, and a blossom is an odd cycle of regions, which are its
// children. Only outermost regions are matched, so an augmentation never rotates a blossom. The
// matching inside a blossom is worked out when it is opened, from the vertex at which the blossom's
// own match leaves it.
//
// One alternating tree grows at a time. Its root is outer and unmatched. Each inner region has an
// edge to its outer parent, and is matched to its one outer child.
//
// Dual variables are stored as they would have been at the tree's time 0, had the present labels
// always applied. The true value is `dual + label * now`, so nothing is written as time passes.

#include <gnuradio/qec/gpu/team.h>

#include <cstddef>
#include <cstdint>

namespace gr::qec::decode::matching {

/// A region's position in the alternating tree, outside which it is unlabelled. The value is also
/// the rate at which the region's dual changes.
enum tree_label : int16_t { inner = -1, unlabelled = 0, outer = 1 };

/// The time of an event that will not happen.
constexpr uint32_t never = UINT32_MAX;

/// Returns `dual + rate * time`. A stored dual may be twice the largest true one, so this wraps
/// round, and the true value that it finally gives is still right.
QEC_HOST_DEVICE inline int32_t advanced(int32_t dual, int32_t rate, uint32_t time) {
    return static_cast<int32_t>(static_cast<uint32_t>(dual) + static_cast<uint32_t>(rate) * time);
}

/// An edge as one region sees it. `Index` is the type of a vertex's number.
template <class Index>
struct region_edge {
    /// The end that is a vertex of the region.
    Index inside;
    /// The end that is a vertex of another region.
    Index outside;

    QEC_HOST_DEVICE region_edge reversed() const { return {outside, inside}; }
};

/// A vertex or a blossom.
template <class Index>
struct region {
    /// A blossom's dual variable, as of time 0. It is not read for a single vertex.
    int32_t dual;
    /// The edge to the region's mate, whose `outside` may be `none` or `boundary`. It is valid only
    /// while the region is outermost. Its `inside` is `none` for a region on the free list.
    region_edge<Index> match;
    /// For an inner region, this is the edge to its parent in the tree. For a blossom's child, it
    /// is the edge to the `next` child.
    region_edge<Index> tree_or_cycle_edge;
    /// The next child round the cycle of `parent_blossom`, or the next region on the free list.
    Index next;
    /// The blossom of which this region is a child, or `none` if the region is outermost.
    Index parent_blossom;
    /// The region's label. A blossom's children are unlabelled.
    tree_label label;
};

/// A view of the vertices and regions of one shot, in memory that the caller owns. A `Vertex` is
/// one detection event, and its member `outermost` is the outermost region that contains it.
template <class Vertex>
struct forest {
    /// The number of a vertex or of a region. Vertex v is also region v.
    using index = decltype(Vertex::outermost);
    using region = matching::region<index>;
    using region_edge = matching::region_edge<index>;

    /// Stands for no vertex or region, such as the mate of an unmatched region.
    static constexpr index none = static_cast<index>(-1);
    /// Stands for the boundary, as the mate of a region.
    static constexpr index boundary = none - 1;

    Vertex* vertices;
    /// The regions of the vertices come first, and then the blossoms.
    region* regions;
    uint32_t num_vertices = 0;
    /// The time since the present tree began to grow.
    uint32_t now = 0;

    /// Returns the size of both arrays. There are at most half as many blossoms as vertices.
    QEC_HOST_DEVICE static constexpr size_t bytes_for(size_t max_vertices) {
        return max_vertices * sizeof(Vertex) + (max_vertices + max_vertices / 2) * sizeof(region);
    }
    /// Returns a forest without vertices in bytes_for(max_vertices) of memory.
    QEC_HOST_DEVICE static forest in(uint8_t* memory, uint32_t max_vertices) {
        auto* vertices = reinterpret_cast<Vertex*>(memory);
        return {vertices, reinterpret_cast<region*>(vertices + max_vertices)};
    }

    QEC_HOST_DEVICE index outermost_of(index vertex) const { return vertices[vertex].outermost; }

    /// Changes a region's label, and adjusts its stored dual so that the true value stays the same.
    QEC_HOST_DEVICE void set_label(index region_index, tree_label label) const {
        region& changed = regions[region_index];
        changed.dual = advanced(changed.dual, changed.label - label, now);
        changed.label = label;
    }

    /// Returns the child of the blossom that contains the vertex.
    QEC_HOST_DEVICE index child_containing(index vertex, index blossom) const {
        while (regions[vertex].parent_blossom != blossom)
            vertex = regions[vertex].parent_blossom;
        return vertex;
    }

    /// Matches the outer region of `edge.inside` along that edge. It then swaps the matched and the
    /// unmatched edges on the tree's path from there to the root, which leaves the root matched.
    QEC_HOST_DEVICE void augment(region_edge edge) const {
        for (;;) {
            region& outer_region = regions[outermost_of(edge.inside)];
            const index old_mate = outer_region.match.outside;
            outer_region.match = edge;
            if (old_mate == none)
                return;
            region& parent = regions[outermost_of(old_mate)];
            parent.match = parent.tree_or_cycle_edge;
            edge = parent.tree_or_cycle_edge.reversed();
        }
    }

    /// Makes the region `blossom` an outer blossom, from the cycle that an edge between two outer
    /// regions closes. The caller must update the vertices' `outermost` afterwards.
    QEC_HOST_DEVICE void shrink(region_edge edge, index blossom) const {
        const index left = outermost_of(edge.inside);
        const index right = outermost_of(edge.outside);
        // The base is the nearest common ancestor. It is found by marking one path to the root.
        for (index at = left; at != none; at = outer_grandparent(at))
            regions[at].parent_blossom = blossom;
        index base = right;
        while (regions[base].parent_blossom != blossom)
            base = outer_grandparent(base);
        for (index at = outer_grandparent(base); at != none; at = outer_grandparent(at))
            regions[at].parent_blossom = none;

        // The cycle runs down from the base to `left`, and up again from `right`.
        add_child(left, edge, right, blossom);
        for (index at = left; at != base;) {
            const index inner_region = outermost_of(regions[at].match.outside);
            const region_edge to_parent = regions[inner_region].tree_or_cycle_edge;
            add_child(inner_region, regions[inner_region].match, at, blossom);
            at = outermost_of(to_parent.outside);
            add_child(at, to_parent.reversed(), inner_region, blossom);
        }
        for (index at = right; at != base;) {
            const index inner_region = outermost_of(regions[at].match.outside);
            add_child(at, regions[at].match, inner_region, blossom);
            at = outermost_of(regions[inner_region].tree_or_cycle_edge.outside);
            add_child(inner_region, regions[inner_region].tree_or_cycle_edge, at, blossom);
        }
        regions[blossom] = {advanced(0, inner, now), regions[base].match, {}, none, none, outer};
    }

    /// Replaces an inner blossom by its children. Of the two ways round the cycle from the parent's
    /// edge to the mate's, the one with an even number of edges stays in the tree. The children on
    /// the other way are left unlabelled, and matched in pairs.
    QEC_HOST_DEVICE void expand(index blossom) const {
        const region old_blossom = regions[blossom];
        const index entry = child_containing(old_blossom.tree_or_cycle_edge.inside, blossom);
        const index base = open(blossom);
        bool is_odd = false;
        for (index at = entry; at != base; at = regions[at].next)
            is_odd = !is_odd;

        // open() has matched the children in pairs, starting after `base`.
        region_edge to_parent = old_blossom.tree_or_cycle_edge;
        for (index at = is_odd ? base : entry, last = is_odd ? entry : base;;) {
            set_label(at, inner);
            const index after = regions[at].next;
            if (!is_odd || at == last)
                regions[at].tree_or_cycle_edge = to_parent;
            if (at == last)
                return;
            set_label(after, outer);
            if (!is_odd)
                to_parent = regions[after].tree_or_cycle_edge.reversed();
            at = regions[after].next;
        }
    }

    /// Makes the children of an outermost blossom outermost. The child at which the blossom's match
    /// leaves inherits that match, and is returned. The others are matched in pairs round the
    /// cycle.
    QEC_HOST_DEVICE index open(index blossom) const {
        const index base = child_containing(regions[blossom].match.inside, blossom);
        regions[base].match = regions[blossom].match;
        regions[base].parent_blossom = none;
        for (index at = regions[base].next; at != base;) {
            region& first = regions[at];
            region& second = regions[first.next];
            first.match = first.tree_or_cycle_edge;
            second.match = first.tree_or_cycle_edge.reversed();
            first.parent_blossom = second.parent_blossom = none;
            at = second.next;
        }
        return base;
    }

private:
    /// Returns the outer region two levels above an outer region in the tree, or `none` for the
    /// root.
    QEC_HOST_DEVICE index outer_grandparent(index outer_region) const {
        const index mate = regions[outer_region].match.outside;
        return mate == none ? none
                            : outermost_of(regions[outermost_of(mate)].tree_or_cycle_edge.outside);
    }

    /// Makes a region a child of the blossom, with `edge_to_next` leading to the child `next`.
    QEC_HOST_DEVICE void add_child(index child, region_edge edge_to_next, index next,
                                   index blossom) const {
        set_label(child, unlabelled);
        regions[child].tree_or_cycle_edge = edge_to_next;
        regions[child].next = next;
        regions[child].parent_blossom = blossom;
    }
};

} // namespace gr::qec::decode::matching
