package diagnosis

import (
	"cmp"
	"slices"

	"github.com/purecuda/purecuda/internal/native/search"
)

// FromRecord turns the record of a search into facts, which can be saved and sent between processes.
func FromRecord(r *search.Record) Library {
	lib := Library{Name: r.Request.Name, Loaded: r.Loaded}
	subject := r.Winner
	if subject != nil {
		lib.Path, lib.Real, lib.Version = subject.Path, subject.RealPath, version(subject.FileCheck)
	} else {
		verdict := r.Verdict()
		lib.Fault, lib.Cause, lib.Cure = ID(verdict.ID), verdict.Cause, verdict.Fix
		subject = r.Culprit()
	}
	for _, entry := range r.Trail() {
		lib.Search = append(lib.Search, attempt(entry))
	}
	for _, c := range r.Later {
		if c.Exists {
			later := attempt(search.NewEntry(c.FileCheck, search.Sound))
			later.Unreached = true
			lib.Search = append(lib.Search, later)
		}
	}
	if subject != nil && subject.Exists {
		if r.Winner == nil {
			lib.Why = why(subject.Fault)
		}
		if lib.Reason != search.OtherVersion { // nothing is wrong with that file
			lib.Imports = importTree(subject, r.Loaded)
		}
	}
	return lib
}

func why(fault search.Fault) Why { return Why{fault.Reason, fault.Other, fault.Symbol} }

// version leaves out the 1 and 1.1 in a driver library's name, which are no version.
func version(file search.FileCheck) string {
	if file.Library().IsDriver() && (file.Version == "1" || file.Version == "1.1") {
		return ""
	}
	return file.Version
}

func attempt(e search.Entry) Attempt {
	a := Attempt{
		Step: e.Step, Path: e.Path, Real: e.RealPath, Version: version(e.FileCheck), Exists: e.Exists,
		Fault: ID(e.ID), Why: why(e.Fault), Message: e.Message, Instead: e.Instead,
		OtherCPU: e.Fault.Reason == search.OtherPlatform && e.Skipped(),
	}
	if e.File != nil {
		a.Size = e.File.Size
	}
	return a
}

// importTree returns the imports of a candidate, which are only its root if the file is unusable.
func importTree(c *search.Candidate, loaded bool) *Import {
	if c.Tree == nil {
		return &Import{Name: c.Path, Path: c.Path, Fault: ID(c.Fault.ID()), Why: why(c.Fault), Message: c.Fault.Message()}
	}
	b := treeBuilder{loaded: loaded, unshown: map[string]*search.Node{}}
	for _, n := range c.Late {
		if !n.Optional {
			b.unshown[n.Path] = n
		}
	}
	root := b.node(c.Tree)
	for _, n := range c.Late {
		switch {
		case n.Optional:
			// That the library loaded says nothing of the files that it has yet to open.
			late := treeBuilder{}.node(n)
			late.Late, late.Essential, late.Message = true, n.Essential, cmp.Or(late.Message, "opened at run time")
			root.Imports = append(root.Imports, late)
		case b.unshown[n.Path] != nil:
			root.Imports = append(root.Imports, b.node(n))
		}
	}
	return &root
}

// PartOfSystem is the message of an import that the OS supplies with no file to read.
// It is a fixed value of saved reports, which mark such an import in no other way.
const PartOfSystem = "part of the system"

// IsPartOfSystem reports whether the OS supplies the import with no file to read.
func (i Import) IsPartOfSystem() bool { return i.Message == PartOfSystem }

type treeBuilder struct {
	// loaded means that the system has overruled any fault that the files suggested.
	loaded bool
	// unshown holds a source's files by path. Each is shown, with its imports, where it is first imported.
	unshown map[string]*search.Node
}

func (b treeBuilder) node(n *search.Node) Import {
	fault, imports := n.Fault, n.Imports
	if own := b.unshown[n.Path]; own != nil {
		delete(b.unshown, n.Path)
		fault, imports = cmp.Or(fault, own.Fault), own.Imports
	}
	node := Import{Name: n.Name, Path: n.Path, Why: why(fault), Message: fault.Message()}
	switch {
	case !fault.OK() && !n.Needed():
		node.Message += "; it is not needed for loading"
	case !fault.Tolerable() && !b.loaded:
		node.Fault = ID(fault.ID())
	case n.System:
		node.Message = PartOfSystem
	case fault.OK() && n.Repeat && imports == nil && n.File != nil && len(n.File.Imports) > 0:
		node.Message = "its imports are shown elsewhere"
	}
	for _, child := range imports {
		node.Imports = append(node.Imports, b.node(child))
		if n.File != nil && isAbsent(child.Fault.Reason) {
			node.RunPath = slices.Concat(n.File.RPath, n.File.RunPath)
		}
	}
	return node
}
