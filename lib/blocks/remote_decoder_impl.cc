// Implements the remote_decoder block, which has shots decoded by a served decoder over a ring. For
// each shot it calls reset_decoder, then enqueue_syndromes for each round, and then
// a get. It can also ask in mid-shot. It can pace the rounds as a quantum computer would, and it
// measures each shot's latency.

#include "blocks/client_block.h"
#include "blocks/control_port.h"
#include "blocks/ports.h"
#include "ring/client/reservation.h"
#include "service/requests.h"

#include <gnuradio/qec/blocks/remote_decoder.h>

#include <atomic>
#include <deque>
#include <numeric>

namespace gr::qec {
namespace {

/// The byte that stands for a bit that the decoder has not given in mid-shot.
constexpr uint8_t no_answer = 2;

/// Returns the block's outputs. The one for answers in mid-shot exists only if it asks for them.
io_signature::sptr remote_outputs(size_t num_observables, size_t num_asks) {
    std::vector<int> sizes{packed_itemsize(checked_size("num_observables", num_observables)),
                           sizeof(int32_t), sizeof(double)};
    if (num_asks > 0)
        sizes.push_back(checked_size("the length of ask_after", num_asks, num_observables));
    return listed_ports(sizes, 1);
}

/// Makes the same list of calls for every shot. The calls are pipelined: sending runs ahead of the
/// replies, which arrive in the order of the calls.
class remote_decoder_impl final : public remote_decoder, public client_block {
public:
    remote_decoder_impl(size_t num_bits, size_t num_observables, remote_decoder_options options)
        : gr::block("remote_decoder", ports_of(packed_itemsize(checked_size("num_bits", num_bits))),
                    remote_outputs(num_observables, options.ask_after.size())),
          client_block(
              options.endpoint, options.timeout,
              std::max(sizeof(service::enqueue_header) + 1, util::packed_bytes(num_observables))),
          d_shot_bytes(util::packed_bytes(num_bits)), d_num_observables(num_observables),
          d_options(std::move(options)), d_requests(d_options.decoder_id) {
        std::vector<size_t>& rounds = d_options.round_bits;
        if (rounds.empty())
            rounds = {num_bits};
        for (const size_t width : rounds)
            checked_size("a round's bits", width);
        if (const size_t sum = std::reduce(rounds.begin(), rounds.end()); sum != num_bits)
            throw std::invalid_argument(
                fmt::format("the rounds have {} bits in all, but a shot has {}", sum, num_bits));
        set_round_rate(d_options.round_rate);
        add_number_port(*this, "round_rate", [this](double rate) { set_round_rate(rate); });
        size_t previous = 0;
        for (const size_t count : d_options.ask_after)
            if (count <= std::exchange(previous, count) || count >= rounds.size())
                throw std::invalid_argument(fmt::format(
                    "ask_after must rise from 1 or more to below the {} rounds of a shot",
                    rounds.size()));
    }

    void set_round_rate(double round_rate) final {
        if (!(round_rate >= 0))
            throw std::invalid_argument("round_rate must be 0 or more");
        d_round_rate = round_rate;
    }

private:
    /// A time in seconds as a double, so that a round's due time cannot overflow at any rate.
    using time_point =
        std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;
    static time_point now() { return std::chrono::steady_clock::now(); }

    /// One of the calls that are made for each shot.
    struct planned_call {
        /// The id of the reset, the enqueue or one of the two get functions.
        uint32_t function;
        /// Whether this is the first enqueue of a round, which waits until the round is due.
        bool starts_round = false;
        /// The start of the range of the shot's bits that an enqueue sends, or of the observables
        /// that a get asks for.
        size_t first_bit = 0;
        /// The length of that range.
        size_t num_bits = 0;
        /// An enqueue's counter, or the index into `ask_after` of a get in mid-shot.
        size_t number = 0;
    };

    /// A position in the sequence of calls that one work() makes.
    struct call_cursor {
        /// The index of the shot among the input items of this work().
        size_t shot = 0;
        /// The index into d_calls.
        size_t call = 0;
    };

    /// A decoder holds one shot, so the calls of two clients would be mixed into wrong answers.
    [[noreturn]] void refuse_to_share(std::string_view other_client) const {
        throw std::invalid_argument(
            fmt::format("{} also uses decoder {}, which holds one shot at a time: give each "
                        "client a decoder_id of its own",
                        other_client, d_options.decoder_id));
    }

    /// Returns the name under which the block claims its decoder. A flowgraph's own decoders have
    /// distinct ids, and all of its rings lead to each of them.
    std::string decoder_name() const {
        return fmt::format("decoder {} at {}", d_options.decoder_id,
                           ring_name().value_or("this flowgraph"));
    }

    void acquire() override {
        client_block::acquire();
        flowgraph().claim(decoder_name(), *this);
        if (flowgraph().num_claims(decoder_name()) > 1)
            refuse_to_share("another remote_decoder of the flowgraph");
    }

