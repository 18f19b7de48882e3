#include "service/round_assembler.h"

#include "gpu/bits.h"

#include <algorithm>

namespace gr::qec::service {

round_assembler::round_assembler(const round_model& rounds)
    : d_rounds(rounds), d_rows((1 + rounds.tail.size()) * rounds.row_bytes) {
    for (const uint32_t kind : rounds.tail)
        d_tail_bits += rounds.kinds[kind].inputs.num_measurements;
    for (const round_kind& kind : rounds.kinds)
        for (const std::vector<uint32_t>& row : kind.inputs.lookbacks)
            for (const uint32_t lookback : row)
                d_longest_lookback = std::max<size_t>(d_longest_lookback, lookback);
    for (const uint32_t kind : rounds.period)
        if (rounds.num_rounds == endless_rounds && rounds.kinds[kind].inputs.num_measurements == 0)
            throw std::invalid_argument("endless needs each round to use a new measurement");
}

void round_assembler::add(const uint8_t* bits, size_t count) {
    constexpr size_t slack = 4096;
    if (d_used > 2 * d_longest_lookback + slack) {
        const auto old = static_cast<ptrdiff_t>(d_used - d_longest_lookback);
        d_bits.erase(d_bits.begin(), d_bits.begin() + old);
        d_used = d_longest_lookback;
    }
    d_bits.resize(d_bits.size() + count);
    uint8_t* const added = d_bits.data() + d_bits.size() - count;
    for (size_t bit = 0; bit < count; ++bit)
        added[bit] = gpu::get_bit(bits, bit) ? 1 : 0;
}

const uint8_t* round_assembler::next_round() {
    if (d_round + d_rounds.tail.size() == d_rounds.num_rounds)
        return nullptr;
    const round_inputs& inputs = d_rounds.kinds[d_rounds.kind_of(d_round, endless_rounds)].inputs;
    if (d_used + inputs.num_measurements + d_tail_bits > d_bits.size())
        return nullptr;
    ++d_round;
    convert(inputs, d_used += inputs.num_measurements, d_rows.data());
    return d_rows.data();
}

bool round_assembler::is_at_an_end() const {
    if (d_used + d_tail_bits != d_bits.size())
        return false;
    if (d_rounds.num_rounds != endless_rounds)
        return d_round + d_rounds.tail.size() == d_rounds.num_rounds;
    return d_round > d_rounds.head.size() &&
           (d_round - d_rounds.head.size()) % d_rounds.period.size() == 0;
}

std::span<const uint8_t> round_assembler::tail() {
    size_t end = d_used;
    for (size_t round = 0; round < d_rounds.tail.size(); ++round) {
        const round_inputs& inputs = d_rounds.kinds[d_rounds.tail[round]].inputs;
        convert(inputs, end += inputs.num_measurements, &d_rows[round * d_rounds.row_bytes]);
    }
    return {d_rows.data(), d_rounds.tail.size() * d_rounds.row_bytes};
}

void round_assembler::restart() {
    d_bits.clear();
    d_used = d_round = 0;
}

uint64_t round_assembler::num_measurements(uint64_t length) const {
    uint64_t count = 0;
    for (uint64_t round = 0; round < length; ++round)
        count += d_rounds.kinds[d_rounds.kind_of(round, length)].inputs.num_measurements;
    return count;
}

void round_assembler::convert(const round_inputs& inputs, size_t end, uint8_t* row) const {
    const uint8_t* const after = d_bits.data() + end;
    std::fill_n(row, d_rounds.row_bytes, 0);
    for (size_t bit = 0; bit < inputs.lookbacks.size(); ++bit) {
        uint8_t parity = 0;
        for (const uint32_t lookback : inputs.lookbacks[bit])
            parity ^= *(after - lookback);
        row[bit / 8] |= parity << bit % 8;
    }
    for (const uint32_t bit : inputs.ones)
        gpu::flip_bit(row, bit);
}

} // namespace gr::qec::service
