// real: 12.9
// patched: 11.8 12.2 12.4
#include <cuda/ptx>

#include "show.h"

#define KEEP(value) *out++ = (value), *out++ = sizeof(value)
const int SLOTS = 128, THREADS = 2 * 3 * 8, BLOCKS = 4 * 2 * 2;

__global__ void __cluster_dims__(2, 2, 1) registers(unsigned long long *out) {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    out += (block * THREADS + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) * SLOTS;
    KEEP(cuda::ptx::get_sreg_tid_x());
    KEEP(cuda::ptx::get_sreg_tid_y());
    KEEP(cuda::ptx::get_sreg_tid_z());
    KEEP(cuda::ptx::get_sreg_ntid_x());
    KEEP(cuda::ptx::get_sreg_ntid_y());
    KEEP(cuda::ptx::get_sreg_ntid_z());
    KEEP(cuda::ptx::get_sreg_ctaid_x());
    KEEP(cuda::ptx::get_sreg_ctaid_y());
    KEEP(cuda::ptx::get_sreg_ctaid_z());
    KEEP(cuda::ptx::get_sreg_nctaid_x());
    KEEP(cuda::ptx::get_sreg_nctaid_y());
    KEEP(cuda::ptx::get_sreg_nctaid_z());
    KEEP(cuda::ptx::get_sreg_laneid());
    KEEP(cuda::ptx::get_sreg_nsmid());
    KEEP(cuda::ptx::get_sreg_gridid());
    KEEP(cuda::ptx::get_sreg_lanemask_eq());
    KEEP(cuda::ptx::get_sreg_lanemask_le());
    KEEP(cuda::ptx::get_sreg_lanemask_lt());
    KEEP(cuda::ptx::get_sreg_lanemask_ge());
    KEEP(cuda::ptx::get_sreg_lanemask_gt());
    KEEP(cuda::ptx::get_sreg_total_smem_size());
    KEEP(cuda::ptx::get_sreg_dynamic_smem_size());
    KEEP(cuda::ptx::get_sreg_clusterid_x());
    KEEP(cuda::ptx::get_sreg_clusterid_y());
    KEEP(cuda::ptx::get_sreg_clusterid_z());
    KEEP(cuda::ptx::get_sreg_nclusterid_x());
    KEEP(cuda::ptx::get_sreg_nclusterid_y());
    KEEP(cuda::ptx::get_sreg_nclusterid_z());
    KEEP(cuda::ptx::get_sreg_cluster_ctaid_x());
    KEEP(cuda::ptx::get_sreg_cluster_ctaid_y());
    KEEP(cuda::ptx::get_sreg_cluster_ctaid_z());
    KEEP(cuda::ptx::get_sreg_cluster_nctaid_x());
    KEEP(cuda::ptx::get_sreg_cluster_nctaid_y());
    KEEP(cuda::ptx::get_sreg_cluster_nctaid_z());
    KEEP(cuda::ptx::get_sreg_cluster_ctarank());
    KEEP(cuda::ptx::get_sreg_cluster_nctarank());
    KEEP(cuda::ptx::get_sreg_is_explicit_cluster());
}

// These differ from run to run, so each is set against the register itself.
#define BETWEEN(wrapper, type, text, kind) { \
    type before, after; \
    asm volatile(text : kind(before)); \
    const auto value = wrapper; \
    asm volatile(text : kind(after)); \
    *out++ = type(value - before) <= type(after - before), *out++ = sizeof value; }

__global__ void changing(unsigned long long *out) {
    out += blockIdx.x * 16;
    BETWEEN(cuda::ptx::get_sreg_smid(), uint32_t, "mov.u32 %0, %%smid;", "=r")
    BETWEEN(cuda::ptx::get_sreg_warpid(), uint32_t, "mov.u32 %0, %%warpid;", "=r")
    BETWEEN(cuda::ptx::get_sreg_clock(), uint32_t, "mov.u32 %0, %%clock;", "=r")
    BETWEEN(cuda::ptx::get_sreg_clock_hi(), uint32_t, "mov.u32 %0, %%clock_hi;", "=r")
    BETWEEN(cuda::ptx::get_sreg_clock64(), uint64_t, "mov.u64 %0, %%clock64;", "=l")
    BETWEEN(cuda::ptx::get_sreg_globaltimer(), uint64_t, "mov.u64 %0, %%globaltimer;", "=l")
    BETWEEN(cuda::ptx::get_sreg_globaltimer_lo(), uint32_t, "mov.u32 %0, %%globaltimer_lo;", "=r")
    BETWEEN(cuda::ptx::get_sreg_globaltimer_hi(), uint32_t, "mov.u32 %0, %%globaltimer_hi;", "=r")
}

int main() {
    auto *out = managed<unsigned long long>(BLOCKS * THREADS * SLOTS), *times = managed<unsigned long long>(8 * 16);
    registers<<<dim3(4, 2, 2), dim3(2, 3, 8), 96>>>(out);
    changing<<<8, 1>>>(times);
    show("status", cudaDeviceSynchronize());
    for (int thread = 0; thread < BLOCKS * THREADS; ++thread) show_all("registers", out + thread * SLOTS, SLOTS);
    show_all("changing", times, 8 * 16);
}
