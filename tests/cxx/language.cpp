// Exceptions, RTTI, static and thread-local objects, and coroutines give the native results.
// RUN: env OPT_LEVELS=-O2 OFFLOAD_ARCH= compare-with-native %s -std=c++23 -fopenmp %openmp
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <typeinfo>

#include <pthread.h>
#include <setjmp.h>

struct Tracer {
  const char *name;
  explicit Tracer(const char *tracer_name) : name(tracer_name) { printf("construct %s\n", name); }
  ~Tracer() { printf("destroy %s with %d uncaught\n", name, std::uncaught_exceptions()); }
};

struct Base {
  int base_value = 1;
  virtual ~Base() = default;
  virtual double compute(int) { return 0.5; }
};
struct Left : virtual Base {
  int left_value = 2;
};
struct Right : virtual Base {
  int right_value = 3;
};
struct Diamond : Left, Right {
  double compute(int kind) override;
};

static Tracer global_tracer("global");
static thread_local Tracer thread_tracer("thread-local");
static Diamond static_diamond;

static int &throw_kind(int kind) {
  static int result;
  Tracer tracer("thrower");
  switch (kind) {
  case 0: throw 7;
  case 1: throw "literal";
  case 2: throw Diamond();
  case 3: throw &static_diamond;
  case 4: throw std::out_of_range("index 4");
  case 5: throw 2.5L;
  case 6: (void)dynamic_cast<Diamond &>(*new Base); break;
  case 7: printf("%p\n", ::operator new(size_t(1) << 60)); break;
  }
  return result = kind;
}

double Diamond::compute(int kind) { return throw_kind(kind); }

static void test_matching(Base &object, int kind) {
  try {
    try {
      printf("result %g\n", object.compute(kind));
    } catch (const Right &right) {
      printf("Right %d %d\n", right.right_value, right.base_value);
      throw;
    } catch (const char *string) {
      throw std::runtime_error(string);
    }
  } catch (int value) {
    printf("int %d\n", value);
  } catch (Left left) {
    printf("Left %d\n", left.left_value);
  } catch (const Right *right) {
    printf("Right * %d\n", right->right_value);
  } catch (const std::exception &error) {
    printf("%s\n", typeid(error).name());
  } catch (...) {
    puts("another type");
  }
}

static int throw_from_recursion(int depth) {
  struct Counter {
    int *count;
    ~Counter() { ++*count; }
  };
  static int destroyed_count;
  if (depth < 0) return destroyed_count;
  Counter counter{&destroyed_count};
  if (!depth) throw depth;
  return throw_from_recursion(depth - 1) + 1;
}

static void test_nesting() {
  struct CatchingDestructor {
    ~CatchingDestructor() { test_matching(static_diamond, 0); }
  };
  std::exception_ptr saved;
  try {
    CatchingDestructor object;
    throw_kind(4);
  } catch (...) {
    saved = std::current_exception();
  }
  try {
    std::rethrow_exception(saved);
  } catch (const std::logic_error &error) {
    puts(error.what());
  }
  try {
    throw_from_recursion(5000);
  } catch (int) {
    printf("%d frames\n", throw_from_recursion(-1));
  }
  for (int kind : {0, 8, 9}) try {
      static const int value = throw_kind(kind);
      printf("static %d\n", value);
    } catch (int) {
      puts("the initialization is repeated");
    }
}

// A longjmp out of a `try` block deactivates its handler.
static void test_longjmp() {
  static jmp_buf buffer;
  auto jump_or_throw = [](bool should_jump) { should_jump ? longjmp(buffer, 1) : throw 1.5f; };
  try {
    if (!setjmp(buffer)) try {
        jump_or_throw(true);
      } catch (float) {
        puts("wrong handler");
      }
    jump_or_throw(false);
  } catch (float value) {
    printf("float %g\n", value);
  }
}

static void test_threads() {
  auto exit_thread = [](void *result) -> void * {
    Tracer tracer(thread_tracer.name + 7);
    pthread_exit(result);
  };
  pthread_t thread;
  void *result;
  pthread_create(&thread, nullptr, exit_thread, &result);
  pthread_join(thread, &result);
  printf("joined %d\n", result == &result);

  int sum = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum)
  for (int i = 0; i < 20; i++) try {
      if (i % 3) throw i;
    } catch (int value) {
      sum += value;
    }
  printf("sum %d\n", sum);
}

struct Generator {
  struct promise_type {
    int value;
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int new_value) { return value = new_value, std::suspend_always(); }
    void unhandled_exception() { throw; }
    void return_void() {}
  };
  std::coroutine_handle<promise_type> handle;
};

static void test_coroutine() {
  Generator generator = []() -> Generator {
    for (int kind : {9, 10, 0}) co_yield throw_kind(kind);
  }();
  try {
    while (generator.handle.resume(), true) printf("yield %d\n", generator.handle.promise().value);
  } catch (int) {
    generator.handle.destroy();
  }
}

int main(int argc, char **) {
  puts(thread_tracer.name);
  static Tracer local_tracer("static local");
  for (int kind = 0; kind < 9; kind++) test_matching(static_diamond, kind);
  Left *left = &static_diamond;
  printf("%d %s\n", dynamic_cast<Right *>(left)->right_value, typeid(*left).name());
  test_nesting();
  test_longjmp();
  test_threads();
  test_coroutine();
  // No destructor runs between a throw that has no handler and std::terminate.
  std::set_terminate([] { exit(3); });
  try {
    throw_kind(argc - 1);
  } catch (double) {
    puts("wrong handler");
  }
}
