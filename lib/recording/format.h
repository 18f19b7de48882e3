// The format of a recording of a decoding server's calls, which docs/recordings.md describes for
// users. A file is a `file_header` and then records. Each record is a `record_header`, the fields
// of its kind, and any bytes that those fields announce. All numbers are little-endian, and nothing
// is aligned.
//
// Recordings are kept for years. So a later release may add kinds of records, which a reader skips,
// but any other change needs a new `format_version`, and the reader must still read the old ones.

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gr::qec::recording {

static_assert(std::endian::native == std::endian::little);

/// As in PNG's, the bytes around the name show whether the file has been treated as text.
inline constexpr std::array<uint8_t, 8> file_magic{0x89, 'Q', 'E', 'C', '\r', '\n', 0x1A, '\n'};
inline constexpr uint32_t format_version = 1;

/// The first bytes of each file.
struct file_header {
    std::array<uint8_t, 8> magic = file_magic;
    uint32_t version = format_version;
};

/// Says which struct of fields follows a record's header.
enum class record_kind : uint32_t { start = 1, decoder = 2, call = 3, dropped = 4 };

/// The first bytes of each record.
struct record_header {
    /// The size of the whole record.
    uint32_t num_bytes;
    /// The CRC-32, as zlib computes it, of the record's bytes after this field.
    uint32_t checksum;
    record_kind kind;
    /// The decoder that the record describes, or on whose ring the call arrived. Otherwise it is 0.
    uint32_t decoder;
    /// Nanoseconds since 1970, in UTC.
    uint64_t time;
};

/// The first record of each file. Its time is that at which the server started, and so is the same
/// in all files of one run.
struct start_fields {
    /// The number of files that the run has begun before this one.
    uint64_t file_index;
};

/// What the bits of a decoder's enqueues are.
enum class input_kind : uint32_t { detectors, mapped_measurements, measurements };

/// Describes a decoder, at the start of each file and after each of its reloads. The description's
/// text follows. For `mapped_measurements`, each detector then has a 32-bit word, which is twice
/// its number of measurements plus its value when they are all 0, and a word for each measurement.
struct decoder_fields {
    /// The bits that make a shot, or 0 if a shot may have any number of rounds.
    uint64_t bits_per_shot;
    /// How often the decoder has been replaced.
    uint32_t num_reloads;
    uint32_t num_detectors;
    uint32_t num_observables;
    input_kind input;
    /// It is 1 if the decoder has windows or a task graph, and otherwise 0.
    uint32_t has_windows;
    uint32_t description_bytes;
};

/// One request and its reply. The record's time is that at which the request was read. The kept
/// bytes of the request's payload follow, and then those of the reply's.
struct call_fields {
    /// The call's number among those of the decoder that ran it, from 1. It is 0 if none did.
    uint64_t number;
    /// The timestamp in the request's header.
    uint64_t timestamp;
    /// The time until the reply.
    uint32_t nanoseconds;
    /// The ring::detail::frame_error for which the frame was refused, or 0.
    uint16_t refusal;
    /// What the call did to its decoder, as the sum of the two constants below.
    uint16_t effects;
    uint32_t function_id;
    uint32_t request_id;
    /// The reply's status, or -1 if there was no reply.
    int32_t status;
    /// The size of the request's payload, which is more than is kept only if no decoder could use
    /// it.
    uint32_t num_arg_bytes;
    uint32_t num_kept_arg_bytes;
    uint32_t num_result_bytes;
};

/// The decoder took the bits up to this call as a whole shot. An endless shot may still go on.
inline constexpr uint16_t ended_shot = 1;
/// The call left the decoder with no bits, no corrections and no failure.
inline constexpr uint16_t reset_decoder = 2;

/// Says that calls are missing. It is repeated in each later file of the run.
struct dropped_fields {
    /// The calls that the run has dropped so far.
    uint64_t num_dropped;
};

static_assert(sizeof(file_header) == 12 && sizeof(record_header) == 24 &&
              sizeof(decoder_fields) == 32 && sizeof(call_fields) == 48);

/// One detector, as the parity of some of a shot's measurements.
struct detector_row {
    std::vector<uint32_t> measurements;
    bool is_inverted = false;
};

/// All that a `decoder` record holds.
struct decoder_record {
    decoder_fields fields{};
    std::string description;
    std::vector<detector_row> detectors;
};

using bytes = std::vector<uint8_t>;
using byte_span = std::span<const uint8_t>;

/// Returns the bytes of a struct of fields.
template <class Fields>
byte_span bytes_of(const Fields& fields) {
    return {reinterpret_cast<const uint8_t*>(&fields), sizeof(fields)};
}

/// Returns the checksum that belongs in a whole record's header.
uint32_t checksum_of(byte_span record);

/// Appends a record that consists of those parts.
void append_record(bytes& to, record_kind kind, uint32_t decoder, uint64_t time,
                   std::initializer_list<byte_span> parts);

/// Appends the record that describes a decoder. It fills in `description_bytes`.
void append_decoder(bytes& to, uint32_t id, uint64_t time, const decoder_record& decoder);

} // namespace gr::qec::recording
