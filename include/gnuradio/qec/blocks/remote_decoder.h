#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

namespace gr::qec {

struct remote_decoder_options {
    uint32_t decoder_id = 0;
    /// The bits of each round, which make up a shot. If empty, a shot is one round.
    std::vector<size_t> round_bits;
    /// Rounds a second. 0 sends them as fast as the ring takes them.
    double round_rate = 0;
    /// Sends a round only once all earlier calls are answered.
    bool lockstep = false;
    /// As a decoder_client's. If empty, the message port "ring" leads to the transport.
    std::string endpoint;
    /// Seconds without a reply after which the flowgraph fails.
    double timeout = 10;
};

/*!
 * \brief Has a served decoder decode each shot: a reset, an enqueue a round, and a get.
 *
 * Outputs: the corrections; the shot's first status other than 0, as an int32; and, as a double,
 * the seconds from when its last round was due to the get's reply. If the status is not connected,
 * one other than 0 ends the flowgraph with an error.
 */
class QEC_API remote_decoder : virtual public gr::block {
public:
    using sptr = std::shared_ptr<remote_decoder>;

    static sptr make(size_t num_bits, size_t num_observables,
                     const remote_decoder_options& options = {});
};

} // namespace gr::qec
