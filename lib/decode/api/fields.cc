// A field is one of a batch's input or output arrays, such as its detectors or its observables.
// This file looks fields up in the table that declares them, and does the pointer arithmetic that
// follows from their sizes.

#include "decode/api/fields.h"

#include "util/bits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace gr::qec::decode {

const field& field_named(std::string_view name) {
    const auto* found = std::ranges::find(fields, name, &field::name);
    if (found == fields.end())
        throw std::invalid_argument(fmt::format("a batch has no field '{}'", name));
    return *found;
}

field_set::field_set(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names)
        add(name);
}

void field_set::add(std::string_view name) { d_bits.set(&field_named(name) - fields.data()); }

bool field_set::has(std::string_view name) const {
    return d_bits[&field_named(name) - fields.data()];
}

/// Whether any of the fields can take megabytes for one shot.
bool field_set::has_large() const { return std::ranges::any_of(list(), &field::is_large); }

std::vector<const field*> field_set::list() const {
    std::vector<const field*> listed;
    for (size_t index = 0; index < fields.size(); ++index)
        if (d_bits[index])
            listed.push_back(&fields[index]);
    return listed;
}

/// The fields of a batch that has the detectors and the named outputs.
field_set with_outputs(const std::vector<std::string>& names) {
    field_set result;
    std::vector<std::string_view> all_outputs;
    size_t num_named = 0;
    for (const field& row : fields) {
        const bool is_output = !row.is_input();
        const bool is_named = is_output && std::ranges::count(names, row.name) > 0;
        if (is_output)
            all_outputs.push_back(row.name);
        if (is_named || row.use == field::role::input)
            result.add(row.name);
        num_named += is_named ? 1 : 0;
    }
    if (names.empty() || num_named != names.size())
        throw std::invalid_argument(fmt::format("outputs must be some of {}, each once, not [{}]",
                                                fmt::join(all_outputs, ", "),
                                                fmt::join(names, ", ")));
    return result;
}

uint8_t* array_of(const batch& shots, const field& wanted) {
    uint8_t* array = nullptr;
    std::memcpy(&array, reinterpret_cast<const std::byte*>(&shots) + wanted.offset, sizeof(array));
    return array;
}

void set_array(batch& shots, const field& changed, const void* array) {
    std::memcpy(reinterpret_cast<std::byte*>(&shots) + changed.offset, &array, sizeof(array));
}

size_t batch_shape::length_of(const field& row) const {
    switch (row.length) {
    case field::extent::detectors:
        return num_detectors;
    case field::extent::observables:
        return num_observables;
    case field::extent::errors:
        return num_errors;
    case field::extent::varying_errors:
        return num_varying;
    default:
        return 1;
    }
}

size_t batch_shape::bytes_of(const field& row) const {
    return util::packed_bytes(std::max<size_t>(length_of(row), 1) * row.entry.num_bits);
}

size_t batch_shape::bytes_of(const field_set& rows) const {
    size_t sum = 0;
    for (const field* row : rows.list())
        sum += bytes_of(*row);
    return sum;
}

batch batch_shape::slice(const batch& whole, size_t first, size_t count) const {
    batch result = whole;
    result.num_shots = count;
    result.todo = {};
    for (const field& row : fields)
        if (const uint8_t* array = array_of(whole, row))
            set_array(result, row, array + first * bytes_of(row));
    if (whole.prior_llrs != nullptr)
        result.prior_llrs += first * whole.num_prior_llrs;
    return result;
}

batch batch_shape::allocate(gpu::arena& memory, const field_set& wanted, size_t num_shots) const {
    batch result{.num_shots = num_shots};
    for (const field* row : wanted.list())
        set_array(result, *row, memory.zeros<uint8_t>(num_shots * bytes_of(*row)));
    return result;
}

} // namespace gr::qec::decode
