// The pipeline behind `gr-qec decode`, `gr-qec collect` and the sinter entries that sample.

#pragma once

#include "decode/run/load_balancer.h"
#include "decode/run/multi_device_decoder.h"
#include "model/io/shot_writer.h"
#include "pipeline/host_reader.h"
#include "pipeline/shot_counter.h"

namespace gr::qec::pipeline {

/// What a pipeline decodes with, and what it does with the results.
struct pipeline_options {
    /// The decoder's name, its parameters, and the device or mesh that it runs on.
    std::string decoder;
    parameter_map parameters;
    std::string placement;
    /// The decoder's outputs: "observables", "status" and perhaps "gap".
    std::vector<std::string> outputs;
    postselection rules;
    /// The true observables, if they are known and the source does not have them.
    std::shared_ptr<input_file> truth_file;
    /// No batch is larger, which saves a small job from allocating what a large one needs.
    size_t max_batch_shots = SIZE_MAX;
};

/// Decodes all shots of a source, and writes and counts the results in the order of the shots.
///
/// One thread reads batches, and gives them to the decoder's workers in turn. Each output file and
/// the counter have a thread of their own. A fixed number of batches is in flight, so all of those
/// overlap in constant memory. Shots that a GPU samples or makes from measurements stay on it,
/// unless they are post-selected by their detectors.
class QEC_API shot_pipeline {
public:
    /// Plans the decoder for `assumed`, whose shots must have the sizes of the source's. Throws
    /// std::invalid_argument if they do not, and what decode::prepare() throws.
    shot_pipeline(std::shared_ptr<shot_source> source, const model& assumed,
                  const pipeline_options& options);
    ~shot_pipeline();

    const decode::multi_device_decoder& decoder() const { return d_decoder; }
    /// Sentences on parameters that have no effect, and on a decoder that suits its model badly.
    const std::vector<std::string>& warnings() const { return d_warnings; }

    /// Opens a file for one of the decoder's outputs. It keeps its contents until the first shot
    /// arrives, or a run ends without a failure. Throws std::invalid_argument if it cannot be
    /// written, or is another output's file.
    void write_to(const std::string& output, const std::string& path, const std::string& format);

    /// Runs until the source or the file of truth ends, with counts that start from 0. `tick` is
    /// called ten times a second, and if it throws, the work is dropped. Bad input throws
    /// std::invalid_argument, once the results of the shots before it have been written.
    void run(const std::function<void()>& tick);

    /// Returns the counts of the present or the last run. Any thread may call it.
    shot_totals totals() const { return d_counter.totals(); }
    /// Returns how many shots a stopped run has left unwritten in an incomplete ptb64 group.
    size_t num_held() const;

private:
    struct worker_queue;
    struct slot;
    struct output_file;

    /// Makes the workers, and the memory of the batches.
    void allocate();
    /// The body of the reading thread. It returns once nothing is in flight.
    void read_and_finish();
    /// Reads one batch into the slot and starts to decode it. Returns false at the end.
    bool start_batch(slot& free, size_t worker_index);
    /// Removes the shots that the mask of detectors discards, and returns how many are left.
    size_t drop_discarded(const batch_memory& batch, size_t num_shots);
    /// Enqueues the decoding of a slot's shots, and the copies to and from a GPU.
    void enqueue_decoding(const worker_queue& on, const batch_memory& on_host, size_t num_shots);
    /// Has the files and the counter take a slot's results once `decoded` has finished.
    void enqueue_results(slot& used, size_t num_shots, const gpu::event_ptr& decoded);
    /// Waits for all queues.
    void drain();

    /// Calls `step`, and stops the run with its error if it throws.
    void guarded(const std::function<void()>& step) noexcept;
    /// Keeps the exception that is being handled, unless the run already has an error.
    void keep_failure();
    /// Makes all threads and kernels give up.
    void stop();

    const std::shared_ptr<shot_source> d_source;
    const std::shared_ptr<input_file> d_truth_file;
    const decode::multi_device_decoder d_decoder;
    /// The placement's first GPU, or else the host. It makes the shots that the host needs.
    gpu::device& d_source_device;
    const bool d_has_gaps;
    const size_t d_max_batch_shots;
    const bit_mask d_detector_mask;
    std::vector<std::string> d_warnings;

    shot_counter d_counter;
    std::vector<output_file> d_files;
    const std::unique_ptr<gpu::queue> d_counter_queue;

    std::atomic<bool> d_is_stopping = false;
    const stop_check d_stop_check = [this] { return d_is_stopping.load(); };
    gpu::stop_flag d_stop_flag;
    /// It guards d_failure, which is the first error of the present run.
    std::mutex d_failure_mutex;
    std::exception_ptr d_failure;

    /// The size of the largest batch.
    size_t d_capacity = 0;
    std::vector<slot> d_slots;
    std::vector<worker_queue> d_workers;
    /// The reader that brings shots into the host's memory. It is empty if every worker's GPU makes
    /// its own shots.
    std::optional<host_reader> d_host_reader;
    /// It sizes the batches of each member of a mesh by its speed, and is empty without a mesh.
    std::optional<decode::load_balancer> d_balancer;
    /// The shots that the present run has read.
    uint64_t d_num_read = 0;
};

} // namespace gr::qec::pipeline
