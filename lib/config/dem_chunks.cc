// This file reads and checks CUDA-Q's `dem_chunks`, and expands it into flat matrices. A chunk is
// one round's share of an error model, and each distinct chunk is a phase. A seam is the detectors
// that two neighbouring chunks share.

#include "config/dem_chunks.h"

#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::config {
namespace {

/// Returns a chunk's size in priors, rows and indices, which counts against the limit on expansion.
size_t num_entries_of(const chunk& phase) {
    size_t count = std::max<size_t>(phase.priors.size(), 1);
    for (const index_rows& rows : {phase.incoming, phase.outgoing, phase.observables,
                                   phase.measurements.value_or(index_rows())})
        for (const std::vector<uint32_t>& row : rows)
            count += 1 + row.size();
    return count;
}

/// The names by which `seam_specs` refers to a chunk's outgoing and incoming rows.
struct seam_names {
    std::string outgoing;
    std::string incoming;
};

/// Reads a sparse matrix, and refuses a row that has an index twice. An absent matrix has no rows.
index_rows rows_without_repeats(const std::optional<yaml_field>& matrix, size_t num_faults) {
    if (!matrix)
        return {};
    index_rows rows = matrix->rows(static_cast<int64_t>(num_faults), "num_faults");
    for (size_t row = 0; row < rows.size(); ++row)
        if (std::set(rows[row].begin(), rows[row].end()).size() != rows[row].size())
            matrix->refuse(fmt::format("row {} has an index twice", row));
    return rows;
}

/// Reads a chunk's incoming and outgoing rows from its list `seam_specs`.
void read_seam_specs(const yaml_field& list, const seam_names& seam, chunk& into) {
    std::set<std::string> seen;
    for (const yaml_field& seam_spec : list.items()) {
        seam_spec.allow_only({"name", "spec"});
        const yaml_field name_field = seam_spec.at("name");
        const std::string name = name_field.text();
        if (name != seam.incoming && name != seam.outgoing)
            name_field.refuse(fmt::format("is neither the seam's from ({}) nor its to ({})",
                                          seam.outgoing, seam.incoming));
        if (!seen.insert(name).second)
            name_field.refuse("is given twice");
        const yaml_field spec = seam_spec.at("spec");
        spec.allow_only({"H_sparse", "O_sparse"});
        if (const auto flips = spec.find("O_sparse"); flips && !flips->items().empty())
            flips->refuse("belongs to the phase's spec, not to a seam's");
        const index_rows rows = rows_without_repeats(spec.at("H_sparse"), into.priors.size());
        if (name == seam.incoming)
            into.incoming = rows;
        if (name == seam.outgoing)
            into.outgoing = rows;
    }
}

/// The keys of the section that each phase's `spec` depends on.
struct section_keys {
    seam_names seam;
    /// The value of `measurements_per_round`, or 0.
    uint32_t width = 0;
    /// The value of `phases_supply_D_sparse`.
    std::optional<bool> uses_measurements;
};

/// Reads a number of measurements. An absent key gives 0, which stands for none.
uint32_t read_width(const std::optional<yaml_field>& value) {
    return value ? value->integer(0, limits::measurements.max) : 0;
}

/// Reads the keys of a `spec` that describe its round's measurements.
void read_round_measurements(const yaml_field& spec, const section_keys& keys, chunk& into) {
    const uint32_t own_width = read_width(spec.find("num_measurements"));
    into.width = own_width != 0 ? own_width : keys.width;
    if (const auto matrix = spec.find("D_sparse");
        matrix && !matrix->items().empty() && keys.uses_measurements.value_or(true)) {
        into.measurements = matrix->rows(limits::measurements.max, "the most measurements");
        if (into.measurements->size() != into.incoming.size())
            matrix->refuse(fmt::format("has {} rows, but the phase has {} incoming detectors",
                                       into.measurements->size(), into.incoming.size()));
        if (into.width == 0)
            matrix->refuse("needs measurements_per_round, or the phase's num_measurements");
    }
    if (into.width == 0)
        into.width = into.incoming.size();
    if (const auto matrix = spec.find("m2o_sparse"))
        into.readouts = matrix->rows(into.width, "the round's number of measurements");
}

/// Reads a phase's `spec`. An H_sparse in it serves as both the incoming and the outgoing rows.
chunk read_chunk(const yaml_field& spec, const section_keys& keys) {
    spec.allow_only({"num_faults", "error_rates", "H_sparse", "O_sparse", "seam_specs",
                     "num_measurements", "D_sparse", "m2o_sparse"});
    const size_t num_faults = spec.at("num_faults").integer(0, limits::errors.max);
    chunk result{spec};
    if (num_faults > 0 || spec.find("error_rates"))
        result.priors = read_probabilities(spec.at("error_rates"), num_faults, "num_faults");
    result.observables = rows_without_repeats(spec.find("O_sparse"), num_faults);
    result.incoming = result.outgoing = rows_without_repeats(spec.find("H_sparse"), num_faults);
    const std::optional<yaml_field> seam_specs = spec.find("seam_specs");
    const bool has_seam_specs = seam_specs && !seam_specs->items().empty();
    if (has_seam_specs == !result.incoming.empty() && (has_seam_specs || num_faults > 0))
        spec.refuse("needs either H_sparse or seam_specs");
    if (seam_specs)
        read_seam_specs(*seam_specs, keys.seam, result);
    read_round_measurements(spec, keys, result);
    return result;
}

/// The names of the phases in their order, and that of the one that repeats, if any does.
struct chain {
    std::vector<std::string> names;
    std::optional<std::string> repeated;
};

/// Reads `connections`, which must link the phases into one chain with at most one self-loop. A
/// single phase needs no connection.
chain read_chain(const yaml_field& chunks, const std::map<std::string, chunk>& phases) {
    const std::optional<yaml_field> list = chunks.find("connections");
    chain result;
    std::map<std::string, std::string> next;
    std::set<std::string> linked;
    std::set<std::string> followers;
    for (const yaml_field& link : list ? list->items() : std::vector<yaml_field>()) {
        link.allow_only({"from", "to"});
        const auto phase_at = [&](const char* key) {
            const yaml_field name = link.at(key);
            if (!phases.contains(name.text()))
                name.refuse(fmt::format("there is no phase '{}'", name.text()));
            return *linked.insert(name.text()).first;
        };
        const std::string from = phase_at("from");
        const std::string to = phase_at("to");
        if (from == to && result.repeated)
            link.refuse("is a second loop, but only one phase may repeat");
        if (from == to)
            result.repeated = from;
        else if (!next.emplace(from, to).second || !followers.insert(to).second)
            link.refuse("branches, but the phases must form one chain");
    }
    if (linked.empty() && phases.size() == 1)
        return {{phases.begin()->first}};
    const auto first = std::ranges::find_if(
        linked, [&](const std::string& name) { return !followers.contains(name); });
    if (first != linked.end())
        for (result.names = {*first}; next.contains(result.names.back());)
            result.names.push_back(next.at(result.names.back()));
    if (result.names.empty() || result.names.size() != linked.size())
        (list ? *list : chunks).refuse("the connections must form one chain, with no cycle");
    return result;
}

/// Checks that a phase fits the one before it, which is null for the first.
void check_neighbours(const chunk* previous, const chunk& phase) {
    if (previous != nullptr && previous->outgoing.size() != phase.incoming.size())
        previous->where.refuse(
            fmt::format("has {} outgoing rows, but the phase after it has {} incoming ones",
                        previous->outgoing.size(), phase.incoming.size()));
    if (!phase.measurements && previous != nullptr && !previous->incoming.empty() &&
        previous->incoming.size() != phase.incoming.size())
        phase.where.refuse("has another number of detectors than the phase before it, so all "
                           "phases need D_sparse");
    const uint32_t previous_width = previous != nullptr ? previous->width : 0;
    for (const std::vector<uint32_t>& row : phase.detector_rows(previous_width))
        for (const uint32_t index : row)
            if (index >= previous_width + phase.width)
                phase.where.refuse(
                    fmt::format("has a detector that reads measurement {}, but the round before it "
                                "has {} measurements, and its own has {}",
                                index, previous_width, phase.width));
}

/// Checks that the phases agree with one another, and finds their number of observables.
void check_phases(chunk_model& chunks, const section_keys& keys) {
    const bool uses_measurements = keys.uses_measurements.value_or(std::ranges::any_of(
        chunks.chain, [](const chunk& phase) { return phase.measurements.has_value(); }));
    for (chunk& phase : chunks.chain) {
        if (uses_measurements && phase.incoming.empty())
            phase.measurements.emplace();
        if (uses_measurements && !phase.measurements)
            phase.where.refuse("needs the key D_sparse: all phases have it, or none");
        for (const index_rows* rows : {&phase.observables, &phase.readouts}) {
            if (!rows->empty() && chunks.num_observables != 0 &&
                rows->size() != chunks.num_observables)
                phase.where.refuse(fmt::format("has {} observables, but an earlier matrix has {}",
                                               rows->size(), chunks.num_observables));
            chunks.num_observables = std::max(chunks.num_observables, rows->size());
        }
    }
    for (size_t index = 0; index < chunks.chain.size(); ++index) {
        const chunk& phase = chunks.chain[index];
        check_neighbours(index > 0 ? &chunks.chain[index - 1] : nullptr, phase);
        if (index != chunks.repeated)
            continue;
        check_neighbours(&phase, phase);
        if (phase.width == 0)
            phase.where.refuse("repeats, so it needs a measurement");
        if (!std::ranges::all_of(phase.readouts, &std::vector<uint32_t>::empty))
            phase.where.refuse("repeats, so it cannot have m2o_sparse");
    }
}

/// Returns the value of `num_rounds`, or the chain's length if no phase repeats.
std::optional<uint64_t> read_num_rounds(const yaml_field& section, const chunk_model& chunks,
                                        std::vector<std::string>& warnings) {
    const auto length = std::ssize(chunks.chain);
    const std::optional<yaml_field> value = section.find("num_rounds");
    if (chunks.repeated && !value)
        return std::nullopt;
    if (chunks.repeated)
        return value->integer(std::max<int64_t>(2, length), limits::detectors.max);
    if (value && value->integer(2, INT64_MAX) != length)
        warnings.push_back(value->message(
            fmt::format("is not used: no phase repeats, so there are {} rounds", length)));
    return length;
}

/// Adds `rows` to a larger matrix as a block whose corner is at `first_row` and `first_column`.
void add_shifted(const index_rows& rows, uint32_t first_column, index_rows& into,
                 size_t first_row) {
    into.resize(std::max(into.size(), first_row + rows.size()));
    for (size_t row = 0; row < rows.size(); ++row)
        for (const uint32_t column : rows[row])
            into[first_row + row].push_back(first_column + column);
}

/// Returns the D_sparse of a shot of `length` rounds.
index_rows expanded_measurements(const chunk_model& chunks, uint64_t length) {
    index_rows rows;
    uint64_t end = 0;
    uint32_t previous_width = 0;
    for (uint64_t round = 0; round < length; ++round) {
        const chunk& phase = chunks.at(round, length);
        if (end + phase.width > limits::measurements.max)
            chunks.where.refuse(fmt::format("has over {} measurements", limits::measurements.max));
        add_shifted(phase.detector_rows(previous_width), end - previous_width, rows, rows.size());
        end += previous_width = phase.width;
    }
    // No row may be empty, and the highest index is a shot's last measurement. An index that is
    // listed twice cancels, so such pairs meet both rules and change no detector.
    bool has_last = false;
    for (std::vector<uint32_t>& row : rows) {
        if (row.empty())
            row = {0, 0};
        has_last = has_last || std::ranges::count(row, end - 1) > 0;
    }
    if (!has_last && !rows.empty())
        rows.back().insert(rows.back().end(), 2, end - 1);
    return rows;
}

} // namespace

