#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <string>

namespace gr::qec {

struct shot_file_sink_options {
    /// One of Stim's formats, or "digits": each one-byte item as a number on a line.
    std::string format = "01";
    /// "detectors", "observables" or "measurements": which entries a `dets` file gets.
    std::string kind = "observables";
};

/// Writes shots to a file or a pipe; the path "-" is standard output.
class QEC_API shot_file_sink : virtual public gr::block {
public:
    using sptr = std::shared_ptr<shot_file_sink>;

    static sptr make(const std::string& path, size_t num_bits,
                     const shot_file_sink_options& options = {});
};

} // namespace gr::qec
