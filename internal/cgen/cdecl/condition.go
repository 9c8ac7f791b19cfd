package cdecl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file tells whether a condition, a line of text or a macro's value is in doubt.

// A verdict is what is known of a condition. One that is neither known nor in doubt has the same
// value here as under a compiler, and only the parser has worked that out.
type verdict struct {
	known, value bool
	doubt        string
}

func certainly(value bool) verdict { return verdict{known: true, value: value} }

func (v verdict) negated() verdict {
	v.value = v.known && !v.value
	return v
}

func (t *tracker) judgeBranch(p *piece) verdict {
	switch p.directive {
	case "ifdef":
		return t.isDefined(macroName(p))
	case "ifndef":
		return t.isDefined(macroName(p)).negated()
	case "else":
		return certainly(true)
	}
	return t.judge(tokens(p.code))
}

// judge follows && and ||, so that in `defined(_AIX) && defined(O_CIO)` the second part does not matter.
func (t *tracker) judge(words []string) verdict {
	if len(splitAt(words, "?")) > 1 {
		return verdict{doubt: t.conditionDoubt(words)}
	}
	for _, operator := range []string{"||", "&&"} {
		parts := splitAt(words, operator)
		if len(parts) == 1 {
			continue
		}
		decisive := certainly(operator == "||")
		all := decisive.negated()
		for _, part := range parts {
			v := t.judge(part)
			if v == decisive {
				return v
			}
			if !v.known {
				all = verdict{doubt: cmp.Or(all.doubt, v.doubt)}
			}
		}
		return all
	}
	if v, ok := t.judgeOperand(words); ok {
		return v
	}
	if slices.Contains(words, "&&") { // as in (3 && 2) == 1, where the parser takes the left side for 3
		return verdict{doubt: "it depends on arithmetic with the result of &&, which the parser can get wrong"}
	}
	if doubt := t.conditionDoubt(words); doubt != "" || len(words) != 3 {
		return verdict{doubt: doubt}
	}
	a, okA := t.number(words[0])
	b, okB := t.number(words[2])
	value, ok := map[string]bool{"<": a < b, "<=": a <= b, "==": a == b, "!=": a != b, ">=": a >= b, ">": a > b}[words[1]]
	if !okA || !okB || !ok {
		return verdict{}
	}
	return certainly(value)
}

// judgeOperand judges words that hold no binary operator outside parentheses. It reports whether they are such.
func (t *tracker) judgeOperand(words []string) (_ verdict, ok bool) {
	switch n := len(words); {
	case n == 0:
	case words[0] == "!":
		v, ok := t.judgeOperand(words[1:])
		return v.negated(), ok
	case closing(words) == n-1:
		return t.judge(words[1 : n-1]), true
	case n == 1:
		doubt := t.conditionDoubt(words)
		if value, ok := t.number(words[0]); ok && doubt == "" {
			return certainly(value != 0), true
		}
		return verdict{doubt: doubt}, true
	case words[0] == "defined" && (n == 2 || n == 4 && words[1] == "("):
		return t.isDefined(words[n/2]), true
	case words[0] == "__has_include" && closing(words[1:]) == n-2:
		return t.hasInclude(words[2:]), true
	}
	return verdict{}, false
}

// splitAt splits words at each operator that stands outside parentheses.
func splitAt(words []string, operator string) (parts [][]string) {
	start := 0
	for i := 0; i < len(words); i++ {
		switch words[i] {
		case "(":
			i += max(closing(words[i:]), 0)
		case operator:
			parts, start = append(parts, words[start:i]), i+1
		}
	}
	return append(parts, words[start:])
}

// number returns the value of a word in a condition, if that is plain to see.
func (t *tracker) number(word string) (_ uint64, ok bool) {
	switch m := t.macros[word]; {
	case m != nil && m.isRestored:
		return 0, false
	case m != nil && m.definition != nil:
		params, body := m.split()
		if params != nil || len(body) != 1 {
			return 0, false
		}
		word = body[0]
	case isName(word) && !strings.HasPrefix(word, "__"): // the parser has macros of its own, such as __LINE__
		return 0, true
	}
	n, err := strconv.ParseUint(strings.TrimRight(word, "uUlL"), 0, 63)
	return n, err == nil
}

