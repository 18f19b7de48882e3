// What the gr-qec command needs from the sources of shots, beyond their public interfaces.

#pragma once

#include <gnuradio/qec/blocks/model_sampler.h>
#include <gnuradio/qec/blocks/shot_file_source.h>

#include <utility>
#include <vector>

namespace gr::qec {

/// Makes the source keep evenly spaced shots of output 0, in bounded memory. Call it before the
/// flowgraph starts.
QEC_API void keep_subsample(shot_file_source& source);
/// Returns the shots that have been kept so far, as packed items. The flowgraph may be running.
QEC_API std::vector<uint8_t> subsample_of(shot_file_source& source);

/// Does what count_shots() does, but gives up on a pipe or a device after `seconds`, since that may
/// never end. Returns the number of shots, and whether that is all of them.
QEC_API std::pair<uint64_t, bool> count_shots_within(shot_file_source& source, double seconds);

/// Makes the sampler's next run give `num_shots` shots of that seed's sequence, from `first_shot`
/// on. Its flowgraph must not be running.
QEC_API void select_shots(model_sampler& sampler, uint64_t seed, uint64_t first_shot,
                          uint64_t num_shots);

} // namespace gr::qec
