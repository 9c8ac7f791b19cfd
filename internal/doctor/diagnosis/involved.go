package diagnosis

// InvolvedFiles returns the paths that a finding rests on: the bad files of its library's search, those on the way
// to them, and those that their faults point to. If the library failed in use, they are all the files that it loaded.
func (f *Facts) InvolvedFiles(finding Finding) []string {
	lib := libraryOf(f, finding)
	files := []string{lib.Other}
	for _, a := range lib.Search {
		if a.faulty() || a.Fault == LibraryMissing && a.Exists {
			files = append(files, a.Path, a.Other)
		}
	}
	for _, node := range lib.faultChain() {
		files = append(files, node.Path, node.Other)
	}
	if _, failed := f.Failure(lib.Name); failed && lib.Fault == "" {
		files = append(append(files, lib.Path), filesOf(lib.Imports)...)
	}
	return files
}
