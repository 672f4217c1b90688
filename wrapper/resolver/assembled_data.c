// Converts the data of an ELF object, which Clang has just assembled, to IR. A section becomes a variable, a symbol an
// alias into it, and a relocation a pointer in its initializer.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/resolver/resolver.h"

#include <elf.h>

struct importer {
  LLVMModuleRef module;
  LLVMContextRef context;
  const char *source_path, *bytes;
  const Elf64_Shdr *sections, *symbol_table;
  unsigned section_count;
  Value *variables; // For each section. Null if it is not loaded.
};

static const char *get_section_name(const struct importer *importer, const Elf64_Shdr *section) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)importer->bytes;
  return importer->bytes + importer->sections[header->e_shstrndx].sh_offset + section->sh_name;
}

static size_t count_symbols(const struct importer *importer) {
  return importer->symbol_table->sh_size / sizeof(Elf64_Sym);
}

static const Elf64_Sym *get_symbol(const struct importer *importer, size_t index) {
  return (const Elf64_Sym *)(importer->bytes + importer->symbol_table->sh_offset) + index;
}

static const char *get_symbol_name(const struct importer *importer, const Elf64_Sym *symbol) {
  return importer->bytes + importer->sections[importer->symbol_table->sh_link].sh_offset + symbol->st_name;
}

// The driver assembles with -g, which describes address ranges only where there are instructions.
static bool has_instructions(const struct importer *importer) {
  for (unsigned i = 0; i < importer->section_count; i++)
    if (g_str_equal(get_section_name(importer, &importer->sections[i]), ".debug_aranges")) return true;
  for (size_t i = 0; i < count_symbols(importer); i++) {
    const Elf64_Sym *symbol = get_symbol(importer, i);
    Value declaration = LLVMGetNamedFunction(importer->module, get_symbol_name(importer, symbol));
    if (symbol->st_shndx != SHN_UNDEF && (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || declaration))
      return true;
  }
  return false;
}

static Value get_offset_address(const struct importer *importer, Value base, uint64_t offset) {
  Value index = LLVMConstInt(LLVMInt64TypeInContext(importer->context), offset, false);
  return base ? LLVMConstGEP2(LLVMInt8TypeInContext(importer->context), base, &index, 1)
              : LLVMConstIntToPtr(index, LLVMPointerTypeInContext(importer->context, 0));
}

// A symbol that the assembly does not define may be one of the module's, even a static one.
static Value get_symbol_address(const struct importer *importer, const Elf64_Sym *symbol) {
  const char *name = get_symbol_name(importer, symbol);
  bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
  if (symbol->st_shndx != SHN_UNDEF && is_local)
    return get_offset_address(
        importer,
        symbol->st_shndx < importer->section_count ? importer->variables[symbol->st_shndx] : nullptr,
        symbol->st_value);
  Value existing_symbol = find_any_symbol(importer->module, name);
  if (existing_symbol) return existing_symbol;
  Value declaration = LLVMAddGlobal(importer->module, LLVMInt8TypeInContext(importer->context), name);
  if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK) LLVMSetLinkage(declaration, LLVMExternalWeakLinkage);
  return declaration;
}

static Value get_bytes(const struct importer *importer, const Elf64_Shdr *section, uint64_t start,
                       uint64_t end) {
  if (section->sh_type == SHT_NOBITS)
    return LLVMConstNull(LLVMArrayType2(LLVMInt8TypeInContext(importer->context), end - start));
  return LLVMConstStringInContext2(importer->context, importer->bytes + section->sh_offset + start,
                                   end - start, true);
}

static int compare_offsets(const void *a, const void *b) {
  Elf64_Addr first = ((const Elf64_Rela *)a)->r_offset, second = ((const Elf64_Rela *)b)->r_offset;
  return (first > second) - (first < second);
}

// The relocations of the section at `index`, in the order of their offsets.
static GArray *list_relocations(const struct importer *importer, unsigned index) {
  GArray *relocations = g_array_new(false, false, sizeof(Elf64_Rela));
  for (const Elf64_Shdr *table = importer->sections; table < importer->sections + importer->section_count;
       table++)
    if (table->sh_type == SHT_RELA && table->sh_info == index)
      g_array_append_vals(relocations, importer->bytes + table->sh_offset,
                          table->sh_size / sizeof(Elf64_Rela));
  g_array_sort(relocations, compare_offsets);
  return relocations;
}

static Value create_initializer(const struct importer *importer, unsigned index) {
  const Elf64_Shdr *section = &importer->sections[index];
  g_autoptr(GArray) relocations = list_relocations(importer, index);
  g_autoptr(GPtrArray) fields = g_ptr_array_new();
  uint64_t offset = 0;
  for (unsigned i = 0; i < relocations->len; i++) {
    const Elf64_Rela *relocation = &g_array_index(relocations, Elf64_Rela, i);
    if (ELF64_R_TYPE(relocation->r_info) != R_X86_64_64 || relocation->r_offset < offset)
      fail(
          "%s: the assembly at %s+%#lx needs a relocation that a GPU lacks; store the address with .quad" UNSUPPORTED_FEATURE(
              "x86 assembly"),
          importer->source_path, get_section_name(importer, section), relocation->r_offset);
    if (relocation->r_offset > offset)
      g_ptr_array_add(fields, get_bytes(importer, section, offset, relocation->r_offset));
    Value target = get_symbol_address(importer, get_symbol(importer, ELF64_R_SYM(relocation->r_info)));
    g_ptr_array_add(fields, get_offset_address(importer, target, relocation->r_addend));
    offset = relocation->r_offset + sizeof(Elf64_Addr);
  }
  if (offset < section->sh_size)
    g_ptr_array_add(fields, get_bytes(importer, section, offset, section->sh_size));
  return LLVMConstStructInContext(importer->context, (Value *)fields->pdata, fields->len, true);
}

