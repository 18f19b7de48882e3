#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

// From parameters to a plan: what relay_bp and nv-qldpc-decoder share, and bp_osd in part.

namespace gr::qec::decode::bp {

/// Stands for no limit, and keeps every sum of messages finite in single precision.
inline constexpr double widest_limit = 1e28;
inline constexpr double most_gamma = 10;
/// Keeps a shot's iteration count within 32 bits.
inline constexpr double most_iterations = 1e9;

/// Those that both decoders have by one name.
std::vector<parameter_spec> common_parameters();

/// Sets the range of the random strengths from that parameter.
void set_gamma_range(problem& problem, const parameter_set& parameters, const std::string& name);
/// Takes `explicit_gammas`, if they are given.
void set_given_gammas(problem& problem, const parameter_set& parameters);
/// A constant, or for 0 a ramp towards 1.
std::vector<float> alphas_of(double alpha, double halving_iterations);

/// Applies `iteration_budget` and `gamma_ensemble_size`, once the schedule is otherwise complete.
void finish_schedule(problem& problem, const parameter_set& parameters);

/// Refuses a `precision` or a `kernel` that cannot decode the problem on that kind of device.
void check_implementation(const problem& problem, const std::string& precision,
                          const parameter_set& parameters, bool is_on_gpu);

/// Picks the implementation, and plans one member of the problem's ensemble.
std::unique_ptr<plan> make_member_plan(const problem& problem, const std::string& precision,
                                       const parameter_set& parameters, gpu::device& device);

/// Makes the default precision single, because the host has no half precision.
void agree_on_precision(parameter_map& parameters);

} // namespace gr::qec::decode::bp
