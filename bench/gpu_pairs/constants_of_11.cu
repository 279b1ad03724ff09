// real: 11.8
// patched: 12.0 13.0
#include <cuda.h>

#include "show.h"

int main() {
    cudaDeviceProp any = cudaDevicePropDontCare;
    int device = -1;
    show("any device", any.major, any.minor, any.totalGlobalMem, any.name, cudaChooseDevice(&device, &any));
    show("    is", device);
    show("targets", CU_TARGET_COMPUTE_20, CU_TARGET_COMPUTE_21);
}
