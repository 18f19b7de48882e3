// The JIT implementation of Relay-BP (Müller et al., arXiv:2506.01779), which NVRTC compiles at run
// time for one model's sizes. It is min-sum in half precision, and gives the same bits as the half2
// kernel. A block, or a cluster of blocks, decodes two shots at once, one in each half2 lane of a
// word. This file has the control logic, and phases.cuh has the arithmetic.
//
// A virtual thread is one lane's share of a check, with the columns that it keeps in registers. A
// tile is 32 virtual threads, which a warp runs together. Each warp runs `num_tiles` of them.
//
// The kernel runs in passes. A pass is a check phase, a vote on convergence, a decision for each
// half2 lane, and a column phase. The batch kernel takes shots from a work counter until none is
// left. The persistent kernel waits at a mailbox for single shots, until its time slice ends.
//
// Layout: each column's marginal, and its message to the check that owns it, stay in the registers
// of that check's thread. Other messages have a word of shared memory each, called a slot. The
// blocks of a cluster exchange the messages that cross between them in each pass (exchange.cuh).
//
// Invariants:
// - Slots hold messages to checks before the check phase, and the replies after it.
// - The lowest bit of a message to a check is its column's hard decision.
// - All threads of a cluster see the same votes, so they make the same decisions and reach the same
//   barriers.
// - Only block 0 of a cluster writes a shot's observables, status, weight and iterations.

#include "decode/bp/jit/exchange.cuh"

namespace gr::qec::decode::bp::jit {

/// Has the values of decode::shot_status, whose header NVRTC cannot include.
enum shot_status : word { solved, gave_up, unexplained };

/// How far the shot in a half2 lane has come, which matters only when a leg ends. Each warp has a
/// copy, so none waits for another.
struct alignas(16) progress {
    word shot;
    word leg;
    /// The iterations of the legs before this one.
    word earlier_iterations;
    /// The number of legs that have found a solution.
    word num_converged;
};

/// The work that the end of a leg leaves to do: weigh its decision as a candidate for the answer,
/// keep that whatever it weighs, report the shot, and start a new one. A word of events has a byte
/// for each half2 lane.
enum event : word { candidate_ready = 1, first_candidate = 2, finishes = 4, takes_shot = 8 };
/// The shot's status is in that byte too, from this bit on.
constexpr word status_shift = 4;

/// A block's variables in shared memory. An index of size 2 is the half2 lane.
struct block_variables {
    /// The last pass in which each half2 lane had an unsatisfied check. One load reads this and
    /// `bound`.
    alignas(16) word last_unsatisfied_pass[2];
    /// Unless it is 0, shots are dropped once they have taken this many iterations. The stop flag
    /// sets it to 1.
    word bound;
    /// Whether the persistent kernel's last wait ended with a shot.
    word has_shot;

