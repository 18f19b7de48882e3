// Relay-BP, compiled at run time for one model's shape. It has two shots in every word, and gives
// the packed kernel's bits. A pass is a check phase, a decision for each side, and a column phase.

#include "decode/bp/jit/exchange.cuh"

namespace gr::qec::decode::bp::jit {

enum shot_status : word { solved, gave_up, unexplained };

/// What a side needs only when a leg ends. Each warp has a copy, so none waits for another.
struct alignas(16) progress {
    word shot;
    word leg;
    word earlier_iterations;
    word num_converged;
};

/// What the end of a leg leaves to do, with a byte for each side.
enum event : word { offers = 1, offers_first = 2, finishes = 4, takes_shot = 8 };
constexpr word status_shift = 4;

struct block_variables {
    /// The last pass in which each side had an open check. Then, unless 0, the iterations at which
    /// all are to be dropped.
    alignas(16) word open_in[2];
    word bound;
    word has_shot;

    progress sides[num_warps][2];
    /// The pass whose check phase sees the first messages of each side's leg.
    word first_passes[num_warps][2];
    /// Which of its tickets each side takes next.
    word turns[num_warps][2];
    word finished_shot[2];
    word finished_iterations[2];
    /// Drawn a shot ahead, so that nobody waits for the counter. The two take turns.
    word tickets[2][2];
    word offered_flips[2][flip_words];
    unsigned long long offered_weight[2];
    long long best_weight[2];
    unsigned long long began;
    unsigned long long next_glance;
    bool is_over;
    /// `door_turn` or 0, as the door has it for the next shot.
    word turn;
    exchange_variables parts;
};

QEC_INLINE word peek(const word* at) { return *static_cast<const volatile word*>(at); }

class decoder {
public:
    QEC_INLINE decoder(const arguments& given, word* slots, block_variables& shared)
        : d_given(given), d_model(given.model), d_shots(given.shots), d_shared(shared),
          d_share(given.model, slots), d_parts(given.model, slots, shared.parts) {
#pragma unroll 1
        for (word at = threadIdx.x; at < num_slots; at += num_threads)
            slots[at] = 0;
        for (word at = threadIdx.x; at < 2 * flip_words; at += num_threads)
            shared.offered_flips[at / flip_words][at % flip_words] = 0;
        if (threadIdx.x == 0) {
            shared.open_in[0] = shared.open_in[1] = nothing;
            shared.offered_weight[0] = shared.offered_weight[1] = 0;
            shared.bound = 0;
            shared.began = nanoseconds();
            shared.next_glance = 0;
            shared.turn = 0;
            if (is_resident && own_part() == 0)
                open_shift();
        }
        if (threadIdx.x % 32 < 2) {
            own_progress(threadIdx.x % 32) = {nothing};
            own_first_pass(threadIdx.x % 32) = own_turn(threadIdx.x % 32) = 0;
        }
        exchange::sync_all();
        if (!is_resident && own_part() == 0 && threadIdx.x < 2)
            hand_out(threadIdx.x, atomicAdd(&given.tickets->next_shot, 1));
        exchange::sync_all();
    }

    QEC_INLINE void run() {
        for (word pass = 0;; ++pass) {
            d_parts.send_messages(pass);
            if (is_resident && are_both_idle() && !await_shot(pass))
                break;
            // An idle side counts as open, so that one comparison finds a pass in which nothing
            // ends.
            const word votes = vote(pass, d_share.check_phase() | not_positive(d_scale));
            pass_controls controls{d_scale, d_gamma_rows};
            word events = 0;
            if (votes != both_open || pass == d_next_decision) {
                if (!is_resident && votes > both_open)
                    break;
                const bool is_due = votes > both_open || pass == d_next_decision;
#pragma unroll 1
                for (word sides = is_due ? both_open : ~votes & both_open; sides != 0;
                     sides &= sides - 1) {
                    const word side = ~sides & 1;
                    events |= decide(side, pass, votes, controls) << 8 * side;
                }
                if (is_due || has_alpha_ramp)
                    plan_after(pass);
            }
            if (is_resident && events != 0)
                settle_at_once(events);
            // The column phase hides the wait for these.
            const bool has_events = !is_resident && events != 0;
            const intake next = has_events ? start_intake(events) : intake{};
            d_share.column_phase(controls);
            if (!has_events) {
                __syncthreads();
                continue;
            }
            finish_intake(events, next);
            exchange::sync_all();
            settle(events);
            if (are_both_idle())
                break;
        }
        exchange::sync_all();
        if (is_first_thread())
            is_resident ? close_shift() : leave();
    }

private:
    static constexpr word both_open = 3;
    /// Its warp does the books. Four schedulers take the warps in turn, so the last has the fewest.
    static constexpr word clerk = 32 * (num_warps < 4 ? num_warps - 1 : 3);

