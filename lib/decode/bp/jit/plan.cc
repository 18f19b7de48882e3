// The plan of the JIT implementation of Relay-BP, whose kernel NVRTC compiles for one model's
// sizes. The built-in half2 kernel gives the same bits, and is the fallback: for models that are
// small or do not fit, while the compiler runs, and for single shots that the persistent form of
// the JIT kernel cannot take.

#include "decode/bp/jit/plan.h"

#include "decode/bp/half2/kernel.h"
#include "decode/bp/half2/plan.h"
#include "decode/bp/jit/fitting.h"
#include "decode/bp/jit/program.h"
#include "decode/bp/jit/tables.h"
#include "gpu/cuda/device.h"
#include "gpu/persistent/kernel.h"
#include "gpu/persistent/kernel_registry.h"
#include "util/background.h"

#include <fmt/format.h>

#include <future>

namespace gr::qec::decode::bp {
namespace jit {
namespace {

using namespace std::chrono_literals;

/// The first compute capabilities that have a half-precision minimum, and that have clusters.
constexpr int min_compute_capability = 80;
constexpr int min_cluster_capability = 90;
/// Smaller models decode millions of shots in the second that compiling takes.
constexpr size_t edges_worth_compiling = 2000;
/// For a smaller model, a pass on one block takes less time than the trip to a cluster and back.
constexpr size_t edges_worth_a_cluster = 4000;
/// The limit on the entries of the table of memory strengths.
constexpr size_t max_gammas = size_t{1} << 28;

static_assert(sizeof(work_counter_words) == sizeof(work_counter) &&
              offsetof(slice_control, num_slices) ==
                  offsetof(gpu::detail::control_block, num_slices));

/// What the GPU offers a layout.
gpu_limits limits_of(gpu::device& device, uint32_t max_cluster_size) {
    return {device.properties().shared_bytes,
            gpu::generation_of(device).usable >= min_cluster_capability ? max_cluster_size : 1};
}

/// Describes the layout's size, for people to read.
std::string describe_blocks(const layout& jit_layout) {
    const uint32_t count = jit_layout.assignment.cluster_size;
    return count == 1 ? "one block" : fmt::format("a cluster of {} blocks", count);
}

/// Owns a half2 device decoder, and a persistent JIT kernel that takes its shots. It has no such
/// kernel if the model is small or the GPU has too few multiprocessors to spare.
class jit_assisted_decoder final : public device_decoder_holder {
public:
    jit_assisted_decoder(const problem& problem, const layout& for_batches, gpu::device& device,
                         const batch& one_shot)
        : device_decoder_holder(device), d_plan(make_half2_plan(problem, device)),
          d_half2(device_decoder_of(*d_plan, one_shot)) {
        this->decoder = d_half2->decoder;
        const uint32_t num_clusters = util::ceil_div(problem.num_members, 2U);
        const size_t spare = gpu::kernel_registry::of(device).num_spare_helper_processors(device);
        if (problem.num_edges() < edges_worth_a_cluster || spare < num_clusters)
            return;
        // Half of the multiprocessors for such kernels are left for a second decoder, unless this
        // one needs more.
        const uint32_t max_cluster_size = std::min<size_t>(
            spare / num_clusters,
            std::max<size_t>(for_batches.assignment.cluster_size, gpu::max_helper_processors / 2));
        const gpu_limits limits = limits_of(device, max_cluster_size);
        if (const std::optional<layout> one_shot_layout = fit_for_one_shot(for_batches, limits))
            set_up_persistent_kernel(problem, *one_shot_layout, num_clusters, device, one_shot);
    }

    void start() override {
        if (d_persistent)
            d_persistent->start(this);
    }

    void stop() override {
        if (d_persistent)
            d_persistent->stop();
    }

private:
    /// Compiles the persistent kernel, and connects the device decoder to its mailboxes. Each
    /// cluster runs two ensemble members. It connects nothing if the GPU cannot hold all the
    /// clusters.
    void set_up_persistent_kernel(const problem& problem, const layout& one_shot_layout,
                                  uint32_t num_clusters, gpu::device& device,
                                  const batch& one_shot) {
        // A block asks for more than half of the shared memory, so that no two share a
        // multiprocessor.
        const size_t bytes = std::max(one_shot_layout.num_slots * sizeof(word),
                                      device.properties().shared_bytes * 3 / 4);
        d_kernel.emplace(device,
                         program_for(one_shot_layout, problem, true, gpu::generation_of(device)),
                         kernel_name, one_shot_layout.assignment.num_threads(), bytes,
                         one_shot_layout.assignment.cluster_size);
        if (d_kernel->max_active_clusters() < num_clusters)
            return;
        d_num_clusters = num_clusters;
        d_persistent.emplace(
            device,
            gpu::detail::persistent_code{gpu::detail::persistent_abi_version, nullptr, launch},
            gpu::persistent_kernel::options{.helper_processors =
                                                size_t{num_clusters} *
                                                one_shot_layout.assignment.cluster_size});

        auto& assisted = std::any_cast<half2_device_decoder&>(this->decoder);
        batch outputs = problem.num_members > 1 ? assisted.members.results : one_shot;
        outputs.num_shots = problem.num_members;
        outputs.detectors = one_shot.detectors;
        outputs.stop = one_shot.stop;
        assisted.mailboxes = memory.zeros<cluster_mailboxes>(1);
        d_arguments = {.model = upload(one_shot_layout, problem, device, memory),
                       .shots = tables_of(outputs),
                       .counter = memory.zeros<work_counter_words>(1),
                       .mailboxes = assisted.mailboxes,
                       .control =
                           reinterpret_cast<slice_control*>(d_persistent->control_on_device()),
                       .slice_nanoseconds = gpu::detail::slice_nanoseconds};
        this->description =
            describe_blocks(one_shot_layout) + (num_clusters > 1 ? " for each two members" : "");
    }

