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

/// The first compute capabilities that have min.xorsign.abs, and that have clusters.
constexpr int first_generation = 86;
constexpr int first_with_clusters = 90;
/// Smaller models decode millions of shots in the second that compiling takes.
constexpr size_t edges_worth_compiling = 2000;
/// For a smaller model, a pass on one block takes less time than the trip to a cluster and back.
constexpr size_t edges_worth_a_cluster = 4000;
/// The limit on a shot's observables, of which the kernel keeps two rows in shared memory.
constexpr size_t most_observable_bytes = 512;
/// The limit on the entries of the table of memory strengths.
constexpr size_t most_gammas = size_t{1} << 28;

static_assert(sizeof(ticket_words) == sizeof(ticket_counter) &&
              offsetof(shift_words, num_shifts) ==
                  offsetof(gpu::detail::control_block, num_slices));

/// What the GPU offers a layout. It is the same for any number of observables, so that they have no
/// effect on the order of a sum.
room room_on(gpu::device& device, uint32_t most_parts) {
    return {device.properties().shared_bytes - 2 * most_observable_bytes,
            gpu::compute_capability(device) >= first_with_clusters ? most_parts : 1};
}

/// Describes the layout's size, for people to read.
std::string blocks_of(const layout& fitted) {
    const uint32_t count = fitted.seats.num_parts;
    return count == 1 ? "one block" : fmt::format("a cluster of {} blocks", count);
}

/// Owns a half2 device decoder, and a persistent JIT kernel that takes its shots. It has no such
/// kernel if the model is small or the GPU has too few multiprocessors to spare.
class assisted_core final : public core_holder {
public:
    assisted_core(const problem& problem, const layout& for_batches, gpu::device& device,
                  const batch& one_shot)
        : core_holder(device), d_plan(make_packed_plan(problem, device)),
          d_own(core_of(*d_plan, one_shot)) {
        core = d_own->core;
        const uint32_t num_clusters = util::ceil_div(problem.num_chains, 2U);
        const size_t spare = gpu::kernel_registry::of(device).num_spare_helper_processors(device);
        if (problem.num_edges() < edges_worth_a_cluster || spare < num_clusters)
            return;
        // Half of the multiprocessors for such kernels are left for a second decoder, unless this
        // one needs more.
        const uint32_t most_parts = std::min<size_t>(
            spare / num_clusters,
            std::max<size_t>(for_batches.seats.num_parts, gpu::max_helper_processors / 2));
        const room offered = room_on(device, most_parts);
        if (const std::optional<layout> spread = fit_for_one_shot(for_batches, offered))
            hire(problem, *spread, num_clusters, device, one_shot);
    }

    void start() override {
        if (d_resident)
            d_resident->start(this);
    }

    void stop() override {
        if (d_resident)
            d_resident->stop();
    }

private:
    /// Compiles the persistent kernel, and connects the device decoder to its mailboxes. Each
    /// cluster runs two ensemble members. It connects nothing if the GPU cannot hold all the
    /// clusters.
    void hire(const problem& problem, const layout& spread, uint32_t num_clusters,
              gpu::device& device, const batch& one_shot) {
        // A block asks for more than half of the shared memory, so that no two share a
        // multiprocessor.
        const size_t bytes =
            std::max(spread.num_slots * sizeof(word), device.properties().shared_bytes * 3 / 4);
        d_kernel.emplace(device,
                         program_for(spread, problem, true, gpu::compute_capability(device)),
                         kernel_name, spread.seats.num_threads(), bytes, spread.seats.num_parts);
        if (d_kernel->max_active_clusters() < num_clusters)
            return;
        d_num_clusters = num_clusters;
        d_resident.emplace(
            device,
            gpu::detail::persistent_code{gpu::detail::persistent_abi_version, nullptr, launch},
            gpu::persistent_kernel::options{.helper_processors =
                                                size_t{num_clusters} * spread.seats.num_parts});

        auto& assisted = std::any_cast<packed_core&>(core);
        batch outputs = problem.num_chains > 1 ? assisted.chains.results : one_shot;
        outputs.num_shots = problem.num_chains;
        outputs.detectors = one_shot.detectors;
        outputs.stop = one_shot.stop;
        assisted.entrance = memory.zeros<doorway>(1);
        d_arguments = {.model = upload(spread, problem, device, memory),
                       .shots = tables_of(outputs),
                       .tickets = memory.zeros<ticket_words>(1),
                       .entrance = assisted.entrance,
                       .control = reinterpret_cast<shift_words*>(d_resident->control_on_device()),
                       .shift_nanoseconds = gpu::detail::slice_nanoseconds};
        help = blocks_of(spread) + (num_clusters > 1 ? " for each two chains" : "");
    }

