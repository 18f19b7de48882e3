#pragma once

#include "decode/bp/half2/kernel.h"
#include "decode/bp/reference/kernel.h"
#include "decode/lut/table.h"
#include "decode/matching/core.h"

// A core is a decoder as a function that a kernel's whole block calls, with the same results as its
// plan's workers. It is trivially copyable, and has:
//
//     static constexpr unsigned num_threads;
//     size_t shared_bytes() const;  // which it takes from the start of dynamic shared memory
//     QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team) const;
//
// The shot is the one that it was made for. It may also have this, for one thread:
//
//     QEC_HOST_DEVICE const uint32_t* hand_over() const;
//
// Unless that returns null, another kernel has taken the shot, and the word is odd until the
// outputs are there.

namespace gr::qec::decode {

/// Calls `visit` with the core that `held` has.
template <class Visit>
void visit_core(const std::any& held, Visit visit) {
    const auto tries = [&]<class Core>(const Core* core) {
        return core != nullptr && (visit(*core), true);
    };
    (void)(tries(std::any_cast<lut::core>(&held)) || tries(std::any_cast<matching::core>(&held)) ||
           tries(std::any_cast<bp::plain_core>(&held)) ||
           tries(std::any_cast<bp::packed_core>(&held)));
}

} // namespace gr::qec::decode