func isName(word string) bool { return isOfName(rune(word[0])) && (word[0] < '0' || word[0] > '9') }

func (t *tracker) isDefined(name string) verdict {
	m := t.macros[name]
	switch doubt := t.nameDoubt(name); {
	case doubt != "":
		return verdict{doubt: doubt}
	case m != nil && m.isRestored, strings.HasPrefix(name, "__has_include"), slices.Contains(placeAndTimeMacros, name):
		return verdict{}
	}
	return certainly(m != nil && m.definition != nil)
}

// placeAndTimeMacros are always defined, with values that depend on where and when a file is compiled.
var placeAndTimeMacros = []string{
	"__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__LINE__", "__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__",
}

// hasInclude judges __has_include. A <name> that is not found may still be one of the system's.
func (t *tracker) hasInclude(words []string) verdict {
	name, quoted := includedName(words)
	_, _, found := t.files.find(name, "")
	if hasStandIn(name) && t.system.has(name) || !hasStandIn(name) && (found || quoted) {
		return verdict{}
	}
	return verdict{doubt: fmt.Sprintf("it depends on whether the system has <%s>", name)}
}

// nameDoubt returns why a compiler may see a name that a condition tests in another way.
func (t *tracker) nameDoubt(name string) string {
	switch m := t.macros[name]; {
	case name == "__has_builtin":
		return "it depends on the compiler's built-in functions"
	case name == "__INCLUDE_LEVEL__":
		return "it depends on how deeply the header is included"
	case slices.Contains(placeAndTimeMacros, name):
		return ""
	case m == nil && t.system.mayDefine(name):
		return fmt.Sprintf("it depends on the system's %s, which is not built in; give its value with -D", name)
	case m == nil:
		return ""
	case m.definition != nil && m.definition.standIn && t.system.lacks(name) && !strings.HasPrefix(name, "__has_"):
		return fmt.Sprintf("it depends on %s, which is built in, but which the included headers do not define", name)
	default:
		return m.doubt
	}
}

func (t *tracker) conditionDoubt(words []string) string {
	return t.firstDoubt(words, func(name string) string {
		if strings.HasPrefix(name, "__has_include") {
			return "it depends on which headers the system has"
		}
		return t.nameDoubt(name)
	})
}

// valueDoubt returns why a macro may have another value under a compiler.
func (t *tracker) valueDoubt(name string) string {
	if len(t.doubted) == 0 {
		return ""
	}
	return t.firstDoubt([]string{name}, func(name string) string {
		if m := t.macros[name]; m != nil {
			return m.doubt
		}
		return ""
	})
}

// missingValue returns which of the system's macros a macro would need for a value.
func (t *tracker) missingValue(name string) string {
	return t.firstDoubt([]string{name}, func(name string) string {
		if t.macros[name] != nil {
			return ""
		}
		return t.nameDoubt(name)
	})
}

// textDoubt returns why code may expand to something else under a compiler.
func (t *tracker) textDoubt(code string) string {
	if len(t.doubted) == 0 {
		return ""
	}
	return t.firstDoubt(tokens(code), func(name string) string {
		if m := t.macros[name]; m != nil && m.varies {
			return m.doubt
		}
		return ""
	})
}

// firstDoubt asks doubtOf about each name in words, and in the headers' macros that they use.
func (t *tracker) firstDoubt(words []string, doubtOf func(name string) string) string {
	seen, pastes := map[string]bool{}, false
	var visit func(words, params []string) string
	visit = func(words, params []string) string {
		for _, word := range words {
			pastes = pastes || word == "##"
			if seen[word] || slices.Contains(params, word) {
				continue
			}
			seen[word] = true
			doubt := doubtOf(word)
			if m := t.macros[word]; doubt == "" && m != nil && m.definition != nil && !m.definition.standIn {
				params, body := m.split()
				doubt = visit(body, params)
			}
			if doubt != "" {
				return doubt
			}
		}
		return ""
	}
	if doubt := visit(words, nil); doubt != "" || !pastes {
		return doubt
	}
	for _, name := range t.doubted { // ## may have made one of these from two words
		for i := 1; i < len(name); i++ {
			if seen[name[:i]] && seen[name[i:]] && doubtOf(name) != "" {
				return doubtOf(name)
			}
		}
	}
	return ""
}