    /// The bytes of the new shots that hold this thread's detectors, and the next ticket.
    struct intake {
        word sources[num_tiles];
        word bytes[2][num_tiles];
        word ticket;
    };

    QEC_INLINE static bool is_first_thread() { return own_part() == 0 && threadIdx.x == 0; }
    QEC_INLINE static word cluster() { return blockIdx.x / num_parts; }
    QEC_INLINE static bool has(word events, word side, event which) {
        return (events >> 8 * side & which) != 0;
    }

    QEC_INLINE progress& own_progress(word side) const {
        return d_shared.sides[threadIdx.x / 32][side];
    }
    QEC_INLINE word& own_first_pass(word side) const {
        return d_shared.first_passes[threadIdx.x / 32][side];
    }
    QEC_INLINE word& own_turn(word side) const { return d_shared.turns[threadIdx.x / 32][side]; }
    QEC_INLINE bool is_idle(word side) const { return (d_gamma_rows & half_of(side)) == 0; }
    QEC_INLINE bool are_both_idle() const { return d_gamma_rows == 0; }

    /// A resident kernel's shot changes while it runs, so no cache may keep it.
    QEC_INLINE word byte_of(word shot, word source) const {
        const unsigned char* at = d_shots.detectors + (source & ~inverted) / 8;
        return is_resident
                   ? *static_cast<const volatile unsigned char*>(at)
                   : __ldg(at + static_cast<unsigned long long>(shot) * d_model.detector_bytes);
    }
    QEC_INLINE static word bit_in(word byte, word source) {
        return (byte >> source % 8 ^ source >> 31) & 1;
    }

    QEC_INLINE void find_sources(intake& next) const {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            next.sources[tile] = table_entry(d_model.sources, num_tiles, tile);
    }
    QEC_INLINE void fetch(word shot, word side, intake& next) const {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            next.bytes[side][tile] =
                next.sources[tile] != nothing ? byte_of(shot, next.sources[tile]) : ~0U;
    }
    /// A bit for each tile. A seat with no detector has an inverted one whose byte is all ones.
    QEC_INLINE static word fired_in(const intake& next, word side) {
        word fired = 0;
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            fired |= bit_in(next.bytes[side][tile], next.sources[tile]) << tile;
        return fired;
    }

