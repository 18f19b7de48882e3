// Reads the files of a recording into memory, and puts its calls in order.

#pragma once

#include "recording/format.h"

#include <gnuradio/qec/api.h>

#include <deque>
#include <map>
#include <optional>

namespace gr::qec::recording {

/// One request and its reply. The payloads point into the `contents` that it came from.
struct recorded_call : call_fields {
    /// The time at which the request was read, in nanoseconds since 1970.
    uint64_t time;
    /// The decoder on whose ring it arrived.
    uint32_t ring;
    byte_span args;
    byte_span result;
};

/// What the files of one run of a server hold.
class QEC_API contents {
public:
    contents() = default;
    contents(const contents&) = delete;
    contents& operator=(const contents&) = delete;

    /// Adds a file, given its bytes. The files may come in any order, and joined as by `cat`. One
    /// that was cut short gives its whole records and a warning. Throws std::invalid_argument, with
    /// `name`, if it is no recording, is damaged, is of a later format or of another run, or has
    /// been added before.
    void add_file(std::string file_bytes, const std::string& name);

    /// Returns how many calls each decoder ran.
    std::map<uint32_t, size_t> num_calls_by_decoder() const;
    /// Returns the calls that one decoder ran, in the order in which it ran them.
    std::vector<const recorded_call*> calls_of(uint32_t decoder) const;

    /// All calls and refused frames, as the files have them.
    std::vector<recorded_call> calls;
    /// The latest description of each decoder.
    std::map<uint32_t, decoder_record> decoders;
    /// Returns how often a decoder was replaced in the course of these files.
    size_t num_reloads() const;
    /// The calls that the server had dropped by the end of the last file, since it started.
    uint64_t num_dropped = 0;
    std::vector<std::string> warnings;

private:
    /// Adds the part of a file that begins with the file header at `start`, and returns its end.
    size_t add_part(byte_span file, size_t start, const std::string& name);
    /// Adds a record whose checksum is right. Throws std::invalid_argument if it is inconsistent.
    void add_record(const record_header& header, byte_span body);
    /// These two parse the body of a decoder's record and of a call's, for add_record().
    void add_decoder(uint32_t id, byte_span body);
    void add_call(const record_header& header, byte_span body);
    /// Checks that a file's `start` record belongs with those of the earlier files.
    void check_start(const record_header& header, byte_span body, const std::string& name);

    std::deque<std::string> d_files;
    /// The time at which the run started, and the first file that said so.
    std::optional<std::pair<uint64_t, std::string>> d_start;
    std::map<uint64_t, std::string> d_names_by_index;
    /// The lowest count of reloads that each decoder has been described with.
    std::map<uint32_t, uint32_t> d_min_reloads;
};

} // namespace gr::qec::recording
