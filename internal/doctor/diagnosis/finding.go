package diagnosis

import (
	"fmt"
	"slices"

	"github.com/purecuda/purecuda/internal/base/safetext"
)

// Severity says how much a finding matters.
type Severity string

// The severities. Only an Error makes the verdict negative.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// The areas that a finding can belong to. A library's area is its name.
const (
	AreaSystem = "System"
	AreaGPU    = "GPU"
	AreaDriver = "Driver"
	AreaKernel = "Kernel"
	AreaCache  = "Cache"
)

// Finding is one conclusion. [Apply] returns each string as one printable line.
type Finding struct {
	ID       ID
	Severity Severity
	Area     string
	// Summary is a clause with no final stop, so that errors can embed it.
	Summary  string
	Evidence []string
	// Fix is a script for sh, or on Windows for PowerShell: commands, and advice on lines that start with "# ".
	Fix []string
	// Script is Fix for the user's own shell.
	Script []string
	// Tested reports that the first cure was tried, and that the fault went.
	Tested bool

	// about names the import or symbol at fault, which tells two faults of one id apart. It may be empty.
	about string
	// general is the id before any refinement.
	general  ID
	cures    []cure // what the rules offer; Apply writes the fields above from it
	nextStep string
}

func found(id ID, area, format string, args ...any) Finding {
	return Finding{ID: id, Severity: Error, Area: area, Summary: fmt.Sprintf(format, args...)}
}

// because adds the lines that are neither empty nor known to the evidence.
func (f Finding) because(lines ...string) Finding {
	idle := func(line string) bool { return line == "" || slices.Contains(f.Evidence, line) }
	f.Evidence = append(slices.Clip(f.Evidence), slices.DeleteFunc(slices.Clone(lines), idle)...)
	return f
}

func (f Finding) as(s Severity) Finding {
	f.Severity = s
	return f
}

// when returns the formatted text if cond holds, for [Finding.because].
func when(cond bool, format string, args ...any) string {
	if !cond {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (f Finding) printable() Finding {
	lines := func(in []string) []string {
		out := make([]string, len(in))
		for i, s := range in {
			out[i] = safetext.Line(s)
		}
		return out
	}
	f.Area, f.Summary = safetext.Line(f.Area), safetext.Line(f.Summary)
	f.nextStep = safetext.Line(f.nextStep)
	f.Evidence, f.Fix, f.Script = lines(f.Evidence), lines(f.Fix), lines(f.Script)
	return f
}

func has(findings []Finding, id ID) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.ID == id })
}

func hasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// rule is one check. It returns nothing if its fault is absent.
type rule func(*Facts) []Finding

func one(f Finding) []Finding { return []Finding{f} }

// first returns the findings of the first rule that has any.
func first(f *Facts, rules ...rule) []Finding {
	for _, r := range rules {
		if out := r(f); len(out) > 0 {
			return out
		}
	}
	return nil
}
