#pragma once

// The private state of the public class `model`, through which the library reaches its error_model.

#include "model/dem/error_model.h"
#include "model/io/file.h"

#include <gnuradio/qec/model/model.h>

#include <mutex>

namespace gr::qec {

/// A model that has been cut down to the detectors of one basis.
struct basis_model {
    /// For each detector of the smaller model, its index in the original. They are in rising order.
    std::vector<uint32_t> kept_detectors;
    error_model model;
};

/// The state that all copies of a `model` share. Any thread may call its functions.
class model_data {
public:
    /// Holds a finished error model. `round_sizes` gives the detectors in each round, if known.
    model_data(error_model errors, std::optional<file_identity> origin,
               std::vector<size_t> round_sizes = {});
    /// Holds a circuit, whose errors are not analysed until they are needed.
    explicit model_data(const qec::circuit& source);
    /// Holds a circuit with other errors on its detectors and observables, and never analyses it.
    model_data(const qec::circuit& source, error_model errors);
    /// Holds other errors on the detectors of `source`, with its file, its circuit and its rounds.
    model_data(const model_data& source, error_model errors);

    /// Returns the state behind a public model.
    static const model_data& of(const model& handle) { return *handle.d_data; }

    /// Wraps an error model as a public model that comes from no file.
    static model handle_for(error_model errors, std::vector<size_t> round_sizes = {}) {
        return model(
            std::make_shared<model_data>(std::move(errors), std::nullopt, std::move(round_sizes)));
    }

    /// Returns a public model that is like `source`, but has those errors.
    static model with_errors(const model& source, error_model errors) {
        return model(std::make_shared<model_data>(of(source), std::move(errors)));
    }

    /// Returns a public model that has the circuit's measurements and rounds, and the errors of
    /// `errors`. Throws std::invalid_argument unless both have as many detectors and observables.
    static model with_errors(const qec::circuit& source, const model& errors);

    /// Returns the error model. For a circuit, the first call runs Stim's analysis, which may be
    /// slow, and throws std::invalid_argument if the circuit has no error model.
    const error_model& get_error_model() const;
    /// Returns whether Stim could decompose the circuit's errors only with its loops unrolled.
    bool is_matchable_only_unrolled() const;

    /// Returns the model of the "X" or the "Z" detectors alone. Throws std::invalid_argument for
    /// any other basis, if there is no circuit, or if those detectors miss an error that flips an
    /// observable and that the others see.
    basis_model one_basis(const std::string& basis) const;
    /// Returns the number of detectors in each round.
    std::vector<size_t> round_sizes() const;

    const size_t num_detectors;
    const size_t num_observables;
    /// The file that the model or its circuit was read from, if any.
    const std::optional<file_identity> origin;
    /// The circuit that the model was made from, if any.
    const std::optional<qec::circuit> circuit;
    /// Whether the error model has `varying` errors.
    const bool has_varying_priors = false;
    /// Whether the errors are not those that `circuit` gives.
    const bool has_other_errors = false;

private:
    const std::vector<size_t> d_round_sizes;
    /// The mutex guards `d_error_model`, which is empty until a circuit has been analysed.
    mutable std::mutex d_mutex;
    mutable std::optional<error_model> d_error_model;
    /// Whether Stim could decompose the circuit's errors only with its loops unrolled. It is set
    /// together with `d_error_model`, and never changes afterwards.
    mutable bool d_is_unrolled = false;
};

/// Returns the public form of `errors`, which are the whole errors or the components of that model.
error_table error_table_of(const error_model& model, const error_mechanisms& errors);

/// The file that a circuit was read from, if any.
std::optional<file_identity> origin_of(const circuit& source);

} // namespace gr::qec
