#pragma once

// What the kernel leaves in an int that starts as 1, or else the negated CUDA error.
static int launch(void (*kernel)(int*), int threads = 1) {
  int value = 1, *there;
  cudaMalloc(&there, sizeof value);
  cudaMemcpy(there, &value, sizeof value, cudaMemcpyHostToDevice);
  kernel<<<1, threads>>>(there);
  cudaMemcpy(&value, there, sizeof value, cudaMemcpyDeviceToHost);
  const cudaError_t error = cudaGetLastError();
  return error ? -error : value;
}
