#pragma once

#include "decode/batch.h"
#include "decode/parameter_set.h"
#include "gpu/tables.h"

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/model/model.h>

#include <any>
#include <memory>

namespace gr::qec::decode {

/// One queue's scratch memory. Keep it, and its plan, until that queue has drained.
class worker {
public:
    virtual ~worker() = default;

    /// Neither waits nor allocates device memory.
    virtual void enqueue(gpu::queue& queue, const batch& shots) = 0;

    /// A bound on its next batch, from what its last ones cost.
    virtual size_t most_shots() const { return SIZE_MAX; }
};

/// Owns what a core needs. Keep it, and its plan, while the core is in use.
class core_holder {
public:
    explicit core_holder(gpu::device& device) : memory(device) {}
    virtual ~core_holder() = default;

    /// Between these, resident kernels of its own may speed the core up.
    virtual void start() {}
    virtual void stop() {}

    gpu::tables memory;
    /// One of the types in cores.h.
    std::any core;
    /// For people: what those kernels are, if there are any.
    std::string help;
};

/// A model made ready for one decoder on one device. It never changes.
class plan {
public:
    virtual ~plan() = default;

    /// For batches of at most that many.
    virtual std::unique_ptr<worker> make_worker(size_t most_shots) const = 0;

    /// For decoding whatever that batch of one shot holds. Null if the decoder has no core.
    virtual std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const { return {}; }

    /// How it decodes, for people: "half precision in shared memory".
    std::string method;
    /// How many batches to keep in flight so that a slow shot idles nothing.
    size_t num_workers = 2;
    /// Enough shots to fill the device, and few enough that results keep flowing.
    size_t batch_shots = 1;
};

struct factory {
    std::string name;
    std::string summary;
    std::vector<parameter_spec> parameters;
    /// Otherwise it runs on the host back end, wherever the rest of the graph is.
    bool runs_on_cuda;
    bool counts_iterations;
    /// Whether the host decodes one shot in less time than a trip to a GPU takes.
    bool is_quick_on_host = false;

    /// Empty if it can decode the model, else why not and what to do.
    std::string (*refusal)(const model& model);
    std::unique_ptr<plan> (*make_plan)(const model& model, const parameter_set& parameters,
                                       gpu::device& device);
};

/// In the order in which "auto" tries them.
QEC_API const std::vector<factory>& factories();

/// The decoder of that name; "auto" is the first that takes the model.
const factory& choose(const std::string& name, const model& model);

struct prepared {
    const factory* kind;
    gpu::device* device;
    std::shared_ptr<const decode::plan> plan;
};

/// Makes a plan with the decoder of that name. Throws std::invalid_argument for a name, a parameter
/// or a model that it does not take.
prepared prepare(const std::string& name, const model& model, const parameter_map& parameters,
                 gpu::device& preferred);

} // namespace gr::qec::decode
