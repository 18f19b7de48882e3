#pragma once

// The outputs that have an entry for each error: `errors` and `marginals`.
//
// Every decoder has the output `errors`, and none has code for it. The decoder is planned for a
// model in which each error also flips an observable of its own, so the end of its prediction says
// which errors it chose.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// The errors that those outputs have an entry for, in order.
///
/// They are the columns of a model that was given as matrices. For any other model, they are the
/// errors that the decoder chooses among, followed by one error of probability 1 if the model has
/// deterministic flips. Detectors have their numbers in the whole model. With a `basis`, the
/// probabilities include `error_rate` or `error_rate_vec`, because errors then merge.
error_table output_errors(const decoder_type& kind, const model& source,
                          const parameter_map& parameters);

/// Plans the decoder for another model or other parameters.
using inner_planner = std::function<std::unique_ptr<plan>(const model&, const parameter_map&)>;

/// Prepares the decoder so that its batches may have `errors` and `marginals`, if those are among
/// `wanted`.
prepared with_error_outputs(const decoder_type& kind, const model& source,
                            const parameter_map& parameters, const field_set& wanted,
                            gpu::device& device, const inner_planner& plan_inner);

} // namespace gr::qec::decode