    progress half_lanes[num_warps][2];
    /// The pass whose check phase sees the first messages of each half2 lane's leg.
    word first_passes[num_warps][2];
    /// Which of its two entries of `next_shots` each half2 lane takes next.
    word next_entries[num_warps][2];
    /// The shot whose leg ended last, and its iterations so far.
    word finished_shot[2];
    word finished_iterations[2];
    /// Shots are taken from the work counter in advance, so that no thread waits for it. Each half2
    /// lane has two entries, which alternate.
    word next_shots[2][2];
    /// The observables and the weight of the latest candidate, which all blocks add up in block 0.
    word candidate_flips[2][flip_words];
    unsigned long long candidate_weight[2];
    long long best_weight[2];
    /// The times at which the kernel started, and at which it next polls for the end of its slice.
    unsigned long long start_time;
    unsigned long long next_poll;
    /// Whether the time slice is over, or the host has asked the kernel to stop.
    bool is_over;
    /// Either `mailbox_phase` or 0, as the mailbox has it for the next shot.
    word phase;
    exchange_variables halo;
};

/// Reads a word that another block or the host may change.
QEC_INLINE word load_volatile(const word* at) { return *static_cast<const volatile word*>(at); }

/// One thread's view of a cluster that decodes shots. Every thread of the kernel has one.
class decoder {
public:
    /// Clears the block's state, and takes a batch's first two shots from the work counter.
    QEC_INLINE decoder(const arguments& args, word* slots, block_variables& shared)
        : d_arguments(args), d_model(args.model), d_shots(args.shots), d_shared(shared),
          d_graph(args.model, slots), d_exchange(args.model, slots, shared.halo) {
#pragma unroll 1
        for (word at = threadIdx.x; at < num_slots; at += num_threads)
            slots[at] = 0;
        for (word at = threadIdx.x; at < 2 * flip_words; at += num_threads)
            shared.candidate_flips[at / flip_words][at % flip_words] = 0;
        if (threadIdx.x == 0) {
            shared.last_unsatisfied_pass[0] = shared.last_unsatisfied_pass[1] = nothing;
            shared.candidate_weight[0] = shared.candidate_weight[1] = 0;
            shared.bound = 0;
            shared.start_time = nanoseconds();
            shared.next_poll = 0;
            shared.phase = 0;
            if (is_persistent && block_rank() == 0)
                begin_slice();
        }
        if (threadIdx.x % 32 < 2) {
            warp_progress(threadIdx.x % 32) = {nothing};
            warp_first_pass(threadIdx.x % 32) = warp_next_entry(threadIdx.x % 32) = 0;
        }
        exchange::sync_all();
        if (!is_persistent && block_rank() == 0 && threadIdx.x < 2)
            publish_next_shot(threadIdx.x, atomicAdd(&args.counter->next_shot, 1));
        exchange::sync_all();
    }

    /// Runs passes until the batch or the time slice ends. A batch also ends at its stop flag.
    QEC_INLINE void run() {
        for (word pass = 0;; ++pass) {
            d_exchange.send_messages(pass);
            if (is_persistent && are_both_idle() && !await_shot(pass))
                break;
            // An idle half2 lane counts as unsatisfied, so that one comparison finds a pass in
            // which nothing ends.
            const word parity = d_graph.check_phase() | not_positive(d_scale);
            pass_controls controls{has_alpha_ramp ? ramped_scale(pass) : d_scale, d_gamma_rows};
            const word votes = vote(pass, parity);
            word events = 0;
            if (votes != both_unsatisfied || pass == d_next_decision) {
                if (!is_persistent && votes > both_unsatisfied)
                    break;
                const bool is_due = votes > both_unsatisfied || pass == d_next_decision;
#pragma unroll 1
                for (word half_lanes = is_due ? both_unsatisfied : ~votes & both_unsatisfied;
                     half_lanes != 0; half_lanes &= half_lanes - 1) {
                    const word half_lane = ~half_lanes & 1;
                    events |= decide(half_lane, pass, votes, controls) << 8 * half_lane;
                }
                if (is_due)
                    plan_after(pass);
            }
            if (is_persistent && events != 0)
                commit_and_answer(events);
            // The column phase hides the latency of the loads that the prefetch starts.
            const bool has_events = !is_persistent && events != 0;
            const prefetched_input next = has_events ? start_prefetch(events) : prefetched_input{};
            d_graph.column_phase(controls);
            if (!has_events) {
                __syncthreads();
                continue;
            }
            finish_prefetch(events, next);
            exchange::sync_all();
            commit(events);
            if (are_both_idle())
                break;
        }
        exchange::sync_all();
        if (is_first_thread())
            is_persistent ? end_slice() : finish_batch();
    }

private:
    /// The votes of a pass in which both shots have unsatisfied checks, and there is no bound.
    static constexpr word both_unsatisfied = 3;
    /// The first thread of the warp that retires finished shots and fetches new ones. Four
    /// schedulers take the warps in entry, so the last scheduler has the fewest.
    static constexpr word retiring_thread = 32 * (num_warps < 4 ? num_warps - 1 : 3);

    /// What a thread loads for new shots.
    struct prefetched_input {
        /// The detector of its check in each tile, and the byte of each shot that holds it.
        word sources[num_tiles];
        word bytes[2][num_tiles];
        /// The value that it took from the work counter, if it took one.
        word work_index;
    };

