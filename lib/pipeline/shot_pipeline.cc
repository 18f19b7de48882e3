// Implements shot_pipeline. A batch lives in a slot, which is host memory, from when it is read
// until its results have been written and counted. Slots and workers are each used in turn.

#include "pipeline/shot_pipeline.h"

#include "gpu/placement.h"
#include "util/bits.h"

#include <fmt/format.h>

#include <future>
#include <utility>

namespace gr::qec::pipeline {
namespace {

/// Beside a batch for each worker, one is being read, one is being written, and one waits in a
/// worker's queue.
constexpr size_t spare_slots = 3;

gpu::device& first_gpu_or_host(const std::string& placement) {
    for (gpu::device* member : gpu::open_members(placement))
        if (member->is_cuda())
            return *member;
    return gpu::host_device();
}

} // namespace

/// One of the decoder's workers, with all that it needs to run batches.
struct shot_pipeline::worker_queue {
    /// The most shots that it takes at once.
    size_t capacity;
    /// Whether its GPU makes the shots from the source's raw rows.
    bool makes_shots;
    gpu::stop_view stop;
    std::unique_ptr<decode::worker> worker;
    /// A GPU's copy of the batch. The order of the queue lets all its batches share it.
    std::optional<batch_memory> on_gpu;
    std::unique_ptr<gpu::queue> queue;
};

/// The memory of one batch in flight.
struct shot_pipeline::slot {
    batch_memory memory;
    /// The slot is free again when these have finished.
    std::vector<gpu::event_ptr> readers;
};

/// The file of one of the decoder's outputs, and the thread that writes it.
struct shot_pipeline::output_file {
    batch_array array;
    std::unique_ptr<shot_writer> writer;
    std::unique_ptr<gpu::queue> queue;
    bool was_truncated = false;

