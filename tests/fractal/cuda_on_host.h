// Just enough of CUDA and CuPy to run the generated kernel on the CPU, with bounds checks.
#include <algorithm>
#include <cmath>
#include <type_traits>

#define __device__
#define __global__
#define __shared__ static
using std::max;
using std::min;

static struct { unsigned x; } threadIdx, blockIdx, gridDim;
static int out_of_bounds;

template <typename T, int dimensions, bool, bool> struct CArray {
  T* data;
  long long rows, row_length;
  long long checked(long long i) const { return i >= 0 && i < rows ? i : (++out_of_bounds, 0); }
  T& operator[](long long i) const { return data[checked(i)]; }
  CArray<T, 1, true, true> _slicing(long long i) const {
    return {data + checked(i) * row_length, row_length, 1};
  }
};

template <typename T> T _floor_divide(T a, T b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
