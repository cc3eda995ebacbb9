#include <benchmark/benchmark.h>

static int count_primes(int limit) {
    int count = 0;
    for (int n = 2; n < limit; n++) {
        int divisor = 2;
        while (divisor < n && n % divisor) divisor++;
        count += n % divisor != 0 || divisor == n;
    }
    return count;
}

static void BM_CountPrimes(benchmark::State &state) {
    for (auto _ : state) {
        int count = count_primes(state.range(0));
        benchmark::DoNotOptimize(count);
    }
    state.SetItemsProcessed(state.iterations() * state.range(0));
}

BENCHMARK(BM_CountPrimes)->Arg(1000)->Arg(10000)->Unit(benchmark::kMicrosecond);
BENCHMARK_MAIN();
