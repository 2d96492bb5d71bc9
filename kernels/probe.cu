// A kernel with a known answer, run at the first use to see that the card works.
//   out  squares (n,) float32: squares[i] = i * i
// Launch: one block of n threads.
extern "C" __global__ void probe(float* squares) {
    squares[threadIdx.x] = float(threadIdx.x * threadIdx.x);
}
