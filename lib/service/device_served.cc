// This file serves a decoder whose state is in its device's memory, as the dispatches
// `device_graph` and `shared` need. Calls on the decoder's own ring run in the dispatcher's
// persistent kernel or in graphs that the dispatcher launches. Calls from other rings arrive on a
// host thread, which runs them through a graph of its own. A volume is all the measurements of one
// shot. A device decoder is a decoder that the dispatcher's own thread block calls for one shot.
// The graph scheduler is the dispatcher that instead launches a CUDA graph from the GPU. An action
// is a handler's code in the form that runs on one dispatcher, such as a device function or a
// graph.

#include "gpu/awaited_graph.h"
#include "gpu/for_each.h"
#include "service/device_calls.h"
#include "service/served_decoder.h"

#include <fmt/format.h>

namespace gr::qec::service {
namespace {

/// Keeps a device decoder's own persistent kernels, if it has any, running during its lifetime.
class running_device_decoder {
public:
    explicit running_device_decoder(decode::device_decoder_holder& device_decoder)
        : d_device_decoder(device_decoder) {
        device_decoder.start();
    }
    running_device_decoder(const running_device_decoder&) = delete;
    running_device_decoder& operator=(const running_device_decoder&) = delete;
    ~running_device_decoder() {
        try {
            d_device_decoder.stop();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
            // The dispatcher has already reported the device's failure.
        }
    }

private:
    decode::device_decoder_holder& d_device_decoder;
};

/// Owns the staging buffers and the decoder's worker for a graph that serves any of the three
/// calls.
class call_graph {
public:
    call_graph(const decoder_view& view, const decode::prepared& decoder)
        : d_memory(*decoder.device),
          d_worker(decoder.plan->make_worker(1)), d_staged{
                                                      view, nullptr,
                                                      d_memory.zeros<uint8_t>(view.detector_bytes),
                                                      d_memory.zeros<uint8_t>(view.outcome_bytes()),
                                                      d_memory.zeros<bool>(1)} {
        if (view.gap != nullptr)
            d_staged.decoder.gap = d_memory.zeros<float>(1);
    }

    /// Enqueues the graph's nodes, for capture. `request` is an address on the device.
    void record(gpu::queue& queue, ring::call* request) {
        d_staged.request = request;
        gpu::enqueue_team(queue, before_decoding{d_staged});
        d_worker->enqueue(queue, d_staged.decoder.shot_at(d_staged.detectors, d_staged.outcome));
        gpu::enqueue_team(queue, after_decoding{d_staged});
    }

private:
    gpu::arena d_memory;
    const std::unique_ptr<decode::worker> d_worker;
    staged_call d_staged;
};

/// A planned decoder, with all that runs a served decoder's calls through it. A reload replaces it.
/// It must be owned by a std::shared_ptr, which the dispatchers that use it keep.
class device_engine : public std::enable_shared_from_this<device_engine> {
public:
    /// With `wants_device_decoder`, it also makes the decoder that runs inside a dispatcher's
    /// kernel, if there is one that fits. It changes nothing in the state, so calls may go on
    /// meanwhile.
    device_engine(const decoder_view& view, decode::prepared decoder, bool wants_device_decoder)
        : d_view(view), d_decoder(std::move(decoder)), d_device(*d_decoder.device),
          d_host_call_graph(d_view, d_decoder),
          d_call_buffer(sizeof(ring::call) + arg_capacity() + result_capacity()),
          d_call_buffer_on_device(d_call_buffer.seen_by(d_device)),
          d_serve_host_call(d_device, [this](gpu::queue& queue) {
              d_host_call_graph.record(queue,
                                       reinterpret_cast<ring::call*>(d_call_buffer_on_device));
          }) {
        commit_pending(); // This warms the graph up.
        // No device decoder finds the gap.
        if (wants_device_decoder && view.gap == nullptr)
            d_device_decoder = decode::device_decoder_of(*d_decoder.plan, d_view.shot());
        if (d_device_decoder && !fits_beside_a_dispatcher())
            d_device_decoder = nullptr;
    }

    bool has_device_decoder() const { return d_device_decoder != nullptr; }

    /// Returns the end of the served decoder's description, which is usually empty.
    std::string description_suffix() const {
        return d_device_decoder && !d_device_decoder->description.empty()
                   ? " and " + d_device_decoder->description
                   : "";
    }

