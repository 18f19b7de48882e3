// This file serves a decoder whose state is in host memory, as the dispatch `host` needs. The
// calling thread collects a shot's measurements. If the decoder runs on a GPU, only complete shots
// go there.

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
          d_runner(d_decoder, d_view.stop) {
        d_view.detectors = d_runner.detectors();
        d_view.outcome = d_runner.outcome();
    }

private:
    void serve_locked(ring::call& request) override {
        if (!d_view.serve(request, {}))
            return;
        d_runner.run();
        if (d_setup.on_decode)
            d_setup.on_decode(d_view);
        d_view.finish_volume();
    }

    decode::shot_runner d_runner;
};

} // namespace

std::shared_ptr<served_decoder> serve_from_host(const model& model, decoder_setup setup,
                                                const decode::prepared& decoder) {
    return std::make_shared<host_served>(model, std::move(setup), decoder);
}

} // namespace gr::qec::service
