// Implements the noise_source block, which outputs Gaussian or uniform noise.

#include "blocks/control_port.h"
#include "blocks/ports.h"
#include "blocks/seed.h"
#include "gpu/for_each.h"
#include "kernels/noise.h"

#include <gnuradio/qec/blocks/noise_source.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <atomic>
#include <numbers>

namespace gr::qec {
namespace {

/// Treats its output as a stream of floats, of which a complex number has two.
class noise_source_impl final : public noise_source, public gpu_sync_block {
public:
    noise_source_impl(number_type type, double amplitude, const noise_source_options& options)
        : gr::block("noise_source", no_ports(),
                    ports_of(checked_size("vlen", options.vlen, kernels::bytes_of(type)))),
          gpu_sync_block(options.stream), d_is_complex(type == number_type::complex64),
          d_floats_per_item(options.vlen * (d_is_complex ? 2 : 1)),
          d_body{.is_uniform = options.distribution == "uniform",
                 .seed = seed_or_random(options.seed)} {
        set_amplitude(amplitude);
        add_number_port(*this, "amplitude", [this](double value) { set_amplitude(value); });
    }

    uint64_t seed() const override { return d_body.seed; }

    void set_amplitude(double amplitude) final {
        if (!(amplitude >= 0) || !std::isfinite(static_cast<float>(amplitude)))
            throw std::invalid_argument(
                fmt::format("amplitude must be finite and 0 or more, not {}", amplitude));
        d_scale = static_cast<float>(d_is_complex ? amplitude / std::numbers::sqrt2 : amplitude);
    }

private:
    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        // On the host back end, fewer pairs than this are not worth another thread.
        constexpr size_t pairs_per_host_task = 1 << 14;
        d_body.scale = d_scale;
        d_body.count = num_items * d_floats_per_item;
        d_body.out = static_cast<float*>(outputs[0]);
        gpu::enqueue_each(queue(), d_body.num_pairs(), d_body, pairs_per_host_task);
        d_body.first += d_body.count;
        return num_items;
    }

    const bool d_is_complex;
    const size_t d_floats_per_item;
    /// The kernel's arguments. work() fills in each call's buffer, and advances the position.
    kernels::noise_body d_body;
    /// The scale of the next call. It is atomic because any thread may call set_amplitude().
    std::atomic<float> d_scale;
};

} // namespace

noise_source::sptr noise_source::make(number_type type, double amplitude,
                                      const noise_source_options& options) {
    if (type != number_type::float32 && type != number_type::complex64)
        throw std::invalid_argument("the dtype of noise must be float32 or complex64");
    if (options.distribution != "gaussian" && options.distribution != "uniform")
        throw std::invalid_argument(fmt::format(
            "distribution must be gaussian or uniform, not '{}'", options.distribution));
    return gnuradio::make_block_sptr<noise_source_impl>(type, amplitude, options);
}

} // namespace gr::qec
