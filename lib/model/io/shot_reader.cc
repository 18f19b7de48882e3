// Implements shot_reader, which reads Stim's six shot formats from a file or a pipe.
//
// Bytes are read into a buffer, from which one shot at a time is parsed into a packed row. Large
// reads of a regular b8 file bypass the buffer. The first bytes are inspected beforehand, because
// nearly any file would parse as b8 and give wrong shots without an error.

#include "model/io/shot_reader.h"

#include "model/io/shot_lines.h"
#include "model/io/text_detection.h"
#include "model/limits.h"
#include "util/bits.h"
#include "util/cpu_cores.h"
#include "util/portable.h"
#include "util/set_bits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace gr::qec {
namespace {

/// The buffer's initial size. A request of at least this many bytes may bypass the buffer.
constexpr size_t initial_buffer_bytes = 1 << 18;
/// A large read is split among threads in pieces of this size, because one thread copies only a few
/// gigabytes a second. Small pieces let the threads end together.
constexpr size_t piece_bytes = 1 << 18;
/// The threads take three quarters of the cores, which leaves some for the blocks that take the
/// shots. More than this many get no more from a machine's memory.
constexpr size_t max_reader_threads = 12;
/// The format is checked against this many bytes at the start of the file.
constexpr size_t inspected_bytes = 256;

/// Recognises the files that people keep shots in and that would read as noise. Returns a
/// description for the error message, or an empty string if `start` begins none of them.
std::string_view container_of(std::string_view start) {
    if (start.starts_with("\x93NUMPY"))
        return "a NumPy array (save the packed bits with tofile)";
    if (start.starts_with("PK\x03\x04"))
        return "a zip or npz archive";
    // The signature of gzip is short enough to be shots by chance, so the header's flags and its
    // operating system byte must fit as well.
    if (start.size() >= 18 && start.starts_with("\x1f\x8b\x08") && (start[3] & ~8) == 0 &&
        (start[9] == 3 || start[9] == '\xff'))
        return "compressed with gzip (pipe it through zcat)";
    return {};
}

} // namespace

shot_reader::shot_reader(const std::string& path, shot_format format, const shot_layout& layout)
    : d_file(path, file::mode::read), d_format(format), d_layout(layout),
      d_buffer(initial_buffer_bytes),
      d_readers(std::clamp<size_t>(3 * util::num_cores() / 4, 1, max_reader_threads)) {
    if (format == shot_format::digits || format == shot_format::floats)
        throw std::invalid_argument(
            fmt::format("the {} format can be written, but not read", name_of(format)));
    limits::shot_bits.check(std::max({layout.num_bits, layout.num_appended, layout.width()}),
                            d_file.name());
    if (layout.width() == 0)
        throw std::invalid_argument(
            fmt::format("{}: shots of 0 bits cannot be read from a file", d_file.name()));
    d_row.resize(util::packed_bytes(layout.width()));
}

void shot_reader::rewind() {
    d_file.seek(0);
    d_begin = d_end = d_group_shots_left = 0;
    d_num_shots = d_num_lines = 0;
    d_reached_eof = d_inspected = false;
}

size_t shot_reader::read(uint8_t* bits, uint8_t* appended, size_t max_shots,
                         const stop_check& stop) {
    if (d_error)
        std::rethrow_exception(d_error);
    size_t count = 0;
    try {
        if (!d_inspected && !inspect_start(stop))
            return 0;
        count = read_in_place(bits, max_shots);
        d_num_shots += count;
        // A pipe is read only until it has given a shot. If it has given only blank lines, this
        // asks `stop`, because read_more() does not while data keeps coming.
        const auto is_done_with_pipe = [&, lines_before = d_num_lines] {
            return !d_file.identity() &&
                   (count > 0 || (d_num_lines > lines_before && stop && stop()));
        };
        while (count < max_shots) {
            if (next_shot()) {
                copy_row_out(bits + count * util::item_bytes(d_layout.num_bits),
                             appended == nullptr
                                 ? nullptr
                                 : appended + count * util::item_bytes(d_layout.num_appended));
                ++count;
                ++d_num_shots;
            } else if (d_reached_eof && !at_end()) {
                fail_inside_shot();
            } else if (d_reached_eof || is_done_with_pipe() || !read_more(stop)) {
                break;
            }
        }
    } catch (const std::exception&) {
        d_error = std::current_exception();
        if (count == 0)
            throw;
    }
    return count;
}

