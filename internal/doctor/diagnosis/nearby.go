package diagnosis

import (
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/search"
)

func init() {
	refine(foundNearby, LibraryMissing, DependencyMissing, DependencyVersion, LibraryCorrupt, LibraryWrongArch)
}

// A Want is a file for lack of a sound copy of which a library does not load.
type Want struct {
	Name string
	// Importers are the files that lead to it, the nearest first.
	Importers []string
	// Bad is the copy that was found and will not do, and Hint one that the search knows of. Each may be empty.
	Bad, Hint string
}

// isAbsent reports whether a reason is that of an import which the search did not find, and which a folder could have.
func isAbsent(reason search.Reason) bool {
	return slices.Contains([]search.Reason{
		search.ImportMissing, search.ImportOtherVersion, search.ImportNotSearched, search.ImportUnnamed,
		search.ImportUnfit, search.ImportForbidden,
	}, reason)
}

// Wanted returns what keeps the library from loading, if another file might serve.
func (l Library) Wanted() []Want {
	if l.Fault == LibraryMissing && l.Required && l.Name != DriverName && l.Name == fileName(l.Name) {
		var wants []Want
		for _, a := range l.Search {
			name := fileName(a.Path)
			seen := slices.ContainsFunc(wants, func(w Want) bool { return w.Name == name })
			if libraryFile.MatchString(name) && !a.Exists && !seen {
				wants = append(wants, Want{Name: name})
			}
		}
		return wants
	}
	if l.Fault == "" || l.Imports == nil {
		return nil
	}
	wants := wantedBelow(l.Imports, nil)
	if l.Reason == search.LikeAnImports {
		wants = append(wants, Want{Name: fileName(l.Other), Importers: []string{l.Imports.Path}, Bad: l.Other})
	}
	return wants
}

func wantedBelow(node *Import, importers []string) []Want {
	var wants []Want
	importers = append([]string{node.Path}, importers...)
	for i, child := range node.Imports {
		replaceable := isAbsent(child.Reason) || child.Path != "" && child.Reason != search.NeedsNewerLibc
		switch {
		case child.Late:
		case child.Fault != "" && replaceable:
			wants = append(wants, Want{Name: child.Name, Importers: importers, Bad: child.Path, Hint: child.Other})
		default:
			wants = append(wants, wantedBelow(&node.Imports[i], importers)...)
		}
	}
	return wants
}

// foundNearby offers a copy of a missing or bad file that lies in a folder where no loader looks.
func foundNearby(f *Facts, out Finding) Finding {
	lib := f.Library(out.Area)
	wanted := out.about
	if lib.Reason == search.LikeAnImports { // another release of that import may have the symbol
		wanted = fileName(lib.Other)
	}
	var copies, companions []Copy
	for _, c := range lib.Nearby {
		switch {
		case out.ID != lib.Fault:
		case c.Name == wanted || lib.Fault == LibraryMissing && isOwnName(lib, c.Name):
			copies = append(copies, c)
		case !slices.ContainsFunc(companions, func(other Copy) bool { return other.Name == c.Name }):
			companions = append(companions, c)
		}
	}
	if copies == nil {
		return out
	}
	if lib.Fault != LibraryMissing && !isAbsent(lib.Reason) {
		for _, c := range copies {
			out = out.guessBecause([]string{"not searched: " + c.Path},
				"name the folder of another copy in PURECUDA_PATH",
				makeFindable(f, "PURECUDA_PATH", append([]Copy{c}, companions...))...)
		}
		return out
	}
	general := out.cures
	out.cures = nil
	for _, c := range slices.Concat(copies, companions) {
		out = out.because("not searched: " + c.Path)
	}
	for choice, c := range copies {
		offered := len(out.cures)
		out = offerCopies(f, lib, append([]Copy{c}, companions...), out)
		for i := range out.cures[offered:] {
			out.cures[offered+i].choice = choice
		}
	}
	// Installing is for when no copy works, and naming a folder has been tried by then.
	general = slices.DeleteFunc(slices.Clone(general), func(c cure) bool { return c.remedy == search.SetVariable })
	if !slices.ContainsFunc(general, func(c cure) bool { return c.remedy == search.Install }) {
		general = slices.Insert(general, 0, cure{advice: "install a build of that file that fits", remedy: search.Install})
	}
	for _, c := range general {
		if len(c.edits) == 0 {
			c.choice = len(copies)
		}
		out = out.with(c)
	}
	return out
}

func isOwnName(lib Library, name string) bool {
	return slices.ContainsFunc(lib.Wanted(), func(w Want) bool { return w.Name == name })
}

// offerCopies adds the cures that have a file found, with the others that would be missing next.
func offerCopies(f *Facts, lib Library, copies []Copy, out Finding) Finding {
	dir := folder(f, copies[0].Path)
	if strings.Contains(dir, separators(f, "PURECUDA_PATH")) {
		return out.cure("rename the folder, since a search path is cut at the separator in its name")
	}
	variables := []string{"PURECUDA_PATH", "LD_LIBRARY_PATH"}
	switch {
	case f.Machine.OS != "linux":
		variables = variables[:1]
	case lib.Reason == search.ImportUnnamed:
		variables = variables[1:]
	}
	what := "the folder of that copy"
	if slices.ContainsFunc(copies, func(c Copy) bool { return folder(f, c.Path) != dir }) {
		what = "the folders of those copies"
	}
	for _, variable := range variables {
		out = out.orChange("name "+what+" in "+variable, makeFindable(f, variable, copies)...)
	}
	switch {
	case copies[0].Listed:
		return out.because("/etc/ld.so.conf names that folder, and ld.so.cache is out of date").
			orCure("bring the cache of the system up to date, for all programs", sudoHere(f, "ldconfig"))
	case strings.HasPrefix(dir, "/usr/local/lib") && f.Machine.OS == "linux" &&
		familyOf(f.Machine.Distro).hasLoaderCache():
		return out.orCure("list it for the loader of the system, for all programs",
			`printf '%s\n' `+quote(f, dir)+" | "+sudoHere(f, "tee /etc/ld.so.conf.d/usr-local.conf"),
			sudoHere(f, "ldconfig"))
	}
	return out
}

// makeFindable returns the edits that put the folders of copies first in a variable, and make any link that is lost.
func makeFindable(f *Facts, variable string, copies []Copy) []Edit {
	var edits []Edit
	var dirs []string
	for _, c := range copies {
		dir := folder(f, c.Path)
		if !strings.EqualFold(fileName(c.Path), c.Name) {
			edits = append(edits, makeLink(dir+"/"+c.Name, fileName(c.Path)))
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return append(edits, putFirst(f, variable, dirs...))
}
