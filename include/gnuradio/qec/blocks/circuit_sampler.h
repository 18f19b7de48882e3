/// \file
/// \brief The circuit_sampler block, which samples a Stim circuit on the CPU.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/model/circuit.h>

#include <cstdint>
#include <optional>

namespace gr::qec {

/// \brief The options of circuit_sampler::make().
struct circuit_sampler_options {
    /// The block ends after this many shots. With 0 it never ends.
    uint64_t num_shots = 0;
    /// The seed of the random numbers. If it is absent, a random seed is chosen.
    std::optional<uint64_t> seed;
    /// If true, the only output is the raw measurements, sampled with every sweep bit 0.
    bool measurements = false;
};

/*!
 * \brief Samples a circuit with Stim, on all CPU cores.
 *
 * The shots do not depend on the number of cores, but they differ from those of `stim detect` with
 * the same seed. An item is one shot, packed as in Stim's b8 format.
 *
 * \li Output 0: the detectors, or the raw measurements if `measurements` is set.
 * \li Output 1 (optional, and absent with `measurements`): the true observable flips.
 */
class QEC_API circuit_sampler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<circuit_sampler>;

    /*!
     * \brief Makes the block.
     *
     * \param circuit The circuit to sample.
     * \param options The number of shots, the seed, and whether to output raw measurements.
     */
    static sptr make(const circuit& circuit, const circuit_sampler_options& options = {});

    /// \brief Returns the seed in use, whether it was given or chosen at random.
    virtual uint64_t seed() const = 0;

    /*!
     * \brief Samples another circuit from the next batch on. Any thread may call it at any time.
     *
     * \param circuit The circuit to sample.
     * \throws std::invalid_argument unless its outputs have as many bits as those of the last.
     */
    virtual void set_circuit(const circuit& circuit) = 0;
};

} // namespace gr::qec
