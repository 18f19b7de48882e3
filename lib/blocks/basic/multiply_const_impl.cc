// Implements the multiply_const block, which multiplies every number of a stream by a constant.

#include "blocks/basic/arithmetic_itemsize.h"
#include "blocks/ports.h"
#include "kernels/arithmetic.h"

#include <gnuradio/qec/blocks/multiply_const.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <cmath>
#include <mutex>

namespace gr::qec {
namespace {

/// Throws std::invalid_argument unless `constant` is a number of `type`. Integers wrap around, so
/// an integer constant may be in either the signed or the unsigned range of its width.
void check_constant(number_type type, std::complex<double> constant) {
    if (type != number_type::complex64 && constant.imag() != 0)
        throw std::invalid_argument("a complex constant needs complex64 items");
    if (type == number_type::complex64 || type == number_type::float32)
        return;
    const int bits = static_cast<int>(8 * kernels::bytes_of(type));
    const double value = constant.real();
    if (value != std::floor(value) || value < -std::ldexp(1, bits - 1) ||
        value >= std::ldexp(1, bits))
        throw std::invalid_argument(
            fmt::format("the constant must be a whole number of {} bits, not {}", bits, value));
}

/// Enqueues a scaling kernel for each call of work(), with the constant as it is at that time.
class multiply_const_impl final : public multiply_const, public gpu_sync_block {
public:
    multiply_const_impl(number_type type, std::complex<double> constant,
                        const arithmetic_options& options)
        : gr::block("multiply_const", ports_of(arithmetic_itemsize(type, options)),
                    ports_of(arithmetic_itemsize(type, options))),
          gpu_sync_block(options.stream), d_type(type), d_vlen(options.vlen) {
        set_constant(constant);
    }

    void set_constant(std::complex<double> constant) final {
        check_constant(d_type, constant);
        const std::lock_guard lock(d_mutex);
        d_constant = constant;
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const std::lock_guard lock(d_mutex);
        kernels::enqueue(queue(), kernels::scaling{d_type, d_constant.real(), d_constant.imag(),
                                                   inputs[0], outputs[0], num_items * d_vlen});
        return num_items;
    }

    const number_type d_type;
    /// The count of numbers in an item.
    const size_t d_vlen;
    /// Guards d_constant, which any thread may set while the flowgraph runs.
    std::mutex d_mutex;
    std::complex<double> d_constant;
};

} // namespace

multiply_const::sptr multiply_const::make(number_type type, std::complex<double> constant,
                                          const arithmetic_options& options) {
    return gnuradio::make_block_sptr<multiply_const_impl>(type, constant, options);
}

} // namespace gr::qec