/// Returns the measurements whose parity is each of the detectors that this chunk shares with the
/// one before it.
index_rows chunk::detector_rows(uint32_t previous_width) const {
    if (measurements)
        return *measurements;
    // A detector compares a measurement with the one a round earlier, except in the first round.
    index_rows rows;
    for (uint32_t bit = 0; bit < incoming.size(); ++bit)
        rows.push_back(bit < previous_width ? std::vector{bit, previous_width + bit}
                                            : std::vector{previous_width + bit});
    return rows;
}

/// Returns the number of rounds, and refuses the section if it gives none.
uint64_t chunk_model::fixed_length() const {
    if (!num_rounds)
        where.refuse("needs the key num_rounds, unless it is decoded in a task graph's sliding or "
                     "parallel windows");
    return *num_rounds;
}

/// Returns the chunk of that round, in a shot of `length` rounds.
const chunk& chunk_model::at(uint64_t round, uint64_t length) const {
    if (!repeated || round <= *repeated)
        return chain[round];
    const uint64_t num_left = length - round;
    return chain[num_left < chain.size() - *repeated ? chain.size() - num_left : *repeated];
}

/// Returns whether some phase has the key m2o_sparse.
bool chunk_model::has_readouts() const {
    return std::ranges::any_of(chain, [](const chunk& phase) { return !phase.readouts.empty(); });
}

