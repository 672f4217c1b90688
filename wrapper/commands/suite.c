// omp-gpu-suite runs lit with testsuite-config, and generates reports from the per-test result files.
#include "wrapper/reports/suite.h"

#include "wrapper/commands/pool.h"
#include "wrapper/commands/supervisor.h"
#include "wrapper/commands/target.h"
#include "wrapper/commands/work_directory.h"
#include "wrapper/common/cuda.h"
#include "wrapper/common/error.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/subprocess.h"

#include <glib/gstdio.h>
#include <locale.h>
#include <math.h>
#include <sys/wait.h>

// The "kind" of settings.json in the work directory, and of BUILD_FILE.
static const char SETTINGS_KIND[] = "suite's settings", BUILD_KIND[] = "suite's build";
// It exists if --build-only has completed in the work directory.
static const char BUILD_FILE[] = "build.json";
static const char ARCHITECTURE_FLAG[] = "--offload-arch=";
// The number of kernels that a GPU runs concurrently.
enum { RUNS_PER_GPU = 128 };
static const double DEFAULT_REDUCE_SECONDS = 300;

static struct {
  int job_count, shard_count;
  double reduce_seconds;
  char *filter, *timeout, *device, *architecture, *work_directory, *json, *junit, *html, *baseline, *shard;
  gboolean build_only, reduce, resume, rerun_failed, direct, cold, debug_runtime, version;
  // The suite's absolute path, and the arguments after --. The path is null if only a work directory is named.
  char *source;
  json_t *flags;
} options = {.timeout = "60", .reduce_seconds = NAN};

static const GOptionEntry option_entries[] = {
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &options.job_count,
     "Number of concurrent tests (default: 128 per GPU; one per core for builds and the host device)", "N"},
    {"filter", 0, 0, G_OPTION_ARG_FILENAME, &options.filter, "Run only the tests whose names match", "REGEX"},
    {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &options.timeout, "Timeout for each run of a test (default: 60)",
     "SECONDS"},
    {"device", 0, 0, G_OPTION_ARG_FILENAME, &options.device, "Every GPU, the host device, or GPU number N",
     "gpu|host|N"},
    {"work", 0, 0, G_OPTION_ARG_FILENAME, &options.work_directory,
     "Directory for builds and results (default: omp-gpu-suite.out)", "DIR"},
    {"build-only", 0, 0, G_OPTION_ARG_NONE, &options.build_only,
     "Build a work directory that can be moved, and run without DIR or a compiler"},
    {"offload-arch", 0, 0, G_OPTION_ARG_FILENAME, &options.architecture,
     "The device to build for (default: this machine's)", "sm_NN|host"},
    {"resume", 0, 0, G_OPTION_ARG_NONE, &options.resume,
     "Run only the tests that have no valid stored result"},
    {"rerun-failed", 0, 0, G_OPTION_ARG_NONE, &options.rerun_failed,
     "Like --resume, but also rerun the failed tests"},
    {"reduce", 0, 0, G_OPTION_ARG_NONE, &options.reduce,
     "Find the stage that causes each failure, and write a small reproducer"},
    {"reduce-time", 0, 0, G_OPTION_ARG_DOUBLE, &options.reduce_seconds,
     "Like --reduce, with this time budget for each failure (default: 300)", "SECONDS"},
    {"json", 0, 0, G_OPTION_ARG_FILENAME, &options.json, "Also write the JSON result to FILE", "FILE"},
    {"junit", 0, 0, G_OPTION_ARG_FILENAME, &options.junit, "Write JUnit XML", "FILE"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &options.html, "Also write the HTML report to FILE", "FILE"},
    {"compare", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline,
     "List the differences from an earlier JSON result", "FILE"},
    {"direct", 0, 0, G_OPTION_ARG_NONE, &options.direct,
     "Also build each test for NVPTX and run it under llvm-gpu-loader"},
    {"cold", 0, 0, G_OPTION_ARG_NONE, &options.cold, "Create a new GPU context for each test"},
    {"debug-runtime", 0, 0, G_OPTION_ARG_NONE, &options.debug_runtime,
     "Keep libomptarget's debug output for each test"},
    {"slurm", 0, 0, G_OPTION_ARG_INT, &options.shard_count,
     "Submit N shards as a Slurm job array, and merge them", "N"},
    {"shard", 0, 0, G_OPTION_ARG_FILENAME, &options.shard,
     "Run one shard of a work directory that --slurm has prepared", "I/N"},
    {"version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version"},
    {}};

