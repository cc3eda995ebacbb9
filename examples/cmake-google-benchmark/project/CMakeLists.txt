cmake_minimum_required(VERSION 3.16)
project(primes CXX)

find_package(benchmark REQUIRED)
add_executable(bench bench.cpp)
target_link_libraries(bench benchmark::benchmark)
