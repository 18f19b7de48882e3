// A user's C++ flowgraph, built against the installed package.

#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/blocks/error_counter.h>
#include <gnuradio/qec/blocks/model_sampler.h>
#include <gnuradio/qec/stream/run.h>

#include <iostream>

int main() {
    namespace qec = gr::qec;
    const auto model = qec::model::from_circuit(qec::circuit::builtin("repetition"));
    const auto sampler = qec::model_sampler::make(model, {.num_shots = 1234, .seed = 1});
    const auto decoder = qec::decoder::make(model);
    const auto counter = qec::error_counter::make(model.num_observables(), {.with_status = false});
    const auto flowgraph = gr::make_top_block("consumer");
    flowgraph->connect(sampler, 0, decoder, 0);
    flowgraph->connect(decoder, 0, counter, 0);
    flowgraph->connect(sampler, 1, counter, 1);
    qec::run(flowgraph);
    std::cout << counter->counts().shots << " shots, " << counter->counts().mistakes
              << " mistakes\n";
}
