// real: 12.9
// patched: 13.0
// real-flags: -arch=compute_60
#include <cuda_runtime.h>

#include "show.h"

__global__ void together(const float *in, int count, float *out) {
    if (threadIdx.x >= 80) return;
    float value = 0;
    if (threadIdx.x < count) value = in[threadIdx.x] / in[count - 1 - threadIdx.x];
    for (int lanes = 8; lanes > 0; lanes /= 2) value += __shfl_xor(value, lanes, 16);
    value += __shfl_up(value, 3, 16) + __shfl_down(value, 5, 16) + __shfl(value, 2);
    out[threadIdx.x] = value + __popc(__ballot(threadIdx.x % 3)) + __any(value > 99) + __all(value > 1);
}

template <typename T> __device__ T sum(T value) {
    for (int lanes = 4; lanes > 0; lanes /= 2) value += __shfl_xor(value, lanes);
    return value;
}

// The lanes part and meet again before each call, in a loop, a division's slow path and an atomic.
__global__ void apart(const float *in, int *counter, float *out) {
    const int lane = threadIdx.x % 32;
    float value = in[threadIdx.x];
    if (lane < 8) {
        for (int step = 0; step < lane; ++step) value = sqrtf(value) / (step + 1e-39f * lane + 1);
        value = sum(value) + __shfl(short(lane), 3);
    } else if (lane < 24) {
        if (lane % 2) atomicAdd(counter, 1);
        value = sum(double(value)) + __shfl_up(value, 1, 8) + __shfl_down((long long)lane, 2, 8);
        value += __popc(__ballot(lane % 3 == 0 && value > 2)) + __any(lane == 30) + __all(lane >= 8);
    }
    for (int step = 0; step < lane / 8; ++step) value += sum(step + lane) + __popc(__ballot(1));
    __syncthreads();
    out[threadIdx.x] = value;
}

__device__ int scan(int value) {
    for (int step = 1; step < 32; step *= 2)
        asm("{ .reg .s32 other; .reg .pred valid;\n\tshfl.up.b32 other|valid, %0, %1, 0;"
            "@valid add.s32 %0, other, %0; }" : "+r"(value) : "r"(step));
    return value;
}

__global__ void in_ptx(float *out) {
    int value = scan(threadIdx.x), odd = 0;
    if (threadIdx.x % 32 < 11) value = scan(value);
    else asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; vote.ballot.b32 %0, p; shfl.idx.b32 %1, %1, 11, 31; }"
                      : "=r"(odd), "+r"(value) : "r"(value & 1));
    out[threadIdx.x] = value + 65536 * __popc(odd);
}

int main() {
    float *in = managed<float>(96), *out = managed<float>(96);
    for (int at = 0; at < 96; ++at) in[at] = at % 7 ? at * 0.37f : 1e-30f;
    for (int count : {1, 20, 77}) {
        together<<<1, 96>>>(in, count, out);
        show("status", cudaDeviceSynchronize()), show_all("together", out, 80);
    }
    for (int threads : {32, 40, 96}) {
        apart<<<1, threads>>>(in, managed<int>(1), out);
        show("status", cudaDeviceSynchronize()), show_all("apart", out, threads);
        in_ptx<<<1, threads>>>(out);
        show("status", cudaDeviceSynchronize()), show_all("in PTX", out, threads);
    }
}
