// Implements shot_writer, which encodes packed rows in Stim's shot formats, or as decimal digits,
// and writes them to a file or a pipe.

#include "model/io/shot_writer.h"

#include "model/limits.h"
#include "util/bits.h"
#include "util/set_bits.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

namespace gr::qec {
namespace {

/// Encoded shots are written out once they fill this many bytes, which bounds the memory.
constexpr size_t flush_bytes = 1 << 16;

/// Returns `layout`, or throws std::invalid_argument if the format cannot hold it. This runs before
/// the file is created.
const shot_layout& checked_layout(const shot_layout& layout, shot_format format,
                                  const std::string& path) {
    limits::shot_bits.check(layout.num_bits, printable(path));
    if (format == shot_format::digits && layout.num_bits != 8)
        throw std::invalid_argument(
            fmt::format("the digits format takes items of 8 bits, not {}", layout.num_bits));
    if (format == shot_format::floats && layout.num_bits != 32)
        throw std::invalid_argument(
            fmt::format("the floats format takes items of 32 bits, not {}", layout.num_bits));
    return layout;
}

} // namespace

shot_writer::shot_writer(const std::string& path, shot_format format, const shot_layout& layout)
    : d_format(format), d_layout(checked_layout(layout, format, path)),
      d_file(path, file::mode::write) {}

/// Calls `visit` with the index of each bit that is set, ignoring the padding.
template <class Visit>
void shot_writer::for_each_one(const uint8_t* row, Visit visit) const {
    util::for_each_set_bit({row, util::packed_bytes(d_layout.num_bits)}, [&](size_t bit) {
        if (bit < d_layout.num_bits)
            visit(bit);
    });
}

void shot_writer::write(const uint8_t* items, size_t count, const stop_check& stop) {
    // Items without padding bits are already in the b8 format.
    if (d_format == shot_format::b8 && d_pending.empty() &&
        d_layout.num_bits == 8 * util::item_bytes(d_layout.num_bits)) {
        d_num_shots += count;
        const size_t num_bytes = count * d_layout.num_bits / 8;
        return d_pending.assign(items + d_file.write({items, num_bytes}, stop), items + num_bytes);
    }
    bool is_flowing = true;
    const size_t shots_per_step = 1 + flush_bytes / (d_layout.num_bits + 1);
    for (size_t first = 0; first < count; first += shots_per_step) {
        encode(items + first * util::item_bytes(d_layout.num_bits),
               std::min(shots_per_step, count - first));
        if (d_pending.size() >= flush_bytes && is_flowing)
            is_flowing = flush(stop);
    }
    flush(stop);
}

void shot_writer::finish(const stop_check& stop) {
    flush(stop);
    if (d_group.empty())
        return;
    d_pending.insert(d_pending.end(), d_group.begin(), d_group.end());
    d_group.clear();
    flush(stop);
    const uint64_t num_real = std::exchange(d_num_shots, util::round_up(d_num_shots, ptb64_group));
    throw std::invalid_argument(fmt::format(
        "{}: ptb64 holds whole groups of 64 shots, so {} empty shots follow the {} real ones",
        d_file.name(), d_num_shots - num_real, num_real));
}

bool shot_writer::flush(const stop_check& stop) {
    const auto num_written = static_cast<ptrdiff_t>(d_file.write(d_pending, stop));
    d_pending.erase(d_pending.begin(), d_pending.begin() + num_written);
    return d_pending.empty();
}

void shot_writer::encode(const uint8_t* rows, size_t count) {
    const auto for_each_row = [&](auto encode_row) {
        for (size_t shot = 0; shot < count; ++shot, ++d_num_shots)
            encode_row(rows + shot * util::item_bytes(d_layout.num_bits));
    };
    switch (d_format) {
    case shot_format::zero_one:
        return encode_zero_one(rows, count);
    case shot_format::b8:
        return encode_b8(rows, count);
    case shot_format::r8:
        return for_each_row([&](const uint8_t* row) { encode_r8(row); });
    case shot_format::ptb64:
        return for_each_row([&](const uint8_t* row) { encode_ptb64(row); });
    case shot_format::hits:
    case shot_format::dets:
        return for_each_row([&](const uint8_t* row) { encode_indices(row); });
    case shot_format::digits:
        return for_each_row([&](const uint8_t* row) {
            const fmt::format_int number(row[0]);
            d_pending.insert(d_pending.end(), number.data(), number.data() + number.size());
            d_pending.push_back('\n');
        });
    case shot_format::floats:
        return for_each_row([&](const uint8_t* row) {
            fmt::format_to(std::back_inserter(d_pending), "{}\n",
                           std::bit_cast<float>(std::array{row[0], row[1], row[2], row[3]}));
        });
    }
}

/// This format and b8 have rows of one length, and must keep up with a GPU's predictions.
void shot_writer::encode_zero_one(const uint8_t* rows, size_t count) {
    const size_t num_bits = d_layout.num_bits;
    const size_t start = d_pending.size();
    d_pending.resize(start + count * (num_bits + 1));
    uint8_t* text = d_pending.data() + start;
    for (size_t shot = 0; shot < count; ++shot, rows += util::item_bytes(num_bits)) {
        for (size_t bit = 0; bit < num_bits; ++bit)
            *text++ = '0' + (rows[bit / 8] >> bit % 8 & 1);
        *text++ = '\n';
    }
    d_num_shots += count;
}

void shot_writer::encode_b8(const uint8_t* rows, size_t count) {
    const size_t row_bytes = util::packed_bytes(d_layout.num_bits);
    const auto last_mask = static_cast<uint8_t>(0xFF >> (8 * row_bytes - d_layout.num_bits));
    d_pending.insert(d_pending.end(), rows, rows + count * row_bytes);
    const std::span added = std::span(d_pending).last(count * row_bytes);
    for (size_t end = row_bytes; end > 0 && end <= added.size(); end += row_bytes)
        added[end - 1] &= last_mask;
    d_num_shots += count;
}

/// Each byte of r8 counts the zeros before a one, and 255 stands for that many zeros with no one. A
/// one just past the last bit ends the shot.
void shot_writer::encode_r8(const uint8_t* row) {
    size_t next = 0;
    const auto run_until = [&](size_t bit) {
        d_pending.insert(d_pending.end(), (bit - next) / 255, 255);
        d_pending.push_back((bit - next) % 255);
        next = bit + 1;
    };
    for_each_one(row, run_until);
    run_until(d_layout.num_bits);
}

/// A ptb64 group has a 64-bit word for each bit of a shot, in which bit k belongs to shot k.
void shot_writer::encode_ptb64(const uint8_t* row) {
    const size_t shot_in_group = d_num_shots % ptb64_group;
    d_group.resize(d_layout.num_bits * ptb64_group / 8);
    for_each_one(row, [&](size_t bit) {
        util::flip_bit(d_group.data(), bit * ptb64_group + shot_in_group);
    });
    if (shot_in_group + 1 == ptb64_group) {
        d_pending.insert(d_pending.end(), d_group.begin(), d_group.end());
        d_group.clear();
    }
}

/// Encodes a line of dets, such as "shot D3 D17", or of hits, such as "3,17".
void shot_writer::encode_indices(const uint8_t* row) {
    const auto out = std::back_inserter(d_pending);
    if (d_format == shot_format::dets) {
        fmt::format_to(out, "shot");
        for_each_one(row, [&](size_t bit) { fmt::format_to(out, " {}{}", d_layout.prefix, bit); });
    } else {
        const char* separator = "";
        for_each_one(row, [&](size_t bit) {
            fmt::format_to(out, "{}{}", std::exchange(separator, ","), bit);
        });
    }
    d_pending.push_back('\n');
}

} // namespace gr::qec
