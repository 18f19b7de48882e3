#pragma once

#include <gnuradio/qec/decode/batch.h>
#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/model/model.h>

#include <memory>

// What a decoder is made of. docs/writing-decoders.md has the rules.

namespace gr::qec::decode {

/// One queue's scratch memory. It and its plan are kept until that queue has drained.
class QEC_API worker {
public:
    virtual ~worker() = default;

    /// Neither waits nor allocates device memory.
    virtual void enqueue(gpu::queue& queue, const batch& shots) = 0;

    /// A bound on its next batch, from what its last ones cost.
    virtual size_t most_shots() const { return SIZE_MAX; }
};

/// A model made ready for one decoder on one device. It never changes.
class QEC_API plan {
public:
    virtual ~plan() = default;

    /// For batches of at most that many.
    virtual std::unique_ptr<worker> make_worker(size_t most_shots) const = 0;

    /// The shots that its workers could not finish, and left to another decoder on the CPU.
    virtual uint64_t num_sent_to_cpu() const { return 0; }

    /// How it decodes, for people: "half precision in shared memory".
    std::string method;
    /// How many batches to keep in flight so that a slow shot idles nothing.
    size_t num_workers = 2;
    /// Enough shots to fill the device, and few enough that results keep flowing.
    size_t batch_shots = 1024;
};

/// Later releases add members only at the end, and with defaults.
struct factory {
    std::string name;
    std::string summary;
    std::vector<parameter_spec> parameters;
    /// Otherwise it runs on the host back end, wherever the rest of the graph is.
    bool runs_on_cuda = false;
    bool counts_iterations = false;
    /// Whether the host decodes one shot in less time than a trip to a GPU takes.
    bool is_quick_on_host = false;
    /// Whether it solves every shot that some errors explain.
    bool never_gives_up = false;
    /// Whether it chooses among model::parts(), and not among model::errors().
    bool chooses_parts = false;

    /// Empty if it can decode the model, else why not and what to do. Null takes any model.
    std::string (*refusal)(const model& model) = nullptr;
    std::unique_ptr<plan> (*make_plan)(const model& model, const parameter_set& parameters,
                                       gpu::device& device) = nullptr;
};

/// Changes with the layout of anything here, so that a stale build is refused.
inline constexpr int interface_version = 1;

/// Offers a decoder to the whole process. Throws std::invalid_argument if its name is taken.
QEC_API void register_decoder(const factory& kind, int built_for = interface_version);

} // namespace gr::qec::decode

/// A plug-in library defines this, and calls register_decoder() in it.
extern "C" QEC_API void gr_qec_register_decoders();
