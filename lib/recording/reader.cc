// Parses a recording. Its bytes may be anything, so every length and index is checked before use.
// Only the end of a file may be incomplete, since that is what a killed server leaves.

#include "recording/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace gr::qec::recording {
namespace {

/// Removes `count` bytes from the start of `rest`, and returns them.
byte_span take_bytes(byte_span& rest, size_t count) {
    if (count > rest.size())
        throw std::invalid_argument("a record is shorter than its fields say");
    const byte_span taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
}

/// Removes a number or a struct of fields from the start of `rest`, and returns it.
template <class Fields>
Fields take(byte_span& rest) {
    Fields fields{};
    std::memcpy(&fields, take_bytes(rest, sizeof(fields)).data(), sizeof(fields));
    return fields;
}

/// Throws std::invalid_argument unless the file starts as a recording that this release can read,
/// as far as it goes.
void check_file_header(byte_span file, const std::string& name) {
    const size_t num_compared = std::min(file.size(), file_magic.size());
    if (!std::ranges::equal(file.first(num_compared), std::span(file_magic).first(num_compared)))
        throw std::invalid_argument(
            fmt::format("'{}' is not a recording of decoding_server, or is one that has been "
                        "compressed, or changed as if it were text",
                        name));
    if (file.size() < sizeof(file_header))
        return;
    if (const uint32_t version = take<file_header>(file).version; version != format_version)
        throw std::invalid_argument(
            fmt::format("'{}' is a recording of format version {}, but this release of gr-qec "
                        "reads only version {}",
                        name, version, format_version));
}

/// Returns whether a whole record starts within the first mebibyte of those bytes. If one follows a
/// record that seems to run past the end of its file, then that record's size is damaged.
bool contains_a_record(byte_span bytes) {
    constexpr size_t max_offset = 1 << 20;
    constexpr size_t max_record_bytes = 1 << 16;
    for (size_t offset = 0; offset < max_offset && offset + sizeof(record_header) <= bytes.size();
         ++offset) {
        byte_span rest = bytes.subspan(offset);
        const auto header = take<record_header>(rest);
        if (header.kind >= record_kind::decoder && header.kind <= record_kind::dropped &&
            header.num_bytes >= sizeof(header) &&
            header.num_bytes <= std::min(max_record_bytes, bytes.size() - offset) &&
            checksum_of(bytes.subspan(offset, header.num_bytes)) == header.checksum)
            return true;
    }
    return false;
}

/// Returns the id that starts a call's payload.
uint64_t decoder_of(const recorded_call& call) {
    byte_span args = call.args;
    return take<uint64_t>(args);
}

} // namespace

void contents::add_file(std::string file_bytes, const std::string& name) {
    const std::string& kept = d_files.emplace_back(std::move(file_bytes));
    const byte_span file(reinterpret_cast<const uint8_t*>(kept.data()), kept.size());
    size_t offset = add_part(file, 0, name);
    while (offset < file.size())
        offset = add_part(file, offset, name);
}

/// Adds the part of a file that begins with the file header at `start`, and returns its end.
size_t contents::add_part(byte_span file, size_t start, const std::string& name) {
    check_file_header(file.subspan(start), name);
    const size_t first_record = start + sizeof(file_header);
    if (file.size() <= first_record)
        warnings.push_back(fmt::format("'{}' was cut short before its first record", name));
    for (size_t offset = first_record; offset < file.size();) {
        const auto damaged = [&](std::string_view how) {
            return std::invalid_argument(
                fmt::format("'{}' is damaged at byte {}: {}. Its first {} bytes can be read, and "
                            "`head -c` keeps them.",
                            name, offset, how, offset));
        };
        byte_span rest = file.subspan(offset);
        const size_t num_left = rest.size();
        const bool has_header = num_left >= sizeof(record_header);
        if (has_header && std::ranges::equal(rest.first(file_magic.size()), file_magic))
            return offset;
        const record_header header = has_header ? take<record_header>(rest) : record_header{};
        const size_t size = std::max<size_t>(header.num_bytes, sizeof(record_header));
        if (size > num_left || header.num_bytes != size ||
            checksum_of(file.subspan(offset, size)) != header.checksum) {
            // After a power cut, the blocks that did not reach the disk may read as zeros.
            const auto is_zero = [](uint8_t byte) { return byte == 0; };
            if (size <= num_left && !std::ranges::all_of(file.subspan(offset + size - 1), is_zero))
                throw damaged("a record's checksum is wrong");
            if (contains_a_record(rest))
                throw damaged("a record's size is wrong");
            warnings.push_back(fmt::format(
                "'{}' was cut short: its last {} bytes are not a whole record", name, num_left));
            break;
        }
        const byte_span body = rest.first(size - sizeof(record_header));
        const bool is_first = offset == first_record;
        if (is_first != (header.kind == record_kind::start) ||
            (is_first && body.size() < sizeof(start_fields)))
            throw damaged("a file has one start record, at its start");
        if (is_first)
            check_start(header, body, name);
        try {
            add_record(header, body);
        } catch (const std::invalid_argument& error) {
            throw damaged(error.what());
        }
        offset += size;
    }
    return file.size();
}

