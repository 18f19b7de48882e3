// Cuts a model into rounds without analysing all of a long circuit.
//
// The circuit's main REPEAT block is shortened to a few iterations. That sample is cut into rounds,
// and the rounds around its middle are searched for a period of one iteration. The head, the period
// and the tail then describe a shot of any length. A model without such a period is cut as a whole.

#include "model/rounds/rounds.h"

#include "model/circuit/circuit_data.h"
#include "model/circuit/round_sizes.h"
#include "model/dem/model_data.h"
#include "model/rounds/round_kinds.h"
#include "model/rounds/round_means.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace gr::qec {
namespace {

/// The numbers of iterations that are tried for the sample, in turn. The middle iterations must be
/// clear of both ends, so errors that span many rounds need the second.
constexpr uint64_t sample_iterations[] = {8, 24};
constexpr uint64_t max_repeats = uint64_t{1} << 48;

/// Selects the errors of a model that are to be cut into rounds.
using source_maker = std::function<round_source(const model&)>;

/// Returns the number of detectors in each round. `requested` lists every round, or has one size
/// for all, or is empty to use the model's own rounds. Throws std::invalid_argument unless the
/// sizes add up to the model's detectors.
std::vector<size_t> checked_sizes(const model& full_model, const std::vector<size_t>& requested) {
    const size_t total = full_model.num_detectors();
    if (total == 0)
        throw std::invalid_argument("a model with no detectors has no rounds");
    if (std::ranges::any_of(requested, [&](size_t size) { return size == 0 || size > total; }))
        throw std::invalid_argument(fmt::format("a round must have from 1 to {} detectors", total));
    std::vector<size_t> sizes = requested.empty() ? full_model.round_sizes() : requested;
    if (sizes.empty())
        throw std::invalid_argument("the model does not say where its rounds end, since it has no "
                                    "circuit and no time coordinate: give round_sizes");
    if (requested.size() == 1)
        sizes.resize(total / requested.front(), requested.front());
    if (const size_t sum = std::reduce(sizes.begin(), sizes.end()); sum != total)
        throw std::invalid_argument(fmt::format(
            "round_sizes make {} detectors, but the model has {}: list every round", sum, total));
    return sizes;
}

/// Cuts all of a model into rounds, without looking for a period.
round_model unfolded(const model& full_model, const std::vector<size_t>& requested,
                     const source_maker& source_of) {
    const std::vector<size_t> sizes = checked_sizes(full_model, requested);
    return find_round_kinds(source_of(full_model), sizes, full_model.circuit().has_value());
}

/// The top-level REPEAT block of a circuit that declares the most detectors over all its
/// iterations. The circuit must outlive this.
class main_loop {
public:
    explicit main_loop(const circuit_data& circuit) : d_circuit(circuit) {
        uint64_t max_detectors = 0;
        for (const stim::CircuitInstruction& instruction : circuit.stim.operations) {
            if (instruction.gate_type != stim::GateType::REPEAT)
                continue;
            const uint64_t detectors_per_iteration =
                instruction.repeat_block_body(circuit.stim).count_detectors();
            if (detectors_per_iteration * instruction.repeat_block_rep_count() > max_detectors) {
                max_detectors = detectors_per_iteration * instruction.repeat_block_rep_count();
                d_instruction = &instruction;
            }
        }
    }

    /// Returns whether any loop has detectors. The other functions require that.
    bool exists() const { return d_instruction != nullptr; }
    /// Returns the number of iterations as it is written in the circuit.
    uint64_t count() const { return d_instruction->repeat_block_rep_count(); }

    /// Returns the model of the circuit in which this loop has `count` iterations.
    model repeated(uint64_t count) const {
        return model::from_circuit(
            circuit_data::handle_for({fmt::format("{}, with {} repeats,", d_circuit.name, count),
                                      d_circuit.origin, rebuilt(count, true)}));
    }

    /// Returns the number of rounds from the start of the circuit to the end of `count` iterations.
    size_t rounds_after(uint64_t count) const {
        return round_sizes_of(rebuilt(count, false)).size();
    }

private:
    /// Returns the circuit with `count` iterations of this loop, with or without what follows it.
    stim::Circuit rebuilt(uint64_t count, bool keeps_tail) const {
        stim::Circuit result;
        for (const stim::CircuitInstruction& instruction : d_circuit.stim.operations) {
            if (instruction.gate_type == stim::GateType::REPEAT)
                result.append_repeat_block(
                    &instruction == d_instruction ? count : instruction.repeat_block_rep_count(),
                    instruction.repeat_block_body(d_circuit.stim), instruction.tag);
            else
                result.safe_append(instruction);
            if (&instruction == d_instruction && !keeps_tail)
                break;
        }
        return result;
    }

