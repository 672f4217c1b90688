// The construction and destruction of objects with static or thread storage duration.
#include <cstdint>
#include <cstdlib>

#include <pthread.h>
#include <sched.h>

namespace {
// The compiler's inline test reads only the first byte of a guard.
enum : uint64_t { GUARD_UNINITIALIZED = 0, GUARD_INITIALIZED = 1, GUARD_IN_PROGRESS = 1 << 8 };

struct Destructor {
  void (*function)(void *);
  void *object;
  Destructor *next;
};

thread_local Destructor *thread_destructors;

Destructor *create_destructor(void (*function)(void *), void *object, Destructor *next) {
  auto *destructor = static_cast<Destructor *>(malloc(sizeof(Destructor)));
  if (destructor) *destructor = {function, object, next};
  return destructor;
}

void run_thread_destructors() noexcept {
  while (Destructor *destructor = thread_destructors) {
    thread_destructors = destructor->next;
    destructor->function(destructor->object);
    free(destructor);
  }
}

// The thread-local objects of the thread that calls `exit` are destroyed before any static object.
void run_static_destructor(int, void *argument) noexcept {
  run_thread_destructors();
  const auto *destructor = static_cast<const Destructor *>(argument);
  destructor->function(destructor->object);
}

pthread_key_t create_thread_exit_key() {
  pthread_key_t key;
  if (pthread_key_create(&key, [](void *) { run_thread_destructors(); }) || atexit(run_thread_destructors))
    abort();
  return key;
}
} // namespace

extern "C" {
void *__dso_handle;

int __cxa_guard_acquire(uint64_t *guard) {
  for (uint64_t state = GUARD_UNINITIALIZED; state != GUARD_INITIALIZED;) {
    if (state == GUARD_IN_PROGRESS) sched_yield();
    state = GUARD_UNINITIALIZED;
    if (__atomic_compare_exchange_n(guard, &state, GUARD_IN_PROGRESS, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE))
      return true;
  }
  return false;
}

void __cxa_guard_release(uint64_t *guard) { __atomic_store_n(guard, GUARD_INITIALIZED, __ATOMIC_RELEASE); }
void __cxa_guard_abort(uint64_t *guard) { __atomic_store_n(guard, GUARD_UNINITIALIZED, __ATOMIC_RELEASE); }

int __cxa_atexit(void (*function)(void *), void *object, void *) noexcept {
  Destructor *destructor = create_destructor(function, object, nullptr);
  return destructor ? on_exit(run_static_destructor, destructor) : -1;
}

int __cxa_thread_atexit(void (*function)(void *), void *object, void *) noexcept {
  static const pthread_key_t key = create_thread_exit_key();
  Destructor *destructor = create_destructor(function, object, thread_destructors);
  if (!destructor) return -1;
  thread_destructors = destructor;
  return pthread_setspecific(key, destructor);
}
}
