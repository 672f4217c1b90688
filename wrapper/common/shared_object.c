#include "wrapper/common/shared_object.h"

#include "wrapper/common/error.h"
#include "wrapper/common/files.h"

#include <dlfcn.h>
#include <elf.h>
#include <gnu/lib-names.h>

// A section, or a whole file. `bytes` is null if there is none.
struct region {
  const char *bytes;
  size_t size;
};

static struct region get_subregion(struct region region, uint64_t offset, uint64_t size) {
  if (!region.bytes || offset > region.size || size > region.size - offset) return (struct region){};
  return (struct region){region.bytes + offset, size};
}

// Copies a record, which is all zeros if it is out of bounds.
static bool read_record(struct region region, uint64_t offset, void *record, size_t size) {
  const char *bytes = get_subregion(region, offset, size).bytes;
  if (!bytes) return memset(record, 0, size), false;
  return memcpy(record, bytes, size), true;
}
#define READ_RECORD(region, offset, record) read_record(region, offset, &(record), sizeof(record))

static const char *get_string(struct region table, uint64_t offset) {
  bool is_valid = table.bytes && offset < table.size && memchr(table.bytes + offset, 0, table.size - offset);
  return is_valid ? table.bytes + offset : "";
}

static struct region find_section(GBytes *contents, const char *name) {
  struct region file = {g_bytes_get_data(contents, nullptr), g_bytes_get_size(contents)};
  Elf64_Ehdr header;
  Elf64_Shdr section;
  READ_RECORD(file, 0, header);
  READ_RECORD(file, header.e_shoff + header.e_shstrndx * sizeof section, section);
  struct region names = get_subregion(file, section.sh_offset, section.sh_size);
  for (unsigned i = 0; i < header.e_shnum && READ_RECORD(file, header.e_shoff + i * sizeof section, section);
       i++)
    if (g_str_equal(get_string(names, section.sh_name), name))
      return get_subregion(file, section.sh_offset, section.sh_size);
  return (struct region){};
}

bool is_shared_object(GBytes *contents) { return find_section(contents, BITCODE_SECTION).bytes; }

// Maps the index of each version that the object defines or needs to its name.
static GHashTable *read_versions(GBytes *contents, struct region strings) {
  GHashTable *names = g_hash_table_new(nullptr, nullptr);
  struct region definitions = find_section(contents, ".gnu.version_d"),
                needs = find_section(contents, ".gnu.version_r");
  Elf64_Verdef definition = {.vd_next = 1};
  for (uint64_t offset = 0; definition.vd_next && READ_RECORD(definitions, offset, definition);
       offset += definition.vd_next) {
    Elf64_Verdaux entry;
    if (READ_RECORD(definitions, offset + definition.vd_aux, entry) && !(definition.vd_flags & VER_FLG_BASE))
      g_hash_table_insert(names, GUINT_TO_POINTER(definition.vd_ndx),
                          (char *)get_string(strings, entry.vda_name));
  }
  Elf64_Verneed need = {.vn_next = 1};
  for (uint64_t offset = 0; need.vn_next && READ_RECORD(needs, offset, need); offset += need.vn_next) {
    Elf64_Vernaux entry = {.vna_next = 1};
    for (uint64_t entry_offset = offset + need.vn_aux;
         entry.vna_next && READ_RECORD(needs, entry_offset, entry); entry_offset += entry.vna_next)
      g_hash_table_insert(names, GUINT_TO_POINTER(entry.vna_other),
                          (char *)get_string(strings, entry.vna_name));
  }
  return names;
}

static void read_symbols(struct shared_object *object, struct region table, struct region strings) {
  g_autoptr(GHashTable) version_names = read_versions(object->contents, strings);
  struct region versions = find_section(object->contents, ".gnu.version");
  // Entry 0 of the table is not a symbol.
  object->symbols = g_new0(struct dynamic_symbol, table.size / sizeof(Elf64_Sym));
  Elf64_Sym entry;
  for (size_t i = 1; READ_RECORD(table, i * sizeof entry, entry); i++) {
    Elf64_Versym version;
    READ_RECORD(versions, i * sizeof version, version);
    struct dynamic_symbol *symbol = &object->symbols[object->symbol_count++];
    *symbol = (struct dynamic_symbol){get_string(strings, entry.st_name),
                                      g_hash_table_lookup(version_names, GUINT_TO_POINTER(version)),
                                      entry.st_shndx != SHN_UNDEF, ELF64_ST_BIND(entry.st_info) == STB_WEAK};
    g_hash_table_insert(object->symbols_by_name, (char *)symbol->name, symbol);
  }
  // The stub refers to each symbol once, and LLD leaves a symbolic relocation only if it may be preempted.
  struct region relocations = find_section(object->contents, ".rela.dyn");
  Elf64_Rela relocation;
  for (size_t offset = 0; READ_RECORD(relocations, offset, relocation); offset += sizeof relocation)
    if (ELF64_R_SYM(relocation.r_info) - 1 < object->symbol_count)
      object->symbols[ELF64_R_SYM(relocation.r_info) - 1].is_preemptible = true;
}

