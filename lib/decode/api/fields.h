#pragma once

// The table of a batch's inputs and outputs, which are called its fields. Staging, the decoder
// block's ports, Python, GRC, windows and the server all take a field's name, size and position
// from here.

#include "gpu/arena.h"

#include <gnuradio/qec/decode/batch.h>

#include <array>
#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace gr::qec::decode {

/// The type of the entries of a field's row.
struct entry_type {
    /// NumPy's name for the type. Packed bits are "uint8".
    std::string_view numpy_name;
    size_t num_bits;
};
inline constexpr entry_type packed_bits{"uint8", 1};

/// One array of a batch, which has a row for each shot.
struct field {
    /// What a row has an entry for.
    enum class extent { shot, detectors, observables, errors, varying_errors };
    /// Whether the field is an input or an output, and which decoders have it.
    enum class role {
        input,
        /// A batch has it only if its decoder was planned with varying priors.
        optional_input,
        /// Every decoder offers it.
        output,
        /// A decoder offers it only if its factory lists it in `extra_outputs`.
        declared_output
    };

    std::string_view name;
    /// The position of the array's pointer in `batch`.
    size_t offset;
    role use;
    entry_type entry;
    extent length;
    /// Whether it needs tables and stages that the other outputs do without.
    bool is_costly = false;

    constexpr bool is_input() const { return use == role::input || use == role::optional_input; }
    /// A row with an entry for each error is large, so a decoder plans for it only on request.
    constexpr bool is_large() const { return length == extent::errors; }
    /// Whether only a plan that was made for this field can give it.
    constexpr bool needs_own_plan() const { return is_large() || is_costly; }
};

/// The order is that of the decoder block's ports in GRC, so new fields go at the end.
// clang-format off
inline constexpr std::array fields{
    field{"detectors",   offsetof(batch, detectors),   field::role::input,           packed_bits,     field::extent::detectors},
    field{"observables", offsetof(batch, observables), field::role::output,          packed_bits,     field::extent::observables},
    field{"status",      offsetof(batch, status),      field::role::output,          {"uint8", 8},    field::extent::shot},
    field{"weight",      offsetof(batch, weight),      field::role::output,          {"float64", 64}, field::extent::shot},
    field{"iterations",  offsetof(batch, iterations),  field::role::declared_output, {"uint32", 32},  field::extent::shot},
    field{"errors",      offsetof(batch, errors),      field::role::output,          packed_bits,     field::extent::errors},
    field{"marginals",   offsetof(batch, marginals),   field::role::declared_output, {"float32", 32}, field::extent::errors},
    field{"gap",         offsetof(batch, gap),         field::role::declared_output, {"float32", 32}, field::extent::shot, true},
    field{"priors",      offsetof(batch, priors),      field::role::optional_input,  {"float32", 32}, field::extent::varying_errors},
};
// clang-format on

/// Some of the table's fields.
class QEC_API field_set {
public:
    field_set() = default;
    /// Throws std::invalid_argument for a name that is not in the table.
    field_set(std::initializer_list<std::string_view> names);

    void add(std::string_view name);
    bool has(std::string_view name) const;
    /// Whether any of its fields is_large().
    bool has_large() const;
    /// Returns the set's fields, in the table's order.
    std::vector<const field*> list() const;

private:
    std::bitset<fields.size()> d_bits;
};

/// Throws std::invalid_argument for a name that is not in the table.
QEC_API const field& field_named(std::string_view name);

/// The fields of a batch that has the detectors and the named outputs. Throws std::invalid_argument
/// unless the names are outputs, at least one, and each once.
QEC_API field_set with_outputs(const std::vector<std::string>& names);

/// The batch's array for that field, which is null if it has none.
QEC_API uint8_t* array_of(const batch& shots, const field& wanted);
/// Makes `array` the batch's array for that field.
QEC_API void set_array(batch& shots, const field& changed, const void* array);

/// The lengths of the rows in one decoder's batches.
struct QEC_API batch_shape {
    size_t num_detectors = 0;
    size_t num_observables = 0;
    /// The number of entries in a row that has one for each error. It may be 0 where no field
    /// is_large().
    size_t num_errors = 0;
    /// The errors whose priors each shot brings.
    size_t num_varying = 0;

    /// The entries in one shot's row.
    size_t length_of(const field& row) const;
    /// The bytes of one shot's row. No stream item is empty, so it is at least one entry's.
    size_t bytes_of(const field& row) const;
    /// The bytes of one shot in all those fields together.
    size_t bytes_of(const field_set& rows) const;

    /// The batch of `count` shots that starts at shot `first` of `whole`. It has no to-do list.
    batch slice(const batch& whole, size_t first, size_t count) const;
    /// A batch of that many shots, with zeroed arrays for those fields.
    batch allocate(gpu::arena& memory, const field_set& wanted, size_t num_shots) const;
};

} // namespace gr::qec::decode
