// Wraps CUDA graphs, which are recorded once and launched many times. Work is captured from a
// private stream, checked for cooperative grids that could never start, instantiated, and uploaded
// to the GPU.

#include "gpu/graph.h"
#include "gpu/cuda/driver.h"
#include "gpu/persistent/kernel_registry.h"

namespace gr::qec::gpu {
namespace {

/// Owns a CUDA graph that has not been instantiated.
using captured_graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

/// Captures the work that `enqueue` puts on the queue. The capture is ended even if `enqueue`
/// throws.
captured_graph capture_on(queue& on, const std::function<void(queue&)>& enqueue) {
    // The relaxed mode lets this thread and others allocate during the capture.
    check(cudaStreamBeginCapture(on.stream(), cudaStreamCaptureModeRelaxed), "starting a capture");
    std::exception_ptr error;
    try {
        enqueue(on);
    } catch (...) {
        error = std::current_exception();
    }
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(on.stream(), &captured);
    captured_graph owned(captured, cudaGraphDestroy);
    if (error)
        std::rethrow_exception(error);
    check(status, "capturing a graph");
    return owned;
}

/// Throws std::invalid_argument if the node is a cooperative kernel with more blocks than fit on
/// the multiprocessors that persistent kernels leave free. All its blocks must run at once, so it
/// would wait for ever. This uses the driver API, since the kernel may belong to another module's
/// CUDA runtime.
void check_cooperative_grid_fits(cudaGraphNode_t node, device& gpu) {
    constexpr std::string_view doing = "looking into a graph";
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), doing);
    cudaLaunchAttributeValue attribute{};
    if (type == cudaGraphNodeTypeKernel)
        check(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &attribute),
              doing);
    if (attribute.cooperative == 0)
        return;
    CUDA_KERNEL_NODE_PARAMS kernel{};
    check_driver(QEC_DRIVER_FUNCTION(cuGraphKernelNodeGetParams)(node, &kernel), doing);
    int per_processor = 0;
    check_driver(QEC_DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor)(
                     &per_processor, kernel.func,
                     static_cast<int>(kernel.blockDimX * kernel.blockDimY * kernel.blockDimZ),
                     kernel.sharedMemBytes),
                 doing);
    const size_t num_blocks = size_t{kernel.gridDimX} * kernel.gridDimY * kernel.gridDimZ;
    const size_t max_blocks = static_cast<size_t>(per_processor) * num_unreserved_processors(gpu);
    if (num_blocks > max_blocks)
        throw std::invalid_argument(fmt::format(
            "a cooperative grid of {} blocks would never start beside persistent kernels: "
            "{} fit on the other multiprocessors",
            num_blocks, max_blocks));
}

/// Owns an instantiated CUDA graph.
class cuda_graph final : public graph {
public:
    cuda_graph(cudaGraph_t recorded, launcher launched_by) {
        // The kernels keep the high priority of the queue that captured them, and so overtake bulk
        // work.
        const auto flags =
            cudaGraphInstantiateFlagUseNodePriority |
            (launched_by == launcher::device ? cudaGraphInstantiateFlagDeviceLaunch : 0);
        check(cudaGraphInstantiate(&d_executable, recorded, flags), "preparing a graph");
    }
    cuda_graph(const cuda_graph&) = delete;
    cuda_graph& operator=(const cuda_graph&) = delete;
    ~cuda_graph() override { cudaGraphExecDestroy(d_executable); }

    void launch(queue& on) override {
        check(cudaGraphLaunch(d_executable, on.stream()), "launching a graph");
    }
    void* handle() override { return d_executable; }

    /// Moves the graph to the GPU and waits for that. A kernel can launch only an uploaded graph.
    void upload(queue& on) {
        check(cudaGraphUpload(d_executable, on.stream()), "uploading a graph");
        on.finish();
    }

private:
    cudaGraphExec_t d_executable = nullptr;
};

} // namespace

std::unique_ptr<graph> capture_cuda_graph(device& gpu, const std::function<void(queue&)>& enqueue,
                                          graph::launcher launched_by) {
    const std::unique_ptr<queue> on = make_private_queue(gpu);
    const captured_graph recorded = capture_on(*on, enqueue);
    size_t num_nodes = 0;
    check(cudaGraphGetNodes(recorded.get(), nullptr, &num_nodes), "looking into a graph");
    std::vector<cudaGraphNode_t> nodes(num_nodes);
    check(cudaGraphGetNodes(recorded.get(), nodes.data(), &num_nodes), "looking into a graph");
    for (cudaGraphNode_t node : nodes)
        check_cooperative_grid_fits(node, gpu);
    auto result = std::make_unique<cuda_graph>(recorded.get(), launched_by);
    result->upload(*on);
    return result;
}

} // namespace gr::qec::gpu
