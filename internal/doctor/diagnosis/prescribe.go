package diagnosis

import "slices"

const askForHelp = "to ask for help, attach the report that the flag --markdown gives"

// prescribe settles which cures are shown and in what order, and writes them out. All is every finding of the report.
func (f Finding) prescribe(facts *Facts, all []Finding) Finding {
	var tested, helpful, others []cure
	var uncovered []string
	for i, c := range f.cures {
		if !c.allowed(facts) {
			continue
		}
		if i == 0 && c.condition == "" {
			c.link = or // in case an experiment puts another before it
		}
		switch result, next := judge(facts, c.edits, f, all); {
		case result == cured:
			c.tested, c.link, f = true, or, f.because(c.evidence...)
			tested = append(tested, c)
		case result == uncovers && (!c.guess || f.about != ""): // a vague fault may only have changed its form
			c.link = or
			helpful, f = append(helpful, c), f.because(c.evidence...)
			if !slices.Contains(uncovered, next) {
				f = f.because("tried: " + c.clause() + "; this fault then goes, and another shows: " + next)
			}
			uncovered = append(uncovered, next)
		case c.guess:
		case result == useless:
			f = f.because("tried in vain: " + c.clause())
		default:
			others = append(others, c)
		}
	}
	shown := slices.Concat(tested, helpful, others)
	if i := slices.IndexFunc(shown, func(c cure) bool { return len(c.edits) > 0 }); i >= 0 {
		best := shown[i].choice
		shown = slices.DeleteFunc(shown, func(c cure) bool { return c.choice > best })
	}
	if len(shown) == 0 && len(f.cures) > 0 && f.Severity != Info {
		shown = []cure{{advice: "no known cure applies; " + askForHelp}}
	}
	if len(shown) > 0 {
		shown[0].link = ""
		f.nextStep = shown[0].inOneLine(facts, userDialect(facts))
	}
	f.Tested = len(tested) > 0
	f.Fix, f.Script = script(facts, shown, standardDialect(facts)), script(facts, shown, userDialect(facts))
	return f
}

func script(f *Facts, cures []cure, d dialect) []string {
	var lines []string
	for _, c := range cures {
		lines = append(lines, "# "+c.heading())
		lines = append(lines, c.allCommands(f, d)...)
	}
	return lines
}

// heading is the cure's sentence, marked if an experiment has proved it.
func (c cure) heading() string { return c.sentence() + when(c.tested, " (tested)") }

func (c cure) inOneLine(f *Facts, d dialect) string {
	commands := c.allCommands(f, d)
	if i := slices.IndexFunc(commands, isComment); i >= 0 {
		commands = commands[:i] // on one line, it would hide what follows
	}
	if len(commands) == 0 {
		return c.heading()
	}
	return c.heading() + ": " + d.join(commands)
}

func (c cure) allCommands(f *Facts, d dialect) []string {
	var lines []string
	for _, command := range c.commands {
		lines = append(lines, d.command(command))
	}
	return append(lines, c.editCommands(f, d)...)
}

func (c cure) editCommands(f *Facts, d dialect) []string {
	experiment, proposed := f.experiment(c.edits)
	// The user's own files need no sudo, and ldconfig does not list them.
	asRoot := !onWindows(f) && (!experiment.Writable || f.Machine.Root)
	var lines []string
	for _, e := range c.edits {
		switch {
		case e.idle(f):
		case !e.OnFile():
			lines = append(lines, d.variable(e))
		case asRoot:
			lines = append(lines, d.command(sudoHere(f, fileCommand(f, e))))
		default:
			lines = append(lines, d.command(fileCommand(f, e)))
		}
	}
	setsAside := slices.ContainsFunc(c.edits, func(e Edit) bool { return e.Kind == EditSetAside })
	// No trial can run for a file that ld.so.cache leads to, so after one that ran the cache has no part in it.
	tried := proposed && experiment.Skipped == ""
	if asRoot && setsAside && !tried && f.Machine.OS == "linux" && familyOf(f.Machine.Distro).hasLoaderCache() {
		lines = append(lines, sudoHere(f, "ldconfig"))
	}
	return lines
}

// NextStep returns the first advice and its commands as a clause, for the user's shell.
func (f Finding) NextStep() string { return f.nextStep }
