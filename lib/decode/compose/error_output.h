#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>

namespace gr::qec::decode {

/// A model in which each error also flips an observable of its own, after the true ones. So any
/// decoder's prediction says which errors it chose. A last one stands for any certain flips.
struct shown_errors {
    qec::model model;
    /// Without those observables.
    error_table columns;
    /// For each of its detectors, the bit of a shot. Empty if they are the same.
    std::vector<uint32_t> shot_bits;
};

/// The errors that the decoder chooses among. If the parameters have a `basis`, that and any error
/// rates are applied here. Otherwise none of them is.
QEC_API shown_errors show_errors(const model& whole, const std::string& name,
                                 const parameter_map& given);

} // namespace gr::qec::decode
