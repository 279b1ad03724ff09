// real: 11.8
// patched: 12.6 13.0
// flags: -lnpps -lnppitc -lnppc
#include <npp.h>

#include "show.h"

__global__ void fill_late(float *data, float value) {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
    data[threadIdx.x] = value + threadIdx.x;
}

void show_context() {
    NppStreamContext context;
    const int status = nppGetStreamContext(&context);
    show("context", status, context.hStream == nppGetStream(), context.nCudaDeviceId, context.nMultiProcessorCount,
         context.nMaxThreadsPerMultiProcessor, context.nMaxThreadsPerBlock, context.nSharedMemPerBlock,
         context.nCudaDevAttrComputeCapabilityMajor, context.nCudaDevAttrComputeCapabilityMinor, context.nStreamFlags);
}

int main() {
    float *data = managed<float>(64), *sum = managed<float>(1);
    int limits[3] = {}, bytes = 0;
    show_context();
    show("device", nppGetGpuName(), nppGetGpuNumSMs(), nppGetMaxThreadsPerBlock(), nppGetMaxThreadsPerSM(),
         nppGetStreamNumSMs(), nppGetStreamMaxThreadsPerSM());
    show("limits", nppGetGpuDeviceProperties(limits, limits + 1, limits + 2)), show_all("    are", limits, 3);
    show("workspace", nppsSumGetBufferSize_32f(64, &bytes)), show("    is not empty", bytes > 0);
    Npp8u *workspace = managed<Npp8u>(bytes);

    // A call on any other stream would run before the slow kernel has filled the data.
    cudaStream_t streams[2];
    for (int round = 0; round < 4; ++round) {
        cudaStream_t &stream = streams[round % 2];
        if (round < 2) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        show("set", nppSetStream(stream)), show("    is kept", nppGetStream() == stream), show_context();
        fill_late<<<1, 64, 0, stream>>>(data, 10.f * round);
        show("add", nppsAddC_32f_I(0.5f, data, 64));
        show("threshold", nppiThreshold_GT_32f_C1IR(data, 8 * sizeof(float), NppiSize{8, 8}, 50.f));
        show("sum", nppsSum_32f(data, 64, sum, workspace));
        cudaStreamSynchronize(stream), show("    is", *sum), show_all("    of", data, 64);
    }
    show("no data", nppsAddC_32f_I(1.f, nullptr, 64));
    show("default stream", nppSetStream(0)), show_context();
}
