/// \file
/// \brief The shot_file_sink block, which writes shots in Stim's formats.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <string>

namespace gr::qec {

/// \brief The options of shot_file_sink::make().
struct shot_file_sink_options {
    /// One of Stim's formats ("01", "b8", "r8", "ptb64", "hits" or "dets"), or "digits", which
    /// writes each one-byte item as a number on its own line, or "floats", which does that for a
    /// float.
    std::string format = "01";
    /// What the bits are: "detectors", "observables" or "measurements". It matters only for the
    /// format "dets", whose entries it labels.
    std::string kind = "observables";
};

/*!
 * \brief Writes shots to a file or a pipe.
 *
 * The file is truncated when the first shot arrives, and a later run of the same block appends to
 * it. A run fails if another block of the flowgraph reads or writes the same file.
 *
 * \li Input: shots of `num_bits` bits, packed as in Stim's b8 format.
 */
class QEC_API shot_file_sink : virtual public gr::block {
public:
    using sptr = std::shared_ptr<shot_file_sink>;

    /*!
     * \brief Makes the block and opens the file.
     *
     * \param path The file or pipe to write. The path "-" is standard output.
     * \param num_bits The number of bits in a shot.
     * \param options The file's format.
     */
    static sptr make(const std::string& path, size_t num_bits,
                     const shot_file_sink_options& options = {});
};

} // namespace gr::qec
