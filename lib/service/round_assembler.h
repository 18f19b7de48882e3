// This file turns a stream of raw measurements into rounds of detection events, for a served
// decoder that decodes in windows.

#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec::service {

/// Assembles a shot's rounds from its measurements, however those are split into calls. A shot's
/// final rounds, its tail, read their measurements differently, and the latest measurements may
/// turn out to be theirs. So it always stays behind by as many measurements as the tail has.
class round_assembler {
public:
    /// The rounds must have `inputs`, and must outlive this object. Throws std::invalid_argument if
    /// they are endless and a repeating round takes no new measurement.
    explicit round_assembler(const round_model& rounds);

    /// Appends `count` packed measurements.
    void add(const uint8_t* bits, size_t count);
    /// Returns the packed detectors of the next round before the tail, or null if there is none
    /// yet. They are valid until the next call of this or of tail().
    const uint8_t* next_round();

    /// Returns whether an endless shot can end with exactly the measurements so far. Call it only
    /// once next_round() has returned null.
    bool is_at_an_end() const;
    /// Returns whether an endless shot can end with a number of measurements at which a round of a
    /// longer shot ends too.
    bool has_ambiguous_ends() const;
    /// Returns the number of rounds that next_round() has returned.
    uint64_t num_rounds() const { return d_round; }
    /// Returns the tail's packed rounds, for a shot that ends with the measurements so far. It
    /// consumes nothing, so the shot may go on instead.
    std::span<const uint8_t> tail();

    /// Discards all measurements, to start a new shot.
    void restart();

    /// Returns the number of measurements in a shot of `length` rounds.
    uint64_t num_measurements(uint64_t length) const;

private:
    /// Consecutive measurements that flip consecutive detectors, as most do, and so can be applied
    /// with one XOR of a word.
    struct run {
        /// The distance from the first measurement to the end of the round's measurements.
        uint32_t lookback;
        /// The first detector's position in the round.
        uint32_t first_bit;
        uint32_t length;
    };

    /// Splits a round's map from measurements to detectors into runs.
    static std::vector<run> runs_of(const round_inputs& inputs);
    /// Writes to `row` the detectors of a round of that kind, whose measurements end at bit `end`
    /// of `d_bits`.
    void convert(uint32_t kind, size_t end, uint8_t* row) const;
    size_t measurements_in(uint32_t kind) const {
        return d_rounds.kinds[kind].inputs.num_measurements;
    }

    const round_model& d_rounds;
    /// The runs of each kind of round.
    std::vector<std::vector<run>> d_runs;
    /// The number of measurements in the tail.
    size_t d_tail_bits = 0;
    /// No round reads further back than this many measurements, so older ones can be dropped.
    size_t d_max_lookback = 0;
    /// The latest `d_num_bits` measurements, packed, and then zeros. The first `d_num_consumed`
    /// belong to rounds that have been returned.
    std::vector<uint8_t> d_bits;
    size_t d_num_bits = 0;
    size_t d_num_consumed = 0;
    /// The index of the next round.
    uint64_t d_round = 0;
    /// The buffer that next_round() and tail() return.
    std::vector<uint8_t> d_rows;
};

} // namespace gr::qec::service
