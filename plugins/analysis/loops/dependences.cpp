// A range test on the difference of two addresses. Subscripts of outer array dimensions add multiples of a row's size to
// that difference, so the test is repeated modulo each stride.
#include "plugins/analysis/loops/dependences.h"

namespace lanes {
namespace {
class PairTest {
public:
  PairTest(SubscriptModel &subscripts, const Footprint &first, const Footprint &second)
      : model(subscripts), written(first), other(second) {
    assumptions = written.address.assumptions;
    assumptions.insert_range(other.address.assumptions);
  }

  Separation run(ArrayRef<LoopSet> fixed, const LoopSet &tested) {
    Polynomial difference = written.address.value - other.address.value.substitute([&](unsigned number) {
      return Polynomial(1, {rename(number, fixed)});
    });
    if (const Loop *loop = find_enclosing_loop(tested, other.instruction))
      counters = {model.get_counter(find_enclosing_loop(tested, written.instruction)),
                  model.get_counter(loop) | PRIMED};
    Conjunction unused;
    bool is_bounded = model.get_range(difference, unused).has_value();
    add_alternatives(difference, assumptions);
    if (!has_unknown_base(difference))
      for (const Polynomial &modulus : list_moduli(difference)) add_modular_alternatives(difference, modulus);
    add_interleaved_alternatives(difference);
    return {alternatives, is_bounded};
  }

private:
  // The symbol that denotes variable `number` of `other`, whose execution is not that of `written`.
  unsigned rename(unsigned number, ArrayRef<LoopSet> fixed) const {
    Symbol symbol = model.get_symbol(number);
    if (symbol.invariant) return number;
    auto find_set = [&](const Loop *loop) {
      return find_if(fixed, [&](const LoopSet &set) { return is_contained(set, loop); });
    };
    if (symbol.counter) {
      const LoopSet *set = find_set(symbol.counter);
      return set == fixed.end() ? number | PRIMED
                                : model.get_counter(find_enclosing_loop(*set, written.instruction));
    }
    for (const Loop *loop = model.loops.getLoopFor(cast<Instruction>(symbol.opaque)->getParent());
         model.root.contains(loop); loop = loop->getParentLoop())
      if (find_set(loop) == fixed.end()) return number | PRIMED;
    return number;
  }

  // Whether `difference` has an unscaled invariant, as the distance between two arrays is.
  bool has_unknown_base(const Polynomial &difference) const {
    return any_of(difference.terms, [&](const auto &term) {
      return term.first.size() == 1 && model.get_symbol(term.first.front()).invariant && term.second == -1 &&
             written.size != 1;
    });
  }

  std::set<Polynomial> list_moduli(const Polynomial &difference) const {
    std::set<Polynomial> moduli;
    for (const auto &[monomial, coefficient] : difference.terms)
      for (unsigned number : monomial)
        if (!model.get_symbol(number).invariant)
          moduli.insert(difference.get_factor(number).normalize_sign());
    std::erase_if(moduli, [&](const Polynomial &modulus) {
      return any_of(modulus.terms, [&](const auto &term) {
        return any_of(term.first, [&](unsigned number) { return !model.get_symbol(number).invariant; });
      });
    });
    return moduli;
  }

  void add_alternative(Conjunction conjunction, std::initializer_list<Polynomial> margins) {
    constexpr size_t MAX_ALTERNATIVE_COUNT = 4;
    if (!all_of(margins,
                [&](const Polynomial &margin) { return model.require_nonnegative(margin, conjunction); }) ||
        any_of(alternatives,
               [&](const Conjunction &weaker) { return std::ranges::includes(conjunction, weaker); }))
      return;
    std::erase_if(alternatives,
                  [&](const Conjunction &stronger) { return std::ranges::includes(stronger, conjunction); });
    if (alternatives.size() < MAX_ALTERNATIVE_COUNT) alternatives.insert(conjunction);
  }

