// This file serves a decoder whose state is in host memory, as the dispatch `host` needs. The
// calling thread collects a shot's measurements. If the decoder runs on a GPU, only complete shots
// go there. A volume is all the measurements of one shot.

#include "decode/run/shot_runner.h"
#include "service/served_decoder.h"

namespace gr::qec::service {
namespace {

/// A served decoder that collects detectors straight into the buffer from which its shot is
/// decoded, and decodes them within the enqueue that completes them.
class host_served final : public served_decoder {
public:
    host_served(const model& model, decoder_setup setup, const decode::prepared& decoder)
        : served_decoder(model, std::move(setup), decoder, gpu::host_device()),
          d_runner(make_runner(d_decoder)) {
        view_runner();
    }

private:
    std::shared_ptr<decode::shot_runner> make_runner(const decode::prepared& decoder) const {
        return std::make_shared<decode::shot_runner>(decoder, d_view.stop, d_setup.finds_gap);
    }

    /// Points the view at the runner's input and outputs.
    void view_runner() {
        d_view.detectors = d_runner->detectors();
        d_view.outcome = d_runner->outcome();
        d_view.gap = d_runner->gap();
    }

    /// Plans the decoder that will replace this one, and returns it with the function that swaps it
    /// in. The detectors of a volume that has partly arrived move to the new runner.
    replacement plan_other(const model& model, const decoder_setup& setup,
                           std::shared_ptr<node_graph> /*graph*/) override {
        const decode::prepared decoder = prepare_other(model, setup);
        return {decoder, [this, other = make_runner(decoder)]() mutable {
                    std::copy_n(d_view.detectors, d_view.detector_bytes, other->detectors());
                    std::swap(d_runner, other);
                    view_runner();
                }};
    }

    void serve_locked(ring::call& request) override {
        if (!d_view.serve(request, {}))
            return;
        d_runner->run();
        if (d_setup.on_decode)
            d_setup.on_decode(d_view);
        d_view.finish_volume();
    }

    std::shared_ptr<decode::shot_runner> d_runner;
};

} // namespace

std::shared_ptr<served_decoder> serve_from_host(const model& model, decoder_setup setup,
                                                const decode::prepared& decoder) {
    return std::make_shared<host_served>(model, std::move(setup), decoder);
}

} // namespace gr::qec::service
