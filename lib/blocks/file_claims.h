// Keeps a flowgraph from overwriting its own inputs. Each block claims the files that it depends
// on, and a shot_file_sink refuses to write a file that another block has claimed.

#pragma once

#include "model/io/file.h"
#include "stream/block_lifecycle.h"

#include <optional>
#include <string>

namespace gr::qec {

/// Returns the name under which a file is claimed. It is made of the device and inode numbers, so
/// all paths to one file give the same name.
inline std::string file_resource_name(const file_identity& file) {
    return "file " + std::to_string(file.device) + ":" + std::to_string(file.inode);
}

/// Records for this run that `claimant`, which must be a qec block, uses `file`. Call it from
/// acquire(). It does nothing if `file` is empty, as for a pipe or a model that was made from text.
inline void claim_file(gr::block& claimant, const std::optional<file_identity>& file) {
    if (file)
        stream::block_lifecycle::of(claimant)->flowgraph().claim(file_resource_name(*file),
                                                                 claimant);
}

} // namespace gr::qec
