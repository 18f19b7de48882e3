// The lookup-table decoders `single_error_lut` and `multi_error_lut`. Planning enumerates the small
// sets of errors breadth first, and stores for each syndrome the first set that gives it. So the
// answer has the fewest errors, but is not always the likeliest. Decoding is one look-up in a hash
// table.

#include "decode/lut/lut.h"

#include "decode/lut/table.h"
#include "gpu/for_each.h"
#include "model/dem/model_data.h"
#include "util/random.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

#include <bit>
#include <set>

namespace gr::qec::decode {
namespace lut {
namespace {

/// The parameter that gives the largest number of errors in a set.
constexpr const char* depth_key = "lut_error_depth";
/// A depth is refused if it needs more sets of one size than this to be tried.
constexpr uint64_t max_sets_of_one_size = 1'000'000'000;
/// A table of this many entries takes 4 GiB, with its hash index.
constexpr size_t max_entries = size_t{1} << 27;

/// A size with fewer sets to try than this is quickly added, so its outcome is not forecast.
constexpr uint64_t min_sets_to_forecast = 1 << 20;
/// A forecast is off by a few percent at most, so only one that is this far past a limit is
/// refused.
constexpr double forecast_margin = 1.1;

/// An estimate of what the sets of the next size will add to a table.
struct forecast {
    /// The number of new syndromes.
    double num_entries = 0;
    /// The number of sets to try for the size after that one.
    double num_later_sets = 0;
};

/// Enumerates sets of errors by size, and within a size in lexicographic order. The first set to
/// give a syndrome is kept. Every set that is kept extends a smaller one that was kept, so no other
/// sets need to be tried.
class table_builder {
public:
    /// Takes the signature of each error's syndrome. The table starts with only the empty set.
    explicit table_builder(std::vector<signature> error_signatures)
        : d_error_signatures(std::move(error_signatures)) {}

    /// Returns the number of sets that add_next_size() would try.
    uint64_t num_next_sets() const {
        uint64_t count = 0;
        for (size_t set = d_first_of_size; set < entries.size(); ++set)
            count += d_error_signatures.size() - first_after(set);
        return count;
    }

    /// Predicts the outcome of add_next_size() from a sample of the syndromes: those whose
    /// signatures end in some zero bits. A set extends to one of those only by an error whose
    /// signature ends as its own does, so the other errors are never tried.
    forecast forecast_next_size() {
        constexpr uint64_t sampled_sets = 1 << 16;
        const uint64_t num_classes = std::bit_ceil(num_next_sets() / sampled_sets);
        std::vector<std::vector<uint32_t>> errors_by_class(num_classes);
        for (uint32_t error = 0; error < d_error_signatures.size(); ++error)
            errors_by_class[d_error_signatures[error].high % num_classes].push_back(error);
        std::set<uint64_t> sampled;
        uint64_t num_later_sets = 0;
        for (size_t set = d_first_of_size; set < entries.size(); ++set) {
            for (const uint32_t error : errors_by_class[entries[set].syndrome.high % num_classes]) {
                const signature syndrome = entries[set].syndrome ^ d_error_signatures[error];
                if (error >= first_after(set) && !syndrome.is_empty() && slot_for(syndrome) == 0 &&
                    sampled.insert(syndrome.low).second)
                    num_later_sets += d_error_signatures.size() - 1 - error;
            }
        }
        return {static_cast<double>(sampled.size() * num_classes),
                static_cast<double>(num_later_sets * num_classes)};
    }

    /// Adds the sets that have one more error than the largest so far. Returns false if the table
    /// has grown beyond `max_entries`.
    bool add_next_size() {
        const size_t end = entries.size();
        for (auto set = static_cast<uint32_t>(d_first_of_size); set < end; ++set) {
            for (uint32_t error = first_after(set); error < d_error_signatures.size(); ++error)
                add({entries[set].syndrome ^ d_error_signatures[error], set, error});
            if (entries.size() > max_entries)
                return false;
        }
        d_first_of_size = end;
        return true;
    }

