#pragma once

#include <gnuradio/qec/decode/batch.h>
#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/model/model.h>

#include <memory>

// A decoder is a factory, which makes a plan for a model, which makes a worker for each queue.
// docs/writing-decoders.md has the rules that they must follow.

namespace gr::qec::decode {

/*!
 * \brief Decodes the batches of one queue, and owns the scratch memory for that.
 *
 * A worker and its plan are kept until that queue has drained.
 */
class QEC_API worker {
public:
    virtual ~worker() = default;

    /*!
     * \brief Enqueues the decoding of a batch. It neither waits nor allocates device memory.
     * \param queue A queue of the plan's device
     * \param shots The batch, which has at most the shots that the worker was made for
     */
    virtual void enqueue(gpu::queue& queue, const batch& shots) = 0;

    /// \brief The largest size that the next batch should have, judged by what the last ones cost.
    virtual size_t most_shots() const { return SIZE_MAX; }
};

/// \brief A model that is prepared for one decoder on one device. It never changes.
class QEC_API plan {
public:
    virtual ~plan() = default;

    /*!
     * \brief Makes a worker, with all the memory that it will need.
     * \param most_shots The size of the largest batch that the worker will be given
     */
    virtual std::unique_ptr<worker> make_worker(size_t most_shots) const = 0;

    /// \brief The number of shots that its workers have left to another decoder on the CPU.
    virtual uint64_t num_sent_to_cpu() const { return 0; }

    /// A phrase that tells people how it decodes, such as "half precision in shared memory".
    std::string method;
    /// The number of batches to keep in flight, so that a slow shot leaves nothing idle.
    size_t num_workers = 2;
    /// A batch size that fills the device, and is small enough that results keep flowing.
    size_t batch_shots = 1024;
};

/*!
 * \brief Declares a decoder: its name, its parameters, its capabilities, and how to plan it.
 *
 * Later releases add members only at the end, and with defaults.
 */
struct factory {
    std::string name;
    /// One line for `gr-qec info`.
    std::string summary;
    std::vector<parameter_spec> parameters;
    /// Whether it can run on a GPU. If not, it runs on the host, wherever its flowgraph is.
    bool runs_on_cuda = false;
    /// Setting this is the same as listing "iterations" in `extra_outputs`.
    bool counts_iterations = false;
    /// Whether the host decodes one shot in less time than a trip to a GPU takes.
    bool is_quick_on_host = false;
    /// Whether it solves every shot that some set of errors explains.
    bool never_gives_up = false;
    /// Whether it chooses among model::parts(), and not among model::errors().
    bool chooses_parts = false;

    /// Returns nothing if the decoder takes the model, and otherwise why not and what to do. A
    /// decoder that takes every model leaves this null.
    std::string (*refusal)(const model& model) = nullptr;
    /// Prepares the model. It refuses a parameter with parameter_set::refuse().
    std::unique_ptr<plan> (*make_plan)(const model& model, const parameter_set& parameters,
                                       gpu::device& device) = nullptr;

    /// The members of `batch` that it can write beside observables, status and weight. They may be
    /// "iterations", "marginals" and "gap".
    std::vector<std::string> extra_outputs;
    /// Whether a few shots take thousands of times as long as the mean. On the host, the decoder
    /// block then takes a larger buffer, so that the other threads have work meanwhile.
    bool has_slow_shots = false;
    /// Whether the server answers as usual for a syndrome that no errors explain. Otherwise that
    /// makes the served decoder fail.
    bool tolerates_unexplained = false;
};

/// This changes with the layout of any type here, so that a stale plug-in is refused.
inline constexpr int interface_version = 2;

/*!
 * \brief Offers a decoder to the whole process.
 * \param kind The decoder's declaration, which is copied
 * \param built_for The layout that the caller was compiled against. Leave it at its default.
 * \throws std::invalid_argument if the name is taken, or the declaration is incomplete
 */
QEC_API void register_decoder(const factory& kind, int built_for = interface_version);

} // namespace gr::qec::decode

/// \brief A plug-in library defines this function, and calls register_decoder() in it.
extern "C" QEC_API void gr_qec_register_decoders();