std::vector<double> read_probabilities(const yaml_field& list, size_t count,
                                       std::string_view count_name) {
    std::vector<double> rates = list.numbers();
    if (rates.size() != count)
        list.refuse(fmt::format("has {} numbers, but {} is {}", rates.size(), count_name, count));
    for (const double rate : rates)
        if (rate < 0 || rate > 1)
            list.refuse(fmt::format("{} is not from 0 to 1", rate));
    return rates;
}

chunk_model read_chunks(const yaml_field& section, std::vector<std::string>& warnings) {
    section.allow_only({"seam", "connections", "phases", "num_rounds", "measurements_per_round",
                        "phases_supply_D_sparse", "observable_names"});
    const yaml_field seam = section.at("seam");
    seam.allow_only({"from", "to"});
    section_keys keys{{seam.at("from").text(), seam.at("to").text()},
                      read_width(section.find("measurements_per_round"))};
    if (const auto flag = section.find("phases_supply_D_sparse"))
        keys.uses_measurements = flag->flag();
    std::map<std::string, chunk> phases;
    for (const yaml_field& phase : section.at("phases").items()) {
        phase.allow_only({"name", "spec"});
        if (!phases.emplace(phase.at("name").text(), read_chunk(phase.at("spec"), keys)).second)
            phase.at("name").refuse("is given twice");
    }
    chunk_model result{section};
    const chain order = read_chain(section, phases);
    for (const std::string& name : order.names) {
        if (name == order.repeated)
            result.repeated = result.chain.size();
        result.chain.push_back(std::move(phases.extract(name).mapped()));
    }
    for (const auto& [name, phase] : phases)
        warnings.push_back(phase.where.message("is not used: no connection names it"));
    result.num_rounds = read_num_rounds(section, result, warnings);
    check_phases(result, keys);
    if (const auto names = section.find("observable_names");
        names && !names->items().empty() && names->items().size() != result.num_observables)
        names->refuse(fmt::format("has {} names, but there are {} observables",
                                  names->items().size(), result.num_observables));
    return result;
}

