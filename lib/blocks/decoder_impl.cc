// This file implements the decoder block, which decodes a stream of whole shots on a device or on a
// mesh. It has a queue for each of the decoder's workers, and each call to work() enqueues one
// batch on the next of them.

#include "blocks/control_port.h"
#include "blocks/decoder_warnings.h"
#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "decode/run/bad_prior_report.h"
#include "decode/run/load_balancer.h"
#include "decode/run/replannable_decoder.h"
#include "decode/run/staging.h"
#include "model/dem/other_priors.h"
#include "stream/cuda_buffer.h"
#include "stream/gpu_calls.h"
#include "stream/log.h"

#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <fmt/format.h>

#include <list>

namespace gr::qec {
namespace {

using decode::multi_device_decoder;

/// The fields of a block's input ports and of its output ports, in the order of the ports.
struct port_fields {
    std::vector<const decode::field*> inputs;
    std::vector<const decode::field*> outputs;
};

/// Returns a signature with a port for each of those fields, all of which must be connected.
io_signature::sptr signature_of(const std::vector<const decode::field*>& ports,
                                const decode::batch_shape& shape) {
    std::vector<int> sizes;
    for (const decode::field* row : ports)
        sizes.push_back(checked_size(std::string(row->name), shape.bytes_of(*row)));
    return listed_ports(sizes, static_cast<int>(sizes.size()));
}

/// Returns the size of the block's buffers, where `requested` is the user's and 0 means the
/// default. On the host, some decoders' slowest shots take seconds. The buffer must hold the shots
/// that the other threads decode meanwhile, which the default one is too small for.
size_t ring_bytes_for(const model& model, const multi_device_decoder& planned, size_t requested) {
    constexpr size_t shots_by_default = 1 << 15;
    constexpr size_t max_shots = 1 << 19;
    constexpr size_t max_bytes = 64 << 20;
    size_t in_flight = 0;
    for (size_t worker = 0; worker < planned.num_workers(); ++worker)
        in_flight += planned.capacity_of(worker, false);
    if (requested != 0 || planned.home().is_cuda() || !planned.kind().has_slow_shots ||
        in_flight <= shots_by_default)
        return requested;
    return std::min(std::min(in_flight, max_shots) * model.detector_bytes(), max_bytes);
}

/// The block's queues belong to the mesh's members in turn. A single device is a mesh of one.
class decoder_impl final : public decoder, public gpu_sync_block {
public:
    decoder_impl(const model& model, const multi_device_decoder& planned, port_fields ports,
                 const decoder_options& options)
        : gr::block("decoder", signature_of(ports.inputs, planned.shape()),
                    signature_of(ports.outputs, planned.shape())),
          gpu_sync_block(
              {planned.home().name(), ring_bytes_for(model, planned, options.stream.ring_bytes)}),
          d_source_file(model_data::of(model).origin), d_decoder(model, options.varying, planned),
          d_ports(std::move(ports)), d_shots_by_member(planned.members().size()) {
        std::vector<gpu::device*> queue_devices;
        size_t max_shots = 0;
        size_t in_flight = 0;
        for (size_t index = 0; index < planned.num_workers(); ++index) {
            const decode::prepared& member = planned.member_of(index);
            const bool is_staged = !planned.is_at_home(member);
            queue_devices.push_back(is_staged ? &planned.home() : member.device);
            d_workers.push_back({is_staged, planned.capacity_of(index, is_staged)});
            max_shots = std::max(max_shots, d_workers.back().capacity);
            in_flight += d_workers.back().capacity;
        }
        // The other workers go on for as long as one slow shot takes, if the buffer has the shots.
        if (planned.home().is_cuda() && planned.kind().has_slow_shots)
            stream::gpu_calls::of(*this).set_items_in_flight(in_flight);
        stream::gpu_calls::of(*this).set_queue_devices(std::move(queue_devices));
        set_max_noutput_items(static_cast<int>(std::min<size_t>(max_shots, max_noutput_items())));
        // Only the last of several waiting messages is planned for, so they cannot pile up.
        add_vector_port(*this, "priors", [this](const std::vector<double>& priors) {
            d_decoder.set_priors_later(priors);
        });
    }

    void set_priors(const std::vector<double>& priors) override { d_decoder.set_priors(priors); }

    std::string device() const override { return d_decoder.latest()->placement(); }
    std::string decoder_name() const override { return d_decoder.latest()->kind().name; }
    std::string method() const override { return d_decoder.latest()->method(); }
    uint64_t shots_sent_to_cpu() const override { return d_decoder.latest()->num_sent_to_cpu(); }
    std::vector<uint64_t> shots_by_member() const override {
        return {d_shots_by_member.begin(), d_shots_by_member.end()};
    }

private:
    /// The worker of one of the block's queues.
    struct queue_worker {
        /// Whether its device cannot reach the block's buffers, so that its batches are copied
        /// there.
        bool is_staged;
        /// The most shots that it takes at once.
        size_t capacity;
        /// The decoder that `worker` belongs to.
        std::shared_ptr<const multi_device_decoder> decoder;
        std::unique_ptr<decode::worker> worker;
        gpu::stop_view stop;
        uint64_t* bad_prior = nullptr;
    };

    /// A worker for earlier priors, which is kept until its last batch has finished.
    struct retired_worker {
        std::shared_ptr<const multi_device_decoder> decoder;
        std::unique_ptr<decode::worker> worker;
        gpu::event_ptr finished;
    };