static bool has_build(const char *directory) {
  g_autofree char *path = g_build_filename(directory, BUILD_FILE, nullptr);
  json_auto_t *build = json_load_file(path, 0, nullptr);
  return g_str_equal(get_json_string(build, "kind"), BUILD_KIND);
}

static void parse_flags(char **flags) {
  options.flags = json_array();
  for (; *flags; flags++) {
    if (g_str_has_prefix(*flags, ARCHITECTURE_FLAG))
      options.architecture = *flags + strlen(ARCHITECTURE_FLAG);
    else
      json_array_append_new(options.flags, create_json_string(*flags));
  }
  if (!g_strcmp0(options.architecture, "native")) options.architecture = nullptr;
  if (options.architecture) g_free(select_target(options.architecture).architecture);
}

// `directory` is the operand, or null. It is a suite, or a work directory that --build-only has prepared.
static void select_directories(const char *directory) {
  bool is_work_directory = directory && !options.work_directory && has_build(directory);
  if (!options.work_directory)
    options.work_directory = is_work_directory ? (char *)directory : "omp-gpu-suite.out";
  options.work_directory = g_canonicalize_filename(options.work_directory, nullptr);
  if (directory && !is_work_directory) options.source = g_canonicalize_filename(directory, nullptr);
  if (options.shard || (!options.build_only && has_build(options.work_directory))) return;
  if (!options.source)
    fail("expected a test directory%s; see omp-gpu-suite --help",
         options.build_only ? "" : ", or a work directory in which --build-only has completed");
  if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) fail("%s is not a directory", directory);
}

static void parse_options(char **argv) {
  char **arguments = g_strdupv(argv);
  g_autoptr(GOptionContext) parser = g_option_context_new("[DIR] [-- CMake options or compiler flags]");
  g_option_context_set_summary(parser,
                               "Runs a CMake project's tests, or a directory of C programs, on a GPU.");
  g_option_context_add_main_entries(parser, option_entries, nullptr);
  g_autoptr(GError) error = nullptr;
  // GLib does not accept a joined value, as in -j4.
  for (char **argument = arguments; *argument && !g_str_equal(*argument, "--"); argument++)
    if (g_regex_match_simple("^-j\\d+$", *argument, G_REGEX_RAW, 0))
      *argument = g_strconcat("--jobs=", *argument + 2, nullptr);
  unsigned option_count = 0;
  while (arguments[option_count] && !g_str_equal(arguments[option_count], "--")) option_count++;
  char **trailing_arguments = argv + option_count + (arguments[option_count] != nullptr);
  arguments[option_count] = nullptr;
  if (!g_option_context_parse_strv(parser, &arguments, &error)) fail("%s", error->message);
  if (options.version) exit(puts("omp-gpu-suite " OMP_GPU_VERSION) == EOF);
  if (g_strv_length(arguments) > (options.shard ? 1 : 2))
    fail("expected one test directory; see omp-gpu-suite --help");
  if (options.job_count < 0 || options.shard_count < 0) fail("-j and --slurm need a positive number");
  if (options.cold && options.debug_runtime)
    fail("--debug-runtime needs warm contexts, which separate the debug output from a test's output");
  if (options.build_only && options.shard_count)
    fail("--build-only builds on this machine; pass --slurm to the command that runs the build");
  if (options.reduce_seconds <= 0 || isinf(options.reduce_seconds))
    fail("--reduce-time needs a positive number of seconds");
  if (isnan(options.reduce_seconds)) options.reduce_seconds = options.reduce ? DEFAULT_REDUCE_SECONDS : 0;
  if (options.reduce_seconds && options.shard_count)
    fail("--reduce cannot be combined with --slurm; afterwards, run --resume --reduce on a node with a GPU");
  parse_flags(trailing_arguments);
  select_directories(arguments[1]);
}

static char *get_work_path(const char *name) {
  return g_build_filename(options.work_directory, name, nullptr);
}

