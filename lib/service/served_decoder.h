// A served decoder is a decoder together with the state that lets it answer a ring's enqueue, get
// and reset calls. This file has its setup and its base class. A volume, in CUDA-Q's word, is all
// the measurements of one shot, which the enqueues deliver in pieces.

#pragma once

#include "decode/api/decoder.h"
#include "gpu/host_memory.h"
#include "model/circuit/detector_matrix.h"
#include "ring/dispatch/dispatcher.h"
#include "service/calls.h"

namespace gr::qec::service {

/// Says where a decoder's calls run. With `host` they run on a host thread, and with `device_graph`
/// on a device dispatcher; both names are CUDA-Q's. With `shared`, a host dispatcher launches a
/// graph for each enqueue, and a device dispatcher on the same ring runs gets and resets.
enum class dispatch { host, device_graph, shared };
/// Returns the dispatch with that name. Throws std::invalid_argument if there is none.
dispatch dispatch_named(const std::string& word);

/// Everything but the model that a served decoder is made from.
struct decoder_setup {
    /// The id by which calls address the decoder.
    uint32_t id = 0;
    /// The name and the parameters of the decoder. The name may also be CUDA-Q's "sliding_window".
    std::string name = "auto";
    parameter_map parameters;
    dispatch dispatch_mode = dispatch::host;
    /// With `device_graph`, this makes the dispatcher launch a graph to decode each volume, instead
    /// of decoding it in its own kernel.
    bool uses_scheduler = false;
    /// The device to decode on. With the dispatch `host`, a decoder that is quicker on the host
    /// ignores it.
    gpu::device* device = nullptr;
    /// The map from enqueued bits to detectors. Without it, the bits are the measurements of the
    /// model's circuit if `takes_circuit` is set, and otherwise the detectors themselves.
    std::optional<detector_matrix> measurements;
    bool takes_circuit = false;
    /// The keys under `windows` in the configuration, if it has that section.
    std::optional<parameter_map> windows;
    /// Whether a volume on which the decoder gives up makes it fail. Otherwise its last guess is
    /// used.
    bool fails_on_give_up = false;
    /// Whether the counters of enqueues must be consecutive.
    bool checks_counter = false;
    /// Bit m of the first is set if an enqueue may name the mapping m, and of the second if such an
    /// enqueue ends a shot.
    uint16_t mappings = 1;
    uint16_t final_mappings = 0;
    /// If this is not empty, a get may also ask for as many bits as it lists observables.
    std::vector<uint32_t> listed_observables;
    /// Whether the decoder also finds each volume's complementary gap.
    bool finds_gap = false;
    /// Whether the decoder also counts its detection events, which costs each shot a little time.
    bool is_monitored = false;
    /// If set, this is called after each volume that is decoded with the dispatch `host` and no
    /// windows.
    std::function<void(const decoder_view&)> on_decode;
};

/// Returns the outputs that a served decoder needs beyond the usual ones.
inline decode::field_set extra_outputs(bool finds_gap) {
    return finds_gap ? decode::field_set{"gap"} : decode::field_set{};
}

/// Throws std::invalid_argument if the setup contradicts itself or the model. It plans nothing.
void check_setup(const model& model, const decoder_setup& setup);
/// Throws std::invalid_argument if the decoder cannot be served with that dispatch.
void check_dispatch(const decode::decoder_type& kind, dispatch dispatch_mode);

struct node_graph;

/// A decoder and its state, behind the three calls. Its subclasses keep the state on the host, keep
/// it on a device, or decode in windows.
class served_decoder {
public:
    /// Plans the decoder, and warms it up with an empty syndrome. Throws std::invalid_argument for
    /// a model or a setup that it cannot serve.
    static std::shared_ptr<served_decoder> make(const model& model, decoder_setup setup);
    served_decoder(const served_decoder&) = delete;
    served_decoder& operator=(const served_decoder&) = delete;
    virtual ~served_decoder() = default;

    /// Returns the setup, with the choices that make() has made, such as a fallback to the
    /// scheduler.
    const decoder_setup& setup() const { return d_setup; }
    /// Returns the planned decoder. With windows, it is that of the first kind of window.
    const decode::prepared& prepared_decoder() const { return d_decoder; }
    /// Returns a line for the log that says what decodes, where, and how it is served.
    std::string description() const;
    /// Returns the counts of this run. Any thread may call it while calls are being served.
    served_counts counts() const;
    /// Returns the rounds that wait to be decoded in windows. Any thread may call this, and the
    /// next two functions.
    virtual uint64_t backlog() { return 0; }
    /// Returns whether a call is under way. A device shows only its decodes, and only if the
    /// decoder is monitored.
    bool is_busy() const;
    /// Returns whether serve() has met an exception in this run.
    bool has_failed() const { return d_has_failed; }
    /// Returns the number of bits in a volume, or 0 if a volume may have any number of rounds.
    virtual uint64_t bits_per_volume() const { return d_view.bits_per_volume; }
    /// Returns the size of the longest result of any get.
    virtual size_t max_result_bytes() const {
        return util::packed_bytes(d_view.num_observables) + sizeof(float);
    }
    uint32_t num_observables() const { return d_view.num_observables; }

