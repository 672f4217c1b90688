// The functions of <dlfcn.h>. Every library is already linked into the program, so loading one checks its file, and
// runs its constructors.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/dynamic_objects.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct exit_handler {
  struct exit_handler *next;
  void (*function)(void *argument); // Null once it has run.
  void *argument;
};

// A handle is a pointer to one of these.
struct library {
  const struct dynamic_object *object;
  struct library *next; // In the order of loading.
  char *opened_path;    // With `device` and `inode`, set if dlopen has loaded the library by a path.
  dev_t device;
  ino_t inode;
  struct exit_handler *exit_handlers;
  unsigned open_count;
  bool is_loaded, is_global, is_permanent, is_initialized, needs_reset, is_reachable;
};

static pthread_mutex_t loader_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct library *libraries; // For each object. The first is also the head of the list.
static int program_argc;
static char **program_argv;
// The pending message, and the one that dlerror last returned.
static thread_local char *pending_error, *returned_error;

#define FOR_EACH_LOADED(item) for (struct library * (item) = libraries; item; (item) = (item)->next)

static struct library *get_c_library(void) { return &libraries[LOADER(objects).count - 1]; }

static void append_library(struct library *library) {
  struct library *last = libraries;
  while (last->next) last = last->next;
  if (last != library) last->next = library;
  library->is_loaded = true;
}

static void lock_loader(void) {
  pthread_mutex_lock(&loader_lock);
  if (libraries) return;
  libraries = calloc(LOADER(objects).count, sizeof *libraries);
  if (!libraries) {
    fputs("omp-gpu: the dynamic loader cannot allocate its state\n", stderr);
    abort();
  }
  for (size_t i = 0; i < LOADER(objects).count; i++) {
    struct library *library = &libraries[i];
    library->object = &LOADER(objects).objects[i];
    if (library->object->construct) continue;
    library->is_global = library->is_permanent = library->is_initialized = true;
    append_library(library);
  }
}

static void unlock_loader(void) { pthread_mutex_unlock(&loader_lock); }

static void replace_error(char *message) {
  free(pending_error);
  pending_error = message;
}

// A program may define its own basename.
static const char *get_file_name(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

[[gnu::format(printf, 1, 2)]] static void *set_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *message;
  replace_error(vasprintf(&message, format, arguments) < 0 ? nullptr : message);
  va_end(arguments);
  return nullptr;
}

// For a failure that a native program would not have. Many programs never print dlerror's message.
static void *report_unsupported_load(const char *file, const char *reason) {
  fprintf(stderr, "omp-gpu: dlopen fails: %s: %s" UNSUPPORTED_CALL("dlopen") "\n", file, reason);
  return set_error("%s: cannot open shared object file: %s", file, reason);
}

char *dlerror(void) {
  free(returned_error);
  returned_error = pending_error;
  pending_error = nullptr;
  return returned_error;
}

static const char *get_path(const struct library *library) {
  return library == libraries   ? program_invocation_name
         : library->opened_path ? library->opened_path
                                : library->object->path;
}

// `library`, its dependencies in breadth-first order, and the C library. Returns their count.
static size_t list_local_scope(struct library *library, struct library *scope[static LOADER(objects).count]) {
  size_t count = 0;
  scope[count++] = library;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < scope[i]->object->dependency_count; j++) {
      struct library *dependency = &libraries[scope[i]->object->dependencies[j]];
      size_t index = 0;
      while (index < count && scope[index] != dependency) index++;
      if (index == count) scope[count++] = dependency;
    }
  if (library != get_c_library()) scope[count++] = get_c_library();
  return count;
}

static bool is_c_library_name(const char *name) {
  static const char *const prefixes[] = {"libc.so.",  "libm.so.",  "libpthread.so.",
                                         "libdl.so.", "librt.so.", "libutil.so."};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return true;
  return false;
}

#define FOR_EACH_SHARED_LIBRARY(item)                                                                        \
  for (struct library * (item) = libraries + 1; (item) < get_c_library(); (item)++)
