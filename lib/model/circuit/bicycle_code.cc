// Builds Stim circuits for memory experiments on bivariate bicycle codes, with the depth-8 syndrome
// cycle of Bravyi et al., "High-threshold and low-overhead fault-tolerant quantum memory" (2024).
//
// The qubits form four registers of width * height each: the left and right data qubits, and the
// ancillas of the X and Z checks. Each check acts on three left and three right data qubits.

#include "model/circuit/bicycle_code.h"

#include "util/null_space.h"

#include <numeric>

namespace gr::qec {
namespace {

using qubits = std::vector<uint32_t>;

/// The four registers, in the order of their qubit numbers.
enum class qubit_register : uint32_t { left, right, x_checks, z_checks };

/// This stands for no neighbour: the checks of that type have no gate in that step.
constexpr int idle = -1;
/// One layer of CNOTs: which of its six neighbours each X check and each Z check meets.
struct step {
    int x_neighbour;
    int z_neighbour;
};
/// The seven layers of CNOTs in a syndrome cycle.
constexpr std::array<step, 7> cycle{{{idle, 3}, {1, 5}, {4, 0}, {3, 1}, {5, 2}, {0, 4}, {2, idle}}};

/// Builds the circuit for one code, noise strength and basis.
class memory_builder {
public:
    memory_builder(const bicycle_code& code, double p, char basis)
        : d_code(code), d_register_size(code.width * code.height), d_p(p),
          d_basis_checks(basis == 'X' ? qubit_register::x_checks : qubit_register::z_checks),
          d_other_checks(basis == 'X' ? qubit_register::z_checks : qubit_register::x_checks) {}

    /// Returns the whole experiment. The rounds between the first and the last form a REPEAT block.
    stim::Circuit build(unsigned rounds) const {
        stim::Circuit circuit;
        for (const qubit_register data : {qubit_register::left, qubit_register::right})
            append_reset(circuit, data, d_basis_checks == qubit_register::x_checks);
        append_reset(circuit, qubit_register::z_checks, false);
        circuit += round(true, rounds == 1);
        if (rounds > 2)
            circuit.append_repeat_block(rounds - 2, round(false, false), "");
        if (rounds > 1)
            circuit += round(false, true);
        append_readout(circuit);
        return circuit;
    }

private:
    /// Returns the qubits of a register.
    qubits qubits_of(qubit_register which) const {
        qubits list(d_register_size);
        std::iota(list.begin(), list.end(), static_cast<uint32_t>(which) * d_register_size);
        return list;
    }

    /// Returns the data qubit that is a check's neighbour number `which`. Neighbours 0 to 2 are in
    /// the left register, and 3 to 5 in the right.
    uint32_t neighbour(qubit_register checks, uint32_t check, int which) const {
        const bool is_x = checks == qubit_register::x_checks;
        const bool on_left = which < 3;
        const bicycle_code::monomial term = (is_x == on_left ? d_code.a : d_code.b)[which % 3];
        const unsigned x = check / d_code.height + (is_x ? term.x : d_code.width - term.x);
        const unsigned y = check % d_code.height + (is_x ? term.y : d_code.height - term.y);
        return (on_left ? 0 : d_register_size) + x % d_code.width * d_code.height +
               y % d_code.height;
    }

    /// Returns the check matrix of the X or the Z checks, with a column for each data qubit.
    util::csr_matrix supports(qubit_register checks) const {
        util::csr_matrix rows;
        for (uint32_t check = 0; check < d_register_size; ++check) {
            qubits support;
            for (int which = 0; which < 6; ++which)
                support.push_back(neighbour(checks, check, which));
            rows.push_back(support);
        }
        return rows;
    }

    /// Returns the logical operators of the memory's basis. They commute with the other basis's
    /// checks, and are independent of this basis's checks and of each other. A candidate is
    /// independent if it shrinks the null space of those before it.
    util::csr_matrix logical_operators() const {
        const size_t num_data = size_t{2} * d_register_size;
        const util::csr_matrix candidates = util::null_space(supports(d_other_checks), num_data);
        util::csr_matrix span = supports(d_basis_checks);
        size_t nullity = util::null_space(span, num_data).size();
        util::csr_matrix logicals;
        for (size_t index = 0; index < candidates.size(); ++index) {
            span.push_back(candidates[index]);
            if (util::null_space(span, num_data).size() < nullity) {
                --nullity;
                logicals.push_back(candidates[index]);
            }
        }
        return logicals;
    }

    /// Appends a noisy reset of a register, in the X or the Z basis.
    void append_reset(stim::Circuit& circuit, qubit_register which, bool in_x) const {
        circuit.safe_append_u(in_x ? "RX" : "R", qubits_of(which));
        circuit.safe_append_ua(in_x ? "Z_ERROR" : "X_ERROR", qubits_of(which), d_p);
    }