    /// Clears the state and the counts for a new run. `on_error` gets the exception if serve()
    /// meets one, such as a failure of the device. `warn` gets warnings about the backlog of
    /// windows.
    void begin_run(gpu::error_handler on_error, std::function<void(const std::string&)> warn);
    /// Interrupts a long decode, whose volume then fails. It stays in force until begin_run().
    void stop() { d_stop.raise(); }

    /// Runs any of the three calls on a host thread. Several threads may call it, and take turns.
    /// After an exception, this and all later calls of the run get the status `internal_error`.
    void serve(ring::call& request);

    /// Plans another decoder to take this one's place, while calls go on, and returns the function
    /// that puts it there between two calls. The state and the counts stay. `setup` may differ from
    /// the first only in its name, its parameters and `fails_on_give_up`, and `model` only in its
    /// errors. For a task graph, `graph` has the new nodes. Throws std::invalid_argument for a
    /// decoder that cannot take over.
    ///
    /// Unless the dispatch is `host`, the ring's dispatchers must then invoke their handlers again.
    /// If they cannot, calling the function once more undoes it. In either case, call
    /// commit_pending() before the function is destroyed, since the decoder that is out of use goes
    /// with it.
    std::function<void()> plan_replacement(const model& model, decoder_setup setup,
                                           std::shared_ptr<node_graph> graph = nullptr);
    /// Waits for any volume that a kernel has been handed, and applies its outcome.
    virtual void commit_pending() {}

    /// Returns the handler for a function on one of the decoder's own dispatchers. It is empty if
    /// the call is to go through serve().
    virtual ring::handler on_own_ring(uint32_t /*function*/) { return {}; }

protected:
    /// Allocates the state and the tables in the memory of `state_device`.
    served_decoder(const model& model, decoder_setup setup, decode::prepared decoder,
                   gpu::device& state_device);

    /// Runs one call for serve(), which holds a mutex meanwhile.
    virtual void serve_locked(ring::call& request) = 0;

    /// A decoder that is ready to take over, and the step that exchanges what the subclass has made
    /// for it with what is in use. That step runs while the mutex is held.
    struct replacement {
        decode::prepared decoder;
        std::function<void()> exchange;
    };
    /// Does the subclass's part of plan_replacement().
    virtual replacement plan_other(const model& model, const decoder_setup& setup,
                                   std::shared_ptr<node_graph> graph) = 0;
    /// Plans a decoder without windows for plan_other().
    decode::prepared prepare_other(const model& model, const decoder_setup& setup) const;
    /// Throws std::invalid_argument unless a decoder runs on the same device as the one it
    /// replaces.
    static void require_same_device(const decode::prepared& old, const decode::prepared& other);
    /// Returns the decoder_view::failing_statuses of a decoder.
    static uint8_t failing_statuses_of(const decode::prepared& decoder, bool fails_on_give_up);

    /// Discards what a subclass keeps of the current shot outside `d_view`. begin_run() calls it.
    virtual void drop_shot() {}

    decoder_setup d_setup;
    decode::prepared d_decoder;
    /// The description has the decoder's method in brackets, and ends with the suffix.
    std::string d_method = d_decoder.plan->method;
    std::string d_description_suffix;
    std::function<void(const std::string&)> d_warn;
    gpu::device& d_state_device;
    /// It owns the memory on `d_state_device` that `d_view` points to.
    gpu::arena d_memory;
    decoder_view d_view{};
    /// Host threads hold this for the whole of a call.
    std::mutex d_mutex;

private:
    gpu::stop_flag d_stop;
    /// The copy of the counts in host memory, which calls write and counts() reads.
    gpu::shared_region d_published_counts{sizeof(served_counts)};
    gpu::error_handler d_on_error;
    /// Whether a call of this run has thrown an exception.
    std::atomic<bool> d_has_failed{false};
    std::atomic<bool> d_is_in_call{false};
};

/// These build the three subclasses, between which served_decoder::make() chooses.
std::shared_ptr<served_decoder> serve_from_host(const model& model, decoder_setup setup,
                                                const decode::prepared& decoder);
std::shared_ptr<served_decoder> serve_from_device(const model& model, decoder_setup setup,
                                                  const decode::prepared& decoder);
std::shared_ptr<served_decoder> serve_in_windows(const model& model, decoder_setup setup);

/// Returns the map in which detector d is the parity of the measurements in `rows[d]`. The highest
/// measurement that is listed is the last of the volume.
detector_matrix detector_matrix_from_rows(const std::vector<std::vector<uint32_t>>& rows);

} // namespace gr::qec::service
