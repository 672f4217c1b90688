#include "wrapper/commands/invocation.h"

#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/commands/instrumentation.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/subprocess.h"

#include <stdio.h>

enum action {
  PASS_TO_COMPILER,
  PASS_TO_LINKER,
  PARSE_AS_LINKER_OPTION, // ld has an option with the same spelling.
  IGNORE,
  SET_OUTPUT,
  SET_LANGUAGE,
  SET_OPTIMIZATION_LEVEL,
  SET_ARCHITECTURE,
  ADD_LIBRARY,
  ADD_LIBRARY_DIRECTORY,
  PASS_LIST_TO_LINKER,
  EMIT_OBJECT,
  EMIT_TEXT,
  LINK_STATICALLY,
  ENABLE_VERBOSE,
  ENABLE_OPENMP,
  ENABLE_BACKTRACE,
  ENABLE_PARALLELIZATION,
  DISABLE_PARALLELIZATION,
  ADD_DEVICE_LINK_OPTION,
  SANITIZE,
  INSTRUMENT,
  RECORD_REMARKS,
  SAVE_TEMPORARIES,
  REJECT,
  REJECT_FOR_EXECUTABLE,
};

// As in LLVM's option tables: a SEPARATE value is the next argument, and a JOINED one follows the name.
enum value_style { NO_VALUE, SEPARATE = 1, JOINED = 2, JOINED_OR_SEPARATE = SEPARATE | JOINED };

