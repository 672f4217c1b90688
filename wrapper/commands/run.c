// omp-gpu-run builds a program, or loads it from the cache, and then execs it.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/image.h"
#include "wrapper/commands/cache.h"
#include "wrapper/commands/check.h"
#include "wrapper/commands/ensemble.h"
#include "wrapper/commands/input_files.h"
#include "wrapper/commands/pool.h"
#include "wrapper/commands/profile.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/common/temporary_files.h"

#include <elf.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
  char *values[SETTING_COUNT];
  gboolean flags[SETTING_COUNT];
  char *each, *each_output;
  gboolean compare, warm, backtrace, no_cache, check, version, help;
} options;

static const struct {
  const char *variable, *flag, *value, *help;
} settings[SETTING_COUNT] = {
#define SETTING(name, ...) {INTERNAL_SETTING_PREFIX #name, __VA_ARGS__},
#include "wrapper/common/settings.def"
};

// Removes omp-gpu-run's options from `*arguments`, which leaves the compiler's.
static void parse_options(char ***arguments) {
  GOptionEntry option_entries[SETTING_COUNT + 10] = {
      [SETTING_COUNT] = {"backtrace", 0, 0, G_OPTION_ARG_NONE, &options.backtrace,
                         "Print a backtrace with source lines on a fault"},
      {"compare", 0, 0, G_OPTION_ARG_NONE, &options.compare,
       "Also profile a native build, with the same input"},
      {"each", 0, 0, G_OPTION_ARG_FILENAME, &options.each,
       "Run one instance per line of arguments in FILE, concurrently", "FILE"},
      {"each-output", 0, 0, G_OPTION_ARG_FILENAME, &options.each_output,
       "Write each instance's output and status to files in DIR", "DIR"},
      {"warm", 0, 0, G_OPTION_ARG_NONE, &options.warm,
       "Run the command after -- with a pool of warm contexts"},
      {"no-cache", 0, 0, G_OPTION_ARG_NONE, &options.no_cache, "Neither read nor write the cache"},
      {"check", 0, 0, G_OPTION_ARG_NONE, &options.check,
       "Report the compiler, CUDA tools, driver and devices"},
      {"version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version"},
      {"help", 0, 0, G_OPTION_ARG_NONE, &options.help, "Print this help"},
  };
  for (int i = 0; i < SETTING_COUNT; i++)
    option_entries[i] = (GOptionEntry){settings[i].flag,
                                       0,
                                       0,
                                       settings[i].value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
                                       settings[i].value ? (void *)&options.values[i] : &options.flags[i],
                                       settings[i].help,
                                       settings[i].value};
  g_autoptr(GOptionContext) parser = g_option_context_new("FILE... [compiler flags] [-- program arguments]");
  g_option_context_set_summary(
      parser,
      "Runs an unmodified C or C++ program on a GPU. FILE is a source, or an executable built by omp-gpu-cc.");
  g_option_context_set_description(
      parser, "Each option up to --runs is also an environment variable, such as OMP_GPU_TIME_JSON.");
  g_option_context_set_ignore_unknown_options(parser, true);
  // GLib would match its -h inside a compiler flag such as -I/home.
  g_option_context_set_help_enabled(parser, false);
  g_option_context_add_main_entries(parser, option_entries, nullptr);
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse_strv(parser, arguments, &error)) fail("%s", error->message);
  if (options.help) exit(fputs(g_option_context_get_help(parser, true, nullptr), stdout) < 0);

  for (int i = 0; i < SETTING_COUNT; i++)
    if (options.values[i] || options.flags[i])
      g_setenv(settings[i].variable, options.flags[i] ? "1" : options.values[i], true);
  // Validate the settings before the build, which is slow.
  get_device_setting();
  get_seconds_setting(SETTING_TIMEOUT);
  get_size_setting(SETTING_STACK);
  get_size_setting(SETTING_HEAP);
  get_phase_policy_setting();
  get_size_setting(SETTING_HOST_CACHE);
}

static bool is_prebuilt_executable(const struct input *input) {
  g_autoptr(GMappedFile) file =
      input->kind == INPUT_OBJECT ? g_mapped_file_new(input->value, false, nullptr) : nullptr;
  size_t size = file ? g_mapped_file_get_length(file) : 0;
  const Elf64_Ehdr *header =
      size >= sizeof *header ? (const Elf64_Ehdr *)g_mapped_file_get_contents(file) : nullptr;
  if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type == ET_REL) return false;
  if (get_file_format(input->value) == FORMAT_SHARED_LIBRARY) return false;
  if (!memmem(header, size, IMAGE_MAGIC, sizeof IMAGE_MAGIC))
    fail("%s was not built by omp-gpu-cc, so it would not run on a GPU" UNSUPPORTED_FEATURE(
             "a native executable"),
         input->value);
  return true;
}

