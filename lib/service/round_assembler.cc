// This file turns a stream of raw measurements into rounds of detection events. Each detector is a
// parity of recent measurements. Those are grouped into runs, in which consecutive measurements
// flip consecutive detectors, so that a round takes a few XORs of 64-bit words.

#include "service/round_assembler.h"

#include "util/bits.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace gr::qec::service {
namespace {

/// This many bits fit in a 64-bit word, at any offset within their first byte.
constexpr uint32_t max_run_length = 56;
/// The two functions below access whole words, so their arrays need this much padding at the end.
constexpr size_t word_bytes = sizeof(uint64_t);

/// XORs at most `max_run_length` bits into a packed row, from `first_bit` on.
void xor_bits(uint8_t* row, size_t first_bit, uint64_t bits) {
    uint64_t word = 0;
    std::memcpy(&word, row + first_bit / 8, word_bytes);
    word ^= bits << first_bit % 8;
    std::memcpy(row + first_bit / 8, &word, word_bytes);
}

/// Returns `length` bits of a packed row, from `first_bit` on. The length is at most
/// `max_run_length`.
uint64_t bits_at(const uint8_t* row, size_t first_bit, uint32_t length) {
    uint64_t word = 0;
    std::memcpy(&word, row + first_bit / 8, word_bytes);
    return word >> first_bit % 8 & ((uint64_t{1} << length) - 1);
}

} // namespace

round_assembler::round_assembler(const round_model& rounds)
    : d_rounds(rounds), d_rows((1 + rounds.tail.size()) * rounds.row_bytes + word_bytes) {
    for (const uint32_t kind : rounds.tail)
        d_tail_bits += measurements_in(kind);
    for (const round_kind& kind : rounds.kinds)
        for (const run& stretch : d_runs.emplace_back(runs_of(kind.inputs)))
            d_max_lookback = std::max<size_t>(d_max_lookback, stretch.lookback);
    for (const uint32_t kind : rounds.period)
        if (rounds.num_rounds == endless_rounds && measurements_in(kind) == 0)
            throw std::invalid_argument("endless needs each round to use a new measurement");
}

std::vector<round_assembler::run> round_assembler::runs_of(const round_inputs& inputs) {
    std::vector<run> runs;
    // Along a run, the sum of the detector's bit and the lookback is constant. This maps each such
    // sum to the index of its latest run.
    std::map<size_t, size_t> latest;
    for (uint32_t bit = 0; bit < inputs.lookbacks.size(); ++bit) {
        for (const uint32_t lookback : inputs.lookbacks[bit]) {
            size_t& at = latest.try_emplace(size_t{bit} + lookback, runs.size()).first->second;
            if (at == runs.size() || runs[at].first_bit + runs[at].length != bit ||
                runs[at].length == max_run_length) {
                at = runs.size();
                runs.push_back({lookback, bit, 0});
            }
            ++runs[at].length;
        }
    }
    return runs;
}

void round_assembler::add(const uint8_t* bits, size_t count) {
    // Measurements that no round will read again are dropped, but seldom, since that moves the
    // rest.
    constexpr size_t slack = 1 << 15;
    if (d_num_consumed > 2 * d_max_lookback + slack) {
        const size_t old_bytes = (d_num_consumed - d_max_lookback) / 8;
        d_bits.erase(d_bits.begin(), d_bits.begin() + static_cast<ptrdiff_t>(old_bytes));
        d_num_consumed -= 8 * old_bytes;
        d_num_bits -= 8 * old_bytes;
    }
    d_bits.resize(util::packed_bytes(d_num_bits + count) + word_bytes);
    uint8_t* const destination = &d_bits[d_num_bits / 8];
    const unsigned shift = d_num_bits % 8;
    // Whole bytes that need no shift are copied. Any other byte may spill into the next one.
    const size_t num_copied = shift == 0 ? count / 8 : 0;
    std::copy_n(bits, num_copied, destination);
    for (size_t byte = num_copied; 8 * byte < count; ++byte) {
        const unsigned num_bits = std::min<size_t>(8, count - 8 * byte);
        const unsigned pair = (bits[byte] & ((1U << num_bits) - 1)) << shift;
        destination[byte] |= static_cast<uint8_t>(pair);
        destination[byte + 1] = static_cast<uint8_t>(pair >> 8);
    }
    d_num_bits += count;
}

const uint8_t* round_assembler::next_round() {
    if (d_round + d_rounds.tail.size() == d_rounds.num_rounds)
        return nullptr;
    const uint32_t kind = d_rounds.kind_of(d_round, endless_rounds);
    if (d_num_consumed + measurements_in(kind) + d_tail_bits > d_num_bits)
        return nullptr;
    ++d_round;
    convert(kind, d_num_consumed += measurements_in(kind), d_rows.data());
    return d_rows.data();
}

/// Returns whether an endless shot can end with exactly the measurements so far.
bool round_assembler::is_at_an_end() const {
    if (d_num_consumed + d_tail_bits != d_num_bits)
        return false;
    return d_round >= d_rounds.head.size() + d_rounds.min_periods * d_rounds.period.size() &&
           (d_round - d_rounds.head.size()) % d_rounds.period.size() == 0;
}

/// Returns whether an endless shot can end with a number of measurements at which a round of a
/// longer shot ends too.
bool round_assembler::has_ambiguous_ends() const {
    size_t count = 0;
    for (size_t round = 0; count < d_tail_bits; ++round)
        count += measurements_in(d_rounds.period[round % d_rounds.period.size()]);
    return count == d_tail_bits;
}

/// Returns the packed closing rounds of a shot that ends with the measurements so far.
std::span<const uint8_t> round_assembler::tail() {
    size_t end = d_num_consumed;
    for (size_t round = 0; round < d_rounds.tail.size(); ++round)
        convert(d_rounds.tail[round], end += measurements_in(d_rounds.tail[round]),
                &d_rows[round * d_rounds.row_bytes]);
    return {d_rows.data(), d_rounds.tail.size() * d_rounds.row_bytes};
}

void round_assembler::restart() {
    d_bits.clear();
    d_num_bits = d_num_consumed = d_round = 0;
}

uint64_t round_assembler::num_measurements(uint64_t length) const {
    uint64_t count = 0;
    for (uint64_t round = 0; round < length; ++round)
        count += measurements_in(d_rounds.kind_of(round, length));
    return count;
}

/// Writes to `row` the detectors of a round of that kind, whose measurements end at bit `end` of
/// `d_bits`.
void round_assembler::convert(uint32_t kind, size_t end, uint8_t* row) const {
    std::fill_n(row, d_rounds.row_bytes, 0);
    for (const run& stretch : d_runs[kind])
        xor_bits(row, stretch.first_bit,
                 bits_at(d_bits.data(), end - stretch.lookback, stretch.length));
    for (const uint32_t bit : d_rounds.kinds[kind].inputs.inverted_detectors)
        util::flip_bit(row, bit);
}

} // namespace gr::qec::service
