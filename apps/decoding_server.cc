#include "server/server.h"

int main(int count, char** words) { return gr::qec::server::run({words + 1, words + count}); }
