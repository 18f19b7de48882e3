#pragma once

#include "model/io/file.h"
#include "stream/member.h"

#include <optional>
#include <string>

namespace gr::qec {

inline std::string file_resource_name(const file_identity& file) {
    return "file " + std::to_string(file.device) + ":" + std::to_string(file.inode);
}

/// Blocks claim the files that they depend on, so that no sink of the flowgraph overwrites one.
inline void claim_file(gr::block& claimant, const std::optional<file_identity>& file) {
    if (file)
        stream::member::of(claimant)->graph().claim(file_resource_name(*file), claimant);
}

} // namespace gr::qec
