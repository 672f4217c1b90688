#include "plugins/analysis/loops/polynomial.h"

#include <llvm/ADT/STLExtras.h>

namespace lanes {
Polynomial::Polynomial(Coefficient coefficient, Monomial monomial) {
  if (coefficient) terms.emplace(std::move(monomial), coefficient);
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const auto &[monomial, coefficient] : other.terms)
    if (!(sum.terms[monomial] += coefficient)) sum.terms.erase(monomial);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial product;
  for (const auto &[left, left_coefficient] : terms)
    for (const auto &[right, right_coefficient] : other.terms) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      if (!(product.terms[monomial] += left_coefficient * right_coefficient)) product.terms.erase(monomial);
    }
  return product;
}

Polynomial::Coefficient Polynomial::get_constant_term() const {
  return terms.contains({}) ? terms.at({}) : 0;
}

bool Polynomial::is_small() const {
  constexpr size_t MAX_TERM_COUNT = 24, MAX_DEGREE = 4;
  constexpr Coefficient MAX_COEFFICIENT = Coefficient(1) << 40;
  return terms.size() <= MAX_TERM_COUNT && all_of(terms, [](const auto &term) {
           return term.first.size() <= MAX_DEGREE && term.second <= MAX_COEFFICIENT &&
                  term.second >= -MAX_COEFFICIENT;
         });
}

Polynomial Polynomial::get_factor(unsigned symbol) const {
  Polynomial factor;
  for (const auto &[monomial, coefficient] : terms) {
    if (!is_contained(monomial, symbol)) continue;
    Monomial rest = monomial;
    rest.erase(find(rest, symbol));
    factor.terms.emplace(rest, coefficient);
  }
  return factor;
}

Polynomial Polynomial::substitute(function_ref<Polynomial(unsigned)> get_replacement) const {
  Polynomial sum;
  for (const auto &[monomial, coefficient] : terms) {
    Polynomial product = coefficient;
    for (unsigned symbol : monomial) product = product * get_replacement(symbol);
    sum = sum + product;
  }
  return sum;
}

std::pair<Polynomial::Monomial, Polynomial::Coefficient> Polynomial::get_leading_term() const {
  if (terms.empty()) return {};
  return *max_element(
      terms, [](const auto &left, const auto &right) { return left.first.size() < right.first.size(); });
}

Polynomial Polynomial::normalize_sign() const { return get_leading_term().second < 0 ? *this * -1 : *this; }

Polynomial Polynomial::reduce_modulo(const Polynomial &modulus) const {
  auto [divisor, divisor_coefficient] = modulus.get_leading_term();
  auto subtract_multiple = [&](Polynomial &remainder) {
    for (const auto &[monomial, coefficient] : remainder.terms) {
      if (coefficient % divisor_coefficient || !std::ranges::includes(monomial, divisor)) continue;
      Monomial quotient;
      std::ranges::set_difference(monomial, divisor, std::back_inserter(quotient));
      remainder = remainder - modulus * Polynomial(coefficient / divisor_coefficient, quotient);
      return true;
    }
    return false;
  };
  constexpr unsigned MAX_STEP_COUNT = 64;
  Polynomial remainder = *this;
  for (unsigned step = 0; step < MAX_STEP_COUNT && subtract_multiple(remainder); step++) continue;
  if (!modulus.is_constant()) return remainder;
  Coefficient constant = remainder.get_constant_term(), half = divisor_coefficient / 2;
  return remainder - (constant + (constant < 0 ? -half : half)) / divisor_coefficient * divisor_coefficient;
}
} // namespace lanes
