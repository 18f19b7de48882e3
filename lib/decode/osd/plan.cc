#include "decode/bp/reference/plan.h"
#include "decode/common/host_threads.h"
#include "decode/common/teams.h"
#include "decode/osd/kernel.h"
#include "decode/osd/osd.h"

#include <fmt/format.h>

namespace gr::qec::decode::osd {
namespace {

/// Elimination holds the square of this in bits for each shot in flight: 32 MiB.
constexpr size_t most_checks = 1 << 14;

std::string method_of(const problem_view& problem, std::string_view where) {
    const auto [tries, order] = problem.wanted;
    return fmt::format("{} precision, then {}, {}", problem.graph.is_double ? "double" : "single",
                       tries == search::none ? "OSD of order 0"
                       : tries == search::exhaustive
                           ? fmt::format("exhaustive OSD of order {}", order)
                           : fmt::format("OSD with a combination sweep of order {}", order),
                       where);
}

class cpu_worker final : public worker {
public:
    cpu_worker(const problem_view& problem, size_t threads)
        : d_problem(problem),
          d_beliefs(threads, std::vector<std::byte>(4 * problem.belief_words())),
          d_rooms(threads, std::vector<uint32_t>(problem.room_words())) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] {
            util::parallel_for(shots.num_shots, 1, d_rooms.size(), [&](size_t thread, size_t shot) {
                if (!shots.stop.raised())
                    d_problem.decode(bp::one_thread{}, d_beliefs[thread].data(),
                                     d_rooms[thread].data(), shots, shot);
            });
        });
    }

private:
    const problem_view& d_problem;
    std::vector<std::vector<std::byte>> d_beliefs;
    std::vector<std::vector<uint32_t>> d_rooms;
};

class cpu_plan final : public plan {
public:
    cpu_plan(const bp::problem& given, bool is_double, const parameter_set& parameters)
        : d_problem{upload_plain(given, is_double, d_tables), *given.last_resort},
          d_threads(num_threads(parameters)) {
        // About a tenth of a second, if every shot takes all its iterations.
        constexpr size_t edges_per_thread = 1 << 19;
        method = method_of(d_problem,
                           fmt::format("on {} thread{}", d_threads, d_threads == 1 ? "" : "s"));
        num_workers = num_host_workers(parameters);
        batch_shots = d_threads * (1 + edges_per_thread / (given.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<cpu_worker>(d_problem, std::min(d_threads, most_shots));
    }

private:
    gpu::arena d_tables{gpu::host_device()};
    const problem_view d_problem;
    const size_t d_threads;
};

#if QEC_WITH_CUDA
class gpu_plan final : public bp::grid_plan {
public:
    gpu_plan(const bp::problem& given, bool is_double, gpu::device& device)
        : grid_plan(device), d_problem{upload_plain(given, is_double, d_tables),
                                       *given.last_resort} {
        constexpr size_t declared_words = 128;
        const auto fits = [&](size_t words) {
            return bp::fits_on_chip(sizeof(uint32_t) * (words + declared_words), device);
        };
        const size_t room = d_problem.room_words();
        const size_t all = room + d_problem.belief_words();
        const size_t on_chip = fits(all) ? all : fits(room) ? room : 0;
        bp::grid shape{.num_threads = std::clamp(
                           util::round_up(d_problem.graph.num_columns / 4, 32U), 32U, most_threads),
                       .shared_bytes = sizeof(uint32_t) * on_chip,
                       .scratch_words = all - on_chip};
        shape.num_blocks = load(device, shape) * device.properties().num_processors;
        // A shot costs some tens of times what it does without OSD, and none is far slower.
        constexpr size_t cost = 32;
        set_shape(shape, cost * given.num_edges());
        num_workers = 2;
        method = method_of(d_problem, on_chip > 0 ? "in shared memory" : "in global memory");
    }

    /// It would take a dispatcher's registers and shared memory, so the scheduler serves it.
    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        return nullptr;
    }

private:
    void launch(gpu::queue& queue, const bp::grid& shape, const batch& shots) const override {
        osd::launch(queue, d_problem, shape, shots);
    }

    const problem_view d_problem;
};
#endif

} // namespace

search search_of(search::kind tries, const parameter_set& parameters) {
    const int64_t most = tries == search::exhaustive ? 16 : 1024;
    const int64_t order = tries == search::none ? 0 : parameters.get<int64_t>("osd_order");
    if (order > most)
        parameters.refuse("osd_order",
                          fmt::format("must be at most {} for this method, not {}", most, order));
    return {tries, static_cast<uint32_t>(order)};
}

std::unique_ptr<plan> make_plan(const bp::problem& problem, bool is_double,
                                const parameter_set& parameters,
                                [[maybe_unused]] gpu::device& device) {
    if (problem.frame.sources.size() > most_checks)
        throw std::invalid_argument(fmt::format(
            "OSD takes at most {} detectors, not {}: decode in windows, or use relay_bp",
            most_checks, problem.frame.sources.size()));
#if QEC_WITH_CUDA
    if (device.is_cuda())
        return std::make_unique<gpu_plan>(problem, is_double, device);
#endif
    return std::make_unique<cpu_plan>(problem, is_double, parameters);
}

} // namespace gr::qec::decode::osd
