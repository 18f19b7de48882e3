// Creates, opens and maps the shared-memory file in which a shm or local ring keeps its clients'
// channels. Ownership is shown by open file description locks on single bytes: one for the server,
// and one for each channel. The system releases them when their holder dies.

#include "ring/common/channel_file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

namespace gr::qec::ring {
namespace {

constexpr uint64_t file_magic = 0x676e69722d636571; // "qec-ring"
constexpr uint32_t file_version = 1;
/// The offset at which the channels start.
constexpr size_t file_header_bytes = 4096;
static_assert(sizeof(channel_file::file_header) <= file_header_bytes);

/// The byte that the server locks. The client of channel n locks the byte n + 1 after it.
constexpr off_t server_lock_byte = 0;
/// The byte that a process locks while it looks whether the file is abandoned, and removes it.
constexpr off_t sweeper_lock_byte = server_lock_byte + 1 + detail::max_channels;

constexpr const char* ring_folder = "/dev/shm/";
constexpr const char* ring_file_prefix = "gr-qec-";

/// Returns the size of the whole file: the header, and both directions of every channel.
size_t file_bytes(const detail::geometry& shape) {
    return file_header_bytes + size_t{2} * detail::max_channels * shape.num_slots *
                                   sizeof(uint64_t) *
                                   detail::stamped::words_per_slot(shape.slot_bytes);
}

/// Describes an exclusive lock on one byte.
struct flock lock_of(off_t byte) {
    return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

/// Locks one byte without waiting. Returns false if another open file holds the lock.
bool try_lock(const file_descriptor& file, off_t byte) {
    struct flock request = lock_of(byte);
    if (fcntl(file.get(), F_OFD_SETLK, &request) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        throw_for_errno(errno, "lock a ring's file");
    return false;
}

struct stat stat_of(const file_descriptor& file) {
    struct stat info {};
    fstat(file.get(), &info);
    return info;
}

/// Reads the header without mapping the file. What cannot be read is left as zeros.
channel_file::file_header read_file_header(const file_descriptor& file) {
    channel_file::file_header found{};
    return pread(file.get(), &found, sizeof(found), 0) > 0 ? found : channel_file::file_header{};
}

/// The paths of the files that this process serves. They are removed at exit, even if their servers
/// are still running.
class served_paths {
public:
    /// Returns the one instance. It is never destroyed, so that it is still there at exit.
    static served_paths& all() {
        static auto* const instance = [] {
            std::atexit([] { all().remove_all(); });
            return new served_paths();
        }();
        return *instance;
    }

    /// Adds a path to those that are removed at exit, or takes it off them.
    void set(const std::string& path, bool is_served) {
        const std::lock_guard lock(d_mutex);
        d_servers.erase(path);
        if (is_served)
            d_servers[path] = getpid();
    }

private:
    void remove_all() {
        const std::lock_guard lock(d_mutex);
        for (const auto& [path, server] : d_servers)
            if (server == getpid())
                unlink(path.c_str());
    }

    std::mutex d_mutex;
    /// The process that serves each path. A forked child must not remove its parent's files.
    std::map<std::string, pid_t> d_servers;
};

} // namespace

std::string channel_file::path_of(const std::string& name) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("-_.").find(letter) != std::string_view::npos;
    };
    if (name.empty() || name.size() > 200 || !std::ranges::all_of(name, is_plain))
        throw std::invalid_argument(fmt::format(
            "a shm ring's name is 1 to 200 letters, digits, '-', '_' and '.', not '{}'", name));
    return fmt::format("{}{}{}", ring_folder, ring_file_prefix, name);
}

/// Removes this user's ring files whose servers have died, and returns their paths.
std::vector<std::string> channel_file::remove_abandoned() {
    std::vector<std::string> removed;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(ring_folder, unreadable)) {
        if (!entry.path().filename().string().starts_with(ring_file_prefix))
            continue;
        const file_descriptor file(
            ::open(entry.path().c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        // A shared lock on the server's byte keeps a new server from replacing the file meanwhile,
        // and does not look like a server to anyone.
        struct flock shared = lock_of(server_lock_byte);
        shared.l_type = F_RDLCK;
        if (file.get() >= 0 && stat_of(file).st_uid == geteuid() &&
            read_file_header(file).magic == file_magic && try_lock(file, sweeper_lock_byte) &&
            fcntl(file.get(), F_OFD_SETLK, &shared) == 0 && stat_of(file).st_nlink > 0 &&
            unlink(entry.path().c_str()) == 0)
            removed.push_back(entry.path());
    }
    return removed;
}

/// Opens a new, empty file at `d_path`, and takes the server's lock on it. Clients may still have a
/// dead server's file mapped, so such a file is replaced and not used again.
void channel_file::create_named() {
    for (int num_tries = 0;;) {
        d_file = file_descriptor(
            ::open(d_path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
        if (d_file.get() < 0)
            throw_for_errno(errno, "create " + d_path);
        if (!try_lock(d_file, server_lock_byte)) {
            // The lock may be that of another process's remove_abandoned(), which is soon done.
            constexpr int max_tries = 1000;
            if (has_server() || ++num_tries == max_tries)
                throw std::invalid_argument(d_path + " is in use by a running server");
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            continue;
        }
        const struct stat info = stat_of(d_file);
        // Another process removed the file between the open and the lock.
        if (info.st_nlink == 0)
            continue;
        if (info.st_size == 0 && info.st_uid == geteuid())
            return;
        if (read_file_header(d_file).magic != file_magic)
            throw std::invalid_argument(d_path + " exists, and is not a ring");
        if (unlink(d_path.c_str()) != 0)
            throw_for_errno(errno, "replace " + d_path);
    }
}

channel_file::channel_file(const std::string& path, const detail::geometry& shape)
    : d_path(path), d_is_server(true), d_shape(shape) {
    if (path.empty()) {
        d_file = file_descriptor(memfd_create("gr-qec channels", MFD_CLOEXEC));
        if (d_file.get() < 0 || !try_lock(d_file, server_lock_byte))
            throw_for_errno(errno, "make a ring's memory");
    } else {
        create_named();
    }
    try {
        const file_header initial{.magic = file_magic, .version = file_version, .shape = shape};
        const auto bytes = static_cast<off_t>(file_bytes(shape));
        // All pages are allocated now, since failing to get one later would kill the process.
        const int error = pwrite(d_file.get(), &initial, sizeof(initial), 0) != sizeof(initial)
                              ? errno
                              : posix_fallocate(d_file.get(), 0, bytes);
        if (error != 0)
            throw_for_errno(error, fmt::format("give a ring's file {} bytes", bytes));
        map();
    } catch (...) {
        unlink(d_path.c_str());
        throw;
    }
    served_paths::all().set(d_path, !d_path.empty());
    detail::release(header().phase, open);
}

channel_file::channel_file(const std::string& path)
    : d_path(path), d_is_server(false), d_file(::open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (d_file.get() < 0)
        throw_for_errno(errno, "open the ring " + path);
    const file_header found = read_file_header(d_file);
    if (found.magic == file_magic && found.version != file_version)
        throw std::invalid_argument(path + " is a ring of another release of gr-qec");
    if (found.magic != file_magic || found.phase != open || !has_server())
        throw std::invalid_argument("no server runs the ring " + path);
    d_shape = found.shape;
    if (d_shape.num_slots == 0 || d_shape.slot_bytes < detail::header_bytes ||
        d_shape.slot_bytes > max_channel_slot_bytes ||
        static_cast<size_t>(stat_of(d_file).st_size) != file_bytes(d_shape))
        throw std::invalid_argument("the ring " + path + " is damaged");
    map();
}

channel_file::~channel_file() {
    if (d_is_server) {
        detail::release(header().phase, closed);
        served_paths::all().set(d_path, false);
        if (stat_of(d_file).st_nlink > 0)
            unlink(d_path.c_str());
    }
    // Closing the file is not enough, since a mapping that is still pinned would keep the locks.
    struct flock all = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
    fcntl(d_file.get(), F_OFD_SETLK, &all);
}

void channel_file::map() {
    const size_t bytes = file_bytes(d_shape);
    void* base =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, d_file.get(), 0);
    if (base == MAP_FAILED)
        throw_for_errno(errno, "map a ring's file");
    d_region = {{static_cast<uint8_t*>(base), [bytes](uint8_t* at) { munmap(at, bytes); }}, bytes};
}

std::string channel_file::path() const {
    return d_path.empty() ? fmt::format("/proc/self/fd/{}", d_file.get()) : d_path;
}

/// Returns the channels at the addresses by which `reader` reaches them.
detail::channels_view channel_file::seen_by(gpu::device& reader) {
    uint8_t* base = d_region.seen_by(reader);
    return {d_shape, reinterpret_cast<uint64_t*>(base + file_header_bytes),
            &reinterpret_cast<file_header*>(base)->num_used};
}

uint32_t channel_file::claim_channel() {
    for (uint32_t channel = 0; channel < detail::max_channels; ++channel) {
        if (try_lock(d_file, server_lock_byte + 1 + channel)) {
            uint32_t num_used = detail::load_relaxed(header().num_used);
            while (num_used <= channel &&
                   !detail::compare_exchange(header().num_used, num_used, channel + 1)) {
            }
            return channel;
        }
    }
    throw std::invalid_argument(
        fmt::format("a ring takes {} clients at a time", detail::max_channels));
}

bool channel_file::has_server() const {
    struct flock held = lock_of(server_lock_byte);
    return fcntl(d_file.get(), F_OFD_GETLK, &held) == 0 && held.l_type == F_WRLCK;
}

/// Lets the server sleep for at most `time`, or until a client calls ring_doorbell().
void channel_file::await_doorbell(std::chrono::nanoseconds time) const {
    // A client has no fence between its request and its look at the doorbell, so it may miss a
    // doorbell that has only just been set. The sleep that sets it is therefore short.
    if (detail::load_relaxed(header().doorbell) == 0) {
        detail::release(header().doorbell, 1);
        time = std::min<std::chrono::nanoseconds>(time, std::chrono::milliseconds(1));
    }
    const timespec limit{time.count() / std::nano::den, time.count() % std::nano::den};
    syscall(SYS_futex, &header().doorbell, FUTEX_WAIT, 1, &limit);
}

void channel_file::wake_server() const {
    detail::release(header().doorbell, 0);
    syscall(SYS_futex, &header().doorbell, FUTEX_WAKE, 1);
}

} // namespace gr::qec::ring
