#pragma once

// Read-modify-write operations on memory that belongs to one team. They are atomic on a GPU. On the
// host a team is one thread, so they are plain. Each returns the word's earlier value.

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <type_traits>

namespace gr::qec::decode {

#ifdef __CUDACC__
/// Returns the word as the unsigned type of its size that CUDA's atomic functions take.
template <class T>
__device__ auto* as_cuda_word(T& word) {
    return reinterpret_cast<std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>*>(
        &word);
}
#endif

/// Stores `value` in `word`, and returns the earlier value.
template <class T>
QEC_HOST_DEVICE T team_exchange(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicExch(as_cuda_word(word), value);
#else
    const T earlier = word;
    word = value;
    return earlier;
#endif
}

template <class T>
QEC_HOST_DEVICE T team_add(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicAdd(as_cuda_word(word), value);
#else
    return team_exchange(word, word + value);
#endif
}

template <class T>
QEC_HOST_DEVICE T team_xor(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicXor(as_cuda_word(word), value);
#else
    return team_exchange(word, word ^ value);
#endif
}

template <class T>
QEC_HOST_DEVICE T team_or(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicOr(as_cuda_word(word), value);
#else
    return team_exchange(word, word | value);
#endif
}

template <class T>
QEC_HOST_DEVICE T team_and(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicAnd(as_cuda_word(word), value);
#else
    return team_exchange(word, word & value);
#endif
}

/// Neither number may be negative.
template <class T>
QEC_HOST_DEVICE T team_max(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicMax(as_cuda_word(word), value);
#else
    return team_exchange(word, value > word ? value : word);
#endif
}

/// T must be unsigned.
template <class T>
QEC_HOST_DEVICE T team_min(T& word, std::common_type_t<T> value) {
#ifdef __CUDA_ARCH__
    return atomicMin(as_cuda_word(word), value);
#else
    return team_exchange(word, value < word ? value : word);
#endif
}

} // namespace gr::qec::decode