// Results and logs are excluded from a test's inputs, even if they are in the suite's directory.
static json_t *list_output_files(void) {
  const char *paths[] = {options.json, options.junit, options.html, "/dev/stdout", "/dev/stderr"};
  json_t *files = json_array();
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
    if (!paths[i]) continue;
    g_autofree char *resolved = realpath(paths[i], nullptr),
                    *absolute = g_canonicalize_filename(paths[i], nullptr);
    json_array_append_new(files, create_json_string(resolved ? resolved : absolute));
  }
  return files;
}

// The description of the work directory's build, if this command runs it without building. Otherwise null.
static json_t *read_build(void) {
  g_autofree char *path = get_work_path(BUILD_FILE);
  return !options.build_only && has_build(options.work_directory) ? read_result(path, BUILD_KIND) : nullptr;
}

// The settings that determine a test's result, which --resume requires to be equal. `build` may be null.
static json_t *create_suite_settings(const json_t *build) {
  json_t *suite =
      json_pack("{s:s, s:O, s:s?, s:b}", "source", options.source ? options.source : "", "flags",
                options.flags, "offload_architecture", options.architecture, "direct", options.direct);
  if (!suite) fail("the suite's path must be UTF-8");
  if (build) {
    json_t *built_suite = json_object_get(build, "suite");
    if ((options.source && !g_str_equal(options.source, get_json_string(built_suite, "source"))) ||
        (json_array_size(options.flags) &&
         !json_equal(options.flags, json_object_get(built_suite, "flags"))) ||
        (options.architecture &&
         !g_str_equal(options.architecture, get_json_string(build, "architecture"))) ||
        (options.direct && !json_is_true(json_object_get(built_suite, "direct"))))
      fail(
          "%s has a build of another directory, device or set of flags; omit those arguments to run it, or pass "
          "--build-only to replace it",
          options.work_directory);
    json_object_update(suite, built_suite);
  }
  json_object_set_new(suite, "device", json_pack("s?", get_string_setting(SETTING_DEVICE)));
  return suite;
}

static json_t *create_settings(void) {
  if (options.device) g_setenv(INTERNAL_SETTING_PREFIX "DEVICE", options.device, true);
  g_setenv(INTERNAL_SETTING_PREFIX "TIMEOUT", options.timeout, true);
  get_device_setting();
  json_auto_t *build = read_build();
  g_autofree char *run_id = g_uuid_string_random(),
                  *baseline = options.baseline ? g_canonicalize_filename(options.baseline, nullptr) : nullptr;
  json_t *settings = create_result(SETTINGS_KIND);
  json_t *run_settings = json_pack(
      "{s:o, s:s?, s:f, s:b, s:b, s:i, s:s, s:b, s:b, s:o, s:o?}", "suite", create_suite_settings(build),
      "filter", options.filter, "timeout", get_seconds_setting(SETTING_TIMEOUT), "cold", options.cold,
      "debug_runtime", options.debug_runtime, "jobs", options.job_count, "run_id", run_id, "resume",
      options.resume || options.rerun_failed, "rerun_failed", options.rerun_failed, "output_files",
      list_output_files(), "baseline", baseline ? create_json_string(baseline) : nullptr);
  if (!run_settings) fail("the filter must be UTF-8");
  json_object_update_new(settings, run_settings);
  json_object_update_new(settings,
                         json_pack("{s:b, s:b, s:b, s:O?, s:f}", "builds_tests", !build, "runs_tests",
                                   !options.build_only, "checks_sources",
                                   options.source && g_file_test(options.source, G_FILE_TEST_IS_DIR), "build",
                                   build, "reduce_seconds", options.reduce_seconds));
  return settings;
}

static char *get_result_path(const char *name) {
  return g_build_filename(options.work_directory, options.build_only ? "build-results" : "results", name,
                          nullptr);
}

// Stored results stay until new ones replace them. Only those with this run's ID are reported.
static void prepare_work_directory(const json_t *settings) {
  acquire_work_directory(options.work_directory, options.shard_count);
  g_autofree char *path = get_work_path("settings.json"), *list_path = get_result_path("list");
  // read_result rejects a settings file of another kind or version.
  if (g_file_test(path, G_FILE_TEST_EXISTS))
    json_decref(read_result(path, get_json_string(settings, "kind")));
  g_unlink(list_path);
  write_json(path, settings);
}