    /// Launches one time slice of the persistent kernel, and returns CUDA's error code.
    static int launch(const gpu::detail::launch_request& request) {
        const auto& self = *static_cast<const assisted_core*>(request.arguments[0]);
        return self.d_kernel->launch(request.stream, self.d_num_clusters, &self.d_arguments);
    }

    /// The half2 plan and its device decoder, which own the memory that our copy points to.
    const std::unique_ptr<plan> d_plan;
    const std::unique_ptr<core_holder> d_own;
    std::optional<gpu::compiled_kernel> d_kernel;
    uint32_t d_num_clusters = 0;
    arguments d_arguments{};
    std::optional<gpu::persistent_kernel> d_resident;
};

/// Compiles and loads the source, with the layout's block size, shared memory and cluster size.
gpu::compiled_kernel kernel_for(const gpu::program& source, const layout& fitted,
                                gpu::device& device) {
    return {device,
            source,
            kernel_name,
            fitted.seats.num_threads(),
            fitted.num_slots * sizeof(word),
            fitted.seats.num_parts};
}

/// An upper bound on the clusters that the GPU holds at once. It asks about an empty kernel of the
/// same shape, which compiles at once.
size_t room_for_clusters(const layout& fitted, gpu::device& device) {
    const uint32_t parts = fitted.seats.num_parts;
    const std::string text =
        fmt::format("extern \"C\" __global__ {} void {}() {{}}",
                    parts > 1 ? fmt::format("__cluster_dims__({}, 1, 1)", parts) : "", kernel_name);
    const gpu::program empty{{{"empty.cuh", text}}, "empty.cuh", gpu::compute_capability(device)};
    return kernel_for(empty, fitted, device).max_active_clusters();
}

/// A compiled kernel, and the number of its clusters that the GPU holds at once.
struct sized_kernel {
    gpu::compiled_kernel code;
    size_t most_clusters = code.max_active_clusters();
};

/// Decodes batches with the JIT kernel. The grid's `num_blocks` counts clusters here.
class fitted_plan final : public grid_plan {
public:
    /// `fallback` decodes until the kernel is compiled, and may be null if it already is.
    fitted_plan(problem given, std::shared_ptr<const layout> fitted,
                std::shared_future<sized_kernel> kernel, size_t most_clusters,
                std::unique_ptr<plan> stand_in, gpu::device& device)
        : grid_plan(device), d_problem(std::move(given)), d_layout(std::move(fitted)),
          d_kernel(std::move(kernel)), d_model(upload(*d_layout, d_problem, device, d_tables)),
          d_stand_in(std::move(stand_in)) {
        set_shape({.num_blocks = static_cast<uint32_t>(most_clusters)}, d_problem.num_edges());
        method = "half precision, compiled for the model, on " + blocks_of(*d_layout);
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        std::unique_ptr<worker> own = grid_plan::make_worker(most_shots);
        if (has_kernel())
            return own;
        // Each fallback worker gets only a share of the GPU, since a block's scratch memory can be
        // megabytes.
        const size_t share = 1 + d_device.properties().num_processors / num_workers;
        return std::make_unique<early_worker>(*this, std::move(own),
                                              d_stand_in->make_worker(std::min(most_shots, share)));
    }

    std::unique_ptr<core_holder> make_core(const batch& one_shot) const override {
        return std::make_unique<assisted_core>(d_problem, *d_layout, d_device, one_shot);
    }

private:
    /// A worker that was made before the kernel was compiled. It uses the fallback until then.
    class early_worker final : public worker {
    public:
        early_worker(const fitted_plan& plan, std::unique_ptr<worker> own,
                     std::unique_ptr<worker> stand_in)
            : d_plan(plan), d_own(std::move(own)), d_stand_in(std::move(stand_in)) {}

        size_t most_shots() const override { return on_duty().most_shots(); }
        void enqueue(gpu::queue& queue, const batch& shots) override {
            on_duty().enqueue(queue, shots);
        }

    private:
        worker& on_duty() const { return d_plan.has_kernel() ? *d_own : *d_stand_in; }

        const fitted_plan& d_plan;
        const std::unique_ptr<worker> d_own;
        const std::unique_ptr<worker> d_stand_in;
    };

