#include "decode/lut/lut.h"

#include "decode/lut/table.h"
#include "gpu/for_each.h"
#include "model/dem/model_data.h"
#include "util/random.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace lut {
namespace {

constexpr const char* depth_name = "lut_error_depth";
constexpr uint64_t most_sets_of_one_size = 1'000'000'000;
/// 4 GiB with its index.
constexpr size_t most_entries = size_t{1} << 27;

/// Lists sets of errors by size, then in lexicographic order. The first to give a syndrome keeps
/// it. A set that is kept extends one that was kept, so no other needs trying.
class tabulator {
public:
    explicit tabulator(std::vector<signature> of_error) : d_of_error(std::move(of_error)) {}

    uint64_t num_next_sets() const {
        uint64_t count = 0;
        for (size_t set = d_first_of_size; set < entries.size(); ++set)
            count += d_of_error.size() - first_after(set);
        return count;
    }

    /// False if the table is full.
    bool add_next_size() {
        const size_t end = entries.size();
        for (auto set = static_cast<uint32_t>(d_first_of_size); set < end; ++set) {
            for (uint32_t error = first_after(set); error < d_of_error.size(); ++error)
                add({entries[set].syndrome ^ d_of_error[error], set, error});
            if (entries.size() > most_entries)
                return false;
        }
        d_first_of_size = end;
        return true;
    }

    std::vector<entry> entries{{}};
    std::vector<uint32_t> slots{0, 0};

private:
    uint32_t first_after(size_t set) const { return set == 0 ? 0 : entries[set].error + 1; }

    uint32_t& slot_for(const signature& syndrome) {
        const index_view index{entries.data(), slots.data(),
                               static_cast<uint32_t>(slots.size() - 1)};
        return slots[index.slot_of(syndrome)];
    }

    void add(const entry& set) {
        uint32_t& slot = slot_for(set.syndrome);
        if (slot != 0 || set.syndrome.is_empty())
            return;
        slot = entries.size();
        entries.push_back(set);
        if (2 * entries.size() <= slots.size())
            return;
        slots.assign(2 * slots.size(), 0);
        for (uint32_t each = 1; each < entries.size(); ++each)
            slot_for(entries[each].syndrome) = each;
    }

    const std::vector<signature> d_of_error;
    size_t d_first_of_size = 0;
};

tabulator tabulate(std::vector<signature> of_error, const parameter_set& parameters) {
    const int64_t depth = parameters.find<int64_t>(depth_name).value_or(1);
    if (depth > std::max<int64_t>(1, std::ssize(of_error)))
        parameters.refuse(depth_name, fmt::format("must be at most the {} errors, not {}",
                                                  of_error.size(), depth));
    tabulator table(std::move(of_error));
    for (int64_t size = 1; size <= depth; ++size) {
        if (const uint64_t count = table.num_next_sets(); count > most_sets_of_one_size)
            parameters.refuse(depth_name,
                              fmt::format("is too deep: there are {} sets of {} errors to try, and "
                                          "the limit is {}",
                                          count, size, most_sets_of_one_size));
        if (!table.add_next_size())
            parameters.refuse(depth_name,
                              fmt::format("is too deep: sets of {} errors give over {} syndromes",
                                          size, most_entries));
    }
    return table;
}

class table_worker final : public worker {
public:
    explicit table_worker(const table_view& table) : d_table(table) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        constexpr size_t shots_worth_a_thread = 1 << 13;
        gpu::enqueue_each(queue, shots.num_shots, look_up{d_table, shots}, shots_worth_a_thread);
    }

private:
    const table_view& d_table;
};

class table_plan final : public plan_with_core {
public:
    table_plan(const error_model& model, const parameter_set& parameters, gpu::device& device)
        : d_device(device), d_memory(device) {
        std::vector<signature> of_detector;
        for (uint32_t detector = 0; detector < model.num_detectors; ++detector) {
            const util::random_pair bits = util::random_bits(0, detector, 0, 0);
            of_detector.push_back({bits.first, bits.second});
        }
        const auto signature_of = [&](std::span<const uint32_t> effect) {
            signature sum{};
            for (const uint32_t detector : model.detectors_of(effect))
                sum = sum ^ of_detector[detector];
            return sum;
        };
        std::vector<signature> of_error;
        std::vector<double> weights;
        util::csr_matrix observables;
        for (size_t error = 0; error < model.errors.size(); ++error) {
            of_error.push_back(signature_of(model.errors.effects[error]));
            weights.push_back(weight_of(model.errors.probabilities[error]));
            observables.push_back(model.observables_of(model.errors.effects[error]));
        }
        std::vector<uint8_t> certain(util::item_bytes(model.num_observables));
        for (const uint32_t observable : model.observables_of(model.deterministic_flips))
            util::flip_bit(certain.data(), observable);

        const tabulator table = tabulate(std::move(of_error), parameters);
        d_table = {.index = {d_memory.upload(table.entries), d_memory.upload(table.slots),
                             static_cast<uint32_t>(table.slots.size() - 1)},
                   .num_detectors = model.num_detectors,
                   .observable_bytes = static_cast<uint32_t>(certain.size()),
                   .of_detector = d_memory.upload(of_detector),
                   .of_certain_flips = signature_of(model.deterministic_flips),
                   .certain_observables = d_memory.upload(certain),
                   .observables = d_memory.upload(observables),
                   .weights = d_memory.upload(weights)};
        method = fmt::format("a table of {} syndromes", table.entries.size());
        batch_shots = 1 + (size_t{1} << 27) / (model.num_detectors + 64);
    }

    std::unique_ptr<worker> make_worker(size_t /*most_shots*/) const override {
        return std::make_unique<table_worker>(d_table);
    }

    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        auto made = std::make_unique<core_holder>(d_device);
        made->core = core{d_table};
        return made;
    }

private:
    gpu::device& d_device;
    gpu::arena d_memory;
    table_view d_table{};
};

decoder_type type_of(std::string name, std::string summary, std::vector<parameter_spec> specs) {
    decoder_type kind{{.name = std::move(name),
                       .summary = std::move(summary),
                       .parameters = std::move(specs),
                       .runs_on_cuda = true,
                       .is_quick_on_host = true,
                       .make_plan = [](const model& model, const parameter_set& parameters,
                                       gpu::device& device) -> std::unique_ptr<plan> {
                           return std::make_unique<table_plan>(model_data::of(model).tables(),
                                                               parameters, device);
                       }}};
    kind.cudaq.has_same_name = true;
    return kind;
}

} // namespace
} // namespace lut

decoder_type single_error_lut_type() {
    return lut::type_of("single_error_lut", "A table of the syndromes of single errors", {});
}

decoder_type multi_error_lut_type() {
    return lut::type_of("multi_error_lut", "A table of the syndromes of small sets of errors",
                        {{lut::depth_name, parameter_type::integer, int64_t{1},
                          "Most errors in a set", 1, 1 << 27}});
}

} // namespace gr::qec::decode
