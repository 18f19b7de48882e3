// Follows one decoder's recorded calls, as the decoder did, and keeps each shot that it knows to be
// whole. After a missing call or a bad enqueue, it waits for a call that shows where a shot starts.

#include "recording/shots.h"

#include "recording/call_meaning.h"
#include "util/bits.h"

namespace gr::qec::recording {
namespace {

/// Collects the bits of one shot after another.
class shot_collector {
public:
    explicit shot_collector(const decoder_record& decoder)
        : d_decoder(decoder), d_shot_bits(decoder.fields.bits_per_shot) {}

    /// Takes the decoder's next call. A gap in the calls' numbers ends the shot that is being
    /// collected.
    void add(const recorded_call& call) {
        if (call.number != d_next_number)
            restart(false);
        d_next_number = call.number + 1;
        if (call.function_id == service::enqueue_id)
            return enqueue(call);
        // A get may end an endless shot, which stays so if no enqueue follows.
        d_is_at_an_end = d_is_at_an_end || (d_shot_bits == 0 && has_ended_shot(call));
        if (is_between_shots(call, d_decoder))
            restart(true);
    }

    recorded_shots finish() {
        restart(false);
        return std::move(d_result);
    }

private:
    /// Appends an enqueue's bits to the current shot. A failed or malformed enqueue drops that
    /// shot.
    void enqueue(const recorded_call& call) {
        ++d_num_enqueues;
        d_is_at_an_end = false;
        constexpr size_t header_bytes = sizeof(service::enqueue_header);
        const auto count =
            static_cast<uint64_t>(payload_header<service::enqueue_header>(call).num_bits);
        if (!d_knows_start || call.status != service::status::ok ||
            call.args.size() < header_bytes || count > 8 * (call.args.size() - header_bytes) ||
            (d_shot_bits != 0 && count > d_shot_bits - d_num_bits))
            return restart(false);
        d_row.resize(util::packed_bytes(d_num_bits + count));
        for (size_t bit = 0; bit < count; ++bit, ++d_num_bits)
            if (util::get_bit(call.args.data() + header_bytes, bit))
                util::flip_bit(d_row.data(), d_num_bits);
        d_is_at_an_end = d_shot_bits == 0 ? has_ended_shot(call) : d_num_bits == d_shot_bits;
        // After an endless shot's final enqueue, the decoder drops all bits until it is reset.
        if (d_is_at_an_end)
            restart(d_shot_bits != 0);
    }

    /// Keeps the bits so far if they are a whole shot, and starts afresh.
    void restart(bool knows_start) {
        if (d_is_at_an_end && d_num_bits > 0) {
            packed_shots& shots = d_result.by_length[d_num_bits];
            shots.rows.insert(shots.rows.end(), d_row.begin(), d_row.end());
            ++shots.num_shots;
        } else {
            d_result.num_unused_enqueues += d_num_enqueues;
        }
        d_row.clear();
        d_num_bits = d_num_enqueues = 0;
        d_is_at_an_end = false;
        d_knows_start = knows_start;
    }

    const decoder_record& d_decoder;
    /// The bits of a whole shot, or 0 if shots are endless.
    const size_t d_shot_bits;
    recorded_shots d_result;
    uint64_t d_next_number = 1;
    /// Whether `d_row` starts where a shot does.
    bool d_knows_start = true;
    bool d_is_at_an_end = false;
    bytes d_row;
    size_t d_num_bits = 0;
    size_t d_num_enqueues = 0;
};

} // namespace

recorded_shots shots_of(const contents& recording, uint32_t decoder) {
    shot_collector collector(recording.decoders.at(decoder));
    for (const recorded_call* call : recording.calls_of(decoder))
        collector.add(*call);
    return collector.finish();
}

packed_shots detection_events_of(const packed_shots& measurements, const decoder_record& decoder) {
    const size_t input_bytes = util::packed_bytes(decoder.fields.bits_per_shot);
    const size_t output_bytes = util::packed_bytes(decoder.detectors.size());
    packed_shots events{measurements.num_shots, bytes(measurements.num_shots * output_bytes)};
    for (size_t shot = 0; shot < events.num_shots; ++shot) {
        for (size_t detector = 0; detector < decoder.detectors.size(); ++detector) {
            bool has_fired = decoder.detectors[detector].is_inverted;
            for (const uint32_t measurement : decoder.detectors[detector].measurements)
                has_fired ^= util::get_bit(&measurements.rows[shot * input_bytes], measurement);
            if (has_fired)
                util::flip_bit(&events.rows[shot * output_bytes], detector);
        }
    }
    return events;
}

} // namespace gr::qec::recording
