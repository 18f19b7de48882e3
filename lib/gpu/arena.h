// The arena, which keeps a set of device arrays alive for as long as kernels use them.

#pragma once

#include "gpu/device.h"
#include "util/csr_matrix.h"

#include <span>
#include <type_traits>

namespace gr::qec::gpu {

/// Owns arrays on a device, for kernels that take them as plain pointers. All are released when the
/// arena is destroyed.
class arena {
public:
    explicit arena(device& owner) : d_owner(&owner) {}

    /// Copies the values to a new device array. The copy has finished when this returns.
    template <class T>
    T* upload(const std::vector<T>& values) {
        static_assert(std::is_trivially_copyable_v<T>);
        T* copy = zeros<T>(values.size());
        const auto transfer = d_owner->make_queue();
        transfer->copy(copy, values.data(), values.size() * sizeof(T));
        transfer->finish();
        return copy;
    }

    /// Copies a CSR matrix to the device, and returns a view of the copy.
    util::csr_view upload(const util::csr_matrix& matrix) {
        return {upload(matrix.starts), upload(matrix.entries)};
    }

    /// Allocates a device array of `count` zeroed elements.
    template <class T>
    T* zeros(size_t count) {
        return reinterpret_cast<T*>(
            d_allocations.emplace_back(d_owner->allocate(count * sizeof(T))).get());
    }

private:
    device* d_owner;
    std::vector<memory> d_allocations;
};

} // namespace gr::qec::gpu
