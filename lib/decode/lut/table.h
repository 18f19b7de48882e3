#pragma once

// The lookup table that maps a syndrome to a set of errors, and the decoding of one shot with it,
// as code for both back ends.

#include "decode/api/results.h"
#include "util/bits.h"
#include "util/csr_matrix.h"

namespace gr::qec::decode::lut {

/// A hash that stands for a syndrome. It is the XOR of 128 random bits for each detector that
/// fired, so the signature of a set of errors is the XOR of theirs. In the largest table, a given
/// syndrome is mistaken for another with a probability of 2^-101.
struct signature {
    uint64_t low;
    uint64_t high;

    QEC_HOST_DEVICE signature operator^(const signature& other) const {
        return {low ^ other.low, high ^ other.high};
    }
    QEC_HOST_DEVICE bool is_empty() const { return (low | high) == 0; }
};

/// A set of errors and its syndrome. The set is that of the entry `rest` plus `error`, which has a
/// higher index than all of those. Entry 0 is the empty set.
struct entry {
    signature syndrome;
    uint32_t rest;
    uint32_t error;
};

/// A hash table that finds an entry by its syndrome. It uses linear probing, and is at most half
/// full.
struct index_view {
    const entry* entries;
    /// Each slot holds the index of an entry, or 0 if it is empty.
    const uint32_t* slots;
    /// The number of slots, which is a power of two, less 1.
    uint32_t mask;

    /// Returns the slot that holds this syndrome, or the empty one where it would go.
    QEC_HOST_DEVICE uint32_t slot_of(const signature& syndrome) const {
        uint32_t at = syndrome.low & mask;
        while (slots[at] != 0 && !(entries[slots[at]].syndrome ^ syndrome).is_empty())
            at = (at + 1) & mask;
        return at;
    }
};

/// Views of all that is needed to decode a shot.
struct table_view {
    index_view index;
    uint32_t num_detectors;
    uint32_t observable_bytes;
    /// The random bits of each detector.
    const signature* detector_signatures;
    /// The signature of the detectors that flip in every shot.
    signature deterministic_signature;
    /// The bit-packed prediction when no error is chosen.
    const uint8_t* deterministic_observables;
    /// The observables that each error flips.
    util::csr_view observables;
    /// Each error's weight, ln((1 - p) / p).
    const double* weights;

    /// Returns the signature of a bit-packed shot, with the deterministic flips undone.
    QEC_HOST_DEVICE signature signature_of(const uint8_t* shot) const {
        signature sum = deterministic_signature;
        for (uint32_t first = 0; first < num_detectors; first += 8)
            for (uint32_t ones = shot[first / 8], at = first; ones != 0; ones >>= 1, ++at)
                if ((ones & 1) != 0 && at < num_detectors)
                    sum = sum ^ detector_signatures[at];
        return sum;
    }

    /// Decodes one shot on one thread. It gives up if the table lacks the syndrome.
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

    /// Writes the observables that the entry's errors and the deterministic flips give together.
    QEC_HOST_DEVICE void predict(uint32_t set, uint8_t* prediction) const {
        for (uint32_t byte = 0; byte < observable_bytes; ++byte)
            prediction[byte] = deterministic_observables[byte];
        for (; set != 0; set = index.entries[set].rest) {
            const uint32_t error = index.entries[set].error;
            for (uint32_t at = observables.begin(error); at < observables.end(error); ++at)
                util::flip_bit(prediction, observables.entries[at]);
        }
    }
};

/// A body for gpu::enqueue_each(), which decodes the shot at one position of the to-do list.
struct look_up {
    table_view table;
    batch shots;

    QEC_HOST_DEVICE void operator()(size_t position) const {
        if (const size_t shot = shot_to_do(shots, position); shot < shots.num_shots)
            table.decode(shots, shot);
    }
};

/// The device decoder of the lookup tables. One thread of the block does all the work.
struct device_decoder {
    static constexpr unsigned num_threads = 128;
    table_view table;

    static size_t shared_bytes() { return 0; }
    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team block) const {
        if (block.rank == 0)
            table.decode(one_shot, 0);
    }
};

} // namespace gr::qec::decode::lut
