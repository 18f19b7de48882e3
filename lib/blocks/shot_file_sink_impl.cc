// Implements the shot_file_sink block, which writes shots in Stim's formats to a file or a pipe.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "model/io/shot_writer.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/shot_file_sink.h>

#include <fmt/format.h>

namespace gr::qec {
namespace {

/// Passes its input to a shot_writer. The file is opened when the block is made, but it keeps its
/// old contents until the first shot arrives or the run ends without a failure.
class shot_file_sink_impl final : public shot_file_sink, public stream::cpu_block {
public:
    shot_file_sink_impl(std::unique_ptr<shot_writer> writer, size_t num_bits)
        : gr::block("shot_file_sink", ports_of(packed_itemsize(num_bits)), no_ports()),
          d_writer(std::move(writer)) {}

private:
    void acquire() override { claim_file(*this, d_writer->target().identity()); }

    /// Refuses a file that another block of the flowgraph reads or writes. Every block has claimed
    /// its files in acquire() by now, and one of the claims is this block's.
    void begin() override {
        const file& target = d_writer->target();
        if (target.identity() && flowgraph().num_claims(file_resource_name(*target.identity())) > 1)
            throw std::invalid_argument("cannot write '" + target.name() +
                                        "': it is also an input or another output");
    }

    /// Truncates the file on the first call only, so a later run, or one after unlock(), appends.
    /// It is called as late as possible, so that a run whose input is refused destroys no earlier
    /// result.
    void truncate_once() {
        if (!std::exchange(d_was_truncated, true))
            d_writer->target().truncate();
    }

    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        truncate_once();
        d_writer->write(static_cast<const uint8_t*>(inputs[0]), num_items, stop_check());
        return num_items;
    }

    /// Finishes the file if the input ended. If the run was stopped instead, it warns of shots that
    /// the writer still holds.
    void end(bool is_complete) override {
        if (!flowgraph().has_failed())
            truncate_once();
        if (is_complete)
            d_writer->finish(stop_check());
        else if (const size_t held = d_writer->num_held(); held > 0)
            stream::log(
                alias(), spdlog::level::warn,
                fmt::format("{} shots are not written yet: ptb64 holds whole groups of 64", held));
    }

    std::unique_ptr<shot_writer> d_writer;
    bool d_was_truncated = false;
};

} // namespace

shot_file_sink::sptr shot_file_sink::make(const std::string& path, size_t num_bits,
                                          const shot_file_sink_options& options) {
    const shot_layout layout{num_bits, dets_prefix(options.kind)};
    return gnuradio::make_block_sptr<shot_file_sink_impl>(
        std::make_unique<shot_writer>(path, parse_shot_format(options.format), layout), num_bits);
}

} // namespace gr::qec
