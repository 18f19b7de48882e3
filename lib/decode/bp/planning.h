#pragma once

// The steps from parameters to a plan for belief propagation. The decoders relay_bp and
// nv-qldpc-decoder share all of them, and bp_osd uses some. A function that refuses a parameter
// throws bad_parameter.

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp {

/// The clipping limit that stands for none. It keeps every sum of messages finite in single
/// precision.
inline constexpr double widest_limit = 1e28;
/// The largest magnitude that a memory strength may have.
inline constexpr double max_gamma = 10;
/// The most iterations that a shot may take, which keeps their count within 32 bits.
inline constexpr double max_iterations = 1e9;

/// The parameters that relay_bp and nv-qldpc-decoder have under the same names.
std::vector<parameter_spec> common_parameters();

/// Sets the range of the random memory strengths from the parameter `name`, which must be a low and
/// a high number.
void set_gamma_range(problem& problem, const parameter_set& parameters, const std::string& name);
/// Copies `explicit_gammas` into the problem, if they are given. They must be whole rows.
void set_explicit_gammas(problem& problem, const parameter_set& parameters);
/// The min-sum scaling factors of a leg's iterations. They are the constant `alpha`, unless that is
/// 0. Then they rise towards 1, and the gap halves every `halving_iterations`.
std::vector<float> alphas_of(double alpha, double halving_iterations);

/// Applies `iteration_budget` and `gamma_ensemble_size`, once the schedule is otherwise complete.
void finish_schedule(problem& problem, const parameter_set& parameters);

/// Refuses a `precision` or a `kernel` that cannot decode the problem on that kind of device.
void check_implementation(const problem& problem, const std::string& precision,
                          const parameter_set& parameters, bool is_on_gpu);

/// Picks the implementation, and plans one member of the problem's ensemble. It refuses what
/// check_implementation() refuses.
std::unique_ptr<plan> make_member_plan(const problem& problem, const std::string& precision,
                                       const parameter_set& parameters, gpu::device& device);

/// Makes the default precision single, so that a GPU gives the same answers as the host, which has
/// no half precision.
void agree_on_precision(parameter_map& parameters);

} // namespace gr::qec::decode::bp