static GBytes *build_or_load_executable(struct invocation *invocation, bool keeps_temporary_files) {
  if (invocation->output_kind != OUTPUT_EXECUTABLE || invocation->output)
    fail("omp-gpu-run only runs programs; omp-gpu-cc takes -c, -E, -S and -o");
  if (!invocation->optimization_level) append_arguments(invocation->compiler_flags, "-O2", nullptr);
  invocation->has_backtrace |= options.backtrace;
  if (options.each) append_arguments(invocation->linker_options, "--ensemble", nullptr);
  struct target target = select_target(invocation->architecture);
  g_autofree char *entry_path = options.no_cache ? nullptr : get_cache_entry_path(invocation, &target);
  GBytes *executable = entry_path ? load_cache_entry(entry_path) : nullptr;
  end_build_stage(executable ? "cache hit" : "cache look-up");
  if (executable) {
    if (is_verbose) fprintf(stderr, " using %s\n", entry_path);
    return executable;
  }

  gint64 start_time = g_get_real_time();
  struct build_record record = {create_command(nullptr), create_command(nullptr)};
  g_autofree char *output = get_temporary_path("program");
  build_output(invocation, &target, output, &record);
  executable = read_file(output);
  if (entry_path) store_cache_entry(entry_path, invocation, &record, executable, start_time);
  if (!keeps_temporary_files) remove_temporary_files();
  end_build_stage("store");
  return executable;
}

// argv[0] of the program: "prog" for prog.c.
static char *get_program_name(const struct invocation *invocation) {
  for (unsigned i = 0; i < invocation->inputs->len; i++)
    if (get_input(invocation, i)->kind <= INPUT_OBJECT) return get_input_stem(get_input(invocation, i));
  fail("no program to run; see omp-gpu-run --help");
}

int main(int argc, char **argv) {
  end_build_stage("start");
  int separator_index = 1;
  while (separator_index < argc && !g_str_equal(argv[separator_index], "--")) separator_index++;
  char **program_arguments = separator_index < argc ? &argv[separator_index] : (char *[]){nullptr, nullptr};
  argv[separator_index] = nullptr;
  char **arguments = g_strdupv(argv);
  setlocale(LC_CTYPE, "");
  parse_options(&arguments);
  if (options.version) return puts("omp-gpu-run " OMP_GPU_VERSION " (LLVM " LLVM_VERSION ")") == EOF;
  if (options.check) return check_installation() ? EXIT_SUCCESS : EXIT_FAILURE;
  if (options.warm && (arguments[1] || !program_arguments[1]))
    fail("--warm takes a command after --, and no files");
  if (options.warm) exit_with_wait_status(run_with_pool(program_arguments + 1));
  if (options.each_output && !options.each) fail("--each-output needs --each");
  if (options.each) export_instance_list(options.each, program_arguments + 1, options.each_output);

  struct invocation invocation = parse_invocation(arguments + 1);
  program_arguments[0] = get_program_name(&invocation);
  bool is_profiling = is_profile_requested() || options.compare;
  if (is_prebuilt_executable(get_input(&invocation, 0))) {
    program_arguments[0] = get_input(&invocation, 0)->value;
    if (g_strv_length(arguments) > 2 || options.backtrace || options.compare)
      fail(
          "%s is already built, so it takes no compiler flags, --backtrace or --compare; its arguments go after --",
          program_arguments[0]);
    if (is_profiling) profile_program(program_arguments[0], nullptr, program_arguments);
    execv(program_arguments[0], program_arguments);
    fail("cannot run %s: %s", program_arguments[0], g_strerror(errno));
  }

  if (is_profiling) add_profiling_flags(&invocation);
  // Executing from a memfd is unaffected by cache eviction and by a noexec /tmp.
  GBytes *executable = build_or_load_executable(&invocation, is_profiling);
  int descriptor = memfd_create("omp-gpu-program", MFD_CLOEXEC);
  g_setenv(BUILD_STAGES_VARIABLE, get_stage_log()->str, true);
  if (write(descriptor, g_bytes_get_data(executable, nullptr), g_bytes_get_size(executable)) ==
      (ssize_t)g_bytes_get_size(executable)) {
    if (is_profiling)
      profile_program(g_strdup_printf("/proc/self/fd/%d", descriptor),
                      options.compare ? &invocation : nullptr, program_arguments);
    fexecve(descriptor, program_arguments, environ);
  }
  fail("cannot run %s: %s", program_arguments[0], g_strerror(errno));
}