// Returns a wait status.
static int run_and_wait(char **command) {
  int status;
  g_autoptr(GError) error = nullptr;
  if (!g_spawn_sync(nullptr, command, nullptr, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, nullptr,
                    nullptr, nullptr, nullptr, &status, &error))
    fail("%s", error->message);
  return status;
}

// A run without a build uses the work directory's copy of lit, since the machine may lack LLVM.
static GPtrArray *create_lit_command(const json_t *settings) {
  g_autofree char *lit = get_llvm_tool_path("lit"), *lit_copy = get_work_path("runtime"),
                  *configuration = get_data_path("testsuite-config");
  bool builds_tests = json_is_true(json_object_get(settings, "builds_tests"));
  GPtrArray *command = create_command(builds_tests ? lit : "python3");
  if (!builds_tests) append_arguments(command, lit_copy, nullptr);
  append_arguments(command, "--succinct", "--skip-test-time-recording", configuration, nullptr);
  append_formatted_argument(command, "-Dwork=%s", options.work_directory);
  return command;
}

// The device that the tests are built for. Fails if they are to run, and this machine has no such device.
static struct target select_suite_target(const json_t *settings) {
  const json_t *suite = json_object_get(settings, "suite"), *build = json_object_get(settings, "build");
  const char *device = get_json_string(suite, "device"),
             *architecture = json_is_object(build) ? get_json_string(build, "architecture")
                                                   : get_json_string(suite, "offload_architecture");
  if (*device) g_setenv(INTERNAL_SETTING_PREFIX "DEVICE", device, true);
  struct target target = select_target(*architecture ? architecture : nullptr);
  target.is_host_fallback |= json_is_true(json_object_get(build, "is_host_fallback")) && !*device;
  if (target.is_host_fallback)
    fprintf(stderr, "omp-gpu: no GPU was found%s, so the tests run on the host device%s\n",
            json_is_object(build) ? " during the build" : "",
            json_is_object(build) || options.build_only ? "; to build for a GPU, pass --offload-arch" : "");
  if (options.build_only || !*architecture) return target;
  if (*device && is_gpu_target(&target) == (get_device_setting() == DEVICE_HOST))
    fail("the tests are built for %s, so they cannot run on the device '%s'", architecture, device);
  if (!*device) g_setenv(INTERNAL_SETTING_PREFIX "DEVICE", is_gpu_target(&target) ? "gpu" : "host", true);
  g_free(select_target(nullptr).architecture);
  return target;
}

// The number of GPUs that the tests may use.
static int count_gpus(const struct target *target) {
  const char *reason;
  bool is_gpu_broken;
  if (!is_gpu_target(target)) return 0;
  return get_device_setting() >= 0 ? 1 : initialize_cuda(&reason, &is_gpu_broken);
}

// A program that is linked for reverse offload or for ensembles creates its own context.
static bool needs_own_context(const json_t *flags) {
  FOR_EACH_ELEMENT(flag, flags)
  if (g_regex_match_simple("-fomp-gpu-(reverse-offload|ensemble)", json_string_value(flag), G_REGEX_RAW, 0))
    return true;
  return false;
}

static void build_tests(GPtrArray *lit_command, const json_t *settings, const struct target *target) {
  if (run_and_wait((char **)lit_command->pdata)) exit(EXIT_TOOL_ERROR);
  json_auto_t *build = create_result(BUILD_KIND);
  json_object_update_new(build, json_pack("{s:O, s:s, s:b}", "suite", json_object_get(settings, "suite"),
                                          "architecture", target->architecture, "is_host_fallback",
                                          target->is_host_fallback));
  g_autofree char *path = get_work_path(BUILD_FILE);
  write_json(path, build);
}

