#pragma once

// Finds the complementary gap by growing one more alternating tree from a finished matching.
//
// The edges to the boundary are cut into a near side and a far side, such that two matchings are in
// different logical classes if they have different parities of edges to the near side. The lightest
// matching of the other parity differs from the lightest of all by one alternating path from side
// to side, and the gap is that path's total slack.
//
// The near side is stood in for by vertices of radius 0, called sources. First the shot is matched
// as usual, with the sources out of reach. Then the near side's edges lead to the sources, and
// those are the root of a tree. They form one blossom with all regions that are matched to the near
// side, since any two of these are joined through it by a tight path. The sum of the duals grows at
// the rate 1, so the time at which the tree reaches the far side is the gap. The path itself is
// never needed.

#include "decode/matching/blossom.h"

namespace gr::qec::decode::matching {

/// The sources are the forest's last vertices, and it must have room for one vertex more. All lanes
/// must make each call together.
template <class Lanes, class Search>
class gap_solver : private blossom_solver<Lanes, Search> {
public:
    QEC_HOST_DEVICE gap_solver(Search& search, uint32_t num_sources)
        : base(search), d_first_source(search.state.num_vertices - num_sources) {}

    /// Returns the gap as an integer length, or `never` if the search gave up. It calls `cut()`
    /// once the shot is matched, after which the search must lead the near side to the sources.
    template <class Cut>
    QEC_HOST_DEVICE uint32_t find(Cut cut) {
        d_search.match_greedily();
        for_each_source([&](index at) {
            d_forest.vertices[at].dual = 0;
            region_at(at).match = {at, base::boundary};
        });
        if (!this->match_the_rest())
            return never;
        cut();
        return grow_from_sources();
    }

private:
    using base = blossom_solver<Lanes, Search>;
    using base::d_forest;
    using base::d_search;
    using base::region_at;
    using typename base::index;

    /// Calls `body` for each source, spread over the lanes, between two barriers.
    template <class Body>
    QEC_HOST_DEVICE void for_each_source(Body body) const {
        Lanes::sync();
        QEC_KEEP_LOOP
        for (uint32_t at = d_first_source + Lanes::rank(); at < d_forest.num_vertices;
             at += Lanes::size)
            body(static_cast<index>(at));
        Lanes::sync();
    }

    QEC_HOST_DEVICE uint32_t grow_from_sources() {
        constexpr index none = base::none;
        const auto first_source = static_cast<index>(d_first_source);
        const index root = this->new_blossom();
        d_forest.now = 0;
        gpu::on_leader<Lanes>([&] {
            region_at(root) = {0, {first_source, none}, {}, none, none, outer};
        });
        for_each_source([&](index at) { region_at(at).parent_blossom = root; });
        for (index enlarged = root;;) {
            if (enlarged != none) {
                d_search.on_shrunk(enlarged);
                d_search.on_labelled(enlarged, enlarged);
                enlarged = none;
            }
            const tree_event<index> event = d_search.next_event();
            if (event.vertex == none)
                return never;
            if (event.other == base::boundary)
                return d_forest.now;
            const index hit = d_forest.outermost_of(event.vertex);
            if (event.other == none || region_at(hit).match.outside != base::boundary) {
                this->handle(event);
            } else if (d_forest.now > 0) {
                return d_forest.now;
            } else {
                // The regions that are matched to the near side are all hit at time 0. If this one
                // is matched to the far side, it touches that as soon as it is outer.
                enlarged = d_forest.outermost_of(first_source);
                gpu::on_leader<Lanes>([&] {
                    region_at(hit).parent_blossom = enlarged;
                    region_at(hit).match.outside = none;
                });
            }
        }
    }

    const uint32_t d_first_source;
};

} // namespace gr::qec::decode::matching
