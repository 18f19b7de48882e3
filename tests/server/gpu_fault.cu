// Preloaded into a server: makes its GPU fault once the file that $FAULT_TRIGGER names is there.

#include <unistd.h>

#include <cstdlib>
#include <thread>

namespace {

__global__ void fault() { __trap(); }

__attribute__((constructor)) void await_trigger() {
    std::thread([] {
        while (access(std::getenv("FAULT_TRIGGER"), F_OK) != 0)
            usleep(10'000);
        cudaStream_t stream = nullptr;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        fault<<<1, 1, 0, stream>>>();
    }).detach();
}

} // namespace
