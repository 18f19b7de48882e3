#include "model/circuit/bicycle_code.h"

#include "util/null_space.h"

#include <numeric>

namespace gr::qec {
namespace {

using qubits = std::vector<uint32_t>;

/// The four registers, in the order of their qubit numbers.
enum class block : uint32_t { left, right, x_checks, z_checks };

/// Which of its six neighbours each check meets at each step of the cycle.
constexpr int idle = -1;
struct step {
    int x_neighbour;
    int z_neighbour;
};
constexpr std::array<step, 7> cycle{{{idle, 3}, {1, 5}, {4, 0}, {3, 1}, {5, 2}, {0, 4}, {2, idle}}};

class memory_builder {
public:
    memory_builder(const bicycle_code& code, double p, char basis)
        : d_code(code), d_size(code.width * code.height), d_p(p),
          d_kept(basis == 'X' ? block::x_checks : block::z_checks),
          d_other(basis == 'X' ? block::z_checks : block::x_checks) {}

    stim::Circuit build(unsigned rounds) const {
        stim::Circuit circuit;
        for (const block data : {block::left, block::right})
            reset(circuit, data, d_kept == block::x_checks);
        reset(circuit, block::z_checks, false);
        circuit += round(true, rounds == 1);
        if (rounds > 2)
            circuit.append_repeat_block(rounds - 2, round(false, false), "");
        if (rounds > 1)
            circuit += round(false, true);
        read_out(circuit);
        return circuit;
    }

private:
    qubits all(block which) const {
        qubits list(d_size);
        std::iota(list.begin(), list.end(), static_cast<uint32_t>(which) * d_size);
        return list;
    }

    /// The data qubit that is a check's neighbour number `which`: three on the left, three on the
    /// right.
    uint32_t neighbour(block checks, uint32_t check, int which) const {
        const bool is_x = checks == block::x_checks;
        const bool on_left = which < 3;
        const bicycle_code::monomial term = (is_x == on_left ? d_code.a : d_code.b)[which % 3];
        const unsigned x = check / d_code.height + (is_x ? term.x : d_code.width - term.x);
        const unsigned y = check % d_code.height + (is_x ? term.y : d_code.height - term.y);
        return (on_left ? 0 : d_size) + x % d_code.width * d_code.height + y % d_code.height;
    }

    util::csr_matrix supports(block checks) const {
        util::csr_matrix rows;
        for (uint32_t check = 0; check < d_size; ++check) {
            qubits support;
            for (int which = 0; which < 6; ++which)
                support.push_back(neighbour(checks, check, which));
            rows.push_back(support);
        }
        return rows;
    }

    /// Operators that commute with the other basis's checks, and are independent of the kept
    /// basis's checks and of each other. One is independent if it shrinks the null space of those
    /// before it.
    util::csr_matrix logical_operators() const {
        const size_t num_data = size_t{2} * d_size;
        const util::csr_matrix candidates = util::null_space(supports(d_other), num_data);
        util::csr_matrix span = supports(d_kept);
        size_t freedom = util::null_space(span, num_data).size();
        util::csr_matrix logicals;
        for (size_t index = 0; index < candidates.size(); ++index) {
            span.push_back(candidates[index]);
            if (util::null_space(span, num_data).size() < freedom) {
                --freedom;
                logicals.push_back(candidates[index]);
            }
        }
        return logicals;
    }

    void reset(stim::Circuit& circuit, block which, bool in_x) const {
        circuit.safe_append_u(in_x ? "RX" : "R", all(which));
        circuit.safe_append_ua(in_x ? "Z_ERROR" : "X_ERROR", all(which), d_p);
    }

    void rest(stim::Circuit& circuit, block which) const {
        circuit.safe_append_ua("DEPOLARIZE1", all(which), d_p);
    }

    void entangle(stim::Circuit& circuit, block checks, int which) const {
        if (which == idle)
            return;
        qubits pairs;
        for (uint32_t check = 0; check < d_size; ++check) {
            const uint32_t ancilla = static_cast<uint32_t>(checks) * d_size + check;
            const uint32_t data = neighbour(checks, check, which);
            pairs.push_back(checks == block::x_checks ? ancilla : data);
            pairs.push_back(checks == block::x_checks ? data : ancilla);
        }
        circuit.safe_append_u("CX", pairs);
        circuit.safe_append_ua("DEPOLARIZE2", pairs, d_p);
    }

    /// How far back a check's result lies, just after a round: Z checks are measured first.
    uint32_t lookback(block checks, uint32_t check) const {
        return (checks == block::z_checks ? 2 : 1) * d_size - check;
    }

    static uint32_t record(uint32_t lookback) { return lookback | stim::TARGET_RECORD_BIT; }

    stim::Circuit round(bool is_first, bool is_last) const {
        stim::Circuit circuit;
        reset(circuit, block::x_checks, true);
        if (!is_first)
            rest(circuit, block::left);
        // In the last round the Z checks' last gate comes a step late, so that all checks end
        // together.
        const size_t late_step = is_last ? cycle.size() - 2 : cycle.size();
        for (size_t at = 0; at < cycle.size(); ++at) {
            entangle(circuit, block::x_checks, cycle[at].x_neighbour);
            if (at == late_step) {
                rest(circuit, block::z_checks);
                rest(circuit, block::right);
            } else {
                entangle(circuit, block::z_checks, cycle[at > late_step ? at - 1 : at].z_neighbour);
            }
            circuit.safe_append_u("TICK", {});
        }
        circuit.safe_append_ua("M", all(block::z_checks), d_p);
        circuit.safe_append_ua("MX", all(block::x_checks), d_p);
        if (!is_last) {
            for (const block resting : {block::right, block::right, block::left})
                rest(circuit, resting);
            reset(circuit, block::z_checks, false);
        }
        for (const block checks : {d_kept, d_other}) {
            for (uint32_t check = 0; check < d_size; ++check) {
                const uint32_t now = lookback(checks, check);
                if (!is_first)
                    circuit.safe_append_u("DETECTOR", {record(now), record(now + 2 * d_size)});
                else if (checks == d_kept)
                    circuit.safe_append_u("DETECTOR", {record(now)});
            }
        }
        circuit.safe_append_u("TICK", {});
        return circuit;
    }

    void read_out(stim::Circuit& circuit) const {
        for (const block data : {block::left, block::right})
            circuit.safe_append_u(d_kept == block::x_checks ? "MX" : "M", all(data));
        const auto records = [&](std::span<const uint32_t> data_qubits) {
            qubits list;
            for (const uint32_t qubit : data_qubits)
                list.push_back(record(2 * d_size - qubit));
            return list;
        };
        const util::csr_matrix checks = supports(d_kept);
        for (uint32_t check = 0; check < d_size; ++check) {
            qubits targets = records(checks[check]);
            targets.push_back(record(2 * d_size + lookback(d_kept, check)));
            circuit.safe_append_u("DETECTOR", targets);
        }
        const util::csr_matrix logicals = logical_operators();
        for (uint32_t index = 0; index < logicals.size(); ++index)
            circuit.safe_append_ua("OBSERVABLE_INCLUDE", records(logicals[index]), index);
    }

    bicycle_code d_code;
    uint32_t d_size;
    double d_p;
    block d_kept;
    block d_other;
};

} // namespace

stim::Circuit bicycle_memory(const bicycle_code& code, unsigned rounds, double p, char basis) {
    return memory_builder(code, p, basis).build(rounds);
}

} // namespace gr::qec
