/// \file
/// \brief The gap_histogram block, which counts right and wrong shots by their gaps.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

/// \brief The shots whose gaps lie in one interval.
struct gap_bin {
    /// The interval's lower end, in nats. It belongs to the interval.
    double min_gap = 0;
    /// The shots that did not fail, and those that did.
    uint64_t right = 0;
    uint64_t wrong = 0;
};

/*!
 * \brief Counts right and wrong shots by their gaps, which shows what any threshold would leave.
 *
 * A bin is a quarter of a nat wide, and the last one holds all gaps from 64 on.
 *
 * \li Input 0: a decoder's gap.
 * \li Input 1: a byte that is not 0 for a shot that failed, as an error_counter gives it.
 */
class QEC_API gap_histogram : virtual public gr::block {
public:
    using sptr = std::shared_ptr<gap_histogram>;

    /*!
     * \brief Makes the block.
     *
     * \param report Whether it logs, when the flowgraph ends, the failures that a few thresholds
     *     would leave.
     */
    static sptr make(bool report = false);

    /// \brief Returns the bins that are not empty, in rising order. It is safe to call while the
    /// flowgraph runs.
    virtual std::vector<gap_bin> bins() const = 0;
};

} // namespace gr::qec