    QEC_INLINE static bool is_first_thread() { return block_rank() == 0 && threadIdx.x == 0; }
    QEC_INLINE static word cluster() { return blockIdx.x / cluster_size; }
    /// Whether the events of that half2 lane include `which`.
    QEC_INLINE static bool has(word events, word half_lane, event which) {
        return (events >> 8 * half_lane & which) != 0;
    }

    /// These three return this warp's copies of a half2 lane's variables.
    QEC_INLINE progress& warp_progress(word half_lane) const {
        return d_shared.half_lanes[threadIdx.x / 32][half_lane];
    }
    QEC_INLINE word& warp_first_pass(word half_lane) const {
        return d_shared.first_passes[threadIdx.x / 32][half_lane];
    }
    QEC_INLINE word& warp_next_entry(word half_lane) const {
        return d_shared.next_entries[threadIdx.x / 32][half_lane];
    }
    QEC_INLINE bool is_idle(word half_lane) const {
        return (d_gamma_rows & half_of(half_lane)) == 0;
    }
    QEC_INLINE bool are_both_idle() const { return d_gamma_rows == 0; }

    /// The byte of the shot that holds detector `source`. A persistent kernel's shot changes while
    /// it runs, so no cache may keep it.
    QEC_INLINE word byte_of(word shot, word source) const {
        const unsigned char* at = d_shots.detectors + (source & ~inverted) / 8;
        return is_persistent
                   ? *static_cast<const volatile unsigned char*>(at)
                   : __ldg(at + static_cast<unsigned long long>(shot) * d_model.detector_bytes);
    }
    /// The detector's bit in that byte, flipped if `source` is marked as inverted.
    QEC_INLINE static word bit_in(word byte, word source) {
        return (byte >> source % 8 ^ source >> 31) & 1;
    }

    /// Looks up the detectors of this thread's checks.
    QEC_INLINE void find_sources(prefetched_input& next) const {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            next.sources[tile] = table_entry(d_model.sources, num_tiles, tile);
    }
    /// Loads the bytes of a shot that hold those detectors.
    QEC_INLINE void fetch(word shot, word half_lane, prefetched_input& next) const {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            next.bytes[half_lane][tile] =
                next.sources[tile] != nothing ? byte_of(shot, next.sources[tile]) : ~0U;
    }
    /// The syndrome of this thread's checks, with a bit for each tile. A virtual thread with no
    /// detector has an inverted one whose byte is all ones, which gives 0.
    QEC_INLINE static word syndrome_in(const prefetched_input& next, word half_lane) {
        word syndrome_bits = 0;
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            syndrome_bits |= bit_in(next.bytes[half_lane][tile], next.sources[tile]) << tile;
        return syndrome_bits;
    }

    /// Returns each half2 lane's scaling factor for its leg's iteration, or 0 if it is idle.
    QEC_INLINE word ramped_scale(word pass) const {
        const auto alpha_of = [&](word half_lane) {
            const word iteration = pass - warp_first_pass(half_lane);
            const word alpha = __ldg(d_model.alphas + min(iteration, d_model.num_alphas - 1));
            return (d_scale & half_of(half_lane)) != 0 ? alpha : 0;
        };
        return choose(half_of(0), alpha_of(0), alpha_of(1));
    }

