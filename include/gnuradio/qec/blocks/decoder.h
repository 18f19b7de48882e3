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
    /// The errors whose priors differ from shot to shot, by their positions in the model as it was
    /// written. If there are any, a second input has a float for each, which is its probability.
    std::vector<uint32_t> varying;
};

/*!
 * \brief Decodes shots, in order.
 *
 * An input item is one shot's detectors, bit-packed. Every output must be connected. On a mesh,
 * each member gets shots by its speed. A shot's result depends on the model, the parameters and
 * that shot alone.
 *
 * The message port "priors" does what set_priors() does. It takes a PMT f32vector or f64vector, or
 * a PDU that holds one. A bad prior, in a message or on the second input, ends the flowgraph with
 * an error, and so does a second input that ends before the first.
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

    /*!
     * \brief Replaces the model's probabilities, between two shots. Any thread may call it.
     *
     * The decoder's tables are built again on the caller's thread, while the block keeps decoding.
     * Every shot that the block takes after this has returned has the new priors.
     *
     * \param priors The probability of each of the model's errors, as they were written
     * \throws std::invalid_argument if they are no such list, or if the decoder cannot take the
     *     model that they give. The block then keeps its priors.
     */
    virtual void set_priors(const std::vector<double>& priors) = 0;
};

} // namespace gr::qec
