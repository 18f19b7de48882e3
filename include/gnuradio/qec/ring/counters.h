/*!
 * \file
 * \brief The statistics that the dispatcher and transport blocks report.
 */

#pragma once

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <vector>

namespace gr::qec::ring {

class trace_buffer;

/*!
 * \brief A snapshot of what one dispatcher, or a whole ring, has done in the current run.
 *
 * A call is counted just after its reply is sent, so a client can see a reply before the count
 * includes it.
 */
class QEC_API counters {
public:
    /// The calls that reached a handler.
    uint64_t calls = 0;
    /// The calls, among `calls`, whose reply had a status other than 0.
    uint64_t failed_calls = 0;
    /// The frames that this dispatcher left to another one on its ring. It is 0 for a whole ring.
    uint64_t skipped = 0;

    /// The frames that were shorter than a header.
    uint64_t short_frames = 0;
    /// The frames that were longer than a slot, or whose header said so.
    uint64_t oversize_frames = 0;
    /// The frames that had less payload than their header declared.
    uint64_t truncated_frames = 0;
    /// The frames that did not start with a request's magic number.
    uint64_t bad_magic_frames = 0;
    /// The frames for a function or a key that no dispatcher serves.
    uint64_t unknown_frames = 0;

    /// On a UDP ring, the datagrams that the system dropped because the socket's buffer was full.
    uint64_t overruns = 0;
    /// On a UDP ring, the replies that the system refused to send.
    uint64_t unsent_replies = 0;

    /// The CUDA graphs that a device dispatcher launched from its kernel, as fire-and-forget
    /// graphs.
    uint64_t fires = 0;
    /// The times that a device dispatcher's kernel was tail-launched after such a graph.
    uint64_t relaunches = 0;
    /// CUDA's error code for the last of those launches that failed, or 0 if none has.
    int launch_status = 0;

    /*!
     * \brief Gives a percentile of the time from reading a request to publishing its reply.
     *
     * \param percent The percentile, from 0 to 100.
     * \return The time in seconds that this share of the calls stayed within. It comes from a
     * histogram, and is at most 7% too high. It is NaN before the first call.
     * \throws std::invalid_argument if `percent` is out of range.
     */
    double latency(double percent) const;

private:
    friend class trace_buffer;
    /// The latency histogram, with 16 bins for each doubling of the time.
    std::vector<uint64_t> d_bins;
};

} // namespace gr::qec::ring
