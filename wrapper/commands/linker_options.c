#include "wrapper/commands/linker_options.h"

#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/common/error.h"

#include <glib.h>

// The first matching row applies. An option that has no row is rejected.
static const struct linker_option options[] = {
    {"l= library=", LINKER_LIBRARY},
    {"L= library-path=", LINKER_DIRECTORY},
    {"o= output=", LINKER_OUTPUT},
    {"shared Bshareable", LINKER_SHARED},
    {"r i relocatable", LINKER_RELOCATABLE},

    {"Bstatic dn non_shared static", LINKER_STATIC},
    {"Bdynamic dy call_shared", LINKER_STATIC, .is_negated = true},
    {"as-needed", LINKER_AS_NEEDED},
    {"no-as-needed", LINKER_AS_NEEDED, .is_negated = true},
    {"whole-archive", LINKER_WHOLE_ARCHIVE},
    {"no-whole-archive", LINKER_WHOLE_ARCHIVE, .is_negated = true},
    {"push-state", LINKER_PUSH_STATE},
    {"pop-state", LINKER_POP_STATE},
    {"no-undefined z=defs unresolved-symbols=report-all", LINKER_NO_UNDEFINED},
    {"z=undefs", LINKER_NO_UNDEFINED, .is_negated = true},
    {"allow-shlib-undefined unresolved-symbols=ignore-in-shared-libs", LINKER_ALLOW_LIBRARY_UNDEFINED},
    {"no-allow-shlib-undefined", LINKER_ALLOW_LIBRARY_UNDEFINED, .is_negated = true},

    {"wrap=", LINKER_WRAP},
    {"defsym=", LINKER_DEFINE},
    {"require-defined=", LINKER_REQUIRE},
    {"init=", LINKER_INIT},
    {"fini=", LINKER_FINI},
    {"u= undefined=", LINKER_RESOLVE, "--undefined="},
    {"undefined-glob=", LINKER_RESOLVE, "--undefined-glob="},
    {"allow-multiple-definition z=muldefs", LINKER_RESOLVE, "--allow-multiple-definition"},
    {"no-allow-multiple-definition", LINKER_RESOLVE, "--no-allow-multiple-definition"},
    {"exclude-libs=", LINKER_RESOLVE, "--exclude-libs="},
    {"start-lib", LINKER_RESOLVE, "--start-lib"},
    {"end-lib", LINKER_RESOLVE, "--end-lib"},
    {"t trace", LINKER_RESOLVE, "--trace"},
    {"y= trace-symbol=", LINKER_RESOLVE, "--trace-symbol="},

    {"h= soname=", LINKER_EXPORT, "--soname="},
    {"version-script=", LINKER_EXPORT, "--version-script="},
    {"undefined-version", LINKER_EXPORT, "--undefined-version"},
    {"no-undefined-version", LINKER_EXPORT, "--no-undefined-version"},
    {"dynamic-list=", LINKER_EXPORT, "--dynamic-list="},
    {"export-dynamic-symbol=", LINKER_EXPORT, "--export-dynamic-symbol="},
    {"export-dynamic-symbol-list=", LINKER_EXPORT, "--export-dynamic-symbol-list="},
    {"E export-dynamic rdynamic", LINKER_EXPORT_ALL},
    {"no-export-dynamic", LINKER_EXPORT_ALL, .is_negated = true},
    {"Bsymbolic", LINKER_EXPORT, "-Bsymbolic"},
    {"Bsymbolic-functions dynamic-list-data", LINKER_EXPORT, "-Bsymbolic-functions"},
    {"Bsymbolic-non-weak", LINKER_EXPORT, "-Bsymbolic-non-weak"},
    {"Bsymbolic-non-weak-functions", LINKER_EXPORT, "-Bsymbolic-non-weak-functions"},
    {"Bno-symbolic", LINKER_EXPORT, "-Bno-symbolic"},
    {"R= rpath=", LINKER_RUN_PATH, "--rpath="},
    {"rpath-link=", LINKER_LINK_PATH},

    {"dependency-file=", LINKER_DEPENDENCY_FILE},
    {"v V", LINKER_PRINT_VERSION},
    {"version", LINKER_ONLY_VERSION},
    {"M print-map Map= cref stats print-memory-usage print-gc-sections print-icf-sections", LINKER_NO_REPORT},

    // Archives are always searched repeatedly, dependencies are followed, and unreachable code is removed.
    {"( ) start-group end-group copy-dt-needed-entries no-copy-dt-needed-entries add-needed no-add-needed "
     "gc-sections no-gc-sections gc-keep-exported z=nostart-stop-gc icf=* "
     "e=_start entry=_start m=elf_x86_64 EL nostdlib",
     LINKER_NO_EFFECT},
    // The layout, hardening and metadata of an ELF file.
    {"O= s S x X strip-all strip-debug discard-all discard-locals discard-none retain-symbols-file= build-id? hash-style= "
     "compress-debug-sections= gdb-index package-metadata= eh-frame-hdr no-eh-frame-hdr pie no-pie pic-executable "
     "enable-new-dtags disable-new-dtags sort-common? relax no-relax q emit-relocs rosegment no-rosegment "
     "pack-dyn-relocs= z=relro z=norelro z=now z=lazy z=execstack z=noexecstack z=text z=notext z=textoff "
     "z=separate-code z=noseparate-code z=combreloc z=nocombreloc z=nocopyreloc z=pack-relative-relocs "
     "z=nopack-relative-relocs z=nodelete z=nodlopen z=nodump z=origin z=ibt z=ibtplt z=shstk z=cet-report=* "
     "z=mark-plt z=nomark-plt z=x86-64-* z=max-page-size=* z=common-page-size=* z=stack-size=*",
     LINKER_NO_EFFECT},
    // The linker's own diagnostics and resources.
    {"fatal-warnings no-fatal-warnings w no-warnings warn-common no-warn-common warn-once warn-backrefs warn-textrel "
     "warn-shared-textrel warn-execstack no-warn-execstack error-execstack no-error-execstack warn-rwx-segments "
     "no-warn-rwx-segments error-rwx-segments no-error-rwx-segments no-warn-mismatch no-warn-search-mismatch "
     "error-unresolved-symbols demangle? no-demangle color-diagnostics? no-color-diagnostics error-limit= verbose? "
     "no-keep-memory reduce-memory-overheads hash-size= threads? no-threads thread-count= lto-O0 lto-O1 lto-O2 "
     "lto-O3 lto-partitions= thinlto-jobs= thinlto-cache-dir= thinlto-cache-policy= fat-lto-objects "
     "no-fat-lto-objects",
     LINKER_NO_EFFECT},

    {"e= entry=", LINKER_LIBRARY_ONLY, "a GPU program starts in omp-gpu's runtime, which calls main"},
    {"unresolved-symbols=ignore-all unresolved-symbols=ignore-in-object-files warn-unresolved-symbols",
     LINKER_LIBRARY_ONLY, "nothing can define a symbol after an executable is linked"},
    {"T= script= dT= default-script= section-start= image-base= sort-section=", LINKER_UNSUPPORTED,
     "the GPU's driver lays out the program, so linker scripts and section addresses do not apply"},
    {"I= dynamic-linker= z=interpose z=initfirst f= auxiliary= F= filter= audit= P= depaudit=",
     LINKER_UNSUPPORTED,
     "shared libraries are bound when the executable is linked, so no dynamic loader runs"},
    {"b= format= oformat=", LINKER_UNSUPPORTED, "objects are bitcode; use #embed for binary data"},
};

