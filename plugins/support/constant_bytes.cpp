#include "plugins/support/constant_bytes.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/DerivedTypes.h>

#include <algorithm>

using namespace llvm;

static bool write_bytes(Constant *constant, const DataLayout &layout, unsigned char *bytes) {
  if (constant->isNullValue() || isa<UndefValue>(constant)) return true;
  if (auto *data = dyn_cast<ConstantDataSequential>(constant)) {
    std::ranges::copy(data->getRawDataValues(), bytes);
    return true;
  }
  Type *type = constant->getType();
  if (isa<ConstantAggregate>(constant)) {
    auto *structure = dyn_cast<StructType>(type);
    return all_of(constant->operands(), [&](const Use &element) {
      uint64_t offset = structure
                            ? layout.getStructLayout(structure)->getElementOffset(element.getOperandNo())
                            : layout.getTypeAllocSize(element->getType()) * element.getOperandNo();
      return write_bytes(cast<Constant>(element), layout, bytes + offset);
    });
  }
  Type *integer_type = IntegerType::get(type->getContext(), layout.getTypeSizeInBits(type));
  auto *integer = dyn_cast_or_null<ConstantInt>(
      ConstantFoldCastOperand(type->isPointerTy() ? Instruction::PtrToInt : Instruction::BitCast,
                              ConstantFoldConstant(constant, layout), integer_type, layout));
  if (integer) StoreIntToMemory(integer->getValue(), bytes, layout.getTypeStoreSize(type));
  return integer;
}

bool write_constant_bytes(LLVMValueRef constant, LLVMTargetDataRef layout, unsigned char *bytes) {
  return write_bytes(unwrap<Constant>(constant), *unwrap(layout), bytes);
}