void expand_chunks(const chunk_model& chunks, uint64_t length, size_t max_entries,
                   decoder_config& into) {
    size_t num_entries = 0;
    for (size_t index = 0; index < chunks.chain.size(); ++index)
        num_entries += num_entries_of(chunks.chain[index]) *
                       (index == chunks.repeated ? length - chunks.chain.size() + 1 : 1);
    if (num_entries > max_entries)
        chunks.where.refuse(fmt::format("expands to over {} rows and indices", max_entries));

    // Each chunk adds its own columns. Its incoming rows overlay the previous chunk's outgoing
    // ones.
    flat_matrices& flat = into.flat.emplace();
    flat.observables.resize(chunks.num_observables);
    for (uint64_t round = 0; round < length; ++round) {
        const chunk& phase = chunks.at(round, length);
        add_shifted(phase.incoming, flat.num_errors, flat.checks,
                    round == 0 ? 0 : flat.checks.size() - phase.incoming.size());
        if (round + 1 < length)
            add_shifted(phase.outgoing, flat.num_errors, flat.checks, flat.checks.size());
        add_shifted(phase.observables, flat.num_errors, flat.observables, 0);
        flat.priors.insert(flat.priors.end(), phase.priors.begin(), phase.priors.end());
        flat.num_errors = flat.priors.size();
    }
    into.measurements = expanded_measurements(chunks, length);
}

} // namespace gr::qec::config
