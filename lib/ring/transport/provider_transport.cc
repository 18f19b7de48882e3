// Opens a transport by the name of its provider, the plug-in that carries a ring's requests and
// replies. Our own providers hand over a C++ transport directly. Any other is a library with
// CUDA-Q's C bridge interface, which provider_transport adapts.

#include "ring/common/settings.h"
#include "ring/transport/provider_abi.h"
#include "ring/transport/provider_library.h"
#include "ring/transport/transport.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dlfcn.h>

#include <algorithm>

namespace gr::qec::ring {
namespace {

/// The newest version of the C table that is accepted. Versions 3 and 4 each add an entry at the
/// end, and neither is used.
constexpr int newest_version = 4;
constexpr uint32_t max_provider_slot_bytes = 16 << 20;

/// Returns whether the provider has filled in all four addresses of a view of its ring.
bool is_complete(const bridge::ring_view& view) {
    return view.rx_flags != nullptr && view.tx_flags != nullptr && view.rx_data != nullptr &&
           view.tx_data != nullptr;
}

/// A transport that calls another project's provider through its C table. It checks what the
/// provider gives it, and every failure throws std::invalid_argument with the provider's name.
class provider_transport final : public transport {
public:
    provider_transport(std::string name, const arguments& args)
        : d_name(std::move(name)), d_table(read_table()), d_handle(create(args), d_table.destroy) {
        try {
            d_shape = read_shape(args);
        } catch (...) {
            disconnect();
            throw;
        }
    }
    ~provider_transport() override { disconnect(); }

    detail::geometry shape() const override { return d_shape; }

    std::string endpoint() const override {
        char line[512] = {};
        if (d_table.get_endpoint_info == nullptr ||
            d_table.get_endpoint_info(d_handle.get(), line, sizeof(line) - 1) != bridge::ok)
            return "transport=" + d_name;
        return line;
    }

    /// A UDP provider's endpoint need not give the ring's size, so that is added for the client.
    std::unique_ptr<connection> open_connection() override {
        const std::string line = endpoint();
        return connect_to(line.starts_with("transport=udp ")
                              ? fmt::format("{} num-slots={} slot-size={}", line, d_shape.num_slots,
                                            d_shape.slot_bytes)
                              : line);
    }

    bool may_block_in_connect() const override { return true; }

    void connect() override {
        check(d_table.connect(d_handle.get()), "connect");
        // A disconnect may have come while the connect was blocked, and another is needed now.
        d_needs_disconnect = true;
    }

    detail::slots_view slots(gpu::device& reader) override {
        read_ring();
        const bool takes_host_view = !reader.is_cuda() && is_complete(d_ring->on_host);
        const bridge::ring_view& view = takes_host_view ? d_ring->on_host : d_ring->on_gpu;
        if (!is_complete(view) || !gpu::can_access(reader, view.rx_flags) ||
            !gpu::can_access(reader, view.tx_flags) || !gpu::can_access(reader, view.rx_data) ||
            !gpu::can_access(reader, view.tx_data))
            refuse(fmt::format("has a ring that {} cannot reach{}", reader.name(),
                               reader.is_cuda() ? ": it may need --pinned-rings" : ""));
        const size_t stride = std::min(d_ring->rx_stride, d_ring->tx_stride);
        if (stride < detail::header_bytes)
            refuse(fmt::format("has slots of {} bytes, which hold no header", stride));
        const auto address = [](const uint8_t* data) { return reinterpret_cast<uintptr_t>(data); };
        if (reader.is_cuda() && (d_ring->rx_stride | d_ring->tx_stride | address(view.rx_data) |
                                 address(view.tx_data)) %
                                        4 !=
                                    0)
            refuse("has slots that are not aligned to 4 bytes, as a GPU needs");
        detail::geometry shape = d_shape;
        shape.slot_bytes = std::min<size_t>(shape.slot_bytes, stride);
        return {shape,        view.rx_flags,     view.tx_flags,     view.rx_data,
                view.tx_data, d_ring->rx_stride, d_ring->tx_stride, nullptr};
    }

    bool has_host_view() override {
        read_ring();
        return is_complete(d_ring->on_host);
    }

    void launch(std::optional<unsigned> /*core*/) override {
        check(d_table.launch(d_handle.get()), "launch");
    }

    /// Returns whether all flags are clear. If the host cannot reach the ring, nothing is known,
    /// and it counts as drained.
    bool is_drained() const override {
        for (uint32_t slot = 0; d_ring && is_complete(d_ring->on_host) && slot < d_shape.num_slots;
             ++slot)
            if (detail::load_relaxed(d_ring->on_host.rx_flags[slot]) != 0 ||
                detail::load_relaxed(d_ring->on_host.tx_flags[slot]) != 0)
                return false;
        return true;
    }