    /// Keeps the clients of other flowgraphs and processes from the decoder during this run.
    void reserve_decoder() {
        if (ring_name() && !(d_reservation = ring::try_reserve(decoder_name())))
            refuse_to_share("another client on this host");
    }

    void end(bool is_complete) override {
        client_block::end(is_complete);
        d_reservation.reset();
    }

    /// Lists a shot's calls. A round that does not fit in one slot of the ring is split over
    /// several enqueues. Logical measurements are released one by one, so in mid-shot each has its
    /// own get.
    void plan_calls() {
        const size_t max_bits = service::request_writer::max_bits(caller());
        const uint32_t get = d_options.logical ? service::logical_id : service::get_id;
        const size_t bits_per_ask = d_options.logical ? 1 : d_num_observables;
        d_calls = {{service::reset_id}};
        size_t first = 0;
        size_t num_enqueues = 0;
        size_t num_asks = 0;
        for (size_t round = 0; round < d_options.round_bits.size(); ++round) {
            const size_t width = d_options.round_bits[round];
            for (size_t done = 0; done < width; done += max_bits)
                d_calls.push_back({service::enqueue_id, done == 0, first + done,
                                   std::min(max_bits, width - done), num_enqueues++});
            first += width;
            if (num_asks == d_options.ask_after.size() ||
                d_options.ask_after[num_asks] != round + 1)
                continue;
            for (size_t observable = 0; observable < d_num_observables; observable += bits_per_ask)
                d_calls.push_back({get, false, observable, bits_per_ask, num_asks});
            ++num_asks;
        }
        d_calls.push_back({get, false, 0, d_num_observables});
    }

    /// Connects to the ring and lists a shot's calls.
    void begin() override {
        client_block::begin();
        try {
            reserve_decoder();
        } catch (...) {
            // A block that fails to begin is never ended.
            end(false);
            throw;
        }
        plan_calls();
        d_early_answers.assign(d_options.ask_after.size() * d_num_observables, no_answer);
        d_num_rounds_sent = 0;
        d_status = 0;
        d_last_round_due_times.clear();
    }

    /// Sends and receives until every shot that it started is answered, or the flowgraph stops. It
    /// starts no further shot after a deadline, so that results flow downstream.
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // Returning to GNU Radio's scheduler costs tens of microseconds, which would delay a round.
        // So a block whose rounds are timed returns less often, and does not sleep.
        const bool is_timed = d_round_rate > 0 || d_options.lockstep;
        const time_point deadline = now() + std::chrono::milliseconds(is_timed ? 50 : 1);
        const auto* shots = static_cast<const uint8_t*>(inputs[0]);
        const ring::caller::stop_check should_stop = stop_check();
        size_t count = num_items;
        call_cursor sent;
        call_cursor answered;
        for (bool should_continue = true; answered.shot < count && should_continue;) {
            bool made_progress = false;
            while (sent.shot < count && try_send(sent.call, shots + sent.shot * d_shot_bytes)) {
                made_progress = true;
                if (advance(sent) && now() > deadline)
                    count = sent.shot;
            }
            if (const auto reply = caller().try_receive()) {
                made_progress = true;
                note_reply(answered.call, *reply);
                if (advance(answered))
                    write_outputs(answered.shot - 1, reply->result, outputs);
            }
            should_continue = caller().pause(made_progress, should_stop, !is_timed);
        }
        return static_cast<int>(answered.shot);
    }

    /// Records the status of the reply to call `index` of d_calls, and any answer in mid-shot.
    void note_reply(size_t index, const ring::caller::reply& reply) {
        const planned_call& call = d_calls[index];
        const bool is_early_get = index + 1 < d_calls.size() && is_get(call);
        if (d_status == 0 && !(is_early_get && reply.status == service::status::not_ready))
            d_status = reply.status;
        if (!is_early_get)
            return;
        if (reply.status == 0)
            service::check_corrections(reply.result, call.num_bits);
        uint8_t* answers = &d_early_answers[call.number * d_num_observables + call.first_bit];
        for (size_t bit = 0; bit < call.num_bits; ++bit)
            answers[bit] = reply.status != 0 ? no_answer : util::get_bit(reply.result.data(), bit);
    }

    static bool is_get(const planned_call& call) {
        return call.function == service::get_id || call.function == service::logical_id;
    }

    /// Moves the cursor to the next call, and returns whether that completed a shot.
    bool advance(call_cursor& cursor) const {
        if (++cursor.call < d_calls.size())
            return false;
        cursor = {cursor.shot + 1, 0};
        return true;
    }

