// The cascade: one decoder for all shots, and then another for those that the first gave up on. The
// second stage may ask for its shots packed, which here means copied to the front of a batch of
// their own.

#include "decode/compose/cascade.h"

#include "decode/common/shot_selection.h"
#include "decode/common/sliced_worker.h"
#include "util/bits.h"

#include <numeric>

namespace gr::qec::decode {
namespace {

/// The fields that are copied for a second stage that works on packed shots.
field_set packed_fields() { return {"detectors", "observables", "status", "weight"}; }

/// Runs the first stage on a batch, lists the shots that need the second stage, and runs that on
/// them.
class cascade_worker final : public sliced_worker {
public:
    /// `handed_on` names the fields that the second stage needs from the first.
    cascade_worker(const cascade_stages& stages, const batch_shape& shape,
                   const field_set& handed_on, size_t capacity, gpu::device& device)
        : sliced_worker(capacity), d_shape(shape), d_max_events(stages.max_events_to_repeat),
          d_second_iterates(stages.second_iterates), d_first(stages.first->make_worker(d_capacity)),
          d_second(stages.second->make_worker(d_capacity)), d_memory(device),
          d_scratch(shape.allocate(d_memory, handed_on, d_capacity)),
          d_to_do(d_memory, d_capacity) {
        if (!stages.packs_shots)
            return;
        d_packed = shape.allocate(d_memory, packed_fields(), d_capacity);
        std::vector<uint32_t> positions(d_capacity);
        std::iota(positions.begin(), positions.end(), 0);
        d_positions = d_memory.upload(positions);
    }

    size_t most_shots() const override {
        return std::min(d_first->most_shots(),
                        d_positions != nullptr ? SIZE_MAX : d_second->most_shots());
    }

private:
    void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first, size_t count) override {
        batch slice = d_shape.slice(whole, first, count);
        if (slice.status == nullptr)
            slice.status = d_scratch.status;
        if (slice.marginals == nullptr) {
            slice.marginals = d_scratch.marginals;
            slice.skips_solved_marginals = true;
        }
        if (whole.todo.shots != nullptr)
            slice.todo = d_to_do.enqueue(queue, whole, first, count, every_shot{});
        d_first->enqueue(queue, slice);

        slice.todo = d_to_do.enqueue(queue, whole, first, count,
                                     needs_second_stage{slice.status, slice.detectors,
                                                        util::item_bytes(d_shape.num_detectors),
                                                        d_max_events});
        if (!d_second_iterates)
            slice.iterations = nullptr;
        if (d_positions != nullptr)
            enqueue_packed(queue, slice);
        else
            d_second->enqueue(queue, slice);
    }

    /// Runs the second stage on a copy of the listed shots, in which they come first.
    void enqueue_packed(gpu::queue& queue, const batch& slice) {
        batch packed = slice;
        packed.todo.shots = d_positions;
        const auto copy = [&](const field& row, bool is_packing) {
            if (uint8_t* const array = array_of(slice, row)) {
                set_array(packed, row, array_of(d_packed, row));
                gpu::enqueue_each(queue, slice.num_shots,
                                  copy_listed_row{slice.todo, array, array_of(d_packed, row),
                                                  d_shape.bytes_of(row), is_packing});
            }
        };
        // The outputs are packed too, because a stage that is stopped leaves them as they were.
        for (const field* row : packed_fields().list())
            copy(*row, true);
        d_second->enqueue(queue, packed);
        for (const field* row : packed_fields().list())
            if (row->use != field::role::input)
                copy(*row, false);
    }

    const batch_shape d_shape;
    const uint32_t d_max_events;
    const bool d_second_iterates;
    const std::unique_ptr<worker> d_first;
    const std::unique_ptr<worker> d_second;
    gpu::arena d_memory;
    /// Arrays for what the second stage needs, in case the caller has not asked for it.
    const batch d_scratch;
    const shot_selection d_to_do;
    /// If shots are packed, these are their arrays, and the list 0, 1, 2 and so on.
    batch d_packed{};
    const uint32_t* d_positions = nullptr;
};

/// Owns the plans of both stages, and chooses a batch size that suits them.
class cascade_plan final : public plan {
public:
    cascade_plan(cascade_stages stages, const batch_shape& shape, gpu::device& device)
        : d_stages(std::move(stages)), d_shape(shape), d_device(device) {
        if (d_stages.passes_marginals)
            d_handed_on.add("marginals");
        method = d_stages.first->method + ", then " + d_stages.second->method;
        num_workers = std::min(d_stages.first->num_workers, d_stages.second->num_workers);
        const size_t max_second_shots =
            d_stages.packs_shots ? slice_capacity(shape.bytes_of(packed_fields()), device)
                                 : d_stages.second->batch_shots;
        batch_shots = std::min({d_stages.first->batch_shots, max_second_shots,
                                slice_capacity(shape.bytes_of(d_handed_on), device)});
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<cascade_worker>(d_stages, d_shape, d_handed_on,
                                                std::min(most_shots, batch_shots), d_device);
    }

    uint64_t num_sent_to_cpu() const override {
        return d_stages.first->num_sent_to_cpu() + d_stages.second->num_sent_to_cpu();
    }

private:
    const cascade_stages d_stages;
    const batch_shape d_shape;
    gpu::device& d_device;
    field_set d_handed_on{"status"};
};

} // namespace

std::unique_ptr<plan> make_cascade(cascade_stages stages, const batch_shape& shape,
                                   gpu::device& device) {
    return std::make_unique<cascade_plan>(std::move(stages), shape, device);
}

} // namespace gr::qec::decode
