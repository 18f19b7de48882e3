#pragma once

#include "decode/matching/forest.h"
#include "decode/matching/paths.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::matching {

/// Edmonds' algorithm on the complete graph of a shot's fired detectors, any number of which may
/// be matched to the boundary. It grows one tree at a time. Lanes share the passes over the
/// vertices, and ties go to the lowest vertex, so the result is the same for any number of lanes.
template <class Lanes>
class blossom_solver {
public:
    /// Each vertex has its `node`.
    QEC_HOST_DEVICE blossom_solver(const paths_view& paths, const forest& room, uint32_t count)
        : d_paths(paths), d_forest(room), d_count(count), d_num_regions(count) {}

    /// Leaves each vertex's mate in the `match` of its own region.
    QEC_HOST_DEVICE void solve() {
        match_nearest();
        for (uint32_t first = 0; first < d_count; first += Lanes::size) {
            const uint32_t own = first + Lanes::rank();
            for (uint32_t left = Lanes::ballot(own < d_count && is_unmatched(own)); left != 0;
                 left &= left - 1)
                if (const uint32_t root = first + gpu::lowest_set_bit(left); is_unmatched(root))
                    grow_from(root);
        }
        if (d_num_regions > d_count)
            gpu::on_leader<Lanes>([&] { open_all(); });
    }

private:
    static constexpr int32_t unreached = INT32_MAX;
    static constexpr uint32_t never = UINT32_MAX;

    QEC_HOST_DEVICE vertex& vertex_at(uint32_t at) const { return d_forest.vertices[at]; }
    QEC_HOST_DEVICE region& region_at(uint32_t at) const { return d_forest.regions[at]; }
    QEC_HOST_DEVICE bool is_unmatched(uint32_t at) const {
        return region_at(vertex_at(at).top).match.other == none;
    }

    template <class Body>
    QEC_HOST_DEVICE void for_vertices(Body body) const {
        for (uint32_t at = Lanes::rank(); at < d_count; at += Lanes::size)
            body(static_cast<index>(at), vertex_at(at));
        Lanes::sync();
    }

    /// Every vertex grows until it meets the boundary, or another halfway. At low noise, that
    /// matches most of them.
    QEC_HOST_DEVICE void match_nearest() const {
        for_vertices([&](index at, vertex& own) {
            const paths_view::row row = d_paths.rows[own.node];
            int32_t least = 2 * row.to_boundary;
            index nearest = boundary;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
            for (uint32_t other = 0; other < d_count; ++other) {
                const int32_t length = d_paths.length(row, vertex_at(other).node);
                const bool is_nearer = length < least && other != at;
                least = is_nearer ? length : least;
                nearest = is_nearer ? other : nearest;
            }
            own.to_boundary = row.to_boundary;
            own.dual = least / 2;
            own.reach = unreached;
            own.nearest = nearest;
            own.top = at;
            own.plays = idle;
        });
        for_vertices([&](index at, const vertex& own) {
            const bool is_met = own.nearest == boundary || vertex_at(own.nearest).nearest == at;
            region_at(at) = {0, {at, is_met ? own.nearest : none}, {}, none, none, idle};
        });
    }

    QEC_HOST_DEVICE void grow_from(uint32_t root) {
        d_forest.now = 0;
        d_num_outer = 0;
        gpu::on_leader<Lanes>([&] { d_forest.cast(root, outer); });
        do
            follow_roles();
        while (!take_step(next_event()));

        for_vertices([&](index at, vertex& own) {
            if (own.plays != idle && region_at(own.top).match.own == at)
                d_forest.cast(own.top, idle);
            own.dual += own.plays * d_forest.now;
            own.plays = idle;
            own.reach = unreached;
        });
    }

    /// Gives each vertex the role of its region, and lets those that are now outer reach the rest.
    QEC_HOST_DEVICE void follow_roles() {
        const uint32_t num_known = d_num_outer;
        for (uint32_t first = 0; first < d_count; first += Lanes::size) {
            const uint32_t at = first + Lanes::rank();
            bool joins = false;
            if (at < d_count) {
                vertex& own = vertex_at(at);
                const role plays = region_at(own.top).plays;
                joins = plays == outer && own.plays != outer;
                own.dual += (own.plays - plays) * d_forest.now;
                own.plays = plays;
            }
            const uint32_t joining = Lanes::ballot(joins);
            if (joins)
                vertex_at(d_num_outer + gpu::count_ones(joining & ((1U << Lanes::rank()) - 1)))
                    .listed = at;
            d_num_outer += joining != 0 ? gpu::count_ones(joining) : 0;
        }
        Lanes::sync();
        for (uint32_t place = num_known; place < d_num_outer; ++place) {
            const index from = vertex_at(place).listed;
            const paths_view::row row = d_paths.rows[vertex_at(from).node];
            const int32_t dual = vertex_at(from).dual;
            const index top = vertex_at(from).top;
            for_vertices([&](index /*at*/, vertex& own) {
                offer(own, d_paths.length(row, own.node) - dual, from, top);
            });
        }
    }

