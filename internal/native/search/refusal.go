package search

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/purecuda/purecuda/internal/base/number"
	"github.com/purecuda/purecuda/internal/native/dl"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
)

// Reject records that the system would not load c. It finds the reason in the files, since the system's
// words may be translated. If another copy of an import would mend it, c takes that copy, and retry is true.
func (s *Search) Reject(c *Candidate, err error) (retry bool) {
	if c.Tree != nil {
		s.searcher, _ = s.searcher.reread()
		tried := len(c.avoided)
		*c = *s.followImports(c, walkOptions{symbols: true, avoid: c.avoided})
		if c.Usable() && len(c.avoided) > tried {
			return true
		}
	}
	// Of the last resorts, these are the ones that stop a load.
	explained := c.Fault.Reason == NeedsNewerCPU || c.Fault.Reason == RuntimeTooOld
	if c.Usable() && !explained {
		c.Fault = refusal(c, err)
	}
	c.Fault.SystemSays = err.Error()
	c.Fault.LastResort, c.Fault.SafeToTry = false, false
	return false
}

// RejectStub records that c loaded, and then answered as the driver's link-time stub does.
func (s *Search) RejectStub(c *Candidate) { c.Fault = Fault{Reason: AnswersAsStub} }

// windowsReasons gives the meaning of the error codes of LoadLibrary.
var windowsReasons = map[uint32]Reason{
	126: SomeImportMissing, 127: SomeImportLacks, 193: SomeFileForeign, 998: InitCrashed, 1114: InitFailed, 1455: NoCommit,
	0xc000001d: IllegalInstruction,
}

// refusal explains an error of the system's loader for which the imports show no cause.
func refusal(c *Candidate, err error) Fault {
	var system *dl.Error
	if errors.As(err, &system) {
		switch reason := windowsReasons[uint32(system.Code)]; reason {
		case "":
		case IllegalInstruction:
			return Fault{Reason: reason, Have: sysinfo.ReadCPU().String()}
		default:
			return Fault{Reason: reason}
		}
	}
	if couldNotMap(err) {
		if limit := sysinfo.AddressLimit(); limit != 0 {
			return Fault{Reason: AddressLimit, Have: number.Memory(limit).String()}
		}
		return Fault{Reason: Unexplained}
	}
	// Many files load well that ask for static TLS or an executable stack, so only the one that the system
	// names is blamed. Its name survives translation, and so does "TLS" in nearly every language.
	for _, n := range c.Nodes() {
		if n.Loaded || n.File == nil || !strings.Contains(err.Error(), filepath.Base(n.Path)) {
			continue
		}
		saysTLS := strings.Contains(strings.ReplaceAll(err.Error(), n.Path, ""), "TLS")
		switch {
		case n.File.NoOpen:
			return Fault{Reason: NoOpen, Name: n.Name}
		case n.File.TLSSize > 0 && saysTLS:
			return Fault{Reason: StaticTLS, Name: n.Name, Want: strconv.FormatInt(n.File.TLSSize, 10)}
		case n.File.ExecStack:
			return Fault{Reason: ExecStack, Name: n.Name}
		}
	}
	return Fault{Reason: Unexplained}
}

// couldNotMap reports whether glibc found no room for a file. No file shows that, so it takes glibc's English words.
func couldNotMap(err error) bool {
	return strings.Contains(err.Error(), "failed to map segment") || strings.Contains(err.Error(), "cannot map zero-fill pages")
}
