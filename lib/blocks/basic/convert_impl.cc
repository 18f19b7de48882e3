// Implements the convert block, which scales numbers and changes their type.

#include "blocks/ports.h"
#include "gpu/for_each.h"
#include "kernels/conversion.h"

#include <gnuradio/qec/blocks/convert.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <atomic>

namespace gr::qec {
namespace {

bool is_complex(number_type type) { return type == number_type::complex64; }

/// Returns the signature of the side whose numbers have that type.
io_signature::sptr converter_port(number_type type, const convert_options& options) {
    const size_t num_parts = options.interleaved && !is_complex(type) ? 2 : 1;
    return ports_of(checked_size("vlen", options.vlen, num_parts * kernels::bytes_of(type)));
}

/// Enqueues one kernel for each call of work(). Where both sides hold pairs, it converts each part
/// as a real number.
class convert_impl final : public convert, public gpu_sync_block {
public:
    convert_impl(number_type from, number_type to, const convert_options& options)
        : gr::block("convert", converter_port(from, options), converter_port(to, options)),
          gpu_sync_block(options.stream),
          d_has_pairs(options.interleaved || (is_complex(from) && is_complex(to))),
          d_indices_per_item(options.vlen * (d_has_pairs ? 2 : 1)),
          d_body{from, to, is_complex(from) && !d_has_pairs, is_complex(to) && !d_has_pairs} {
        set_scale(options.scale);
    }

    void set_scale(double scale) final {
        if (!std::isfinite(scale))
            throw std::invalid_argument(fmt::format("scale must be finite, not {}", scale));
        d_scale = scale;
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // On the host back end, fewer numbers than this are not worth another thread.
        constexpr size_t numbers_per_host_task = 1 << 18;
        d_body.scale = d_scale;
        d_body.in = inputs[0];
        d_body.out = outputs[0];
        gpu::enqueue_each(queue(), num_items * d_indices_per_item, d_body, numbers_per_host_task);
        return num_items;
    }

    const bool d_has_pairs;
    const size_t d_indices_per_item;
    /// The kernel's arguments, in which work() fills in each call's buffers.
    kernels::conversion_body d_body;
    /// The scale of the next call. It is atomic because any thread may call set_scale().
    std::atomic<double> d_scale;
};

} // namespace

convert::sptr convert::make(number_type from, number_type to, const convert_options& options) {
    if (options.interleaved && is_complex(from) == is_complex(to))
        throw std::invalid_argument("interleaved needs one real dtype, and complex64 as the other");
    return gnuradio::make_block_sptr<convert_impl>(from, to, options);
}

} // namespace gr::qec
