// A transport provider as another project would write it, from CUDA-Q's ABI and with none of our
// headers. It serves UDP, sends replies in strict slot order, and takes every TX flag for the
// address of its reply.
//
// The macro KIND picks a variant. In variant 1, connect waits for a first datagram. Variant 2 gives
// no host view of its ring, and variant 3 has a table of version 1. Variants 4 and 5 have tables of
// those versions, and the others of version 2. The provider writes the name of each call that it
// gets to the file that --trace names.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>

namespace {

constexpr uint32_t num_slots = 4;
constexpr uint32_t slot_bytes = 200;

/// The ring in CUDA-Q's layout: RX slots for requests and TX slots for replies, each with a flag.
struct ring {
    std::atomic<uint64_t> rx_flags[num_slots];
    std::atomic<uint64_t> tx_flags[num_slots];
    uint8_t rx_data[num_slots][slot_bytes];
    uint8_t tx_data[num_slots][slot_bytes];
};

/// What a handle points to.
struct provider {
    ring unpinned{};
    ring* memory = &unpinned;
    int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    std::string trace;
    /// With --deaf, a blocked connect does not return when the provider is disconnected.
    bool ignores_disconnect = false;
    std::atomic<bool> is_stopped{false};
    std::thread forwarder;
};

/// Appends the name of a call to the trace file, and returns the handle's provider.
provider& traced(void* handle, const char* call) {
    auto& self = *static_cast<provider*>(handle);
    std::ofstream(self.trace, std::ios::app) << call << "\n";
    return self;
}

/// Allocates a ring in pinned memory through the CUDA driver, or returns null. The ring is never
/// freed, since that would wait for all kernels of the process.
ring* pinned_ring() {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    const auto call = [&](const char* name, auto... arguments) {
        return reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...);
    };
    void* context = nullptr;
    void* memory = nullptr;
    constexpr unsigned portable_and_mapped = 3;
    if (driver == nullptr || call("cuInit", 0) != 0 ||
        call("cuDevicePrimaryCtxRetain", &context, 0) != 0 ||
        call("cuCtxSetCurrent", context) != 0 ||
        call("cuMemHostAlloc", &memory, sizeof(ring), portable_and_mapped) != 0)
        return nullptr;
    return new (memory) ring{};
}

/// Binds the socket. With --refuse, it fails with the status for an invalid argument.
int create(void** handle, int count, char** words) {
    auto created = std::make_unique<provider>();
    for (int index = 1; index < count; ++index) {
        const std::string word = words[index];
        if (word == "--refuse" ||
            (word == "--pinned-rings" && (created->memory = pinned_ring()) == nullptr))
            return 1;
        created->ignores_disconnect |= word == "--deaf";
        if (word.starts_with("--trace="))
            created->trace = word.substr(8);
        if (word.starts_with("--port="))
            created->address.sin_port = htons(std::stoi(word.substr(7)));
    }
    auto* address = reinterpret_cast<sockaddr*>(&created->address);
    socklen_t size = sizeof(created->address);
    if (bind(created->socket, address, size) != 0 ||
        getsockname(created->socket, address, &size) != 0)
        return 2;
    *handle = &traced(created.release(), "create");
    return 0;
}

int destroy(void* handle) {
    close(traced(handle, "destroy").socket);
    delete static_cast<provider*>(handle);
    return 0;
}

/// Fills CUDA-Q's ring struct by byte offsets: the GPU view, the two strides, and the host view.
int get_context(void* handle, int kind, void* out) {
    ring& memory = *traced(handle, "context").memory;
    void* const view[] = {memory.rx_flags, memory.tx_flags, memory.rx_data, memory.tx_data};
    const size_t strides[] = {slot_bytes, slot_bytes};
    std::memcpy(out, view, 32);
    std::memcpy(static_cast<char*>(out) + 32, strides, 16);
    if (KIND != 2)
        std::memcpy(static_cast<char*>(out) + 48, view, 32);
    return kind == 0 ? 0 : 4;
}

/// Serves as the table's connect.
int await_peer(void* handle) {
    provider& self = traced(handle, "connect");
    for (pollfd input{self.socket, POLLIN, 0}; KIND == 1 && poll(&input, 1, 10) == 0;)
        if (self.is_stopped && !self.ignores_disconnect)
            return 2;
    return 0;
}

/// Moves datagrams into the ring and replies out of it, until the provider is disconnected.
void forward_frames(provider& self) {
    ring& memory = *self.memory;
    sockaddr senders[num_slots];
    for (uint64_t filled = 0, sent = 0; !self.is_stopped; usleep(20)) {
        const uint64_t in = filled % num_slots;
        socklen_t size = sizeof(sockaddr);
        if (filled - sent < num_slots && memory.rx_flags[in] == 0) {
            std::memset(memory.rx_data[in], 0, slot_bytes);
            if (recvfrom(self.socket, memory.rx_data[in], slot_bytes, 0, &senders[in], &size) > 0) {
                memory.rx_flags[in] = reinterpret_cast<uint64_t>(memory.rx_data[in]);
                ++filled;
            }
        }
        const uint64_t out = sent % num_slots;
        if (const uint64_t flag = memory.tx_flags[out]) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            sendto(self.socket, reinterpret_cast<void*>(flag), slot_bytes, 0, &senders[out], size);
            memory.tx_flags[out] = 0;
            ++sent;
        }
    }
}

int launch(void* handle) {
    provider& self = traced(handle, "launch");
    self.forwarder = std::thread(forward_frames, std::ref(self));
    return 0;
}

int disconnect(void* handle) {
    provider& self = traced(handle, "disconnect");
    self.is_stopped = true;
    if (self.forwarder.joinable())
        self.forwarder.join();
    return 0;
}

int get_endpoint(void* handle, char* line, size_t size) {
    std::snprintf(line, size, "transport=udp port=%d",
                  ntohs(static_cast<provider*>(handle)->address.sin_port));
    return 0;
}

int get_geometry(void* /*handle*/, uint32_t* slots, uint32_t* bytes) {
    *slots = num_slots;
    *bytes = slot_bytes;
    return 0;
}

template <class Function>
void* entry(Function* function) {
    return reinterpret_cast<void*>(function);
}

/// Fills the entries that must never be called: those after the end of a version 1 table, and
/// set_function_table and get_gpu_dataplane, which versions 3 and 4 add.
int trap() { std::abort(); }

} // namespace

extern "C" __attribute__((visibility("default"))) void* cudaq_realtime_get_bridge_interface() {
    static struct {
        int version;
        void* entries[11];
    } table{KIND == 3 ? 1 : std::max(2, KIND),
            {entry(create), entry(destroy), entry(get_context), entry(await_peer), entry(launch),
             entry(disconnect), nullptr, KIND == 3 ? entry(trap) : entry(get_endpoint),
             KIND == 3 ? entry(trap) : entry(get_geometry), entry(trap), entry(trap)}};
    return &table;
}
