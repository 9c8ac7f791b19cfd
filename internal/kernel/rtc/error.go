package rtc

import (
	"fmt"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/base/srctext"
	"github.com/purecuda/purecuda/internal/kernel/cxx"
)

// The causes of an [Error] that lie in the machine, and not in the source.
const (
	IDBuiltins        = "nvrtc-builtins-missing"
	IDArch            = "nvrtc-arch"
	IDHeadersMissing  = "nvrtc-headers-missing"
	IDHeadersMismatch = "nvrtc-headers-mismatch"
	IDDeviceRuntime   = "device-runtime-missing"
	IDLinkerTooOld    = "nvjitlink-too-old"
	IDHostCompiler    = "nvcc-host-compiler"
)

// Error is a compilation that failed.
type Error struct {
	ID      string // empty if the source or the flags are at fault
	Message string // one printable line
	Summary string // the compiler's first error, if it ran
	Cure    string // the end of the message, after a semicolon, if that says what to do
	Log     string
	Err     error

	NeedsNVCC bool // the source has host code, or includes a header that has
	NeedsLink bool // the source calls a function that it does not define, or launches a kernel
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

var (
	errorLine    = srctext.Pattern(`(?mi)^(\S.*\b)?(error|fatal)\b( #[\w-]+)? *:.*$`)
	quotedSymbol = srctext.Pattern(`'_Z\w+'`)
	// hostCodeLecture matches NVRTC's long error for host code, whose advice would make device code of it.
	hostCodeLecture = srctext.Pattern(`An? .* is considered a host \w+, and (host \w+ are not allowed in JIT mode).*`)
	needsLink       = srctext.Pattern(`Unresolved extern function|requires separate compilation mode` +
		`|device-side kernel launch could not be processed`)
)

// Blame marks the machine as the cause of the failure. The compiler's own error follows the cause.
func (e *Error) Blame(id, cause, cure string) *Error {
	if e.Summary != "" {
		cause += " (" + e.Summary + ")"
	}
	e.ID, e.Message = id, id+": "+safetext.Line(cause)
	return e.advise(cure)
}

// advise ends the message with what to do.
func (e *Error) advise(cure string) *Error {
	e.Cure = safetext.Line(cure)
	e.Message += "; " + e.Cure
	return e
}

// Failure sums up a compiler's log in one line. The fallback stands in if the log names no error.
func Failure(name, target, log string, fallback error) *Error {
	return sumUp("compiling", name, target, log, fallback)
}

// sumUp is [Failure] for any step of a build.
func sumUp(step, name, target, log string, fallback error) *Error {
	lines := errorLine().FindAllString(log, -1)
	summary := fallback.Error()
	if len(lines) > 0 {
		summary = quotedSymbol().ReplaceAllStringFunc(strings.TrimSpace(lines[0]), func(quoted string) string {
			return "'" + cxx.Demangle(strings.Trim(quoted, "'")).Signature + "'"
		})
	}
	summary = hostCodeLecture().ReplaceAllString(summary, "$1")
	if len(lines) > 1 {
		summary += fmt.Sprintf(" (the first of %d errors)", len(lines))
	}
	message := safetext.Line(fmt.Sprintf("%s %s for %s: %s", step, name, target, summary))
	return &Error{Message: message, Summary: summary, Log: log, Err: fallback, NeedsLink: needsLink().MatchString(log)}
}

// Printable returns a log with what a terminal would act on escaped.
func Printable(log string) string {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(log, "\r\n", "\n"), "\n"), "\n")
	for i, line := range lines {
		lines[i] = safetext.Line(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}
