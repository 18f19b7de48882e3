// Implements the shot_file_source block, which reads shots in Stim's formats from a file or a pipe.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/shot_budget.h"
#include "model/io/shot_reader.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/shot_file_source.h>

namespace gr::qec {
namespace {

/// Returns the item size of each output: the shots, and the appended observables if there are any.
std::vector<int> output_sizes(const shot_layout& layout) {
    if (layout.num_appended == 0)
        return {packed_itemsize(layout.num_bits)};
    return {packed_itemsize(layout.num_bits), packed_itemsize(layout.num_appended)};
}

/// Has a shot_reader parse shots into the output buffers, until the file ends or `num_shots` have
/// been produced.
class shot_file_source_impl final : public shot_file_source, public stream::cpu_block {
public:
    shot_file_source_impl(std::unique_ptr<shot_reader> reader, const shot_layout& layout,
                          const shot_file_source_options& options)
        : gr::block("shot_file_source", no_ports(), listed_ports(output_sizes(layout), 1)),
          d_reader(std::move(reader)), d_budget(options.num_shots), d_repeat(options.repeat) {}

    uint64_t count_shots() override {
        d_reader->skip_rest({});
        return d_reader->num_shots();
    }

private:
    /// Claims the file, so that no sink of the flowgraph overwrites it.
    void acquire() override { claim_file(*this, d_reader->source().identity()); }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const size_t max_shots = d_budget.allowed(num_items);
        auto* shots = static_cast<uint8_t*>(outputs[0]);
        // A silent pipe must not keep the flowgraph running once its shots are no longer wanted.
        const auto stop = [this, is_stopping = stop_check()] {
            return is_stopping() || stream::has_reader_ended(*this);
        };
        while (max_shots > 0) {
            const size_t count =
                d_reader->read(shots, optional_output(outputs, 1), max_shots, stop);
            if (count > 0 || !d_reader->at_end())
                return d_budget.spend(count);
            // An empty file is not repeated, because this loop would never end.
            if (!d_repeat || d_reader->num_shots() == 0)
                break;
            d_reader->rewind();
        }
        return WORK_DONE;
    }

    std::unique_ptr<shot_reader> d_reader;
    /// Counts shots towards the `num_shots` limit.
    shot_budget d_budget;
    /// Whether the file is read again from its start when it ends.
    bool d_repeat;
};

} // namespace

shot_file_source::sptr shot_file_source::make(const std::string& path, size_t num_bits,
                                              const shot_file_source_options& options) {
    const shot_layout layout{num_bits, dets_prefix(options.kind), options.appended_observables};
    auto reader = std::make_unique<shot_reader>(path, parse_shot_format(options.format), layout);
    if (options.repeat && !reader->source().identity())
        throw std::invalid_argument(reader->source().name() +
                                    " is not a regular file, so it cannot be repeated");
    return gnuradio::make_block_sptr<shot_file_source_impl>(std::move(reader), layout, options);
}

} // namespace gr::qec