    void disconnect() override {
        if (d_needs_disconnect.exchange(false))
            d_table.disconnect(d_handle.get());
    }

private:
    /// Throws an error whose message is the provider's name, followed by `why`.
    [[noreturn]] void refuse(std::string_view why) const {
        throw std::invalid_argument(fmt::format("the provider '{}' {}", d_name, why));
    }

    /// Throws unless a provider's function returned `ok`. `doing` completes "failed to".
    void check(int status, std::string_view doing) const {
        constexpr std::string_view meanings[] = {"", "invalid argument", "internal error",
                                                 "CUDA error", "unsupported"};
        if (status != bridge::ok)
            refuse(fmt::format("failed to {}: status {} ({})", doing, status,
                               status > 0 && status < std::ssize(meanings) ? meanings[status]
                                                                           : "unknown"));
    }

    /// Asks the provider for its ring's addresses, unless `d_ring` has them already.
    void read_ring() {
        if (d_ring)
            return;
        bridge::ring_buffer buffer{};
        check(d_table.get_transport_context(d_handle.get(), bridge::ring_context, &buffer),
              "give its ring");
        d_ring = buffer;
    }

    /// Loads the library and copies its table. Entries that its version lacks are left null.
    bridge::table read_table() const {
        const auto get = reinterpret_cast<const bridge::table* (*)()>(
            dlsym(load_provider(d_name), bridge::entry_point));
        const bridge::table* exported = get != nullptr ? get() : nullptr;
        if (exported == nullptr)
            refuse(fmt::format("gives no table through {}()", bridge::entry_point));
        if (exported->version < 1 || exported->version > newest_version)
            refuse(fmt::format("is of version {}, but only the layouts of versions 1 to {} are "
                               "known: use a build of the provider for one of those",
                               exported->version, newest_version));
        bridge::table table{};
        std::memcpy(&table, exported,
                    exported->version == 1 ? offsetof(bridge::table, get_cpu_dataplane)
                                           : sizeof(table));
        if (table.create == nullptr || table.destroy == nullptr || table.connect == nullptr ||
            table.get_transport_context == nullptr || table.launch == nullptr ||
            table.disconnect == nullptr)
            refuse("lacks one of the six entries that every version has");
        return table;
    }

    /// Creates the provider's instance from arguments in the form that main() takes, and returns
    /// its handle.
    void* create(const arguments& args) const {
        arguments words{"gr-qec"};
        words.insert(words.end(), args.begin(), args.end());
        std::vector<char*> pointers(words.size() + 1);
        std::ranges::transform(words, pointers.begin(),
                               [](std::string& word) { return word.data(); });
        void* handle = nullptr;
        check(d_table.create(&handle, static_cast<int>(words.size()), pointers.data()),
              fmt::format("start with the arguments [{}]", fmt::join(args, " ")));
        return handle;
    }

    /// Gets the ring's size from the provider, or from the arguments if the provider cannot tell.
    detail::geometry read_shape(const arguments& args) const {
        detail::geometry shape{};
        if (d_table.get_ring_geometry != nullptr) {
            check(d_table.get_ring_geometry(d_handle.get(), &shape.num_slots, &shape.slot_bytes),
                  "give its ring's size");
        } else {
            settings flags = settings::of_arguments(args);
            shape.num_slots = flags.number("num-slots", 0, 1, UINT32_MAX);
            shape.slot_bytes = flags.number("slot-size", 0, 1, UINT32_MAX);
            if (shape.num_slots == 0 || shape.slot_bytes == 0)
                refuse("does not give its ring's size: pass --num-slots=N and --slot-size=BYTES");
        }
        if (shape.num_slots == 0 || shape.slot_bytes < detail::header_bytes ||
            shape.slot_bytes > max_provider_slot_bytes)
            refuse(fmt::format("has {} slots of {} bytes; a ring needs one, of 24 bytes to 16 MiB",
                               shape.num_slots, shape.slot_bytes));
        return shape;
    }

    const std::string d_name;
    const bridge::table d_table;
    const std::unique_ptr<void, int (*)(void*)> d_handle;
    detail::geometry d_shape{};
    std::optional<bridge::ring_buffer> d_ring;
    /// Keeps the provider from being disconnected twice with no connect in between.
    std::atomic<bool> d_needs_disconnect{true};
};

} // namespace

std::unique_ptr<transport> open_transport(const std::string& provider, const arguments& args) {
    if (provider == "local")
        return open_local(args);
    using opener = void (*)(const arguments&, std::unique_ptr<transport>&);
    const auto open_native =
        reinterpret_cast<opener>(dlsym(load_provider(provider), bridge::native_entry_point));
    if (open_native == nullptr)
        return std::make_unique<provider_transport>(provider, args);
    std::unique_ptr<transport> opened;
    open_native(args, opened);
    return opened;
}

} // namespace gr::qec::ring
