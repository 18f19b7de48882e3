#include "model/rounds/rounds.h"

#include "model/circuit/circuit_data.h"
#include "model/rounds/round_kinds.h"
#include "model/rounds/round_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace gr::qec {
namespace {

/// Enough that the middle ones are clear of both ends. The second is for errors that reach far.
constexpr uint64_t sample_sizes[] = {8, 24};
constexpr uint64_t most_repeats = uint64_t{1} << 48;

using source_maker = std::function<round_source(const model&)>;

std::vector<size_t> checked_sizes(const model& whole, const std::vector<size_t>& given) {
    const size_t total = whole.num_detectors();
    if (total == 0)
        throw std::invalid_argument("a model with no detectors has no rounds");
    if (std::ranges::any_of(given, [&](size_t size) { return size == 0 || size > total; }))
        throw std::invalid_argument(fmt::format("a round must have from 1 to {} detectors", total));
    std::vector<size_t> sizes = given.empty() ? whole.round_sizes() : given;
    if (sizes.empty())
        throw std::invalid_argument("the model does not say where its rounds end, since it has no "
                                    "circuit and no time coordinate: give round_sizes");
    if (given.size() == 1)
        sizes.resize(total / given.front(), given.front());
    if (const size_t sum = std::reduce(sizes.begin(), sizes.end()); sum != total)
        throw std::invalid_argument(fmt::format(
            "round_sizes make {} detectors, but the model has {}: list every round", sum, total));
    return sizes;
}

round_model unfolded(const model& whole, const std::vector<size_t>& given,
                     const source_maker& source_of) {
    const std::vector<size_t> sizes = checked_sizes(whole, given);
    return find_round_kinds(source_of(whole), sizes, whole.circuit().has_value());
}

/// The outermost REPEAT block that has the most detectors.
class main_loop {
public:
    explicit main_loop(const circuit_data& circuit) : d_circuit(circuit) {
        uint64_t most = 0;
        for (const stim::CircuitInstruction& step : circuit.stim.operations) {
            if (step.gate_type != stim::GateType::REPEAT)
                continue;
            const uint64_t each = step.repeat_block_body(circuit.stim).count_detectors();
            if (each * step.repeat_block_rep_count() > most) {
                most = each * step.repeat_block_rep_count();
                d_step = &step;
            }
        }
    }

    bool exists() const { return d_step != nullptr; }
    uint64_t count() const { return d_step->repeat_block_rep_count(); }

    model repeated(uint64_t count) const {
        return model::from_circuit(
            circuit_data::handle_for({fmt::format("{}, with {} repeats,", d_circuit.name, count),
                                      d_circuit.origin, rebuilt(count, true)}));
    }

    size_t rounds_after(uint64_t count) const {
        return round_sizes_of(rebuilt(count, false)).size();
    }

private:
    stim::Circuit rebuilt(uint64_t count, bool has_rest) const {
        stim::Circuit made;
        for (const stim::CircuitInstruction& step : d_circuit.stim.operations) {
            if (step.gate_type == stim::GateType::REPEAT)
                made.append_repeat_block(&step == d_step ? count : step.repeat_block_rep_count(),
                                         step.repeat_block_body(d_circuit.stim), step.tag);
            else
                made.safe_append(step);
            if (&step == d_step && !has_rest)
                break;
        }
        return made;
    }

    const circuit_data& d_circuit;
    const stim::CircuitInstruction* d_step = nullptr;
};

/// Finds the period round the round `middle`. Returns why there is none, or nothing. The shot must
/// have at least `middle + period` rounds.
std::string fold(round_model& rounds, size_t middle, size_t period) {
    const auto is_unseen = [](const fault& each) {
        return each.parts.front().front().round == place::observable;
    };
    for (const round_kind& kind : rounds.kinds)
        if (!kind.certain.empty() || std::ranges::any_of(kind.faults, is_unseen))
            return "it has an error that no detector sees, or one with a probability above 0.5";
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

/// Empty, with `why` set, if the loop's rounds are not alike.
std::optional<round_model> folded(const main_loop& loop, uint64_t sample_repeats,
                                  const source_maker& source_of, std::string& why) {
    const model sample = loop.repeated(sample_repeats);
    try {
        sample.num_errors();
    } catch (const std::invalid_argument& error) {
        why = error.what();
        return std::nullopt;
    }
    round_model rounds = unfolded(sample, {}, source_of);
    // Both counts are of a beginning of the sample, so neither passes its end.
    const size_t middle = loop.rounds_after(sample_repeats / 2);
    why = fold(rounds, middle, loop.rounds_after(sample_repeats / 2 + 1) - middle);
    return why.empty() ? std::optional(std::move(rounds)) : std::nullopt;
}

} // namespace

round_model cut_into_rounds(const model& whole, const round_options& options,
                            const source_maker& source_of, std::string why_whole) {
    if (options.endless && options.repeats != 0)
        throw std::invalid_argument("give endless or repeats, not both");
    if (options.repeats > most_repeats)
        throw std::invalid_argument("repeats must be at most 2^48: use endless");
    const std::optional<circuit> written = whole.circuit();
    const std::optional<main_loop> loop =
        written ? std::optional(main_loop(circuit_data::of(*written))) : std::nullopt;
    if (!options.round_sizes.empty())
        why_whole = "round_sizes is given";
    else if (!loop)
        why_whole = "the model was not made from a circuit";
    else if (!loop->exists())
        why_whole = "its circuit has no REPEAT block with detectors";

    if (why_whole.empty()) {
        const uint64_t count = options.repeats != 0 ? options.repeats : loop->count();
        for (const uint64_t sampled : sample_sizes) {
            if (!options.endless && count <= sampled)
                return unfolded(count == loop->count() ? whole : loop->repeated(count), {},
                                source_of);
            if (std::optional<round_model> rounds = folded(*loop, sampled, source_of, why_whole)) {
                const uint64_t added = (count - sampled) * rounds->period.size();
                rounds->num_rounds = options.endless ? endless_rounds : rounds->num_rounds + added;
                return std::move(*rounds);
            }
        }
    }
    if (options.endless || options.repeats != 0)
        throw std::invalid_argument(fmt::format("{} needs rounds that repeat, but {}",
                                                options.endless ? "endless" : "repeats",
                                                why_whole));
    return unfolded(whole, options.round_sizes, source_of);
}

} // namespace gr::qec