    /// Returns the action for a function on one of the decoder's own dispatchers.
    ring::action action_for(uint32_t function, const ring::site& site) const {
        site.kept.emplace_back(shared_from_this(), nullptr);
        if (site.is_host_dispatcher)
            return host_launched_enqueue(site);
        if (d_device_decoder)
            return persistent_kernel_call(function, site);
        if (function == enqueue_id)
            return scheduler_enqueue(site);
        return function == reset_id ? calls_without_decoder::bind(reset_call{d_view})
                                    : calls_without_decoder::bind(get_call{d_view});
    }

    /// Runs a host thread's call on the device. It copies the call to the call buffer, runs the
    /// graph, and copies the reply back.
    void serve(ring::call& request) {
        auto& copy = *reinterpret_cast<ring::call*>(d_call_buffer.host());
        const size_t result_offset = sizeof(ring::call) + arg_capacity();
        std::copy_n(request.args, std::min<size_t>(request.num_arg_bytes, arg_capacity()),
                    d_call_buffer.host() + sizeof(ring::call));
        copy = request;
        copy.args = d_call_buffer_on_device + sizeof(ring::call);
        copy.result = d_call_buffer_on_device + result_offset;
        d_serve_host_call.run();
        request.status = copy.status;
        request.num_result_bytes = copy.num_result_bytes;
        request.order = copy.order;
        std::copy_n(d_call_buffer.host() + result_offset, copy.num_result_bytes, request.result);
    }

    /// Waits for any volume that another kernel is still decoding, and applies its outcome.
    void commit_pending() {
        ring::call request{.function_id = commit_id};
        serve(request);
    }

private:
    /// Keeps an object alive until the dispatcher that `site` describes is done with it, and
    /// returns it. This engine outlives it.
    template <class Owner>
    Owner& keep_alive(const ring::site& site, std::shared_ptr<Owner> owner) const {
        using both = std::pair<std::shared_ptr<const device_engine>, std::shared_ptr<Owner>>;
        const auto kept = std::make_shared<both>(shared_from_this(), std::move(owner));
        site.kept.emplace_back(kept, nullptr);
        return *kept->second;
    }

    /// Returns whether the device decoder leaves enough shared memory for a dispatcher whose ring
    /// has slots of up to 4 KiB.
    bool fits_beside_a_dispatcher() const {
        constexpr size_t declared_bytes = 1024;
        size_t bytes = ring::detail::scratch_bytes({.slot_bytes = 4096}) + declared_bytes;
        decode::visit_device_decoder(d_device_decoder->decoder, [&](const auto& device_decoder) {
            bytes += device_decoder.shared_bytes();
        });
        return !d_device.is_cuda() || bytes <= d_device.properties().shared_bytes;
    }

    /// Returns the bytes of arguments that the call buffer holds. A longer enqueue overruns the
    /// volume, and is refused without its bits being read.
    size_t arg_capacity() const {
        return sizeof(enqueue_header) +
               util::round_up<size_t>(util::packed_bytes(d_view.bits_per_volume), 8);
    }
    size_t result_capacity() const {
        return util::packed_bytes(d_view.num_observables) + sizeof(float);
    }

    /// Returns the enqueue for a host dispatcher, which launches a graph for every such call.
    ring::graph_function host_launched_enqueue(const ring::site& site) const {
        call_graph& graph = keep_alive(site, std::make_shared<call_graph>(d_view, d_decoder));
        return {[&graph](gpu::queue& queue, ring::call* request) { graph.record(queue, request); }};
    }

    /// Returns the enqueue for the graph scheduler, which adds the bits in its own kernel and
    /// launches a graph only to decode a complete volume.
    ring::device_function scheduler_enqueue(const ring::site& site) const {
        auto& worker = keep_alive<decode::worker>(site, d_decoder.plan->make_worker(1));
        ring::device_function action = calls_without_decoder::bind(deferring_enqueue{d_view});
        action.sequel = [this, &worker](gpu::queue& queue, ring::call* /*request*/) {
            worker.enqueue(queue, d_view.shot());
            gpu::enqueue_team(queue, finish_volume_node{d_view});
        };
        return action;
    }