struct shared_object *read_native_object(const char *path) {
  GBytes *contents = read_file(path);
  struct region bitcode = find_section(contents, BITCODE_SECTION),
                strings = find_section(contents, ".dynstr"), symbols = find_section(contents, ".dynsym"),
                dynamic = find_section(contents, ".dynamic");
  struct shared_object *object = g_new(struct shared_object, 1);
  *object = (struct shared_object){g_strdup(path), contents, g_bytes_new_static(bitcode.bytes, bitcode.size),
                                   .needed_names = g_ptr_array_new(),
                                   .symbols_by_name = g_hash_table_new(g_str_hash, g_str_equal)};
  Elf64_Dyn entry;
  for (size_t offset = 0; READ_RECORD(dynamic, offset, entry) && entry.d_tag != DT_NULL;
       offset += sizeof entry) {
    const char *value = get_string(strings, entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED) g_ptr_array_add(object->needed_names, (char *)value);
    if (entry.d_tag == DT_SONAME) object->soname = value;
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) object->run_path = value;
  }
  read_symbols(object, symbols, strings);
  return object;
}

struct shared_object *read_shared_object(const char *path) {
  struct shared_object *object = read_native_object(path);
  static const char *const sections[] = {BITCODE_SECTION, ".dynstr", ".dynsym", ".dynamic"};
  for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
    if (!find_section(object->contents, sections[i]).bytes)
      fail("%s is not a shared library made by omp-gpu-cc", path);
  return object;
}

bool defines_symbol(const struct shared_object *object, const char *name) {
  const struct dynamic_symbol *symbol = g_hash_table_lookup(object->symbols_by_name, name);
  return symbol && symbol->is_defined;
}

void free_shared_object(struct shared_object *object) {
  g_hash_table_unref(object->symbols_by_name);
  g_free(object->symbols);
  g_ptr_array_unref(object->needed_names);
  g_bytes_unref(object->bitcode);
  g_bytes_unref(object->contents);
  g_free(object->path);
  g_free(object);
}

struct shared_object *find_exporter(const GPtrArray *scope, const char *name, const char *version) {
  for (unsigned i = 0; i < scope->len; i++) {
    struct shared_object *object = scope->pdata[i];
    const struct dynamic_symbol *symbol = g_hash_table_lookup(object->symbols_by_name, name);
    if (symbol && symbol->is_defined &&
        (!version || !symbol->version || g_str_equal(version, symbol->version)))
      return object;
  }
  return nullptr;
}

bool is_system_symbol(const char *name) {
  static void *libraries;
  static GRegex *static_names;
  if (!static_names) {
    // A lookup in libm also searches libc, its dependency.
    libraries = dlopen(LIBM_SO, RTLD_LAZY);
    static_names = g_regex_new(
        "^(omp_|kmp_|_Unwind_|__(kmpc|tgt|omp_gpu|atomic|sync|ubsan|asan|lsan|sanitizer|llvm|gcc|cpu)_|__(mul|div).c3$|"
        // The names of libc++ and libc++abi: members of their namespaces, operators new and delete, and fundamental types.
        "__(cxa|gxx|dynamic)_|_Z((T\\w[n\\d_]*)?N?[KRO]*(S[tabsiod]|10__cxxabiv1)|n[wa]|d[la]|T[IS]P?K?D?[a-z]$)|"
        "__(preinit|init|fini)_array_|(atomic_\\w+|atexit|at_quick_exit|pthread_atfork|__dso_handle)$)",
        G_REGEX_RAW, 0, nullptr);
  }
  return dlsym(libraries, name) || g_regex_match(static_names, name, 0, nullptr);
}
