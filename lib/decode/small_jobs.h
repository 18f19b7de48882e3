#pragma once

// Tells which jobs are so small that the host ends them before a GPU would have started.

#include "decode/registry.h"

namespace gr::qec::decode {

/// Returns a decoder that gives, on the host and sooner, the answers that the decoder `name` would
/// give on a GPU. The pair holds its name, and why "auto" chose it if that name is no longer
/// "auto". Returns nothing if there is no such decoder, or no GPU driver. It starts no GPU.
QEC_API std::optional<std::pair<std::string, std::string>>
host_decoder_for_small_job(const std::string& name, const model& model,
                           const parameter_map& parameters, const field_set& wanted,
                           uint64_t num_shots);

} // namespace gr::qec::decode
