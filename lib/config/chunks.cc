// CUDA-Q's `dem_chunks`: a model as a chain of phases, one of which may repeat.

#include "config/config.h"
#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::service {
namespace {

struct chunk {
    position where;
    std::vector<double> priors;
    /// The rows that it shares with the chunk before, and with the chunk after.
    index_rows incoming;
    index_rows outgoing;
    index_rows observables;

    size_t num_entries() const {
        size_t count = priors.size();
        for (const index_rows* rows : {&incoming, &outgoing, &observables})
            for (const std::vector<uint32_t>& row : *rows)
                count += 1 + row.size();
        return count;
    }
};

struct seam_names {
    std::string outgoing;
    std::string incoming;
};

index_rows rows_without_repeats(const std::optional<field>& matrix, size_t num_faults) {
    if (!matrix)
        return {};
    index_rows rows = matrix->rows(static_cast<int64_t>(num_faults), "num_faults");
    for (size_t row = 0; row < rows.size(); ++row)
        if (std::set(rows[row].begin(), rows[row].end()).size() != rows[row].size())
            matrix->refuse(fmt::format("row {} has an index twice", row));
    return rows;
}

void read_bands(const field& list, const seam_names& seam, chunk& into) {
    std::set<std::string> seen;
    for (const field& band : list.items()) {
        band.allow({"name", "spec"});
        const field named = band.at("name");
        const std::string name = named.text();
        if (name != seam.incoming && name != seam.outgoing)
            named.refuse(fmt::format("is neither the seam's from ({}) nor its to ({})",
                                     seam.outgoing, seam.incoming));
        if (!seen.insert(name).second)
            named.refuse("is given twice");
        const field spec = band.at("spec");
        spec.allow({"H_sparse", "O_sparse"});
        if (const auto flips = spec.find("O_sparse"); flips && !flips->items().empty())
            flips->refuse("belongs to the phase's spec, not to a seam's");
        const index_rows rows = rows_without_repeats(spec.at("H_sparse"), into.priors.size());
        if (name == seam.incoming)
            into.incoming = rows;
        if (name == seam.outgoing)
            into.outgoing = rows;
    }
}

chunk read_chunk(const field& spec, const seam_names& seam) {
    spec.allow({"num_faults", "error_rates", "H_sparse", "O_sparse", "seam_specs"});
    const size_t num_faults = spec.at("num_faults").integer(1, limits::errors.max);
    const field rates = spec.at("error_rates");
    chunk made{spec, rates.numbers()};
    if (made.priors.size() != num_faults)
        rates.refuse(
            fmt::format("has {} numbers, but num_faults is {}", made.priors.size(), num_faults));
    for (const double rate : made.priors)
        if (rate < 0 || rate > 1)
            rates.refuse(fmt::format("{} is not from 0 to 1", rate));
    made.observables = rows_without_repeats(spec.find("O_sparse"), num_faults);
    made.incoming = made.outgoing = rows_without_repeats(spec.find("H_sparse"), num_faults);
    const std::optional<field> bands = spec.find("seam_specs");
    if ((bands && !bands->items().empty()) == !made.incoming.empty())
        spec.refuse("needs either H_sparse or seam_specs");
    if (bands)
        read_bands(*bands, seam, made);
    return made;
}

struct chain {
    std::vector<std::string> names;
    std::optional<std::string> repeated;
};

chain read_chain(const field& chunks, const std::map<std::string, chunk>& phases) {
    const std::optional<field> list = chunks.find("connections");
    chain made;
    std::map<std::string, std::string> next;
    std::set<std::string> linked;
    std::set<std::string> followers;
    for (const field& link : list ? list->items() : std::vector<field>()) {
        link.allow({"from", "to"});
        const auto phase_at = [&](const char* key) {
            const field name = link.at(key);
            if (!phases.contains(name.text()))
                name.refuse(fmt::format("there is no phase '{}'", name.text()));
            return *linked.insert(name.text()).first;
        };
        const std::string from = phase_at("from");
        const std::string to = phase_at("to");
        if (from == to && made.repeated)
            link.refuse("is a second loop, but only one phase may repeat");
        if (from == to)
            made.repeated = from;
        else if (!next.emplace(from, to).second || !followers.insert(to).second)
            link.refuse("branches, but the phases must form one chain");
    }
    if (linked.empty() && phases.size() == 1)
        return {{phases.begin()->first}};
    const auto first = std::ranges::find_if(
        linked, [&](const std::string& name) { return !followers.contains(name); });
    if (first != linked.end())
        for (made.names = {*first}; next.contains(made.names.back());)
            made.names.push_back(next.at(made.names.back()));
    if (made.names.empty() || made.names.size() != linked.size())
        (list ? *list : chunks).refuse("the connections must form one chain, with no cycle");
    return made;
}

/// The chunks in their order, with the repeated one filling up `num_rounds`.
std::vector<const chunk*> unrolled(const field& chunks, const std::map<std::string, chunk>& phases,
                                   size_t most_entries, std::vector<std::string>& warnings) {
    const chain order = read_chain(chunks, phases);
    const auto length = std::ssize(order.names);
    int64_t num_rounds = length;
    if (order.repeated)
        num_rounds =
            chunks.at("num_rounds").integer(std::max<int64_t>(2, length), limits::detectors.max);
    else if (const auto given = chunks.find("num_rounds");
             given && given->integer(2, INT64_MAX) != length)
        warnings.push_back(given->says(
            fmt::format("is not used: no phase repeats, so there are {} rounds", length)));
    for (const auto& [name, phase] : phases)
        if (std::ranges::count(order.names, name) == 0)
            warnings.push_back(phase.where.says("is not used: no connection names it"));

    std::vector<const chunk*> rounds;
    size_t num_entries = 0;
    for (const std::string& name : order.names) {
        const size_t count = name == order.repeated ? num_rounds - length + 1 : 1;
        num_entries += count * phases.at(name).num_entries();
        if (num_entries > most_entries)
            chunks.refuse(fmt::format("expands to over {} rows and indices", most_entries));
        rounds.insert(rounds.end(), count, &phases.at(name));
    }
    return rounds;
}

void add_shifted(const index_rows& rows, uint32_t first_column, index_rows& into,
                 size_t first_row) {
    into.resize(std::max(into.size(), first_row + rows.size()));
    for (size_t row = 0; row < rows.size(); ++row)
        for (const uint32_t column : rows[row])
            into[first_row + row].push_back(first_column + column);
}

} // namespace

