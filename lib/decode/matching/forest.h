#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstddef>
#include <cstdint>

// The regions of Edmonds' algorithm, and the steps on them that one thread takes. A region is a
// vertex or a blossom. Only outermost regions are matched, so no step turns a blossom: how its
// inside is matched follows, when it is opened, from the vertex at which its own match leaves.

namespace gr::qec::decode::matching {

using index = uint16_t;
constexpr index none = 0xFFFF;
constexpr index boundary = 0xFFFE;

/// In the tree that is growing. It is also the rate at which a region's dual changes.
enum role : int16_t { inner = -1, idle = 0, outer = 1 };

/// An edge, by its vertex in a region and its vertex beyond.
struct link {
    index own;
    index other;

    QEC_HOST_DEVICE link reversed() const { return {other, own}; }
};

/// A fired detector. Duals are kept as they would have been at the tree's time 0, had their roles
/// always been the present ones, so that none changes as time passes.
struct vertex {
    uint32_t node;
    int32_t to_boundary;
    /// Its own, and those of all blossoms round it.
    int32_t dual;
    /// The least length less dual of an outer vertex in another region, and that vertex.
    int32_t reach;
    index nearest;
    index top;
    /// The role that `dual` is kept for.
    role plays;
    /// A place in a list of vertices or regions, which has nothing to do with this vertex.
    index listed;
};

struct region {
    int32_t dual;
    /// Its `other` may be `none` or `boundary`.
    link match;
    /// Of an inner region, to its parent in the tree. In a blossom, to the `next` round its cycle.
    link onward;
    index next;
    index blossom;
    role plays;
};

struct forest {
    vertex* vertices;
    /// The vertices' come first.
    region* regions;
    int32_t now = 0;

    QEC_HOST_DEVICE static constexpr size_t bytes_for(size_t most_vertices) {
        return most_vertices * sizeof(vertex) +
               (most_vertices + most_vertices / 2) * sizeof(region);
    }

    QEC_HOST_DEVICE index top_of(index vertex) const { return vertices[vertex].top; }

    QEC_HOST_DEVICE void cast(index which, role plays) const {
        region& cast = regions[which];
        cast.dual += (cast.plays - plays) * now;
        cast.plays = plays;
    }

    /// The region directly within the blossom that has the vertex.
    QEC_HOST_DEVICE index part_with(index vertex, index blossom) const {
        while (regions[vertex].blossom != blossom)
            vertex = regions[vertex].blossom;
        return vertex;
    }

    /// Matches an outer vertex's region by the edge, and flips the path from there to the root.
    QEC_HOST_DEVICE void augment(link edge) const {
        for (;;) {
            region& reached = regions[top_of(edge.own)];
            const index lost = reached.match.other;
            reached.match = edge;
            if (lost == none)
                return;
            region& parent = regions[top_of(lost)];
            parent.match = parent.onward;
            edge = parent.onward.reversed();
        }
    }

    /// Makes the cycle that an edge between two outer regions closes into the blossom `made`.
    /// The vertices' `top` is left to the caller.
    QEC_HOST_DEVICE void shrink(link edge, index made) const {
        const index left = top_of(edge.own);
        const index right = top_of(edge.other);
        for (index at = left; at != none; at = outer_parent(at))
            regions[at].blossom = made;
        index base = right;
        while (regions[base].blossom != made)
            base = outer_parent(base);
        for (index at = outer_parent(base); at != none; at = outer_parent(at))
            regions[at].blossom = none;

        // The cycle runs down from the base to `left`, and up again from `right`.
        join(left, edge, right, made);
        for (index at = left; at != base;) {
            const index between = top_of(regions[at].match.other);
            const link up = regions[between].onward;
            join(between, regions[between].match, at, made);
            at = top_of(up.other);
            join(at, up.reversed(), between, made);
        }
        for (index at = right; at != base;) {
            const index between = top_of(regions[at].match.other);
            join(at, regions[at].match, between, made);
            at = top_of(regions[between].onward.other);
            join(between, regions[between].onward, at, made);
        }
        regions[made] = {-now, regions[base].match, {}, none, none, outer};
    }

    /// Opens an inner blossom. The even way round from its parent to its mate stays in the tree.
    QEC_HOST_DEVICE void expand(index blossom) const {
        const region was = regions[blossom];
        const index entry = part_with(was.onward.own, blossom);
        const index exit = open(blossom);
        bool is_odd = false;
        for (index at = entry; at != exit; at = regions[at].next)
            is_odd = !is_odd;

        // open() has matched the parts in pairs, starting after `exit`.
        link up = was.onward;
        for (index at = is_odd ? exit : entry, last = is_odd ? entry : exit;;) {
            cast(at, inner);
            const index after = regions[at].next;
            if (!is_odd || at == last)
                regions[at].onward = up;
            if (at == last)
                return;
            cast(after, outer);
            if (!is_odd)
                up = regions[after].onward.reversed();
            at = regions[after].next;
        }
    }

    /// Frees the parts of an outermost blossom, and matches them. Returns the one that has its
    /// match.
    QEC_HOST_DEVICE index open(index blossom) const {
        const index exit = part_with(regions[blossom].match.own, blossom);
        regions[exit].match = regions[blossom].match;
        regions[exit].blossom = none;
        for (index at = regions[exit].next; at != exit;) {
            region& first = regions[at];
            region& second = regions[first.next];
            first.match = first.onward;
            second.match = first.onward.reversed();
            first.blossom = second.blossom = none;
            at = second.next;
        }
        return exit;
    }

private:
    QEC_HOST_DEVICE index outer_parent(index of) const {
        const index mate = regions[of].match.other;
        return mate == none ? none : top_of(regions[top_of(mate)].onward.other);
    }

    QEC_HOST_DEVICE void join(index part, link onward, index next, index blossom) const {
        cast(part, idle);
        regions[part].onward = onward;
        regions[part].next = next;
        regions[part].blossom = blossom;
    }
};

} // namespace gr::qec::decode::matching
