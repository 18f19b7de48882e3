// A decoder whose state is on the host. If it runs on a GPU, only complete volumes go there.

#include "gpu/awaited_graph.h"
#include "service/served_decoder.h"

namespace gr::qec::service {
namespace {

class host_served final : public served_decoder {
public:
    host_served(const model& model, decoder_setup setup, const decode::prepared& chosen)
        : served_decoder(model, std::move(setup), chosen, gpu::host_device()),
          d_worker(d_chosen.plan->make_worker(1)), d_on_device(*d_chosen.device) {
        gpu::device& device = *d_chosen.device;
        if (device.is_cuda()) {
            d_pinned = gpu::shared_region(d_view.detector_bytes + d_view.outcome_bytes());
            d_pinned.seen_by(device);
            d_view.detectors = d_pinned.host();
            d_view.outcome = d_pinned.host() + d_view.detector_bytes;
        }
        auto* copy = d_on_device.zeros<uint8_t>(d_view.detector_bytes + d_view.outcome_bytes());
        d_decode.emplace(device, [&](gpu::queue& on) {
            if (!device.is_cuda())
                return d_worker->enqueue(on, d_view.shot());
            uint8_t* outcome = copy + d_view.detector_bytes;
            on.copy(copy, d_view.detectors, d_view.detector_bytes + 1);
            d_worker->enqueue(on, d_view.shot_at(copy, outcome));
            on.copy(d_view.outcome, outcome, d_view.outcome_bytes());
        });
        d_decode->run();
    }

private:
    void serve_alone(ring::call& request) override {
        if (!d_view.serve(request, {}))
            return;
        d_decode->run();
        if (d_setup.on_decode)
            d_setup.on_decode(d_view);
        d_view.conclude();
    }

    const std::unique_ptr<decode::worker> d_worker;
    gpu::tables d_on_device;
    /// The detectors, then the outcome, whose status goes up with them.
    gpu::shared_region d_pinned{nullptr, 0};
    std::optional<gpu::awaited_graph> d_decode;
};

} // namespace

std::shared_ptr<served_decoder> serve_from_host(const model& model, decoder_setup setup,
                                                const decode::prepared& chosen) {
    return std::make_shared<host_served>(model, std::move(setup), chosen);
}

} // namespace gr::qec::service
