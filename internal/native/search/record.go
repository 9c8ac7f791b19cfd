package search

import (
	"cmp"
	"fmt"
	"slices"
)

// A Record is all that one search found and did. The loader's error and the doctor both read it.
type Record struct {
	Request Request
	Invalid error  // set if the name can mean no library
	Target  Target // what advice must fit

	Candidates []*Candidate // those that the search reached, in order
	Later      []*Candidate // those that it did not need; only a thorough search has any
	Winner     *Candidate   // nil if none will do
	Loaded     bool         // the winner was loaded, and not merely read

	companions  []Entry
	onlySources bool
}

// Recorded holds a record inside a public type, without adding to its API. Embed it under an unexported alias.
type Recorded struct{ record *Record }

// Keep wraps r for embedding.
func Keep(r *Record) Recorded { return Recorded{r} }

func (r Recorded) searchRecord() *Record { return r.record }

// RecordOf returns the record in a value that embeds [Recorded], such as a *loader.Library or a *loader.Error. It may be nil.
func RecordOf(holder interface{ searchRecord() *Record }) *Record { return holder.searchRecord() }

// An Entry is one line of a search's trail.
type Entry struct {
	// FileCheck is the file, with its fault if it has one. A source's note has only Step and Path.
	FileCheck
	// ID is that of the fault, or empty for a success.
	ID      string
	Message string
	// Instead is the copy that was used, if this is an import that was passed over.
	Instead string
}

// NewEntry words what happened to a file. Outcome is the message for one with no fault.
func NewEntry(file FileCheck, outcome string) Entry {
	e := Entry{FileCheck: file, ID: file.Fault.ID(), Message: cmp.Or(file.Fault.Message(), outcome)}
	if file.Origin != "" && file.Origin != file.Step {
		e.Message += " (from " + file.Origin + ")"
	}
	return e
}

// success words what happened to a file that was used, whatever its fault.
func success(file FileCheck, outcome string) Entry {
	file.Fault = Fault{}
	return NewEntry(file, outcome)
}

// Sound is the outcome for a file that was only read.
const Sound = "its headers and imports are sound"

// Trail lists the search. If there is a winner, it comes last.
func (r *Record) Trail() []Entry {
	var trail []Entry
	for _, c := range r.Candidates {
		trail = append(trail, c.Notes...)
		sourceHasSpoken := c.Failure != nil && len(c.Notes) > 0
		if !c.Fault.OK() && !sourceHasSpoken {
			trail = append(trail, NewEntry(c.FileCheck, ""))
		}
	}
	c := r.Winner
	if c == nil {
		return trail
	}
	for _, n := range c.Nodes() {
		for _, passed := range n.PassedOver {
			entry := NewEntry(passed, "")
			entry.Instead = n.Path
			trail = append(trail, entry)
		}
		if n.Optional && n.parent == nil && n.Path != "" && !n.Fault.OK() {
			trail = append(trail, NewEntry(n.FileCheck, ""))
		}
	}
	for _, n := range c.Late {
		if n.Replaces != "" {
			trail = append(trail, success(n.FileCheck, "used in place of "+n.Replaces))
		}
	}
	if !r.Loaded {
		return append(trail, success(c.FileCheck, Sound))
	}
	for _, n := range c.Plan().Before {
		if n.preload {
			trail = append(trail, success(n.FileCheck, "loaded first, as a dependency"))
		}
	}
	outcome := "loaded"
	if c.Fault.LastResort {
		outcome = "loaded all the same"
	}
	return append(slices.Concat(trail, r.companions), success(c.FileCheck, outcome))
}

// isDebris reports whether c is no library that could run anywhere, so that installing one is the cure.
func (c *Candidate) isDebris() bool {
	return c.Tree == nil && !slices.Contains([]Reason{NeedsNewerDriver, DropsGPU, NoExecMount, FlattenedLink}, c.Fault.Reason)
}

// Culprit returns the candidate that best explains a failed search, or nil if no file was found.
func (r *Record) Culprit() *Candidate {
	var otherVersion, debris, library *Candidate
	for _, c := range r.Candidates {
		switch {
		case c.chosenByUser() && c.Fault.Reason != SourceLacks:
			return c
		case !c.Exists:
		case c.Fault.ID() == Missing:
			otherVersion = cmp.Or(otherVersion, c)
		case c.isDebris():
			debris = cmp.Or(debris, c)
		default:
			library = cmp.Or(library, c)
		}
	}
	return cmp.Or(library, debris, otherVersion)
}

// A Verdict says why a search has no winner. Its text is not yet safe to print.
type Verdict struct {
	ID, Cause string
	// Fix is the next step, or empty if none is known.
	Fix string
}

// Verdict explains a failed search. It is the zero value if there is a winner.
func (r *Record) Verdict() Verdict {
	req, t, c := r.Request, r.Target, r.Culprit()
	install := t.installAdvice(req.Library, t.Toolkit())
	switch {
	case r.Winner != nil:
		return Verdict{}
	case r.Invalid != nil:
		return Verdict{ID: Missing, Cause: r.Invalid.Error()}
	case c != nil:
		return r.blame(c, install)
	case r.onlySources && len(r.Candidates) > 0:
		return Verdict{ID: Missing, Cause: r.Candidates[0].Fault.Message()}
	case len(req.Files) == 0:
		return Verdict{ID: Unsupported, Cause: fmt.Sprintf("%s does not exist for %s", req.Library.Title(), t.Platform)}
	case req.Library.IsToolkit():
		return Verdict{Missing, either(req.Files) + " was not found in the system's, the toolkit's, conda's or pip's folders", install}
	}
	return Verdict{Missing, either(req.Files) + " was not found", install}
}

// blame is the verdict where one file explains the failure.
func (r *Record) blame(c *Candidate, install string) Verdict {
	req, fault := r.Request, c.Fault
	v := Verdict{fault.ID(), c.String() + ": " + fault.Message(), fault.Fix(r.Target)}
	switch {
	case c.Step == StepOverride:
		fix := "correct or unset " + req.Variable
		if v.ID == DriverTooOld {
			fix += ", or " + v.Fix
		}
		return Verdict{OverrideInvalid, fmt.Sprintf("%s names %s, and %s", req.Variable, c.Path, fault.clause()), fix}
	case c.Step == StepGiven && !c.Exists:
		return Verdict{v.ID, fault.Message(), "check the path"}
	case c.Step == StepGiven:
		return Verdict{v.ID, fault.Message(), cmp.Or(v.Fix, c.Library().Install(r.Target.Platform, r.Target.Toolkit()))}
	case c.Failure != nil:
		return Verdict{v.ID, c.Failure.Cause, c.Failure.Fix}
	case fault.Reason == OtherVersion && req.Library.Name() == "" && isLinkName(req.Name):
		v.Fix = "ask for " + cmp.Or(c.File.SOName, c.Path) +
			" or for the short name, since only a development package has the name without a version"
	case fault.Reason == OtherVersion && req.Library.Name() == "":
		v.Cause, v.Fix = fault.Want+" was not found; "+c.String()+" is another version", install
	case v.ID == Missing, c.isDebris() && v.ID != Refused && req.Library.Name() != "":
		v.Fix = install
	}
	return v
}
