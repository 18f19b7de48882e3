#pragma once

#include "decode/bp/simd/gamma_rows.h"
#include "decode/bp/simd/shot_pool.h"
#include "decode/bp/simd/sweep.h"

namespace gr::qec::decode::bp::simd {

/// What the threads of a plan share.
struct common {
    common(const bp::problem& given, sweeper chosen);

    gpu::arena memory{gpu::host_device()};
    const problem_view problem;
    const layout graph;
    const sweeper kernel;
    const uint32_t iterations_per_test;
    gamma_rows gammas;
    shot_pool pool;
};

/// One thread's lanes. Each goes through its own shot's legs as plain_decoder does, and takes the
/// next shot when it is done.
class lane_decoder {
public:
    explicit lane_decoder(common& shared);

    /// Decodes until the pool has no shot left to take and every lane is empty.
    void serve();

private:
    struct progress {
        shot_pool::ticket ticket;
        uint32_t leg = 0;
        uint32_t leg_iterations = 0;
        uint32_t iterations = 0;
        uint32_t num_converged = 0;
        int64_t best_weight = 0;
    };

    void fill_lanes();
    void start_shot(size_t lane, const shot_pool::ticket& ticket);
    bool load_syndrome(size_t lane, const uint8_t* detectors);
    void start_leg(size_t lane, uint32_t leg);
    void iterate();
    void end_leg(size_t lane, bool converged);
    void list_chosen(size_t lane);
    void predict(const shot_pool::ticket& ticket, std::span<const uint32_t> columns) const;
    void finish(size_t lane, shot_status status);
    void vacate(size_t lane);

    common& d_shared;
    const problem_view& d_problem;
    const size_t d_num_lanes;
    shot_pool::taker d_taker;
    lane_state d_state;
    lane_set d_busy = 0;
    std::array<progress, most_lanes> d_lanes;
    /// The columns that list_chosen() found.
    std::vector<uint32_t> d_chosen;
};

} // namespace gr::qec::decode::bp::simd
