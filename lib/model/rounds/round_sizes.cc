#include "model/rounds/round_sizes.h"

#include <stim/circuit/circuit.h>
#include <stim/dem/detector_error_model.h>

#include <algorithm>
#include <array>
#include <utility>

namespace gr::qec {
namespace {

/// Each detector's first few coordinates, in the order of their declarations.
class coordinate_walk {
public:
    static constexpr size_t most_axes = 4;
    using point = std::array<double, most_axes>;

    void walk(const stim::DetectorErrorModel& dem) {
        using enum stim::DemInstructionType;
        for (const stim::DemInstruction& step : dem.instructions) {
            if (step.type == DEM_REPEAT_BLOCK) {
                for (uint64_t left = step.repeat_block_rep_count(); left > 0; --left)
                    walk(step.repeat_block_body(dem));
            } else if (step.type == DEM_SHIFT_DETECTORS) {
                d_shift = shifted(step);
                d_first += step.target_data[0].data;
            } else if (step.type == DEM_DETECTOR) {
                num_axes = std::min(num_axes, step.arg_data.size());
                for (const stim::DemTarget& target : step.target_data)
                    points.emplace_back(d_first + target.raw_id(), shifted(step));
            }
        }
    }

    std::vector<std::pair<uint64_t, point>> points;
    size_t num_axes = most_axes;

private:
    point shifted(const stim::DemInstruction& step) const {
        point sum = d_shift;
        for (size_t axis = 0; axis < std::min(most_axes, step.arg_data.size()); ++axis)
            sum[axis] += step.arg_data[axis];
        return sum;
    }

    point d_shift{};
    uint64_t d_first = 0;
};

} // namespace

std::vector<size_t> round_sizes_of(const stim::Circuit& circuit) {
    std::vector<size_t> sizes;
    bool has_measured = true;
    circuit.for_each_operation([&](const stim::CircuitInstruction& step) {
        if (step.gate_type != stim::GateType::DETECTOR)
            has_measured |= step.count_measurement_results() > 0;
        else if (std::exchange(has_measured, false))
            sizes.push_back(1);
        else
            ++sizes.back();
    });
    return sizes;
}

std::vector<size_t> round_sizes_of(const stim::DetectorErrorModel& dem) {
    coordinate_walk found;
    found.walk(dem);
    auto& points = found.points;
    std::ranges::sort(points);
    points.erase(
        std::unique(points.begin(), points.end(),
                    [](const auto& one, const auto& next) { return one.first == next.first; }),
        points.end());
    std::vector<size_t> best;
    for (size_t axis = 0; axis < found.num_axes && points.size() == dem.count_detectors(); ++axis) {
        std::vector<size_t> sizes;
        bool has_fallen = false;
        for (size_t at = 0; at < points.size() && !has_fallen; ++at) {
            const double rise = at == 0 ? 1 : points[at].second[axis] - points[at - 1].second[axis];
            has_fallen = !(rise >= 0);
            if (rise > 0)
                sizes.push_back(0);
            ++sizes.back();
        }
        if (!has_fallen && sizes.size() > 1)
            best = std::move(sizes);
    }
    return best;
}

} // namespace gr::qec
