// Implements the postselect block, which discards shots by their gaps or by their detectors. The
// number of shots that it keeps decides what the blocks after it are given, so the host must know
// it, and the block runs on the CPU.

#include "blocks/control_port.h"
#include "blocks/ports.h"
#include "pipeline/counting.h"
#include "stream/block_lifecycle.h"
#include "stream/cuda_buffer.h"

#include <gnuradio/qec/blocks/postselect.h>

#include <algorithm>
#include <atomic>

namespace gr::qec {
namespace {

/// Returns a signature with a port for each of those sizes, after one of `first_size` unless that
/// is 0.
io_signature::sptr ports_for(size_t first_size, const std::vector<size_t>& itemsizes) {
    if (itemsizes.empty())
        throw std::invalid_argument("postselect needs the item size of at least one stream");
    std::vector<int> sizes;
    if (first_size != 0)
        sizes.push_back(checked_size("the mask's size", first_size));
    for (const size_t size : itemsizes)
        sizes.push_back(checked_size("itemsize", size));
    return listed_ports(sizes, static_cast<int>(sizes.size()));
}

/// Keeps or discards each shot by its first input, which is a packed item to test against a mask,
/// or else a gap. It passes on the kept shots' items of the other inputs.
class postselect_impl final : public postselect {
public:
    postselect_impl(const std::vector<size_t>& itemsizes, const postselect_options& options)
        : gr::block(
              "postselect",
              ports_for(options.mask.empty() ? sizeof(float) : options.mask.size(), itemsizes),
              stream::cuda_buffer::typed(ports_for(0, itemsizes))),
          d_itemsizes(itemsizes), d_mask(options.mask), d_mask_bytes(options.mask.size()) {
        set_min_gap(options.min_gap);
        add_number_port(*this, "min_gap", [this](double min_gap) { set_min_gap(min_gap); });
        set_tag_propagation_policy(TPP_DONT);
    }

    uint64_t num_kept() const override { return d_num_kept; }
    uint64_t num_discarded() const override { return d_num_discarded; }

    void set_min_gap(double min_gap) override {
        if (!(min_gap >= 0))
            throw std::invalid_argument(fmt::format("min_gap must be 0 or more, not {}", min_gap));
        if (min_gap != 0 && d_mask_bytes != 0)
            throw std::invalid_argument("give min_gap or mask, not both: use a block for each");
        d_min_gap = min_gap;
    }

    bool check_topology(int /*num_inputs*/, int /*num_outputs*/) override {
        d_lifecycle.join_flowgraph([] {});
        return true;
    }
    bool start() override {
        return d_lifecycle.start([] {});
    }
    bool stop() override {
        return d_lifecycle.stop([](bool /*is_complete*/) {});
    }

    /// The default forecast offers an input item for each output item, so all shots may be kept.
    int general_work(int num_items, gr_vector_int& /*num_available*/,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        return d_lifecycle.work([&] {
            const size_t num_kept = filter(num_items, inputs, outputs);
            d_num_kept += num_kept;
            d_num_discarded += num_items - num_kept;
            consume_each(num_items);
            return static_cast<int>(num_kept);
        });
    }

private:
    bool is_kept(const void* first_input, size_t shot, double min_gap) const {
        if (d_mask_bytes == 0)
            return pipeline::checked_gap(first_input, shot, d_num_earlier) >= min_gap;
        return !d_mask.is_hit_by(static_cast<const uint8_t*>(first_input) + shot * d_mask_bytes);
    }

    /// Copies each run of kept shots, and returns their number.
    size_t filter(size_t num_shots, const gr_vector_const_void_star& inputs,
                  const gr_vector_void_star& outputs) {
        const double min_gap = d_min_gap;
        d_num_earlier = nitems_read(0);
        size_t num_kept = 0;
        for (size_t first = 0; first < num_shots;) {
            size_t end = first;
            while (end < num_shots && is_kept(inputs[0], end, min_gap))
                ++end;
            for (size_t port = 0; port < outputs.size(); ++port) {
                const size_t size = d_itemsizes[port];
                std::copy_n(static_cast<const uint8_t*>(inputs[1 + port]) + first * size,
                            (end - first) * size,
                            static_cast<uint8_t*>(outputs[port]) + num_kept * size);
            }
            num_kept += end - first;
            first = end + 1;
        }
        return num_kept;
    }

    stream::block_lifecycle d_lifecycle{*this};
    const std::vector<size_t> d_itemsizes;
    const pipeline::bit_mask d_mask;
    /// The size of the first input's items if there is a mask, and otherwise 0.
    const size_t d_mask_bytes;
    /// The shots of this run before the present call.
    uint64_t d_num_earlier = 0;
    /// Any thread may use these three while the flowgraph runs.
    std::atomic<double> d_min_gap = 0;
    std::atomic<uint64_t> d_num_kept = 0;
    std::atomic<uint64_t> d_num_discarded = 0;
};

} // namespace

postselect::sptr postselect::make(const std::vector<size_t>& itemsizes,
                                  const postselect_options& options) {
    return gnuradio::make_block_sptr<postselect_impl>(itemsizes, options);
}

} // namespace gr::qec