    /// Bits 0 and 1 say whose checks are open, and the rest is the bound.
    QEC_INLINE word vote(word pass, word parity) {
        if ((parity & 0x1) != 0)
            d_shared.open_in[0] = pass;
        if ((parity & 0x1'0000) != 0)
            d_shared.open_in[1] = pass;
        constexpr word race_mask = 7;
        const bool is_racing = is_resident && d_shots.num_shots > 1 && (pass & race_mask) == 0;
        // Until a chain has solved the shot, its fewest iterations are all ones.
        if (is_racing && is_first_thread() && d_shared.bound != 1)
            d_shared.bound = peek(&d_given.entrance->fewest_iterations) + 1;
        if ((pass & d_model.stop_mask) == d_model.stop_mask && is_first_thread() &&
            peek(d_shots.stop) != 0)
            d_shared.bound = 1;
        __syncthreads();
        const uint4 seen = reinterpret_cast<const uint4&>(d_shared.open_in);
        return d_parts.fetch_answers(pass, (seen.x == pass) | (seen.y == pass) << 1 | seen.z << 2);
    }

    QEC_INLINE void start_leg(word side, word first_pass, const progress& now) {
        __syncwarp();
        if (threadIdx.x % 32 == 0) {
            own_progress(side) = now;
            own_first_pass(side) = first_pass;
        }
        __syncwarp();
        const word chain = is_resident ? now.shot : d_shots.chain;
        const word row = now.shot >= d_shots.num_shots ? 0
                         : now.leg == 0                ? 1
                                        : 1 + chain * d_model.legs.last_leg + now.leg;
        d_gamma_rows = choose(half_of(side), row << 16 * side, d_gamma_rows);
        d_scale = choose(half_of(side), row == 0 ? 0 : d_model.last_alpha, d_scale);
        // An earlier leg's end may stay planned, which only costs a look.
        d_next_decision =
            first_pass + min(d_next_decision - first_pass, d_model.legs.iterations_of(now.leg));
    }

    /// Until the pass that this finds, only a satisfied syndrome or a bound changes the controls.
    QEC_INLINE void plan_after(word pass) {
        word wait = nothing / 2;
#pragma unroll
        for (word side = 0; side < 2; ++side) {
            const word iteration = pass + 1 - own_first_pass(side);
            const word left = has_alpha_ramp && iteration < d_model.num_alphas
                                  ? 0
                                  : d_model.legs.iterations_of(own_progress(side).leg) - iteration;
            wait = is_idle(side) ? wait : min(wait, left);
        }
        d_next_decision = pass + 1 + wait;
    }

    /// Moves one side on, and returns its events.
    QEC_INLINE word decide(word side, word pass, word votes, pass_controls& controls) {
        if (is_idle(side))
            return 0;
        progress now = own_progress(side);
        const word iteration = pass - own_first_pass(side);
        const bool is_open = (votes >> side & 1) != 0;
        const bool is_dropped =
            now.shot == nothing ||
            (is_resident && votes > both_open && now.earlier_iterations + iteration >= votes >> 2);
        if (is_open && iteration < d_model.legs.iterations_of(now.leg) && !is_dropped) {
            if (has_alpha_ramp && iteration < d_model.num_alphas)
                controls.scale =
                    choose(half_of(side), __ldg(d_model.alphas + iteration), controls.scale);
            return 0;
        }
        controls.scale &= ~half_of(side);
        controls.gamma_rows &= ~half_of(side);
        const word events = is_dropped ? takes_shot : end_leg(side, now, iteration, !is_open);
        if ((events & takes_shot) == 0) {
            ++now.leg;
            controls.carried |= half_of(side);
        } else if (is_resident) {
            now = {nothing};
        } else {
            const word turn = own_turn(side);
            now = {d_shared.tickets[side][turn]};
            __syncwarp();
            if (threadIdx.x % 32 == 0)
                own_turn(side) = turn ^ 1;
        }
        start_leg(side, pass + 1, now);
        return events;
    }

    QEC_INLINE word end_leg(word side, progress& now, word iteration, bool is_satisfied) const {
        // Before any iteration nothing is chosen, so only an empty syndrome is satisfied.
        const bool is_empty = iteration == 0;
        const bool is_unexplained = !is_satisfied && now.leg == 0 && breaks_a_rule(now.shot);
        // The first leg's last decision stands until some leg converges.
        const bool has_offer = is_satisfied || now.leg == 0;
        const bool is_first_offer = now.num_converged == 0;
        now.num_converged += is_satisfied ? 1 : 0;
        now.earlier_iterations += iteration;
        const bool is_finished =
            is_empty || is_unexplained || now.num_converged >= d_model.legs.enough_after(now.leg);
        if (has_offer && !is_empty && !is_unexplained)
            offer(side, d_shots.weight != nullptr || !is_first_offer || !is_finished);
        if (threadIdx.x == clerk) {
            d_shared.finished_shot[side] = now.shot;
            d_shared.finished_iterations[side] = now.earlier_iterations;
        }
        const word status = is_unexplained           ? unexplained
                            : now.num_converged == 0 ? gave_up
                                                     : solved;
        if constexpr (writes_marginals)
            if (is_finished && d_shots.marginals != nullptr &&
                (status == gave_up || !d_shots.skips_solved_marginals))
                d_share.write_marginals(side, d_shots.marginals +
                                                  static_cast<unsigned long long>(now.shot) *
                                                      d_model.num_errors);
        return (has_offer ? offers : 0) | (is_first_offer ? offers_first : 0) |
               (is_finished ? finishes | takes_shot : 0) | status << status_shift;
    }

    QEC_INLINE bool breaks_a_rule(word shot) const {
        word is_broken = 0;
#pragma unroll 1
        for (word rule = threadIdx.x; rule < d_model.num_rules; rule += num_threads) {
            word parity = 0;
#pragma unroll 1
            for (word at = d_model.rule_starts[rule]; at < d_model.rule_starts[rule + 1]; ++at)
                parity ^= bit_in(byte_of(shot, d_model.rule_sources[at]), d_model.rule_sources[at]);
            is_broken |= parity;
        }
        return __syncthreads_or(is_broken) != 0;
    }

    QEC_INLINE void offer(word side, bool with_weight) const {
        block_variables& first = *exchange::in_part(0, &d_shared);
        d_share.for_each_chosen(side, [&](word column) {
            const word place = place_of(column);
#pragma unroll 1
            for (word at = 0; at < flip_words; ++at)
                if (const word flips = __ldg(d_model.flips + place * flip_words + at))
                    atomicXor(&first.offered_flips[side][at], flips);
            if (with_weight)
                atomicAdd(&first.offered_weight[side], __ldg(d_model.weights + place));
        });
    }

    /// One warp keeps an offer if it is the lightest so far, and reports a finished shot.
    QEC_INLINE void settle(word events) const {
        if (own_part() != 0 || threadIdx.x / 32 != clerk / 32)
            return;
        const word lane = threadIdx.x % 32;
#pragma unroll 1
        for (word side = 0; side < 2; ++side) {
            const unsigned long long shot = d_shared.finished_shot[side];
            if (has(events, side, offers)) {
                const auto weight = static_cast<long long>(d_shared.offered_weight[side]);
                const bool is_best =
                    has(events, side, offers_first) || weight < d_shared.best_weight[side];
                auto* flips = reinterpret_cast<unsigned char*>(d_shared.offered_flips[side]);
#pragma unroll 1
                for (word byte = lane; byte < d_model.observable_bytes; byte += 32) {
                    if (is_best && d_shots.observables != nullptr)
                        d_shots.observables[shot * d_model.observable_bytes + byte] =
                            has_certain_flips ? flips[byte] ^ d_model.certain_observables[byte]
                                              : flips[byte];
                    flips[byte] = 0;
                }
                __syncwarp();
                if (lane == 0) {
                    d_shared.offered_weight[side] = 0;
                    if (is_best)
                        d_shared.best_weight[side] = weight;
                }
            }
            if (lane == 0 && has(events, side, finishes))
                report(shot, side, events >> (8 * side + status_shift) & 3);
        }
        __syncwarp();
    }

    QEC_INLINE void report(unsigned long long shot, word side, word status) const {
        const word iterations = d_shared.finished_iterations[side];
        if (d_shots.status != nullptr)
            d_shots.status[shot] = status;
        if (d_shots.weight != nullptr)
            d_shots.weight[shot] = status == solved ? d_shared.best_weight[side] * weight_unit
                                                    : __longlong_as_double(0x7ffLL << 52);
        if (d_shots.iterations != nullptr)
            d_shots.iterations[shot] = iterations;
        if (is_resident && d_shots.num_shots > 1 && status == solved)
            atomicMin(&d_given.entrance->fewest_iterations, iterations);
    }

    // A batch.

    QEC_INLINE void hand_out(word side, word ticket) const {
        if (d_shots.todo != nullptr)
            ticket = ticket < *d_shots.num_to_do ? d_shots.todo[ticket] : d_shots.num_shots;
        for (word part = 0; part < num_parts; ++part)
            exchange::in_part(part, &d_shared)->tickets[side][own_turn(side)] = ticket;
    }

    QEC_INLINE bool draws(word events) const {
        return own_part() == 0 && threadIdx.x - clerk < 2 &&
               has(events, threadIdx.x - clerk, takes_shot);
    }
    QEC_INLINE bool loads(word events, word side) const {
        return has(events, side, takes_shot) && !is_idle(side);
    }

    QEC_INLINE intake start_intake(word events) const {
        intake next{};
        find_sources(next);
        if (draws(events))
            next.ticket = atomicAdd(&d_given.tickets->next_shot, 1);
#pragma unroll
        for (word side = 0; side < 2; ++side)
            if (loads(events, side))
                fetch(own_progress(side).shot, side, next);
        return next;
    }

    QEC_INLINE void finish_intake(word events, const intake& next) {
        if (draws(events))
            hand_out(threadIdx.x - clerk, next.ticket);
#pragma unroll
        for (word side = 0; side < 2; ++side)
            if (loads(events, side))
                d_share.set_syndrome(side, fired_in(next, side));
    }

    /// The last cluster clears the counter for the next launch.
    QEC_INLINE void leave() const {
        ticket_words& tickets = *d_given.tickets;
        atomicAdd(&tickets.busy_nanoseconds, nanoseconds() - d_shared.began);
        if (!is_last_to_leave())
            return;
        tickets.next_shot = 0;
        const unsigned long long busy = atomicExch(&tickets.busy_nanoseconds, 0);
        if (d_shots.num_shots > 1)
            *d_given.nanoseconds_per_shot = busy / d_shots.num_shots + 1;
    }

    QEC_INLINE bool is_last_to_leave() const {
        const word last = gridDim.x / num_parts - 1;
        __threadfence();
        return atomicInc(&d_given.tickets->blocks_done, last) == last;
    }

    // A resident kernel, whose cluster c has the chains 2 c and 2 c + 1.

    QEC_INLINE word* door() const { return &d_given.entrance->doors[cluster()]; }

    QEC_INLINE void open_shift() const {
        constexpr word running = 1;
        d_given.control->state = running;
        // Neither open nor closed, until the first pass has set the messages.
        *door() = door_turn;
    }

    QEC_INLINE void close_shift() const {
        if (is_last_to_leave())
            d_given.control->num_shifts = __ldcv(&d_given.control->num_shifts) + 1;
    }

    /// The answer leaves before the column phase, which only prepares the next shot.
    QEC_INLINE void settle_at_once(word events) const {
        exchange::sync_all();
        settle(events);
        if (are_both_idle() && own_part() == 0 && threadIdx.x == clerk)
            asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(door()),
                         "r"(door_open | d_shared.turn)
                         : "memory");
    }

    /// Whether a shot came, and not the end of the shift. Each block watches the door, and the
    /// first closes it.
    QEC_INLINE bool has_knock() const {
        constexpr unsigned long long glance_period = 2'000'000;
        const unsigned long long length = d_given.shift_nanoseconds;
        const unsigned long long ends_at = (d_shared.began | (length - 1)) + 1;
        const word open = door_open | d_shared.turn;
        for (;;) {
            if (own_part() == 0) {
                if (const unsigned long long now = nanoseconds(); now > d_shared.next_glance) {
                    d_shared.next_glance = now + glance_period;
                    d_shared.is_over = now >= ends_at || peek(&d_given.control->stop_request) != 0;
                }
                if (d_shared.is_over)
                    atomicCAS(door(), open, 0);
            }
            if (const word seen = peek(door()); seen == (open | door_busy) || seen <= door_busy)
                return seen > door_busy;
        }
    }

    QEC_INLINE bool await_shot(word pass) {
        start_leg(0, pass, {2 * cluster()});
        start_leg(1, pass, {2 * cluster() + 1});
        plan_after(pass - 1);
        // The last answer emptied the cache, and there is time to fill it again.
        intake next;
        find_sources(next);
#pragma unroll
        for (word column = 0; flip_words <= 2 && column < num_columns; column += quad)
            warm(d_model.flips + place_of(column) * flip_words);
        if (threadIdx.x == 0) {
            d_shared.has_shot = has_knock();
            d_shared.turn ^= door_turn;
            d_shared.bound = 0;
        }
        __syncthreads();
        fetch(0, 0, next);
        d_share.set_syndrome(0, fired_in(next, 0));
        d_share.set_syndrome(1, fired_in(next, 0));
        return d_shared.has_shot != 0;
    }

    const arguments& d_given;
    const model_tables& d_model;
    const shot_tables& d_shots;
    block_variables& d_shared;
    thread_share d_share;
    exchange d_parts;

    /// What a pass multiplies the answers by, unless it comes to a decision.
    word d_scale = 0;
    word d_next_decision = 0;
    /// In each half, that side's row of memory strengths, or 0 if it has no shot. Both start as if
    /// a shot had just ended.
    word d_gamma_rows = decision_bits;
};

extern "C" __global__
#if QEC_PARTS > 1
__cluster_dims__(num_parts, 1, 1)
#endif
    __launch_bounds__(num_threads, blocks_per_processor) void fitted_kernel(
        const __grid_constant__ arguments given) {
    extern __shared__ __align__(16) word slots[];
    __shared__ block_variables shared;
    decoder(given, slots, shared).run();
}

} // namespace gr::qec::decode::bp::jit
