// Under -fsanitize=address, libc++'s containers report which part of their capacity is in use. The device's sanitizer checks
// only the bounds of allocations, so it needs no such information.
extern "C" {
void __sanitizer_annotate_contiguous_container(const void *, const void *, const void *, const void *) {}
void __sanitizer_annotate_double_ended_contiguous_container(const void *, const void *, const void *,
                                                            const void *, const void *, const void *) {}
}