    QEC_HOST_DEVICE static void offer(vertex& to, int32_t reach, index from, index its_top) {
        if (reach < to.reach && its_top != to.top) {
            to.reach = reach;
            to.nearest = from;
        }
    }

    /// These are the times at which an edge of the vertex becomes tight.
    QEC_HOST_DEVICE static uint32_t meeting_of(const vertex& own) {
        const uint32_t gap = static_cast<uint32_t>(own.reach) - static_cast<uint32_t>(own.dual);
        return own.reach == unreached ? never : own.plays == outer ? gap / 2 : gap;
    }
    QEC_HOST_DEVICE static uint32_t landing_of(const vertex& own) {
        return own.plays == outer ? own.to_boundary - own.dual : never;
    }

    /// Moves time on to the first event, and returns its vertex.
    QEC_HOST_DEVICE index next_event() {
        uint32_t soonest = never;
        uint32_t first = never;
        for (uint32_t at = Lanes::rank(); at < d_count; at += Lanes::size) {
            const vertex& own = vertex_at(at);
            uint32_t time = never;
            if (own.plays != inner)
                time = meeting_of(own) < landing_of(own) ? meeting_of(own) : landing_of(own);
            else if (own.top >= d_count)
                time = region_at(own.top).dual;
            first = time < soonest ? at : first;
            soonest = time < soonest ? time : soonest;
        }
        const uint32_t now = Lanes::reduce_min(soonest);
        d_forest.now = static_cast<int32_t>(now);
        return Lanes::reduce_min(soonest == now ? first : never);
    }

    /// Says whether the root has been matched.
    QEC_HOST_DEVICE bool take_step(index at) {
        const vertex met = vertex_at(at);
        const link edge{at, met.nearest};
        if (met.plays == inner) {
            expand(met.top);
        } else if (landing_of(met) == static_cast<uint32_t>(d_forest.now)) {
            gpu::on_leader<Lanes>([&] { d_forest.augment({at, boundary}); });
            return true;
        } else if (met.plays == outer) {
            shrink(edge);
        } else if (const index mate = region_at(met.top).match.other; mate >= boundary) {
            gpu::on_leader<Lanes>([&] {
                region_at(met.top).match = edge;
                d_forest.augment(edge.reversed());
            });
            return true;
        } else {
            gpu::on_leader<Lanes>([&] {
                region_at(met.top).onward = edge;
                d_forest.cast(met.top, inner);
                d_forest.cast(vertex_at(mate).top, outer);
            });
        }
        return false;
    }

    QEC_HOST_DEVICE void shrink(link edge) {
        const index made = d_spare != none ? d_spare : d_num_regions++;
        d_spare = d_spare != none ? region_at(d_spare).next : none;
        gpu::on_leader<Lanes>([&] { d_forest.shrink(edge, made); });
        for_vertices([&](index /*at*/, vertex& own) {
            if (region_at(own.top).blossom == made)
                own.top = made;
        });
        // A vertex whose nearest is now in its own blossom looks again.
        for_vertices([&](index /*at*/, vertex& own) {
            if (own.top != made || own.reach == unreached || vertex_at(own.nearest).top != made)
                return;
            own.reach = unreached;
            const paths_view::row row = d_paths.rows[own.node];
            for (uint32_t place = 0; place < d_num_outer; ++place) {
                const index from = vertex_at(place).listed;
                if (const vertex& other = vertex_at(from); other.top != made)
                    offer(own, d_paths.length(row, other.node) - other.dual, from, other.top);
            }
        });
    }

    QEC_HOST_DEVICE void expand(index blossom) {
        Lanes::sync();
        for_vertices([&](index at, vertex& own) {
            if (own.top == blossom)
                own.top = d_forest.part_with(at, blossom);
        });
        gpu::on_leader<Lanes>([&] {
            d_forest.expand(blossom);
            region_at(blossom).next = d_spare;
            region_at(blossom).match.own = none;
        });
        d_spare = blossom;
    }

    QEC_HOST_DEVICE void open_all() const {
        uint32_t num_closed = 0;
        for (uint32_t each = d_count; each < d_num_regions; ++each)
            if (region_at(each).match.own != none && region_at(each).blossom == none)
                vertex_at(num_closed++).listed = each;
        while (num_closed > 0) {
            const index exit = d_forest.open(vertex_at(--num_closed).listed);
            index part = exit;
            do {
                if (part >= d_count)
                    vertex_at(num_closed++).listed = part;
                part = region_at(part).next;
            } while (part != exit);
        }
    }

    const paths_view& d_paths;
    forest d_forest;
    const uint32_t d_count;
    uint32_t d_num_regions;
    /// The outer vertices are `listed` first.
    uint32_t d_num_outer = 0;
    /// Blossoms that were expanded, linked by `next`.
    index d_spare = none;
};

} // namespace gr::qec::decode::matching
