#pragma once

// Wrappers for the PTX instructions that Relay-BP's JIT kernel is made of, so that NVRTC needs no
// CUDA headers. A word holds two half-precision numbers, one in each half2 lane.

#include "decode/bp/jit/arguments.h"
// program.cc writes this header, with the compute capability whose instructions may be used.
#include "generation.h"

namespace gr::qec::decode::bp::jit {

constexpr word sign_bits = 0x8000'8000;
/// A message to a check carries its column's decision in its lowest bit.
constexpr word decision_bits = 0x0001'0001;
constexpr word all_lanes = ~0U;

#define QEC_INLINE __device__ __forceinline__

/// The mask of the 16 bits of that half2 lane.
QEC_INLINE word half_of(word half_lane) { return 0xffffU << 16 * half_lane; }

/// The smaller magnitude, with the product of the signs. This is min-sum's check rule for two
/// messages. It is one instruction, except on an A100.
QEC_INLINE word signed_min(word one, word other) {
    word result;
#if QEC_COMPUTE_CAPABILITY >= 86
    asm("min.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(result) : "r"(one), "r"(other));
#else
    // A product has the right sign even if it overflows, and is made by another unit of the GPU.
    asm("{ .reg .b32 a, b, least, product; abs.f16x2 a, %1; abs.f16x2 b, %2; min.f16x2 least, a, b;"
        "mul.rn.f16x2 product, %1, %2; lop3.b32 %0, %3, product, least, 0xca; }"
        : "=r"(result)
        : "r"(one), "r"(other), "n"(sign_bits));
#endif
    return result;
}

/// Returns `factor * other + term` in each half2 lane, rounded once.
QEC_INLINE word multiply_add(word factor, word other, word term) {
    word result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(factor), "r"(other), "r"(term));
    return result;
}

/// Returns `term + factor * (value - term)`, where `term` has that half of `pair` in both lanes.
QEC_INLINE word blend(word factor, word value, word pair, word half) {
    word result;
#define QEC_BLEND(which)                                                                           \
    asm volatile("{ .reg .b16 low, high; .reg .b32 term, gap; mov.b32 {low, high}, %3;"            \
                 "mov.b32 term, {" which ", " which "}; sub.rn.f16x2 gap, %2, term;"               \
                 "fma.rn.f16x2 %0, %1, gap, term; }"                                               \
                 : "=r"(result)                                                                    \
                 : "r"(factor), "r"(value), "r"(pair))
    if (half == 0)
        QEC_BLEND("low");
    else
        QEC_BLEND("high");
    return result;
}

/// Returns all ones in each half2 lane whose value is 0 or less, and zeros in the others.
QEC_INLINE word not_positive(word value) {
    word result;
    asm("set.le.u32.f16x2 %0, %1, %2;" : "=r"(result) : "r"(value), "r"(0));
    return result;
}

/// Takes each bit from `where_set` if `mask` has it, and otherwise from `elsewhere`.
QEC_INLINE word choose(word mask, word where_set, word elsewhere) {
    word result;
    asm("lop3.b32 %0, %1, %2, %3, 0xca;"
        : "=r"(result)
        : "r"(mask), "r"(where_set), "r"(elsewhere));
    return result;
}

// The next two functions access a slot, which is a word of the shared memory at `base`. Its number
// is in that half of `pair`. A dot product picks and scales the number in one instruction.
// The store uses other constants than the load, or the compiler would keep every address in a
// register.

QEC_INLINE word load_slot(word base, word pair, word half) {
    word value;
    asm volatile("{ .reg .b32 at; dp2a.lo.u32.u32 at, %1, %2, %3; ld.shared.b32 %0, [at]; }"
                 : "=r"(value)
                 : "r"(pair), "r"(0x404U << 16 | 4U << 8 * half), "r"(base));
    return value;
}

QEC_INLINE void store_slot(word base, word pair, word half, word value) {
    asm volatile(
        "{ .reg .b32 at; dp2a.lo.u32.u32 at, %1, %2, %3; st.shared.b32 [at], %0; }" ::"r"(value),
        "r"(pair), "r"(4U << 8 * half), "r"(base));
}

/// Stores to a slot only if its shared address is below `end`.
QEC_INLINE void store_slot_below(word base, word pair, word half, word value, word end) {
    asm volatile("{ .reg .b32 at; .reg .pred is_below; dp2a.lo.u32.u32 at, %1, %2, %3;"
                 "setp.lt.u32 is_below, at, %4; @is_below st.shared.b32 [at], %0; }" ::"r"(value),
                 "r"(pair), "r"(4U << 8 * half), "r"(base), "r"(end));
}

/// A number as a type, so that a generic lambda can use it at compile time.
template <word Value>
struct constant {
    static constexpr word value = Value;
};

/// Calls `body` with each constant from First up to, but not including, End. The front end unrolls
/// this loop, which takes the compiler a fraction of the time of `#pragma unroll`.
template <word First, word End, class Body>
QEC_INLINE void repeat(const Body& body) {
    if constexpr (First + 1 == End) {
        body(constant<First>());
    } else if constexpr (First < End) {
        repeat<First, (First + End) / 2>(body);
        repeat<(First + End) / 2, End>(body);
    }
}

/// Starts to load that address into the L1 cache.
QEC_INLINE void prefetch_l1(const word* at) { asm volatile("prefetch.global.L1 [%0];" ::"l"(at)); }

/// Reads the GPU's global timer.
QEC_INLINE unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/// Converts a pointer to an address in the shared state space.
QEC_INLINE word shared_address(const void* pointer) {
    return static_cast<word>(__cvta_generic_to_shared(pointer));
}

/// Returns a value that the whole warp shares, in such a way that the compiler keeps it in a
/// register and does not compute it again.
QEC_INLINE word pinned(word value) { return __shfl_sync(all_lanes, value, 0); }

#if __CUDA_ARCH__ >= 900
/// The address of that block's copy of a shared variable, within the cluster.
QEC_INLINE word address_in(word block, word address) {
    word result;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(result) : "r"(address), "r"(block));
    return result;
}

