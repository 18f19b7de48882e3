#pragma once

// What the library's own decoders can declare and offer beyond the public interface in factory.h.
// Generic code asks a decoder_type what a decoder does, and never looks at its name.

#include "decode/api/fields.h"
#include "gpu/arena.h"
#include "gpu/stop_flag.h"

#include <gnuradio/qec/decode/factory.h>

#include <algorithm>
#include <any>

namespace gr::qec {
struct error_model;
struct error_mechanisms;
} // namespace gr::qec

namespace gr::qec::decode {

/// The exception for a parameter that is unknown or has a bad value. A parameter_set throws no
/// other.
struct QEC_API bad_parameter : std::invalid_argument {
    bad_parameter(std::string parameter, const std::string& message)
        : std::invalid_argument(message), name(std::move(parameter)) {}

    /// The name of the parameter at fault.
    std::string name;
};

/// The value as a user would type it, with commas between the numbers of a list.
QEC_API std::string to_text(const parameter_value& value);

/// A warning about one parameter.
struct parameter_warning {
    std::string name;
    /// The rest of a sentence that starts with the name: "is not used without use_osd".
    std::string text;
};
using parameter_warnings = std::vector<parameter_warning>;

/// How a decoder relates to those of CUDA-Q, whose server's YAML we read and write.
struct cudaq_profile {
    /// Whether CUDA-Q has a decoder of this name. A YAML's matrices then get CUDA-Q's defaults.
    bool has_same_name = false;
    /// The probability that CUDA-Q assumes for each column of a matrix.
    double default_prior = 0.001;
    /// CUDA-Q's defaults for a matrix that is decoded without windows, where ours differ.
    parameter_map matrix_defaults;

    /// Why the decoder cannot be exported to CUDA-Q's YAML. It is empty if the decoder can be.
    std::string why_not_exported;
    /// The parameters that CUDA-Q lacks and that change answers. Only their defaults are exported.
    std::vector<std::string> unexportable;
    /// The parameters that CUDA-Q lacks and that change no answer. An export leaves them out.
    std::vector<std::string> tuning;
    /// Returns the columns of the exported matrices, and removes from `arguments` the parameters
    /// that those columns embody. If it is null, the columns are the model's whole errors.
    error_mechanisms (*exported_columns)(const error_model& model, const parameter_set& parameters,
                                         parameter_map& arguments) = nullptr;
    /// Adds to `arguments` what CUDA-Q requires and we do not. It may be null, and may throw
    /// bad_parameter with only the reason why the decoder cannot be exported.
    parameter_warnings (*complete_arguments)(const parameter_set& parameters,
                                             parameter_map& arguments) = nullptr;
};

/// A decoder's factory, with the capabilities that only our own decoders declare. A plug-in has the
/// defaults, and each function may be null.
struct decoder_type : factory {
    /// Takes the place of `make_plan` for a decoder whose plan depends on the batches' fields.
    std::unique_ptr<plan> (*make_plan_for_fields)(const model& model,
                                                  const parameter_set& parameters,
                                                  const field_set& wanted,
                                                  gpu::device& device) = nullptr;
    /// Refuses parameters that contradict each other, as planning would, but needs no model.
    void (*check_parameters)(const parameter_set& parameters, bool is_on_gpu) = nullptr;
    /// Lists the given parameters that the others leave without an effect.
    parameter_warnings (*unused_parameters)(const parameter_set& parameters,
                                            const parameter_map& given) = nullptr;
    /// Changes defaults so that a GPU and the host give the same answers, as a mixed mesh needs.
    void (*agree_across_back_ends)(parameter_map& parameters) = nullptr;
    /// Returns whether the decoder uses the correlations between the components of a decomposed
    /// error.
    bool (*uses_correlations)(const parameter_set& parameters) = nullptr;
    /// Returns whether errors with the same effect must reach the decoder one by one, to be merged
    /// by its own rule.
    bool (*merges_errors_itself)(const parameter_set& parameters) = nullptr;
    /// Returns why the decoder cannot give the gap for a model that it accepts, and which decoder
    /// can. It returns an empty string if the decoder can.
    std::string (*why_no_gap)(const error_model& model) = nullptr;
    /// Estimates one CPU core's time for a shot. It is null, or returns infinity, unless the host
    /// gives the answers that a GPU would. The decoder must have the parameter `threads`.
    double (*host_seconds_per_shot)(const error_model& model,
                                    const parameter_set& parameters) = nullptr;
    /// The parameters that hold rows of numbers, with an entry for each of the model's errors.
    std::vector<std::string> per_error_rows;
    cudaq_profile cudaq;

    /// The form in which a decoder takes priors that vary from shot to shot.
    enum class priors_as {
        /// The decoder takes no priors that vary from shot to shot.
        nothing,
        /// It reads `batch::priors`, and heralds reach it as priors too.
        probabilities,
        /// It reads `batch::prior_llrs`, and uses heralds as it does any other detector.
        llrs
    };
    priors_as reads_priors = priors_as::nothing;
    /// The decoder that is planned in this one's place where priors vary. It must have the same
    /// columns, and all the parameters of this one.
    std::string substitute;

    /// Returns whether the decoder's batches may have that field.
    bool offers(const field& row) const {
        return row.use != field::role::declared_output ||
               std::ranges::count(extra_outputs, row.name) > 0;
    }
    bool has_parameter(std::string_view parameter) const {
        return std::ranges::count(parameters, parameter, &parameter_spec::name) > 0;
    }
};

/// A decoder that has been planned for a model on a device.
struct prepared {
    /// The decoder's entry in the registry, which is never destroyed.
    const decoder_type* kind;
    /// The device that it runs on. That is the host for a decoder that cannot run on a GPU.
    gpu::device* device;
    std::shared_ptr<const decode::plan> plan;
    batch_shape shape;
    /// A sentence that says why the decoder suits the model badly. It is usually empty.
    std::string warning;
};

/// Owns a device decoder, which is a function that a kernel's whole thread block calls for one
/// shot. Keep this object and its plan for as long as that function is in use.
class device_decoder_holder {
public:
    explicit device_decoder_holder(gpu::device& device) : memory(device) {}
    virtual ~device_decoder_holder() = default;

    /// Between start() and stop(), the holder may run persistent kernels that speed the decoder up.
    virtual void start() {}
    virtual void stop() {}

    /// The device decoder's scratch memory.
    gpu::arena memory;
    /// The device decoder, which has one of the types in decode/device_decoders.h.
    std::any decoder;
    /// A phrase that tells people about its persistent kernels. It is empty if there are none.
    std::string description;
};

/// A plan that can also make a device decoder. Only our own decoders can, because device code does
/// not link across libraries.
class plan_with_device_decoder : public plan {
public:
    /// Makes a device decoder for the arrays of that batch of one shot. It may return null.
    virtual std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const = 0;
};

/// Makes the plan's device decoder for that batch of one shot. Returns null if the plan has none.
inline std::unique_ptr<device_decoder_holder> device_decoder_of(const plan& base_plan,
                                                                const batch& one_shot) {
    const auto* capable = dynamic_cast<const plan_with_device_decoder*>(&base_plan);
    return capable != nullptr ? capable->make_device_decoder(one_shot) : nullptr;
}

} // namespace gr::qec::decode
