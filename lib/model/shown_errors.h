#pragma once

#include <gnuradio/qec/model/model.h>

namespace gr::qec {

/// A model in which each error also flips an observable of its own, after the true ones. So any
/// decoder's prediction says which errors it chose. A last one stands for any certain flips.
struct shown_errors {
    qec::model model;
    /// Without those observables.
    error_table columns;
    /// For each of its detectors, the bit of a shot. Empty if they are the same.
    std::vector<uint32_t> shot_bits;
};

/// `basis` may be empty. `of_parts` shows the parts of a decomposed model, not its whole errors.
QEC_API shown_errors show_errors(const model& whole, const std::string& basis, bool of_parts);

} // namespace gr::qec
