package diagnosis

import "slices"

// The order of the main rules decides which fault is the cause, so apply.go spells it out.
// A diagnosis that needs no place in that order has a file of its own, whose init calls addRule or refine.

var (
	addedRules  []rule
	refinements []refinement
)

// addRule runs a rule in every diagnosis of a whole machine, after the main rules. `cudadoctor library` does not run it.
func addRule(r rule) { addedRules = append(addedRules, r) }

type refinement struct {
	ids    []ID
	better func(f *Facts, general Finding) Finding
}

// refine shows better each finding that has one of the ids. It returns that
// finding as it is or with more evidence and cures, or else a more exact one.
// That one has only the cures that it names, and the guesses that the doctor tries for the general id.
func refine(better func(f *Facts, general Finding) Finding, ids ...ID) {
	refinements = append(refinements, refinement{ids, better})
}

func refined(f *Facts, out Finding) Finding {
	general := out.ID
	for _, r := range refinements {
		if slices.Contains(r.ids, out.ID) {
			out = r.better(f, out).as(out.Severity)
		}
	}
	out.general = general
	return out
}
