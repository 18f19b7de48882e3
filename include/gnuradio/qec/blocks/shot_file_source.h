#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <cstdint>
#include <string>

namespace gr::qec {

struct shot_file_source_options {
    /// One of Stim's formats: "01", "b8", "r8", "ptb64", "hits" or "dets".
    std::string format = "b8";
    /// "detectors", "observables" or "measurements": which entries a `dets` file holds.
    std::string kind = "detectors";
    /// Observables that follow each shot's bits in the file. They come out of a second port.
    size_t appended_observables = 0;
    /// Ends after this many shots; 0 is no limit.
    uint64_t num_shots = 0;
    /// Starts again at the end of the file.
    bool repeat = false;
};

/// Reads shots from a file or a pipe; the path "-" is standard input.
class QEC_API shot_file_source : virtual public gr::block {
public:
    using sptr = std::shared_ptr<shot_file_source>;

    static sptr make(const std::string& path, size_t num_bits,
                     const shot_file_source_options& options = {});

    /// Once the flowgraph has ended: reads what is left, and returns the number of shots in the
    /// file.
    virtual uint64_t count_shots() = 0;
};

} // namespace gr::qec