    /// The sets that were kept. Entry 0 is the empty set.
    std::vector<entry> entries{{}};
    /// The hash index of `entries`. Its size is a power of two, and 0 marks an empty slot.
    std::vector<uint32_t> slots{0, 0};

private:
    /// Returns the lowest error that may extend the set, whose errors are in rising order.
    uint32_t first_after(size_t set) const { return set == 0 ? 0 : entries[set].error + 1; }

    /// Returns the slot that holds the syndrome, or the empty one where it would go.
    uint32_t& slot_for(const signature& syndrome) {
        const index_view index{entries.data(), slots.data(),
                               static_cast<uint32_t>(slots.size() - 1)};
        return slots[index.slot_of(syndrome)];
    }

    /// Keeps the set if its syndrome is new and not empty. It doubles the index when that is more
    /// than half full.
    void add(const entry& set) {
        uint32_t& slot = slot_for(set.syndrome);
        if (slot != 0 || set.syndrome.is_empty())
            return;
        slot = entries.size();
        entries.push_back(set);
        if (2 * entries.size() <= slots.size())
            return;
        slots.assign(2 * slots.size(), 0);
        for (uint32_t index = 1; index < entries.size(); ++index)
            slot_for(entries[index].syndrome) = index;
    }

    const std::vector<signature> d_error_signatures;
    /// The first entry among the sets of the largest size so far.
    size_t d_first_of_size = 0;
};

/// Refuses at once a depth that would fail only after the sets of `size` errors had been added,
/// which can take minutes. Otherwise it reserves the memory for them.
void check_forecast(table_builder& table, int64_t size, int64_t depth,
                    const parameter_set& parameters) {
    const forecast next = table.forecast_next_size();
    const double num_entries = static_cast<double>(table.entries.size()) + next.num_entries;
    // The table is built in host memory and then copied, so it exists twice.
    const double bytes = 2 * (sizeof(entry) * num_entries +
                              sizeof(uint32_t) * std::exp2(std::ceil(std::log2(2 * num_entries))));
    if (num_entries > forecast_margin * max_entries)
        parameters.refuse(
            depth_key,
            fmt::format("is too deep: sets of {} errors give about {:.2g} syndromes, which need "
                        "about {:.0f} GiB of memory, and the limit is {} syndromes",
                        size, num_entries, bytes / 0x1p30, max_entries));
    if (size < depth && next.num_later_sets > forecast_margin * max_sets_of_one_size)
        parameters.refuse(depth_key,
                          fmt::format("is too deep: there are about {:.2g} sets of {} errors to "
                                      "try, and the limit is {}",
                                      next.num_later_sets, size + 1, max_sets_of_one_size));
    util::check_memory(bytes, fmt::format("a table of about {:.2g} syndromes", num_entries),
                       size > 1 ? fmt::format("{} must be below {}", depth_key, size) : "");
    table.entries.reserve(static_cast<size_t>(forecast_margin * num_entries));
}

/// Builds the table to the depth that the parameters give. Throws std::invalid_argument if that is
/// too deep.
table_builder build_table(std::vector<signature> error_signatures,
                          const parameter_set& parameters) {
    const int64_t depth = parameters.find<int64_t>(depth_key).value_or(1);
    if (depth > std::max<int64_t>(1, std::ssize(error_signatures)))
        parameters.refuse(depth_key, fmt::format("must be at most the {} errors, not {}",
                                                 error_signatures.size(), depth));
    table_builder table(std::move(error_signatures));
    for (int64_t size = 1; size <= depth; ++size) {
        const uint64_t count = table.num_next_sets();
        if (count > max_sets_of_one_size)
            parameters.refuse(depth_key,
                              fmt::format("is too deep: there are {} sets of {} errors to try, and "
                                          "the limit is {}",
                                          count, size, max_sets_of_one_size));
        if (count >= min_sets_to_forecast)
            check_forecast(table, size, depth, parameters);
        if (!table.add_next_size())
            parameters.refuse(depth_key,
                              fmt::format("is too deep: sets of {} errors give over {} syndromes",
                                          size, max_entries));
    }
    return table;
}

/// Looks up each shot of a batch, with one GPU thread for each or on host threads.
class table_worker final : public worker {
public:
    explicit table_worker(const table_view& table) : d_table(table) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        constexpr size_t min_shots_per_thread = 1 << 13;
        gpu::enqueue_each(queue, shots.num_shots, look_up{d_table, shots}, min_shots_per_thread);
    }

private:
    const table_view& d_table;
};

/// Builds the table for a model, and owns its copy on the device.
class table_plan final : public plan_with_device_decoder {
public:
    table_plan(const error_model& model, const parameter_set& parameters, gpu::device& device)
        : d_device(device), d_arena(device) {
        constexpr size_t bytes_per_error = 130;
        util::check_memory(static_cast<double>(2 * sizeof(signature) * model.num_detectors +
                                               bytes_per_error * model.errors.size()),
                           fmt::format("a lookup table of {} detectors and {} errors",
                                       model.num_detectors, model.errors.size()));
        std::vector<signature> detector_signatures;
        for (uint32_t detector = 0; detector < model.num_detectors; ++detector) {
            const util::random_pair bits = util::random_bits(0, detector, 0, 0);
            detector_signatures.push_back({bits.first, bits.second});
        }
        const auto signature_of = [&](std::span<const uint32_t> effect) {
            signature sum{};
            for (const uint32_t detector : model.detectors_of(effect))
                sum = sum ^ detector_signatures[detector];
            return sum;
        };
        std::vector<signature> error_signatures;
        std::vector<double> weights;
        util::csr_matrix observables;
        for (size_t error = 0; error < model.errors.size(); ++error) {
            error_signatures.push_back(signature_of(model.errors.effects[error]));
            weights.push_back(weight_of(model.errors.probabilities[error]));
            observables.push_back(model.observables_of(model.errors.effects[error]));
        }
        std::vector<uint8_t> deterministic(util::item_bytes(model.num_observables));
        for (const uint32_t observable : model.observables_of(model.deterministic_flips))
            util::flip_bit(deterministic.data(), observable);

        const table_builder table = build_table(std::move(error_signatures), parameters);
        d_table = {.index = {d_arena.upload(table.entries), d_arena.upload(table.slots),
                             static_cast<uint32_t>(table.slots.size() - 1)},
                   .num_detectors = model.num_detectors,
                   .observable_bytes = static_cast<uint32_t>(deterministic.size()),
                   .detector_signatures = d_arena.upload(detector_signatures),
                   .deterministic_signature = signature_of(model.deterministic_flips),
                   .deterministic_observables = d_arena.upload(deterministic),
                   .observables = d_arena.upload(observables),
                   .weights = d_arena.upload(weights)};
        method = fmt::format("a table of {} syndromes", table.entries.size());
        batch_shots = 1 + (size_t{1} << 27) / (model.num_detectors + 64);
    }

