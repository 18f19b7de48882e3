// The program `decoding_server`, which serves the decoders of a YAML configuration over rings. Its
// flags, its output and its main loop are in the library, under server/.

#include "server/server.h"

int main(int argc, char** argv) { return gr::qec::server::run({argv + 1, argv + argc}); }
