// The predecoder's plan, and its workers for both back ends. The predecoder is a quick first stage
// that solves only easy shots, and gives the others up.

#include "decode/predecoder/predecoder.h"

#include "decode/common/host_threads.h"
#include "decode/predecoder/search.h"

namespace gr::qec::decode::predecoder {
namespace {

/// Launches the kernel, which needs no memory but its blocks' own.
class gpu_worker final : public worker {
public:
    explicit gpu_worker(const view& model) : d_model(model) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        if constexpr (util::with_cuda)
            if (shots.num_shots > 0)
                launch_kernel(queue, d_model, shots);
    }

private:
    const view& d_model;
};

/// Decodes each batch on host threads, each of which has a workspace.
class host_worker final : public worker {
public:
    host_worker(const view& model, size_t num_threads)
        : d_model(model),
          d_scratch(num_threads,
                    std::vector<scratch_unit>(workspace_bytes(model) / sizeof(scratch_unit))) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            constexpr size_t shots_per_chunk = 16;
            for_each_shot(shots, shots_per_chunk, d_scratch.size(),
                          [&](size_t thread, size_t shot) {
                              decode_shot(d_model, shots, shot, d_scratch[thread].data(), {});
                          });
        });
    }

private:
    const view& d_model;
    std::vector<std::vector<scratch_unit>> d_scratch;
};

} // namespace

stage_plan::stage_plan(const tanner_graph& graph, const parameter_set& parameters,
                       gpu::device& device)
    : d_device(device), d_num_threads(num_threads(parameters)), d_memory(device),
      d_tables(upload(graph, d_memory)) {
    method = "the predecoder";
    // The stage after this one is slower, so it decides the size and the number of the batches.
    batch_shots = SIZE_MAX;
    num_workers = UINT16_MAX;
    if constexpr (util::with_cuda)
        if (device.is_cuda())
            load_kernel(device, d_tables);
}

std::unique_ptr<worker> stage_plan::make_worker(size_t /*max_shots*/) const {
    if (d_device.is_cuda())
        return std::make_unique<gpu_worker>(d_tables);
    return std::make_unique<host_worker>(d_tables, d_num_threads);
}

} // namespace gr::qec::decode::predecoder
