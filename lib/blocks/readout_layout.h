#pragma once

#include "blocks/ports.h"
#include "gpu/arena.h"
#include "kernels/readout.h"

#include <gnuradio/gr_complex.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gr::qec {

using iq_table = std::vector<std::vector<gr_complex>>;

/// The sizes of a readout, as a table with a row for each qubit gives them.
struct readout_layout {
    readout_layout(const std::string& name, const iq_table& table,
                   std::vector<uint32_t> measured_qubits)
        : num_qubits(checked("the number of rows of " + name, table.size())),
          num_samples(
              checked("the number of samples in " + name, table[0].size(), sizeof(gr_complex)) /
              sizeof(gr_complex)),
          qubits(std::move(measured_qubits)) {
        if (qubits.empty()) {
            qubits.resize(num_qubits);
            std::iota(qubits.begin(), qubits.end(), 0);
        }
        if (const uint32_t max_qubit = std::ranges::max(qubits); max_qubit >= num_qubits)
            throw std::invalid_argument(fmt::format("qubit {} is measured, but {} has {} rows",
                                                    max_qubit, name, num_qubits));
    }

    io_signature::sptr bit_port() const { return ports_of(port_size(qubits.size())); }
    io_signature::sptr sample_port() const {
        return ports_of(
            checked("the number of measurements", qubits.size(), num_samples * sizeof(gr_complex)));
    }

    kernels::readout_shape upload(gpu::arena& arena) const {
        return {static_cast<uint32_t>(qubits.size()), static_cast<uint32_t>(num_samples),
                arena.upload(qubits)};
    }

    const kernels::complex_float* upload(gpu::arena& arena, const std::string& name,
                                         const iq_table& table) const {
        std::vector<kernels::complex_float> flat;
        for (const std::vector<gr_complex>& row : table) {
            if (table.size() != num_qubits || row.size() != num_samples)
                break;
            for (const gr_complex sample : row) {
                if (!std::isfinite(sample.real()) || !std::isfinite(sample.imag()))
                    throw std::invalid_argument(name + " has a sample that is not finite");
                flat.push_back({sample.real(), sample.imag()});
            }
        }
        if (flat.size() != num_qubits * num_samples)
            throw std::invalid_argument(
                fmt::format("{} must have {} rows of {} samples", name, num_qubits, num_samples));
        return arena.upload(flat);
    }

    size_t num_qubits;
    size_t num_samples;
    std::vector<uint32_t> qubits;
};

} // namespace gr::qec
