// This file implements what all served decoders share. It checks a setup, chooses and plans the
// decoder, allocates the state behind the enqueue, get and reset calls, and serialises the calls
// that host threads bring. A volume is all the measurements of one shot.

#include "service/served_decoder.h"

#include "decode/registry.h"
#include "service/window_keys.h"
#include "util/background.h"
#include <fmt/format.h>

#include <bit>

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

/// Chooses and plans a decoder without windows.
decode::prepared prepare_for(const model& model, const decoder_setup& setup) {
    const bool is_on_host = setup.dispatch_mode == dispatch::host;
    const decode::field_set wanted = extra_outputs(setup.finds_gap);
    const decode::decoder_choice choice =
        decode::choose_decoder(setup.name, model, setup.parameters, !is_on_host, wanted);
    const decode::decoder_type& kind = *choice.kind;
    check_dispatch(kind, setup.dispatch_mode);
    gpu::device& device = is_on_host && kind.is_quick_on_host ? gpu::host_device() : *setup.device;
    decode::prepared decoder = decode::prepare(choice, model, device, wanted);
    // Wait for kernels that are still being compiled, since a graph keeps the one that it captured.
    util::await_background();
    return decoder;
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
    if (has_windows(setup) && setup.finds_gap)
        throw std::invalid_argument("windows give no gap, since each sees only part of a shot");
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

    const decode::prepared decoder = prepare_for(model, setup);
    if (setup.takes_circuit && !setup.measurements)
        setup.measurements = detector_matrix_of(*model.circuit());
    const auto serve = setup.dispatch_mode == dispatch::host ? serve_from_host : serve_from_device;
    return serve(model, std::move(setup), decoder);
}

/// Plans a decoder without windows that is to replace the present one, on the same device.
decode::prepared served_decoder::prepare_other(const model& model,
                                               const decoder_setup& setup) const {
    decode::prepared other = prepare_for(model, setup);
    require_same_device(d_decoder, other);
    return other;
}

void served_decoder::require_same_device(const decode::prepared& old,
                                         const decode::prepared& other) {
    if (other.device != old.device)
        throw std::invalid_argument(
            fmt::format("{} would run on {} and not on {}, which needs a restart", other.kind->name,
                        other.device->name(), old.device->name()));
}

/// Returns a mask of the shot statuses that make this decoder fail.
uint8_t served_decoder::failing_statuses_of(const decode::prepared& decoder,
                                            bool fails_on_give_up) {
    // As in CUDA-Q, a syndrome with no matching is an error, and one that BP fails on is not.
    return fails_on_give_up ? bit_of(shot_status::gave_up) | bit_of(shot_status::unexplained)
           : decoder.kind->tolerates_unexplained ? 0
                                                 : bit_of(shot_status::unexplained);
}

std::function<void()> served_decoder::plan_replacement(const model& model, decoder_setup setup,
                                                       std::shared_ptr<node_graph> graph) {
    setup.device = d_setup.device;
    if (!graph)
        check_setup(model, setup);
    const auto other = std::make_shared<replacement>(plan_other(model, setup, std::move(graph)));
    uint8_t failing_statuses = failing_statuses_of(other->decoder, setup.fails_on_give_up);
    return [this, other, failing_statuses]() mutable {
        const std::lock_guard lock(d_mutex);
        std::swap(d_decoder, other->decoder);
        std::swap(d_view.failing_statuses, failing_statuses);
        d_method = d_decoder.plan->method;
        other->exchange();
    };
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
    d_view = {.state = d_memory.zeros<decoder_state>(1),
              .detectors = d_memory.zeros<uint8_t>(model.detector_bytes()),
              .outcome = d_memory.zeros<uint8_t>(1 + model.observable_bytes()),
              .gap = d_setup.finds_gap ? d_memory.zeros<float>(1) : nullptr,
              .corrections = d_memory.zeros<uint8_t>(model.observable_bytes()),
              .published_counts =
                  reinterpret_cast<served_counts*>(d_published_counts.seen_by(state_device)),
              .stop = d_stop.view(),
              .detectors_by_measurement =
                  matrix ? d_memory.upload(detectors_by_measurement_of(*matrix)) : util::csr_view{},
              .offsets = d_memory.upload(offsets),
              .bits_per_volume =
                  static_cast<uint32_t>(matrix ? matrix->num_measurements : model.num_detectors()),
              .detector_bytes = static_cast<uint32_t>(model.detector_bytes()),
              .num_observables = static_cast<uint32_t>(model.num_observables()),
              .num_counted_detectors =
                  static_cast<uint32_t>(d_setup.is_monitored ? model.num_detectors() : 0),
              .failing_statuses = failing_statuses_of(d_decoder, d_setup.fails_on_give_up),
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

served_counts served_decoder::counts() const {
    std::array<uint64_t, sizeof(served_counts) / sizeof(uint64_t)> words{};
    const auto* published = reinterpret_cast<const uint64_t*>(d_published_counts.host());
    for (size_t at = 0; at < words.size(); ++at)
        words[at] = gpu::detail::load_relaxed(published[at]);
    return std::bit_cast<served_counts>(words);
}

/// Returns whether a call is under way.
bool served_decoder::is_busy() const {
    if (d_setup.dispatch_mode == dispatch::host)
        return d_is_in_call;
    // A volume's detectors are counted before it is decoded.
    const served_counts so_far = counts();
    return so_far.detectors > so_far.decodes * d_view.num_counted_detectors;
}

void served_decoder::begin_run(gpu::error_handler on_error,
                               std::function<void(const std::string&)> warn) {
    const std::lock_guard lock(d_mutex);
    const std::unique_ptr<gpu::queue> queue = d_state_device.make_queue();
    queue->fill(d_view.state, 0, sizeof(decoder_state));
    queue->fill(d_view.corrections, 0, util::item_bytes(d_view.num_observables));
    queue->finish();
    new (d_published_counts.host()) served_counts();
    drop_shot();
    d_stop.set(false);
    d_warn = std::move(warn);
    d_on_error = std::move(on_error);
    d_has_failed = false;
}

void served_decoder::serve(ring::call& request) {
    const std::lock_guard lock(d_mutex);
    d_is_in_call.store(true, std::memory_order_relaxed);
    try {
        if (!d_has_failed)
            serve_locked(request);
    } catch (const std::exception&) {
        d_has_failed = true;
        d_on_error(std::current_exception());
    }
    if (d_has_failed)
        request.status = status::internal_error;
    d_is_in_call.store(false, std::memory_order_relaxed);
}

} // namespace gr::qec::service