    const circuit_data& d_circuit;
    const stim::CircuitInstruction* d_instruction = nullptr;
};

/// Returns why the rounds' errors rule out a period, or an empty string if they do not.
std::string why_errors_cannot_repeat(const round_model& rounds) {
    const auto is_undetectable = [](const round_error& error) {
        return error.components.front().front().round == round_bit::observable;
    };
    for (const round_kind& kind : rounds.kinds)
        if (!kind.deterministic_flips.empty() || std::ranges::any_of(kind.errors, is_undetectable))
            return "it has an error that no detector sees, or one with a probability above 0.5";
    return "";
}

/// Splits the rounds, which are all in the head, into a head, a period of `period` rounds and a
/// tail. The periodic stretch must cover a whole period on both sides of round `middle`. Returns
/// why that is impossible, or an empty string on success. The shot must have at least `middle +
/// period` rounds.
std::string fold(round_model& rounds, size_t middle, size_t period) {
    if (std::string why = why_errors_cannot_repeat(rounds); !why.empty())
        return why;
    const std::vector<uint32_t> all = rounds.head;
    size_t first = middle;
    size_t end = middle;
    while (first > 0 && all[first - 1] == all[first - 1 + period])
        --first;
    while (end + period < all.size() && all[end] == all[end + period])
        ++end;
    if (period == 0 || first + period > middle || end < middle + period)
        return "its errors do not repeat with its REPEAT block: put a whole period in that block";
    const auto at = [&](size_t round) { return all.begin() + static_cast<ptrdiff_t>(round); };
    rounds.head.assign(at(0), at(first));
    rounds.period.assign(at(first), at(first + period));
    rounds.tail.assign(at(end + period - (end - first) % period), all.end());
    return "";
}

/// Returns the head, period and tail of the circuit with `sample_repeats` iterations. If it has no
/// error model or its rounds do not repeat, this returns nothing and sets `why` to the reason.
std::optional<round_model> folded(const main_loop& loop, uint64_t sample_repeats,
                                  const source_maker& source_of, std::string& why) {
    const model sample = loop.repeated(sample_repeats);
    try {
        // This makes Stim analyse the circuit, which may fail.
        sample.num_errors();
    } catch (const std::invalid_argument& error) {
        why = fmt::format("its REPEAT block is valid only for some counts: put a whole period in "
                          "that block. For example, {}",
                          error.what());
        return std::nullopt;
    }
    round_model rounds = unfolded(sample, {}, source_of);
    // Both counts are of a beginning of the sample, so neither passes its end.
    const size_t middle = loop.rounds_after(sample_repeats / 2);
    why = fold(rounds, middle, loop.rounds_after(sample_repeats / 2 + 1) - middle);
    return why.empty() ? std::optional(std::move(rounds)) : std::nullopt;
}

/// Gives a circuit's periodic rounds the model's errors, if those are not the circuit's own.
/// Returns why that is impossible, or an empty string on success.
std::string take_errors_of(const model& full_model, const source_maker& source_of,
                           round_model& periodic) {
    if (!model_data::of(full_model).has_other_errors)
        return "";
    const round_model shot = unfolded(full_model, {}, source_of);
    const std::string why = why_errors_cannot_repeat(shot);
    return why.empty() ? take_mean_errors(periodic, shot) : why;
}

/// Throws std::invalid_argument if the options need rounds that repeat, which the model lacks.
void refuse_if_period_is_needed(const round_options& options, const std::string& why_not_periodic) {
    if (options.endless || options.repeats != 0)
        throw std::invalid_argument(fmt::format("{} needs rounds that repeat, but {}",
                                                options.endless ? "endless" : "repeats",
                                                why_not_periodic));
}

} // namespace

std::string check_round_options(const model& full_model, const round_options& options,
                                std::string why_not_periodic) {
    if (options.endless && options.repeats != 0)
        throw std::invalid_argument("give endless or repeats, not both");
    if (options.repeats > max_repeats)
        throw std::invalid_argument("repeats must be at most 2^48: use endless");
    const std::optional<circuit> source_circuit = full_model.circuit();
    if (!options.round_sizes.empty())
        why_not_periodic = "round_sizes is given";
    else if (!source_circuit)
        why_not_periodic = "the model was not made from a circuit";
    else if (!main_loop(circuit_data::of(*source_circuit)).exists())
        why_not_periodic = "its circuit has no REPEAT block with detectors";
    else if (options.repeats != 0 && model_data::of(full_model).has_other_errors)
        why_not_periodic = "its priors are for its circuit's own number of rounds";
    if (!why_not_periodic.empty()) {
        refuse_if_period_is_needed(options, why_not_periodic);
        checked_sizes(full_model, options.round_sizes);
    }
    return why_not_periodic;
}

round_model cut_into_rounds(const model& full_model, const round_options& options,
                            const source_maker& source_of, std::string why_not_periodic) {
    why_not_periodic = check_round_options(full_model, options, std::move(why_not_periodic));
    if (why_not_periodic.empty()) {
        const circuit source_circuit = *full_model.circuit();
        const main_loop loop(circuit_data::of(source_circuit));
        const uint64_t count = options.repeats != 0 ? options.repeats : loop.count();
        for (const uint64_t sampled : sample_iterations) {
            if (!options.endless && count <= sampled)
                return unfolded(count == loop.count() ? full_model : loop.repeated(count), {},
                                source_of);
            if (std::optional<round_model> rounds =
                    folded(loop, sampled, source_of, why_not_periodic)) {
                why_not_periodic = take_errors_of(full_model, source_of, *rounds);
                if (!why_not_periodic.empty())
                    break;
                const uint64_t added = (count - sampled) * rounds->period.size();
                rounds->num_rounds = options.endless ? endless_rounds : rounds->num_rounds + added;
                return std::move(*rounds);
            }
        }
    }
    refuse_if_period_is_needed(options, why_not_periodic);
    return unfolded(full_model, options.round_sizes, source_of);
}

} // namespace gr::qec
