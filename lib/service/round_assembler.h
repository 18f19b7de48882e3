#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec::service {

/// Makes rounds of detectors from measurements, however these are split into calls. The latest
/// measurements may turn out to be the tail's, so it stays behind by as many as that has.
class round_assembler {
public:
    explicit round_assembler(const round_model& rounds);

    void add(const uint8_t* bits, size_t count);
    /// The next round before the tail, or null. It lasts until the next call.
    const uint8_t* next_round();

    /// Once next_round() is null: whether an endless shot can end with the measurements so far.
    bool is_at_an_end() const;
    /// The rounds that are then left. It changes nothing.
    std::span<const uint8_t> tail();

    void restart();

    /// Of a shot with that many rounds.
    uint64_t num_measurements(uint64_t length) const;

private:
    /// Neighbouring measurements that flip neighbouring detectors, as most do.
    struct run {
        uint32_t lookback;
        uint32_t first_bit;
        uint32_t length;
    };

    static std::vector<run> runs_of(const round_inputs& inputs);
    /// `end` is where the round's measurements end in `d_bits`.
    void convert(uint32_t kind, size_t end, uint8_t* row) const;
    size_t measurements_in(uint32_t kind) const {
        return d_rounds.kinds[kind].inputs.num_measurements;
    }

    const round_model& d_rounds;
    /// For each kind of round.
    std::vector<std::vector<run>> d_runs;
    size_t d_tail_bits = 0;
    size_t d_max_lookback = 0;
    /// The latest measurements, and then zeros. Those before `d_used` belong to finished rounds.
    std::vector<uint8_t> d_bits;
    size_t d_num_bits = 0;
    size_t d_num_consumed = 0;
    uint64_t d_round = 0;
    std::vector<uint8_t> d_rows;
};

} // namespace gr::qec::service
