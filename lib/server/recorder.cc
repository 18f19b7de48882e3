// This file turns the dispatchers' logs into the records of a recording. A log is the circular
// buffer in memory to which a dispatcher adds each call that it has served. It has times on its own
// device's clock, and only the low bits of each call's number, so both are completed here.

#include "server/recorder.h"

namespace gr::qec::server {
namespace {

using ring::detail::nanoseconds;

/// Returns how much of each call the logs must keep, so that nothing is lost that a decoder reads
/// or writes. A call for any decoder may arrive on any ring.
ring::tap_sizes log_sizes_for(const deployment& plan, uint32_t slot_bytes) {
    // The logs of all rings share this much memory, within the bounds for one.
    constexpr size_t all_logs_bytes = size_t{256} << 20;
    constexpr size_t min_log_bytes = size_t{1} << 20;
    constexpr size_t max_log_bytes = size_t{32} << 20;
    const size_t payload_bytes = slot_bytes - ring::detail::header_bytes;
    size_t arg_bytes = 0;
    size_t result_bytes = 0;
    for (const auto& decoder : plan.decoders) {
        const size_t num_bits = decoder->bits_per_volume();
        arg_bytes = std::max(arg_bytes, num_bits == 0 ? payload_bytes
                                                      : sizeof(service::enqueue_header) +
                                                            util::packed_bytes(num_bits));
        result_bytes = std::max(result_bytes, decoder->max_result_bytes());
    }
    return {static_cast<uint32_t>(std::min(arg_bytes, payload_bytes)),
            static_cast<uint32_t>(std::min(result_bytes, payload_bytes)),
            std::clamp(all_logs_bytes / plan.decoders.size(), min_log_bytes, max_log_bytes)};
}

/// Returns the recording::call_fields::effects of a call with that `order`.
uint16_t effects_of(uint32_t order) {
    return ((order & service::order_bits::ended_volume) != 0 ? recording::ended_shot : 0) |
           ((order & service::order_bits::cleared) != 0 ? recording::reset_decoder : 0);
}

/// Returns the measurements of each detector.
std::vector<recording::detector_row> rows_of(const detector_matrix& matrix) {
    const parity_matrix& parities = matrix.outputs.front();
    std::vector<recording::detector_row> rows(parities.rows.size());
    // The later columns are sweep bits, which a served decoder takes as 0.
    for (size_t detector = 0; detector < rows.size(); ++detector)
        std::ranges::copy_if(parities.rows[detector],
                             std::back_inserter(rows[detector].measurements),
                             [&](uint32_t column) { return column < matrix.num_measurements; });
    for (const uint32_t detector : parities.inverted_rows)
        rows[detector].is_inverted = true;
    return rows;
}

} // namespace

recorder::recorder(const recording::file_options& options, const deployment& plan,
                   const std::vector<decoder_blocks>& decoders)
    : d_plan(plan), d_decoders(decoders),
      d_writer(recording::writer::start(options, recording::wall_clock_time())) {
    for (size_t index = 0; index < decoders.size(); ++index) {
        decoders[index].keep_log(log_sizes_for(plan, *decoders[index].slot_bytes));
        describe(index, 0);
    }
    d_writer->check_file_size();
}

/// Records what the decoder with that index is now, after it has been replaced that many times.
void recorder::describe(size_t index, uint32_t num_reloads) {
    using recording::input_kind;
    const service::served_decoder& decoder = *d_plan.decoders[index];
    const model& model = d_plan.loaded[index].model;
    const service::decoder_setup& setup = d_plan.loaded[index].setup;
    const bool is_graph = !d_plan.loaded[index].node_decoders.empty();
    const bool has_map =
        setup.measurements && setup.measurements->num_measurements == decoder.bits_per_volume();
    recording::decoder_record record{
        {.bits_per_shot = decoder.bits_per_volume(),
         .num_reloads = num_reloads,
         .num_detectors = static_cast<uint32_t>(model.num_detectors()),
         .num_observables = decoder.num_observables(),
         .input = has_map ? input_kind::mapped_measurements
                  : setup.measurements || setup.takes_circuit || is_graph ? input_kind::measurements
                                                                          : input_kind::detectors,
         .has_windows = d_decoders[index].has_windows || is_graph ? 1U : 0U},
        decoder.description()};
    if (has_map)
        record.detectors = rows_of(*setup.measurements);
    d_writer->describe(setup.id, recording::wall_clock_time(), record);
}

void recorder::start() {
    for (const decoder_blocks& decoder : d_decoders) {
        const size_t count = decoder.runner().num_dispatchers();
        for (size_t dispatcher = 0; dispatcher < count; ++dispatcher) {
            const auto trace = decoder.runner().trace_buffer_of(dispatcher);
            d_sources.push_back({ring::trace_reader(trace), decoder.id, trace->is_written_by_gpu(),
                                 0, nanoseconds()});
        }
    }
    d_thread = std::jthread([this](const std::stop_token& stop) {
        using namespace std::chrono_literals;
        // A log holds some tens of milliseconds of calls at the highest rates. At low ones, fewer
        // wake-ups leave the dispatchers alone.
        constexpr size_t many_calls = 256;
        while (!stop.stop_requested())
            std::this_thread::sleep_for(collect() < many_calls ? 5ms : 1ms);
        while (collect() > 0) {
        }
    });
}

void recorder::finish() {
    d_thread = {};
    d_writer->finish();
}

/// Moves the new calls of all logs to the writer, and returns how many there were.
size_t recorder::collect() {
    // A busy ring must leave the others their turn.
    constexpr size_t max_calls_per_log = 1 << 14;
    const uint64_t wall_clock_offset = recording::wall_clock_time() - nanoseconds();
    size_t total = 0;
    uint64_t num_dropped = 0;
    recording::bytes records;
    for (source& from : d_sources) {
        const uint64_t began = nanoseconds();
        for (size_t count = 0; count < max_calls_per_log; ++count, ++total) {
            const std::optional<ring::trace_reader::record> call = from.reader.read(num_dropped);
            if (!call) {
                from.emptied_at = began;
                break;
            }
            const ring::detail::log_entry& entry = call->entry;
            const recording::call_fields fields{
                .number = number_of(*call),
                .timestamp = entry.timestamp,
                .nanoseconds = entry.call.nanoseconds,
                .refusal = static_cast<uint16_t>(entry.refusal),
                .effects = effects_of(entry.order),
                .function_id = entry.call.function_id,
                .request_id = entry.call.request_id,
                .status = entry.call.status,
                .num_arg_bytes = entry.call.num_arg_bytes,
                .num_kept_arg_bytes = static_cast<uint32_t>(call->args.size()),
                .num_result_bytes = static_cast<uint32_t>(call->result.size())};
            recording::append_record(records, recording::record_kind::call, from.ring,
                                     host_time_of(entry, from) + wall_clock_offset,
                                     {recording::bytes_of(fields), call->args, call->result});
        }
    }
    if (num_dropped > 0)
        d_writer->add_dropped(num_dropped, "the calls came faster than they could be copied");
    if (total > 0)
        d_writer->add_calls(std::move(records), total);
    return total;
}

/// A GPU's clock has an unknown offset, and drifts. But a call that is found now has ended since
/// its log was last empty, so the offset is moved just enough to make that so.
uint64_t recorder::host_time_of(const ring::detail::log_entry& entry, source& from) {
    if (from.has_own_clock) {
        const uint64_t ended = entry.began + entry.call.nanoseconds;
        from.clock_offset =
            std::clamp(from.clock_offset, static_cast<int64_t>(from.emptied_at - ended),
                       static_cast<int64_t>(nanoseconds() - ended));
    }
    return entry.began + from.clock_offset;
}

/// The log has the low bits of the number, which is close to that of the decoder's last call.
uint64_t recorder::number_of(const ring::trace_reader::record& call) {
    if (call.entry.order == 0)
        return 0;
    uint64_t decoder = 0;
    std::memcpy(&decoder, call.args.data(), sizeof(decoder));
    uint64_t& latest = d_latest_numbers[decoder];
    constexpr uint32_t shift = service::order_bits::count;
    latest += static_cast<int32_t>(call.entry.order - (latest << shift)) >> shift;
    return latest;
}

} // namespace gr::qec::server
