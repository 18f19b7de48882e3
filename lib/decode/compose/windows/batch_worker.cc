// This file decodes parallel windows in batches on a device. A call takes some strides of a stream
// of rounds, each of which is a leading window with the gap before it, or a shot's last window. It
// groups their windows by kind, and decodes each group as one batch of shots: first the independent
// leading windows, and then the gaps and last windows that take their artificial defects.
//
// Leading windows commit rounds at regular intervals, and a gap is the window between two of their
// commit regions. Windows with the same contents are of one kind, and share a decoder's plan.

#include "decode/compose/windows/batch_worker.h"

#include "gpu/for_each.h"

namespace gr::qec::decode::windows {

/// Returns the first round that a call which starts with this stride reads.
uint64_t stride_cursor::first_input() const {
    return d_shot_start + (d_index == 0 ? 0 : d_layout->leading(d_index - 1).first);
}

/// Returns the first round that the stride commits.
uint64_t stride_cursor::first_output() const {
    return d_shot_start + (d_index == 0 ? 0 : d_layout->leading(d_index - 1).commit_end);
}

/// Returns the round after the last that the stride commits.
uint64_t stride_cursor::end_output() const {
    return d_shot_start + (is_last() ? d_length : d_layout->leading(d_index).commit_end);
}

/// Returns the round after the last that the stride reads.
uint64_t stride_cursor::end_input() const {
    return d_shot_start + (is_last() ? d_length : d_layout->leading(d_index).end);
}

/// Returns a bound on the rounds that one stride reads, and on those that it commits.
size_t batch_worker::longest_stride(const window_plan& plan) {
    const layout& windows = plan.layout();
    return std::min(plan.rounds().num_rounds,
                    windows.leading(1).end + windows.buffer() + windows.tail());
}

batch_worker::batch_worker(window_plan& plan, size_t num_patches)
    : d_plan(plan), d_num_patches(num_patches), d_item_bytes(num_patches * plan.rounds().row_bytes),
      d_memory(*plan.first_decoder().device) {
    // A call is sized to fill the smallest batch that any kind's decoder prefers, within these
    // limits.
    constexpr size_t max_input_bytes = 16 << 20;
    constexpr size_t max_shots = 1 << 18;
    size_t shots = max_shots;
    batch_shape widest;
    for (const window_kind& kind : plan.kinds()) {
        shots = std::min(shots, kind.decoder.plan->batch_shots);
        widest.num_detectors = std::max(widest.num_detectors, kind.decoder.shape.num_detectors);
        widest.num_observables =
            std::max(widest.num_observables, kind.decoder.shape.num_observables);
    }
    const size_t stride = std::min(plan.layout().stride(), plan.rounds().num_rounds);
    d_max_strides = 1 + std::min(shots / num_patches, max_input_bytes / d_item_bytes / stride);
    d_max_rounds = d_max_strides * stride + longest_stride(plan);

    // A call also decodes the leading window before its first stride.
    shots = (d_max_strides + 1) * num_patches;
    for (const window_kind& kind : plan.kinds())
        d_groups.push_back({kind.decoder.plan->make_worker(shots)});
    const size_t max_windows = 2 * d_max_strides + 1;
    d_host_positions = gpu::shared_region(max_windows * sizeof(window_position));
    d_host_positions.seen_by(*plan.first_decoder().device);
    d_device_positions = d_memory.zeros<window_position>(max_windows);
    d_carried_defects = d_memory.zeros<uint8_t>(d_max_rounds * d_item_bytes);
    d_shots = widest.allocate(d_memory, {"detectors", "observables", "status"}, shots);
}

void batch_worker::enqueue(gpu::queue& queue, stride_cursor& next, const round_batch& buffers) {
    const layout& windows = d_plan.layout();
    const uint64_t length = d_plan.rounds().num_rounds;
    const uint64_t first_input = next.first_input();
    const uint64_t first_output = next.first_output();
    size_t max_strides = d_max_strides;
    for (group& same_kind : d_groups) {
        same_kind.windows.clear();
        max_strides =
            std::clamp<size_t>(same_kind.kind_worker->most_shots() / d_num_patches, 1, max_strides);
    }
    // This adds a window to its kind's group. One that an earlier call has committed gets no
    // output.
    const auto add = [&](const window_kind& kind, const window& shape) {
        const uint64_t last = next.shot_start() + shape.commit_end - 1;
        d_groups[kind.index].is_dependent = shape.is_dependent;
        d_groups[kind.index].windows.push_back(
            {static_cast<int32_t>(next.shot_start() + shape.first - first_input),
             shape.num_masked(),
             last < first_output ? window_position::no_output
                                 : static_cast<uint32_t>(last - first_output)});
    };

    // Take strides for as long as their input has arrived and their output fits.
    size_t num_inputs = 0;
    for (size_t count = 0;
         count < max_strides &&
         next.end_input() - first_input <= std::min(buffers.num_rounds, d_max_rounds) &&
         next.end_output() - first_output <= buffers.output_capacity;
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

    // Upload the windows' positions, group by group, and zero what the scatter step XORs into.
    auto* const host_positions = reinterpret_cast<window_position*>(d_host_positions.host());
    std::vector<size_t> starts{0};
    for (const group& same_kind : d_groups)
        starts.push_back(std::ranges::copy(same_kind.windows, host_positions + starts.back()).out -
                         host_positions);
    queue.copy(d_device_positions, host_positions, starts.back() * sizeof(window_position));
    queue.fill(d_carried_defects, 0, num_inputs * d_item_bytes);
    const size_t num_rows = (next.first_output() - first_output) * d_num_patches;
    queue.fill(buffers.flips, 0, num_rows * util::item_bytes(d_plan.rounds().num_observables));
    if (buffers.status != nullptr)
        queue.fill(buffers.status, 0, num_rows);
    for (const bool are_dependent : {false, true})
        for (const window_kind& kind : d_plan.kinds())
            if (const group& same_kind = d_groups[kind.index];
                same_kind.is_dependent == are_dependent && !same_kind.windows.empty())
                decode(queue, kind, d_device_positions + starts[kind.index], buffers);
}

void batch_worker::decode(gpu::queue& queue, const window_kind& kind,
                          const window_position* windows, const round_batch& buffers) {
    constexpr size_t min_bytes_per_thread = 1 << 16;
    const group& same_kind = d_groups[kind.index];
    const size_t num_shots = same_kind.windows.size() * d_num_patches;
    const window_batch batched{kind.on_device, windows, static_cast<uint32_t>(d_num_patches),
                               d_plan.rounds().row_bytes, d_carried_defects};
    gpu::enqueue_each(queue, num_shots * batched.view.detector_bytes(),
                      gather_windows{batched, same_kind.is_dependent, buffers.rounds,
                                     const_cast<uint8_t*>(d_shots.detectors)},
                      min_bytes_per_thread);
    batch shots = d_shots;
    shots.num_shots = num_shots;
    shots.stop = buffers.stop;
    same_kind.kind_worker->enqueue(queue, shots);
    // The artificial defects of two windows may share a round, so the host back end scatters all
    // shots on one thread.
    gpu::enqueue_each(
        queue, num_shots,
        scatter_windows{batched, shots.observables, shots.status, buffers.flips, buffers.status},
        num_shots);
}

} // namespace gr::qec::decode::windows
