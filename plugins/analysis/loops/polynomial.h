// Polynomials with integer coefficients over numbered symbols.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <map>

namespace lanes {
using namespace llvm;

class Polynomial {
public:
  using Monomial = SmallVector<unsigned, 3>; // Sorted. The empty monomial is the constant term.
  using Coefficient = __int128;

  Polynomial(Coefficient coefficient = 0, Monomial monomial = {});

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator*(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const { return *this + other * -1; }
  bool operator==(const Polynomial &other) const = default;
  std::weak_ordering operator<=>(const Polynomial &other) const { return terms <=> other.terms; }

  Coefficient get_constant_term() const;
  bool is_constant() const { return terms.size() == terms.count({}); }
  // Whether products of it stay far from overflow, and cheap to evaluate.
  bool is_small() const;
  // The polynomial that `symbol` is multiplied by.
  Polynomial get_factor(unsigned symbol) const;
  Polynomial substitute(function_ref<Polynomial(unsigned symbol)> get_replacement) const;
  // Itself or its negation, whichever has a positive leading coefficient.
  Polynomial normalize_sign() const;
  // Subtracts multiples of `modulus`, whose leading coefficient must be positive, to leave few and small terms.
  Polynomial reduce_modulo(const Polynomial &modulus) const;

  std::map<Monomial, Coefficient> terms; // No coefficient is zero.

private:
  std::pair<Monomial, Coefficient> get_leading_term() const;
};
} // namespace lanes