  // The footprints overlap if `difference` is above -written.size and below other.size.
  void add_alternatives(const Polynomial &difference, const Conjunction &required) {
    Polynomial stride = difference.get_factor(counters.first);
    if (stride != 0 && stride == difference.get_factor(counters.second) * -1) {
      // Different iterations are at least one stride apart, and the other variables must not bridge that distance.
      Conjunction conjunction = required;
      auto rest = model.get_range(
          difference - stride * (Polynomial(1, {counters.first}) - Polynomial(1, {counters.second})),
          conjunction);
      auto distance = model.get_range(stride.normalize_sign(), conjunction);
      if (rest && distance)
        add_alternative(conjunction,
                        {distance->low + rest->low - other.size, distance->low - rest->high - written.size});
    }
    Conjunction conjunction = required;
    if (std::optional<Interval> range = model.get_range(difference, conjunction)) {
      add_alternative(conjunction, {range->low - other.size});
      add_alternative(conjunction, {range->high * -1 - written.size});
    }
  }

  // The difference of the addresses is congruent to `remainder` modulo `modulus`, if `conjunction` holds.
  void add_remainder_alternatives(const Polynomial &remainder, const Polynomial &modulus,
                                  Conjunction conjunction) {
    std::optional<Interval> range = model.get_range(remainder, conjunction);
    // These two conditions keep `remainder` from reaching any multiple of `modulus` other than zero.
    if (range && model.require_nonnegative(modulus + range->low - other.size, conjunction) &&
        model.require_nonnegative(modulus - range->high - written.size, conjunction))
      add_alternatives(remainder, conjunction);
  }

  void add_modular_alternatives(const Polynomial &difference, const Polynomial &modulus) {
    if (alternatives.contains(assumptions)) return;
    Polynomial remainder = difference.reduce_modulo(modulus);
    if (remainder != difference) add_remainder_alternatives(remainder, modulus, assumptions);
  }

  unsigned get_symbol_number(Value *invariant) const {
    return model.decompose(invariant).value.terms.begin()->first.front();
  }

  // The table whose origin is a term of `address`, or null.
  const RowTable *find_table(const Polynomial &address) const {
    for (const RowTable &table : model.row_tables)
      if (address.get_factor(get_symbol_number(table.origin)) == 1) return &table;
    return nullptr;
  }

  // One loop that allocates the rows of two matrices gives them the same stride, and different phases.
  void add_interleaved_alternatives(const Polynomial &difference) {
    const RowTable *first = find_table(written.address.value), *second = find_table(other.address.value);
    if (!first || !second || first == second) return;
    Polynomial remainder = difference.substitute([&](unsigned number) -> Polynomial {
      for (const RowTable *table : {first, second}) {
        if (number == get_symbol_number(table->stride)) return 0;
        if (number == get_symbol_number(table->origin)) return model.decompose(table->phase).value;
      }
      return {1, {number}};
    });
    Polynomial stride = model.decompose(first->stride).value,
               excess = stride - model.decompose(second->stride).value;
    Conjunction conjunction = assumptions;
    conjunction.insert({excess, excess * -1});
    add_remainder_alternatives(remainder, stride, conjunction);
  }

  SubscriptModel &model;
  const Footprint &written, &other;
  Conjunction assumptions;
  // Of the tested loops of `written` and `other`. No polynomial has the symbol NO_COUNTER.
  static constexpr unsigned NO_COUNTER = ~0u;
  std::pair<unsigned, unsigned> counters = {NO_COUNTER, NO_COUNTER};
  Disjunction alternatives;
};
} // namespace

Loop *find_enclosing_loop(const LoopSet &loops, const Instruction *instruction) {
  const auto *loop = find_if(loops, [&](const Loop *member) { return member->contains(instruction); });
  return loop == loops.end() ? nullptr : *loop;
}

Separation separate_footprints(SubscriptModel &model, const Footprint &written, const Footprint &other,
                               ArrayRef<LoopSet> fixed, const LoopSet &tested) {
  return PairTest(model, written, other).run(fixed, tested);
}
} // namespace lanes
