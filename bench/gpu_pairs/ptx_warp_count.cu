// real: 12.9
// patched: 12.4
#include <cuda/ptx>

#include "show.h"

__global__ void count(unsigned *out) { *out = cuda::ptx::get_sreg_nwarpid(); }

int main() {
    unsigned *out = managed<unsigned>(1);
    count<<<1, 1>>>(out);
    show("status", cudaDeviceSynchronize());
    show("warps", *out);
}
