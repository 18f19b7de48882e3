#pragma once

// Lists the types of all device decoders.
//
// A device decoder is a decoder as a function that a kernel's whole thread block calls for one
// shot. It gives the same results as its plan's workers. It is trivially copyable, and has these
// members:
//
//     static constexpr unsigned num_threads;
//     size_t shared_bytes() const;
//     QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team) const;
//
// `one_shot` must be the batch that it was made for, and it takes its shared_bytes() from the start
// of dynamic shared memory. It may also have this function, which one thread calls:
//
//     QEC_HOST_DEVICE const uint32_t* hand_over() const;
//
// If that returns a pointer, another kernel has taken the shot, and the word that it points to is
// odd until the outputs have been written. If it returns null, the block must decode the shot
// itself. Before either, all threads call this function, if the decoder has it:
//
//     QEC_HOST_DEVICE bool predecode(const batch& one_shot, gpu::team) const;
//
// If that returns true, it has written the outputs, and the shot is done.

#include "decode/bp/half2/kernel.h"
#include "decode/bp/reference/kernel.h"
#include "decode/compose/predecoded_device_decoder.h"
#include "decode/lut/table.h"
#include "decode/matching/device_decoder.h"

namespace gr::qec::decode {

/// Calls `visit` with the device decoder that `held` contains, as its own type. It does nothing if
/// `held` contains none of these types.
template <class Visit>
void visit_device_decoder(const std::any& held, Visit visit) {
    const auto try_visit = [&]<class Decoder>(const Decoder* decoder) {
        return decoder != nullptr && (visit(*decoder), true);
    };
    (void)(try_visit(std::any_cast<lut::device_decoder>(&held)) ||
           try_visit(std::any_cast<matching::device_decoder>(&held)) ||
           try_visit(std::any_cast<bp::reference_device_decoder>(&held)) ||
           try_visit(std::any_cast<bp::half2_device_decoder>(&held)) ||
           try_visit(std::any_cast<predecoded_device_decoder>(&held)));
}

} // namespace gr::qec::decode
