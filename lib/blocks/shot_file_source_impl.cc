// Implements the shot_file_source block, which reads shots in Stim's formats from a file or a pipe.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/shot_budget.h"
#include "blocks/source_controls.h"
#include "model/io/shot_reader.h"
#include "model/io/shot_subsample.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/shot_file_source.h>

#include <chrono>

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

    uint64_t count_shots() override { return count_shots_until({}).first; }

    /// Reads and discards the rest of the file, about 1 MiB of items at a time, unless `stop` ends
    /// that first. It is not asked about a regular file. Returns the number of shots, and whether
    /// the file has ended.
    std::pair<uint64_t, bool> count_shots_until(const qec::stop_check& stop) {
        const size_t max_shots = 1 + (size_t{1} << 20) / item_bytes();
        std::vector<uint8_t> discarded(max_shots * item_bytes());
        const bool may_be_endless = stop && !d_reader->source().identity();
        while (d_reader->read(discarded.data(), nullptr, max_shots, stop) > 0)
            if (may_be_endless && stop())
                break;
        return {d_reader->num_shots(), d_reader->at_end()};
    }

    void keep_subsample() { d_subsample.emplace(item_bytes()); }
    std::vector<uint8_t> subsample() const {
        return d_subsample ? d_subsample->shots() : std::vector<uint8_t>();
    }

private:
    size_t item_bytes() const { return output_signature()->sizeof_stream_item(0); }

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
            if (d_subsample)
                d_subsample->add(shots, count);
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
    std::optional<shot_subsample> d_subsample;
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

/// Makes the source keep evenly spaced shots of output 0, in bounded memory.
void keep_subsample(shot_file_source& source) {
    dynamic_cast<shot_file_source_impl&>(source).keep_subsample();
}

/// Returns the shots that have been kept so far, as packed items.
std::vector<uint8_t> subsample_of(shot_file_source& source) {
    return dynamic_cast<shot_file_source_impl&>(source).subsample();
}

/// Reads the rest of the file to count its shots, but gives up on a pipe or a device after
/// `seconds`.
std::pair<uint64_t, bool> count_shots_within(shot_file_source& source, double seconds) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    return dynamic_cast<shot_file_source_impl&>(source).count_shots_until(
        [&] { return std::chrono::steady_clock::now() > deadline; });
}

} // namespace gr::qec