    /// Gives the queue with that index a worker of that decoder.
    void make_worker(size_t index, std::shared_ptr<const multi_device_decoder> planned) {
        queue_worker& slot = d_workers[index];
        const decode::prepared& member = planned->member_of(index);
        slot.worker = nullptr;
        slot.capacity = planned->capacity_of(index, slot.is_staged);
        slot.worker = slot.is_staged ? decode::make_staged_worker(member, planned->batch_fields(),
                                                                  slot.capacity)
                                     : member.plan->make_worker(slot.capacity);
        slot.decoder = std::move(planned);
    }

    /// Replaces the worker of the current queue if the priors have changed.
    void follow_priors() {
        d_retired.remove_if([](const retired_worker& old) { return old.finished->wait_for({}); });
        d_decoder.apply_waiting_priors();
        queue_worker& slot = d_workers[queue_index()];
        if (auto latest = d_decoder.latest(); latest != slot.decoder) {
            d_retired.push_back({slot.decoder, std::move(slot.worker), queue().record()});
            make_worker(queue_index(), std::move(latest));
        }
    }

    void acquire() override {
        claim_file(*this, d_source_file);
        gpu::stop_flag& stop = stream::gpu_calls::of(*this).make_stop_flag();
        const auto planned = d_decoder.latest();
        d_retired.clear();
        d_bad_priors.clear();
        d_have_priors_ended = false;
        for (size_t index = 0; index < d_workers.size(); ++index) {
            queue_worker& slot = d_workers[index];
            gpu::device& device = *planned->member_of(index).device;
            slot.stop = stop.view_for(device);
            slot.bad_prior = d_bad_priors.seen_by(device);
            if (!slot.worker || slot.decoder != planned)
                make_worker(index, planned);
        }
        if (d_shots_by_member.size() > 1)
            d_balancer.emplace(decode::guessed_speeds(*planned));
    }

    void begin() override {
        if (!stream::has_resumed(*this))
            std::fill(d_shots_by_member.begin(), d_shots_by_member.end(), 0);
    }

    /// The scheduler asks this just before it ends the block for want of input. By the time of
    /// end(), the priors' writer may have ended only because this block has.
    void need(int num_items, gr_vector_int& num_required) override {
        gpu_sync_block::need(num_items, num_required);
        d_have_priors_ended = num_required.size() > 1 && stream::items_left_at_end(*this, 1) == 0;
    }

    void end(bool is_complete) override {
        d_bad_priors.check();
        if (is_complete && d_have_priors_ended &&
            stream::has_items_left(*this, 0, [this] { return should_stop(); }))
            throw std::invalid_argument(fmt::format(
                "the priors ended after {} shots, but there are more detectors", nitems_read(1)));
    }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_bad_priors.check();
        follow_priors();
        const queue_worker& slot = d_workers[queue_index()];
        const size_t member = queue_index() % d_shots_by_member.size();
        const size_t offered = d_balancer ? d_balancer->share_of(member, num_items) : num_items;
        const size_t num_shots = std::min({offered, slot.capacity, slot.worker->most_shots()});
        decode::batch shots{.num_shots = num_shots, .stop = slot.stop, .bad_prior = slot.bad_prior};
        for (size_t port = 0; port < inputs.size(); ++port)
            decode::set_array(shots, *d_ports.inputs[port], inputs[port]);
        for (size_t port = 0; port < outputs.size(); ++port)
            decode::set_array(shots, *d_ports.outputs[port], outputs[port]);
        slot.worker->enqueue(queue(), shots);
        if (d_balancer)
            d_balancer->record_batch(member, queue().record());
        d_shots_by_member[member] += num_shots;
        return static_cast<int>(num_shots);
    }

    /// The model's file, which no sink of the flowgraph may overwrite.
    std::optional<file_identity> d_source_file;
    decode::replannable_decoder d_decoder;
    const port_fields d_ports;
    std::vector<queue_worker> d_workers;
    std::list<retired_worker> d_retired;
    decode::bad_prior_report d_bad_priors;
    /// Whether the second input has ended, and all its items have been used.
    bool d_have_priors_ended = false;
    /// Sizes the batches of each device of a mesh by its speed. It is empty without a mesh.
    std::optional<decode::load_balancer> d_balancer;
    /// The shots that each member has been given in this run.
    std::vector<std::atomic<uint64_t>> d_shots_by_member;
};

} // namespace

decoder::sptr decoder::make(const model& model, const decoder_options& options) {
    const decode::field_set fields = decode::with_outputs(options.outputs);
    port_fields ports;
    for (const std::string& name : options.outputs)
        ports.outputs.push_back(&decode::field_named(name));
    const multi_device_decoder planned(options.name, with_varying_priors(model, options.varying),
                                       options.parameters,
                                       stream::open_members(options.stream.device), fields);
    for (const decode::field* row : planned.batch_fields().list())
        if (row->is_input())
            ports.inputs.push_back(row);
    const decode::decoder_type& kind = planned.kind();
    warn_of_unused_keys(kind, options.parameters);
    warn_if_unsound(planned.members().front());
    stream::log("qec", spdlog::level::info,
                fmt::format("decoding with {} on {}: {}", kind.name, planned.placement(),
                            planned.method()));
    return gnuradio::make_block_sptr<decoder_impl>(model, planned, std::move(ports), options);
}

} // namespace gr::qec