    /// Launches one time slice of the persistent kernel, and returns CUDA's error code.
    static int launch(const gpu::detail::launch_request& request) {
        const auto& self = *static_cast<const jit_assisted_decoder*>(request.arguments[0]);
        return self.d_kernel->launch(request.stream, self.d_num_clusters, &self.d_arguments);
    }

    /// The half2 plan and its device decoder, which own the memory that our copy points to.
    const std::unique_ptr<plan> d_plan;
    const std::unique_ptr<device_decoder_holder> d_half2;
    std::optional<gpu::compiled_kernel> d_kernel;
    uint32_t d_num_clusters = 0;
    arguments d_arguments{};
    std::optional<gpu::persistent_kernel> d_persistent;
};

/// Compiles and loads the source, with the layout's block size, shared memory and cluster size.
gpu::compiled_kernel kernel_for(const gpu::program& source, const layout& jit_layout,
                                gpu::device& device) {
    return {device,
            source,
            kernel_name,
            jit_layout.assignment.num_threads(),
            jit_layout.num_slots * sizeof(word),
            jit_layout.assignment.cluster_size};
}

/// An upper bound on the clusters that the GPU holds at once. It asks about an empty kernel of the
/// same shape, which compiles at once.
size_t estimate_max_clusters(const layout& jit_layout, gpu::device& device) {
    const uint32_t blocks = jit_layout.assignment.cluster_size;
    const std::string text = fmt::format(
        "extern \"C\" __global__ {} void {}() {{}}",
        blocks > 1 ? fmt::format("__cluster_dims__({}, 1, 1)", blocks) : "", kernel_name);
    const gpu::program empty{{{"empty.cuh", text}}, "empty.cuh", gpu::generation_of(device).actual};
    return kernel_for(empty, jit_layout, device).max_active_clusters();
}

/// A compiled kernel, and the number of its clusters that the GPU holds at once.
struct sized_kernel {
    gpu::compiled_kernel code;
    size_t max_clusters = code.max_active_clusters();
};

/// Decodes batches with the JIT kernel. The grid's `num_blocks` counts clusters here.
class jit_plan final : public grid_plan {
public:
    /// `fallback` decodes until the kernel is compiled, and may be null if it already is.
    jit_plan(problem source_problem, std::shared_ptr<const layout> jit_layout,
             std::shared_future<sized_kernel> kernel, size_t max_clusters,
             std::unique_ptr<plan> fallback, gpu::device& device)
        : grid_plan(device), d_problem(std::move(source_problem)), d_layout(std::move(jit_layout)),
          d_kernel(std::move(kernel)), d_model(upload(*d_layout, d_problem, device, d_arena)),
          d_fallback(std::move(fallback)) {
        set_grid({.num_blocks = static_cast<uint32_t>(max_clusters)}, d_problem.num_edges());
        method = "half precision, compiled for the model, on " + describe_blocks(*d_layout);
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        std::unique_ptr<worker> jit_worker = grid_plan::make_worker(max_shots);
        if (has_kernel())
            return jit_worker;
        // Each fallback worker gets only a share of the GPU, since a block's scratch memory can be
        // megabytes.
        const size_t share = 1 + d_device.properties().num_processors / num_workers;
        return std::make_unique<switching_worker>(
            *this, std::move(jit_worker), d_fallback->make_worker(std::min(max_shots, share)));
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const override {
        return std::make_unique<jit_assisted_decoder>(d_problem, *d_layout, d_device, one_shot);
    }

private:
    /// A worker that was made before the kernel was compiled. It uses the fallback until then.
    class switching_worker final : public worker {
    public:
        switching_worker(const jit_plan& plan, std::unique_ptr<worker> jit_worker,
                         std::unique_ptr<worker> fallback)
            : d_plan(plan), d_jit_worker(std::move(jit_worker)), d_fallback(std::move(fallback)) {}

        size_t most_shots() const override { return active_worker().most_shots(); }
        void enqueue(gpu::queue& queue, const batch& shots) override {
            active_worker().enqueue(queue, shots);
        }

    private:
        worker& active_worker() const { return d_plan.has_kernel() ? *d_jit_worker : *d_fallback; }

        const jit_plan& d_plan;
        const std::unique_ptr<worker> d_jit_worker;
        const std::unique_ptr<worker> d_fallback;
    };

    bool has_kernel() const { return d_kernel.wait_for(0s) == std::future_status::ready; }

    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        const arguments args{d_model, tables_of(shots),
                             reinterpret_cast<work_counter_words*>(shape.counter),
                             reinterpret_cast<unsigned long long*>(shape.nanoseconds_per_shot)};
        const sized_kernel& kernel = d_kernel.get();
        const size_t num_clusters = std::min<size_t>(shape.num_blocks, kernel.max_clusters);
        if (num_clusters == 0)
            throw std::runtime_error(
                "the GPU has no room for the compiled kernel: set kernel=generic");
        gpu::check_cuda(kernel.code.launch(queue.stream(), num_clusters, &args),
                        "launching Relay-BP");
    }

