// This file expands CUDA-Q's `dem_chunks` into flat matrices. That section gives an error model as
// a sequence of chunks, one for each round. Each distinct chunk is a phase, and one phase may
// repeat. The detectors that two neighbouring chunks share are a seam.

#include "config/server_config.h"
#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::config {
namespace {

/// One phase's errors. Its matrices have a column for each of them.
struct chunk {
    position where;
    std::vector<double> priors;
    /// The detector rows that it shares with the chunk before it, and with the chunk after it.
    index_rows incoming;
    index_rows outgoing;
    index_rows observables;

    /// Returns its size in priors, rows and indices, which counts against the limit on expansion.
    size_t num_entries() const {
        size_t count = priors.size();
        for (const index_rows* rows : {&incoming, &outgoing, &observables})
            for (const std::vector<uint32_t>& row : *rows)
                count += 1 + row.size();
        return count;
    }
};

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

/// Reads a phase's `spec`. An H_sparse in it serves as both the incoming and the outgoing rows.
chunk read_chunk(const yaml_field& spec, const seam_names& seam) {
    spec.allow_only({"num_faults", "error_rates", "H_sparse", "O_sparse", "seam_specs"});
    const size_t num_faults = spec.at("num_faults").integer(1, limits::errors.max);
    const yaml_field rates = spec.at("error_rates");
    chunk result{spec, rates.numbers()};
    if (result.priors.size() != num_faults)
        rates.refuse(
            fmt::format("has {} numbers, but num_faults is {}", result.priors.size(), num_faults));
    for (const double rate : result.priors)
        if (rate < 0 || rate > 1)
            rates.refuse(fmt::format("{} is not from 0 to 1", rate));
    result.observables = rows_without_repeats(spec.find("O_sparse"), num_faults);
    result.incoming = result.outgoing = rows_without_repeats(spec.find("H_sparse"), num_faults);
    const std::optional<yaml_field> seam_specs = spec.find("seam_specs");
    if ((seam_specs && !seam_specs->items().empty()) == !result.incoming.empty())
        spec.refuse("needs either H_sparse or seam_specs");
    if (seam_specs)
        read_seam_specs(*seam_specs, seam, result);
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

/// Returns the chunk of each round, with the repeating phase filling the chain up to `num_rounds`.
std::vector<const chunk*> unrolled(const yaml_field& chunks,
                                   const std::map<std::string, chunk>& phases, size_t max_entries,
                                   std::vector<std::string>& warnings) {
    const chain order = read_chain(chunks, phases);
    const auto length = std::ssize(order.names);
    int64_t num_rounds = length;
    if (order.repeated)
        num_rounds =
            chunks.at("num_rounds").integer(std::max<int64_t>(2, length), limits::detectors.max);
    else if (const auto num_rounds_field = chunks.find("num_rounds");
             num_rounds_field && num_rounds_field->integer(2, INT64_MAX) != length)
        warnings.push_back(num_rounds_field->message(
            fmt::format("is not used: no phase repeats, so there are {} rounds", length)));
    for (const auto& [name, phase] : phases)
        if (std::ranges::count(order.names, name) == 0)
            warnings.push_back(phase.where.message("is not used: no connection names it"));

    std::vector<const chunk*> rounds;
    size_t num_entries = 0;
    for (const std::string& name : order.names) {
        const size_t count = name == order.repeated ? num_rounds - length + 1 : 1;
        num_entries += count * phases.at(name).num_entries();
        if (num_entries > max_entries)
            chunks.refuse(fmt::format("expands to over {} rows and indices", max_entries));
        rounds.insert(rounds.end(), count, &phases.at(name));
    }
    return rounds;
}

/// Adds `rows` to a larger matrix as a block whose corner is at `first_row` and `first_column`.
void add_shifted(const index_rows& rows, uint32_t first_column, index_rows& into,
                 size_t first_row) {
    into.resize(std::max(into.size(), first_row + rows.size()));
    for (size_t row = 0; row < rows.size(); ++row)
        for (const uint32_t column : rows[row])
            into[first_row + row].push_back(first_column + column);
}

} // namespace

void expand_chunks(const yaml_field& chunks, size_t max_entries, decoder_config& into,
                   std::vector<std::string>& warnings) {
    chunks.allow_only({"seam", "connections", "phases", "num_rounds"});
    const yaml_field seam_field = chunks.at("seam");
    seam_field.allow_only({"from", "to"});
    const seam_names seam{seam_field.at("from").text(), seam_field.at("to").text()};
    std::map<std::string, chunk> phases;
    for (const yaml_field& phase : chunks.at("phases").items()) {
        phase.allow_only({"name", "spec"});
        if (!phases.emplace(phase.at("name").text(), read_chunk(phase.at("spec"), seam)).second)
            phase.at("name").refuse("is given twice");
    }
    const std::vector<const chunk*> rounds = unrolled(chunks, phases, max_entries, warnings);

    // Each chunk adds its own columns. Its incoming rows overlay the previous chunk's outgoing
    // ones.
    flat_matrices& flat = into.flat.emplace();
    const size_t rows_per_seam = (rounds.size() > 1 ? rounds[1] : rounds[0])->incoming.size();
    for (size_t index = 0; index < rounds.size(); ++index) {
        const chunk& round = *rounds[index];
        const bool is_last = index + 1 == rounds.size();
        if ((round.incoming.size() != rows_per_seam && (index > 0 || !round.incoming.empty())) ||
            (round.outgoing.size() != rows_per_seam && !is_last) || rows_per_seam == 0)
            round.where.refuse(fmt::format(
                "has {} incoming and {} outgoing rows, but all seams need one number above 0, and "
                "the first has {}",
                round.incoming.size(), round.outgoing.size(), rows_per_seam));
        if (!round.observables.empty() && !flat.observables.empty() &&
            round.observables.size() != flat.observables.size())
            round.where.refuse(fmt::format("has {} observables, but an earlier phase has {}",
                                           round.observables.size(), flat.observables.size()));
        add_shifted(round.incoming, flat.num_errors, flat.checks,
                    index == 0 ? 0 : flat.checks.size() - rows_per_seam);
        if (!is_last)
            add_shifted(round.outgoing, flat.num_errors, flat.checks, flat.checks.size());
        add_shifted(round.observables, flat.num_errors, flat.observables, 0);
        flat.priors.insert(flat.priors.end(), round.priors.begin(), round.priors.end());
        flat.num_errors = flat.priors.size();
    }
    // A detector compares a measurement with the one a round earlier, except in the first round.
    index_rows& measurements = into.measurements.emplace();
    for (uint32_t detector = 0; detector < flat.checks.size(); ++detector)
        measurements.push_back(
            detector < rows_per_seam
                ? std::vector{detector}
                : std::vector{detector - static_cast<uint32_t>(rows_per_seam), detector});
}

} // namespace gr::qec::config
