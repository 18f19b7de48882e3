#pragma once

// The control logic of the SIMD implementation of Relay-BP, which takes each SIMD lane through its
// shots and their legs. The arithmetic is in sweep.h.

#include "decode/bp/simd/gamma_rows.h"
#include "decode/bp/simd/shot_pool.h"
#include "decode/bp/simd/sweep.h"

namespace gr::qec::decode::bp::simd {

/// What all the threads of a plan share.
struct shared_state {
    shared_state(const bp::problem& source, sweeper best);

    gpu::arena memory{gpu::host_device()};
    const problem_view problem;
    const layout graph;
    /// The code for one iteration, in this CPU's instruction set.
    const sweeper kernel;
    const uint32_t iterations_per_test;
    gamma_rows gammas;
    /// The shots that wait for a lane.
    shot_pool pool;
};

/// One thread's decoder. Each SIMD lane goes through its own shot's legs as reference_decoder does,
/// and takes the next shot when it is done.
class lane_decoder {
public:
    explicit lane_decoder(shared_state& shared);

    /// Decodes until the pool has no shot left to take and every lane is empty.
    void serve();

private:
    /// How far the shot in one lane has come.
    struct progress {
        shot_pool::shot_handle handle;
        uint32_t leg = 0;
        /// The iterations of this leg, and of all legs together.
        uint32_t leg_iterations = 0;
        uint32_t iterations = 0;
        /// The number of legs that have found a solution, and the weight of the lightest.
        uint32_t num_converged = 0;
        int64_t best_weight = 0;
    };

    /// Gives each empty lane a shot, as long as the pool has any.
    void fill_lanes();
    /// Starts a shot in an empty lane. The lane stays empty if the shot needs no iteration.
    void start_shot(size_t lane, const shot_pool::shot_handle& handle);
    /// Puts a shot's syndrome into the lane, and returns whether any bit of it is set.
    bool load_syndrome(size_t lane, const uint8_t* detectors);
    /// Makes the next iteration the first of that leg, with its memory strengths.
    void start_leg(size_t lane, uint32_t leg);
    /// Runs one iteration in all lanes, and ends the legs that are over.
    void iterate();
    /// Keeps the leg's decision if it is the best so far, and starts the next leg or finishes.
    void end_leg(size_t lane, bool converged);
    /// Lists the columns that the lane has chosen as errors in `d_chosen`.
    void list_chosen(size_t lane);
    /// Writes the shot's observables for that set of errors.
    void predict(const shot_pool::shot_handle& handle, std::span<const uint32_t> columns) const;
    /// Writes the shot's other outputs, and empties the lane.
    void finish(size_t lane, shot_status status);
    /// Empties the lane, and tells the pool that its shot is over.
    void release_lane(size_t lane);

    shared_state& d_shared;
    const problem_view& d_problem;
    const size_t d_num_lanes;
    shot_pool::consumer d_consumer;
    lane_state d_state;
    /// The lanes that have a shot.
    lane_set d_busy = 0;
    std::array<progress, max_lanes> d_lanes;
    /// The columns that list_chosen() found.
    std::vector<uint32_t> d_chosen;
};

} // namespace gr::qec::decode::bp::simd
