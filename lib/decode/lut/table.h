#pragma once

#include "decode/api/results.h"
#include "util/bits.h"
#include "util/csr_matrix.h"

namespace gr::qec::decode::lut {

/// Stands for a syndrome: the XOR of 128 random bits for each of its detectors. In the largest
/// table, a given syndrome passes for another with a probability of 2^-101.
struct signature {
    uint64_t low;
    uint64_t high;

    QEC_HOST_DEVICE signature operator^(const signature& other) const {
        return {low ^ other.low, high ^ other.high};
    }
    QEC_HOST_DEVICE bool is_empty() const { return (low | high) == 0; }
};

/// A set of errors: that of entry `rest`, and one with a higher number. Entry 0 is the empty set.
struct entry {
    signature syndrome;
    uint32_t rest;
    uint32_t error;
};

/// A hash table of the entries' numbers, with linear probing, at most half full.
struct index_view {
    const entry* entries;
    const uint32_t* slots;
    uint32_t mask;

    /// The slot that has this syndrome, or the empty one where it would go.
    QEC_HOST_DEVICE uint32_t slot_of(const signature& syndrome) const {
        uint32_t at = syndrome.low & mask;
        while (slots[at] != 0 && !(entries[slots[at]].syndrome ^ syndrome).is_empty())
            at = (at + 1) & mask;
        return at;
    }
};

struct table_view {
    index_view index;
    uint32_t num_detectors;
    uint32_t observable_bytes;
    const signature* of_detector;
    signature of_certain_flips;
    const uint8_t* certain_observables;
    /// For each error.
    util::csr_view observables;
    const double* weights;

    QEC_HOST_DEVICE signature signature_of(const uint8_t* shot) const {
        signature sum = of_certain_flips;
        for (uint32_t first = 0; first < num_detectors; first += 8)
            for (uint32_t ones = shot[first / 8], at = first; ones != 0; ones >>= 1, ++at)
                if ((ones & 1) != 0 && at < num_detectors)
                    sum = sum ^ of_detector[at];
        return sum;
    }

    QEC_HOST_DEVICE void decode(const batch& shots, size_t shot) const {
        const signature syndrome =
            signature_of(shots.detectors + shot * util::item_bytes(num_detectors));
        const uint32_t found = index.slots[index.slot_of(syndrome)];
        const bool is_listed = found != 0 || syndrome.is_empty();
        double weight = 0;
        for (uint32_t set = found; shots.weight != nullptr && set != 0;
             set = index.entries[set].rest)
            weight += weights[index.entries[set].error];
        write_result(shots, shot, is_listed ? shot_status::solved : shot_status::gave_up, weight);
        if (shots.observables != nullptr)
            predict(found, shots.observables + shot * observable_bytes);
    }

    QEC_HOST_DEVICE void predict(uint32_t set, uint8_t* prediction) const {
        for (uint32_t byte = 0; byte < observable_bytes; ++byte)
            prediction[byte] = certain_observables[byte];
        for (; set != 0; set = index.entries[set].rest) {
            const uint32_t error = index.entries[set].error;
            for (uint32_t at = observables.begin(error); at < observables.end(error); ++at)
                util::flip_bit(prediction, observables.entries[at]);
        }
    }
};

/// For enqueue_each().
struct look_up {
    table_view table;
    batch shots;

    QEC_HOST_DEVICE void operator()(size_t position) const {
        if (const size_t shot = shot_to_do(shots, position); shot < shots.num_shots)
            table.decode(shots, shot);
    }
};

struct core {
    static constexpr unsigned num_threads = 128;
    table_view table;

    static size_t shared_bytes() { return 0; }
    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team block) const {
        if (block.rank == 0)
            table.decode(one_shot, 0);
    }
};

} // namespace gr::qec::decode::lut
