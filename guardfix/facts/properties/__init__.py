"""Which device a cudaDeviceProp describes."""
