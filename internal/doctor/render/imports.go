package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/purecuda/purecuda/internal/doctor/diagnosis"
)

// imports shows what a library imports. Unless the page is verbose, sound imports are only counted.
func (p *page) imports(lib diagnosis.Library) {
	switch {
	case lib.Imports == nil:
	case p.Verbose || p.facts.Subject != "" && isBroken(lib.Imports):
		p.heading("Imports of " + lib.Name)
		p.tree(lib.Imports, "  ", "  ")
	case p.facts.Subject != "" && len(lib.Imports.Imports) > 0:
		names := map[string]bool{}
		collectNames(lib.Imports, names)
		p.line()
		p.line(span{faint, "It has " + plural(len(names), "one import", "%d imports") + "; --verbose shows the tree."})
	}
}

func collectNames(node *diagnosis.Import, names map[string]bool) {
	for i := range node.Imports {
		names[node.Imports[i].Name] = true
		collectNames(&node.Imports[i], names)
	}
}

// isBroken reports whether a tree has a fault anywhere.
func isBroken(node *diagnosis.Import) bool {
	return node.Fault != "" || slices.ContainsFunc(node.Imports, func(child diagnosis.Import) bool { return isBroken(&child) })
}

// tree draws the imports, and marks the broken link. Unless the page is verbose, it opens only the branches that lead there.
func (p *page) tree(node *diagnosis.Import, lead, childLead string) {
	text := node.Name
	if node.Path != "" && node.Path != node.Name {
		text += " => " + node.Path
	}
	if node.Fault != "" {
		p.line(span{plain, lead + text + "  "}, span{red, "<-- " + cmp.Or(node.Message, "broken") + " [" + string(node.Fault) + "]"})
	} else {
		p.line(span{plain, lead + text}, span{faint, given("  (%s)", node.Message)})
	}
	if !p.Verbose && !isBroken(node) {
		return
	}
	children := node.Imports
	if !p.Verbose {
		children = countSystemParts(children)
	}
	for i := range children {
		if i < len(children)-1 {
			p.tree(&children[i], childLead+"|- ", childLead+"|  ")
		} else {
			p.tree(&children[i], childLead+"`- ", childLead+"   ")
		}
	}
}

// countSystemParts puts one line in place of the imports that have no file. A DLL has a dozen such API sets.
func countSystemParts(imports []diagnosis.Import) []diagnosis.Import {
	files := slices.DeleteFunc(slices.Clone(imports), diagnosis.Import.IsPartOfSystem)
	if count := len(imports) - len(files); count > 1 {
		return append(files, diagnosis.Import{Name: fmt.Sprintf("%d parts of the system", count)})
	}
	return imports
}