    /// Sends call `index` of d_calls for the shot whose bits are at `shot`. Returns false, having
    /// sent nothing, if the ring is full or the call starts a round that is not yet due.
    bool try_send(size_t index, const uint8_t* shot) {
        const planned_call& next = d_calls[index];
        if (next.function == service::reset_id)
            return caller().try_send(d_requests.reset());
        if (is_get(next)) {
            const bool is_last = index + 1 == d_calls.size();
            const bool is_sent = caller().try_send(
                d_options.logical ? d_requests.get_logical(next.first_bit, next.num_bits, is_last)
                                  : d_requests.get(next.num_bits, is_last));
            if (is_sent && is_last)
                d_last_round_due_times.push_back(d_round_due);
            return is_sent;
        }
        if (next.starts_round && !is_round_due())
            return false;
        const uint32_t mapping = index + 2 == d_calls.size() ? d_options.final_mapping : 0;
        if (!caller().try_send(
                d_requests.enqueue(shot, next.first_bit, next.num_bits, next.number, mapping)))
            return false;
        d_num_rounds_sent += next.starts_round ? 1 : 0;
        return true;
    }

    /// Returns whether the next round may be sent now, and sets d_round_due if it may.
    bool is_round_due() {
        // In lockstep, every round waits for all earlier replies. The run's first round always
        // waits for the first reset's reply, so that the clock starts once the server answers.
        if ((d_options.lockstep || d_num_rounds_sent == 0) && caller().num_unanswered() > 0)
            return false;
        const time_point current_time = now();
        if (const double rate = d_round_rate; d_num_rounds_sent == 0 || rate != d_schedule.rate)
            d_schedule = {rate, d_num_rounds_sent, current_time};
        const auto num_rounds = static_cast<double>(d_num_rounds_sent - d_schedule.first_round);
        d_round_due = d_schedule.rate > 0
                          ? d_schedule.start + time_point::duration(num_rounds / d_schedule.rate)
                          : current_time;
        return current_time >= d_round_due;
    }

    /// Writes the outputs of shot `index`, whose get has returned `result`. A failed shot's
    /// corrections are zeros. Throws std::runtime_error if the shot failed and the status output is
    /// not connected, or if the result has the wrong size.
    void write_outputs(size_t index, std::span<const uint8_t> result,
                       const gr_vector_void_star& outputs) {
        const double seconds = (now() - d_last_round_due_times.front()).count();
        d_last_round_due_times.pop_front();
        const int32_t status = std::exchange(d_status, 0);
        if (status != 0 && outputs.size() == 1)
            throw std::runtime_error(fmt::format("shot {} of decoder {} got {}",
                                                 nitems_read(0) + index, d_options.decoder_id,
                                                 service::describe_status(status)));
        const size_t num_bytes = util::packed_bytes(d_num_observables);
        uint8_t* corrections = optional_output(outputs, 0) + index * num_bytes;
        std::fill_n(corrections, num_bytes, 0);
        if (status == 0) {
            service::check_corrections(result, d_num_observables);
            std::ranges::copy(result, corrections);
        }
        if (uint8_t* statuses = optional_output(outputs, 1))
            std::memcpy(statuses + index * sizeof(status), &status, sizeof(status));
        if (uint8_t* latencies = optional_output(outputs, 2))
            std::memcpy(latencies + index * sizeof(seconds), &seconds, sizeof(seconds));
        if (uint8_t* answers = optional_output(outputs, 3))
            std::ranges::copy(d_early_answers, answers + index * d_early_answers.size());
    }

    const size_t d_shot_bytes;
    const size_t d_num_observables;
    /// The user's options, with an empty `round_bits` replaced by a single round.
    remote_decoder_options d_options;
    service::request_writer d_requests;
    /// Reserves the decoder id during a run, unless only this flowgraph can reach the ring.
    std::optional<ring::file_descriptor> d_reservation;
    /// The calls of one shot, in order: the reset, the enqueues with any gets between them, and the
    /// last get.
    std::vector<planned_call> d_calls;
    /// What the oldest unanswered shot's gets in mid-shot have given, in the form of output 3.
    std::vector<uint8_t> d_early_answers;

    /// The number of rounds that have been started in this run, over all shots.
    uint64_t d_num_rounds_sent = 0;
    /// The rounds per second. It is atomic because any thread may call set_round_rate().
    std::atomic<double> d_round_rate;
    /// Round `first_round + n` is due n / rate seconds after `start`. A run begins a new schedule,
    /// and so does a new rate.
    struct {
        double rate = 0;
        uint64_t first_round = 0;
        time_point start;
    } d_schedule;
    /// When the latest round is or was due.
    time_point d_round_due;
    /// For each shot whose get is unanswered, when its last round was due. Its latency is measured
    /// from then.
    std::deque<time_point> d_last_round_due_times;
    /// The first status other than 0 among the replies for the oldest unanswered shot, or 0.
    int32_t d_status = 0;
};

} // namespace

remote_decoder::sptr remote_decoder::make(size_t num_bits, size_t num_observables,
                                          const remote_decoder_options& options) {
    return gnuradio::make_block_sptr<remote_decoder_impl>(num_bits, num_observables, options);
}

} // namespace gr::qec
