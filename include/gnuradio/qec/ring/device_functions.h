/*!
 * \file
 * \brief Turns your own device code into functions that a device dispatcher can run.
 */

#pragma once

#include <gnuradio/qec/ring/detail/device_loop.h>
#include <gnuradio/qec/ring/handler.h>

namespace gr::qec::ring {

/*!
 * \brief Compiles a device dispatcher's kernel around a set of your functions.
 *
 * A function is a trivially copyable type with one of these operators, marked QEC_HOST_DEVICE:
 *
 *     void operator()(call&);             // on one thread
 *     void operator()(call&, gpu::team);  // on a whole block; needs `num_threads`
 *
 * The kernel's thread block has the largest `static constexpr unsigned num_threads` of the set,
 * rounded up to whole warps. Call bind() in a .cu file. In a .cc file, the result runs only on the
 * host back end.
 *
 * \tparam Functions The types of all device functions that one dispatcher will run.
 */
template <class... Functions>
struct device_functions {
    /*!
     * \brief Makes the action that runs one function of the set.
     *
     * \param object The function object. It is copied to the device, and lives there for the run.
     * \return The action, for a handler to return.
     */
    template <class Function, bool WithCuda = gpu::detail::can_launch_on_cuda>
    static device_function bind(const Function& object) {
        static_assert((std::is_same_v<Function, Functions> || ...), "it is not one of this set");
        uint32_t index = 0;
        (void)((std::is_same_v<Function, Functions> || (++index, false)) || ...);
        return {
            gpu::detail::make_persistent_code<detail::device_loop<false, Functions...>, WithCuda>(),
            gpu::detail::make_persistent_code<detail::device_loop<true, Functions...>, WithCuda>(),
            index, detail::bytes_of(object)};
    }
};

} // namespace gr::qec::ring
