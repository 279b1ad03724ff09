// real: 12.6
// patched: 11.8 13.0
// flags: -lnpps -lnppc
#include <npp.h>

#include "show.h"

int main() {
    float *data = managed<float>(5000), *sum = managed<float>(1);
    size_t bytes = ~size_t(0);
    for (int at = 0; at < 5000; ++at) data[at] = at % 7;
    show("workspace", nppsSumGetBufferSize_32f(5000, &bytes)), show("    is plausible", bytes > 0 && bytes < 1 << 24);
    show("sum", nppsSum_32f(data, 5000, sum, managed<Npp8u>(bytes)));
    cudaDeviceSynchronize(), show("    is", *sum);
}
