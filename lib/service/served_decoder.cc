// This file implements what all served decoders share. It checks a setup, chooses and plans the
// decoder, allocates the state behind the enqueue, get and reset calls, and serialises the calls
// that host threads bring.

#include "service/served_decoder.h"

#include "decode/registry.h"
#include "service/window_keys.h"
#include "util/background.h"
#include <fmt/format.h>

namespace gr::qec::service {
namespace {

/// Returns a status's bit in decoder_view::failing_statuses.
constexpr uint8_t bit_of(shot_status status) { return 1U << static_cast<unsigned>(status); }

/// Returns a row for each measurement, which lists the detectors that it flips. Sweep bits are
/// taken as 0, and get no rows.
util::csr_matrix detectors_by_measurement_of(const detector_matrix& matrix) {
    util::csr_matrix flips = util::transposed(matrix.outputs.front().rows,
                                              matrix.num_measurements + matrix.num_sweep_bits);
    flips.starts.resize(matrix.num_measurements + 1);
    return flips;
}

} // namespace

dispatch dispatch_named(const std::string& word) {
    if (word != "host" && word != "device_graph" && word != "shared")
        throw std::invalid_argument(
            fmt::format("unknown dispatch '{}': use host, device_graph or shared", word));
    return word == "host"     ? dispatch::host
           : word == "shared" ? dispatch::shared
                              : dispatch::device_graph;
}

detector_matrix detector_matrix_from_rows(const std::vector<std::vector<uint32_t>>& rows) {
    size_t count = 0;
    for (const std::vector<uint32_t>& row : rows)
        for (const uint32_t measurement : row)
            count = std::max(count, size_t{measurement} + 1);
    return detector_matrix_of(rows, count);
}

void check_setup(const model& model, const decoder_setup& setup) {
    if (setup.uses_scheduler && setup.dispatch_mode != dispatch::device_graph)
        throw std::invalid_argument("the scheduler needs the dispatch device_graph");
    const size_t num_rows = setup.measurements ? setup.measurements->outputs.front().rows.size()
                                               : model.num_detectors();
    if (num_rows != model.num_detectors())
        throw std::invalid_argument(
            fmt::format("the measurements make {} detectors, but the model has {}", num_rows,
                        model.num_detectors()));
    if (num_rows == 0 || (setup.measurements && setup.measurements->num_measurements == 0) ||
        (setup.takes_circuit && model.circuit()->num_measurements() == 0))
        throw std::invalid_argument("a served decoder needs a detector and a measurement");
    if (has_windows(setup) && setup.dispatch_mode != dispatch::host)
        throw std::invalid_argument(
            "a host thread hands out windows, so their dispatch must be host");
}

void check_dispatch(const decode::decoder_type& kind, dispatch dispatch_mode) {
    if (dispatch_mode != dispatch::host && !kind.runs_on_cuda)
        throw std::invalid_argument(kind.name + " runs on the CPU, so its dispatch must be host");
}

std::shared_ptr<served_decoder> served_decoder::make(const model& model, decoder_setup setup) {
    check_setup(model, setup);
    if (has_windows(setup))
        return serve_in_windows(model, std::move(setup));

    const bool is_on_host = setup.dispatch_mode == dispatch::host;
    const decode::decoder_choice choice =
        decode::choose_decoder(setup.name, model, setup.parameters, !is_on_host);
    const decode::decoder_type& kind = *choice.kind;
    check_dispatch(kind, setup.dispatch_mode);
    if (setup.takes_circuit && !setup.measurements)
        setup.measurements = detector_matrix_of(*model.circuit());
    gpu::device& device = is_on_host && kind.is_quick_on_host ? gpu::host_device() : *setup.device;
    decode::prepared decoder = decode::prepare(choice, model, device);
    // Wait for kernels that are still being compiled, since a graph keeps the one that it captured.
    util::await_background();
    return (is_on_host ? serve_from_host : serve_from_device)(model, std::move(setup), decoder);
}

served_decoder::served_decoder(const model& model, decoder_setup setup, decode::prepared decoder,
                               gpu::device& state_device)
    : d_setup(std::move(setup)), d_decoder(std::move(decoder)), d_state_device(state_device),
      d_memory(state_device), d_stop(*d_decoder.device) {
    const std::optional<detector_matrix>& matrix = d_setup.measurements;
    std::vector<uint8_t> offsets(model.detector_bytes());
    if (matrix)
        for (const uint32_t detector : matrix->outputs.front().inverted_rows)
            util::flip_bit(offsets.data(), detector);
    // As in CUDA-Q, a syndrome with no matching is an error, and one that BP fails on is not.
    const uint8_t failing =
        d_setup.fails_on_give_up ? bit_of(shot_status::gave_up) | bit_of(shot_status::unexplained)
        : d_decoder.kind->tolerates_unexplained ? 0
                                                : bit_of(shot_status::unexplained);
    d_view = {.state = d_memory.zeros<decoder_state>(1),
              .detectors = d_memory.zeros<uint8_t>(model.detector_bytes()),
              .outcome = d_memory.zeros<uint8_t>(1 + model.observable_bytes()),
              .corrections = d_memory.zeros<uint8_t>(model.observable_bytes()),
              .published_counts =
                  reinterpret_cast<decoder_counts*>(d_published_counts.seen_by(state_device)),
              .stop = d_stop.view(),
              .detectors_by_measurement =
                  matrix ? d_memory.upload(detectors_by_measurement_of(*matrix)) : util::csr_view{},
              .offsets = d_memory.upload(offsets),
              .bits_per_volume =
                  static_cast<uint32_t>(matrix ? matrix->num_measurements : model.num_detectors()),
              .detector_bytes = static_cast<uint32_t>(model.detector_bytes()),
              .num_observables = static_cast<uint32_t>(model.num_observables()),
              .failing_statuses = failing,
              .checks_counter = d_setup.checks_counter,
              .mappings = d_setup.mappings,
              .num_listed_observables = static_cast<uint32_t>(d_setup.listed_observables.size()),
              .listed_observables = d_memory.upload(d_setup.listed_observables)};
}

std::string served_decoder::description() const {
    const char* how = d_setup.dispatch_mode == dispatch::host ? "by a host thread"
                      : d_setup.dispatch_mode == dispatch::shared
                          ? "by a host and a device dispatcher"
                      : d_setup.uses_scheduler ? "by the graph scheduler"
                                               : "by a resident kernel";
    return fmt::format("decoder {} is {} on {} ({}), served {}{}", d_setup.id, d_decoder.kind->name,
                       d_decoder.device->name(), d_method, how, d_description_suffix);
}

decoder_counts served_decoder::counts() const {
    const auto& published_counts =
        *reinterpret_cast<const decoder_counts*>(d_published_counts.host());
    using gpu::detail::load_relaxed;
    return {load_relaxed(published_counts.decodes), load_relaxed(published_counts.enqueues),
            load_relaxed(published_counts.gets),    load_relaxed(published_counts.resets),
            load_relaxed(published_counts.errors),  load_relaxed(published_counts.most_backlog),
            load_relaxed(published_counts.overruns)};
}

void served_decoder::begin_run(gpu::error_handler on_error,
                               std::function<void(const std::string&)> warn) {
    const std::lock_guard lock(d_mutex);
    const std::unique_ptr<gpu::queue> queue = d_state_device.make_queue();
    queue->fill(d_view.state, 0, sizeof(decoder_state));
    queue->fill(d_view.corrections, 0, util::item_bytes(d_view.num_observables));
    queue->finish();
    new (d_published_counts.host()) decoder_counts();
    drop_shot();
    d_stop.set(false);
    d_warn = std::move(warn);
    d_on_error = std::move(on_error);
    d_has_failed = false;
}

void served_decoder::serve(ring::call& request) {
    const std::lock_guard lock(d_mutex);
    try {
        if (!d_has_failed)
            return serve_locked(request);
    } catch (const std::exception&) {
        d_has_failed = true;
        d_on_error(std::current_exception());
    }
    request.status = status::internal_error;
}

} // namespace gr::qec::service
