package prove

import (
	"math/big"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// grid is the multiples of step from low to high. Each may be nil, for none.
type grid struct{ low, high, step *big.Rat }

// solveNumber walks a grid outwards from 1, within the bounds. multipleOf
// fixes the grid. Without it the numbers are dense, and the grid is refined
// until a point escapes the finitely many exclusions.
func (p *Prover) solveNumber(literals []form.Set) Result {
	g := gridFor(literals)
	if g.low != nil && g.high != nil && g.low.Cmp(g.high) >= 0 {
		return p.choose(form.Number, []any{form.Decimal(g.low)}, literals)
	}
	if g.step != nil {
		return p.walkToADouble(g, literals)
	}
	g.step = big.NewRat(1, 1)
	for form.InRange(form.Decimal(g.step)) && p.spend(10) {
		if result := p.walk(g, literals); result.Outcome == Found {
			return result
		}
		g.step.Mul(g.step, big.NewRat(1, 10))
	}
	return unknown
}

func gridFor(literals []form.Set) (g grid) {
	for _, l := range literals {
		switch {
		case l.Asserts(form.MultipleOf):
			g.step = commonMultiple(g.step, l.Bound)
		case l.Asserts(form.Minimum), l.Not().Asserts(form.Maximum):
			if g.low == nil || l.Bound.Cmp(g.low) > 0 {
				g.low = l.Bound
			}
		case l.Asserts(form.Maximum), l.Not().Asserts(form.Minimum):
			if g.high == nil || l.Bound.Cmp(g.high) < 0 {
				g.high = l.Bound
			}
		}
	}
	return g
}

// start returns the point of the grid at or just below where a walk begins. 1 reads better in a call than 0 does.
func (g grid) start() *big.Rat {
	start := big.NewRat(1, 1)
	if g.low != nil && g.low.Cmp(start) > 0 {
		start = g.low
	} else if g.high != nil && g.high.Cmp(start) < 0 {
		start = g.high
	}
	steps := new(big.Rat).Quo(start, g.step)
	steps.SetInt(new(big.Int).Div(steps.Num(), steps.Denom()))
	return steps.Mul(steps, g.step)
}

// walkToADouble prefers, among integers too large for a float64 to tell apart, one that it holds exactly.
// Most validators would round any other, and so reject the witness.
func (p *Prover) walkToADouble(g grid, literals []form.Set) Result {
	const tries = 4
	first := p.walk(g, literals)
	result := first
	for range tries {
		if result.Outcome != Found {
			break
		}
		number := form.Rat(result.Value)
		if _, exact := number.Float64(); exact || !number.IsInt() {
			return result
		}
		literals = append(slices.Clip(literals), p.b.Enum(result.Value).Not())
		result = p.walk(g, literals)
	}
	return first
}

func (p *Prover) walk(g grid, literals []form.Set) Result {
	for _, l := range literals {
		if l.Not().Asserts(form.MultipleOf) && divides(l.Bound, g.step) {
			return empty
		}
	}
	down := g.start()
	up := new(big.Rat).Add(down, g.step)
	for g.low == nil || down.Cmp(g.low) >= 0 || g.high == nil || up.Cmp(g.high) <= 0 {
		points := []any{form.Decimal(down), form.Decimal(up)}
		if !p.spend(10) || !form.InRange(points) {
			return unknown
		}
		if result := p.choose(form.Number, points, literals); result.Outcome == Found {
			return result
		}
		down.Sub(down, g.step)
		up.Add(up, g.step)
	}
	return empty
}

// commonMultiple returns the least common multiple of two positive numbers, of which x may be nil.
func commonMultiple(x, y *big.Rat) *big.Rat {
	if x == nil {
		return y
	}
	ratio := new(big.Rat).Quo(x, y)
	return ratio.Mul(y, new(big.Rat).SetInt(ratio.Num()))
}