    bool has_kernel() const { return d_kernel.wait_for(0s) == std::future_status::ready; }

    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        const arguments given{d_model, tables_of(shots),
                              reinterpret_cast<ticket_words*>(shape.tickets),
                              reinterpret_cast<unsigned long long*>(shape.nanoseconds_per_shot)};
        const sized_kernel& kernel = d_kernel.get();
        const size_t num_clusters = std::min<size_t>(shape.num_blocks, kernel.most_clusters);
        if (num_clusters == 0)
            throw std::runtime_error(
                "the GPU has no room for the compiled kernel: set kernel=generic");
        gpu::check_cuda(kernel.code.launch(queue.stream(), num_clusters, &given),
                        "launching Relay-BP");
    }

    const problem d_problem;
    const std::shared_ptr<const layout> d_layout;
    const std::shared_future<sized_kernel> d_kernel;
    const model_tables d_model;
    const std::unique_ptr<plan> d_stand_in;
};

/// Makes the JIT plan, or returns null if the GPU cannot hold a cluster of it. With
/// `may_start_generic`, the compiler runs in the background while the half2 kernel decodes.
std::unique_ptr<plan> make_fitted_plan(const problem& problem, layout chosen,
                                       bool may_start_generic, gpu::device& device) {
    const auto fitted = std::make_shared<const layout>(std::move(chosen));
    const gpu::program source =
        program_for(*fitted, problem, false, gpu::compute_capability(device));
    const auto compile = std::make_shared<std::packaged_task<sized_kernel()>>(
        [source, fitted, &device] { return sized_kernel{kernel_for(source, *fitted, device)}; });
    const std::shared_future<sized_kernel> kernel = compile->get_future();
    std::unique_ptr<plan> stand_in;
    size_t most_clusters = 0;
    if (may_start_generic && !gpu::is_compiled(source)) {
        auto room =
            std::async(std::launch::async, room_for_clusters, std::cref(*fitted), std::ref(device));
        stand_in = make_packed_plan(problem, device);
        most_clusters = room.get();
        if (most_clusters > 0)
            util::run_in_background([compile] { (*compile)(); });
    } else {
        (*compile)();
        most_clusters = kernel.get().most_clusters;
    }
    if (most_clusters == 0)
        return nullptr;
    return std::make_unique<fitted_plan>(problem, fitted, kernel, most_clusters,
                                         std::move(stand_in), device);
}

/// Why the JIT kernel cannot decode the problem, as a phrase for the user. It is empty if it can.
std::string why_not_compiled(const problem& problem, const std::optional<layout>& fitted,
                             gpu::device& device) {
    if (gpu::compute_capability(device) < first_generation)
        return "the GPU is older than compute capability 8.6";
    if (!fitted)
        return "the model does not fit on chip";
    if (problem.frame.certain_observables.size() > most_observable_bytes)
        return fmt::format("it has over {} observables", 8 * most_observable_bytes);
    if (num_gamma_rows(problem) * fitted->num_places() > most_gammas ||
        num_gamma_rows(problem) > UINT16_MAX)
        return "there are too many legs for a table of their memory strengths";
    return gpu::why_no_compiler();
}

} // namespace
} // namespace jit

std::unique_ptr<plan> make_half_plan(problem problem, const parameter_set& parameters,
                                     gpu::device& device) {
    using namespace jit;
    constexpr uint32_t largest_cluster = 16;
    std::optional<layout> fitted = fit_for_batches(problem.checks, problem.frame.sources.size(),
                                                   room_on(device, largest_cluster));
    // The order of a column's checks is the order of its sum, so both kernels must use the same.
    if (fitted)
        problem.checks = fitted->seats.checks_of;

    const auto& asked = parameters.get<std::string>("kernel");
    if (asked == "generic" || (asked == "auto" && problem.num_edges() < edges_worth_compiling))
        return make_packed_plan(problem, device);
    std::string obstacle = why_not_compiled(problem, fitted, device);
    if (obstacle.empty()) {
        if (std::unique_ptr<plan> made =
                make_fitted_plan(problem, *fitted, asked == "auto", device))
            return made;
        obstacle = "the GPU has no room for " + blocks_of(*fitted);
    }
    if (asked == "fitted")
        parameters.refuse("kernel", "cannot be fitted here: " + obstacle);
    std::unique_ptr<plan> generic = make_packed_plan(problem, device);
    generic->method += ", not compiled for the model because " + obstacle;
    return generic;
}

} // namespace gr::qec::decode::bp