/// Loads four words from the shared memory of that block of the cluster.
QEC_INLINE uint4 load_from(word block, word address) {
    uint4 four;
    asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w)
                 : "r"(address_in(block, address)));
    return four;
}

/// An mbarrier that counts the bytes which other blocks of a cluster send, so that none of them
/// needs a fence.
struct transaction_barrier {
    unsigned long long barrier;

    /// Initialises the barrier. One thread calls it.
    QEC_INLINE void open() {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(this))
                     : "memory");
    }

    /// Says how many bytes complete the current phase. One thread calls it, once in each phase.
    QEC_INLINE void expect(word bytes) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
            "r"(bytes)
            : "memory");
    }

    /// Stores the value at shared address `to` of that block, and counts it in that block's copy of
    /// this barrier.
    QEC_INLINE void send(word block, word to, word value) {
        asm volatile(
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                address_in(block, to)),
            "r"(value), "r"(address_in(block, shared_address(this)))
            : "memory");
    }

    QEC_INLINE void send(word block, word to, uint4 four) {
        asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], "
                     "{%1, %2, %3, %4}, [%5];" ::"r"(address_in(block, to)),
                     "r"(four.x), "r"(four.y), "r"(four.z), "r"(four.w),
                     "r"(address_in(block, shared_address(this)))
                     : "memory");
    }

    /// Waits until the phase of that number is complete.
    QEC_INLINE void await(word phase) {
        asm volatile(
            "{ .reg .pred is_in; again: mbarrier.try_wait.parity.shared::cta.b64 is_in, [%0], %1;"
            "@!is_in bra again; }" ::"r"(shared_address(this)),
            "r"(phase % 2)
            : "memory");
    }
};

/// A barrier for the whole cluster that orders all memory, and so is slow.
QEC_INLINE void sync_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// A pointer to that block's copy of a shared variable.
template <class T>
QEC_INLINE T* map_to_block(word block, T* pointer) {
    return static_cast<T*>(__cluster_map_shared_rank(pointer, block));
}
#endif

} // namespace gr::qec::decode::bp::jit
