// Implements the replay of a recording in two passes. The first makes a script of the calls whose
// answers follow from the recording alone. The second sends it from one thread, with as many calls
// in flight as each ring allows.

#include "recording/replay.h"

#include "recording/call_meaning.h"
#include "ring/client/caller.h"

#include <algorithm>

namespace gr::qec::recording {
namespace {

using replay_clock = std::chrono::steady_clock;

/// One call to send.
struct script_step {
    uint32_t decoder;
    /// The recorded time, raised if necessary to that of the decoder's previous step.
    uint64_t time;
    /// The recorded call, or null for a reset that brings the decoder into a known state.
    const recorded_call* call;
    /// What to subtract from an enqueue's counter, which must start again at 0 after such a reset.
    uint64_t counter_offset = 0;
    /// The corrections that the recorded decoder had accumulated before such a reset.
    byte_span earlier_corrections;
};

/// Appends the steps that replay one decoder's calls.
void add_steps(std::vector<script_step>& script, uint32_t id, const decoder_record& decoder,
               const std::vector<const recorded_call*>& calls) {
    uint64_t next_number = 1;
    uint64_t time = calls.front()->time;
    bool is_known = calls.front()->number == 1;
    if (is_known)
        script.push_back({id, time, nullptr});
    // The offset is empty from an added reset until the next enqueue.
    std::optional<uint64_t> counter_offset = 0;
    byte_span earlier_corrections;
    // An added reset may stand for a get that left a result ready, which further gets would return.
    bool skips_gets = false;
    for (const recorded_call* call : calls) {
        time = std::max(time, call->time);
        is_known = is_known && call->number == next_number;
        next_number = call->number + 1;
        const bool is_enqueue = call->function_id == service::enqueue_id;
        if (!is_known || (skips_gets && !is_enqueue)) {
            if (!is_between_shots(*call, decoder))
                continue;
            script.push_back({id, time, nullptr});
            is_known = true;
            counter_offset.reset();
            skips_gets = !has_reset(*call);
            earlier_corrections = skips_gets ? call->result : byte_span();
            continue;
        }
        // A reset fails only if its frame was truncated, which the recorded payload may not show.
        if (call->function_id == service::reset_id && call->status == service::status::bad_request)
            continue;
        if (is_enqueue && call->args.size() >= sizeof(service::enqueue_header)) {
            const uint64_t counter = payload_header<service::enqueue_header>(*call).counter;
            if (!counter_offset || counter == 0)
                counter_offset = counter;
        }
        skips_gets = false;
        script.push_back({id, time, call, is_enqueue ? counter_offset.value_or(0) : 0,
                          gave_corrections(*call) ? earlier_corrections : byte_span()});
        if (has_reset(*call))
            earlier_corrections = {};
    }
}

std::vector<script_step> script_of(const contents& recording) {
    std::vector<script_step> script;
    for (const auto& [id, decoder] : recording.decoders)
        if (const auto calls = recording.calls_of(id); !calls.empty())
            add_steps(script, id, decoder, calls);
    std::ranges::stable_sort(script, {}, &script_step::time);
    return script;
}

/// Sends a script, and compares the replies.
class script_player {
public:
    explicit script_player(const replay_options& options) : d_options(options) {
        const std::chrono::duration<double> timeout(options.timeout);
        for (const auto& [decoder, endpoint] : options.endpoints) {
            if (!d_links.contains(endpoint))
                d_links.emplace(endpoint, link{{ring::connect_to(endpoint), timeout}, {}});
            d_link_of[decoder] = &d_links.at(endpoint);
        }
    }

