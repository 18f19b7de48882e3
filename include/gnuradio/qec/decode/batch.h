#pragma once

#include <gnuradio/qec/gpu/stop_view.h>

#include <cstddef>
#include <cstdint>

namespace gr::qec::decode {

/*!
 * \brief A list of some of a batch's shots, in the device's memory.
 *
 * One stage of a decoder writes it and the next reads it, so the host never learns its length.
 */
struct shot_list {
    /// The shots' indices in the batch, in any order. Null stands for the whole batch.
    const uint32_t* shots = nullptr;
    /// The length of `shots`.
    const uint32_t* count = nullptr;
};

/*!
 * \brief Shots to decode, and the arrays that take their results.
 *
 * Each array is in the device's memory and has a row for each shot. Rows of bits are packed as in
 * Stim's b8 format, and are not aligned. An output that nobody asked for is null, and the others
 * are not cleared first. Later releases add members only at the end.
 */
struct batch {
    size_t num_shots = 0;
    /// The input: a bit for each of the model's detectors.
    const uint8_t* detectors = nullptr;

    /// The prediction: a bit for each of the model's observables.
    uint8_t* observables = nullptr;
    /// A shot_status for each shot.
    uint8_t* status = nullptr;
    /// The sum of ln((1 - p) / p) over the chosen errors. It is infinite unless the shot is solved.
    double* weight = nullptr;
    /// The iterations that each shot took. It is null unless the factory declares this output.
    uint32_t* iterations = nullptr;

    /// Once this flag is raised, the decoder ends soon, and the outputs mean nothing.
    gpu::stop_view stop{};
    /// The member of a Relay-BP ensemble that decodes the shots. It is 0 for every other decoder.
    uint32_t chain = 0;

    /// A bit for each error, set if the decoder chose it. gr-qec derives this output from any
    /// decoder's observables, so a decoder's worker always sees null.
    uint8_t* errors = nullptr;
    /// The posterior ln((1 - p) / p) of each of model::errors(). A decoder may leave out the errors
    /// that flip no detector. It is null unless the factory declares this output.
    float* marginals = nullptr;
    /// Whether only the shots that the decoder gives up on need their marginals.
    bool skips_solved_marginals = false;
    /// The shots still to do. The outputs of all others must stay as they are. Only gr-qec's own
    /// decoders are ever given a list.
    shot_list todo{};

    /// The complementary gap, in nats: the weight of the lightest solution that predicts other
    /// observables, less that of the answer. It is null unless the factory declares this output.
    float* gap = nullptr;
    /// An input: the probability of each error whose prior varies, in the order in which those
    /// errors were named when the decoder was planned. It is null if none were, and a plug-in is
    /// never planned with any.
    const float* priors = nullptr;
    /// If a prior is not from 0 to 1, its shot is given up, and this word gets the prior's bits in
    /// its lower half and 1 plus its column in its upper half. It may be null.
    uint64_t* bad_prior = nullptr;
    /// What gr-qec derives from `priors` for its own decoders: a row for each shot, with the
    /// ln((1 - p) / p) of each of `num_prior_llrs` errors.
    const double* prior_llrs = nullptr;
    size_t num_prior_llrs = 0;
};

} // namespace gr::qec::decode
