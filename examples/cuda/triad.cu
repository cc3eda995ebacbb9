// Memory bandwidth of each visible GPU: a[i] = b[i] + 3 c[i], timed with CUDA events.
//
//   triad MIB RESULTS_JSON SOCKET

#include <cuda_runtime.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int kThreads = 256;
constexpr int kRounds = 10;
constexpr double kBytesPerRound = 200e9;  // a tenth of a second or more, even on the fastest card

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

// One connection a message, and no reply.
static void tell_sampler(const char *path, const char *message) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int line = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(line, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0 ||
        write(line, message, std::strlen(message)) < 0) {
        std::perror(path);
    }
    close(line);
}

__global__ void fill(float *values, float value, size_t count) {
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) values[i] = value;
}

__global__ void triad(float *a, const float *b, const float *c, size_t count) {
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) a[i] = b[i] + 3 * c[i];
}

struct Gpu {
    float *a, *b, *c;
    cudaEvent_t began, ended;
};

int main(int argc, char **argv) {
    const size_t bytes = argc == 4 ? std::strtoull(argv[1], nullptr, 10) << 20 : 0;
    if (bytes == 0) {
        std::fprintf(stderr, "usage: triad MIB RESULTS_JSON SOCKET\n");
        return 2;
    }
    const size_t count = bytes / sizeof(float);
    const unsigned blocks = (count + kThreads - 1) / kThreads;
    const int launches = 1 + kBytesPerRound / (3.0 * bytes);

    int visible = 0;
    check(cudaGetDeviceCount(&visible));
    std::vector<Gpu> gpus(visible);
    auto on_each = [&](auto action) {
        for (int index = 0; index < visible; index++) {
            check(cudaSetDevice(index));
            action(gpus[index]);
            check(cudaGetLastError());
        }
    };
    on_each([&](Gpu &gpu) {
        for (float **array : {&gpu.a, &gpu.b, &gpu.c}) check(cudaMalloc(array, bytes));
        for (cudaEvent_t *event : {&gpu.began, &gpu.ended}) check(cudaEventCreate(event));
        fill<<<blocks, kThreads>>>(gpu.b, 1, count);
        fill<<<blocks, kThreads>>>(gpu.c, 2, count);
        triad<<<blocks, kThreads>>>(gpu.a, gpu.b, gpu.c, count);  // loads the kernel
        check(cudaDeviceSynchronize());
    });

    tell_sampler(argv[3], "start");  // creating contexts and arrays is no part of the work
    std::vector<double> rates(kRounds);
    for (double &rate : rates) {
        on_each([&](Gpu &gpu) { check(cudaEventRecord(gpu.began)); });
        for (int launch = 0; launch < launches; launch++) {
            on_each([&](Gpu &gpu) { triad<<<blocks, kThreads>>>(gpu.a, gpu.b, gpu.c, count); });
        }
        on_each([&](Gpu &gpu) { check(cudaEventRecord(gpu.ended)); });
        on_each([&](Gpu &gpu) {
            float milliseconds = 0;
            check(cudaEventSynchronize(gpu.ended));
            check(cudaEventElapsedTime(&milliseconds, gpu.began, gpu.ended));
            rate += 3.0 * bytes * launches / (milliseconds / 1000);
        });
    }
    tell_sampler(argv[3], "stop");

    on_each([&](Gpu &gpu) {
        float last = 0;
        check(cudaMemcpy(&last, gpu.a + count - 1, sizeof last, cudaMemcpyDeviceToHost));
        if (last != 7) {
            std::fprintf(stderr, "wrong result: %g, not 7\n", last);
            std::exit(1);
        }
    });

    FILE *results = std::fopen(argv[2], "w");
    if (!results) {
        std::perror(argv[2]);
        return 1;
    }
    std::fprintf(results, R"([{"name": "all GPUs", "metric": "bandwidth", "unit": "B/s", "samples": [)");
    for (int round = 0; round < kRounds; round++) {
        std::fprintf(results, "%s%.0f", round ? ", " : "", rates[round]);
    }
    std::fprintf(results, "]}]\n");
    return std::fclose(results) != 0;
}
