#pragma once

#include "gpu/arena.h"
#include "gpu/stop_flag.h"

#include <gnuradio/qec/decode/factory.h>

#include <any>

namespace gr::qec::decode {

/// A refusal that one parameter caused, as all of parameter_set's are.
struct QEC_API bad_parameter : std::invalid_argument {
    bad_parameter(std::string culprit, const std::string& message)
        : std::invalid_argument(message), name(std::move(culprit)) {}

    std::string name;
};

std::string to_text(const parameter_value& value);

/// Owns what a core needs. Keep it, and its plan, while the core is in use.
class core_holder {
public:
    explicit core_holder(gpu::device& device) : memory(device) {}
    virtual ~core_holder() = default;

    /// Between these, resident kernels of its own may speed the core up.
    virtual void start() {}
    virtual void stop() {}

    gpu::arena memory;
    /// One of the types in cores.h.
    std::any core;
    /// For people: what those kernels are, if there are any.
    std::string help;
};

/// Only our own decoders can be such, since device code does not link across libraries.
class plan_with_core : public plan {
public:
    /// For decoding whatever that batch of one shot holds. May be null.
    virtual std::unique_ptr<core_holder> make_core(const batch& one_shot) const = 0;
};

/// Null if the decoder has no core.
inline std::unique_ptr<core_holder> core_of(const plan& made, const batch& one_shot) {
    const auto* with_core = dynamic_cast<const plan_with_core*>(&made);
    return with_core != nullptr ? with_core->make_core(one_shot) : nullptr;
}

/// Ours, in the order in which "auto" tries them, and then those of plug-ins and of the program.
QEC_API std::vector<const factory*> factories();

/// The decoder of that name; "auto" is the first that takes the model.
QEC_API const factory& choose(const std::string& name, const model& model);

/// Likewise, but on a GPU "auto" prefers our matching to PyMatching, if it has those parameters.
QEC_API const factory& choose(const std::string& name, const model& model,
                              const parameter_map& parameters, bool is_on_gpu);

/// Throws std::invalid_argument if the decoder refuses the model.
QEC_API void check_takes(const factory& kind, const model& model);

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
