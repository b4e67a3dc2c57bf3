// For the tests of the CUDA API, which load it in each form that nvcc makes.
extern "C" __global__ void axpy(int a, const int *x, int *y, long long count) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

// Gives the shape of its launch, by way of the last word of `bytes` of shared memory.
extern "C" __global__ void shape(unsigned *out, int bytes) {
  extern __shared__ unsigned shared[];
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
  volatile unsigned *last = shared + bytes / 4 - 1;
  *last = gridDim.x;
  out[0] = *last, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}