#define NOT_LINKED_REASON                                                                                    \
  "a GPU program can load only a library that omp-gpu-cc built and that its link named; relink the program with -Wl,--as-needed and the library's path"

// The build ID identifies a library wherever it has been installed. Its note is in the file's first page.
static struct library *find_by_path(const char *path, int mode, struct stat *status) {
  char header[4096];
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return set_error("%s: cannot open shared object file: %s", path, strerror(errno));
  ssize_t size = fstat(descriptor, status) ? -1 : read(descriptor, header, sizeof header);
  int read_error = errno;
  close(descriptor);
  if (size < 0) return set_error("%s: cannot read file data: %s", path, strerror(read_error));
  if ((size_t)size < sizeof(Elf64_Ehdr)) return set_error("%s: file too short", path);
  if (memcmp(header, ELFMAG, SELFMAG) != 0) return set_error("%s: invalid ELF header", path);

  const char *reason = NOT_LINKED_REASON;
  struct library *match = nullptr;
  FOR_EACH_SHARED_LIBRARY(library) {
    struct stat linked_status;
    bool is_open_file =
             library->opened_path && library->device == status->st_dev && library->inode == status->st_ino,
         is_linked_file = !stat(library->object->path, &linked_status) &&
                          linked_status.st_dev == status->st_dev && linked_status.st_ino == status->st_ino;
    if (is_open_file) return library;
    if (!memmem(header, size, library->object->build_id, BUILD_ID_SIZE)) {
      if (is_linked_file) reason = "the library has changed since the program was linked; relink the program";
    } else if (library->opened_path) {
      reason = "another copy of the library is loaded; name each copy in the program's link";
    } else if (!match || is_linked_file) {
      match = library;
    }
  }
  return match || mode & RTLD_NOLOAD ? match : report_unsupported_load(path, reason);
}

// Sets `path` to the first existing file `name` in the colon-separated `directories`, which may be null.
static bool search_directories(const char *directories, const char *name, char path[static PATH_MAX]) {
  for (const char *entry = directories; entry && *entry; entry += *entry == ':') {
    size_t origin_length = !strncmp(entry, "$ORIGIN", strlen("$ORIGIN"))       ? strlen("$ORIGIN")
                           : !strncmp(entry, "${ORIGIN}", strlen("${ORIGIN}")) ? strlen("${ORIGIN}")
                                                                               : 0;
    char origin[PATH_MAX] = "";
    if (origin_length && readlink("/proc/self/exe", origin, sizeof origin - 1) > 0) *strrchr(origin, '/') = 0;
    entry += origin_length;
    int length = (int)strcspn(entry, ":");
    if (snprintf(path, PATH_MAX, "%s%.*s/%s", origin, length, entry, name) < PATH_MAX && !access(path, F_OK))
      return true;
    entry += length;
  }
  return false;
}

// A library that the link named needs no file. The search tells an absent library from one that the link did not name.
static struct library *find_by_name(const char *name, int mode, struct stat *status) {
  FOR_EACH_SHARED_LIBRARY(library)
  if (!strcmp(library->object->soname, name) || !strcmp(get_file_name(library->object->path), name))
    return library;
  char path[PATH_MAX];
  if (search_directories(getenv("LD_LIBRARY_PATH"), name, path) ||
      search_directories(LOADER(objects).run_path, name, path) ||
      search_directories("/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib", name, path))
    return find_by_path(path, mode, status);
  return set_error("%s: cannot open shared object file: %s", name, strerror(ENOENT));
}

static bool check_bindings(const struct library *library, int mode) {
  const struct dynamic_object *object = library->object;
  if (mode & RTLD_DEEPBIND && object->is_interposed)
    return report_unsupported_load(
        object->path,
        "RTLD_DEEPBIND cannot change bindings that the link has made; link the library with -Wl,-Bsymbolic");
  for (const struct object_import *import = object->imports; import < object->imports + object->import_count;
       import++)
    if ((mode & RTLD_NOW || !import->is_function) &&
        (import->provider == NO_PROVIDER || !libraries[import->provider].is_global))
      return set_error("%s: undefined symbol: %s", object->path, import->name);
  return true;
}

