#include "aggregate/select.h"

#include <algorithm>

double gw_median_of(double *numbers, size_t count)
{
    double *middle = numbers + count / 2;
    std::nth_element(numbers, middle, numbers + count);
    if (count % 2) return *middle;
    const double below = *std::max_element(numbers, middle);
    return below == *middle ? below : below / 2 + *middle / 2;
}