// The variable's type is a placeholder until it gets its initializer, which may refer to any section.
static Value declare_section(const struct importer *importer, const Elf64_Shdr *section) {
  if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_NOTE) return nullptr;
  const char *name = get_section_name(importer, section);
  if (section->sh_flags & SHF_TLS)
    fail("%s: the assembly defines thread-local data; define it in C" UNSUPPORTED_FEATURE("x86 assembly"),
         importer->source_path);
  Value variable = LLVMAddGlobal(importer->module, LLVMInt8TypeInContext(importer->context), "assembly.data");
  LLVMSetLinkage(variable, LLVMInternalLinkage);
  LLVMSetGlobalConstant(variable, !(section->sh_flags & SHF_WRITE));
  // Natively a section follows other data, and is usually aligned for any scalar even without a directive.
  bool is_array = !g_regex_match_simple("^\\.(text|data|rodata|bss)", name, G_REGEX_RAW, 0);
  LLVMSetAlignment(variable, MAX(section->sh_addralign, is_array ? 1 : 16));
  if (!is_array) return variable;
  LLVMSetSection(variable, name);
  LLVMSetSection(append_element(importer->module, "llvm.compiler.used", variable), "llvm.metadata");
  return variable;
}

static Value create_definition(const struct importer *importer, const Elf64_Sym *symbol) {
  Type byte_type = LLVMInt8TypeInContext(importer->context);
  if (symbol->st_shndx == SHN_COMMON) {
    Value variable = LLVMAddGlobal(importer->module, LLVMArrayType2(byte_type, symbol->st_size), "");
    LLVMSetInitializer(variable, LLVMConstNull(LLVMGlobalGetValueType(variable)));
    LLVMSetAlignment(variable, symbol->st_value);
    LLVMSetLinkage(variable, LLVMCommonLinkage);
    return variable;
  }
  Value section =
      symbol->st_shndx < importer->section_count ? importer->variables[symbol->st_shndx] : nullptr;
  Value alias = LLVMAddAlias2(importer->module, byte_type, 0,
                              get_offset_address(importer, section, symbol->st_value), "");
  if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL) LLVMSetLinkage(alias, LLVMInternalLinkage);
  if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK) LLVMSetLinkage(alias, LLVMWeakAnyLinkage);
  return alias;
}

static void import_symbol(const struct importer *importer, const Elf64_Sym *symbol) {
  const char *name = get_symbol_name(importer, symbol);
  Value existing_symbol = find_any_symbol(importer->module, name);
  bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
  if (symbol->st_shndx == SHN_UNDEF) {
    if (existing_symbol && ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
      LLVMSetLinkage(existing_symbol,
                     is_definition(existing_symbol) ? LLVMWeakAnyLinkage : LLVMExternalWeakLinkage);
    return;
  }
  if (!*name || ELF64_ST_TYPE(symbol->st_info) == STT_FILE || (is_local && !existing_symbol)) return;
  if (is_definition(existing_symbol))
    fail("%s: both the assembly and the C code define `%s'", importer->source_path, name);
  Value definition = create_definition(importer, symbol);
  if (existing_symbol) redirect_references(existing_symbol, definition);
  set_name(definition, name);
  unsigned visibility = ELF64_ST_VISIBILITY(symbol->st_other);
  if (!is_local && visibility != STV_DEFAULT)
    LLVMSetVisibility(definition,
                      visibility == STV_PROTECTED ? LLVMProtectedVisibility : LLVMHiddenVisibility);
}

bool import_assembled_data(LLVMModuleRef module, const char *object_path, const char *source_path) {
  g_autoptr(GBytes) contents = read_file(object_path);
  const Elf64_Ehdr *header = g_bytes_get_data(contents, nullptr);
  g_autofree Value *variables = g_new0(Value, header->e_shnum);
  struct importer importer = {module,
                              LLVMGetModuleContext(module),
                              source_path,
                              (const char *)header,
                              (const Elf64_Shdr *)((const char *)header + header->e_shoff),
                              nullptr,
                              header->e_shnum,
                              variables};
  // Section 0 is empty, and stands for a missing table.
  importer.symbol_table = importer.sections;
  for (unsigned i = 0; i < importer.section_count; i++)
    if (importer.sections[i].sh_type == SHT_SYMTAB) importer.symbol_table = &importer.sections[i];
  if (has_instructions(&importer)) return false;
  for (unsigned i = 0; i < importer.section_count; i++)
    variables[i] = declare_section(&importer, &importer.sections[i]);
  for (size_t i = 0; i < count_symbols(&importer); i++) import_symbol(&importer, get_symbol(&importer, i));
  for (unsigned i = 0; i < importer.section_count; i++)
    if (variables[i]) shim_replace_initializer(variables[i], create_initializer(&importer, i));
  return true;
}