/// Reads and discards the rest of the file, unless `stop` ends that first.
void shot_reader::skip_rest(const stop_check& stop) {
    const size_t item_bytes = util::item_bytes(d_layout.num_bits);
    const size_t max_shots = 1 + piece_bytes / item_bytes;
    std::vector<uint8_t> discarded(max_shots * item_bytes);
    const bool may_be_endless = stop && !d_file.identity();
    while (read(discarded.data(), nullptr, max_shots, stop) > 0)
        if (may_be_endless && stop())
            break;
}

/// Reads a large request from a regular b8 file straight into `bits`, on several threads, since its
/// rows are already stream items.
size_t shot_reader::read_in_place(uint8_t* bits, size_t max_shots) {
    const size_t row_bytes = d_row.size();
    if (d_format != shot_format::b8 || d_layout.num_appended > 0 || !d_file.identity() ||
        d_reached_eof || max_shots * row_bytes < initial_buffer_bytes)
        return 0;
    const uint64_t start = d_file.position() - unread().size();
    const size_t piece_rows = util::ceil_div(piece_bytes, row_bytes);
    const auto last_mask = static_cast<uint8_t>(0xFF >> (8 * row_bytes - d_layout.num_bits));
    std::vector<size_t> rows_read(util::ceil_div(max_shots, piece_rows));
    const auto read_piece = [&](size_t /*thread*/, size_t piece) {
        const size_t first = piece * piece_rows;
        const std::span rows(bits + first * row_bytes,
                             std::min(piece_rows, max_shots - first) * row_bytes);
        const size_t filled = d_file.read_at(start + first * row_bytes, rows);
        for (size_t last = row_bytes - 1; last_mask != 0xFF && last < filled; last += row_bytes)
            rows[last] &= last_mask;
        rows_read[piece] = filled / row_bytes;
    };
    if (rows_read.size() == 1)
        read_piece(0, 0);
    else
        d_readers.for_each(rows_read.size(), 1, read_piece);

    // Only the shots up to the first short piece count, since the file ended there.
    size_t count = 0;
    for (size_t piece = 0; piece < rows_read.size() && count == piece * piece_rows; ++piece)
        count += rows_read[piece];
    d_file.seek(start + count * row_bytes);
    d_begin = d_end = 0;
    return count;
}

bool shot_reader::read_more(const stop_check& stop) {
    std::memmove(d_buffer.data(), d_buffer.data() + d_begin, d_end - d_begin);
    d_end -= std::exchange(d_begin, 0);
    if (d_end == d_buffer.size())
        d_buffer.resize(2 * d_end);
    const std::optional<size_t> count = d_file.read_some(
        {reinterpret_cast<uint8_t*>(d_buffer.data() + d_end), d_buffer.size() - d_end}, stop);
    if (!count)
        return false;
    d_end += *count;
    d_reached_eof = *count == 0;
    return true;
}

/// Refuses a file whose first bytes show that it is not in the stated format, and skips a
/// byte-order mark.
bool shot_reader::inspect_start(const stop_check& stop) {
    // The run lengths of r8 often spell text, so r8 is not inspected here. Real text overruns a
    // shot, which next_r8() reports.
    d_inspected = d_format == shot_format::r8;
    if (d_inspected)
        return true;
    const auto start = [this] { return unread().substr(0, inspected_bytes); };
    const auto is_undecided = [&] {
        return is_text(d_format) ? utf8_bom.starts_with(start()) || start() == "\xff"
                                 : start().size() < inspected_bytes && could_be_text(start());
    };
    while (!d_reached_eof && is_undecided())
        if (!read_more(stop))
            return false;
    d_inspected = true;

    if (const std::string_view container = container_of(start()); !container.empty())
        throw std::invalid_argument(
            fmt::format("{} is {}, not a shot file", d_file.name(), container));
    refuse_text();
    if (is_text(d_format) && start().starts_with(utf8_bom))
        d_begin += utf8_bom.size();
    return true;
}

/// Throws if the unread bytes are UTF-16, or are text while the format is binary.
void shot_reader::refuse_text() const {
    const std::string_view description =
        looks_like_text(unread().substr(0, inspected_bytes), d_layout);
    if (description.starts_with("UTF-16"))
        throw std::invalid_argument(
            fmt::format("{} is UTF-16 text: save it as ASCII or UTF-8", d_file.name()));
    if (!is_text(d_format) && !description.empty())
        throw std::invalid_argument(
            fmt::format("{} looks like {}, but is being read as {}: give its format", d_file.name(),
                        description, name_of(d_format)));
}