static void initialize_library(struct library *library) {
  if (library->is_initialized) return;
  library->is_initialized = true;
  for (size_t i = library->object->dependency_count; i--;)
    initialize_library(&libraries[library->object->dependencies[i]]);
  library->object->construct(program_argc, program_argv, environ);
}

static struct library *open_library(const char *file, int mode) {
  if (!(mode & RTLD_BINDING_MASK))
    return set_error("%s: invalid mode for dlopen(): %s", file ? file : "", strerror(EINVAL));
  struct stat status = {};
  struct library *library = !file || !*file                          ? libraries
                            : is_c_library_name(get_file_name(file)) ? get_c_library()
                            : strchr(file, '/')                      ? find_by_path(file, mode, &status)
                                                                     : find_by_name(file, mode, &status);
  if (!library || (mode & RTLD_NOLOAD && !library->is_loaded)) return nullptr;
  struct library *scope[LOADER(objects).count];
  size_t count = list_local_scope(library, scope);
  for (size_t i = 0; i < count; i++)
    if (!scope[i]->is_loaded && !check_bindings(scope[i], mode)) return nullptr;
  if (!library->is_loaded && status.st_ino) {
    library->opened_path = strdup(file);
    library->device = status.st_dev;
    library->inode = status.st_ino;
  }
  for (size_t i = 0; i < count; i++) {
    scope[i]->is_global |= !!(mode & RTLD_GLOBAL);
    if (scope[i]->is_loaded) continue;
    if (scope[i]->needs_reset) scope[i]->object->reset();
    append_library(scope[i]);
  }
  library->open_count++;
  library->is_permanent |= !!(mode & RTLD_NODELETE);
  initialize_library(library);
  return library;
}

void *dlopen(const char *file, int mode) {
  lock_loader();
  replace_error(nullptr);
  struct library *library = open_library(file, mode);
  unlock_loader();
  return library;
}

static bool depends_on(const struct library *library, const struct library *dependency) {
  const struct dynamic_object *object = library->object;
  for (size_t i = 0; i < object->dependency_count; i++)
    if (&libraries[object->dependencies[i]] == dependency) return true;
  for (size_t i = 0; i < object->import_count; i++)
    if (object->imports[i].provider == dependency - libraries) return true;
  return false;
}

static void run_exit_handler(int, void *pointer) {
  struct exit_handler *handler = pointer;
  void (*function)(void *argument) = handler->function;
  handler->function = nullptr;
  if (function) function(handler->argument);
}

int LOADER(add_exit_handler)(void (*function)(void *), void *argument, size_t index) {
  struct exit_handler *handler = malloc(sizeof *handler);
  if (!handler) return -1;
  lock_loader();
  *handler = (struct exit_handler){libraries[index].exit_handlers, function, argument};
  libraries[index].exit_handlers = handler;
  unlock_loader();
  return on_exit(run_exit_handler, handler);
}

// The libraries that depend on `library` are finalized first.
static void finalize_library(struct library *library) {
  if (!library->is_initialized || !library->object->destruct) return;
  library->is_initialized = false;
  FOR_EACH_SHARED_LIBRARY(other) if (depends_on(other, library)) finalize_library(other);
  library->object->destruct();
  for (; library->exit_handlers; library->exit_handlers = library->exit_handlers->next)
    run_exit_handler(0, library->exit_handlers);
}

static void mark_reachable(struct library *library) {
  library->is_reachable = true;
  FOR_EACH_LOADED(other) if (!other->is_reachable && depends_on(library, other)) mark_reachable(other);
}

// Returns null if there is none.
static struct library *find_unreachable_library(bool is_initialized) {
  FOR_EACH_LOADED(library) library->is_reachable = false;
  FOR_EACH_LOADED(library) if (library->open_count || library->is_permanent) mark_reachable(library);
  FOR_EACH_LOADED(library)
  if (!library->is_reachable && library->is_initialized == is_initialized) return library;
  return nullptr;
}

