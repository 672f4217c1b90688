// Replaces libc++'s algorithm.cpp, which std::sort calls for numbers in ascending order. The linker parallelizes qsort, and
// equal numbers are interchangeable.
#include <algorithm>
#include <cstdlib>

_LIBCPP_BEGIN_NAMESPACE_STD
template <class Comparator, class Pointer> void __sort(Pointer first, Pointer last, Comparator) {
  qsort(first, last - first, sizeof *first, [](const void *left_element, const void *right_element) {
    auto left = *static_cast<const iter_value_t<Pointer> *>(left_element),
         right = *static_cast<const iter_value_t<Pointer> *>(right_element);
    return (left > right) - (left < right);
  });
}

#define INSTANTIATE_SORT(type) template void __sort<__less<type> &, type *>(type *, type *, __less<type> &)
INSTANTIATE_SORT(char);
INSTANTIATE_SORT(wchar_t);
INSTANTIATE_SORT(signed char);
INSTANTIATE_SORT(unsigned char);
INSTANTIATE_SORT(short);
INSTANTIATE_SORT(unsigned short);
INSTANTIATE_SORT(int);
INSTANTIATE_SORT(unsigned);
INSTANTIATE_SORT(long);
INSTANTIATE_SORT(unsigned long);
INSTANTIATE_SORT(long long);
INSTANTIATE_SORT(unsigned long long);
INSTANTIATE_SORT(float);
INSTANTIATE_SORT(double);
INSTANTIATE_SORT(long double);
_LIBCPP_END_NAMESPACE_STD
