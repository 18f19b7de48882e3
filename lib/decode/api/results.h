#pragma once

// How a decoder reads its to-do list and writes a shot's results, on either back end. The JIT BP
// kernel repeats these few lines, because NVRTC cannot include them.

#include <gnuradio/qec/decode/batch.h>
#include <gnuradio/qec/decode/parameters.h>

#include <cmath>

namespace gr::qec::decode {

/// The server puts this in a shot's status first, so it is left there if the decoder is stopped.
inline constexpr uint8_t unfinished = 0xFF;

/// The number of shots to decode. It reads the device's memory, so only that device may call it.
QEC_HOST_DEVICE inline size_t num_to_do(const batch& shots) {
    return shots.todo.shots != nullptr ? *shots.todo.count : shots.num_shots;
}

/// The shot at that position of the to-do list. Past the list's end, it is at least `num_shots`.
QEC_HOST_DEVICE inline size_t shot_to_do(const batch& shots, size_t position) {
    if (shots.todo.shots == nullptr)
        return position;
    return position < *shots.todo.count ? shots.todo.shots[position] : shots.num_shots;
}

/// Writes those of a shot's status, weight and iterations that the batch asks for. One thread calls
/// it. The weight counts only for a solved shot.
QEC_HOST_DEVICE inline void write_result(const batch& shots, size_t shot, shot_status status,
                                         double weight, uint32_t iterations = 0) {
    if (shots.status != nullptr)
        shots.status[shot] = static_cast<uint8_t>(status);
    if (shots.weight != nullptr)
        shots.weight[shot] = status == shot_status::solved ? weight : HUGE_VAL;
    if (shots.iterations != nullptr)
        shots.iterations[shot] = iterations;
}

/// Whether the batch asks for the marginals of a shot that ends with that status.
QEC_HOST_DEVICE inline bool wants_marginals(const batch& shots, shot_status status) {
    return shots.marginals != nullptr &&
           (status == shot_status::gave_up || !shots.skips_solved_marginals);
}

} // namespace gr::qec::decode
