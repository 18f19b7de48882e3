// A libFuzzer target for the reader of recordings, and for the making of shots from what it reads.
// Each input is read as it is, and again with its checksums repaired, since otherwise nearly every
// mutation would stop at one. The reader may refuse an input only with std::invalid_argument.

#include "recording/shots.h"
#include "util/bits.h"

#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace {

using namespace gr::qec;
using namespace gr::qec::recording;

void repair_checksums(std::string& file) {
    record_header header{};
    for (size_t at = sizeof(file_header); at + sizeof(header) <= file.size();
         at += header.num_bytes) {
        std::memcpy(&header, &file[at], sizeof(header));
        if (header.num_bytes < sizeof(header) || header.num_bytes > file.size() - at)
            return;
        header.checksum = checksum_of({reinterpret_cast<uint8_t*>(&file[at]), header.num_bytes});
        std::memcpy(&file[at], &header, sizeof(header));
    }
}

void read(const std::string& file) {
    contents recording;
    try {
        recording.add_file(file, "input");
    } catch (const std::invalid_argument&) {
        return;
    }
    recording.num_reloads();
    for (const auto& [id, decoder] : recording.decoders) {
        for (const auto& [length, shots] : shots_of(recording, id).by_length) {
            if (shots.rows.size() != shots.num_shots * util::packed_bytes(length))
                std::abort();
            detection_events_of(shots, decoder);
        }
    }
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::string file(reinterpret_cast<const char*>(data), size);
    read(file);
    repair_checksums(file);
    read(file);
    return 0;
}
