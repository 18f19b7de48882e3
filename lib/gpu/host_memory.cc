// Allocates host memory with mmap(), so that it is zeroed and lies in pages of its own, which a GPU
// can pin. A ring buffer is one memory file that is mapped twice, end to end.

#include "gpu/host_memory.h"

#include "util/portable.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace gr::qec::gpu {
namespace {

[[noreturn]] void throw_allocation_error(int error, size_t bytes) {
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot allocate {} bytes of host memory", bytes));
}

/// Throws std::system_error if that much memory is not available. Linux would map it all the same.
void check_available(size_t bytes) {
    if (!util::fits_in_memory(static_cast<double>(bytes)))
        throw_allocation_error(ENOMEM, bytes);
}

/// Maps new private pages, which are unmapped when the result is released. Throws std::system_error
/// on failure.
memory map_anonymous(size_t bytes, int protection) {
    void* base = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        throw_allocation_error(errno, bytes);
    return {static_cast<uint8_t*>(base), [bytes](uint8_t* address) { munmap(address, bytes); }};
}

} // namespace

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

memory allocate_host(size_t bytes) {
    check_available(bytes);
    return map_anonymous(util::round_up(std::max<size_t>(bytes, 1), page_bytes()),
                         PROT_READ | PROT_WRITE);
}

memory allocate_host_ring(size_t bytes) {
    // Linux does not check a memory file's size against the machine's memory, and touching too
    // much of it kills the process. So the check is made here.
    if (bytes > host_device().properties().memory_bytes / 2)
        throw_allocation_error(ENOMEM, bytes);
    check_available(bytes);
    // This reserves the addresses, and both mappings of the file then replace it.
    memory ring = map_anonymous(2 * bytes, PROT_NONE);
    const int file = memfd_create("gr-qec ring", MFD_CLOEXEC);
    if (file < 0)
        throw_allocation_error(errno, bytes);
    const auto map_at = [&](uint8_t* address) {
        return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                    file, 0) != MAP_FAILED;
    };
    const bool mapped = ftruncate(file, static_cast<off_t>(bytes)) == 0 && map_at(ring.get()) &&
                        map_at(ring.get() + bytes);
    const int error = errno;
    close(file);
    if (!mapped)
        throw_allocation_error(error, bytes);
    return ring;
}

/// Returns whether this process may read the byte at the address.
bool is_readable(const void* address) {
    // Where a load would crash the process, write() merely fails.
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    const bool was_read = write(ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return was_read;
}

/// Returns the address for the device's kernels, and pins the memory if it needs that.
uint8_t* shared_region::seen_by(device& reader) {
    if (reader.is_cuda() && !d_pinned)
        d_pinned = reader.pin(d_host, util::round_up(d_bytes, page_bytes()));
    return reader.is_cuda() ? d_pinned.get() : host();
}

} // namespace gr::qec::gpu
