package cdecl

import (
	"cmp"
	"go/constant"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/cc/v4"
)

// value converts a constant of the parser's. If it cannot, it says why.
func value(v cc.Value, t cc.Type) (_ constant.Value, problem string) {
	switch v := v.(type) {
	case cc.Int64Value:
		if t.Kind() == cc.Ptr {
			return constant.MakeUint64(uint64(v)), ""
		}
		return constant.MakeInt64(int64(v)), ""
	case cc.UInt64Value:
		return constant.MakeUint64(uint64(v)), ""
	case cc.StringValue:
		return constant.MakeString(strings.TrimSuffix(string(v), "\x00")), ""
	case cc.Float64Value:
		x := float64(v)
		if t.Kind() == cc.Float {
			x = float64(float32(x))
		}
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return nil, "a Go constant cannot be infinite or NaN"
		}
		return constant.MakeFloat64(x), ""
	}
	return nil, "it is not a constant number or string"
}

// macros adds the macros that have a body, except those that repeat the name of a declaration.
func (c *converter) macros() {
	declared := map[string]bool{}
	for _, k := range c.unit.Consts {
		declared[k.Name] = true
	}
	all := slices.SortedFunc(maps.Values(c.ast.Macros), func(a, b *cc.Macro) int {
		p, q := a.Position(), b.Position()
		return cmp.Or(cmp.Compare(filepath.Base(p.Filename), filepath.Base(q.Filename)), p.Line-q.Line,
			cmp.Compare(a.Name.SrcStr(), b.Name.SrcStr()))
	})
	for _, m := range all {
		k := &Const{Name: m.Name.SrcStr(), Pos: position(m), Macro: true}
		if k.Pos.System || k.Pos.Line == 0 || len(m.ReplacementList()) == 0 {
			continue
		}
		if declared[k.Name] || c.symbols[k.Name] != nil || c.typedefs[k.Name] != nil {
			continue
		}
		doubt := c.tracker.valueDoubt(k.Name)
		if target := c.renamed(m); target != nil && doubt == "" {
			alias := *target
			alias.Name, alias.Pos, alias.Macro = k.Name, k.Pos, true
			c.unit.Symbols = append(c.unit.Symbols, &alias)
			continue
		}
		switch {
		case m.IsFnLike:
			k.Problem = "it is a macro with parameters"
		case doubt != "":
			k.Problem = doubt
		case !m.IsConst:
			k.Problem = "it is defined more than once, in different ways"
		default:
			k.Value, k.Problem = c.macroValue(m)
		}
		if k.Value != nil && m.Type().Typedef() != nil {
			k.Type = c.typeOf(m.Type())
		}
		c.unit.Consts = append(c.unit.Consts, k)
	}
}

func (c *converter) macroValue(m *cc.Macro) (_ constant.Value, problem string) {
	words := map[string]bool{m.Name.SrcStr(): true}
	c.addWords(words, m)
	for _, word := range placeAndTimeMacros {
		if words[word] {
			return nil, "it depends on where or when it is compiled"
		}
	}
	if problem := c.operandProblem(slices.Sorted(maps.Keys(words)), true); problem != "" {
		return nil, problem
	}
	v, problem := value(m.Value(), m.Type())
	if v == nil {
		problem = cmp.Or(c.tracker.missingValue(m.Name.SrcStr()), problem)
	}
	return v, problem
}

// renamed returns the function or variable that a macro is only another name for, or nil.
func (c *converter) renamed(m *cc.Macro) *Symbol {
	const longestChain = 8 // which also ends a cycle
	for range longestChain {
		body := m.ReplacementList()
		if m.IsFnLike || len(body) != 1 {
			return nil
		}
		name := body[0].SrcStr()
		next := c.ast.Macros[name]
		if next == nil || next == m || next.IsFnLike {
			return c.symbols[name]
		}
		m = next
	}
	return nil
}

// addWords adds the tokens of a macro's body, and of the macros that it uses.
func (c *converter) addWords(words map[string]bool, m *cc.Macro) {
	for _, token := range m.ReplacementList() {
		word := token.SrcStr()
		if words[word] {
			continue
		}
		words[word] = true
		if inner := c.ast.Macros[word]; inner != nil {
			c.addWords(words, inner)
		}
	}
}
