// This file turns CUDA-Q's chunks into the rounds that window decoding works on. Each phase is one
// kind of round. The repeating phase also has kinds of its own for its first round, if that reads
// the round before it differently, and for a last round that ends the shot.
//
// A chunk is one round's share of an error model, and each distinct chunk is a phase.

#include "config/chunk_rounds.h"

#include "util/bits.h"

#include <numeric>
#include <utility>

namespace gr::qec::config {
namespace {

/// Returns a chunk's errors. Those of a shot's last round flip no outgoing detector.
std::vector<round_error> errors_of(const chunk& phase, bool is_last) {
    std::vector<std::vector<round_bit>> targets(phase.priors.size());
    const auto add = [&](const index_rows& rows, uint32_t round) {
        for (uint32_t bit = 0; bit < rows.size(); ++bit)
            for (const uint32_t error : rows[bit])
                targets[error].push_back({round, bit});
    };
    add(phase.incoming, 0);
    if (!is_last)
        add(phase.outgoing, 1);
    add(phase.observables, round_bit::observable);
    std::vector<round_error> errors;
    for (size_t error = 0; error < targets.size(); ++error) {
        if (phase.priors[error] > 0.5)
            phase.where.refuse("has an error rate above 0.5, which windows cannot take");
        if (phase.priors[error] > 0 && !targets[error].empty())
            errors.push_back({{std::move(targets[error])}, phase.priors[error]});
    }
    return errors;
}

/// Returns the round of a chunk that follows a round of `previous_width` measurements.
round_kind kind_of(const chunk& phase, uint32_t previous_width, bool is_last) {
    round_kind kind{.kept_detectors = std::vector<uint32_t>(phase.incoming.size()),
                    .errors = errors_of(phase, is_last),
                    .inputs = {phase.width, phase.detector_rows(previous_width)}};
    std::iota(kind.kept_detectors.begin(), kind.kept_detectors.end(), 0);
    for (std::vector<uint32_t>& row : kind.inputs.lookbacks)
        for (uint32_t& index : row)
            index = previous_width + phase.width - index;
    for (uint32_t observable = 0; observable < phase.readouts.size(); ++observable)
        for (const uint32_t index : phase.readouts[observable])
            kind.inputs.readouts.emplace_back(observable, phase.width - index);
    return kind;
}

} // namespace

round_model rounds_of(const chunk_model& chunks, uint64_t length) {
    round_model rounds{.num_rounds = length,
                       .row_bytes = 1,
                       .num_observables = static_cast<uint32_t>(chunks.num_observables),
                       .max_error_span = 1};
    uint32_t previous_width = 0;
    const auto append = [&](std::vector<uint32_t>& part, const chunk& phase, bool is_last) {
        part.push_back(rounds.kinds.size());
        rounds.kinds.push_back(kind_of(phase, std::exchange(previous_width, phase.width), is_last));
        rounds.row_bytes =
            std::max<uint32_t>(rounds.row_bytes, util::item_bytes(phase.incoming.size()));
    };
    // A shot this short may have no round of the period, so all its rounds go in the head.
    const std::vector<chunk>& chain = chunks.chain;
    if (length <= chain.size() + 2) {
        for (uint64_t round = 0; round < length; ++round)
            append(rounds.head, chunks.at(round, length), round + 1 == length);
        return rounds;
    }
    const chunk& repeated = chain[*chunks.repeated];
    for (size_t index = 0; index < chunks.repeated; ++index)
        append(rounds.head, chain[index], false);
    if (previous_width != repeated.width)
        append(rounds.head, repeated, false);
    append(rounds.period, repeated, false);
    for (size_t index = std::min(*chunks.repeated + 1, chain.size() - 1); index < chain.size();
         ++index)
        append(rounds.tail, chain[index], index + 1 == chain.size());
    rounds.min_periods = rounds.head.size() + rounds.tail.size() < chain.size() ? 1 : 0;
    return rounds;
}

} // namespace gr::qec::config
