// The lookup-table decoders `single_error_lut` and `multi_error_lut`. Planning enumerates the small
// sets of errors breadth first, and stores for each syndrome the first set that gives it. So the
// answer has the fewest errors, but is not always the likeliest. Decoding is one look-up in a hash
// table.

#include "decode/lut/lut.h"

#include "decode/lut/table.h"
#include "gpu/for_each.h"
#include "model/dem/model_data.h"
#include "util/random.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace lut {
namespace {

/// The parameter that gives the largest number of errors in a set.
constexpr const char* depth_key = "lut_error_depth";
/// A depth is refused if it needs more sets of one size than this to be tried.
constexpr uint64_t max_sets_of_one_size = 1'000'000'000;
/// A table of this many entries takes 4 GiB, with its hash index.
constexpr size_t max_entries = size_t{1} << 27;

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

/// Builds the table to the depth that the parameters give. Throws bad_parameter if that is too
/// deep.
table_builder build_table(std::vector<signature> error_signatures,
                          const parameter_set& parameters) {
    const int64_t depth = parameters.find<int64_t>(depth_key).value_or(1);
    if (depth > std::max<int64_t>(1, std::ssize(error_signatures)))
        parameters.refuse(depth_key, fmt::format("must be at most the {} errors, not {}",
                                                 error_signatures.size(), depth));
    table_builder table(std::move(error_signatures));
    for (int64_t size = 1; size <= depth; ++size) {
        if (const uint64_t count = table.num_next_sets(); count > max_sets_of_one_size)
            parameters.refuse(depth_key,
                              fmt::format("is too deep: there are {} sets of {} errors to try, and "
                                          "the limit is {}",
                                          count, size, max_sets_of_one_size));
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