    void truncate_once() {
        if (!std::exchange(was_truncated, true))
            writer->target().truncate();
    }
};

shot_pipeline::shot_pipeline(std::shared_ptr<shot_source> source, const model& assumed,
                             const pipeline_options& options)
    : d_source(std::move(source)), d_truth_file(options.truth_file),
      d_decoder(options.decoder, assumed, options.parameters, gpu::open_members(options.placement),
                decode::with_outputs(options.outputs)),
      d_source_device(first_gpu_or_host(options.placement)),
      d_has_gaps(decode::with_outputs(options.outputs).has("gap")),
      d_max_batch_shots(std::max<size_t>(options.max_batch_shots, 1)),
      d_detector_mask(options.rules.detectors),
      d_counter(assumed.num_observables(), options.rules, d_truth_file),
      d_counter_queue(gpu::host_device().make_queue()), d_stop_flag(d_decoder.home()) {
    const row_sizes& given = d_source->shot_sizes;
    const size_t truth_bytes = d_truth_file ? d_truth_file->sizes().first : given.second;
    if (given.first != assumed.detector_bytes() ||
        (truth_bytes != 0 && truth_bytes != assumed.observable_bytes()))
        throw std::invalid_argument(
            fmt::format("the decoder's model has {} detectors and {} observables, but the shots "
                        "have other numbers",
                        assumed.num_detectors(), assumed.num_observables()));
    if (options.rules.detectors.size() > assumed.detector_bytes() ||
        options.rules.observables.size() > assumed.observable_bytes() ||
        (options.rules.needs_gaps() && !d_has_gaps) || (d_truth_file && !d_detector_mask.empty()))
        throw std::invalid_argument("the post-selection does not fit the decoder's results");

    const decode::decoder_type& kind = d_decoder.kind();
    for (const auto& [name, text] : decode::unused_parameters(kind, options.parameters))
        d_warnings.push_back(fmt::format("{}: {} {}", kind.name, name, text));
    if (const std::string& unsound = d_decoder.members().front().warning; !unsound.empty())
        d_warnings.push_back(unsound);
}

shot_pipeline::~shot_pipeline() = default;

void shot_pipeline::write_to(const std::string& output, const std::string& path,
                             const std::string& format) {
    const batch_array array = output == "observables" ? predictions
                              : output == "status"    ? statuses
                                                      : gaps;
    if (array == gaps && (output != "gap" || !d_has_gaps))
        throw std::invalid_argument(fmt::format("the pipeline has no output '{}'", output));
    const decode::field& row = decode::field_named(output);
    auto writer = std::make_unique<shot_writer>(
        path, parse_shot_format(format),
        shot_layout{d_decoder.shape().length_of(row) * row.entry.num_bits, 'L'});
    const file& target = writer->target();
    for (const output_file& other : d_files)
        if (target.identity() && target.identity() == other.writer->target().identity())
            throw std::invalid_argument(
                fmt::format("cannot write '{}': it is also another output", target.name()));
    d_files.push_back({array, std::move(writer), gpu::host_device().make_queue()});
}

void shot_pipeline::allocate() {
    const row_sizes raw = d_source->raw_sizes.value_or(row_sizes{});
    const row_sizes& shots = d_source->shot_sizes;
    const batch_sizes all{raw.first,
                          raw.second,
                          shots.first,
                          shots.second,
                          util::item_bytes(d_decoder.shape().num_observables),
                          sizeof(shot_status),
                          d_has_gaps ? sizeof(float) : 0};
    d_capacity = 0;
    for (size_t index = 0; index < d_decoder.num_workers(); ++index) {
        const decode::prepared& member = d_decoder.member_of(index);
        gpu::device& device = *member.device;
        const size_t capacity = std::min(d_decoder.capacity_of(index, true), d_max_batch_shots);
        const bool makes_shots = d_source->raw_sizes && device.is_cuda() && d_detector_mask.empty();
        if (makes_shots)
            d_source->prepare(device);
        d_workers.push_back({capacity, makes_shots, d_stop_flag.view_for(device),
                             member.plan->make_worker(capacity), std::nullopt,
                             device.make_queue()});
        if (device.is_cuda())
            d_workers.back().on_gpu.emplace(device, device, all, capacity);
        d_capacity = std::max(d_capacity, capacity);
    }

    batch_sizes on_host = all;
    if (std::ranges::all_of(d_workers, &worker_queue::makes_shots))
        on_host[detectors] = 0;
    else
        d_host_reader.emplace(d_source, d_source_device, d_capacity);
    if (std::ranges::none_of(d_workers, &worker_queue::makes_shots))
        on_host[raw_first] = on_host[raw_second] = 0;
    // Pinning starts a GPU, which a job that only reads files and decodes on the host does without.
    const bool uses_gpu = d_source->raw_sizes || d_decoder.kind().runs_on_cuda;
    gpu::device& reader = uses_gpu ? d_source_device : gpu::host_device();
    while (d_slots.size() < d_workers.size() + spare_slots)
        d_slots.push_back({batch_memory(gpu::host_device(), reader, on_host, d_capacity)});
    if (d_decoder.members().size() > 1)
        d_balancer.emplace(decode::guessed_speeds(d_decoder));
}

void shot_pipeline::run(const std::function<void()>& tick) {
    d_counter.clear();
    d_is_stopping = false;
    d_stop_flag.set(false);
    d_failure = nullptr;
    // The future's destructor waits for the thread, also if `tick` throws.
    const std::future<void> finished =
        std::async(std::launch::async, [this] { read_and_finish(); });
    try {
        while (finished.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
            tick();
    } catch (...) {
        stop();
        throw;
    }
    if (d_failure)
        std::rethrow_exception(d_failure);
}

/// Runs on the reading thread. It starts batches until the shots end or the run stops, and returns
/// once nothing is in flight.
void shot_pipeline::read_and_finish() {
    d_num_read = 0;
    guarded([&] {
        if (d_workers.empty())
            allocate();
        if (d_truth_file)
            d_truth_file->read_ahead();
        try {
            for (size_t turn = 0; !d_is_stopping; ++turn)
                if (!start_batch(d_slots[turn % d_slots.size()], turn % d_workers.size()))
                    break;
        } catch (const std::invalid_argument&) {
            keep_failure();
        }
    });
    drain();
    guarded([&] {
        if (d_is_stopping)
            return;
        d_counter.finish(d_stop_check);
        try {
            if (d_truth_file)
                d_truth_file->rethrow_failure();
        } catch (const std::invalid_argument&) {
            keep_failure();
        }
        for (output_file& output : d_files) {
            if (!d_failure)
                output.truncate_once();
            output.writer->finish(d_stop_check);
        }
    });
    // A queue that has failed stays so, and the next run needs new ones.
    if (d_is_stopping) {
        d_balancer.reset();
        d_host_reader.reset();
        d_workers.clear();
        d_slots.clear();
    }
}

bool shot_pipeline::start_batch(slot& free, size_t worker_index) {
    for (const gpu::event_ptr& reader : std::exchange(free.readers, {}))
        reader->wait();
    const worker_queue& next = d_workers[worker_index];
    const size_t member = worker_index % d_decoder.members().size();
    const size_t offered = d_balancer ? d_balancer->share_of(member, d_capacity) : d_capacity;
    const size_t max_shots = std::min({offered, next.capacity, next.worker->most_shots()});

    // A silent pipe must not keep the run going once its shots are no longer wanted.
    const stop_check is_over = [this] {
        return d_is_stopping || (d_truth_file && d_truth_file->ends_within(d_num_read));
    };
    if (is_over())
        return false;
    size_t num_shots = next.makes_shots
                           ? d_source->read(free.memory.raw(), max_shots, is_over)
                           : d_host_reader->read(free.memory.shots(), max_shots, is_over);
    if (num_shots == 0)
        return false;
    d_num_read += num_shots;
    if (!d_detector_mask.empty() && (num_shots = drop_discarded(free.memory, num_shots)) == 0)
        return true;

    enqueue_decoding(next, free.memory, num_shots);
    const gpu::event_ptr decoded = next.queue->record();
    if (d_balancer)
        d_balancer->record_batch(member, decoded);
    enqueue_results(free, num_shots, decoded);
    return true;
}

/// Removes the shots that the mask of detectors discards, and returns how many are left.
size_t shot_pipeline::drop_discarded(const batch_memory& batch, size_t num_shots) {
    const auto [detector_bytes, truth_bytes] = d_source->shot_sizes;
    const auto [events, flips] = batch.shots();
    size_t num_kept = 0;
    for (size_t shot = 0; shot < num_shots; ++shot) {
        if (d_detector_mask.is_hit_by(events + shot * detector_bytes))
            continue;
        if (num_kept != shot) {
            std::copy_n(events + shot * detector_bytes, detector_bytes,
                        events + num_kept * detector_bytes);
            std::copy_n(flips + shot * truth_bytes, truth_bytes, flips + num_kept * truth_bytes);
        }
        ++num_kept;
    }
    d_counter.add_discards(num_shots - num_kept);
    return num_kept;
}

void shot_pipeline::enqueue_decoding(const worker_queue& on, const batch_memory& on_host,
                                     size_t num_shots) {
    gpu::queue& queue = *on.queue;
    const batch_memory& arrays = on.on_gpu ? *on.on_gpu : on_host;
    if (on.makes_shots) {
        arrays.copy_from(on_host, {raw_first, raw_second}, num_shots, queue);
        d_source->make_shots(queue, arrays.raw(), arrays.shots(), num_shots);
    } else if (on.on_gpu) {
        arrays.copy_from(on_host, {detectors}, num_shots, queue);
    }
    on.worker->enqueue(queue, {.num_shots = num_shots,
                               .detectors = arrays[detectors],
                               .observables = arrays[predictions],
                               .status = arrays[statuses],
                               .stop = on.stop,
                               .gap = reinterpret_cast<float*>(arrays[gaps])});
    if (on.on_gpu)
        on_host.copy_from(arrays, {predictions, statuses, gaps}, num_shots, queue);
    if (on.makes_shots)
        on_host.copy_from(arrays, {truth}, num_shots, queue);
}

void shot_pipeline::enqueue_results(slot& used, size_t num_shots, const gpu::event_ptr& decoded) {
    const auto enqueue = [&](gpu::queue& queue, std::function<void()> take) {
        queue.run([this, decoded, take = std::move(take)] {
            guarded([&] {
                decoded->wait();
                // The results of a decoder that was told to stop mean nothing.
                if (!d_is_stopping)
                    take();
            });
        });
        used.readers.push_back(queue.record());
    };
    const batch_memory& batch = used.memory;
    for (output_file& output : d_files)
        enqueue(*output.queue, [this, &output, rows = batch[output.array], num_shots] {
            output.truncate_once();
            output.writer->write(rows, num_shots, d_stop_check);
        });
    const result_rows results{num_shots, batch[predictions], batch[statuses], batch[gaps],
                              batch[truth]};
    enqueue(*d_counter_queue, [this, results] { d_counter.add(results, d_stop_check); });
}

/// Waits for all queues.
void shot_pipeline::drain() {
    for (const worker_queue& worker : d_workers)
        guarded([&] { worker.queue->finish(); });
    for (const output_file& output : d_files)
        output.queue->finish();
    d_counter_queue->finish();
}

void shot_pipeline::guarded(const std::function<void()>& step) noexcept {
    try {
        step();
    } catch (...) {
        keep_failure();
        stop();
    }
}

/// Keeps the exception that is being handled, unless the run already has an error.
void shot_pipeline::keep_failure() {
    const std::lock_guard lock(d_failure_mutex);
    if (!d_failure)
        d_failure = std::current_exception();
}

/// Returns how many shots a stopped run has left unwritten in an incomplete ptb64 group.
size_t shot_pipeline::num_held() const {
    size_t count = 0;
    for (const output_file& output : d_files)
        count = std::max(count, output.writer->num_held());
    return count;
}

void shot_pipeline::stop() {
    d_is_stopping = true;
    d_stop_flag.raise();
}

} // namespace gr::qec::pipeline
