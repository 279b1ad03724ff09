// real: 12.9
// patched: 12.2 12.4
#include <cuda/ptx>

#include "show.h"

// Each block hands a value to its neighbour, and copies what it got out of shared memory in bulk.
__global__ void __cluster_dims__(2, 1, 1) ordered(unsigned *out) {
    __shared__ alignas(16) unsigned tile[4];
    unsigned *other = (unsigned *)__cluster_map_shared_rank(tile, blockIdx.x ^ 1);
    cuda::ptx::fence_mbarrier_init(cuda::ptx::sem_release, cuda::ptx::scope_cluster);
    cuda::ptx::barrier_cluster_arrive(cuda::ptx::sem_relaxed);
    cuda::ptx::barrier_cluster_wait(cuda::ptx::sem_acquire);
    for (int at = 0; at < 4; ++at) other[at] = 10 * blockIdx.x + at + 1;
    cuda::ptx::barrier_cluster_arrive();
    cuda::ptx::barrier_cluster_wait();
    cuda::ptx::fence_proxy_alias();
    cuda::ptx::fence_proxy_async();
    cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
    cuda::ptx::fence_proxy_async(cuda::ptx::space_cluster);
    cuda::ptx::fence_proxy_async(cuda::ptx::space_global);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;"
                 :: "l"(out + 4 * blockIdx.x), "r"((unsigned)__cvta_generic_to_shared(tile)) : "memory");
    cuda::ptx::cp_async_bulk_commit_group();
    cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<0>());
    cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<0>{});
}

__global__ void registers(unsigned *out) {
    out[0] = cuda::ptx::get_sreg_aggr_smem_size();
    out[1] = cuda::ptx::get_sreg_current_graph_exec() != 0;
}

int main() {
    unsigned *out = managed<unsigned>(10);
    ordered<<<2, 1>>>(out);
    registers<<<1, 1, 96>>>(out + 8);
    show("status", cudaDeviceSynchronize());
    show_all("values", out, 10);
}
