// This file implements the nodes that turn a shot's measurements into a bit for each observable:
// one that decodes in windows, one that decodes whole shots, and one that gives the raw readouts.
// An observable's raw readout is the parity of its measurements, before any correction.

#include "service/shot_node.h"

#include "model/rounds/round_observables.h"
#include "service/round_assembler.h"

#include <fmt/format.h>

namespace gr::qec::service {
namespace {

/// Returns whether two models' rounds differ only in their errors.
bool differ_only_in_errors(const round_model& one, const round_model& other) {
    const auto is_alike = [&](uint32_t in_one, uint32_t in_other) {
        const round_kind& first = one.kinds[in_one];
        const round_kind& second = other.kinds[in_other];
        return first.inputs == second.inputs && first.kept_detectors == second.kept_detectors;
    };
    return one.num_rounds == other.num_rounds && one.row_bytes == other.row_bytes &&
           one.min_periods == other.min_periods &&
           std::ranges::equal(one.head, other.head, is_alike) &&
           std::ranges::equal(one.period, other.period, is_alike) &&
           std::ranges::equal(one.tail, other.tail, is_alike);
}

/// A node that assembles its measurements into rounds.
class round_node : public shot_node {
public:
    void add(const uint8_t* bits, size_t count) final {
        d_assembler.add(bits, count);
        d_num_bits += count;
        while (const uint8_t* row = d_assembler.next_round())
            take_round(row);
    }
    void restart() override {
        d_assembler.restart();
        d_num_bits = 0;
    }
    bool is_settled(size_t observable) const final {
        return num_committed() >= d_horizons[observable];
    }
    bool is_at_an_end() const final {
        return num_measurements ? d_num_bits == num_measurements : d_assembler.is_at_an_end();
    }

protected:
    /// `horizons` has, for each observable, the number of rounds after which its bit is settled.
    round_node(std::shared_ptr<const round_model> rounds, std::vector<uint64_t> horizons)
        : d_rounds(std::move(rounds)), d_assembler(*d_rounds), d_horizons(std::move(horizons)) {
        num_observables = d_rounds->num_observables;
        if (d_rounds->num_rounds != endless_rounds) {
            num_measurements = d_assembler.num_measurements(d_rounds->num_rounds);
            return;
        }
        has_ambiguous_ends = d_assembler.has_ambiguous_ends();
        const size_t period = d_rounds->period.size();
        const size_t shortest =
            d_rounds->head.size() + d_rounds->min_periods * period + d_rounds->tail.size();
        const uint64_t min_bits = d_assembler.num_measurements(shortest);
        lengths = fmt::format(", for shots of {} + {} k bits", min_bits,
                              d_assembler.num_measurements(shortest + period) - min_bits);
    }

    /// Takes the packed detectors of the next round before the shot's tail.
    virtual void take_round(const uint8_t* row) = 0;

    /// Throws std::invalid_argument unless this node's rounds and horizons also hold for `other`.
    void require_same_rounds(const round_node& other) const {
        if (!differ_only_in_errors(*d_rounds, *other.d_rounds))
            throw std::invalid_argument(
                "the new windows have other rounds, or decode other detectors, which needs a "
                "restart. Only plain matching leaves out the detectors that bear on no "
                "observable.");
        if (!std::ranges::equal(d_horizons, other.d_horizons, std::greater_equal()))
            throw std::invalid_argument(
                "the new model can flip an observable in a later round, which needs a restart");
    }

    const std::shared_ptr<const round_model> d_rounds;
    round_assembler d_assembler;

private:
    const std::vector<uint64_t> d_horizons;
    uint64_t d_num_bits = 0;
};

/// Decodes each window once its rounds are there, so that little is left to do when the shot ends.
class window_node final : public round_node {
public:
    window_node(const std::shared_ptr<decode::windows::window_plan>& plan,
                decode::windows::live_windows::limits limits)
        : round_node(
              {plan, &plan->rounds()},
              flip_horizons(plan->rounds(), plan->layout().leading(0).commits_by_last_round)),
          d_plan(*plan), d_limits(std::move(limits)) {
        decoder = &d_plan.first_decoder();
        method = d_plan.method();
    }

    void start(gpu::stop_view stop, const backlog_observer& on_backlog) override {
        d_windows.emplace(d_plan, d_limits, stop);
        d_on_backlog = on_backlog;
    }
    void restart() override {
        round_node::restart();
        d_windows->restart();
    }
    uint64_t num_committed() const override { return d_windows->num_committed(); }
    void read_committed(uint8_t* outcome) override { d_windows->read_committed(outcome); }
    void finish(uint8_t* outcome) override { d_windows->finish(d_assembler.tail(), outcome); }
    uint64_t backlog() override { return d_windows->backlog(); }

    std::function<void()> plan_takeover(shot_node& other) override {
        const auto& next = dynamic_cast<window_node&>(other);
        require_same_rounds(next);
        std::erase_if(d_replacements, [](const auto& each) { return each.use_count() == 1; });
        const auto decoders =
            d_replacements.emplace_back(d_windows->prepare({next.d_rounds, &next.d_plan}));
        return [this, decoders, first = next.decoder] {
            d_windows->replace(decoders);
            decoder = first;
        };
    }

private:
    void take_round(const uint8_t* row) override {
        if (on_detectors) {
            const uint32_t kind =
                d_rounds->kind_of(d_assembler.num_rounds() - 1, d_rounds->num_rounds);
            on_detectors(row, d_rounds->kinds[kind].inputs.lookbacks.size());
        }
        if (const uint64_t backlog = d_windows->push(row))
            d_on_backlog(backlog, d_limits.max_backlog);
    }

