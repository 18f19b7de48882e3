#pragma once

// The predecoder as a stage of a cascade. It solves the shots whose errors lie apart or in small
// clusters, at a small part of belief propagation's cost, and gives the others up.

#include "decode/api/decoder.h"
#include "decode/predecoder/tables.h"

namespace gr::qec::decode::predecoder {

/// The stage's plan. A shot that it gives up keeps its earlier observables, and every shot has 0
/// iterations.
class stage_plan final : public plan {
public:
    /// The graph must have no refusal(). `parameters` gives `threads`.
    stage_plan(const tanner_graph& graph, const parameter_set& parameters, gpu::device& device);

    std::unique_ptr<worker> make_worker(size_t max_shots) const override;
    const view& tables() const { return d_tables; }

private:
    gpu::device& d_device;
    const size_t d_num_threads;
    gpu::arena d_memory;
    const view d_tables;
};

/// These two load and enqueue the kernel. Only a build with CUDA defines them.
void load_kernel(gpu::device& gpu, const view& model);
void launch_kernel(gpu::queue& queue, const view& model, const batch& shots);

} // namespace gr::qec::decode::predecoder
