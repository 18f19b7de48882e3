/// \file
/// \brief The shot_file_source block, which reads shots in Stim's formats.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <cstdint>
#include <string>

namespace gr::qec {

/// \brief The options of shot_file_source::make().
struct shot_file_source_options {
    /// The file's format, which is one of Stim's: "01", "b8", "r8", "ptb64", "hits" or "dets".
    std::string format = "b8";
    /// What the bits are: "detectors", "observables" or "measurements". It matters only for the
    /// format "dets", whose entries are labelled by kind.
    std::string kind = "detectors";
    /// The number of observables that follow each shot's bits in the file. They go to output 1.
    size_t appended_observables = 0;
    /// The block ends after this many shots. With 0 there is no limit.
    uint64_t num_shots = 0;
    /// If true, the file is read again from its start whenever it ends.
    bool repeat = false;
};

/*!
 * \brief Reads shots from a file or a pipe.
 *
 * \li Output 0: shots of `num_bits` bits, packed as in Stim's b8 format.
 * \li Output 1 (optional, if `appended_observables` is not 0): the observables, packed likewise.
 */
class QEC_API shot_file_source : virtual public gr::block {
public:
    using sptr = std::shared_ptr<shot_file_source>;

    /*!
     * \brief Makes the block and opens the file.
     *
     * \param path The file or pipe to read. The path "-" is standard input.
     * \param num_bits The number of bits in a shot, without the appended observables.
     * \param options The file's format, and how much of it to read.
     * \throws std::invalid_argument if the format or the kind is unknown, or if `repeat` is set and
     *     the path is not a regular file.
     */
    static sptr make(const std::string& path, size_t num_bits,
                     const shot_file_source_options& options = {});

    /*!
     * \brief Reads the rest of the file, and returns the total number of shots in it. Call it only
     * after the flowgraph has ended.
     */
    virtual uint64_t count_shots() = 0;
};

} // namespace gr::qec
