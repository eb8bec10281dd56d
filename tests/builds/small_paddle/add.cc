#include "paddle/fluid/operators/search_compute.h"

extern "C" void add(const float *first, const float *second, float *total, int count) {
  for (int index = 0; index < count; ++index) total[index] = plus(first[index], second[index]);
}

// Trips -Wmaybe-uninitialized, as pocketfft does.
extern "C" float last(const float *values, int count) {
  float found;
  for (int index = 0; index < count; ++index) found = values[index];
  return found;
}