    const problem d_problem;
    const std::shared_ptr<const layout> d_layout;
    const std::shared_future<sized_kernel> d_kernel;
    const model_tables d_model;
    const std::unique_ptr<plan> d_fallback;
};

/// Makes the JIT plan, or returns null if the GPU cannot hold a cluster of it. With
/// `may_start_generic`, the compiler runs in the background while the half2 kernel decodes.
std::unique_ptr<plan> make_jit_plan(const problem& problem, layout planned, bool may_start_generic,
                                    gpu::device& device) {
    const auto jit_layout = std::make_shared<const layout>(std::move(planned));
    const gpu::program source =
        program_for(*jit_layout, problem, false, gpu::generation_of(device));
    const auto compile =
        std::make_shared<std::packaged_task<sized_kernel()>>([source, jit_layout, &device] {
            return sized_kernel{kernel_for(source, *jit_layout, device)};
        });
    const std::shared_future<sized_kernel> kernel = compile->get_future();
    std::unique_ptr<plan> fallback;
    size_t max_clusters = 0;
    if (may_start_generic && !gpu::is_compiled(source)) {
        auto cluster_bound = std::async(std::launch::async, estimate_max_clusters,
                                        std::cref(*jit_layout), std::ref(device));
        fallback = make_half2_plan(problem, device);
        max_clusters = cluster_bound.get();
        if (max_clusters > 0)
            util::run_in_background([compile] { (*compile)(); });
    } else {
        (*compile)();
        max_clusters = kernel.get().max_clusters;
    }
    if (max_clusters == 0)
        return nullptr;
    return std::make_unique<jit_plan>(problem, jit_layout, kernel, max_clusters,
                                      std::move(fallback), device);
}

/// Why the JIT kernel cannot decode the problem, as a phrase for the user. It is empty if it can.
std::string why_not_compiled(const problem& problem, const std::optional<layout>& jit_layout,
                             gpu::device& device) {
    if (gpu::generation_of(device).usable < min_compute_capability)
        return "the GPU is older than compute capability 8.0";
    if (!jit_layout)
        return "the model does not fit on chip";
    const size_t max_bytes =
        jit_layout->has_shared_padding ? max_observable_bytes_if_tight : max_observable_bytes;
    if (problem.syndrome_map.deterministic_observables.size() > max_bytes)
        return fmt::format("it has over {} observables", 8 * max_bytes);
    if (num_gamma_rows(problem) * jit_layout->num_positions() > max_gammas ||
        num_gamma_rows(problem) > UINT16_MAX)
        return "there are too many legs for a table of their memory strengths";
    return gpu::why_no_compiler(gpu::generation_of(device).actual);
}

} // namespace
} // namespace jit

std::unique_ptr<plan> make_half_plan(problem problem, const parameter_set& parameters,
                                     gpu::device& device) {
    using namespace jit;
    constexpr uint32_t largest_cluster = 16;
    std::optional<layout> jit_layout = fit_for_batches(
        problem.checks, problem.syndrome_map.sources.size(), limits_of(device, largest_cluster));
    // The order of a column's checks is the order of its sum, so both kernels must use the same.
    if (jit_layout)
        problem.checks = jit_layout->assignment.checks_of;

    const auto& kernel_choice = parameters.get<std::string>("kernel");
    if (kernel_choice == "generic" ||
        (kernel_choice == "auto" && problem.num_edges() < edges_worth_compiling))
        return make_half2_plan(problem, device);
    std::string obstacle = why_not_compiled(problem, jit_layout, device);
    if (obstacle.empty()) {
        if (std::unique_ptr<plan> result =
                make_jit_plan(problem, *jit_layout, kernel_choice == "auto", device))
            return result;
        obstacle = "the GPU has no room for " + describe_blocks(*jit_layout);
    }
    if (kernel_choice == "fitted")
        parameters.refuse("kernel", "cannot be fitted here: " + obstacle);
    std::unique_ptr<plan> generic = make_half2_plan(problem, device);
    generic->method += ", not compiled for the model because " + obstacle;
    return generic;
}

} // namespace gr::qec::decode::bp
