package probe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/base/cachedir"
	"github.com/purecuda/purecuda/internal/base/ondisk"
	"github.com/purecuda/purecuda/internal/doctor/diagnosis"
)

// A scratch lets an experiment edit files without touching the user's. It copies
// their folders as symbolic links, edits the copy, and points the search there.
type scratch struct {
	variables []diagnosis.Edit // what the child's environment gets
	subject   string           // what the child loads in place of the report's subject

	root      string   // stands for /, if any file is edited
	folders   []string // the real folders that have an edited copy
	files     []string // the edited files, by all their known paths
	temporary []string
}

// maxEntries is the size of the largest folder to copy. That takes about a tenth of a second.
const maxEntries = 5000

func (s *scratch) remove() {
	for _, dir := range s.temporary {
		_ = os.RemoveAll(dir) // it does not follow links, and what stays is only litter
	}
}

func (s *scratch) makeTemp(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "purecuda-cure")
	if err == nil {
		s.temporary = append(s.temporary, dir)
	}
	return dir, err
}

func (s *scratch) prepare(first *diagnosis.Facts, edits []diagnosis.Edit) error {
	s.subject = first.Subject
	if runsStrangersCode(first, edits) {
		return errors.New("the file belongs to another user")
	}
	for _, e := range edits {
		var err error
		switch {
		case e.Kind == diagnosis.EditLink && first.InSystemFolder(e.Name) && !ondisk.Exists(e.Name):
			err = s.addSystemLink(first, e)
		case e.OnFile():
			err = s.editFile(e)
		case e.Kind == diagnosis.EditSet && e.Name == cachedir.Variable:
			s.variables = append(s.variables, s.standInCache(e))
		default:
			s.variables = append(s.variables, e)
		}
		if err != nil {
			return err
		}
	}
	if s.root == "" {
		return nil
	}
	return s.redirect(editedVariables(first.Machine.Env, s.variables))
}

// standInCache keeps the child from making the cache folder that a cure names. It gets a temporary one in the same place.
func (s *scratch) standInCache(e diagnosis.Edit) diagnosis.Edit {
	parent := e.Value
	if !ondisk.Exists(parent) {
		parent = filepath.Dir(parent)
	}
	dir, err := s.makeTemp(parent)
	if err != nil {
		dir = filepath.Join(os.DevNull, "cache") // where nothing can be made either
	}
	e.Value = dir
	return e
}

// addSystemLink stands in for a new link in one of the system's folders, by one at the end of LD_LIBRARY_PATH.
func (s *scratch) addSystemLink(first *diagnosis.Facts, e diagnosis.Edit) error {
	const variable = "LD_LIBRARY_PATH"
	dir, err := s.makeTemp("")
	if err != nil {
		return err
	}
	list := append(filepath.SplitList(editedVariables(first.Machine.Env, s.variables)[variable]), dir)
	s.variables = append(s.variables,
		diagnosis.Edit{Kind: diagnosis.EditSet, Name: variable, Value: strings.Join(list, ":")})
	return os.Symlink(filepath.Join(filepath.Dir(e.Name), e.Value), filepath.Join(dir, filepath.Base(e.Name)))
}

func realFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *scratch) editFile(e diagnosis.Edit) error {
	if runtime.GOOS == "windows" {
		return errors.New("on Windows only administrators may make the links that this needs")
	}
	dir, err := realFolder(filepath.Dir(e.Name))
	if err == nil && s.root == "" {
		s.root, err = s.makeTemp("")
	}
	if err == nil {
		err = s.copyFolder(dir)
	}
	if err != nil {
		return err
	}
	file := filepath.Join(dir, filepath.Base(e.Name))
	s.folders, s.files = append(s.folders, dir), append(s.files, e.Name, file)
	if err := os.RemoveAll(s.root + file); err != nil || e.Kind != diagnosis.EditLink {
		return err
	}
	return os.Symlink(e.Value, s.root+file)
}

// copyFolder gives dir and those above it real folders under the root, so that a path such as $ORIGIN/../lib still leads somewhere.
func (s *scratch) copyFolder(dir string) error {
	if parent := filepath.Dir(dir); parent != dir {
		// A parent that is too large or cannot be listed stays empty.
		_ = s.copyFolder(parent)
	}
	copied := s.root + dir
	info, err := os.Lstat(copied)
	switch {
	case err == nil && info.IsDir() && dir != "/":
		return nil
	case err == nil && !info.IsDir():
		err = errors.Join(os.Remove(copied), os.Mkdir(copied, 0o700))
	case err != nil:
		err = os.Mkdir(copied, 0o700)
	}
	if err != nil {
		return err
	}
	return linkEntries(dir, copied)
}

func linkEntries(dir, copied string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(maxEntries + 1)
	if len(entries) > maxEntries {
		return errors.New("the folder has too many files to copy")
	}
	for _, entry := range entries {
		target := filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			target, _ = os.Readlink(target) // so that it follows the edits; a link that has gone is left out
		}
		_ = os.Symlink(target, filepath.Join(copied, entry.Name())) // the root may be copied twice
	}
	return err
}

// redirect points the subject and the variables at the copies.
func (s *scratch) redirect(env map[string]string) error {
	if strings.Contains(s.subject, "/") {
		dir, err := realFolder(filepath.Dir(s.subject))
		if err == nil {
			err = s.copyFolder(dir)
		}
		if err != nil {
			return err
		}
		s.subject = s.root + filepath.Join(dir, filepath.Base(s.subject))
	}
	for _, name := range diagnosis.FolderVariables {
		list := filepath.SplitList(env[name])
		for i, entry := range list {
			dir, err := realFolder(entry)
			if err == nil && (slices.Contains(s.folders, dir) || slices.Contains(s.files, dir)) {
				list[i] = s.root + dir
			}
		}
		if value := strings.Join(list, ":"); value != env[name] {
			s.variables = append(s.variables, diagnosis.Edit{Kind: diagnosis.EditSet, Name: name, Value: value})
		}
	}
	return nil
}

// original rewrites the copy's paths in a message as the user's.
func (s *scratch) original(text string) string {
	if s.root == "" {
		return text
	}
	return strings.ReplaceAll(text, s.root, "")
}

// isOriginal reports whether a path leads to the user's own file, and not to its edited copy. A longer name
// counts too: it lies in an edited folder, or is the file that an edited link names, as libz.so.1.3 is for libz.so.1.
func (s *scratch) isOriginal(path string) bool {
	return slices.ContainsFunc(s.files, func(file string) bool { return strings.HasPrefix(path, file) })
}

// mayEdit reports whether the user can edit the files without sudo.
func mayEdit(edits []diagnosis.Edit) bool {
	files := slices.DeleteFunc(slices.Clone(edits), func(e diagnosis.Edit) bool { return !e.OnFile() })
	return len(files) > 0 && !slices.ContainsFunc(files, func(e diagnosis.Edit) bool { return !writable(filepath.Dir(e.Name)) })
}