// The first matching row applies. A flag that has no row is passed to Clang unchanged.
static const struct flag {
  const char *names;
  enum value_style value_style;
  enum action action;
  const char
      *argument; // The reason for a rejection, or the omp-gpu-link option to which the value is appended.
} flags[] = {
    {"-c -S", NO_VALUE, EMIT_OBJECT},
    {"-E -M -MM -fsyntax-only --analyze -dumpversion -dumpmachine -dumpspecs -###", NO_VALUE, EMIT_TEXT},
    {"-print- --print-", JOINED, EMIT_TEXT},
    {"-shared --shared -r -rdynamic --no-undefined", NO_VALUE, PARSE_AS_LINKER_OPTION},
    {"-static --static -static-pie", NO_VALUE, LINK_STATICALLY},
    {"-v", NO_VALUE, ENABLE_VERBOSE},
    {"-fomp-gpu-backtrace", NO_VALUE, ENABLE_BACKTRACE},
    {"-fomp-gpu-misaligned", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--misaligned"},
    {"-fomp-gpu-ensemble", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--ensemble"},
    {"-fomp-gpu-reverse-offload", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--reverse-offload"},
    {"-fno-omp-gpu-workaround=", JOINED, ADD_DEVICE_LINK_OPTION, "--skip="},
    {"-fomp-gpu-spread", NO_VALUE, ENABLE_PARALLELIZATION},
    {"-fno-omp-gpu-spread", NO_VALUE, DISABLE_PARALLELIZATION},
    {"-fno-omp-gpu-latency-hiding", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--no-latency-hiding"},
    {"-fno-omp-gpu-idioms", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--no-idioms"},
    {"-fomp-gpu-force-lanes", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--llvm=-omp-gpu-force-lanes"},
    {"-Rpass", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--llvm=-pass-remarks=spread"},
    {"-Rpass=", JOINED, ADD_DEVICE_LINK_OPTION, "--llvm=-pass-remarks="},
    {"-Rpass-missed=", JOINED, ADD_DEVICE_LINK_OPTION, "--llvm=-pass-remarks-missed="},
    {"-Rpass-analysis=", JOINED, ADD_DEVICE_LINK_OPTION, "--llvm=-pass-remarks-analysis="},
    {"-save-temps --save-temps -save-temps=cwd -save-temps=obj", NO_VALUE, SAVE_TEMPORARIES},
    {"--offload-arch=", JOINED, SET_ARCHITECTURE},
    {"--offload-arch", SEPARATE, SET_ARCHITECTURE},
    {"-undef", NO_VALUE, PASS_TO_COMPILER},
    {"-pie -no-pie -s -static-libgcc -static-libstdc++ -shared-libgcc -fno-lto -ffat-lto-objects -fno-fat-lto-objects "
     "-fuse-linker-plugin -fno-use-linker-plugin",
     NO_VALUE, IGNORE},
    {"-fuse-ld= -flto -unwindlib= -stdlib=", JOINED, IGNORE},
    {"-m32 -mx32 -m16", NO_VALUE, REJECT, "a GPU program has 64-bit pointers"},
    {"-nostdlib -nostartfiles -nodefaultlibs", NO_VALUE, REJECT_FOR_EXECUTABLE,
     "a GPU program needs omp-gpu's runtime to start"},
    {"-fopenmp=libgomp -fopenmp=libomp -fopenmp=libiomp5", NO_VALUE, ENABLE_OPENMP},
    {"-fopenmp-targets=", JOINED, IGNORE},
    {"-fprofile-arcs --coverage -ftest-coverage", NO_VALUE, REJECT,
     "gcov is not supported; use -fprofile-instr-generate -fcoverage-mapping"},
    {"-pg", NO_VALUE, REJECT, "gprof is not supported; use omp-gpu-run --profile"},
    {"-fsanitize-coverage= -fcs-profile-generate -fmemory-profile -fxray-instrument -fprofile-continuous",
     JOINED, REJECT, "the device has no runtime for it"},
    {"-fsanitize=", JOINED, SANITIZE},
    {"-fprofile-instr-generate -fprofile-generate -fprofile-instr-use -fprofile-use", JOINED, INSTRUMENT},
    {"-fomp-gpu-profile", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--profile"},
    {"-fomp-gpu-resources", NO_VALUE, ADD_DEVICE_LINK_OPTION, "--resources"},
    {"-foptimization-record-file=", JOINED, ADD_DEVICE_LINK_OPTION, "--record="},
    {"-fsave-optimization-record -fsave-optimization-record=yaml", NO_VALUE, RECORD_REMARKS},
    {"-o", JOINED_OR_SEPARATE, SET_OUTPUT},
    {"-x", JOINED_OR_SEPARATE, SET_LANGUAGE},
    {"-O", JOINED, SET_OPTIMIZATION_LEVEL},
    {"-l", JOINED_OR_SEPARATE, ADD_LIBRARY},
    {"-L", JOINED_OR_SEPARATE, ADD_LIBRARY_DIRECTORY},
    {"-Wl,", JOINED, PASS_LIST_TO_LINKER},
    {"-Xlinker --for-linker", SEPARATE, PASS_TO_LINKER},
    {"--for-linker=", JOINED, PASS_TO_LINKER},
    {"-u -z -T", JOINED_OR_SEPARATE, PARSE_AS_LINKER_OPTION},
    {"-e --entry -rpath", SEPARATE, PARSE_AS_LINKER_OPTION},
    {"--entry=", JOINED, PARSE_AS_LINKER_OPTION},
    {"-I -D -U -A -B -F -MF -MT -MQ -MJ -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix "
     "-iwithprefixbefore -isysroot --sysroot -Xclang -Xpreprocessor -Xassembler -mllvm -target --param --config "
     "-dependency-file -serialize-diagnostics -include-pch",
     SEPARATE, PASS_TO_COMPILER},
};

// Returns the length of the name in `flag->names` that `argument` matches, or zero.
static size_t match_flag(const struct flag *flag, const char *argument) {
  for (const char *name = flag->names; *name; name += strspn(name, " ")) {
    size_t length = strcspn(name, " ");
    if (!strncmp(argument, name, length) && (!argument[length] || flag->value_style & JOINED)) return length;
    name += length;
  }
  return 0;
}

static void expand_response_files(GPtrArray *expanded, char *const *arguments, int depth) {
  enum { MAX_DEPTH = 20 };
  for (; *arguments; arguments++) {
    if (**arguments != '@') {
      append_arguments(expanded, *arguments, nullptr);
      continue;
    }
    const char *path = *arguments + 1;
    if (depth == MAX_DEPTH) fail("%s: response files include each other", path);
    g_auto(GStrv) lines = read_lines(path);
    g_autofree char *contents = g_strjoinv("\n", lines);
    g_auto(GStrv) nested_arguments = nullptr;
    g_autoptr(GError) error = nullptr;
    if (g_shell_parse_argv(contents, nullptr, &nested_arguments, &error))
      expand_response_files(expanded, nested_arguments, depth + 1);
    else if (!g_error_matches(error, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
      fail("%s: %s", path, error->message);
  }
}

static void add_input(struct invocation *invocation, enum input_kind kind, const char *value,
                      const char *language) {
  struct input input = {kind, g_strdup(value), g_strdup(language)};
  g_array_append_val(invocation->inputs, input);
}

static bool has_extension(const char *path, const char *const *extensions) {
  const char *dot = strrchr(path, '.');
  return dot && g_strv_contains(extensions, dot + 1);
}

static const char *require_file(const char *path) {
  if (!g_file_test(path, G_FILE_TEST_EXISTS)) fail("%s: no such file", path);
  if (g_file_test(path, G_FILE_TEST_IS_DIR)) fail("%s is a directory, not a file", path);
  return path;
}

static void add_file(struct invocation *invocation, const char *path, const char *language) {
  if (language ? g_str_equal(language, "cuda") : has_extension(path, (const char *[]){"cu", nullptr}))
    fail("%s is CUDA; only C and C++ programs are supported" UNSUPPORTED_FEATURE("CUDA"), path);
  bool is_stdin = g_str_equal(path, "-");
  if (!is_stdin) require_file(path);
  if (!language && has_extension(path, (const char *[]){"def", nullptr})) language = CALLS_LANGUAGE;
  bool is_source =
      language || is_stdin ||
      has_extension(path, (const char *[]){"c", "i", "h", "ll", "cc", "cpp", "cxx", "c++", "cp", "C", "CPP",
                                           "ii", "hh", "hpp", "hxx", "s", "S", "asm", nullptr});
  add_input(invocation, is_source ? INPUT_SOURCE : INPUT_OBJECT, path,
            is_stdin && !language ? "c" : language);
}

// Parsing is deferred to parse_linker_arguments, since an option's value may be in a later argument.
static void add_linker_arguments(struct invocation *invocation, char *const *arguments) {
  g_autoptr(GPtrArray) expanded = create_command(nullptr);
  expand_response_files(expanded, arguments, 0);
  for (unsigned i = 0; i < expanded->len; i++)
    add_input(invocation, INPUT_LINKER_FLAG, expanded->pdata[i], nullptr);
}

static void apply_linker_option(struct invocation *invocation, const struct linker_option *option,
                                const char *argument, const char *value) {
  switch (option->action) {
  case LINKER_NO_EFFECT: break;
  case LINKER_NO_REPORT:
    fprintf(stderr, "omp-gpu: warning: the linker option %s writes no report for a GPU program\n", argument);
    break;
  case LINKER_LIBRARY_ONLY:
    invocation->executable_error =
        g_strdup_printf("the linker option %s cannot be used: %s" UNSUPPORTED_FEATURE("the linker option %s"),
                        argument, option->argument, argument);
    break;
  case LINKER_LIBRARY: add_input(invocation, INPUT_LIBRARY, value, nullptr); break;
  case LINKER_DIRECTORY: append_arguments(invocation->library_directories, value, nullptr); break;
  case LINKER_OUTPUT: invocation->output = g_strdup(value); break;
  case LINKER_SHARED: invocation->output_kind = MAX(invocation->output_kind, OUTPUT_SHARED_LIBRARY); break;
  case LINKER_RELOCATABLE: invocation->output_kind = OUTPUT_RELOCATABLE; break;
  default:
    g_array_append_val(invocation->inputs,
                       ((struct input){INPUT_LINKER_FLAG, g_strdup(value), .option = option}));
  }
}

// Validates each input file, and parses the raw linker arguments into options and inputs. As with cc, an
// option's value may be the next argument, as in "-Wl,-rpath lib".
static void parse_linker_arguments(struct invocation *invocation) {
  g_autoptr(GArray) raw_inputs = invocation->inputs;
  invocation->inputs = g_array_new(false, false, sizeof(struct input));
  struct input *elements = (struct input *)raw_inputs->data;
  for (unsigned i = 0; i < raw_inputs->len; i++) {
    const struct input *argument = &elements[i];
    if (argument->kind == INPUT_LIBRARY) {
      add_input(invocation, INPUT_LIBRARY, argument->value, nullptr);
    } else if (argument->kind != INPUT_LINKER_FLAG) {
      add_file(invocation, argument->value, argument->language);
    } else if (invocation->output_kind >= OUTPUT_OBJECT || !*argument->value) {
      continue;
    } else if (*argument->value != '-') {
      add_input(invocation, INPUT_OBJECT, require_file(argument->value), nullptr);
    } else {
      const char *value;
      bool uses_next_argument;
      const struct linker_option *option =
          find_linker_option(argument->value, i + 1 < raw_inputs->len ? argument[1].value : nullptr, &value,
                             &uses_next_argument);
      apply_linker_option(invocation, option, argument->value, value);
      i += uses_next_argument;
    }
  }
  for (unsigned i = 0; i < raw_inputs->len; i++) {
    g_free(elements[i].value);
    g_free(elements[i].language);
  }
}

static char *format_flag_rejection(const struct flag *flag, const char *argument) {
  return g_strdup_printf("%s cannot be used: %s" UNSUPPORTED_FEATURE("the flag %s"), argument, flag->argument,
                         argument);
}

static void apply_flag(struct invocation *invocation, const struct flag *flag, const char *argument,
                       const char *value, char **language) {
  switch (flag->action) {
  case PASS_TO_LINKER: add_linker_arguments(invocation, (char *[]){(char *)value, nullptr}); break;
  case PASS_LIST_TO_LINKER: {
    g_auto(GStrv) parts = g_strsplit(value, ",", 0);
    add_linker_arguments(invocation, parts);
    break;
  }
  case LINK_STATICALLY: invocation->is_static = true; break;
  case REJECT_FOR_EXECUTABLE: invocation->executable_error = format_flag_rejection(flag, argument); break;
  case ADD_LIBRARY: add_input(invocation, INPUT_LIBRARY, value, nullptr); break;
  case ADD_LIBRARY_DIRECTORY: append_arguments(invocation->library_directories, value, nullptr); break;
  case SET_OUTPUT: invocation->output = g_strdup(value); break;
  case SET_LANGUAGE: *language = g_str_equal(value, "none") ? nullptr : (char *)value; break;
  case SET_OPTIMIZATION_LEVEL: invocation->optimization_level = g_strdup(value); break;
  case SET_ARCHITECTURE: invocation->architecture = g_strdup(value); break;
  case EMIT_OBJECT: invocation->output_kind = MAX(invocation->output_kind, OUTPUT_OBJECT); break;
  case EMIT_TEXT: invocation->output_kind = OUTPUT_TEXT; break;
  case ENABLE_VERBOSE: is_verbose = true; break;
  case ENABLE_OPENMP: append_arguments(invocation->compiler_flags, "-fopenmp", nullptr); break;
  case ENABLE_BACKTRACE: invocation->has_backtrace = true; break;
  case SANITIZE: add_sanitizers(invocation, value); break;
  case INSTRUMENT: add_instrumentation(invocation, argument); break;
  case RECORD_REMARKS: invocation->records_remarks = true; break;
  case ENABLE_PARALLELIZATION: invocation->disables_parallelization = false; break;
  case DISABLE_PARALLELIZATION: invocation->disables_parallelization = true; break;
  case ADD_DEVICE_LINK_OPTION:
    append_formatted_argument(invocation->linker_options, "%s%s", flag->argument, value);
    break;
  case SAVE_TEMPORARIES: invocation->saves_temporaries = true; break;
  default: break;
  }
}

struct invocation parse_invocation(char *const *arguments) {
  struct invocation invocation = {.inputs = g_array_new(false, false, sizeof(struct input)),
                                  .compiler_flags = create_command(nullptr),
                                  .library_directories = create_command(nullptr),
                                  .linker_options = create_command(nullptr),
                                  .object_options = create_command(nullptr)};
  g_autoptr(GPtrArray) expanded = create_command(nullptr);
  expand_response_files(expanded, arguments, 0);
  char *language = nullptr;
  for (char **argument = (char **)expanded->pdata; argument && *argument; argument++) {
    if (**argument != '-' || !(*argument)[1]) {
      add_input(&invocation, INPUT_OBJECT, *argument, language);
      continue;
    }
    const struct flag *flag = flags, default_flag = {.action = PASS_TO_COMPILER};
    size_t length = 0;
    while (flag < flags + G_N_ELEMENTS(flags) && !(length = match_flag(flag, *argument))) flag++;
    if (!length) flag = &default_flag;
    if (flag->action == REJECT) fail("%s", format_flag_rejection(flag, *argument));

    bool uses_next_argument = flag->value_style & SEPARATE && !(*argument)[length];
    if (uses_next_argument && !argument[1]) fail("%s needs a value", *argument);
    if (flag->action == PASS_TO_COMPILER || flag->action == EMIT_OBJECT || flag->action == EMIT_TEXT ||
        flag->action == SET_OPTIMIZATION_LEVEL)
      append_arguments(invocation.compiler_flags, *argument, uses_next_argument ? argument[1] : nullptr,
                       nullptr);
    if (flag->action == PARSE_AS_LINKER_OPTION)
      add_linker_arguments(&invocation,
                           (char *[]){*argument, uses_next_argument ? argument[1] : nullptr, nullptr});
    apply_flag(&invocation, flag, *argument, uses_next_argument ? argument[1] : *argument + length,
               &language);
    argument += uses_next_argument;
  }
  parse_linker_arguments(&invocation);
  if (invocation.output_kind == OUTPUT_EXECUTABLE && invocation.executable_error)
    fail("%s", invocation.executable_error);
  return invocation;
}

char *get_input_stem(const struct input *input) {
  char *name = g_path_get_basename(input->value), *dot = strrchr(name, '.');
  if (dot && dot != name) *dot = 0;
  return name;
}
