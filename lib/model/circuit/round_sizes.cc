// Finds how many detectors each round has. In a circuit, measurements separate the rounds. In a
// detector error model, a round is a run of detectors with the same time coordinate, and time is
// taken to be the last coordinate that rises and never falls.

#include "model/circuit/round_sizes.h"

#include <stim/circuit/circuit.h>
#include <stim/dem/detector_error_model.h>

#include <algorithm>
#include <array>
#include <utility>

namespace gr::qec {
namespace {

/// Collects the first few coordinates of each detector that a model declares.
class coordinate_collector {
public:
    static constexpr size_t max_axes = 4;
    using point = std::array<double, max_axes>;

    /// Visits the model's instructions in order, unrolling its loops.
    void walk(const stim::DetectorErrorModel& dem) {
        using enum stim::DemInstructionType;
        for (const stim::DemInstruction& instruction : dem.instructions) {
            if (instruction.type == DEM_REPEAT_BLOCK) {
                for (uint64_t repeats_left = instruction.repeat_block_rep_count(); repeats_left > 0;
                     --repeats_left)
                    walk(instruction.repeat_block_body(dem));
            } else if (instruction.type == DEM_SHIFT_DETECTORS) {
                d_coordinate_shift = shifted(instruction);
                d_index_shift += instruction.target_data[0].data;
            } else if (instruction.type == DEM_DETECTOR) {
                num_axes = std::min(num_axes, instruction.arg_data.size());
                for (const stim::DemTarget& target : instruction.target_data)
                    points.emplace_back(d_index_shift + target.raw_id(), shifted(instruction));
            }
        }
    }

    /// The index and the coordinates of each detector, in the order of their declarations.
    std::vector<std::pair<uint64_t, point>> points;
    /// The number of coordinates that every declared detector has, up to max_axes.
    size_t num_axes = max_axes;

private:
    /// Returns the instruction's coordinates plus the shifts so far.
    point shifted(const stim::DemInstruction& instruction) const {
        point sum = d_coordinate_shift;
        for (size_t axis = 0; axis < std::min(max_axes, instruction.arg_data.size()); ++axis)
            sum[axis] += instruction.arg_data[axis];
        return sum;
    }

    /// The sums of the coordinate shifts and of the index shifts so far.
    point d_coordinate_shift{};
    uint64_t d_index_shift = 0;
};

} // namespace

std::vector<size_t> round_sizes_of(const stim::Circuit& circuit) {
    std::vector<size_t> sizes;
    bool has_measured = true;
    circuit.for_each_operation([&](const stim::CircuitInstruction& instruction) {
        if (instruction.gate_type != stim::GateType::DETECTOR)
            has_measured |= instruction.count_measurement_results() > 0;
        else if (std::exchange(has_measured, false))
            sizes.push_back(1);
        else
            ++sizes.back();
    });
    return sizes;
}

std::vector<size_t> round_sizes_of(const stim::DetectorErrorModel& dem) {
    coordinate_collector collector;
    collector.walk(dem);
    auto& points = collector.points;
    std::ranges::sort(points);
    points.erase(
        std::unique(points.begin(), points.end(),
                    [](const auto& one, const auto& next) { return one.first == next.first; }),
        points.end());
    std::vector<size_t> best;
    for (size_t axis = 0; axis < collector.num_axes && points.size() == dem.count_detectors();
         ++axis) {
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
