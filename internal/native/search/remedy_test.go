package search

import (
	"strings"
	"testing"

	"github.com/purecuda/purecuda/internal/native/binfile"
)

// remedyInWords reads the kind of a next step from its text, as a user would.
func remedyInWords(fix string) Remedy {
	switch {
	case strings.Contains(fix, " folder in "):
		return SetVariable
	case strings.HasPrefix(fix, "install "):
		return Install
	}
	return OtherRemedy
}

func TestRemediesAgreeWithTheirWords(t *testing.T) {
	for reason, other := range map[Reason]string{
		ImportMissing: "", ImportOtherVersion: "libz.so.2", ImportNotSearched: "/opt/libz.so.1", ImportUnnamed: "/opt/libz.so.1",
		ImportForbidden: "/opt", ImportDangling: "libz.so.1.3", ImportByPath: "", OnlyInWorkingDir: "",
	} {
		for _, name := range []string{"libz.so.1", "vcruntime140.dll", "libwinpthread-1.dll", "cygwin1.dll"} {
			fix := Fault{Reason: reason, Name: name, Other: other}.Fix(Target{})
			if got, want := RemedyForImport(reason, name), remedyInWords(fix); got != want {
				t.Errorf("%s of %s: got remedy %d, want %d for %q", reason, name, got, want, fix)
			}
		}
	}
	for name, reason := range map[string]Reason{"libz.so": OtherVersion, "libz.so.1": OtherVersion, "libz.so.2": DanglingLink} {
		culprit := &Candidate{FileCheck: FileCheck{Path: "/lib/libz.so.3", Exists: true, File: &binfile.File{}, Fault: Fault{Reason: reason}}}
		fix := (&Record{Request: Request{Name: name}, Candidates: []*Candidate{culprit}}).Verdict().Fix
		if got, want := RemedyForLibrary(reason, name), remedyInWords(fix); got != want {
			t.Errorf("%s of %s: got remedy %d, want %d for %q", reason, name, got, want, fix)
		}
	}
}
