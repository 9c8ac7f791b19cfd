package diagnosis

import (
	"strings"
	"testing"

	"github.com/purecuda/purecuda/internal/native/search"
)

func TestCrashUnderAnAddressLimit(t *testing.T) {
	const lift = "ulimit -v unlimited"
	exited := about(Library{Name: "demo", Required: true, Path: demo}, Step{
		Library: "demo", Stage: StageLoad, Call: demo, State: Exited, Message: "exit status 2", Log: "fatal error: runtime: out of memory",
	})
	wantFindings(t, all(exited, func(f *Facts) { f.Machine.AddressLimit = 3 << 29 }), lift, LibraryCrashed)
	if report := wantFindings(t, exited, "out of memory", LibraryCrashed); strings.Contains(report, lift) {
		t.Errorf("with no limit the report is\n%s\nwant no advice to lift one", report)
	}
}

func TestNoPreloadForAnAddressLimit(t *testing.T) {
	for reason, want := range map[search.Reason]int{search.Unexplained: 1, search.AddressLimit: 0} {
		lib := broken("demo", LibraryRefused, demo, "it did not load", "")
		lib.Reason, lib.Search[0].Reason = reason, reason
		if got := Proposals(facts(about(lib))); len(got) != want {
			t.Errorf("%s gets the experiments %+v, want %d", reason, got, want)
		}
	}
}
