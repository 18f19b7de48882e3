// Reads a recording of a server's calls from a file or a pipe, and writes its shots to a file in
// one of Stim's formats.

#include "recording/files.h"

#include "model/io/shot_writer.h"

#include <fmt/format.h>

namespace gr::qec::recording {

void read_file(contents& into, const std::string& path) {
    file input(path, file::mode::read);
    into.add_file(input.read_all(), input.name());
}

void write_shots(const packed_shots& shots, size_t num_bits, bool are_detectors,
                 const std::string& path, const std::string& format) {
    const shot_format parsed = parse_shot_format(format);
    if (parsed == shot_format::ptb64 && shots.num_shots % ptb64_group != 0)
        throw std::invalid_argument(fmt::format(
            "ptb64 needs a multiple of {} shots, and there are {}", ptb64_group, shots.num_shots));
    shot_writer output(path, parsed, {num_bits, are_detectors ? 'D' : 'M'});
    output.target().truncate();
    output.write(shots.rows.data(), shots.num_shots, {});
    output.finish({});
}

} // namespace gr::qec::recording