    /// The base class's pointer to the rounds keeps the plan alive.
    decode::windows::window_plan& d_plan;
    const decode::windows::live_windows::limits d_limits;
    /// The decoders that have taken over. They are kept here, so that the next reload frees those
    /// that are out of use, and no call spends its time on that.
    std::vector<decode::windows::live_windows::decoders_ptr> d_replacements;
    std::optional<decode::windows::live_windows> d_windows;
    backlog_observer d_on_backlog;
};

/// XORs together each round's share of the raw readouts.
class readout_node final : public round_node {
public:
    explicit readout_node(const round_model& rounds)
        : round_node(std::make_shared<round_model>(readout_rounds_of(rounds)),
                     readout_horizons(rounds)),
          d_readout(d_rounds->row_bytes) {}

    void restart() override {
        round_node::restart();
        std::ranges::fill(d_readout, 0);
    }
    uint64_t num_committed() const override { return d_assembler.num_rounds(); }
    void read_committed(uint8_t* outcome) override {
        outcome[0] = static_cast<uint8_t>(shot_status::solved);
        std::ranges::copy(d_readout, outcome + 1);
    }
    void finish(uint8_t* outcome) override {
        read_committed(outcome);
        const std::span<const uint8_t> rows = d_assembler.tail();
        for (size_t byte = 0; byte < rows.size(); ++byte)
            outcome[1 + byte % d_readout.size()] ^= rows[byte];
    }
    std::function<void()> plan_takeover(shot_node& other) override {
        require_same_rounds(dynamic_cast<readout_node&>(other));
        return [] {};
    }

private:
    void take_round(const uint8_t* row) override {
        for (size_t byte = 0; byte < d_readout.size(); ++byte)
            d_readout[byte] ^= row[byte];
    }

    std::vector<uint8_t> d_readout;
};

/// Collects a shot's detectors, and decodes them together at its end.
class whole_shot_node final : public shot_node {
public:
    whole_shot_node(const model& model, decode::prepared planned, const detector_matrix& matrix)
        : d_decoder(std::move(planned)), d_num_detectors(model.num_detectors()),
          d_detector_bytes(model.detector_bytes()),
          d_detectors_by_measurement(
              util::transposed(matrix.outputs.front().rows, matrix.num_measurements)) {
        num_observables = model.num_observables();
        num_measurements = matrix.num_measurements;
        decoder = &d_decoder;
        method = d_decoder.plan->method;
    }

    void start(gpu::stop_view stop, const backlog_observer& /*on_backlog*/) override {
        d_stop = stop;
        d_runner = std::make_unique<decode::shot_runner>(d_decoder, stop);
    }
    void add(const uint8_t* bits, size_t count) override {
        for (size_t bit = 0; bit < count && d_num_bits < num_measurements; ++bit, ++d_num_bits)
            if (util::get_bit(bits, bit))
                for (const uint32_t detector : d_detectors_by_measurement[d_num_bits])
                    util::flip_bit(d_runner->detectors(), detector);
    }
    void restart() override {
        std::fill_n(d_runner->detectors(), d_detector_bytes, 0);
        d_num_bits = 0;
    }
    uint64_t num_committed() const override { return 0; }
    bool is_settled(size_t /*observable*/) const override { return false; }
    void read_committed(uint8_t* outcome) override {
        std::fill_n(outcome, 1 + util::item_bytes(num_observables), 0);
    }
    bool is_at_an_end() const override { return d_num_bits == num_measurements; }
    void finish(uint8_t* outcome) override {
        if (on_detectors)
            on_detectors(d_runner->detectors(), d_num_detectors);
        d_runner->run();
        std::copy_n(d_runner->outcome(), 1 + util::item_bytes(num_observables), outcome);
    }
    /// The other node gets the old decoder, and so frees it.
    std::function<void()> plan_takeover(shot_node& other) override {
        auto& next = dynamic_cast<whole_shot_node&>(other);
        next.start(d_stop, {});
        return [this, &next] {
            std::copy_n(d_runner->detectors(), d_detector_bytes, next.d_runner->detectors());
            std::swap(d_decoder, next.d_decoder);
            std::swap(d_runner, next.d_runner);
        };
    }

private:
    decode::prepared d_decoder;
    const size_t d_num_detectors;
    const size_t d_detector_bytes;
    const util::csr_matrix d_detectors_by_measurement;
    gpu::stop_view d_stop{};
    std::unique_ptr<decode::shot_runner> d_runner;
    uint64_t d_num_bits = 0;
};

} // namespace

std::unique_ptr<shot_node> make_window_node(std::unique_ptr<decode::windows::window_plan> plan,
                                            const decode::windows::live_windows::limits& limits) {
    return std::make_unique<window_node>(std::move(plan), limits);
}

std::unique_ptr<shot_node> make_whole_shot_node(const model& model, const decoder_setup& setup) {
    const decode::decoder_choice choice =
        decode::choose_decoder(setup.name, model, setup.parameters, false);
    gpu::device& device = choice.kind->is_quick_on_host ? gpu::host_device() : *setup.device;
    return std::make_unique<whole_shot_node>(model, decode::prepare(choice, model, device),
                                             *setup.measurements);
}

std::unique_ptr<shot_node> make_readout_node(const round_model& rounds) {
    return std::make_unique<readout_node>(rounds);
}

} // namespace gr::qec::service
