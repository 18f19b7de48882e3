#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct readout_discriminator_options {
    /// The qubit of each measurement of a shot. If empty, each qubit is measured once, in order.
    std::vector<uint32_t> qubits;
    stream_options stream;
};

/// Turns a shot's IQ samples into its measurement bits. `weights` has a row of samples for each
/// qubit, and a bit is 1 where Re(sum of sample x conj(weight)) exceeds its qubit's threshold.
class QEC_API readout_discriminator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_discriminator>;

    static sptr make(const std::vector<std::vector<gr_complex>>& weights,
                     const std::vector<float>& thresholds,
                     const readout_discriminator_options& options = {});
};

} // namespace gr::qec
