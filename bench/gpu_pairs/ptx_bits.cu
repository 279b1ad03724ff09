// real: 13.2
// patched: 12.0 12.9
#include <cuda/ptx>

#include "show.h"

const int SLOTS = 48, THREADS = 32 * 40;

__global__ void bits(unsigned long long *out) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, count = thread % 71;
    const uint64_t mixed = thread * 0x9e3779b97f4a7c15ull >> thread % 64, wide = thread & 64 ? ~mixed : mixed;
    const uint32_t a = uint32_t(wide), b = thread * 2654435761u;
    out += thread * SLOTS;
    *out++ = cuda::ptx::bfind(a);
    *out++ = cuda::ptx::bfind(int32_t(a));
    *out++ = cuda::ptx::bfind(wide);
    *out++ = cuda::ptx::bfind(int64_t(wide));
    *out++ = cuda::ptx::bfind(uint16_t(a));
    *out++ = cuda::ptx::bfind_shiftamt(a);
    *out++ = cuda::ptx::bfind_shiftamt(int32_t(a));
    *out++ = cuda::ptx::bfind_shiftamt(wide);
    *out++ = cuda::ptx::bfind_shiftamt(int64_t(wide));
    *out++ = cuda::ptx::bfind_shiftamt(uint16_t(a));
    *out++ = cuda::ptx::bmsk_clamp(count, thread % 37);
    *out++ = cuda::ptx::bmsk_wrap(count, thread % 37);
    *out++ = cuda::ptx::prmt(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_f4e(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_b4e(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_rc8(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_ecl(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_ecr(a, b, b >> 9);
    *out++ = cuda::ptx::prmt_rc16(a, b, b >> 9);
    *out++ = cuda::ptx::prmt(float(a), float(b), b >> 9);
    *out++ = cuda::ptx::shl(uint16_t(a), count);
    *out++ = cuda::ptx::shl(int16_t(a), count);
    *out++ = cuda::ptx::shl(a, count);
    *out++ = cuda::ptx::shl(int32_t(a), count);
    *out++ = cuda::ptx::shl(wide, count);
    *out++ = cuda::ptx::shl(int64_t(wide), count);
    *out++ = cuda::ptx::shl((long long)wide, count);
    *out++ = cuda::ptx::shr(uint16_t(a), count);
    *out++ = cuda::ptx::shr(int16_t(a), count);
    *out++ = cuda::ptx::shr(a, count);
    *out++ = cuda::ptx::shr(int32_t(a), count);
    *out++ = cuda::ptx::shr(wide, count);
    *out++ = cuda::ptx::shr(int64_t(wide), count);
    *out++ = cuda::ptx::shr((long long)wide, count);
    *out++ = __float_as_uint(cuda::ptx::shr(-float(a), count));
    *out++ = __nv_bswap16(uint16_t(a)), *out++ = __nv_bswap32(a), *out++ = __nv_bswap64(wide);
    *out++ = cuda::ptx::elect_sync(~0u);
    if (thread % 3 == 0) cuda::ptx::exit();
    *out++ = 1;
}

__global__ void stop() { cuda::ptx::trap(); }

int main() {
    auto *out = managed<unsigned long long>(THREADS * SLOTS);
    bits<<<THREADS / 32, 32>>>(out);
    show("status", cudaDeviceSynchronize());
    for (int thread = 0; thread < THREADS; ++thread) show_all("bits", out + thread * SLOTS, SLOTS);
    stop<<<1, 1>>>();
    show("trap", cudaDeviceSynchronize());
}
