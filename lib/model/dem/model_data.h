#pragma once

#include "model/dem/error_model.h"
#include "model/io/file.h"

#include <gnuradio/qec/model/model.h>

#include <mutex>

namespace gr::qec {

/// The detectors of one basis, and the model of those alone.
struct basis_model {
    std::vector<uint32_t> kept_detectors;
    error_model tables;
};

/// What is behind the public `model`.
class model_data {
public:
    model_data(error_model tables, std::optional<file_identity> origin,
               std::vector<size_t> round_sizes = {});
    explicit model_data(const qec::circuit& source);

    static const model_data& of(const model& handle) { return *handle.d_data; }

    static model handle_for(error_model tables) {
        return model(std::make_shared<model_data>(std::move(tables), std::nullopt));
    }

    /// Analyses the circuit at the first call.
    const error_model& tables() const;

    basis_model one_basis(const std::string& basis) const;
    std::vector<size_t> round_sizes() const;

    const size_t num_detectors;
    const size_t num_observables;
    const std::optional<file_identity> origin;
    const std::optional<qec::circuit> circuit;

private:
    const std::vector<size_t> d_round_sizes;
    mutable std::mutex d_mutex;
    mutable std::optional<error_model> d_tables;
};

/// The public form of `errors`, which are the whole errors or the parts of that model.
error_table table_of(const error_model& model, const mechanisms& errors);

/// The file that a circuit was read from, if any.
std::optional<file_identity> origin_of(const circuit& source);

} // namespace gr::qec