    /// Sends each call of the script when it is due, and waits for all replies.
    replay_result play(const std::vector<script_step>& script) {
        const replay_clock::time_point start = replay_clock::now();
        for (const script_step& step : script) {
            const replay_clock::time_point due =
                d_options.is_flat_out
                    ? replay_clock::now()
                    : start + std::chrono::nanoseconds(step.time - script.front().time);
            wait_until(due);
            link& via = *d_link_of.at(step.decoder);
            for (const ring::caller::request request = request_for(step, via.caller);
                 !via.caller.try_send(request);)
                via.caller.pause(poll(), [] { return false; });
            via.caller.pause(true, nullptr);
            via.unanswered.emplace_back(&step, due);
        }
        for (auto& [endpoint, via] : d_links)
            while (!via.unanswered.empty())
                via.caller.pause(poll(), [] { return false; });
        d_result.seconds = std::chrono::duration<double>(replay_clock::now() - start).count();
        return std::move(d_result);
    }

private:
    /// The connection to one ring, and the steps that await its replies, with their due times.
    struct link {
        ring::caller caller;
        std::deque<std::pair<const script_step*, replay_clock::time_point>> unanswered;
    };

    /// Builds a step's request, which is valid until the next is built.
    ring::caller::request request_for(const script_step& step, const ring::caller& via) {
        if (step.call == nullptr)
            return {service::reset_id, step.decoder, {}};
        // The bytes that were not kept have no meaning. Too many for a slot are refused when sent.
        d_payload.assign(step.call->args.begin(), step.call->args.end());
        d_payload.resize(std::min<size_t>(step.call->num_arg_bytes, via.max_payload_bytes() + 1));
        if (step.counter_offset != 0 && d_payload.size() >= sizeof(service::enqueue_header)) {
            const uint64_t counter =
                payload_header<service::enqueue_header>(*step.call).counter - step.counter_offset;
            std::memcpy(&d_payload[offsetof(service::enqueue_header, counter)], &counter,
                        sizeof(counter));
        }
        return {step.call->function_id, std::nullopt, d_payload};
    }

    /// Takes replies until that time. It sleeps only if it awaits none, and wakes early.
    void wait_until(replay_clock::time_point due) {
        using namespace std::chrono_literals;
        for (poll(); replay_clock::now() < due;) {
            const bool has_moved = poll();
            bool is_idle = true;
            for (auto& [endpoint, via] : d_links) {
                if (via.unanswered.empty())
                    continue;
                is_idle = false;
                via.caller.pause(
                    has_moved, [] { return false; }, false);
            }
            if (is_idle)
                std::this_thread::sleep_until(std::min(due - 200us, replay_clock::now() + 50ms));
        }
    }

    /// Compares the replies that have come, and returns whether there were any.
    bool poll() {
        if (const auto now = replay_clock::now(); now > d_next_callback) {
            d_next_callback = now + std::chrono::milliseconds(50);
            if (d_options.while_playing)
                d_options.while_playing();
        }
        bool has_moved = false;
        for (auto& [endpoint, via] : d_links) {
            while (const std::optional<ring::caller::reply> reply = via.caller.try_receive()) {
                compare(*via.unanswered.front().first, via.unanswered.front().second, *reply);
                via.unanswered.pop_front();
                has_moved = true;
            }
        }
        return has_moved;
    }

    /// Counts a reply, and notes whether it differs from the recorded one. A step that is no
    /// recorded call is not compared.
    void compare(const script_step& step, replay_clock::time_point due,
                 const ring::caller::reply& reply) {
        constexpr size_t max_listed_differences = 10;
        if (step.call == nullptr)
            return;
        ++d_result.num_compared;
        d_result.latencies.push_back(
            std::chrono::duration<float>(replay_clock::now() - due).count());
        d_answer.assign(reply.result.begin(), reply.result.end());
        for (size_t at = 0; at < std::min(d_answer.size(), step.earlier_corrections.size()); ++at)
            d_answer[at] ^= step.earlier_corrections[at];
        if (reply.status == step.call->status && std::ranges::equal(d_answer, step.call->result))
            return;
        if (++d_result.num_different <= max_listed_differences)
            d_result.differences.push_back({step.decoder, step.call, reply.status, d_answer});
    }

    const replay_options& d_options;
    std::map<std::string, link> d_links;
    std::map<uint32_t, link*> d_link_of;
    bytes d_payload;
    bytes d_answer;
    replay_clock::time_point d_next_callback;
    replay_result d_result;
};

} // namespace

replay_result replay(const contents& recording, const replay_options& options) {
    const std::vector<script_step> script = script_of(recording);
    return script_player(options).play(script);
}

} // namespace gr::qec::recording
