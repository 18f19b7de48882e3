#include "decode/compose/windows/batches.h"

#include "gpu/for_each.h"

namespace gr::qec::decode::windows {

uint64_t stride_cursor::first_input() const {
    return d_shot_start + (d_index == 0 ? 0 : d_layout->leading(d_index - 1).first);
}

uint64_t stride_cursor::first_output() const {
    return d_shot_start + (d_index == 0 ? 0 : d_layout->leading(d_index - 1).core_end);
}

uint64_t stride_cursor::end_output() const {
    return d_shot_start + (is_last() ? d_length : d_layout->leading(d_index).core_end);
}

uint64_t stride_cursor::end_input() const {
    return d_shot_start + (is_last() ? d_length : d_layout->leading(d_index).end);
}

size_t batch_worker::longest_stride(const window_plan& plan) {
    const layout& windows = plan.layout();
    return std::min(plan.rounds().num_rounds,
                    windows.leading(1).end + windows.buffer() + windows.tail());
}

batch_worker::batch_worker(window_plan& plan, size_t num_patches)
    : d_plan(plan), d_num_patches(num_patches), d_item_bytes(num_patches * plan.rounds().row_bytes),
      d_memory(*plan.chosen().device) {
    constexpr size_t most_input_bytes = 16 << 20;
    constexpr size_t most_shots = 1 << 18;
    size_t shots = most_shots;
    batch_shape widest;
    for (const window_kind& kind : plan.kinds()) {
        shots = std::min(shots, kind.chosen.plan->batch_shots);
        widest.num_detectors = std::max(widest.num_detectors, kind.chosen.shape.num_detectors);
        widest.num_observables =
            std::max(widest.num_observables, kind.chosen.shape.num_observables);
    }
    const size_t stride = std::min(plan.layout().stride(), plan.rounds().num_rounds);
    d_most_strides = 1 + std::min(shots / num_patches, most_input_bytes / d_item_bytes / stride);
    d_most_rounds = d_most_strides * stride + longest_stride(plan);

    shots = (d_most_strides + 1) * num_patches;
    for (const window_kind& kind : plan.kinds())
        d_groups.push_back({kind.chosen.plan->make_worker(shots)});
    const size_t most_windows = 2 * d_most_strides + 1;
    d_listed = gpu::shared_region(most_windows * sizeof(placed_window));
    d_listed.seen_by(*plan.chosen().device);
    d_windows = d_memory.zeros<placed_window>(most_windows);
    d_carried = d_memory.zeros<uint8_t>(d_most_rounds * d_item_bytes);
    d_shots = widest.allocate(d_memory, {"detectors", "observables", "status"}, shots);
}

void batch_worker::enqueue(gpu::queue& queue, stride_cursor& next, const round_batch& given) {
    const layout& windows = d_plan.layout();
    const uint64_t length = d_plan.rounds().num_rounds;
    const uint64_t first_input = next.first_input();
    const uint64_t first_output = next.first_output();
    size_t most_strides = d_most_strides;
    for (group& each : d_groups) {
        each.windows.clear();
        most_strides =
            std::clamp<size_t>(each.decoder->most_shots() / d_num_patches, 1, most_strides);
    }
    const auto add = [&](const window_kind& kind, const window& shape) {
        const uint64_t last = next.shot_start() + shape.core_end - 1;
        d_groups[kind.index].is_dependent = shape.is_dependent;
        d_groups[kind.index].windows.push_back(
            {static_cast<int32_t>(next.shot_start() + shape.first - first_input),
             shape.num_silent(),
             last < first_output ? placed_window::no_output
                                 : static_cast<uint32_t>(last - first_output)});
    };

    size_t num_inputs = 0;
    for (size_t count = 0;
         count < most_strides &&
         next.end_input() - first_input <= std::min(given.num_rounds, d_most_rounds) &&
         next.end_output() - first_output <= given.room;
         ++count, next.advance()) {
        const uint64_t index = next.index();
        if (count == 0 && index > 0)
            add(d_plan.leading(index - 1), windows.leading(index - 1));
        if (next.is_last())
            add(d_plan.last(length), windows.last(length));
        else
            add(d_plan.leading(index), windows.leading(index));
        if (!next.is_last() && windows.has_gap_before(index))
            add(d_plan.gap_before(index), windows.gap_before(index));
        num_inputs = next.end_input() - first_input;
    }
    if (num_inputs == 0)
        return;

    auto* const listed = reinterpret_cast<placed_window*>(d_listed.host());
    std::vector<size_t> starts{0};
    for (const group& each : d_groups)
        starts.push_back(std::ranges::copy(each.windows, listed + starts.back()).out - listed);
    queue.copy(d_windows, listed, starts.back() * sizeof(placed_window));
    queue.fill(d_carried, 0, num_inputs * d_item_bytes);
    const size_t num_rows = (next.first_output() - first_output) * d_num_patches;
    queue.fill(given.flips, 0, num_rows * util::item_bytes(d_plan.rounds().num_observables));
    if (given.status != nullptr)
        queue.fill(given.status, 0, num_rows);
    for (const bool are_dependent : {false, true})
        for (const window_kind& kind : d_plan.kinds())
            if (const group& own = d_groups[kind.index];
                own.is_dependent == are_dependent && !own.windows.empty())
                decode(queue, kind, d_windows + starts[kind.index], given);
}

void batch_worker::decode(gpu::queue& queue, const window_kind& kind, const placed_window* windows,
                          const round_batch& given) {
    constexpr size_t bytes_worth_a_thread = 1 << 16;
    const group& own = d_groups[kind.index];
    const size_t num_shots = own.windows.size() * d_num_patches;
    const window_batch in{kind.on_device, windows, static_cast<uint32_t>(d_num_patches),
                          d_plan.rounds().row_bytes, d_carried};
    gpu::enqueue_each(
        queue, num_shots * in.kind.detector_bytes(),
        gather_windows{in, own.is_dependent, given.rounds, const_cast<uint8_t*>(d_shots.detectors)},
        bytes_worth_a_thread);
    batch shots = d_shots;
    shots.num_shots = num_shots;
    shots.stop = given.stop;
    own.decoder->enqueue(queue, shots);
    // Two windows' seams may share a round, so the host gives them one thread.
    gpu::enqueue_each(
        queue, num_shots,
        scatter_windows{in, shots.observables, shots.status, given.flips, given.status}, num_shots);
}

} // namespace gr::qec::decode::windows
