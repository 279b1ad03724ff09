// real: 11.8
// patched: 12.0 13.2
// flags: -rdc=true
#include "show.h"

extern texture<float, 2> image;

__global__ void read(float *out) { *out = tex2D(image, 3.25f, 0.75f); }

texture<float, 2> image;

int main() {
    float *out = managed<float>(1), *data, values[256];
    for (int at = 0; at < 256; ++at) values[at] = at;
    cudaMalloc(&data, sizeof values), cudaMemcpy(data, values, sizeof values, cudaMemcpyDefault);
    show("bind", cudaBindTexture2D(0, image, data, 128, 2, 512));
    read<<<1, 1>>>(out);
    cudaDeviceSynchronize(), show("point", *out);
    image.filterMode = cudaFilterModeLinear;
    read<<<1, 1>>>(out);
    cudaDeviceSynchronize(), show("linear", *out);
}
