package diagnosis

import (
	"slices"

	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

// A cure is one way to act on a finding: advice, with either commands or edits.
type cure struct {
	// The link, condition and advice make its sentence, as in "or, if it is slow, wait".
	// They hold no text from the machine, since not every interactive shell honours comments.
	link      link
	condition string
	advice    string
	// remedy is the kind of a cure that has no edits, for the rules that choose among cures.
	remedy   search.Remedy
	commands []string // for the standard shell
	edits    []Edit
	// guess marks a cure that is shown only if an experiment has proved it.
	guess bool
	// choice orders alternatives. Those of a later choice than the best cure with edits are left out.
	choice int
	// evidence joins the finding's own once the cure is proved.
	evidence []string
	tested   bool
}

// A link is the word that joins a cure to the one before it. The first that is shown loses its link.
type link string

const (
	or        link = "or"
	otherwise link = "otherwise"
)

// clause words the cure to stand alone.
func (c cure) clause() string { return when(c.condition != "", "if %s, ", c.condition) + c.advice }

// sentence words the cure to follow another.
func (c cure) sentence() string {
	switch {
	case c.link == "":
		return c.clause()
	case c.condition != "":
		return string(c.link) + ", " + c.clause()
	}
	return string(c.link) + " " + c.clause()
}

func (f Finding) with(c cure) Finding {
	f.cures = append(slices.Clip(f.cures), c)
	return f
}

// cure adds advice, and the commands that carry it out.
func (f Finding) cure(advice string, commands ...string) Finding {
	return f.with(cure{advice: advice, commands: commands})
}

// orCure adds an alternative to the cure before it.
func (f Finding) orCure(advice string, commands ...string) Finding {
	return f.with(cure{link: or, advice: advice, commands: commands})
}

// cureIf adds a cure whose condition only the user can judge.
func (f Finding) cureIf(condition, advice string, commands ...string) Finding {
	return f.with(cure{condition: condition, advice: advice, commands: commands})
}

// orCureIf is cureIf for an alternative.
func (f Finding) orCureIf(condition, advice string, commands ...string) Finding {
	return f.with(cure{link: or, condition: condition, advice: advice, commands: commands})
}

// otherwise adds the cure for when the condition of the one before it does not hold.
func (f Finding) otherwise(advice string, commands ...string) Finding {
	return f.with(cure{link: otherwise, advice: advice, commands: commands})
}

// install adds a cure that installs a missing or bad file.
func (f Finding) install(advice string, commands ...string) Finding {
	return f.with(cure{advice: advice, commands: commands, remedy: search.Install})
}

// cureByVariable adds a cure that has the user set a variable, to a value that the doctor cannot know.
func (f Finding) cureByVariable(advice string) Finding {
	return f.with(cure{advice: advice, remedy: search.SetVariable})
}

// change adds a cure that the doctor can try. It is dropped if that fails.
func (f Finding) change(advice string, edits ...Edit) Finding {
	if len(edits) == 0 {
		return f
	}
	return f.with(cure{advice: advice, edits: edits})
}

// orChange is change for an alternative.
func (f Finding) orChange(advice string, edits ...Edit) Finding {
	if len(edits) == 0 {
		return f
	}
	return f.with(cure{link: or, advice: advice, edits: edits})
}

// guess adds a cure that nothing in the facts points to, so it is shown only if it is tried and works.
func (f Finding) guess(advice string, edits ...Edit) Finding {
	return f.guessBecause(nil, advice, edits...)
}

// guessBecause is guess with evidence, which would mislead unless the cure works.
func (f Finding) guessBecause(evidence []string, advice string, edits ...Edit) Finding {
	if len(edits) == 0 || slices.ContainsFunc(f.cures, func(c cure) bool { return slices.Equal(c.edits, edits) }) {
		return f
	}
	return f.with(cure{advice: advice, edits: edits, guess: true, evidence: evidence})
}

// allowed holds the rules for every cure: it changes something, harms nothing, and does not go in a circle.
func (c cure) allowed(f *Facts) bool {
	idle := len(c.edits) > 0 && !slices.ContainsFunc(c.edits, func(e Edit) bool { return !e.idle(f) })
	harms := slices.ContainsFunc(c.edits, func(e Edit) bool { return e.Kind == EditSetAside && belongsToSystem(f, e.Name) })
	needsVariable := c.remedy == search.SetVariable || slices.ContainsFunc(c.edits, func(e Edit) bool { return !e.OnFile() })
	ignored := f.Machine.Privileged && needsVariable
	return !idle && !harms && !ignored && !slices.Contains(c.commands, commandRun(f))
}

// belongsToSystem reports whether other programs may need a file to start. NVIDIA's are not such files.
func belongsToSystem(f *Facts, file string) bool {
	name := fileName(file)
	_, catalogued := platforms.LookupFile(name)
	nvidia := catalogued || platforms.IsDriverFile(name)
	return isSystemFolder(f, file) || isSystemFolder(f, folder(f, file)) && !nvidia
}

// commandRun returns the command that gives these facts.
func commandRun(f *Facts) string {
	if f.Subject != "" {
		return "cudadoctor library"
	}
	return "cudadoctor diagnose"
}