// Triage runs each program in a context of its own, outside the pool.
static void triage_failures(const json_t *settings, const struct target *target) {
  if (!options.reduce_seconds) return;
  g_autofree char *list_path = get_result_path("list");
  g_autoptr(GPtrArray) command = create_lit_command(settings);
  append_formatted_argument(command, "-Darchitecture=%s", target->architecture);
  append_arguments(command, "-Dreduce", nullptr);
  if (g_file_test(list_path, G_FILE_TEST_EXISTS) && run_and_wait((char **)command->pdata))
    fputs("omp-gpu: the triage of the failures did not finish\n", stderr);
}

static void run_lit(const void *settings) {
  const char *shard = options.shard;
  const json_t *suite = json_object_get(settings, "suite");
  if (json_is_true(json_object_get(settings, "debug_runtime")))
    g_setenv(INTERNAL_SETTING_PREFIX "DEBUG_RUNTIME", "1", true);
  struct target target = select_suite_target(settings);
  g_autofree char *loader = get_library_path("stock/bin/llvm-gpu-loader");
  if (json_is_true(json_object_get(suite, "direct")) && !g_file_test(loader, G_FILE_TEST_EXISTS))
    fail("--direct needs stock LLVM's GPU libc and loader; build omp-gpu with -DOMP_GPU_BENCHMARKS=ON");

  g_autoptr(GPtrArray) command = create_lit_command(settings);
  append_formatted_argument(command, "-Darchitecture=%s", target.architecture);
  if (options.build_only) {
    build_tests(command, settings, &target);
    return triage_failures(settings, &target);
  }
  if (shard) append_formatted_argument(command, "-Dshard=%s", shard);
  bool is_cold = json_is_true(json_object_get(settings, "cold"));
  bool shares_contexts = !is_cold && !needs_own_context(json_object_get(suite, "flags"));
  int gpu_count = count_gpus(&target), job_count = (int)get_json_number(settings, "jobs");
  if (!job_count)
    job_count = gpu_count && shares_contexts ? RUNS_PER_GPU * gpu_count : (int)g_get_num_processors();
  append_formatted_argument(command, "-j%d", job_count);
  append_formatted_argument(command, "-Djobs=%d", job_count);
  if (!shares_contexts && gpu_count > 1) append_formatted_argument(command, "-Dcold_gpu_count=%d", gpu_count);
  g_autofree char *metrics_name =
      g_strdelimit(g_strconcat("lit", shard ? "-" : "", shard ? shard : "", ".json", nullptr), "/", '-');
  append_formatted_argument(command, "--output=%s/%s", options.work_directory, metrics_name);
  (is_cold ? run_and_wait : run_with_pool)((char **)command->pdata);
  triage_failures(settings, &target);
}

// The tests' results, in the order of results/list, which lit writes. Null if that file does not exist.
static json_t *read_test_results(const json_t *settings, bool was_interrupted) {
  g_autofree char *list_path = get_result_path("list");
  if (!g_file_test(list_path, G_FILE_TEST_EXISTS)) return nullptr;
  json_auto_t *names = read_json(list_path);
  json_t *tests = json_array();
  FOR_EACH_KEY(file, names) {
    g_autofree char *path = get_result_path(file);
    json_t *test = json_load_file(path, 0, nullptr);
    if (!g_str_equal(get_json_string(json_object_get(test, "stamp"), "run_id"),
                     get_json_string(settings, "run_id")))
      g_clear_pointer(&test, json_decref);
    json_object_del(test, "stamp");
    g_autofree char *cause = was_interrupted ? g_strdup("the run was interrupted; --resume goes on")
                             : options.shard_count
                                 ? g_strdup_printf("shard %zu was lost; --resume runs it again",
                                                   json_array_size(tests) % options.shard_count + 1)
                                 : g_strdup("lit did not finish it; --resume runs it again");
    json_array_append_new(tests, test ? test
                                      : json_pack("{s:s, s:s, s:s}", "name", get_json_string(names, file),
                                                  "verdict", VERDICT_NOT_RUN, "cause", cause));
  }
  return tests;
}

static char *get_job_name(const json_t *settings) {
  return g_strconcat("omp-gpu-suite-", get_json_string(settings, "run_id"), nullptr);
}

