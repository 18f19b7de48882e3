#pragma once

#include "decode/api/decoder.h"
#include "decode/bp/problem.h"
#include "model/dem/error_model.h"

// From parameters to a plan: what relay_bp and nv-qldpc-decoder share, and bp_osd in part.

namespace gr::qec::decode::bp {

/// Stands for no limit, and keeps every sum of messages finite in single precision.
inline constexpr double widest_limit = 1e28;
inline constexpr double most_gamma = 10;
/// Keeps a shot's iteration count within 32 bits.
inline constexpr double most_iterations = 1e9;

/// Those that both decoders have by one name.
std::vector<parameter_spec> common_parameters();

/// The graph and the priors, with no schedule yet. `whole` may stand in for the model's own tables.
problem problem_of(const model& model, const parameter_set& parameters,
                   const std::optional<error_model>& whole = std::nullopt);

/// Sets the range of the random strengths from that parameter.
void set_gamma_range(problem& problem, const parameter_set& parameters, const std::string& name);
/// Takes `explicit_gammas`, if they are given.
void set_given_gammas(problem& problem, const parameter_set& parameters);
/// A constant, or for 0 a ramp towards 1.
std::vector<float> alphas_of(double alpha, double halving_iterations);

/// Cuts the schedule to `iteration_budget`, and picks the implementation.
std::unique_ptr<plan> plan_of(problem problem, const std::string& precision,
                              const parameter_set& parameters, gpu::device& device);

} // namespace gr::qec::decode::bp
