// Mirrors a GRAY8 image and adds `a` to it:  gpukernel location=mirror.cu function=mirror a=10
extern "C" __global__ void mirror(const GpuflowBuffer *buffers) {
  const GpuflowBuffer &buffer = buffers[blockIdx.z];
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= buffer.width() || y >= buffer.height()) return;
  const int sample = buffer.in<uint8_t>(y)[buffer.width() - 1 - x] + (int)buffer.a();
  buffer.out<uint8_t>(y)[x] = min(max(sample, 0), 255);
}
