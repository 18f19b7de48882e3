#pragma once

#include <gnuradio/qec/stream/placed_block.h>

#include <optional>

namespace gr::qec {

struct readout_simulator_options {
    /// The qubit of each measurement of a shot. If empty, each qubit is measured once, in order.
    std::vector<uint32_t> qubits;
    /// A fresh one if absent.
    std::optional<uint64_t> seed;
    stream_options stream;
};

/// Turns a shot's measurement bits into IQ samples: the qubit's row of `ground` or `excited`, plus
/// Gaussian noise whose deviation in I and in Q is `noise`.
class QEC_API readout_simulator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_simulator>;

    static sptr make(const std::vector<std::vector<gr_complex>>& ground,
                     const std::vector<std::vector<gr_complex>>& excited, double noise,
                     const readout_simulator_options& options = {});

    virtual uint64_t seed() const = 0;
};

} // namespace gr::qec
