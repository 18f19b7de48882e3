// This file turns CUDA-Q's `dem_chunks`, which gives a model's errors in one chunk for each round,
// into the rounds that window decoding works on.

#pragma once

#include "config/dem_chunks.h"
#include "model/rounds/rounds.h"

namespace gr::qec::config {

/// Returns the rounds of a shot of that length, which may be `endless_rounds` if a phase repeats.
/// Throws std::invalid_argument if an error has a probability above 0.5.
round_model rounds_of(const chunk_model& chunks, uint64_t length);

} // namespace gr::qec::config
