// An example of a decoder plug-in. It keeps choosing the error that lowers the number of fired
// detectors the most, which is simple, and far less accurate than matching.

#include <gnuradio/qec/decode/factory.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace {

using namespace gr::qec;

/// Flips the listed bits of a packed row.
void flip(std::span<uint8_t> row, const std::vector<uint32_t>& bits) {
    for (const uint32_t bit : bits)
        row[bit / 8] ^= 1U << bit % 8;
}

/// Holds what all workers share: the model's errors and the limit on steps. It never changes.
class greedy_plan final : public decode::plan {
public:
    greedy_plan(const model& source, int64_t max_steps)
        : d_errors(source.errors()), d_detector_bytes(source.detector_bytes()),
          d_observable_bytes(source.observable_bytes()), d_max_steps(max_steps) {
        method = "the best of " + std::to_string(source.num_errors()) + " errors at each step";
    }

    std::unique_ptr<decode::worker> make_worker(size_t /*max_shots*/) const override {
        return std::make_unique<greedy_worker>(*this);
    }

private:
    /// Decodes batches for one queue, on the host. It needs no scratch memory of its own.
    class greedy_worker final : public decode::worker {
    public:
        explicit greedy_worker(const greedy_plan& plan) : d_plan(plan) {}

        void enqueue(gpu::queue& queue, const decode::batch& shots) override {
            queue.run([this, shots] {
                for (size_t shot = 0; shot < shots.num_shots && !shots.stop.raised(); ++shot)
                    d_plan.decode(shots, shot);
            });
        }

    private:
        const greedy_plan& d_plan;
    };

    /// Returns the error that clears the most fired detectors on balance, and of several the
    /// likeliest. Returns the number of errors if none lowers the count.
    size_t best_error(const std::vector<uint8_t>& fired) const {
        size_t best = d_errors.detectors.size();
        std::pair<int, double> best_gain{0, 1};
        for (size_t error = 0; error < d_errors.detectors.size(); ++error) {
            std::pair<int, double> gain{0, d_errors.probabilities[error]};
            for (const uint32_t detector : d_errors.detectors[error])
                gain.first += (fired[detector / 8] >> detector % 8 & 1) != 0 ? 1 : -1;
            if (gain > best_gain) {
                best_gain = gain;
                best = error;
            }
        }
        return best;
    }

    /// Decodes one shot, and writes those of the batch's outputs that are not null. It gives up if
    /// detectors are still fired when no error helps or the steps are used up.
    void decode(const decode::batch& shots, size_t shot) const {
        const uint8_t* syndrome = shots.detectors + shot * d_detector_bytes;
        std::vector<uint8_t> fired(syndrome, syndrome + d_detector_bytes);
        std::vector<uint8_t> prediction(d_observable_bytes);
        flip(fired, d_errors.certain_detectors);
        flip(prediction, d_errors.certain_observables);
        double weight = 0;
        for (int64_t step = 0; step < d_max_steps; ++step) {
            const size_t error = best_error(fired);
            if (error == d_errors.detectors.size())
                break;
            flip(fired, d_errors.detectors[error]);
            flip(prediction, d_errors.observables[error]);
            weight += std::log(1 / d_errors.probabilities[error] - 1);
        }

        const bool is_solved = std::ranges::max(fired) == 0;
        if (shots.observables != nullptr)
            std::ranges::copy(prediction, shots.observables + shot * d_observable_bytes);
        if (shots.status != nullptr)
            shots.status[shot] =
                static_cast<uint8_t>(is_solved ? shot_status::solved : shot_status::gave_up);
        if (shots.weight != nullptr)
            shots.weight[shot] = is_solved ? weight : HUGE_VAL;
    }

    const error_table d_errors;
    const size_t d_detector_bytes;
    const size_t d_observable_bytes;
    const int64_t d_max_steps;
};

std::unique_ptr<decode::plan>
make_plan(const model& source, const decode::parameter_set& parameters, gpu::device& /*device*/) {
    return std::make_unique<greedy_plan>(source, parameters.get<int64_t>("max_steps"));
}

} // namespace

/// gr-qec calls this once, when it loads the plug-in.
void gr_qec_register_decoders() {
    decode::register_decoder(
        {.name = "greedy",
         .summary = "An example: chooses the error that explains the best_gain, again and again",
         .parameters = {{"max_steps", decode::parameter_type::integer, int64_t{100},
                         "Most errors to choose", 0, 1e6}},
         .make_plan = make_plan});
}