    /// Returns one of the three calls for a dispatcher whose kernel contains the device decoder.
    ring::device_function persistent_kernel_call(uint32_t function, const ring::site& site) const {
        if (function == enqueue_id)
            keep_alive(site, std::make_shared<running_device_decoder>(*d_device_decoder));
        ring::device_function action{};
        const auto bind = [&]<class DeviceDecoder>(const DeviceDecoder& device_decoder) {
            action.loop = gpu::detail::make_persistent_code<decoding_loop<DeviceDecoder>, false>();
            // That is the host back end's code. Only nvcc can compile the kernel's.
            if constexpr (util::with_cuda)
                action.loop.launch = decoding_loop_launcher(std::any(device_decoder));
            // This is the function's position in the list of decoding_loop.
            action.index = function == enqueue_id ? 2 : function == reset_id ? 1 : 0;
            action.object = function == enqueue_id
                                ? ring::detail::bytes_of(
                                      decoding_enqueue<DeviceDecoder>{d_view, device_decoder})
                                : ring::detail::bytes_of(d_view);
            action.shared_bytes = device_decoder.shared_bytes();
        };
        decode::visit_device_decoder(d_device_decoder->decoder, bind);
        return action;
    }

    const decoder_view d_view;
    const decode::prepared d_decoder;
    gpu::device& d_device;
    /// The buffers of the graph that serves host threads, which bring the calls from other rings.
    call_graph d_host_call_graph;
    /// Host memory that the device can reach. It holds that graph's call, arguments and result.
    gpu::shared_region d_call_buffer;
    uint8_t* const d_call_buffer_on_device;
    /// That graph, ready to launch.
    gpu::awaited_graph d_serve_host_call;
    /// The decoder that runs inside the dispatcher's kernel, or null if it runs elsewhere.
    std::unique_ptr<decode::device_decoder_holder> d_device_decoder;
};

/// A served decoder whose state is on the device that decodes.
class device_served final : public served_decoder {
public:
    /// If the decoder was to run inside the dispatcher's kernel, but has no device decoder that
    /// fits there, this falls back to the graph scheduler.
    device_served(const model& model, decoder_setup setup, const decode::prepared& decoder)
        : served_decoder(model, std::move(setup), decoder, *decoder.device),
          d_engine(std::make_shared<device_engine>(d_view, d_decoder, decodes_in_dispatcher())) {
        if (decodes_in_dispatcher() && !d_engine->has_device_decoder())
            d_setup.uses_scheduler = true;
        d_description_suffix = d_engine->description_suffix();
    }

    ring::handler on_own_ring(uint32_t function) override {
        return [this, function](const ring::site& site) {
            if (&site.device != &d_state_device)
                throw std::invalid_argument(
                    fmt::format("decoder {} is on {}, but its dispatcher is on {}", d_setup.id,
                                d_state_device.name(), site.device.name()));
            return d_engine->action_for(function, site);
        };
    }

    void commit_pending() override {
        const std::lock_guard lock(d_mutex);
        d_engine->commit_pending();
    }

private:
    bool decodes_in_dispatcher() const {
        return d_setup.dispatch_mode == dispatch::device_graph && !d_setup.uses_scheduler;
    }

    void serve_locked(ring::call& request) override { d_engine->serve(request); }

    replacement plan_other(const model& model, const decoder_setup& setup,
                           std::shared_ptr<node_graph> /*graph*/) override {
        const decode::prepared decoder = prepare_other(model, setup);
        decoder_view view = d_view;
        view.failing_statuses = failing_statuses_of(decoder, setup.fails_on_give_up);
        auto other = std::make_shared<device_engine>(view, decoder, decodes_in_dispatcher());
        if (decodes_in_dispatcher() && !other->has_device_decoder())
            throw std::invalid_argument("the new decoder does not fit into its dispatcher's "
                                        "kernel, and the graph scheduler needs a restart");
        return {decoder, [this, other]() mutable {
                    std::swap(d_engine, other);
                    d_description_suffix = d_engine->description_suffix();
                }};
    }

    std::shared_ptr<device_engine> d_engine;
};

} // namespace

std::shared_ptr<served_decoder> serve_from_device(const model& model, decoder_setup setup,
                                                  const decode::prepared& decoder) {
    return std::make_shared<device_served>(model, std::move(setup), decoder);
}

} // namespace gr::qec::service
