#include "blocks/common.h"
#include "kernels/parity_map.h"
#include "model/detector_matrix.h"
#include "model/model_data.h"
#include "stream/gpu_block.h"

#include <gnuradio/qec/blocks/detection_events.h>

namespace gr::qec {
namespace {

io_signature::sptr inputs_of(const detector_matrix& matrix) {
    if (matrix.num_sweep_bits == 0)
        return stream::cuda_buffer::signature({port_size(matrix.num_measurements)}, 1);
    return stream::cuda_buffer::signature(
        {port_size(matrix.num_measurements), port_size(matrix.num_sweep_bits)}, 2);
}

io_signature::sptr outputs_of(const detector_matrix& matrix) {
    std::vector<int> sizes;
    for (const parity_matrix& output : matrix.outputs)
        sizes.push_back(port_size(output.rows.size()));
    return stream::cuda_buffer::signature(sizes, 1);
}

class detection_events_impl final : public detection_events, public stream::gpu_block {
public:
    detection_events_impl(const detector_matrix& matrix, std::optional<file_identity> origin,
                          const stream_options& options)
        : gr::block("detection_events", inputs_of(matrix), outputs_of(matrix)),
          gpu_block(stream::open_device(options.device), options.ring_bytes), d_origin(origin) {
        for (const parity_matrix& output : matrix.outputs)
            d_maps.emplace_back(*where(), output.rows, output.ones, matrix.num_measurements,
                                matrix.num_sweep_bits);
    }

    std::string device() const override { return where()->name(); }

private:
    void acquire() override { claim_file(graph(), *this, d_origin); }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        for (size_t port = 0; port < outputs.size(); ++port)
            d_maps[port].enqueue(queue(), {.first = static_cast<const uint8_t*>(inputs.front()),
                                           .second = static_cast<const uint8_t*>(inputs.back()),
                                           .out = static_cast<uint8_t*>(outputs[port]),
                                           .num_items = static_cast<size_t>(num_items)});
        return num_items;
    }

    std::optional<file_identity> d_origin;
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
