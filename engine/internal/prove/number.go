package prove

import (
	"math/big"
	"slices"

	"mcppol.dev/mcppol/engine/internal/form"
)

// solveNumber walks a grid outwards from zero, within the bounds. multipleOf
// fixes the grid. Without it the numbers are dense, and the grid is refined
// until a point escapes the finitely many exclusions.
func (p *Prover) solveNumber(literals []form.Set) Result {
	var low, high, step *big.Rat
	for _, l := range literals {
		lower := l.Op == form.Minimum != l.Negated
		switch {
		case l.Op == form.MultipleOf && !l.Negated:
			step = commonMultiple(step, l.Bound)
		case l.Op != form.Minimum && l.Op != form.Maximum:
		case lower && (low == nil || l.Bound.Cmp(low) > 0):
			low = l.Bound
		case !lower && (high == nil || l.Bound.Cmp(high) < 0):
			high = l.Bound
		}
	}
	if low != nil && high != nil && low.Cmp(high) >= 0 {
		return p.choose(&branch{of: form.Number, literals: literals}, []any{form.Decimal(low)})
	}
	if step != nil {
		return p.walkGrid(literals, low, high, step)
	}
	for step = big.NewRat(1, 1); form.InRange(form.Decimal(step)) && p.spend(10); step.Mul(step, big.NewRat(1, 10)) {
		if result := p.walkGrid(literals, low, high, step); result.Outcome == Found {
			return result
		}
	}
	return Result{Outcome: Unknown}
}

func (p *Prover) walkGrid(literals []form.Set, low, high, step *big.Rat) Result {
	if slices.ContainsFunc(literals, func(l form.Set) bool {
		return l.Op == form.MultipleOf && l.Negated && new(big.Rat).Quo(step, l.Bound).IsInt()
	}) {
		return Result{}
	}
	// 1 reads better in a call than 0 does.
	start := big.NewRat(1, 1)
	if low != nil && low.Cmp(start) > 0 {
		start = low
	} else if high != nil && high.Cmp(start) < 0 {
		start = high
	}
	steps := new(big.Rat).Quo(start, step)
	down := new(big.Rat).SetInt(new(big.Int).Div(steps.Num(), steps.Denom()))
	down.Mul(down, step)
	up := new(big.Rat).Add(down, step)
	for (low == nil || down.Cmp(low) >= 0) || (high == nil || up.Cmp(high) <= 0) {
		points := []any{form.Decimal(down), form.Decimal(up)}
		if !p.spend(10) || !form.InRange(points) {
			return Result{Outcome: Unknown}
		}
		if result := p.choose(&branch{of: form.Number, literals: literals}, points); result.Outcome == Found {
			return result
		}
		down.Sub(down, step)
		up.Add(up, step)
	}
	return Result{}
}

// commonMultiple returns the least common multiple of two positive numbers, of which x may be nil.
func commonMultiple(x, y *big.Rat) *big.Rat {
	if x == nil {
		return y
	}
	ratio := new(big.Rat).Quo(x, y)
	return ratio.Mul(y, new(big.Rat).SetInt(ratio.Num()))
}