    /// Appends the noise of one step in which a register is idle.
    void append_idle_noise(stim::Circuit& circuit, qubit_register which) const {
        circuit.safe_append_ua("DEPOLARIZE1", qubits_of(which), d_p);
    }

    /// Appends a noisy CNOT between each of these checks and its neighbour number `which`.
    void append_cnots(stim::Circuit& circuit, qubit_register checks, int which) const {
        if (which == idle)
            return;
        qubits pairs;
        for (uint32_t check = 0; check < d_register_size; ++check) {
            const uint32_t ancilla = static_cast<uint32_t>(checks) * d_register_size + check;
            const uint32_t data = neighbour(checks, check, which);
            pairs.push_back(checks == qubit_register::x_checks ? ancilla : data);
            pairs.push_back(checks == qubit_register::x_checks ? data : ancilla);
        }
        circuit.safe_append_u("CX", pairs);
        circuit.safe_append_ua("DEPOLARIZE2", pairs, d_p);
    }

    /// Returns how far back a check's result lies in the measurement record, just after a round.
    /// The Z checks are measured first.
    uint32_t lookback(qubit_register checks, uint32_t check) const {
        return (checks == qubit_register::z_checks ? 2 : 1) * d_register_size - check;
    }

    /// Returns Stim's encoding of the target rec[-lookback].
    static uint32_t record(uint32_t lookback) { return lookback | stim::TARGET_RECORD_BIT; }

    /// Returns one syndrome cycle with its detectors. The first round has detectors only for the
    /// checks of the memory's basis, because the others start out random.
    stim::Circuit round(bool is_first, bool is_last) const {
        stim::Circuit circuit;
        append_reset(circuit, qubit_register::x_checks, true);
        if (!is_first)
            append_idle_noise(circuit, qubit_register::left);
        // In the last round the Z checks' last gate comes a step late, so that all checks end
        // together.
        const size_t late_step = is_last ? cycle.size() - 2 : cycle.size();
        for (size_t at = 0; at < cycle.size(); ++at) {
            append_cnots(circuit, qubit_register::x_checks, cycle[at].x_neighbour);
            if (at == late_step) {
                append_idle_noise(circuit, qubit_register::z_checks);
                append_idle_noise(circuit, qubit_register::right);
            } else {
                append_cnots(circuit, qubit_register::z_checks,
                             cycle[at > late_step ? at - 1 : at].z_neighbour);
            }
            circuit.safe_append_u("TICK", {});
        }
        circuit.safe_append_ua("M", qubits_of(qubit_register::z_checks), d_p);
        circuit.safe_append_ua("MX", qubits_of(qubit_register::x_checks), d_p);
        if (!is_last) {
            for (const qubit_register idle_register :
                 {qubit_register::right, qubit_register::right, qubit_register::left})
                append_idle_noise(circuit, idle_register);
            append_reset(circuit, qubit_register::z_checks, false);
        }
        for (const qubit_register checks : {d_basis_checks, d_other_checks}) {
            for (uint32_t check = 0; check < d_register_size; ++check) {
                const uint32_t now = lookback(checks, check);
                if (!is_first)
                    circuit.safe_append_u("DETECTOR",
                                          {record(now), record(now + 2 * d_register_size)});
                else if (checks == d_basis_checks)
                    circuit.safe_append_u("DETECTOR", {record(now)});
            }
        }
        circuit.safe_append_u("TICK", {});
        return circuit;
    }

    /// Appends the noiseless measurement of the data qubits, the last detectors and the
    /// observables.
    void append_readout(stim::Circuit& circuit) const {
        for (const qubit_register data : {qubit_register::left, qubit_register::right})
            circuit.safe_append_u(d_basis_checks == qubit_register::x_checks ? "MX" : "M",
                                  qubits_of(data));
        const auto records = [&](std::span<const uint32_t> data_qubits) {
            qubits list;
            for (const uint32_t qubit : data_qubits)
                list.push_back(record(2 * d_register_size - qubit));
            return list;
        };
        const util::csr_matrix checks = supports(d_basis_checks);
        for (uint32_t check = 0; check < d_register_size; ++check) {
            qubits targets = records(checks[check]);
            targets.push_back(record(2 * d_register_size + lookback(d_basis_checks, check)));
            circuit.safe_append_u("DETECTOR", targets);
        }
        const util::csr_matrix logicals = logical_operators();
        for (uint32_t index = 0; index < logicals.size(); ++index)
            circuit.safe_append_ua("OBSERVABLE_INCLUDE", records(logicals[index]), index);
    }

    bicycle_code d_code;
    /// The number of qubits in each register.
    uint32_t d_register_size;
    double d_p;
    /// The checks of the memory's basis, and those of the other basis.
    qubit_register d_basis_checks;
    qubit_register d_other_checks;
};

} // namespace

stim::Circuit bicycle_memory(const bicycle_code& code, unsigned rounds, double p, char basis) {
    return memory_builder(code, p, basis).build(rounds);
}

} // namespace gr::qec
