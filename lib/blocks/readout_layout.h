// The sizes and the tables of a qubit readout, which the readout_simulator and
// readout_discriminator blocks share. A shot is a list of measurements. Each measurement reads one
// qubit, and gives a fixed number of complex (IQ) samples.

#pragma once

#include "blocks/ports.h"
#include "gpu/arena.h"
#include "kernels/readout.h"

#include <gnuradio/gr_complex.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gr::qec {

/// A table with a row of IQ samples for each qubit, such as a mean response or a filter's weights.
using iq_table = std::vector<std::vector<gr_complex>>;

/// Says how many samples a measurement has, and which qubit each measurement of a shot reads.
struct readout_layout {
    /// Takes the sizes from `table`, which error messages call `name`. If `measured_qubits` is
    /// empty, each qubit is measured once, in order. Throws std::invalid_argument if the table is
    /// empty or too large, or has no row for a measured qubit.
    readout_layout(const std::string& name, const iq_table& table,
                   std::vector<uint32_t> measured_qubits)
        : num_qubits(checked_size("the number of rows of " + name, table.size())),
          num_samples(checked_size("the number of samples in " + name, table[0].size(),
                                   sizeof(gr_complex)) /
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

    /// Returns the signature of a port whose item is a shot's packed measurement bits.
    io_signature::sptr bit_port() const { return ports_of(packed_itemsize(qubits.size())); }
    /// Returns the signature of a port whose item is a shot's samples, measurement by measurement.
    io_signature::sptr sample_port() const {
        return ports_of(checked_size("the number of measurements", qubits.size(),
                                     num_samples * sizeof(gr_complex)));
    }

    /// Copies `qubits` into the arena's device memory, and returns the layout as kernels take it.
    kernels::readout_shape upload(gpu::arena& arena) const {
        return {static_cast<uint32_t>(qubits.size()), static_cast<uint32_t>(num_samples),
                arena.upload(qubits)};
    }

    /// Copies `table` into the arena's device memory row by row, and returns its device address.
    /// Throws std::invalid_argument, which calls the table `name`, unless it has `num_qubits` rows
    /// of `num_samples` finite samples.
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
    /// The number of samples in one measurement.
    size_t num_samples;
    /// The qubit that each measurement of a shot reads.
    std::vector<uint32_t> qubits;
};

} // namespace gr::qec
