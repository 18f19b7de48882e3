// Implements the detection_events block, which turns raw measurements into detection events and
// observable flips, as `stim m2d` does. Each output bit is the parity of some measurements and
// sweep bits, inverted where that parity is 1 without noise.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "kernels/parity_map.h"
#include "model/circuit/detector_matrix.h"
#include "model/dem/model_data.h"
#include "stream/cuda_buffer.h"
#include "stream/log.h"

#include <gnuradio/qec/blocks/detection_events.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Returns the block's inputs: the measurements, and the sweep bits if there are any.
io_signature::sptr input_ports(const detector_matrix& matrix) {
    if (matrix.num_sweep_bits == 0)
        return listed_ports({packed_itemsize(matrix.num_measurements)}, 1);
    return listed_ports(
        {packed_itemsize(matrix.num_measurements), packed_itemsize(matrix.num_sweep_bits)}, 2);
}

/// Returns the block's outputs: the detectors, and an optional port for the observables if the
/// matrix has them.
io_signature::sptr output_ports(const detector_matrix& matrix) {
    std::vector<int> sizes;
    for (const parity_matrix& output : matrix.outputs)
        sizes.push_back(packed_itemsize(output.rows.size()));
    return listed_ports(sizes, 1);
}

/// Enqueues one sparse matrix product modulo 2 for each connected output.
class detection_events_impl final : public detection_events, public gpu_sync_block {
public:
    detection_events_impl(const detector_matrix& matrix, std::optional<file_identity> source_file,
                          const stream_options& options)
        : gr::block("detection_events", input_ports(matrix), output_ports(matrix)),
          gpu_sync_block(options), d_source_file(source_file) {
        for (const parity_matrix& output : matrix.outputs)
            d_maps.emplace_back(where(), output.rows, output.inverted_rows, matrix.num_measurements,
                                matrix.num_sweep_bits);
    }

private:
    void acquire() override { claim_file(*this, d_source_file); }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // Without sweep bits there is one input, and the kernel never reads `second`.
        for (size_t port = 0; port < outputs.size(); ++port)
            d_maps[port].enqueue(queue(), {.first = static_cast<const uint8_t*>(inputs.front()),
                                           .second = static_cast<const uint8_t*>(inputs.back()),
                                           .out = static_cast<uint8_t*>(outputs[port]),
                                           .num_items = static_cast<size_t>(num_items)});
        return num_items;
    }

    /// Warns if one input ended while the other still had shots, which suggests mismatched inputs.
    void end(bool is_complete) override {
        if (!is_complete || stream::num_inputs(*this) == 1)
            return;
        const auto stop_check = [this] { return should_stop(); };
        for (const int port : {0, 1})
            if (stream::is_input_exhausted(*this, 1 - port) &&
                stream::has_items_left(*this, port, stop_check))
                stream::log(alias(), spdlog::level::warn,
                            fmt::format("ended after {} shots, but the {} input has more",
                                        nitems_read(port), port == 0 ? "measurements" : "sweep"));
    }

    /// The file that the circuit was read from, if any. It is claimed so that no sink overwrites
    /// it.
    std::optional<file_identity> d_source_file;
    /// The parity matrix of each output port, in the memory of the block's device.
    std::vector<kernels::parity_map> d_maps;
};

} // namespace

detection_events::sptr detection_events::make(const circuit& circuit,
                                              const detection_events_options& options) {
    return gnuradio::make_block_sptr<detection_events_impl>(detector_matrix_of(circuit),
                                                            origin_of(circuit), options.stream);
}

detection_events::sptr detection_events::make(const std::vector<std::vector<uint32_t>>& matrix,
                                              size_t num_measurements,
                                              const detection_events_options& options) {
    return gnuradio::make_block_sptr<detection_events_impl>(
        detector_matrix_of(matrix, num_measurements), std::nullopt, options.stream);
}

} // namespace gr::qec