    /// Combines the parities of all threads of the cluster, and completes the halo exchange. Bits 0
    /// and 1 of the result say which half2 lanes have unsatisfied checks, and the rest is the
    /// bound.
    QEC_INLINE word vote(word pass, word parity) {
        if ((parity & 0x1) != 0)
            d_shared.last_unsatisfied_pass[0] = pass;
        if ((parity & 0x1'0000) != 0)
            d_shared.last_unsatisfied_pass[1] = pass;
        constexpr word ensemble_poll_mask = 7;
        const bool polls_ensemble =
            is_persistent && d_shots.num_shots > 1 && (pass & ensemble_poll_mask) == 0;
        // Until a member has solved the shot, `fewest_iterations` is all ones, which makes the
        // bound 0.
        if (polls_ensemble && is_first_thread() && d_shared.bound != 1)
            d_shared.bound = load_volatile(&d_arguments.mailboxes->fewest_iterations) + 1;
        if ((pass & d_model.stop_mask) == d_model.stop_mask && is_first_thread() &&
            load_volatile(d_shots.stop) != 0)
            d_shared.bound = 1;
        __syncthreads();
        const uint4 seen = reinterpret_cast<const uint4&>(d_shared.last_unsatisfied_pass);
        return d_exchange.fetch_replies(pass,
                                        (seen.x == pass) | (seen.y == pass) << 1 | seen.z << 2);
    }

    /// Starts the leg that `now` describes in a half2 lane, or makes that lane idle if `now` has no
    /// shot.
    QEC_INLINE void start_leg(word half_lane, word first_pass, const progress& now) {
        __syncwarp();
        if (threadIdx.x % 32 == 0) {
            warp_progress(half_lane) = now;
            warp_first_pass(half_lane) = first_pass;
        }
        __syncwarp();
        const word member = is_persistent ? now.shot : d_shots.chain;
        const word row = now.shot >= d_shots.num_shots ? 0
                         : now.leg == 0                ? 1
                                        : 1 + member * d_model.legs.last_leg + now.leg;
        d_gamma_rows = choose(half_of(half_lane), row << 16 * half_lane, d_gamma_rows);
        d_scale = choose(half_of(half_lane), row == 0 ? 0 : d_model.last_alpha, d_scale);
        // An earlier leg's end may stay planned, which only costs one needless decision.
        d_next_decision =
            first_pass + min(d_next_decision - first_pass, d_model.legs.iterations_of(now.leg));
    }

    /// Finds the next pass at which a leg reaches its limit. Until then, only a satisfied
    /// syndrome or a bound ends one.
    QEC_INLINE void plan_after(word pass) {
        word wait = nothing / 2;
#pragma unroll
        for (word half_lane = 0; half_lane < 2; ++half_lane) {
            const word iteration = pass + 1 - warp_first_pass(half_lane);
            const word left = d_model.legs.iterations_of(warp_progress(half_lane).leg) - iteration;
            wait = is_idle(half_lane) ? wait : min(wait, left);
        }
        d_next_decision = pass + 1 + wait;
    }

    /// Moves one half2 lane on to its next iteration, leg or shot, and returns its events.
    QEC_INLINE word decide(word half_lane, word pass, word votes, pass_controls& controls) {
        if (is_idle(half_lane))
            return 0;
        progress now = warp_progress(half_lane);
        const word iteration = pass - warp_first_pass(half_lane);
        const bool is_unsatisfied = (votes >> half_lane & 1) != 0;
        const bool is_dropped =
            now.shot == nothing || (is_persistent && votes > both_unsatisfied &&
                                    now.earlier_iterations + iteration >= votes >> 2);
        if (is_unsatisfied && iteration < d_model.legs.iterations_of(now.leg) && !is_dropped)
            return 0;
        controls.scale &= ~half_of(half_lane);
        controls.gamma_rows &= ~half_of(half_lane);
        const word events =
            is_dropped ? takes_shot : end_leg(half_lane, now, iteration, !is_unsatisfied);
        if ((events & takes_shot) == 0) {
            ++now.leg;
            controls.carried |= half_of(half_lane);
        } else if (is_persistent) {
            now = {nothing};
        } else {
            const word entry = warp_next_entry(half_lane);
            now = {d_shared.next_shots[half_lane][entry]};
            __syncwarp();
            if (threadIdx.x % 32 == 0)
                warp_next_entry(half_lane) = entry ^ 1;
        }
        start_leg(half_lane, pass + 1, now);
        return events;
    }

    /// Counts a leg that has ended, gathers its candidate if it has one, and returns its events.
    QEC_INLINE word end_leg(word half_lane, progress& now, word iteration,
                            bool is_satisfied) const {
        // Before any iteration nothing is chosen, so only an empty syndrome is satisfied.
        const bool is_empty = iteration == 0;
        const bool is_unexplained = !is_satisfied && now.leg == 0 && breaks_a_rule(now.shot);
        // The first leg's last decision stands until some leg converges.
        const bool has_candidate = is_satisfied || now.leg == 0;
        const bool is_first_candidate = now.num_converged == 0;
        now.num_converged += is_satisfied ? 1 : 0;
        now.earlier_iterations += iteration;
        const bool is_finished = is_empty || is_unexplained ||
                                 now.num_converged >= d_model.legs.solutions_needed_after(now.leg);
        if (has_candidate && !is_empty && !is_unexplained)
            gather_candidate(half_lane,
                             d_shots.weight != nullptr || !is_first_candidate || !is_finished);
        if (threadIdx.x == retiring_thread) {
            d_shared.finished_shot[half_lane] = now.shot;
            d_shared.finished_iterations[half_lane] = now.earlier_iterations;
        }
        const word status = is_unexplained           ? unexplained
                            : now.num_converged == 0 ? gave_up
                                                     : solved;
        if constexpr (writes_marginals)
            if (is_finished && d_shots.marginals != nullptr &&
                (status == gave_up || !d_shots.skips_solved_marginals))
                d_graph.write_marginals(half_lane, d_shots.marginals +
                                                       static_cast<unsigned long long>(now.shot) *
                                                           d_model.num_errors);
        return (has_candidate ? candidate_ready : 0) | (is_first_candidate ? first_candidate : 0) |
               (is_finished ? finishes | takes_shot : 0) | status << status_shift;
    }

    /// Whether the shot breaks a parity rule, so that no set of errors explains it. It is a barrier
    /// for the block.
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

    /// Adds the observables and the weights of this thread's chosen columns to the candidate.
    QEC_INLINE void gather_candidate(word half_lane, bool with_weight) const {
        block_variables& first = *exchange::in_block(0, &d_shared);
        d_graph.for_each_chosen(half_lane, [&](word column) {
            const word position = position_of(column);
#pragma unroll 1
            for (word at = 0; at < flip_words; ++at)
                if (const word flips = __ldg(d_model.flips + position * flip_words + at))
                    atomicXor(&first.candidate_flips[half_lane][at], flips);
            if (with_weight)
                atomicAdd(&first.candidate_weight[half_lane], __ldg(d_model.weights + position));
        });
    }

    /// Keeps a candidate if it is the lightest so far, and reports a finished shot. One warp does
    /// the work, after a barrier for the cluster.
    QEC_INLINE void commit(word events) const {
        if (block_rank() != 0 || threadIdx.x / 32 != retiring_thread / 32)
            return;
        const word lane = threadIdx.x % 32;
#pragma unroll 1
        for (word half_lane = 0; half_lane < 2; ++half_lane) {
            const unsigned long long shot = d_shared.finished_shot[half_lane];
            if (has(events, half_lane, candidate_ready)) {
                const auto weight = static_cast<long long>(d_shared.candidate_weight[half_lane]);
                const bool is_best = has(events, half_lane, first_candidate) ||
                                     weight < d_shared.best_weight[half_lane];
                auto* flips = reinterpret_cast<unsigned char*>(d_shared.candidate_flips[half_lane]);
#pragma unroll 1
                for (word byte = lane; byte < d_model.observable_bytes; byte += 32) {
                    if (is_best && d_shots.observables != nullptr)
                        d_shots.observables[shot * d_model.observable_bytes + byte] =
                            has_deterministic_flips
                                ? flips[byte] ^ d_model.deterministic_observables[byte]
                                : flips[byte];
                    flips[byte] = 0;
                }
                __syncwarp();
                if (lane == 0) {
                    d_shared.candidate_weight[half_lane] = 0;
                    if (is_best)
                        d_shared.best_weight[half_lane] = weight;
                }
            }
            if (lane == 0 && has(events, half_lane, finishes))
                report(shot, half_lane, events >> (8 * half_lane + status_shift) & 3);
        }
        __syncwarp();
    }

    /// Writes a shot's status, weight and iterations. The weight of an unsolved shot is infinity.
    QEC_INLINE void report(unsigned long long shot, word half_lane, word status) const {
        const word iterations = d_shared.finished_iterations[half_lane];
        if (d_shots.status != nullptr)
            d_shots.status[shot] = status;
        if (d_shots.weight != nullptr)
            d_shots.weight[shot] = status == solved ? d_shared.best_weight[half_lane] * weight_unit
                                                    : __longlong_as_double(0x7ffLL << 52);
        if (d_shots.iterations != nullptr)
            d_shots.iterations[shot] = iterations;
        if (is_persistent && d_shots.num_shots > 1 && status == solved)
            atomicMin(&d_arguments.mailboxes->fewest_iterations, iterations);
    }

    // The next functions are for the batch kernel.

    /// Turns a value of the work counter into a shot, and makes that the half2 lane's next shot in
    /// every block.
    QEC_INLINE void publish_next_shot(word half_lane, word work_index) const {
        if (d_shots.todo != nullptr)
            work_index =
                work_index < *d_shots.num_to_do ? d_shots.todo[work_index] : d_shots.num_shots;
        for (word block = 0; block < cluster_size; ++block)
            exchange::in_block(block, &d_shared)
                ->next_shots[half_lane][warp_next_entry(half_lane)] = work_index;
    }

    /// Whether this thread takes a shot from the work counter after these events.
    QEC_INLINE bool takes_from_counter(word events) const {
        return block_rank() == 0 && threadIdx.x - retiring_thread < 2 &&
               has(events, threadIdx.x - retiring_thread, takes_shot);
    }
    /// Whether that half2 lane has just started a shot, and so needs its syndrome.
    QEC_INLINE bool needs_syndrome(word events, word half_lane) const {
        return has(events, half_lane, takes_shot) && !is_idle(half_lane);
    }

    /// Starts the loads for new shots, before the column phase.
    QEC_INLINE prefetched_input start_prefetch(word events) const {
        prefetched_input next{};
        find_sources(next);
        if (takes_from_counter(events))
            next.work_index = atomicAdd(&d_arguments.counter->next_shot, 1);
#pragma unroll
        for (word half_lane = 0; half_lane < 2; ++half_lane)
            if (needs_syndrome(events, half_lane))
                fetch(warp_progress(half_lane).shot, half_lane, next);
        return next;
    }

    /// Uses the input that was prefetched, after the column phase.
    QEC_INLINE void finish_prefetch(word events, const prefetched_input& next) {
        if (takes_from_counter(events))
            publish_next_shot(threadIdx.x - retiring_thread, next.work_index);
#pragma unroll
        for (word half_lane = 0; half_lane < 2; ++half_lane)
            if (needs_syndrome(events, half_lane))
                d_graph.set_syndrome(half_lane, syndrome_in(next, half_lane));
    }

    /// Adds this cluster's time to the total. The last cluster reports the time of a shot, and
    /// clears the work counter for the next launch.
    QEC_INLINE void finish_batch() const {
        work_counter_words& counter = *d_arguments.counter;
        atomicAdd(&counter.busy_nanoseconds, nanoseconds() - d_shared.start_time);
        if (!is_last_cluster())
            return;
        counter.next_shot = 0;
        const unsigned long long busy = atomicExch(&counter.busy_nanoseconds, 0);
        if (d_shots.num_shots > 1)
            *d_arguments.nanoseconds_per_shot = busy / d_shots.num_shots + 1;
    }

    /// Counts this cluster as done, and returns whether all the others already are.
    QEC_INLINE bool is_last_cluster() const {
        const word last = gridDim.x / cluster_size - 1;
        __threadfence();
        return atomicInc(&d_arguments.counter->blocks_done, last) == last;
    }

    // The next functions are for the persistent kernel, whose cluster c runs the ensemble members 2
    // c and 2 c + 1.

    QEC_INLINE word* mailbox() const { return &d_arguments.mailboxes->words[cluster()]; }

    /// Tells the host that the kernel is running.
    QEC_INLINE void begin_slice() const {
        constexpr word running = 1;
        d_arguments.control->state = running;
        // The mailbox is neither open nor closed until the first pass has set the messages.
        *mailbox() = mailbox_phase;
    }

    /// The last cluster to end counts the time slice for the host.
    QEC_INLINE void end_slice() const {
        if (is_last_cluster())
            d_arguments.control->num_slices = __ldcv(&d_arguments.control->num_slices) + 1;
    }

    /// Commits the events, and answers through the mailbox if both half2 lanes are done. The answer
    /// leaves before the column phase, which only prepares the next shot.
    QEC_INLINE void commit_and_answer(word events) const {
        exchange::sync_all();
        commit(events);
        if (are_both_idle() && block_rank() == 0 && threadIdx.x == retiring_thread)
            asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(mailbox()),
                         "r"(mailbox_open | d_shared.phase)
                         : "memory");
    }

    /// Spins until a shot arrives, and returns true, or until the time slice ends. A thread of each
    /// block watches the mailbox, and that of block 0 closes it.
    QEC_INLINE bool wait_for_request() const {
        constexpr unsigned long long poll_period = 2'000'000;
        const unsigned long long length = d_arguments.slice_nanoseconds;
        const unsigned long long ends_at = (d_shared.start_time | (length - 1)) + 1;
        const word open = mailbox_open | d_shared.phase;
        for (;;) {
            if (block_rank() == 0) {
                if (const unsigned long long now = nanoseconds(); now > d_shared.next_poll) {
                    d_shared.next_poll = now + poll_period;
                    d_shared.is_over =
                        now >= ends_at || load_volatile(&d_arguments.control->stop_request) != 0;
                }
                if (d_shared.is_over)
                    atomicCAS(mailbox(), open, 0);
            }
            if (const word seen = load_volatile(mailbox());
                seen == (open | mailbox_busy) || seen <= mailbox_busy)
                return seen > mailbox_busy;
        }
    }

    /// Waits for a shot, and starts it in both half2 lanes. Returns false if the time slice ended.
    QEC_INLINE bool await_shot(word pass) {
        start_leg(0, pass, {2 * cluster()});
        start_leg(1, pass, {2 * cluster() + 1});
        plan_after(pass - 1);
        // The last answer emptied the cache, and there is time to fill it again.
        prefetched_input next;
        find_sources(next);
#pragma unroll
        for (word column = 0; flip_words <= 2 && column < num_columns; column += quad)
            prefetch_l1(d_model.flips + position_of(column) * flip_words);
        if constexpr (has_alpha_ramp)
            prefetch_l1(d_model.alphas);
        if (threadIdx.x == 0) {
            d_shared.has_shot = wait_for_request();
            d_shared.phase ^= mailbox_phase;
            d_shared.bound = 0;
        }
        __syncthreads();
        fetch(0, 0, next);
        d_graph.set_syndrome(0, syndrome_in(next, 0));
        d_graph.set_syndrome(1, syndrome_in(next, 0));
        return d_shared.has_shot != 0;
    }

    const arguments& d_arguments;
    const model_tables& d_model;
    const shot_tables& d_shots;
    block_variables& d_shared;
    thread_graph d_graph;
    exchange d_exchange;

    /// The min-sum scaling factor of each half2 lane after any ramp, or 0 if the lane is idle.
    word d_scale = 0;
    /// The next pass that needs a decision even if no shot converges.
    word d_next_decision = 0;
    /// In each half2 lane, the number of its row of memory strengths, or 0 if it has no shot. Both
    /// start as if a shot had just ended.
    word d_gamma_rows = decision_bits;
};

/// The kernel. Its dynamic shared memory holds the block's slots.
extern "C" __global__
#if QEC_CLUSTER_SIZE > 1
__cluster_dims__(cluster_size, 1, 1)
#endif
    __launch_bounds__(num_threads, blocks_per_processor) void relay_bp_jit_kernel(
        const __grid_constant__ arguments args) {
    extern __shared__ __align__(16) word slots[];
    __shared__ block_variables shared;
    decoder(args, slots, shared).run();
}

} // namespace gr::qec::decode::bp::jit
