// Keeps evenly spaced shots from a stream of unknown length, in bounded memory.

#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <vector>

namespace gr::qec {

/// Keeps every shot at first. Whenever it is full, it drops every second one and doubles the
/// spacing. What it holds depends only on the stream, not on how that was cut into calls of add().
/// Any thread may call its functions.
class shot_subsample {
public:
    explicit shot_subsample(size_t shot_bytes)
        : d_shot_bytes(shot_bytes),
          d_capacity(std::clamp<size_t>(max_bytes / shot_bytes / 2, 1, max_shots / 2) * 2) {}

    /// Takes the stream's next `count` packed items.
    void add(const uint8_t* shots, size_t count) {
        const std::lock_guard lock(d_mutex);
        const uint64_t first = d_num_seen;
        d_num_seen += count;
        for (uint64_t next = num_kept() * d_spacing; next < d_num_seen; next += d_spacing) {
            if (num_kept() == d_capacity)
                drop_every_second();
            const uint8_t* shot = shots + (next - first) * d_shot_bytes;
            d_kept.insert(d_kept.end(), shot, shot + d_shot_bytes);
        }
    }

    /// Returns the kept shots as packed items.
    std::vector<uint8_t> shots() const {
        const std::lock_guard lock(d_mutex);
        return d_kept;
    }

private:
    static constexpr size_t max_shots = 1 << 13;
    static constexpr size_t max_bytes = 8 << 20;

    size_t num_kept() const { return d_kept.size() / d_shot_bytes; }

    void drop_every_second() {
        for (size_t shot = 1; shot < d_capacity / 2; ++shot)
            std::copy_n(&d_kept[2 * shot * d_shot_bytes], d_shot_bytes,
                        &d_kept[shot * d_shot_bytes]);
        d_kept.resize(d_capacity / 2 * d_shot_bytes);
        d_spacing *= 2;
    }

    const size_t d_shot_bytes;
    /// The most shots that are kept. It is even, so that the shot which overfills the subsample has
    /// a place at the doubled spacing.
    const size_t d_capacity;
    mutable std::mutex d_mutex;
    /// Shot k of these is shot k * d_spacing of the stream.
    std::vector<uint8_t> d_kept;
    uint64_t d_spacing = 1;
    uint64_t d_num_seen = 0;
};

} // namespace gr::qec
