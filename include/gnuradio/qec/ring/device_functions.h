#pragma once

#include <gnuradio/qec/ring/detail/device_loop.h>
#include <gnuradio/qec/ring/handler.h>

namespace gr::qec::ring {

/*!
 * \brief Compiles a device dispatcher's kernel around your functions.
 *
 * A function is a trivially copyable type with one of these, marked QEC_HOST_DEVICE:
 *
 *     void operator()(call&);             // on one thread
 *     void operator()(call&, gpu::team);  // on a whole block; needs `num_threads`
 *
 * The block has the largest `static constexpr unsigned num_threads` of the set, in whole warps.
 * Call bind() in a .cu file; in a .cc file it serves the host back end alone.
 */
template <class... Functions>
struct device_functions {
    /// The object is copied to the device, and lives there for the run.
    template <class Function, bool WithCuda = gpu::detail::reaches_cuda>
    static device_function bind(const Function& object) {
        static_assert((std::is_same_v<Function, Functions> || ...), "it is not one of this set");
        uint32_t index = 0;
        (void)((std::is_same_v<Function, Functions> || (++index, false)) || ...);
        return {gpu::detail::code_of<detail::device_loop<false, Functions...>, WithCuda>(),
                gpu::detail::code_of<detail::device_loop<true, Functions...>, WithCuda>(), index,
                detail::bytes_of(object)};
    }
};

} // namespace gr::qec::ring
