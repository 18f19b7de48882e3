// The format of a channel's slots. A stamped slot needs no flag, so a GPU gets a frame with the
// same poll that finds it. Reads over the bus are unordered, so each 8-byte word of the slot's head
// carries a stamp that says which frame it belongs to:
//
//     bits 0-31: four bytes of the frame    32-51: the frame's length    52-63: the lap, plus one
//
// The rest of a frame follows the head as plain bytes, which are written before the head.

#pragma once

#include <gnuradio/qec/ring/detail/position.h>

namespace gr::qec::ring::detail::stamped {

/// The head has one word for each thread of a warp, and holds `head_bytes` bytes of the frame.
constexpr uint32_t head_words = 32;
constexpr uint32_t head_bytes = 4 * head_words;
constexpr uint32_t length_bits = 20;
/// The largest length that a stamp can hold. A longer frame is stamped with this length.
constexpr uint32_t max_length = (1U << length_bits) - 1;
/// Short frames leave the head's last words alone. The whole head is rewritten once in this many
/// laps, so that an old stamp never looks current when the lap count wraps round.
constexpr uint32_t laps_per_refresh = num_laps / 4;

/// Returns the number of 8-byte words that a slot needs for frames of up to `slot_bytes`.
QEC_HOST_DEVICE constexpr uint32_t words_per_slot(uint32_t slot_bytes) {
    return head_words + (slot_bytes - 1) / head_bytes * (head_bytes / 8);
}

/// Starts the poll of a slot. Each thread of the warp loads one word of the head, which it later
/// passes to is_of_lap() and read().
QEC_HOST_DEVICE inline uint64_t poll_word(const uint64_t* slot) {
#ifndef __CUDA_ARCH__
    __builtin_prefetch(slot + 8); // Even the smallest frames fill two cache lines.
#endif
    return load_relaxed(slot[warp::rank()]);
}

/// Returns one more than the lap in which a word was written, or 0 if it was never written.
QEC_HOST_DEVICE inline uint32_t lap_mark_of(uint64_t word) {
    return static_cast<uint32_t>(word >> (32 + length_bits));
}

/// Returns whether the slot's first word, which the warp's leader polled, was written in this lap.
QEC_HOST_DEVICE inline bool is_of_lap(uint64_t polled, uint32_t lap) {
    return warp::from_leader(lap_mark_of(polled)) == lap + 1;
}

/// Copies a slot's frame to `frame`, once is_of_lap() has returned true. It returns the length that
/// was sent, of which at most `slot_bytes` are copied, or `no_frame` if some words have not arrived
/// yet.
QEC_HOST_DEVICE inline uint32_t read(const uint64_t* slot, uint64_t polled, uint32_t slot_bytes,
                                     uint8_t* frame) {
    const uint32_t stamp = warp::from_leader(static_cast<uint32_t>(polled >> 32));
    const uint32_t length = stamp & max_length;
    const uint32_t num_kept_bytes = min_of(length, slot_bytes);
    bool is_whole = true;
    for (uint32_t at = warp::rank(); 4 * at < min_of(num_kept_bytes, head_bytes);
         at += warp::size) {
        const uint64_t word = at == warp::rank() ? polled : load_relaxed(slot[at]);
        is_whole &= word >> 32 == stamp;
        reinterpret_cast<uint32_t*>(frame)[at] = static_cast<uint32_t>(word);
    }
    if (!warp::all(is_whole))
        return no_frame;
    if (num_kept_bytes > head_bytes) {
        fence();
        warp::fetch(frame + head_bytes, reinterpret_cast<const uint8_t*>(slot + head_words),
                    num_kept_bytes - head_bytes);
    }
    return length;
}

/// Writes a frame to a slot, stamped with `lap`. At most `slot_bytes` of it are stored. The host
/// writes the first word last, so a writer that dies leaves a whole frame or none.
QEC_HOST_DEVICE inline void write(uint64_t* slot, uint32_t lap, uint32_t slot_bytes,
                                  const uint8_t* frame, uint32_t length) {
    const uint32_t num_kept_bytes = min_of(length, slot_bytes);
    if (num_kept_bytes > head_bytes) {
        warp::copy(reinterpret_cast<uint8_t*>(slot + head_words), frame + head_bytes,
                   num_kept_bytes - head_bytes);
        fence();
    }
    const uint64_t stamp = uint64_t{(lap + 1) << length_bits | min_of(length, max_length)} << 32;
    const auto write_word = [&](uint32_t at) {
        store_relaxed(
            slot[at],
            stamp | (4 * at < num_kept_bytes ? reinterpret_cast<const uint32_t*>(frame)[at] : 0));
    };
    const uint32_t count =
        lap % laps_per_refresh == 0 ? head_words : (min_of(num_kept_bytes, head_bytes) + 3) / 4;
#ifdef __CUDA_ARCH__
    if (warp::rank() < count || warp::rank() == 0)
        write_word(warp::rank());
#else
    for (uint32_t at = 1; at < count; ++at)
        write_word(at);
    write_word(0);
#endif
}

} // namespace gr::qec::ring::detail::stamped