    std::unique_ptr<worker> make_worker(size_t /*max_shots*/) const override {
        return std::make_unique<table_worker>(d_table);
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(d_device);
        holder->decoder = device_decoder{d_table};
        return holder;
    }

private:
    gpu::device& d_device;
    gpu::arena d_arena;
    table_view d_table{};
};

/// Returns the declaration of a lookup-table decoder. The two differ only in these arguments.
decoder_type type_of(std::string name, std::string summary, std::vector<parameter_spec> specs) {
    decoder_type type{{.name = std::move(name),
                       .summary = std::move(summary),
                       .parameters = std::move(specs),
                       .runs_on_cuda = true,
                       .is_quick_on_host = true,
                       .make_plan = [](const model& model, const parameter_set& parameters,
                                       gpu::device& device) -> std::unique_ptr<plan> {
                           return std::make_unique<table_plan>(
                               model_data::of(model).get_error_model(), parameters, device);
                       }}};
    type.cudaq.has_same_name = true;
    return type;
}

} // namespace
} // namespace lut

decoder_type single_error_lut_type() {
    return lut::type_of("single_error_lut", "A table of the syndromes of single errors", {});
}

decoder_type multi_error_lut_type() {
    return lut::type_of("multi_error_lut", "A table of the syndromes of small sets of errors",
                        {{lut::depth_key, parameter_type::integer, int64_t{1},
                          "Most errors in a set", 1, 1 << 27}});
}

} // namespace gr::qec::decode