/// Checks that a file's `start` record belongs with those of the earlier files.
void contents::check_start(const record_header& header, byte_span body, const std::string& name) {
    if (!d_start)
        d_start = {header.time, name};
    if (d_start->first != header.time)
        throw std::invalid_argument(fmt::format(
            "'{}' and '{}' are from different runs of the server: give the files of one",
            d_start->second, name));
    if (const auto [found, is_new] =
            d_names_by_index.emplace(take<start_fields>(body).file_index, name);
        !is_new)
        throw std::invalid_argument(
            fmt::format("'{}' and '{}' are the same part of a recording", found->second, name));
}

void contents::add_record(const record_header& header, byte_span body) {
    if (header.kind == record_kind::decoder)
        add_decoder(header.decoder, body);
    else if (header.kind == record_kind::call)
        add_call(header, body);
    else if (header.kind == record_kind::dropped)
        num_dropped = std::max(num_dropped, take<dropped_fields>(body).num_dropped);
}

void contents::add_decoder(uint32_t id, byte_span body) {
    decoder_record decoder{take<decoder_fields>(body)};
    const decoder_fields& fields = decoder.fields;
    const byte_span text = take_bytes(body, fields.description_bytes);
    decoder.description.assign(text.begin(), text.end());
    const bool has_map = fields.input == input_kind::mapped_measurements;
    if (fields.input > input_kind::measurements || (has_map && fields.num_detectors == 0))
        throw std::invalid_argument("a decoder's input is of no known kind");
    while (has_map && decoder.detectors.size() < fields.num_detectors) {
        const auto head = take<uint32_t>(body);
        detector_row& row = decoder.detectors.emplace_back(detector_row{{}, head % 2 != 0});
        while (row.measurements.size() < head / 2)
            if (row.measurements.emplace_back(take<uint32_t>(body)) >= fields.bits_per_shot)
                throw std::invalid_argument("a detector has a measurement beyond the shot");
    }
    uint32_t& min_reloads = d_min_reloads.emplace(id, fields.num_reloads).first->second;
    min_reloads = std::min(min_reloads, fields.num_reloads);
    if (decoder_record& latest = decoders[id]; fields.num_reloads >= latest.fields.num_reloads)
        latest = std::move(decoder);
}

void contents::add_call(const record_header& header, byte_span body) {
    recorded_call call{take<call_fields>(body), header.time, header.decoder};
    call.args = take_bytes(body, call.num_kept_arg_bytes);
    call.result = take_bytes(body, call.num_result_bytes);
    if (call.num_kept_arg_bytes > call.num_arg_bytes)
        throw std::invalid_argument("a call keeps more bytes than it had");
    if (call.number != 0 && (decoder_of(call) > UINT32_MAX || !decoders.contains(decoder_of(call))))
        throw std::invalid_argument("a call is for a decoder that the file does not describe");
    calls.push_back(call);
}

/// Returns how often a decoder was replaced in the course of these files.
size_t contents::num_reloads() const {
    size_t count = 0;
    for (const auto& [id, decoder] : decoders)
        count += decoder.fields.num_reloads - d_min_reloads.at(id);
    return count;
}

std::map<uint32_t, size_t> contents::num_calls_by_decoder() const {
    std::map<uint32_t, size_t> counts;
    for (const auto& [id, decoder] : decoders)
        counts[id] = 0;
    for (const recorded_call& call : calls)
        if (call.number != 0)
            ++counts[decoder_of(call)];
    return counts;
}

std::vector<const recorded_call*> contents::calls_of(uint32_t decoder) const {
    std::vector<const recorded_call*> result;
    for (const recorded_call& call : calls)
        if (call.number != 0 && decoder_of(call) == decoder)
            result.push_back(&call);
    std::ranges::stable_sort(result, {}, &recorded_call::number);
    return result;
}

} // namespace gr::qec::recording