bool shot_reader::next_shot() {
    switch (d_format) {
    case shot_format::b8:
        return next_b8();
    case shot_format::r8:
        return next_r8();
    case shot_format::ptb64:
        return next_ptb64();
    default:
        return next_line();
    }
}

bool shot_reader::next_line() {
    std::ranges::fill(d_row, 0);
    for (std::string_view rest = unread(); !rest.empty(); rest = unread()) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        if (line.size() > max_line_length(d_layout))
            fail(fmt::format("its line is too long for {} bits", d_layout.width()));
        if (line.size() == rest.size() && !d_reached_eof)
            break;
        bool is_shot = false;
        try {
            is_shot = parse_shot_line(line, d_format, d_layout, d_row.data());
        } catch (const std::invalid_argument& error) {
            fail(error.what());
        }
        d_begin += std::min(rest.size(), line.size() + 1);
        ++d_num_lines;
        if (is_shot)
            return true;
    }
    return false;
}

bool shot_reader::next_b8() {
    if (unread().size() < d_row.size())
        return false;
    std::memcpy(d_row.data(), unread().data(), d_row.size());
    d_begin += d_row.size();
    return true;
}

bool shot_reader::next_r8() {
    // Each byte counts zeros, which are followed by a one unless the byte is 255. A one just past
    // the last bit ends the shot.
    std::ranges::fill(d_row, 0);
    size_t bit = 0;
    size_t used = 0;
    for (const char byte : unread()) {
        const auto zeros = static_cast<uint8_t>(byte);
        bit += zeros;
        ++used;
        if (bit > d_layout.width() && d_num_shots == 0)
            refuse_text();
        if (bit > d_layout.width())
            fail(
                fmt::format("it has at least {} bits, but {} are expected", bit, d_layout.width()));
        if (zeros == 255)
            continue;
        if (bit == d_layout.width()) {
            d_begin += used;
            return true;
        }
        util::flip_bit(d_row.data(), bit++);
    }
    return false;
}

bool shot_reader::next_ptb64() {
    if (d_group_shots_left == 0) {
        // A group has a 64-bit word for each bit of a shot, in which bit k belongs to shot k.
        const size_t group_bytes = d_layout.width() * sizeof(uint64_t);
        if (unread().size() < group_bytes)
            return false;
        d_group.assign(ptb64_group * d_row.size(), 0);
        const auto* words = reinterpret_cast<const uint8_t*>(unread().data());
        util::for_each_set_bit({words, group_bytes}, [this](size_t bit) {
            util::flip_bit(&d_group[bit % ptb64_group * d_row.size()], bit / ptb64_group);
        });
        d_begin += group_bytes;
        d_group_shots_left = ptb64_group;
    }
    std::memcpy(d_row.data(), &d_group[(ptb64_group - d_group_shots_left--) * d_row.size()],
                d_row.size());
    return true;
}

/// Splits d_row into a stream item of bits and one of appended observables, with zero padding.
void shot_reader::copy_row_out(uint8_t* bits, uint8_t* appended) const {
    const size_t whole_bytes = d_layout.num_bits / 8;
    std::memcpy(bits, d_row.data(), whole_bytes);
    if (whole_bytes < util::item_bytes(d_layout.num_bits))
        bits[whole_bytes] = d_row[whole_bytes] & ((1U << (d_layout.num_bits % 8)) - 1);
    if (appended == nullptr)
        return;
    std::memset(appended, 0, util::item_bytes(d_layout.num_appended));
    for (size_t bit = 0; bit < d_layout.num_appended; ++bit)
        if (util::get_bit(d_row.data(), d_layout.num_bits + bit))
            util::flip_bit(appended, bit);
}

void shot_reader::fail(std::string_view cause) const {
    throw std::invalid_argument(
        fmt::format("{}, shot {}{}: {}", d_file.name(), d_num_shots + 1,
                    is_text(d_format) ? fmt::format(" (line {})", d_num_lines + 1) : "", cause));
}

void shot_reader::fail_inside_shot() const {
    const size_t bytes_left = unread().size();
    size_t num_bits = d_format == shot_format::b8 ? 8 * bytes_left : bytes_left / sizeof(uint64_t);
    if (d_format == shot_format::r8) {
        num_bits = 0;
        for (const char byte : unread())
            num_bits += std::min(255, static_cast<uint8_t>(byte) + 1);
    }
    fail(fmt::format("the file ends inside it, after {} bits where {} are expected: it is cut "
                     "short, or its shots have another width or format",
                     num_bits, d_layout.width()));
}

} // namespace gr::qec