// Submits the shards that contain a test without a valid result.
static void run_on_slurm(const void *settings) {
  // Planning also rejects a build that is out of date, before it is submitted.
  if (options.resume || options.rerun_failed || json_is_object(json_object_get(settings, "build"))) {
    g_autoptr(GPtrArray) command = create_lit_command(settings);
    append_arguments(command, "-Dplan", nullptr);
    if (run_and_wait((char **)command->pdata)) exit(EXIT_TOOL_ERROR);
  }
  json_auto_t *tests = read_test_results(settings, false);
  g_autoptr(GString) array_option = g_string_new("");
  for (int shard = 0; shard < options.shard_count; shard++) {
    bool has_pending_test = !tests;
    for (size_t i = shard; i < json_array_size(tests); i += options.shard_count)
      has_pending_test |= g_str_equal(get_json_string(json_array_get(tests, i), "verdict"), VERDICT_NOT_RUN);
    if (has_pending_test)
      g_string_append_printf(array_option, "%s%d", array_option->len ? "," : "--array=", shard + 1);
  }
  if (!array_option->len) return;
  g_autofree char *script = get_data_path("testsuite-config/shard.sbatch"),
                  *suite_command = get_library_path("../../bin/omp-gpu-suite"),
                  *job_name = get_job_name(settings);
  g_autoptr(GPtrArray) command = create_command("sbatch");
  append_arguments(command, "--wait", "--job-name", job_name, array_option->str, "--chdir",
                   options.work_directory, script, suite_command, options.work_directory, nullptr);
  append_formatted_argument(command, "%d", options.shard_count);
  run_and_wait((char **)command->pdata);
}

// Returns whether a signal interrupted the run.
static bool run_tests(const json_t *settings) {
  int status = run_supervised(options.shard_count ? run_on_slurm : run_lit, settings);
  if (!WIFSIGNALED(status) && status) exit(EXIT_TOOL_ERROR);
  if (status && options.shard_count) {
    g_autofree char *job_name = get_job_name(settings);
    run_and_wait((char *[]){"scancel", "--name", job_name, nullptr});
  }
  return status;
}

static json_t *merge_results(const json_t *settings, bool was_interrupted) {
  json_t *tests = read_test_results(settings, was_interrupted), *result = create_result("suite");
  if (!tests)
    fail("no test was started%s%s", options.shard_count ? "; the shards' logs are in " : "",
         options.shard_count ? options.work_directory : "");
  json_auto_t *devices = json_object();
  FOR_EACH_ELEMENT(test, tests)
  if (*get_json_string(test, "device")) add_to_json_number(devices, get_json_string(test, "device"), 1);
  g_autoptr(GString) names = g_string_new("");
  FOR_EACH_KEY(name, devices) g_string_append_printf(names, "%s%s", names->len ? " and " : "", name);
  const json_t *suite = json_object_get(settings, "suite");
  json_object_update_new(result, json_pack("{s:s, s:s, s:O, s:o}", "device",
                                           names->len ? names->str : "no device, since none ran", "source",
                                           get_json_string(suite, "source"), "flags",
                                           json_object_get(suite, "flags"), "tests", tests));
  return result;
}

int main(int, char **argv) {
  setlocale(LC_CTYPE, "");
  parse_options(argv);
  if (options.shard) {
    g_autofree char *path = get_work_path("settings.json");
    json_auto_t *settings = read_result(path, SETTINGS_KIND);
    acquire_shard(options.work_directory, g_ascii_strtoull(options.shard, nullptr, 10));
    return run_tests(settings) ? EXIT_FAILURE : EXIT_SUCCESS;
  }
  json_t *baseline = options.baseline ? read_result(options.baseline, "suite") : nullptr,
         *settings = create_settings();
  prepare_work_directory(settings);
  json_t *result = merge_results(settings, run_tests(settings));
  g_autofree char *json_path = get_work_path("result.json"), *html_path = get_work_path("report.html");
  write_json(json_path, result);
  write_suite_page(result, baseline, html_path);
  print_suite_report(result, baseline);
  printf("Report: %s\n", html_path);
  if (options.json) write_json(options.json, result);
  if (options.html) write_suite_page(result, baseline, options.html);
  if (options.junit) write_junit(result, options.junit);
  FOR_EACH_ELEMENT(test, json_object_get(result, "tests"))
  if (is_failure(test)) return EXIT_FAILURE;
}