// One spelling of an option, split at its first "=" or "?".
struct spelling {
  const char *name;
  size_t name_length;
  char separator;      // '=', '?' or 0.
  const char *pattern; // The text after `separator`.
  size_t pattern_length;
};

static struct spelling parse_spelling(const char *cursor) {
  size_t length = strcspn(cursor, " "), name_length = strcspn(cursor, " =?");
  if (name_length == length) return (struct spelling){cursor, length, 0, cursor + length, 0};
  return (struct spelling){cursor, name_length, cursor[name_length], cursor + name_length + 1,
                           length - name_length - 1};
}

static bool match_pattern(const struct spelling *spelling, const char *value) {
  size_t length = spelling->pattern_length;
  if (!length) return true;
  if (spelling->pattern[length - 1] == '*') return !strncmp(value, spelling->pattern, length - 1);
  return !strncmp(value, spelling->pattern, length) && !value[length];
}

// Returns the option's value, or null if `argument` does not match `spelling`. A one-letter name has one dash
// and a joined value; a longer name has one or two dashes, and "=" before its value.
static const char *match_spelling(const struct spelling *spelling, const char *argument,
                                  const char *next_argument) {
  bool is_short = spelling->name_length == 1;
  const char *name = argument + 1 + (!is_short && argument[1] == '-');
  if (strncmp(name, spelling->name, spelling->name_length) != 0) return nullptr;
  const char *rest = name + spelling->name_length, *value = rest + !is_short;
  if (!*rest && spelling->separator != '=') return rest;
  if (!spelling->separator || (*rest && !is_short && *rest != '=')) return nullptr;
  if (!*rest && !next_argument) fail("the linker option %s needs a value", argument);
  if (!*rest) value = next_argument;
  return match_pattern(spelling, value) ? value : nullptr;
}

static const struct linker_option *search_options(const char *argument, const char *next_argument,
                                                  bool is_short, const char **value,
                                                  bool *uses_next_argument) {
  for (const struct linker_option *option = options; option < options + G_N_ELEMENTS(options); option++)
    for (const char *cursor = option->names; *cursor;
         cursor += strcspn(cursor, " "), cursor += strspn(cursor, " ")) {
      struct spelling spelling = parse_spelling(cursor);
      if ((spelling.name_length == 1) != is_short ||
          !(*value = match_spelling(&spelling, argument, next_argument)))
        continue;
      *uses_next_argument = *value == next_argument;
      if (spelling.pattern_length) *value = "";
      return option;
    }
  return nullptr;
}

const struct linker_option *find_linker_option(const char *argument, const char *next_argument,
                                               const char **value, bool *uses_next_argument) {
  // As in ld, -fini is not -f with the value "ini".
  const struct linker_option *option =
      search_options(argument, next_argument, false, value, uses_next_argument);
  if (!option) option = search_options(argument, next_argument, true, value, uses_next_argument);
  if (option && option->action != LINKER_UNSUPPORTED) return option;
  bool shows_value = next_argument && (g_str_equal(argument, "-z") || g_str_equal(argument, "-m"));
  char *spelling = g_strjoin(" ", argument, shows_value ? next_argument : nullptr, nullptr);
  fail("the linker option %s cannot be used: %s" UNSUPPORTED_FEATURE("the linker option %s"), spelling,
       option ? option->argument : "it is not among those that omp-gpu-cc supports; see docs/commands.md",
       spelling);
}
