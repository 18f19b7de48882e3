// A decoder whose state is on its device. Its own ring serves it there, and a host thread through a
// graph.

#include "gpu/awaited_graph.h"
#include "gpu/for_each.h"
#include "service/device_calls.h"
#include "service/served_decoder.h"

#include <fmt/format.h>

namespace gr::qec::service {
namespace {

/// Ties an owner's life to a site's.
template <class Owner>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Owner& keep(const ring::site& at, std::shared_ptr<Owner> owner) {
    at.kept.emplace_back(owner, nullptr);
    return *owner;
}

class running_core {
public:
    explicit running_core(decode::core_holder& core) : d_core(core) { core.start(); }
    running_core(const running_core&) = delete;
    running_core& operator=(const running_core&) = delete;
    ~running_core() {
        try {
            d_core.stop();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): its dispatcher has told
        }
    }

private:
    decode::core_holder& d_core;
};

/// The memory of a graph that serves any call.
class call_graph {
public:
    call_graph(const decoder_view& decoder, const decode::prepared& chosen)
        : d_memory(*chosen.device), d_worker(chosen.plan->make_worker(1)),
          d_staging{decoder, nullptr, d_memory.zeros<uint8_t>(decoder.detector_bytes),
                    d_memory.zeros<uint8_t>(decoder.outcome_bytes()), d_memory.zeros<bool>(1)} {}

    void record(gpu::queue& on, ring::call* request) {
        d_staging.request = request;
        gpu::enqueue_team(on, before_decoding{d_staging});
        d_worker->enqueue(on, d_staging.decoder.shot_at(d_staging.detectors, d_staging.outcome));
        gpu::enqueue_team(on, after_decoding{d_staging});
    }

private:
    gpu::arena d_memory;
    const std::unique_ptr<decode::worker> d_worker;
    staging d_staging;
};

class device_served final : public served_decoder {
public:
    device_served(const model& model, decoder_setup setup, const decode::prepared& chosen)
        : served_decoder(model, std::move(setup), chosen, *chosen.device),
          d_guests(d_view, d_chosen), d_desk(sizeof(ring::call) + arg_room() + result_room()),
          d_desk_on_device(d_desk.seen_by(d_home)), d_serve(d_home, [this](gpu::queue& on) {
              d_guests.record(on, reinterpret_cast<ring::call*>(d_desk_on_device));
          }) {
        ring::call warm_up{.function_id = reset_id};
        device_served::serve_alone(warm_up);
        if (d_setup.where != dispatch::device_graph || d_setup.uses_scheduler)
            return;
        d_core = decode::core_of(*d_chosen.plan, d_view.shot());
        if (!d_core || !fits_beside_a_dispatcher()) {
            d_core = nullptr;
            d_setup.uses_scheduler = true;
        } else if (!d_core->help.empty()) {
            d_help = " and " + d_core->help;
        }
    }

    ring::handler on_own_ring(uint32_t function) override {
        return [this, function](const ring::site& at) -> ring::action {
            if (&at.device != &d_home)
                throw std::invalid_argument(
                    fmt::format("decoder {} is on {}, but its dispatcher is on {}", d_setup.id,
                                d_home.name(), at.device.name()));
            if (at.is_host_dispatcher)
                return launched_enqueue(at);
            if (d_setup.where == dispatch::device_graph && !d_setup.uses_scheduler)
                return resident_call(function, at);
            if (function == enqueue_id)
                return fired_enqueue(at);
            return function == get_id ? light_calls::bind(get_call{d_view})
                                      : light_calls::bind(reset_call{d_view});
        };
    }

private:
    /// Whether its core leaves a dispatcher enough shared memory, with slots of up to 4 KiB.
    bool fits_beside_a_dispatcher() const {
        constexpr size_t declared_bytes = 1024;
        size_t bytes = ring::detail::scratch_bytes({.slot_bytes = 4096}) + declared_bytes;
        decode::visit_core(d_core->core, [&](const auto& core) { bytes += core.shared_bytes(); });
        return !d_home.is_cuda() || bytes <= d_home.properties().shared_bytes;
    }

    /// What is longer runs past the volume, and is refused unread.
    size_t arg_room() const {
        return sizeof(enqueue_head) +
               util::round_up<size_t>(util::packed_bytes(d_view.volume_bits), 8);
    }
    size_t result_room() const { return util::packed_bytes(d_view.num_observables); }

    void serve_alone(ring::call& request) override {
        auto& copy = *reinterpret_cast<ring::call*>(d_desk.host());
        const size_t result_offset = sizeof(ring::call) + arg_room();
        std::copy_n(request.args, std::min<size_t>(request.num_arg_bytes, arg_room()),
                    d_desk.host() + sizeof(ring::call));
        copy = request;
        copy.args = d_desk_on_device + sizeof(ring::call);
        copy.result = d_desk_on_device + result_offset;
        d_serve.run();
        request.status = copy.status;
        request.num_result_bytes = copy.num_result_bytes;
        std::copy_n(d_desk.host() + result_offset, copy.num_result_bytes, request.result);
    }

    ring::graph_function launched_enqueue(const ring::site& at) const {
        call_graph& graph = keep(at, std::make_shared<call_graph>(d_view, d_chosen));
        return {[&graph](gpu::queue& on, ring::call* request) { graph.record(on, request); }};
    }

    ring::device_function fired_enqueue(const ring::site& at) const {
        auto& worker = keep<decode::worker>(at, d_chosen.plan->make_worker(1));
        ring::device_function made = light_calls::bind(deferring_enqueue{d_view});
        made.sequel = [this, &worker](gpu::queue& on, ring::call* /*request*/) {
            worker.enqueue(on, d_view.shot());
            gpu::enqueue_team(on, conclude_node{d_view});
        };
        return made;
    }

    ring::device_function resident_call(uint32_t function, const ring::site& at) const {
        if (function == enqueue_id)
            keep(at, std::make_shared<running_core>(*d_core));
        ring::device_function made{};
        const auto bind = [&]<class Core>(const Core& core) {
            made.loop = gpu::detail::make_persistent_code<decoding_loop<Core>, util::with_cuda>();
            made.index = function == get_id ? 0 : function == reset_id ? 1 : 2;
            made.object = function == enqueue_id
                              ? ring::detail::bytes_of(decoding_enqueue<Core>{d_view, core})
                              : ring::detail::bytes_of(d_view);
            made.shared_bytes = core.shared_bytes();
        };
        decode::visit_core(d_core->core, bind);
        return made;
    }

    call_graph d_guests;
    /// A call, its arguments and its result.
    gpu::shared_region d_desk;
    uint8_t* const d_desk_on_device;
    gpu::awaited_graph d_serve;
    std::unique_ptr<decode::core_holder> d_core;
};

} // namespace

std::shared_ptr<served_decoder> serve_from_device(const model& model, decoder_setup setup,
                                                  const decode::prepared& chosen) {
    return std::make_shared<device_served>(model, std::move(setup), chosen);
}

} // namespace gr::qec::service
