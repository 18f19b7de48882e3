// Makes the built-in memory experiments. Surface, repetition and colour codes come from Stim's
// generators, and the bivariate bicycle codes from bicycle_code.cc.

#include "model/circuit/builtin_circuits.h"

#include "model/circuit/bicycle_code.h"
#include "model/circuit/si1000.h"
#include "model/io/stim_text.h"
#include "model/limits.h"
#include "util/resource_limits.h"

#include <fmt/format.h>
#include <stim/gen/gen_color_code.h>
#include <stim/gen/gen_rep_code.h>
#include <stim/gen/gen_surface_code.h>

#include <map>

namespace gr::qec {
namespace {

/// The bivariate bicycle codes by name, from table 3 of Bravyi et al., "High-threshold and
/// low-overhead fault-tolerant quantum memory".
const std::map<std::string, bicycle_code> bicycle_codes{
    {"bb72", {6, 6, {{{3, 0}, {0, 1}, {0, 2}}}, {{{0, 3}, {1, 0}, {2, 0}}}, 6}},
    {"bb144", {12, 6, {{{3, 0}, {0, 1}, {0, 2}}}, {{{0, 3}, {1, 0}, {2, 0}}}, 12}},
    {"bb288", {12, 12, {{{3, 0}, {0, 2}, {0, 7}}}, {{{0, 3}, {1, 0}, {2, 0}}}, 18}},
};

constexpr unsigned default_distance = 5;
/// This keeps a surface code within the limit on qubits.
constexpr unsigned max_distance = 701;

/// Refuses a surface or colour code that is too large, before Stim spends seconds on generating it.
void check_size(const std::string& code, const stim::CircuitGenParameters& task) {
    constexpr double bytes_per_check = 2500;
    constexpr double bytes_per_color_check = 4000;
    const uint64_t square = std::max<uint64_t>(uint64_t{task.distance} * task.distance, 1);
    const uint64_t num_checks = code == "color" ? 3 * (square - 1) / 8 : square - 1;
    const std::string name =
        fmt::format("the built-in circuit '{}' of distance {}", code, task.distance);
    limits::detectors.check(num_checks * task.rounds,
                            fmt::format("{} and {} rounds", name, task.rounds));
    util::check_memory((code == "color" ? bytes_per_color_check : bytes_per_check) *
                           static_cast<double>(num_checks),
                       name);
}

/// Returns one of Stim's generated circuits, with all four of its noise parameters set to `p`.
/// Throws std::invalid_argument for an unknown code, or for a distance or basis that it lacks.
stim::Circuit stim_circuit(const std::string& code, const builtin_circuit_options& options) {
    const unsigned distance = options.distance != 0 ? options.distance : default_distance;
    if (distance > max_distance)
        throw std::invalid_argument(
            fmt::format("distance {} is past the limit of {}", distance, max_distance));
    stim::CircuitGenParameters task(options.rounds != 0 ? options.rounds : distance, distance, "");
    task.after_clifford_depolarization = options.p;
    task.before_round_data_depolarization = options.p;
    task.before_measure_flip_probability = options.p;
    task.after_reset_flip_probability = options.p;
    if (code == "surface" || code == "color")
        check_size(code, task);
    if (code == "surface") {
        task.task = options.basis == "X" ? "rotated_memory_x" : "rotated_memory_z";
        return stim::generate_surface_code_circuit(task).circuit;
    }
    if (code != "repetition" && code != "color")
        throw std::invalid_argument(fmt::format(
            "no built-in circuit '{}': use surface, repetition, color, bb72, bb144 or bb288",
            code));
    if (options.basis != "Z")
        throw std::invalid_argument(fmt::format("the {} code has no choice of basis", code));
    task.task = code == "color" ? "memory_xyz" : "memory";
    return code == "color" ? stim::generate_color_code_circuit(task).circuit
                           : stim::generate_rep_code_circuit(task).circuit;
}

/// Returns the memory experiment with uniform noise, whatever `options.noise` is.
stim::Circuit uniform_circuit(const std::string& code, const builtin_circuit_options& options) {
    if (options.basis != "X" && options.basis != "Z")
        throw std::invalid_argument(fmt::format("basis must be X or Z, not '{}'", options.basis));
    if (!(options.p >= 0 && options.p <= 0.5))
        throw std::invalid_argument(fmt::format("p must be from 0 to 0.5, not {}", options.p));
    const auto found = bicycle_codes.find(code);
    if (found == bicycle_codes.end())
        return stim_circuit(code, options);
    const bicycle_code& bicycle = found->second;
    if (options.distance != 0 && options.distance != bicycle.distance)
        throw std::invalid_argument(fmt::format("the code {} has distance {}, not {}", code,
                                                bicycle.distance, options.distance));
    return bicycle_memory(bicycle, options.rounds != 0 ? options.rounds : bicycle.distance,
                          options.p, options.basis[0]);
}

} // namespace

stim::Circuit make_builtin_circuit(const std::string& code,
                                   const builtin_circuit_options& options) {
    if (options.noise == "uniform")
        return uniform_circuit(code, options);
    if (options.noise != "si1000")
        throw std::invalid_argument(
            fmt::format("noise must be uniform or si1000, not '{}'", options.noise));
    if (!(options.p >= 0 && options.p <= max_si1000_p))
        throw std::invalid_argument(fmt::format("with si1000 noise, p must be from 0 to {}, not {}",
                                                max_si1000_p, options.p));
    const stim::Circuit noiseless = uniform_circuit(code, options).without_noise();
    // Every round is compiled, so a circuit with too many is refused first.
    check_limits(noiseless, fmt::format("the built-in circuit '{}'", code));
    return with_si1000_noise(noiseless, options.p);
}

} // namespace gr::qec
