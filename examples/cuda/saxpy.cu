#include <cstdio>
#include <cstdlib>

__global__ void saxpy(int count, float a, const float *x, float *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    y[i] += a * x[i];
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

int main(int argc, char **argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 1000;
  float *x, *y;
  check(cudaMallocManaged(&x, count * sizeof(float)));
  check(cudaMallocManaged(&y, count * sizeof(float)));
  for (int i = 0; i < count; ++i)
    x[i] = i % 100, y[i] = 1;

  saxpy<<<(count + 255) / 256, 256>>>(count, 2, x, y);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int i = 0; i < count; ++i)
    wrong += y[i] != 2 * (i % 100) + 1;
  check(cudaFree(x));
  check(cudaFree(y));
  std::printf("%d of %d wrong\n", wrong, count);
  return wrong != 0;
}
