/// \file
/// \brief The error_counter block, which measures a decoder's logical failure rate.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/decode/error_counts.h>

namespace gr::qec {

/// \brief The options of error_counter::make().
struct error_counter_options {
    /// If true, the first two inputs are the predictions and the true observables.
    bool with_truth = true;
    /// If true, the last input is the decoder's status. Otherwise every shot counts as solved.
    bool with_status = true;
    /// If true, the block logs its counts when the flowgraph ends.
    bool report = false;
};

/*!
 * \brief Counts a decoder's logical failures.
 *
 * The block ends when any input ends, and warns if the predictions or the true observables were
 * longer. Observables are packed as in Stim's b8 format.
 *
 * \li Inputs 0 and 1 (if `with_truth`): the predicted and the true observable flips.
 * \li Last input (if `with_status`): the decoder's shot_status.
 * \li Output (optional): a byte for each shot, which is 1 for a failure and otherwise 0.
 */
class QEC_API error_counter : virtual public gr::block {
public:
    using sptr = std::shared_ptr<error_counter>;

    /*!
     * \brief Makes the block.
     *
     * \param num_observables The number of observables in a shot.
     * \param options Which inputs the block has, and whether it logs its counts.
     * \throws std::invalid_argument if there are too many observables, or if neither `with_truth`
     *     nor `with_status` is set.
     */
    static sptr make(size_t num_observables, const error_counter_options& options = {});

    /// \brief Returns the counts so far. It is safe to call while the flowgraph runs.
    virtual error_counts counts() const = 0;
};

} // namespace gr::qec
