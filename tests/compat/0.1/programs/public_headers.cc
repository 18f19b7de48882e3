// This program includes every public header of release 0.1, and uses what each one declared.

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/blocks/add.h>
#include <gnuradio/qec/blocks/arithmetic_options.h>
#include <gnuradio/qec/blocks/bit_rates.h>
#include <gnuradio/qec/blocks/bitwise_xor.h>
#include <gnuradio/qec/blocks/circuit_sampler.h>
#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/blocks/decoder_handler.h>
#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/detection_events.h>
#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/echo_handler.h>
#include <gnuradio/qec/blocks/error_counter.h>
#include <gnuradio/qec/blocks/head.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>
#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/blocks/interleave_options.h>
#include <gnuradio/qec/blocks/model_sampler.h>
#include <gnuradio/qec/blocks/multiply_const.h>
#include <gnuradio/qec/blocks/null_sink.h>
#include <gnuradio/qec/blocks/null_source.h>
#include <gnuradio/qec/blocks/pack_bits.h>
#include <gnuradio/qec/blocks/rate_probe.h>
#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/blocks/readout_simulator.h>
#include <gnuradio/qec/blocks/remote_decoder.h>
#include <gnuradio/qec/blocks/ring_client.h>
#include <gnuradio/qec/blocks/ring_handler.h>
#include <gnuradio/qec/blocks/ring_tap.h>
#include <gnuradio/qec/blocks/ring_transport.h>
#include <gnuradio/qec/blocks/round_sampler.h>
#include <gnuradio/qec/blocks/select_bits.h>
#include <gnuradio/qec/blocks/shot_file_sink.h>
#include <gnuradio/qec/blocks/shot_file_source.h>
#include <gnuradio/qec/blocks/stream_to_vector.h>
#include <gnuradio/qec/blocks/throttle.h>
#include <gnuradio/qec/blocks/unpack_bits.h>
#include <gnuradio/qec/blocks/vector_to_stream.h>
#include <gnuradio/qec/blocks/window_decoder.h>
#include <gnuradio/qec/decode/batch.h>
#include <gnuradio/qec/decode/factory.h>
#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/gpu/mesh.h>
#include <gnuradio/qec/gpu/stop_view.h>
#include <gnuradio/qec/gpu/team.h>
#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/model/circuit.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>
#include <gnuradio/qec/ring/call.h>
#include <gnuradio/qec/ring/counters.h>
#include <gnuradio/qec/ring/device_functions.h>
#include <gnuradio/qec/ring/handler.h>
#include <gnuradio/qec/ring/mailbox.h>
#include <gnuradio/qec/ring/routing_table.h>
#include <gnuradio/qec/ring/served_call.h>
#include <gnuradio/qec/service/decoder_client.h>
#include <gnuradio/qec/service/decoder_counts.h>
#include <gnuradio/qec/stream/gpu_block.h>
#include <gnuradio/qec/stream/gpu_ports.h>
#include <gnuradio/qec/stream/options.h>
#include <gnuradio/qec/stream/placed_block.h>
#include <gnuradio/qec/stream/run.h>