// A destructor may call dlopen and dlclose, so each step searches the list again.
static void unload_unreachable_libraries(void) {
  for (struct library *library; (library = find_unreachable_library(true));) finalize_library(library);
  for (struct library *library; (library = find_unreachable_library(false));) {
    FOR_EACH_LOADED(previous) if (previous->next == library) previous->next = library->next;
    free(library->opened_path);
    *library = (struct library){library->object, .needs_reset = true};
  }
}

static bool is_open_handle(const void *handle) {
  FOR_EACH_LOADED(library) if (library == handle && library->open_count) return true;
  set_error("shared object not open");
  return false;
}

int dlclose(void *handle) {
  lock_loader();
  replace_error(nullptr);
  bool is_open = is_open_handle(handle);
  if (is_open && !--((struct library *)handle)->open_count) unload_unreachable_libraries();
  unlock_loader();
  return is_open ? 0 : -1;
}

void LOADER(initialize)(int argc, char **argv) {
  program_argc = argc;
  program_argv = argv;
}

void LOADER(finalize)(void) {
  lock_loader();
  FOR_EACH_LOADED(library) library->is_permanent = true;
  FOR_EACH_LOADED(library) finalize_library(library);
  unlock_loader();
}

static const struct object_symbol *find_export(const struct library *library, const char *name) {
  const struct dynamic_object *object = library->object;
  for (const struct object_symbol *symbol = object->symbols; symbol < object->symbols + object->symbol_count;
       symbol++)
    if (symbol->name && symbol->address && !strcmp(symbol->name, name)) return symbol;
  return nullptr;
}

static const struct object_symbol *search_scopes(void *handle, const char *name, struct library *caller) {
  const struct object_symbol *symbol = nullptr;
  bool is_next = handle == RTLD_NEXT;
  struct library *library = is_next || handle == RTLD_DEFAULT ? caller : handle;
  if (is_next ? !caller->object->construct : handle == RTLD_DEFAULT || handle == libraries)
    for (struct library *other = is_next ? caller->next : libraries; other && !symbol; other = other->next)
      if (other->is_global) symbol = find_export(other, name);
  struct library *scope[LOADER(objects).count];
  size_t count = list_local_scope(library, scope);
  for (size_t i = is_next; i < count && !symbol; i++) symbol = find_export(scope[i], name);
  return symbol;
}

void *LOADER(find_symbol)(void *handle, const char *name, size_t index) {
  lock_loader();
  replace_error(nullptr);
  bool is_pseudo_handle = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  const struct object_symbol *symbol = nullptr;
  if (is_pseudo_handle || is_open_handle(handle)) {
    symbol = search_scopes(handle, name, &libraries[index]);
    if (!symbol)
      set_error("%s: undefined symbol: %s%s", get_path(is_pseudo_handle ? &libraries[index] : handle), name,
                handle == get_c_library()
                    ? "; a GPU program finds a function of the C library only if a string literal names it"
                    : "");
  }
  unlock_loader();
  return !symbol ? nullptr : symbol->is_computed ? ((void *(*)(void))symbol->address)() : symbol->address;
}

void *dlsym(void *restrict handle, const char *restrict name) { return LOADER(find_symbol)(handle, name, 0); }

int dladdr(const void *address, Dl_info *info) {
  bool is_found = false;
  lock_loader();
  FOR_EACH_LOADED(library)
  for (size_t i = 0; i < library->object->symbol_count; i++) {
    const struct object_symbol *symbol = &library->object->symbols[i];
    if (!symbol->address || symbol->is_computed ||
        (uintptr_t)address - (uintptr_t)symbol->address >= symbol->size ||
        (is_found && (info->dli_sname || !symbol->name)))
      continue;
    *info = (Dl_info){get_path(library), library, symbol->name, symbol->name ? symbol->address : nullptr};
    is_found = true;
  }
  unlock_loader();
  return is_found;
}
