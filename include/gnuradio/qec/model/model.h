#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/model/circuit.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gr::qec {

/// Independent errors, with an entry for each in the first three members.
struct error_table {
    std::vector<std::vector<uint32_t>> detectors;
    std::vector<std::vector<uint32_t>> observables;
    /// Above 0, and at most 0.5.
    std::vector<double> probabilities;

    /// What flips in every shot. An error with p > 0.5 is applied here and listed with 1 - p.
    std::vector<uint32_t> certain_detectors;
    std::vector<uint32_t> certain_observables;
};

/*!
 * \brief A detector error model: what can go wrong, how likely it is, and what it flips.
 *
 * It never changes, and copies are cheap. Bad input throws std::invalid_argument.
 */
class QEC_API model {
public:
    static model from_dem_file(const std::string& path);
    static model from_dem_text(const std::string& text);

    /// The circuit's errors, decomposed for matching where that is possible. They are worked out
    /// when first needed, so the sizes below cost nothing.
    static model from_circuit(const qec::circuit& circuit);

    /// Row d of `checks` lists the errors that flip detector d, and likewise for `observables`. An
    /// index that a row has twice cancels. The errors keep their numbers, and none is merged.
    static model from_matrices(const std::vector<std::vector<uint32_t>>& checks,
                               const std::vector<std::vector<uint32_t>>& observables,
                               const std::vector<double>& probabilities);

    /// The model of the "X" or "Z" detectors alone, renumbered. Needs a model made from a circuit.
    model one_basis(const std::string& basis) const;

    size_t num_detectors() const;
    size_t num_observables() const;

    /// The sizes of the stream items that hold one shot's detectors and observables.
    size_t detector_bytes() const;
    size_t observable_bytes() const;

    /// The detectors in each round, from its circuit or its coordinates. Empty if it has neither.
    std::vector<size_t> round_sizes() const;

    /// The number of distinct errors, or of a matrix's columns.
    size_t num_errors() const;

    /// Its whole errors, in order of first appearance.
    error_table errors() const;
    /// The parts between `^` separators, as errors of one or two detectors each. Throws
    /// std::invalid_argument if the model is not matchable.
    error_table parts() const;

    /// Its whole errors in Stim's format, with no decomposition.
    std::string text() const;

    /// The circuit that it was made from, if any.
    std::optional<qec::circuit> circuit() const;

private:
    friend class model_data;
    explicit model(std::shared_ptr<const class model_data> data);

    std::shared_ptr<const class model_data> d_data;
};

} // namespace gr::qec