#include <gnuradio/io_signature.h>
#include <gnuradio/top_block.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <limits>
#include <type_traits>

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define CHECK_STRUCT(type, ...)                                                                    \
    {                                                                                              \
        using T = type;                                                                            \
        check(has_fields<T>(__VA_ARGS__), "the fields of " #type);                                 \
    }
#define FIELD(name, initial, other) field_of(&T::name, initial, other)

// Nothing is imported wholesale, so that a later release's new names cannot clash with these.
namespace qec = gr::qec;
namespace decode = qec::decode;
namespace gpu = qec::gpu;
namespace ring = qec::ring;

namespace {

int num_failures = 0;

void check(bool is_true, const char* what) {
    if (!is_true) {
        std::cerr << "failed: " << what << '\n';
        ++num_failures;
    }
}

template <class T>
bool same(const T& left, const T& right) {
    return left == right;
}

bool same(const qec::stream_options& left, const qec::stream_options& right) {
    return left.device == right.device && left.ring_bytes == right.ring_bytes;
}

bool same(const qec::round_options& left, const qec::round_options& right) {
    return left.num_patches == right.num_patches && left.repeats == right.repeats &&
           left.endless == right.endless && left.round_sizes == right.round_sizes;
}

/// A member of a struct, its default value, and a value that differs from the default.
template <class Owner, class Value>
struct field {
    Value Owner::*member;
    Value initial;
    Value other;
};

template <class Owner, class Value>
field<Owner, Value> field_of(Value Owner::*member, std::type_identity_t<Value> initial,
                             std::type_identity_t<Value> other) {
    return {member, initial, other};
}

/// Whether an aggregate begins with these fields, in this order and with these defaults. That is
/// what positional and designated initialisation rely on. More fields may follow them.
template <class T, class... Fields>
bool has_fields(const Fields&... fields) {
    static_assert(std::is_aggregate_v<T>);
    const T plain{};
    const T given{fields.other...};
    const void* const addresses[] = {&(given.*fields.member)...};
    return (same(plain.*fields.member, fields.initial) && ...) &&
           (same(given.*fields.member, fields.other) && ...) &&
           std::is_sorted(std::begin(addresses), std::end(addresses));
}

using rows = std::vector<std::vector<uint32_t>>;
const qec::stream_options host{.device = "host", .ring_bytes = 1 << 16};
const qec::parameter_map one_thread{{"threads", int64_t{1}}};

void check_options() {
    const qec::round_options two_patches{.num_patches = 2};
    const std::vector<std::string> observables{"observables"};
    CHECK_STRUCT(qec::stream_options, FIELD(device, "auto", "host"), FIELD(ring_bytes, 0, 7));
    CHECK_STRUCT(qec::round_options, FIELD(num_patches, 1, 7), FIELD(repeats, 0, 8),
                 FIELD(endless, false, true), FIELD(round_sizes, {}, {9}));
    CHECK_STRUCT(qec::builtin_circuit_options, FIELD(distance, 0, 7), FIELD(rounds, 0, 8),
                 FIELD(p, 0.001, 0.5), FIELD(basis, "Z", "X"));
    CHECK_STRUCT(qec::arithmetic_options, FIELD(vlen, 1, 7), FIELD(stream, {}, host));
    CHECK_STRUCT(qec::interleave_options, FIELD(blocksize, 1, 7), FIELD(stream, {}, host));
    CHECK_STRUCT(qec::circuit_sampler_options, FIELD(num_shots, 0, 6), FIELD(seed, {}, 7),
                 FIELD(measurements, false, true));
    CHECK_STRUCT(qec::decoder_options, FIELD(name, "auto", "x"), FIELD(parameters, {}, one_thread),
                 FIELD(outputs, observables, {}), FIELD(stream, {}, host));
    CHECK_STRUCT(qec::decoder_handler_options, FIELD(decoder_id, 0, 7), FIELD(name, "auto", "x"),
                 FIELD(parameters, {}, one_thread), FIELD(dispatch, "host", "shared"),
                 FIELD(scheduler, false, true), FIELD(device, "auto", "host"),
                 FIELD(detector_matrix, {}, rows(1)), FIELD(takes_detectors, false, true),
                 FIELD(fail_on_give_up, false, true), FIELD(check_counter, false, true),
                 FIELD(windows, {}, one_thread));
    CHECK_STRUCT(qec::detection_events_options, FIELD(stream, {}, host));
    CHECK_STRUCT(qec::device_dispatcher_options, FIELD(device, "auto", "host"));
    CHECK_STRUCT(qec::echo_handler_options, FIELD(key, {}, 7), FIELD(mode, "call", "graph"),
                 FIELD(num_workers, 1, 8));
    CHECK_STRUCT(qec::error_counter_options, FIELD(with_truth, true, false),
                 FIELD(with_status, true, false), FIELD(report, false, true));
    CHECK_STRUCT(qec::host_dispatcher_options, FIELD(device, "auto", "host"), FIELD(core, {}, 7));
    CHECK_STRUCT(qec::model_sampler_options, FIELD(num_shots, 0, 6), FIELD(seed, {}, 7),
                 FIELD(stream, {}, host));
    CHECK_STRUCT(qec::rate_probe_options, FIELD(period, 0.5, 7), FIELD(stream, {}, host));
    CHECK_STRUCT(qec::readout_discriminator_options, FIELD(qubits, {}, {7}),
                 FIELD(stream, {}, host));
    CHECK_STRUCT(qec::readout_simulator_options, FIELD(qubits, {}, {6}), FIELD(seed, {}, 7),
                 FIELD(stream, {}, host));
    CHECK_STRUCT(qec::remote_decoder_options, FIELD(decoder_id, 0, 6), FIELD(round_bits, {}, {7}),
                 FIELD(round_rate, 0, 8), FIELD(lockstep, false, true), FIELD(endpoint, "", "x"),
                 FIELD(timeout, 10, 9));
    CHECK_STRUCT(qec::ring_client_options, FIELD(key, {}, 7), FIELD(endpoint, "", "x"),
                 FIELD(timeout, 10, 9));
    CHECK_STRUCT(qec::ring_handler_options, FIELD(key, {}, 7));
    CHECK_STRUCT(qec::ring_tap_options, FIELD(function, "", "x"), FIELD(arg_bytes, 0, 7),
                 FIELD(result_bytes, 0, 8));
    CHECK_STRUCT(qec::ring_transport_options, FIELD(arguments, {}, observables), FIELD(core, {}, 7),
                 FIELD(outlives_faults, false, true));
    CHECK_STRUCT(qec::round_sampler_options, FIELD(rounds, {}, two_patches), FIELD(num_shots, 0, 6),
                 FIELD(seed, {}, 7), FIELD(stream, {}, host));
    CHECK_STRUCT(qec::shot_file_sink_options, FIELD(format, "01", "x"),
                 FIELD(kind, "observables", "y"));
    CHECK_STRUCT(qec::shot_file_source_options, FIELD(format, "b8", "x"),
                 FIELD(kind, "detectors", "y"), FIELD(appended_observables, 0, 7),
                 FIELD(num_shots, 0, 8), FIELD(repeat, false, true));
    CHECK_STRUCT(qec::window_decoder_options, FIELD(name, "auto", "x"),
                 FIELD(parameters, {}, one_thread), FIELD(rounds, {}, two_patches),
                 FIELD(step, 0, 7), FIELD(buffer, 0, 8), FIELD(max_backlog, 0, 9),
                 FIELD(stream, {}, host));
    CHECK_STRUCT(qec::decoder_client_options,
                 FIELD(endpoints, {}, (std::map<uint32_t, std::string>{{7, "x"}})),
                 FIELD(timeout, 10, 9));
    CHECK_STRUCT(qec::error_table, FIELD(detectors, {}, rows(1)), FIELD(observables, {}, rows(2)),
                 FIELD(probabilities, {}, {0.5}), FIELD(certain_detectors, {}, {7}),
                 FIELD(certain_observables, {}, {8}));
    CHECK_STRUCT(qec::error_counts, FIELD(shots, 0, 1), FIELD(mistakes, 0, 2), FIELD(gave_up, 0, 3),
                 FIELD(unexplained, 0, 4));
    CHECK_STRUCT(qec::decoder_counts, FIELD(decodes, 0, 1), FIELD(enqueues, 0, 2),
                 FIELD(gets, 0, 3), FIELD(resets, 0, 4), FIELD(errors, 0, 5),
                 FIELD(most_backlog, 0, 6), FIELD(overruns, 0, 7));
    CHECK_STRUCT(qec::served_call, FIELD(function_id, 0, 1), FIELD(request_id, 0, 2),
                 FIELD(status, 0, 3), FIELD(num_arg_bytes, 0, 4), FIELD(num_result_bytes, 0, 5),
                 FIELD(nanoseconds, 0, 6));
    CHECK_STRUCT(gpu::member_range, FIELD(begin, 0, 7), FIELD(end, {}, 8));
    CHECK_STRUCT(gpu::mesh_options, FIELD(num_queues, 2, 7));
    CHECK_STRUCT(gpu::team, FIELD(rank, 0, 7), FIELD(size, 1, 8));
    CHECK_STRUCT(gpu::device_properties, FIELD(description, "", "x"), FIELD(memory_bytes, 0, 1),
                 FIELD(num_processors, 0, 2), FIELD(shared_bytes, 0, 3), FIELD(granule, 0, 4));
    CHECK(qec::decoder_client_options{{}, 1, [] {}}.while_waiting);
}

/// A decoder that predicts each shot's first byte, and overrides only what release 0.1 asked for.
struct copying_worker final : decode::worker {
    void enqueue(gpu::queue& queue, const decode::batch& shots) override {
        queue.run([shots] {
            for (size_t shot = 0; shot < shots.num_shots && !shots.stop.raised(); ++shot) {
                shots.observables[shot] = shots.detectors[shot];
                if (shots.status != nullptr)
                    shots.status[shot] = static_cast<uint8_t>(qec::shot_status::solved);
            }
        });
    }
    size_t most_shots() const override { return 100; }
};

struct copying_plan final : decode::plan {
    copying_plan() {
        method = "copies";
        num_workers = 1;
        batch_shots = 100;
    }
    std::unique_ptr<decode::worker> make_worker(size_t) const override {
        return std::make_unique<copying_worker>();
    }
    uint64_t num_sent_to_cpu() const override { return 0; }
};

std::string refuse_nothing(const qec::model&) { return {}; }

std::unique_ptr<decode::plan> make_copying_plan(const qec::model&, const decode::parameter_set&,
                                                gpu::device&) {
    return std::make_unique<copying_plan>();
}

void check_decoder_interface() {
    uint8_t bytes[3] = {};
    double weight = 0;
    uint32_t words[2] = {};
    const decode::batch batch{5, bytes, bytes + 1, bytes + 2, &weight, words, {words + 1}, 6};
    CHECK(batch.num_shots == 5 && batch.detectors == bytes && batch.observables == bytes + 1);
    CHECK(batch.status == bytes + 2 && batch.weight == &weight && batch.iterations == words);
    CHECK(batch.stop.word == words + 1 && !batch.stop.raised() && batch.chain == 6);
    CHECK(static_cast<int>(qec::shot_status::gave_up) == 1);
    CHECK(static_cast<int>(qec::shot_status::unexplained) == 2);

    using type = decode::parameter_type;
    const decode::parameter_spec spec{"mode", type::word, std::string("a"), "help", 1, 2, {"a"}};
    CHECK(spec.name == "mode" && spec.type == type::word && spec.default_value);
    CHECK(spec.help == "help" && spec.least == 1 && spec.most == 2 && spec.choices.size() == 1);
    const std::vector<decode::parameter_spec> specs{{"on", type::flag, true},
                                                    {"count", type::integer, int64_t{1}},
                                                    {"rate", type::real, 0.5},
                                                    {.name = "rates", .type = type::reals},
                                                    spec};
    const decode::parameter_set set("owner", specs, {{"count", int64_t{-3}}});
    CHECK(set.get<bool>("on") && set.get<int64_t>("count") == -3 && set.get<double>("rate") == 0.5);
    CHECK(set.has("mode") && set.get<std::string>("mode") == "a");
    CHECK(!set.find<std::vector<double>>("rates"));
    try {
        set.refuse("count", "is negative");
    } catch (const std::invalid_argument&) {
    }

    const decode::factory kind{"copying", "summary", specs, false,          true,
                               false,     true,      false, refuse_nothing, make_copying_plan};
    CHECK(kind.name == "copying" && kind.summary == "summary" && kind.parameters.size() == 5);
    CHECK(!kind.runs_on_cuda && kind.counts_iterations && !kind.is_quick_on_host);
    CHECK(kind.never_gives_up && !kind.chooses_parts);
    CHECK(kind.refusal == refuse_nothing && kind.make_plan == make_copying_plan);
    decode::register_decoder({.name = "copying", .make_plan = make_copying_plan},
                             decode::interface_version);
}

void check_models() {
    const qec::circuit circuit = qec::circuit::from_file("surface.stim");
    CHECK(circuit.num_measurements() == 33 && circuit.num_sweep_bits() == 0);
    CHECK(circuit.num_detectors() == 24 && circuit.num_observables() == 1);
    CHECK(qec::circuit::from_text(circuit.text()).round_sizes() == circuit.round_sizes());
    CHECK(qec::circuit::builtin("surface", {3, 3, 0.01, "Z"}).text() == circuit.text());
    const qec::model model = qec::model::from_circuit(circuit);
    CHECK(model.num_detectors() == 24 && model.num_observables() == 1 && model.circuit());
    CHECK(model.detector_bytes() == 3 && model.observable_bytes() == 1);
    CHECK(model.round_sizes().size() == 4 && model.one_basis("Z").num_detectors() == 16);
    const qec::model line = qec::model::from_matrices({{0, 1}, {1, 2}}, {{0}}, {0.1, 0.12, 0.15});
    CHECK(line.errors().detectors == rows{{0}, {0, 1}, {1}});
    CHECK(line.parts().probabilities.size() == 3);
    CHECK(qec::model::from_dem_text(line.text()).num_errors() == 3);
}

template <class Block>
bool has_sizes(const std::shared_ptr<Block>& block, int input, int output) {
    return (input == 0 || block->input_signature()->sizeof_stream_item(0) == input) &&
           (output == 0 || block->output_signature()->sizeof_stream_item(0) == output);
}

void check_blocks() {
    const qec::circuit circuit = qec::circuit::from_file("surface.stim");
    const qec::model model = qec::model::from_circuit(circuit);
    const std::vector<std::vector<gr_complex>> samples{{1, 1}};
    CHECK(has_sizes(qec::add::make(qec::number_type::complex64), 8, 8));
    CHECK(has_sizes(qec::add::make(qec::number_type::float32), 4, 4));
    CHECK(has_sizes(qec::add::make(qec::number_type::int32), 4, 4));
    CHECK(has_sizes(qec::add::make(qec::number_type::int16, {.vlen = 3, .stream = host}), 6, 6));
    CHECK(has_sizes(qec::bit_rates::make(9, 40, host), 2, 36));
    CHECK(has_sizes(qec::bitwise_xor::make(3, host), 3, 3));
    CHECK(has_sizes(qec::copy::make(3, host), 3, 3));
    CHECK(has_sizes(qec::deinterleave::make(3, 2, {.blocksize = 4}), 3, 3));
    CHECK(has_sizes(qec::delay::make(3, 5, host), 3, 3));
    CHECK(has_sizes(qec::detection_events::make(circuit, {host}), 5, 3));
    CHECK(has_sizes(qec::detection_events::make(rows{{0, 8}}, 9, {host}), 2, 1));
    CHECK(has_sizes(qec::interleave::make(3, 2, {.blocksize = 4}), 3, 3));
    CHECK(has_sizes(qec::null_sink::make(3, host), 3, 0));
    CHECK(has_sizes(qec::null_source::make(3, host), 0, 3));
    CHECK(has_sizes(qec::pack_bits::make(9, host), 9, 2));
    CHECK(has_sizes(qec::readout_discriminator::make(samples, {0}, {.stream = host}), 16, 1));
    CHECK(has_sizes(qec::remote_decoder::make(17, 9, {.decoder_id = 1}), 3, 2));
    CHECK(has_sizes(qec::ring_client::make("f", 3, 5, {.key = 1}), 3, 5));
    CHECK(has_sizes(qec::select_bits::make(9, {8}, host), 2, 1));
    CHECK(has_sizes(qec::shot_file_sink::make("out.b8", 9, {.format = "b8"}), 2, 0));
    CHECK(has_sizes(qec::stream_to_vector::make(3, 2, host), 3, 6));
    CHECK(has_sizes(qec::unpack_bits::make(9, host), 2, 9));
    CHECK(has_sizes(qec::vector_to_stream::make(3, 2, host), 6, 3));

    const qec::head::sptr head = qec::head::make(3, 5, host);
    head->reset();
    const qec::throttle::sptr throttle = qec::throttle::make(3, 1e3, host);
    throttle->set_rate(1e6);
    const auto product = qec::multiply_const::make(qec::number_type::int8, 2, {.vlen = 3});
    product->set_constant(3);
    CHECK(has_sizes(head, 3, 3) && has_sizes(throttle, 3, 3) && has_sizes(product, 3, 3));
    CHECK(static_cast<const qec::placed_block&>(*head).device() == "host");

    CHECK(qec::circuit_sampler::make(circuit, {.seed = 7})->seed() == 7);
    CHECK(qec::readout_simulator::make(samples, samples, 0.1, {.seed = 7})->seed() == 7);
    const auto rounds = qec::round_sampler::make(model, {.seed = 7});
    CHECK(rounds->seed() == 7 && rounds->shot_rounds() == 4);
    const auto windows = qec::window_decoder::make(model, {.name = "pymatching"});
    CHECK(windows->decoder_name() == "pymatching" && !windows->method().empty());
    CHECK(windows->shot_rounds() == 4 && windows->backlog() == 0 && windows->most_backlog() == 0);
    CHECK(qec::device_dispatcher::make({.device = "host"})->counters().calls == 0);
    CHECK(qec::ring_tap::make({.function = "f"})->num_dropped() == 0);
}

void check_a_flowgraph() {
    const qec::model model = qec::model::from_dem_file("independent.dem");
    const auto sampler = qec::model_sampler::make(model, {.num_shots = 1234, .seed = 7});
    const auto decoder = qec::decoder::make(model, {.name = "copying"});
    const auto counter = qec::error_counter::make(4, {.with_status = false});
    const auto source = qec::shot_file_source::make("surface.b8", 24, {.format = "b8"});
    const auto probe = qec::rate_probe::make(3, {.period = 0.1});
    const auto flowgraph = gr::make_top_block("decoding");
    flowgraph->connect(sampler, 0, decoder, 0);
    flowgraph->connect(decoder, 0, counter, 0);
    flowgraph->connect(sampler, 1, counter, 1);
    flowgraph->connect(source, 0, probe, 0);
    qec::run(flowgraph);
    const qec::error_counts counts = counter->counts();
    CHECK(sampler->seed() == 7 && counts.shots == 1234 && counts.failures() == 0);
    CHECK(counts.failure_rate() == 0 && counts.interval(0.9).second < counts.interval().second);
    CHECK(decoder->decoder_name() == "copying" && !decoder->method().empty());
    CHECK(decoder->shots_by_member().size() == 1 && decoder->shots_sent_to_cpu() == 0);
    CHECK(source->count_shots() == 128 && probe->num_items() == 128);
    CHECK(probe->rate() >= 0 && probe->average_rate() > 0);
}

gr::io_signature::sptr one_byte() { return gr::io_signature::make(1, 1, 1); }

/// The blocks below are compiled and made, but not run. The outside module runs one of its own.
struct general_block final : qec::gpu_block {
    general_block() : gr::block("general", one_byte(), one_byte()), gpu_block(host, 2) {}
    void acquire() override { where().activate(); }
    void begin() override { finish_queue(); }
    void need(int count, gr_vector_int& required) override { required[0] = count; }
    int work(int count, gr_vector_int&, gr_vector_const_void_star&, gr_vector_void_star&) override {
        wait_for_work(queue());
        mark_work_done(queue());
        consume(0, count);
        consume_each(0);
        produce(0, count);
        return should_stop() || queue_index() > 1 ? WORK_DONE : WORK_CALLED_PRODUCE;
    }
    void end(bool) override {}
};

template <class Base>
struct fixed_rate_block final : Base {
    fixed_rate_block() : gr::block("fixed_rate", one_byte(), one_byte()), Base(host, 2) {}
    int work(int count, gr_vector_const_void_star&, gr_vector_void_star&) override { return count; }
};

struct block_with_ports final : gr::block {
    block_with_ports()
        : gr::block("with_ports", qec::gpu_ports::signature(one_byte()),
                    qec::gpu_ports::signature(one_byte())),
          ports(*this, host) {}
    bool check_topology(int, int) override { return ports.check_topology(); }
    bool start() override { return ports.start(); }
    bool stop() override { return ports.stop(); }
    int general_work(int count, gr_vector_int&, gr_vector_const_void_star&,
                     gr_vector_void_star&) override {
        const std::unique_ptr<gpu::queue> queue = ports.where().make_queue();
        ports.wait_for_work(*queue, count);
        ports.mark_work_done(*queue);
        ports.consume(0, count);
        ports.produce(0, count);
        return ports.fail();
    }
    qec::gpu_ports ports;
};

void check_block_bases() {
    using gnuradio::make_block_sptr;
    CHECK(make_block_sptr<general_block>()->device() == "host");
    CHECK(make_block_sptr<fixed_rate_block<qec::gpu_sync_block>>()->relative_rate() == 1);
    CHECK(make_block_sptr<fixed_rate_block<qec::gpu_decim_block>>()->relative_rate() == 0.5);
    CHECK(make_block_sptr<fixed_rate_block<qec::gpu_interp_block>>()->relative_rate() == 2);
    CHECK(!make_block_sptr<block_with_ports>()->ports.where().is_cuda());
}

void check_devices() {
    gpu::device& device = gpu::open_device("host");
    CHECK(device.name() == "host" && &device.whole() == &device);
    CHECK(device.properties().memory_bytes > 0 && device.allocate_ring(1 << 21));
    const std::unique_ptr<gpu::queue> queue = device.make_queue();
    const gpu::memory from = device.allocate(4);
    const gpu::memory to = device.pin(device.allocate(4), 4);
    queue->fill(from.get(), 7, 4);
    queue->copy(to.get(), from.get(), 4);
    const gpu::event_ptr event = queue->record();
    queue->wait(event);
    queue->finish();
    event->wait();
    CHECK(to.get()[3] == 7 && event->wait_for(std::chrono::seconds(1)) && event->seen_finished());
    CHECK(&queue->owner() == &device);
    static_assert(requires { device.wrap_stream(queue->stream()); });

    const gpu::mesh mesh("host,host", {.num_queues = 3});
    CHECK(mesh.name() == "host,host" && mesh.size() == 2 && mesh.num_queues() == 3);
    gpu::mesh_queue& commands = mesh.queue(gpu::queue_id{1});
    const gpu::mesh_buffer buffer = mesh.allocate(2);
    const std::vector<uint8_t> data{1, 2, 3, 4};
    commands.write(buffer, std::span(data).first(2), gpu::layout::replicated, {0, 2});
    commands.write(buffer, data, gpu::layout::sharded);
    commands.run([&](gpu::queue& on, size_t member) { on.fill(buffer.address(member), 9, 1); },
                 {.begin = 1});
    commands.wait(commands.record(gpu::event_scope::queues_only));
    const gpu::mesh_reading reading = commands.read(buffer);
    const gpu::mesh_event done = commands.record(gpu::event_scope::queues_and_host);
    done.synchronize();
    commands.finish();
    CHECK(done.query() && reading.landed().wait_for(std::chrono::seconds(60)));
    CHECK(std::ranges::equal(reading.get(), std::vector<uint8_t>{1, 2, 9, 4}));
    CHECK(buffer.shard_bytes() == 2 && !mesh.member(1).is_cuda());
}

struct team_function {
    static constexpr unsigned num_threads = 32;
    QEC_HOST_DEVICE void operator()(ring::call& call, const gpu::team& team) const {
        if (!team.sync(false) && team.rank == 0)
            call.status = ring::status::ok;
    }
};

struct forwarding_step {
    QEC_HOST_DEVICE bool operator()(ring::mailbox& box) const {
        ring::message oldest{};
        if (!box.peek(oldest))
            return false;
        const ring::kernel_id next = box.find("next");
        const ring::send_result result =
            next == ring::kernel_id::none
                ? box.send("other", oldest.data, oldest.num_bytes)
                : box.send(oldest.sender, oldest.data, oldest.num_bytes, oldest.request);
        if (result == ring::send_result::full)
            return false;
        if (result == ring::send_result::too_long || result == ring::send_result::no_such_kernel)
            ring::mailbox::finish(*oldest.request);
        box.pop();
        return result == ring::send_result::sent;
    }
};

void check_handlers() {
    static_assert(ring::function_id("a") == 0xE40C292C);
    static_assert(ring::status::ok == 0 && ring::status::unknown_key == 1 &&
                  ring::status::bad_request == 2 && ring::status::internal_error == 3);
    alignas(8) uint8_t bytes[16] = {5};
    CHECK_STRUCT(ring::call, FIELD(args, nullptr, bytes), FIELD(result, nullptr, bytes + 8),
                 FIELD(num_arg_bytes, 0, 1), FIELD(result_capacity, 0, 2), FIELD(function_id, 0, 3),
                 FIELD(status, 0, 4), FIELD(num_result_bytes, 0, 5));
    CHECK(ring::call{bytes, nullptr, 8}.key() == 5);

    const ring::named_kernel kernel{"first", ring::make_resident_kernel(forwarding_step{}), 8, 16};
    CHECK(kernel.name == "first" && kernel.capacity == 8 && kernel.message_bytes == 16);
    const ring::graph_function graph{[](gpu::queue&, ring::call*) {}, 2};
    const ring::kernel_function kernels{"first", {kernel}, 3};
    CHECK(graph.capture && graph.num_workers == 2);
    CHECK(kernels.receiver == "first" && kernels.kernels.size() == 1 && kernels.num_workers == 3);
    const ring::action actions[] = {ring::host_function(), graph, kernels,
                                    ring::device_functions<team_function>::bind(team_function{})};
    const auto& bound = std::get<ring::device_function>(actions[3]);
    CHECK(bound.index == 0 && !bound.object.empty() && bound.shared_bytes == 0 && !bound.sequel);

    ring::routing_table table =
        ring::routing_table::builder().add(kernel).build(gpu::open_device("host"));
    table.start();
    table.stop("first");
    table.stop();
    const ring::kernel_report report = table.report("first");
    CHECK(report.state == gpu::kernel_state::stopped);
    CHECK(report.num_received + report.num_sent + report.num_pushed_back == 0);
}

void check_a_server() {
    bool was_asked = false;
    const ring::handler how = [&](const ring::site& site) -> ring::action {
        site.kept.push_back(site.device.allocate(8));
        was_asked = site.is_host_dispatcher;
        return ring::host_function([](ring::call&) {});
    };
    const auto transport = qec::ring_transport::make("udp", {.arguments = {"--port=0"}});
    const auto loop = qec::host_dispatcher::make({.device = "host"});
    const auto handler =
        qec::decoder_handler::make(qec::model::from_dem_file("line.dem"), {.decoder_id = 4});
    const auto flowgraph = gr::make_top_block("server");
    flowgraph->msg_connect(transport, "ring", loop, "ring");
    flowgraph->msg_connect(loop, "calls", handler, "calls");
    flowgraph->msg_connect(loop, "calls", qec::echo_handler::make("echo", {.key = 1}), "calls");
    flowgraph->msg_connect(loop, "calls", qec::ring_handler::make("f", how, {.key = 1}), "calls");
    flowgraph->start();

    qec::decoder_client client(transport->endpoint(), {.timeout = 60});
    const uint8_t shot[] = {1};
    client.reset(4);
    client.enqueue(4, shot, 2);
    CHECK(client.get_corrections(4, 1, false) == std::vector<uint8_t>{1});
    int32_t status = 0;
    try {
        client.get_corrections(4, 5);
    } catch (const qec::call_error& error) {
        status = error.status;
    }
    CHECK(status == ring::status::bad_request);
    flowgraph->stop();
    qec::wait(flowgraph);

    const ring::counters counted = transport->counters();
    CHECK(was_asked && handler->counts().decodes == 1 && loop->counters().calls >= 4);
    CHECK(counted.calls >= 4 && counted.failed_calls >= 1 && counted.latency(50) >= 0);
    CHECK(counted.skipped + counted.short_frames + counted.oversize_frames == 0);
    CHECK(counted.truncated_frames + counted.bad_magic_frames + counted.unknown_frames == 0);
    CHECK(counted.overruns + counted.unsent_replies + counted.fires + counted.relaunches == 0);
    CHECK(counted.launch_status == 0);
}

} // namespace

int main() {
    check_options();
    check_decoder_interface();
    check_models();
    check_blocks();
    check_a_flowgraph();
    check_block_bases();
    check_devices();
    check_handlers();
    check_a_server();
    if (num_failures == 0)
        std::cout << "all checks passed\n";
    return num_failures;
}
