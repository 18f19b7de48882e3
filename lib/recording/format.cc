// Encodes the records of a recording, which is a file of the calls that a decoding server has
// served.

#include "recording/format.h"

#include <boost/crc.hpp>

#include <cstring>

namespace gr::qec::recording {

uint32_t checksum_of(byte_span record) {
    const byte_span checked = record.subspan(offsetof(record_header, kind));
    boost::crc_32_type crc;
    crc.process_bytes(checked.data(), checked.size());
    return crc.checksum();
}

void append_record(bytes& to, record_kind kind, uint32_t decoder, uint64_t time,
                   std::initializer_list<byte_span> parts) {
    record_header header{sizeof(record_header), 0, kind, decoder, time};
    for (const byte_span part : parts)
        header.num_bytes += part.size();
    const size_t start = to.size();
    to.resize(start + header.num_bytes);
    uint8_t* const record = to.data() + start;
    std::memcpy(record, &header, sizeof(header));
    uint8_t* end = record + sizeof(header);
    for (const byte_span part : parts)
        end = std::copy(part.begin(), part.end(), end);
    header.checksum = checksum_of({record, end});
    std::memcpy(record, &header, sizeof(header));
}

void append_decoder(bytes& to, uint32_t id, uint64_t time, const decoder_record& decoder) {
    decoder_fields fields = decoder.fields;
    fields.description_bytes = decoder.description.size();
    std::vector<uint32_t> map;
    for (const detector_row& row : decoder.detectors) {
        map.push_back(2 * row.measurements.size() + (row.is_inverted ? 1 : 0));
        map.insert(map.end(), row.measurements.begin(), row.measurements.end());
    }
    append_record(
        to, record_kind::decoder, id, time,
        {bytes_of(fields),
         {reinterpret_cast<const uint8_t*>(decoder.description.data()), decoder.description.size()},
         {reinterpret_cast<const uint8_t*>(map.data()), map.size() * sizeof(uint32_t)}});
}

} // namespace gr::qec::recording
