// A decoder plug-in that never finishes a shot whose first detector fired, and ignores the stop
// flag.

#include <gnuradio/qec/decode/factory.h>

#include <unistd.h>

namespace {

using namespace gr::qec;

struct stuck_worker final : decode::worker {
    void enqueue(gpu::queue& queue, const decode::batch& shots) override {
        queue.run([shots] {
            while ((shots.detectors[0] & 1) != 0)
                pause();
        });
    }
};

struct stuck_plan final : decode::plan {
    std::unique_ptr<decode::worker> make_worker(size_t /*max_shots*/) const override {
        return std::make_unique<stuck_worker>();
    }
};

} // namespace

void gr_qec_register_decoders() {
    decode::register_decoder({.name = "stuck",
                              .summary = "Never finishes",
                              .make_plan = [](const model&, const decode::parameter_set&,
                                              gpu::device&) -> std::unique_ptr<decode::plan> {
                                  return std::make_unique<stuck_plan>();
                              }});
}
