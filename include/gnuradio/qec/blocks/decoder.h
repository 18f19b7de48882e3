#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of the decoder block.
struct decoder_options {
    /// A name that `gr-qec info` lists, or "auto": matching where the model allows, else Relay-BP.
    std::string name = "auto";
    /// The parameters of that decoder.
    parameter_map parameters;
    /// The output ports, in order. Each is "observables" (bit-packed), "status" (a shot_status),
    /// "weight" (a double), "iterations" (a uint32_t), "errors" (a bit for each error, packed),
    /// "marginals" (a float for each error) or "gap" (a float: the complementary gap, in nats).
    /// Only some decoders have iterations, marginals and the gap.
    std::vector<std::string> outputs{"observables"};
    /// The device or mesh, and the size of the block's buffers.
    stream_options stream;
};

/*!
 * \brief Decodes shots, in order.
 *
 * An input item is one shot's detectors, bit-packed. Every output must be connected. On a mesh,
 * each member gets shots by its speed. A shot's result depends on the model, the parameters and
 * that shot alone.
 */
class QEC_API decoder : virtual public placed_block {
public:
    using sptr = std::shared_ptr<decoder>;

    /*!
     * \brief Plans the decoder and makes the block.
     * \param model The errors that may have happened
     * \param options The decoder, its parameters, the outputs and the device
     * \throws std::invalid_argument for a name, parameter, model or output that does not fit
     */
    static sptr make(const model& model, const decoder_options& options = {});

    /// \brief The name of the decoder, also where "auto" chose it.
    virtual std::string decoder_name() const = 0;
    /// \brief A phrase that tells people how it decodes, such as "half precision in shared memory".
    virtual std::string method() const = 0;

    /// \brief The shots that each member of the mesh has been given in this run. A single device is
    /// one member.
    virtual std::vector<uint64_t> shots_by_member() const = 0;
    /// \brief The shots that the decoder has left to another on the CPU, since the block was made.
    virtual uint64_t shots_sent_to_cpu() const = 0;
};

} // namespace gr::qec