void expand_chunks(const field& chunks, size_t most_entries, decoder_config& into,
                   std::vector<std::string>& warnings) {
    chunks.allow({"seam", "connections", "phases", "num_rounds"});
    const field named = chunks.at("seam");
    named.allow({"from", "to"});
    const seam_names seam{named.at("from").text(), named.at("to").text()};
    std::map<std::string, chunk> phases;
    for (const field& phase : chunks.at("phases").items()) {
        phase.allow({"name", "spec"});
        if (!phases.emplace(phase.at("name").text(), read_chunk(phase.at("spec"), seam)).second)
            phase.at("name").refuse("is given twice");
    }
    const std::vector<const chunk*> rounds = unrolled(chunks, phases, most_entries, warnings);

    matrices& flat = into.flat.emplace();
    const size_t band_rows = (rounds.size() > 1 ? rounds[1] : rounds[0])->incoming.size();
    for (size_t index = 0; index < rounds.size(); ++index) {
        const chunk& round = *rounds[index];
        const bool is_last = index + 1 == rounds.size();
        if ((round.incoming.size() != band_rows && (index > 0 || !round.incoming.empty())) ||
            (round.outgoing.size() != band_rows && !is_last) || band_rows == 0)
            round.where.refuse(fmt::format(
                "has {} incoming and {} outgoing rows, but all seams need one number above 0, and "
                "the first has {}",
                round.incoming.size(), round.outgoing.size(), band_rows));
        if (!round.observables.empty() && !flat.observables.empty() &&
            round.observables.size() != flat.observables.size())
            round.where.refuse(fmt::format("has {} observables, but an earlier phase has {}",
                                           round.observables.size(), flat.observables.size()));
        add_shifted(round.incoming, flat.num_errors, flat.checks,
                    index == 0 ? 0 : flat.checks.size() - band_rows);
        if (!is_last)
            add_shifted(round.outgoing, flat.num_errors, flat.checks, flat.checks.size());
        add_shifted(round.observables, flat.num_errors, flat.observables, 0);
        flat.priors.insert(flat.priors.end(), round.priors.begin(), round.priors.end());
        flat.num_errors = flat.priors.size();
    }
    index_rows& measurements = into.measurements.emplace();
    for (uint32_t detector = 0; detector < flat.checks.size(); ++detector)
        measurements.push_back(
            detector < band_rows
                ? std::vector{detector}
                : std::vector{detector - static_cast<uint32_t>(band_rows), detector});
}

} // namespace gr::qec::service
