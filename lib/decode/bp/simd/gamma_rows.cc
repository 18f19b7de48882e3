// Caches the memory strengths of Relay-BP's early legs, each from its first use, and draws those of
// later legs each time.

#include "decode/bp/simd/gamma_rows.h"

namespace gr::qec::decode::bp::simd {
namespace {

/// The number of legs whose strengths are cached, which keeps the cache within 64 MiB.
size_t legs_to_keep(const schedule& legs, size_t num_columns, size_t num_members) {
    constexpr size_t max_floats = 1 << 24;
    constexpr size_t max_legs = 1 << 10;
    return std::min(
        {size_t{legs.last_leg} + 1, max_legs, max_floats / (num_members * num_columns + 1)});
}

} // namespace

gamma_rows::gamma_rows(const problem_view& problem, const layout& graph, size_t num_members)
    : d_problem(problem), d_columns(graph.columns),
      d_kept_legs(legs_to_keep(problem.legs, d_columns.size(), num_members)),
      d_drawn(num_members * d_kept_legs),
      d_kept(std::make_unique_for_overwrite<float[]>(d_drawn.size() * d_columns.size())) {}

/// Writes the memory strengths of that ensemble member and leg, `stride` floats apart.
void gamma_rows::copy(uint32_t member, uint32_t leg, float* into, size_t stride) {
    if (leg >= d_kept_legs)
        return draw(member, leg, into, stride);
    const size_t index = member * d_kept_legs + leg;
    float* row = d_kept.get() + index * d_columns.size();
    std::call_once(d_drawn[index], [&] { draw(member, leg, row, 1); });
    for (size_t position = 0; position < d_columns.size(); ++position)
        into[position * stride] = row[position];
}

/// Does what copy() does, without the cache.
void gamma_rows::draw(uint32_t member, uint32_t leg, float* into, size_t stride) const {
    for (size_t position = 0; position < d_columns.size(); ++position)
        into[position * stride] = d_problem.gamma(member, leg, d_columns[position]);
}

} // namespace gr::qec::decode::bp::simd
