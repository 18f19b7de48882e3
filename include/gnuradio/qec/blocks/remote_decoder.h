/// \file
/// \brief The remote_decoder block, which sends shots to a served decoder over a ring.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

namespace gr::qec {

/// \brief The options of remote_decoder::make().
struct remote_decoder_options {
    /// The id of the served decoder that gets the shots.
    uint32_t decoder_id = 0;
    /// The number of bits in each round. They must add up to a shot's bits. If this is empty, a
    /// shot is one round.
    std::vector<size_t> round_bits;
    /// The number of rounds to send per second. With 0, they are sent as fast as the ring accepts
    /// them.
    double round_rate = 0;
    /// If true, each round waits until all earlier calls are answered.
    bool lockstep = false;
    /// The endpoint of the server's ring, as decoder_client takes it. If this is empty, the message
    /// port "ring" must be connected to a ring_transport.
    std::string endpoint;
    /// The flowgraph fails if a reply is awaited and none comes for this many seconds.
    double timeout = 10;
    /// The id of the mapping that a shot's last enqueue names. The others name 0.
    uint32_t final_mapping = 0;
    /// If true, the block gets logical measurements, and not corrections.
    bool logical = false;
    /// Rising numbers of rounds, each below a shot's, after which the block also asks in mid-shot.
    std::vector<size_t> ask_after;
};

/*!
 * \brief Has a served decoder decode each shot, with a reset, an enqueue for each round, and a get.
 *
 * If the status output is not connected, a status other than 0 ends the flowgraph with an error.
 * A decoder holds one shot at a time, so a second block for the same one is refused at the start.
 *
 * \li Input: the bits that the decoder takes for a shot, packed as in Stim's b8 format.
 * \li Output 0: the predicted observable flips or the logical measurements, packed likewise. They
 *     are zeros if a call failed.
 * \li Output 1 (optional): an int32_t, the first status other than 0 among the shot's calls, or 0.
 * \li Output 2 (optional): a double, the seconds from when the shot's last round was due to be sent
 *     until the get's reply.
 * \li Output 3 (optional, with `ask_after`): a byte for each entry of `ask_after` and each
 *     observable. It is the bit that the decoder gave at that time, or 2 if it gave none.
 * \li Message input "round_rate": a number for set_round_rate(), or a pair that ends in one.
 * \li Message output "ring": connect a ring_transport, unless `endpoint` is given.
 */
class QEC_API remote_decoder : virtual public gr::block {
public:
    using sptr = std::shared_ptr<remote_decoder>;

    /*!
     * \brief Makes the block.
     *
     * \param num_bits The number of bits in a shot.
     * \param num_observables The number of observables that the decoder predicts.
     * \param options The decoder, its ring, and how a shot is cut into rounds and paced.
     * \throws std::invalid_argument if a count is 0, `round_bits` does not add up to `num_bits`,
     *     `ask_after` does not rise within the shot, `round_rate` is negative, or `timeout` is not
     * above 0.
     */
    static sptr make(size_t num_bits, size_t num_observables,
                     const remote_decoder_options& options = {});

    /*!
     * \brief Changes the pace from the next round on. Any thread may call it at any time.
     *
     * \param round_rate The number of rounds to send per second, or 0 for no limit.
     * \throws std::invalid_argument if it is negative.
     */
    virtual void set_round_rate(double round_rate) = 0;
};

} // namespace gr::qec
