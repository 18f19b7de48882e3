/// \file
/// \brief The readout_priors block, which turns measurements' reliabilities into a shot's priors.

#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <optional>

namespace gr::qec {

/// \brief The options of readout_priors::make().
struct readout_priors_options {
    /// The decoder's model, such as a learned one. If it is absent, it is the circuit's.
    std::optional<qec::model> model;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns the reliabilities of a shot's measurements into the priors of that shot.
 *
 * The argument of a measurement gate, as in `M(0.01)`, is the mean rate at which it is misread. For
 * each shot, the measurement's own probability replaces that rate in the error that a misreading
 * causes. The error's other causes stay.
 *
 * \li Input: a byte for each of the circuit's measurements, as soft_discriminator gives them.
 * \li Output: a float for each error of varying(), for a decoder that was given that list.
 */
class QEC_API readout_priors : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_priors>;

    /*!
     * \brief Makes the block.
     *
     * \param circuit The noisy circuit that was measured.
     * \param options The decoder's model, and where the block runs.
     * \throws std::invalid_argument if the model does not have the circuit's sizes, if it has no
     *     error for the misreading of some measurement, or if no detector sees a measurement.
     */
    static sptr make(const circuit& circuit, const readout_priors_options& options = {});

    /*!
     * \brief Returns what varying() would, without making a block or opening a device.
     *
     * \param circuit The noisy circuit that was measured.
     * \param model The decoder's model. If it is absent, it is the circuit's.
     * \throws std::invalid_argument as make() does.
     */
    static std::vector<uint32_t> varying_errors(const circuit& circuit,
                                                const std::optional<qec::model>& model = {});

    /// \brief Returns the index of each output's error, among the model's errors as written.
    virtual std::vector<uint32_t> varying() const = 0;
};

} // namespace gr::qec
